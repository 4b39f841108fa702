"""Telling copies of one case from separate cases that happen to have the same inputs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import hash_rows
from ..data.sparse import as_dense

MANY_REPEATS = 0.1  # The share of rows from which repeats matter to an error estimate.
_COLUMNS_TRIED = 5


def repeat_by_chance(X: Any, y: NDArray[Any]) -> bool:
    """Whether rows lie so close together that some must repeat.

    Then many also differ in just one input, whichever that is. Copies have no such near misses.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> repeat_by_chance(X.round(), X[:, :1]), repeat_by_chance(X.repeat(2, 0), np.ones((200, 1)))
    (True, False)
    """
    # Pairs grow with the square of a sample, so this holds about as many for any table.
    if len(y) > (size := 40 * math.isqrt(len(y))):
        rows = np.flatnonzero(np.random.default_rng(0).random(len(y), np.float32) < size / len(y))
        X, y = X[rows], y[rows]
    order = (hashes := hash_rows(X)).argsort()
    distinct = X[order[np.append(True, np.diff(hashes[order]) != 0)]]
    n_distinct: int = distinct.shape[0]
    varying = np.flatnonzero((distinct[1:] != distinct[:-1]).sum(axis=0))
    if len(varying) < 2:  # There are no near misses to go by, but copies would share a target.
        return _count_distinct(np.c_[as_dense(X[:, varying]), y]) > n_distinct
    near_misses = sorted(
        n_distinct - _count_distinct(distinct[:, varying[varying != j]])
        for j in varying[:: math.ceil(len(varying) / _COLUMNS_TRIED)]
    )
    n_repeats = min(len(y) - n_distinct, n_distinct)
    return near_misses[(len(near_misses) - 1) // 2] > 0.03 * n_repeats


def _count_distinct(matrix: Any) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(hash_rows(matrix)))))
