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


@dataclass(frozen=True, eq=False)
class Calibration:
    """Out-of-bag errors in units of the members' spread: sorted, thinned, and tied to no row.

    Attributes
    ----------
    scores : array
        Ascending, by targets: ``|error| / max(spread, floor)``. With several targets there is no
        spread, and the floor is the unit.
    coverages : array
        Beside each score, the share of new rows that it is expected to cover.
    floor : array
        For each target.
    n_rows : int
        How many rows were scored.
    """

    scores: Floats
    coverages: Floats
    floor: Floats
    n_rows: int

    @classmethod
    def of(cls, y: Floats, oob: OutOfBag, weights: Floats | None) -> Calibration:
        """From targets (rows by targets), their out-of-bag results, and the rows' weights."""
        weights = np.ones(len(y)) if weights is None else weights
        # One member's spread is 0 however unsure the model is, unless that member is the model.
        rows = np.flatnonzero((oob.counts >= min(2, len(oob.curve))) & (weights > 0))
        errors, weights, n = np.abs(y[rows] - oob.predictions[rows]), weights[rows], len(rows)
        if not n:
            return cls(errors, errors, np.ones(y.shape[1]), 0)
        floor = np.array([_FLOOR * _typical(column) for column in errors.T])
        spread = np.zeros(n)
        if oob.spread is not None:
            spread = unbiased(oob.spread[rows], oob.counts[rows])
        scores = errors / np.maximum(spread[:, None], floor)
        order = np.argsort(scores, axis=0)
        # As in conformal prediction, the new row counts as one more, which may be the worst.
        coverages = weights[order].cumsum(axis=0) / (weights.sum() + weights.mean())
        kept = np.arange(n)
        if n > _MOST_SCORES:  # Ever denser towards the top, where intervals are read.
            kept = np.unique(n - np.geomspace(1, n, _MOST_SCORES).round().astype(np.intp))
        return cls(np.take_along_axis(scores, order[kept], 0), coverages[kept], floor, n)

    def multiples(self, coverage: float) -> Floats:
        """For each target, how many spreads on either side cover this share of new rows."""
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
