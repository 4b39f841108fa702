"""Telling copies of one case from separate cases that happen to have the same inputs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import hash_rows

MANY_REPEATS = 0.1  # The share of rows from which repeats matter to an error estimate.
_COLUMNS_TRIED = 5


def repeat_by_chance(X: NDArray[Any], y: NDArray[Any]) -> bool:
    """Whether rows lie so close together that some must repeat.

    Then many also differ in just one input, whichever that is. Copies have no such near misses.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> repeat_by_chance(X.round(), X[:, :1]), repeat_by_chance(X.repeat(2, 0), np.ones((200, 1)))
    (True, False)
    """
    # Pairs grow with the square of a sample, so this holds about as many for any table.
    if len(X) > (size := 40 * math.isqrt(len(X))):
        rows = np.random.default_rng(0).choice(len(X), size, replace=False)
        X, y = X[rows], y[rows]
    distinct = X[np.unique(hash_rows(X), return_index=True)[1]]
    varying = np.flatnonzero((distinct[1:] != distinct[:-1]).any(axis=0))
    if len(varying) < 2:  # There are no near misses to go by, but copies would share a target.
        return _count_distinct(np.c_[X, y]) > len(distinct)
    near_misses = sorted(
        len(distinct) - _count_distinct(np.delete(distinct, j, axis=1))
        for j in varying[:: math.ceil(len(varying) / _COLUMNS_TRIED)]
    )
    n_repeats = min(len(X) - len(distinct), len(distinct))
    return near_misses[(len(near_misses) - 1) // 2] > 0.03 * n_repeats


def _count_distinct(matrix: NDArray[Any]) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(hash_rows(matrix)))))
