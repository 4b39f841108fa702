"""What a regression model keeps of its out-of-bag errors, to give prediction intervals."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from ..bagging import OutOfBag

Floats = NDArray[np.float64]

_MOST_SCORES = 2000
_FLOOR = 0.25  # Of the typical error: what counts as the spread where all members agree.
_MOST_BANDS = 5
_ROWS_PER_BAND = 400  # Enough to place a band's 90% point within 1.5% of coverage.
_MOST_STRETCH = 2.0


@dataclass(frozen=True, eq=False)
class Calibration:
    """Out-of-bag errors, each in its row's own unit: sorted, thinned, and tied to no row.

    A row's unit is the members' spread, or the floor if that is more, times a stretch that depends
    on the prediction. The stretch evens coverage out: the spread alone understates errors where,
    say, prices are high. Several targets have no spread. All arrays end in an axis of targets.

    Attributes
    ----------
    scores : array
        The ascending sizes of the errors.
    coverages : array
        Beside each score, the share of new rows that it is expected to cover.
    floor : array
    centres, stretches : array
        The mean prediction and the stretch of a few bands of rows. Between them it is linear.
    n_rows : int
        How many rows were scored.
    """

    scores: Floats
    coverages: Floats
    floor: Floats
    centres: Floats
    stretches: Floats
    n_rows: int

    @classmethod
    def of(cls, y: Floats, oob: OutOfBag, weights: Floats | None) -> Calibration:
        """From targets (rows by targets), their out-of-bag results, and the rows' weights."""
        # One member's spread is 0 however unsure the model is, unless that member is the model.
        usable = oob.counts >= min(2, len(oob.curve))
        rows = np.flatnonzero(usable if weights is None else usable & (weights > 0))
        predictions, n = oob.predictions[rows], len(rows)
        errors = np.abs(y[rows] - predictions)
        if not n:
            ones = np.ones((1, y.shape[1]))
            return cls(errors, errors, ones[0], ones, ones, 0)
        floor = np.array([_FLOOR * _typical(column) for column in errors.T])
        spread = 0.0 if oob.spread is None else unbiased(oob.spread, oob.counts)[rows, None]
        scores = errors / np.maximum(spread, floor)
        centres, stretches = np.transpose([*map(_bands, predictions.T, scores.T)], (1, 2, 0))
        scores /= _stretch(predictions, centres, stretches)

        # As in conformal prediction, the new row counts as one more, which may be the worst.
        if weights is None:
            coverages = np.arange(1, n + 1)[:, None] / np.full(y.shape[1], n + 1)
        else:
            weights = weights[rows]
            coverages = weights[scores.argsort(axis=0)].cumsum(0) / (weights.sum() + weights.mean())
        scores.sort(axis=0)
        if n > _MOST_SCORES:  # Ever denser towards the top, where intervals are read.
            kept = np.unique(n - np.geomspace(1, n, _MOST_SCORES).round().astype(np.intp))
            scores, coverages = scores[kept], coverages[kept]
        return cls(scores, coverages, floor, centres.copy(), stretches.copy(), n)

    def units(self, predictions: Floats, spread: Floats | float) -> Floats:
        """Rows by targets: the unit in which each error is counted."""
        return np.maximum(spread, self.floor) * _stretch(predictions, self.centres, self.stretches)

    def multiples(self, coverage: float) -> Floats:
        """For each target, how many units on either side cover this share of new rows."""
        if not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}.")
        enough = self.coverages >= coverage - 1e-12
        if not enough.any(axis=0).all():
            needed = math.ceil(coverage / (1 - coverage) - 1e-6)
            raise ValueError(
                f"coverage={coverage} needs at least {needed:,} training rows that two members "
                f"left out of bag, and this model has {self.n_rows:,}. Lower the coverage, or fit "
                "on more rows or with more members."
            )
        return np.asarray(self.scores[enough.argmax(axis=0), np.arange(len(self.floor))])


def unbiased(spread: Floats, counts: NDArray[np.int32] | int) -> Floats:
    """Standard deviations with Bessel's correction, so that few members and many compare."""
    return np.asarray(spread * np.sqrt(counts / np.maximum(counts - 1, 1)))


def _typical(errors: Floats) -> float:
    """The median of the errors that are more than rounding; 1 if there are none."""
    real = errors[errors > 1e-9 * errors.max()]
    return float(np.median(real)) if len(real) else 1.0


def _bands(predictions: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """For equal bands of predictions: their means, and how their high scores compare."""
    n_bands = min(_MOST_BANDS, len(scores) // _ROWS_PER_BAND)
    if n_bands < 2:
        return np.zeros(1), np.ones(1)
    bands = np.array_split(predictions.argsort(kind="stable"), n_bands)
    highs = np.array([np.sort(scores[band])[len(band) * 9 // 10] for band in bands])
    stretches = (highs / (highs.mean() or 1)).clip(1 / _MOST_STRETCH, _MOST_STRETCH)
    return np.sort([predictions[band].mean() for band in bands]), stretches


def _stretch(predictions: Floats, centres: Floats, stretches: Floats) -> Floats:
    return np.column_stack([*map(np.interp, predictions.T, centres.T, stretches.T)])
