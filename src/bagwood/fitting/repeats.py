"""Telling copies of one case from separate cases that happen to have the same inputs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import hash_rows

MANY_REPEATS = 0.1  # The share of rows from which repeats matter to an error estimate.
_READ_ROWS = 2_000


def repeat_by_chance(X: NDArray[Any], y: NDArray[Any]) -> bool:
    """Whether the inputs have so few values that rows must repeat, and repeats differ in target.

    Examples
    --------
    >>> X, y = np.arange(100.0)[:, None] % 2, np.arange(100)[:, None] % 3
    >>> repeat_by_chance(X, y)
    True
    """
    random = np.random.default_rng(0)
    rows = random.choice(len(X), min(len(X), _READ_ROWS), replace=False)
    X, y = X[rows], y[rows]
    repeats = _count_repeats(X)
    if _count_repeats(np.c_[X, y]) == repeats:
        return False
    return 4 * _count_repeats(random.permuted(X, axis=0)) >= repeats


def _count_repeats(matrix: NDArray[Any]) -> int:
    return len(matrix) - len(np.unique(hash_rows(matrix)))
