"""An additive model: a sum of one function for each input, and for some pairs of categories."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._compiled.jit import inline, kernel
from .._compiled.matrix import Matrix, as_matrix, cell
from .._compiled.spans import spans
from ..data.sparse import densify
from .scales import Array

NUMERIC = -1  # In place of a second input.
PAIR_BASE = 2**26  # Above any number of levels, and yet a pair's key is exact as a float.

_CELLS_PER_BLOCK = 2**20


class Knots(NamedTuple):
    """Where an additive model's functions have their values.

    A number's function is linear between its knots, and constant beyond them. That of categories
    has a knot for each key that it knows: the first's level times `PAIR_BASE`, plus the second's.

    Attributes
    ----------
    inputs : array of int
        Functions by 2: the inputs that each reads. A category alone is paired with itself, and a
        number with `NUMERIC`.
    starts : array of int
        Where each function's positions start, and then the end.
    positions : array
        Each function's knots, ascending, and then a NaN for gaps and unknown keys.
    """

    inputs: Array
    starts: Array
    positions: Array


@dataclass(frozen=True, eq=False)
class Additive:
    """A fitted additive model. Each function's values average 0 over the training rows."""

    knots: Knots
    values: Array  # Knots by scores.
    intercept: Array

    def predict(self, X: Array) -> Array:
        """Rows by scores."""
        return np.asarray(self._sum_into(1, X)[:, 0] + self.intercept)

    def contributions(self, X: Array) -> Array:
        """What each input adds, with half of what its pairs do: rows by inputs by scores."""
        return self._sum_into(X.shape[1], X)

    def _sum_into(self, n_places: int, X: Array) -> Array:
        sums = np.zeros((X.shape[0], n_places, len(self.intercept)))
        height = max(1, _CELLS_PER_BLOCK // X.shape[1])
        for start in range(0, len(sums), height):
            block = X[start : start + height]
            block = np.ascontiguousarray(block) if isinstance(block, np.ndarray) else densify(block)
            _add_functions(as_matrix(block), self.knots, self.values, sums[start : start + height])
        return sums


@inline
def locate(knots: Knots, function: int, matrix: Matrix, row: int) -> Any:
    """The knot that a row lies at or after, and how far it lies toward the next.

    Both tuples must hold spans.
    """
    first, second = knots.inputs[2 * function], knots.inputs[2 * function + 1]
    at, gap, positions = knots.starts[function], knots.starts[function + 1] - 1, knots.positions
    value = cell(matrix, row, first)
    if second != NUMERIC:
        value = value * PAIR_BASE + cell(matrix, row, second)
    n_left = gap - at
    while n_left > 1:
        half = n_left >> 1
        at += half * (positions[at + half] <= value)
        n_left -= half
    if math.isnan(value) or (second != NUMERIC and value != positions[at]):
        return gap, 0.0
    # Halves, whose differences cannot overflow. Outside the knots the share is not above 0.
    low = positions[at] / 2
    share = (value / 2 - low) / (positions[min(at + 1, gap)] / 2 - low)
    return at, share if 0 < share <= 1 else 0.0


@kernel
def _add_functions(matrix: Matrix, knots: Knots, values: Any, sums: Any) -> None:
    """Add each function to its inputs' places in ``sums``, or all to one if there is only one."""
    table, where, last = spans(matrix), spans(knots), sums.shape[1] - 1
    for row in range(len(sums)):
        for function in range(len(knots.inputs)):
            at, share = locate(where, function, table, row)
            first, second = knots.inputs[function, 0], knots.inputs[function, 1]
            second = first if second == NUMERIC else second
            for k in range(values.shape[1]):
                half = (values[at, k] + share * (values[at + (share > 0), k] - values[at, k])) / 2
                sums[row, min(first, last), k] += half
                sums[row, min(second, last), k] += half
