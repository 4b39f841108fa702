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
_CLOSE_CELLS, _FEWEST_CLOSE = (
    100,
    5,
)  # Thresholds are close within so many cells. Few are by chance.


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
    """Values of features, to be found by their cell. Of several in one cell, the median is kept."""

    def __init__(self, features: NDArray[Any], values: NDArray[Any]) -> None:
        keys = self._keys(features, values)
        order = np.lexsort([values, keys])
        self._sorted, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        self._values = values[order[firsts + (counts - 1) // 2]]

    def witnesses(self, features: NDArray[Any], thresholds: Floats, otherwise: Floats) -> Floats:
        """For each threshold a value from its cell, if its column has one."""
        if not len(self._sorted):
            return otherwise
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
    with np.errstate(over="ignore"):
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
    unknown = np.abs(high - low) <= _ROUNDING * np.abs(high)  # One threshold shows no spread.
    unknown[unknown] = ~_end_too_finely(thresholds[unknown])
    span = high - low
    low, high = low - span, high + span  # Values lie beyond the outermost thresholds too.
    for climbers, above in nodes.ancestry(splits):
        same = nodes.feature[above] == features[climbers]
        at, bound = climbers[same], nodes.threshold[above[same]]
        low[at] = np.where(bound < thresholds[at], np.maximum(low[at], bound), low[at])
        high[at] = np.where(bound > thresholds[at], np.minimum(high[at], bound), high[at])
    cells = cell_of(thresholds)
    merged = (cell_of(low) == cells) | (cell_of(high) == cells)  # With rows between them.
    with np.errstate(all="ignore"):
        width = np.spacing(np.abs(cells)).astype(np.float64)
        astray = np.where(merged, 1, width / np.maximum(high - low, width)) / 4
    astray[unknown | _are_harmless(thresholds)] = 0
    astray[np.isinf(cells)] = 1
    weights = nodes.statistics.weight
    shares = astray * weights[splits] / weights[nodes.roots][nodes.tree[splits]]
    return np.bincount(features, shares, nodes.forest.n_features) / len(nodes.roots)


def on_a_grid(features: NDArray[Any], thresholds: Floats) -> Mask:
    """Which splits read a feature whose values are evenly spaced, but are no decimals.

    Scaled whole numbers are so. They lie on midpoints but for their last bits, and the thresholds
    give them away by being evenly spaced too.
    """
    short = thresholds.view(np.uint64) % 2**16 == 0  # From float32 data, or infinite.
    odd = ~short & ~_is_decimal(thresholds, _RECORDED_DIGITS)
    points = _distinct(features[odd], thresholds[odd])
    steps = np.diff(points)
    even = (steps[1:].real == 0) & np.isclose(steps[1:], steps[:-1], rtol=1e-11, atol=0)
    # Among very many thresholds, a few are evenly spaced by chance.
    n_even = np.bincount(points.real[2:].astype(int), even, features.max(initial=0) + 1)
    n_points = np.bincount(points.real.astype(int), minlength=len(n_even))
    return np.asarray((n_even > n_points / 100)[features])


def crowded(features: NDArray[Any], midpoints: Floats) -> NDArray[np.intp]:
    """The features whose midpoints mostly lie close together, for float32.

    Then many values share a cell, as those of coordinates do. They also tend to come in clusters,
    of which `shares_astray` knows nothing.
    """
    doubtful = np.isfinite(cell_of(midpoints)) & ~_are_harmless(midpoints)
    points = _distinct(features[doubtful], midpoints[doubtful])
    steps, owners = np.diff(points), points.real[1:].astype(np.intp)
    widths = np.spacing(np.abs(cell_of(points.imag[1:])))
    n_close = np.bincount(owners, (steps.real == 0) & (steps.imag / _CLOSE_CELLS < widths))
    return np.flatnonzero(n_close > np.maximum(np.bincount(owners) / 2, _FEWEST_CLOSE))


def _distinct(features: NDArray[Any], thresholds: Floats) -> NDArray[np.complex128]:
    """Each as feature + i threshold, sorted, and without those that only rounding sets apart."""
    points = np.unique(features + 1j * thresholds)
    return np.asarray(points[np.abs(np.diff(points, prepend=-1)) > _ROUNDING * np.abs(points.imag)])


def _end_too_finely(thresholds: Floats) -> Mask:
    """Which have a last digit, and one that float32 cannot hold, as 1700000000.5 does."""
    distinct, places = np.unique(thresholds, return_inverse=True)
    long = ~_is_decimal(distinct, 9) & ~_suits_float32(distinct)
    ends = long & (np.abs(_rounded(distinct, 12) - distinct) <= 2 * np.spacing(np.abs(distinct)))
    # One in a few thousand seems to end by chance, and a wide table has that many.
    return np.asarray(ends[places] & (ends.sum() > long.sum() / 4))


def _are_harmless(thresholds: Floats) -> Mask:
    """Which look like midpoints of values that float32 keeps apart."""
    return _suits_float32(thresholds) | _is_decimal(thresholds, _SINGLE_DIGITS + 1)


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
