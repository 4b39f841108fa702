"""Thresholds for trees that round their inputs to float32, as scikit-learn's do.

Rounding keeps order, so only the values that round to the same float32 as a threshold can change
sides. Those are its *cell*, and they must all go one way. Each threshold moves to an edge of its
cell, so that the value most likely to be met there, its *witness*, goes the way that it did.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...trees import Nodes

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_ROUNDING = 1e-13  # How far, relatively, arithmetic may have taken a midpoint from its decimal.
_SINGLE_DIGITS = 6  # float32 keeps all decimals of so many digits apart.
_RECORDED_DIGITS = 10  # A threshold that seems to have more is taken to have no last digit.


def cell_of(values: Any) -> NDArray[np.float32]:
    """The nearest float32, which is infinite for the very large."""
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32)


def likely_witnesses(thresholds: Floats, random_cuts: bool) -> Floats:
    """A guess at the witnesses, from the thresholds alone.

    Rounded data often lie on a midpoint, as 0.2 does between 0.1 and 0.3. If a cell has no such
    decimal, its float32 stands in: that is right for float32 data, and for any two values that a
    midpoint divides and float32 keeps apart.
    """
    cells = cell_of(thresholds)
    if random_cuts:
        decimals = _rounded(thresholds, _SINGLE_DIGITS)
        return np.where(cell_of(decimals) == cells, decimals, cells)
    on_decimal = _is_decimal(thresholds, _RECORDED_DIGITS) & ~_suits_float32(thresholds)
    return np.where(on_decimal, _rounded(thresholds, _RECORDED_DIGITS), cells)


class KnownValues:
    """A table's values, to be found by their column and cell."""

    def __init__(self, matrix: NDArray[Any]) -> None:
        keys = self._keys(np.arange(matrix.shape[1]), matrix)
        self._sorted, firsts = np.unique(keys, return_index=True)
        self._values = matrix.ravel()[firsts]

    def witnesses(self, features: NDArray[Any], thresholds: Floats, otherwise: Floats) -> Floats:
        """For each threshold a value from its cell, if its column has one."""
        keys = self._keys(features, thresholds)
        at = self._sorted.searchsorted(keys).clip(max=len(self._sorted) - 1)
        return np.where(self._sorted[at] == keys, self._values[at], otherwise)

    @staticmethod
    def _keys(features: NDArray[Any], values: NDArray[Any]) -> NDArray[np.int64]:
        bits = (cell_of(values) + 0).view(np.uint32)  # Adding 0 makes -0.0 into 0.0.
        return np.asarray(features.astype(np.int64) << 32 | bits)


def at_cell_edges(thresholds: Floats, witnesses: Floats) -> Floats:
    """The thresholds, moved. A value goes the same way at these, be it rounded first or not."""
    cells = cell_of(thresholds)
    last_left = np.where(witnesses <= thresholds, cells, np.nextafter(cells, -np.inf))
    edges = (last_left.astype(np.float64) + np.nextafter(last_left, np.inf)) / 2
    return np.where(
        np.isfinite(cells) & np.isfinite(edges), np.nextafter(edges, -np.inf), thresholds
    )


def shares_astray(nodes: Nodes) -> Floats:
    """For each feature, an estimate of the share of rows that rounding sends astray in a tree.

    A split's rows are taken to be spread evenly between the thresholds on either side of it. On
    average a quarter of its cell then changes sides.
    """
    splits = np.flatnonzero(np.isfinite(nodes.threshold))
    features, thresholds = nodes.feature[splits], nodes.threshold[splits]
    low, high = np.full((2, nodes.forest.n_features), [[np.inf], [-np.inf]])
    np.minimum.at(low, features, thresholds)
    np.maximum.at(high, features, thresholds)
    low, high = low[features], high[features]
    # A column's only threshold shows no spread, but its last digit may be finer than float32's.
    too_fine = _is_decimal(thresholds, 12) & ~_is_decimal(thresholds, 9)
    unknown = (low == high) & ~too_fine
    span = high - low
    low, high = low - span, high + span  # Values lie beyond the outermost thresholds too.
    for climbers, above in nodes.ancestry(splits):
        same = nodes.feature[above] == features[climbers]
        at, bound = climbers[same], nodes.threshold[above[same]]
        low[at] = np.where(bound < thresholds[at], np.maximum(low[at], bound), low[at])
        high[at] = np.where(bound > thresholds[at], np.minimum(high[at], bound), high[at])
    cell = np.spacing(np.abs(cell_of(thresholds))).astype(np.float64)
    astray = cell / np.maximum(high - low, cell) / 4
    astray[unknown | _suits_float32(thresholds) | _is_decimal(thresholds, _SINGLE_DIGITS + 1)] = 0
    astray[np.isinf(cell_of(thresholds))] = 1
    weights = nodes.statistics.weight
    shares = astray * weights[splits] / weights[nodes.roots][nodes.tree[splits]]
    return np.bincount(features, shares, nodes.forest.n_features) / len(nodes.roots)


def features_on_a_grid(nodes: Nodes) -> NDArray[np.int64]:
    """The features whose values seem to lie on thresholds that are no decimals.

    That happens once whole numbers are scaled. Different pairs of values then have one midpoint but
    for its last bits, and only the data can tell on which side of it a value lies.
    """
    thresholds = nodes.threshold
    plain = _is_decimal(thresholds, _RECORDED_DIGITS) | (np.abs(thresholds) < _ROUNDING)
    splits = np.flatnonzero(np.isfinite(thresholds) & ~plain)
    splits = splits[np.lexsort([thresholds[splits], nodes.feature[splits]])]
    features, thresholds = nodes.feature[splits], thresholds[splits]
    steps = np.diff(thresholds)
    twins = (np.diff(features) == 0) & (steps > 0) & (steps <= 2 * np.spacing(abs(thresholds[1:])))
    return np.unique(features[1:][twins])


def _suits_float32(thresholds: Floats) -> Mask:
    """Whether each is a float32 or lies midway between two, as the midpoints of float32 data do."""
    return np.asarray(thresholds.view(np.uint64) % 2**28 == 0)


def _is_decimal(values: Floats, digits: int) -> Mask:
    return np.asarray(np.isclose(_rounded(values, digits), values, rtol=_ROUNDING, atol=0))


def _rounded(values: Floats, digits: int) -> Floats:
    """The floats that these would be if written with so many significant digits, and read back."""
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(values)))
        up, down = 10.0 ** places.clip(min=0), 10.0 ** (-places).clip(min=0)
        return np.asarray(np.round(values * up / down) / up * down)
