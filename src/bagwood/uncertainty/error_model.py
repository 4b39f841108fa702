"""Where a prediction's error is expected to lie, and how far it reaches on either side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .validation import Floats, Indices, weighted_quantiles

_MOST_BANDS = 16
_FLOORS = 2.0 ** np.arange(-2, 4)  # The least spreads to choose from, in typical errors.
_OVERLAP = 0.25  # Of neighbouring bands, in typical errors.
_MIDDLE = np.linspace(0.2, 0.8, 7)  # The levels whose quantiles are averaged for a shift,
_TAILS = np.array([[0.05, 0.075, 0.1, 0.125], [0.95, 0.925, 0.9, 0.875]])  # and for stretches.
_PRIOR_ROWS = 30  # A band of so many rows has a stretch midway between its own and all rows'.
_LEAST_STRETCH = 0.1  # Of the mean one.


class Sample(NamedTuple):
    """One target's values, beside their out-of-bag results."""

    y: Floats
    predictions: Floats
    spread: Floats
    weights: Floats
    groups: Indices

    def take(self, rows: Any) -> Sample:
        """Some of the rows."""
        return Sample._make(column[rows] for column in self)


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """One target's intervals of every width.

    An interval is laid around the prediction plus a shift, since a forest pulls extreme rows
    toward the middle. On each side it reaches some multiple of a unit: the members' spread, or the
    floor if that is more, times that side's stretch. It always holds the prediction.

    Attributes
    ----------
    centres : array
        The mean predictions of a few bands of rows, ascending.
    shifts, stretches : array
        Beside the centres, and linear between them; the stretches for below and then for above.
    floor : float
    limits : array
        The least and the greatest possible target.
    """

    centres: Floats
    shifts: Floats
    stretches: Floats
    floor: float
    limits: Floats

    @classmethod
    def fit(cls, sample: Sample, n_effective: float, limits: Floats) -> ErrorModel:
        """From rows in the order of their predictions, which count for so many independent ones."""
        y, predictions, spread, weights, _ = sample
        errors = y - predictions
        typical = _typical(np.abs(errors))
        bands = _bands(predictions, n_effective, _OVERLAP * typical)
        sizes = n_effective / weights.sum() * np.array([weights[band].sum() for band in bands])
        centres = np.array([np.average(predictions[band], weights=weights[band]) for band in bands])
        centres = np.maximum.accumulate(centres)  # Against rounding.

        def by_band(values: Floats, levels: Floats) -> Floats:
            found = [weighted_quantiles(values[band], weights[band], levels) for band in bands]
            return np.array(found)

        middles = by_band(errors, _MIDDLE)
        shifts = middles.mean(axis=1)
        shifts *= _signal_share(shifts, 0.6 * np.ptp(middles, axis=1) / np.sqrt(sizes))
        residuals = errors - np.interp(predictions, centres, shifts)
        floor = _best_floor(np.abs(residuals), spread, typical * _FLOORS)

        scaled, signs = residuals / np.maximum(spread, floor), np.array([[-1], [1]])
        overall = signs * weighted_quantiles(scaled, weights, _TAILS).mean(axis=1, keepdims=True)
        stretches = signs * by_band(scaled, _TAILS).mean(axis=2).T
        stretches = overall + (stretches - overall) * sizes / (sizes + _PRIOR_ROWS)
        least = _LEAST_STRETCH * max(overall.mean(), _typical(np.abs(scaled)))
        return cls(centres, shifts, stretches.clip(least), floor, limits)

    def bounds(self, predictions: Floats, spread: Floats, multiple: float) -> Floats:
        """Rows by the lower and the upper bound."""
        middle, below, above = self._units(predictions, spread)
        low = np.minimum(middle - multiple * below, predictions)
        high = np.maximum(middle + multiple * above, predictions)
        return np.column_stack([low, high]).clip(*self.limits)

    def scores(self, sample: Sample) -> Floats:
        """For each row, the least multiple at which its interval holds its target."""
        middle, below, above = self._units(sample.predictions, sample.spread)
        low, high = self.bounds(sample.predictions, sample.spread, 0.0).T
        scores = np.maximum((middle - sample.y) / below, (sample.y - middle) / above)
        return np.where((low <= sample.y) & (sample.y <= high), 0.0, scores)

    def _units(self, predictions: Floats, spread: Floats) -> tuple[Floats, Floats, Floats]:
        """The middle of each interval, and its units below and above."""
        shift, below, above = (
            np.interp(predictions, self.centres, line) for line in (self.shifts, *self.stretches)
        )
        scale = np.maximum(spread, self.floor)
        return predictions + shift, scale * below, scale * above


def _typical(sizes: Floats) -> float:
    """The median of the errors that are more than rounding; 1 if there are none."""
    real = sizes[sizes > 1e-9 * sizes.max()]
    return float(np.median(real)) if len(real) else 1.0


def _bands(predictions: Floats, n_effective: float, overlap: float) -> list[slice]:
    """Runs of ascending predictions, shorter toward the ends, where errors change fastest.

    They overlap because among rows that are alike, a higher target has a slightly lower
    out-of-bag prediction. Sharp bands would learn that, and it says nothing of new rows.
    """
    n_bands = int(np.clip(n_effective ** (1 / 3), 1, _MOST_BANDS))
    levels = (1 - np.cos(np.linspace(0, np.pi, n_bands + 1))) / 2
    edges = predictions[(levels * (len(predictions) - 1)).round().astype(np.intp)]
    starts = predictions.searchsorted(edges[:-1] - overlap)
    return [*map(slice, starts, predictions.searchsorted(edges[1:] + overlap, "right"))]


def _signal_share(estimates: Floats, standard_errors: Floats) -> float:
    """James and Stein's factor: 0 for estimates that are only noise, and near 1 for clear ones."""
    ratios = estimates / np.maximum(standard_errors, 1e-6 * np.abs(estimates) + 1e-300)
    return float(1 - 1 / max(np.square(ratios).mean(), 1))


def _best_floor(sizes: Floats, spread: Floats, floors: Floats) -> float:
    """The floor under which errors are likeliest: a high one where the spread tells little."""
    units = np.maximum(spread, floors[:, None])
    loss = np.log((sizes / units).mean(axis=1) + 1e-300) + np.log(units).mean(axis=1)
    return float(floors[loss.argmin()])
