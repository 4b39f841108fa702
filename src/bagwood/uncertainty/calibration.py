"""What a regression model keeps of its out-of-bag errors, to give prediction intervals."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from .._messages import Parameter, message
from ..bagging import OutOfBag
from .error_model import ErrorModel, Sample
from .validation import Floats, Indices, assign_folds, effective_rows

_MOST_FITTED = 20_000  # Rows for an error model. All rows are scored.
_MOST_SCORES = 2000
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class TargetCalibration:
    """One target's error model, and its out-of-bag scores: sorted, thinned, and tied to no row.

    Attributes
    ----------
    model : ErrorModel
    scores : array
        Ascending multiples of the model's units.
    coverages : array
        Beside each score, the share of new rows that it is expected to cover.
    """

    model: ErrorModel
    scores: Floats
    coverages: Floats


@dataclass(eq=False)
class Calibration:
    """Each target's calibration. It is worked out on first use, since most fits never need it.

    Attributes
    ----------
    n_rows : int
        How many rows were scored.
    """

    n_rows: int
    _targets: Sequence[TargetCalibration] | Callable[[], Sequence[TargetCalibration]]

    @classmethod
    def of(
        cls, y: Floats, oob: OutOfBag, weights: Floats | None, groups: Indices | None = None
    ) -> Calibration:
        """From targets (rows by targets), their out-of-bag results, weights and group numbers."""
        n_members = len(oob.curve)
        # One member's spread is 0 however unsure the model is, unless that member is the model.
        usable = oob.counts >= min(2, n_members)
        rows = np.flatnonzero(usable if weights is None else usable & (weights > 0))
        if not len(rows):
            return cls(0, [])
        limits = [*map(_limits, (y if weights is None else y[weights > 0]).T)]
        counts = oob.counts[rows]
        spread = np.zeros(len(rows)) if oob.spread is None else unbiased(oob.spread[rows], counts)
        weights = np.ones(len(rows)) if weights is None else weights[rows]
        groups = np.arange(len(rows)) if groups is None else groups[rows]
        samples = [
            Sample(target[rows], predictions[rows], spread, weights, groups)
            for target, predictions in zip(y.T, oob.predictions.T, strict=True)
        ]
        return cls(len(rows), partial(_calibrate_each, samples, limits, 1 / counts - 1 / n_members))

    @property
    def targets(self) -> Sequence[TargetCalibration]:
        """One for each target, or none if no row was scored."""
        targets = self._targets
        self._targets = targets = targets() if callable(targets) else targets
        return targets

    def multiples(self, coverage: float) -> list[float]:
        """For each target, how many units on either side cover this share of new rows."""
        if not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}.")
        enough = [target.scores[target.coverages >= coverage - 1e-12] for target in self.targets]
        if not enough or not all(map(len, enough)):
            needed = math.ceil(coverage / (1 - coverage) - 1e-6)
            template = (
                "{} needs at least {:,} training rows that two members left out of bag, and this "
                "model has {:,}. Lower the coverage, or fit on more rows or with more members."
            )
            given = Parameter("coverage", float(coverage))
            raise ValueError(message(template, given, needed, self.n_rows))
        return [scores[0] for scores in enough]


def unbiased(spread: Floats, counts: NDArray[np.int32] | int) -> Floats:
    """Standard deviations with Bessel's correction, so that few members and many compare."""
    return np.asarray(spread * np.sqrt(counts / np.maximum(counts - 1, 1)))


def _limits(y: Floats) -> Floats:
    """A target that never changed sign is taken to be unable to."""
    if y.min() >= 0:
        return np.array([0.0, np.inf])
    return np.array([-np.inf, 0.0 if y.max() <= 0 else np.inf])


def _calibrate_each(
    samples: list[Sample], limits: list[Floats], excess: Floats
) -> list[TargetCalibration]:
    return [_calibrate(*target, excess) for target in zip(samples, limits, strict=True)]


def _calibrate(sample: Sample, limits: Floats, excess: Floats) -> TargetCalibration:
    """Fit the error model, and score each row by one that was fitted without its fold."""
    sample = sample._replace(weights=sample.weights / sample.weights.max())
    order = sample.predictions.argsort(kind="stable")
    sample, excess = sample.take(order), excess[order]
    signs = np.sign(sample.y - sample.predictions)
    n_effective = effective_rows(signs, sample.weights, sample.groups)
    every = 1 + len(order) // _MOST_FITTED
    fit = partial(ErrorModel.fit, n_effective=n_effective / every, limits=limits)
    model = fit(sample.take(slice(None, None, every)))
    folds, scores = assign_folds(sample.groups, _FOLDS), model.scores(sample)
    for fold in range(folds.max() + 1 if folds.any() else 0):
        others = sample.take(np.flatnonzero(folds != fold)[::every])
        scores[folds == fold] = fit(others).scores(sample.take(folds == fold))
    scores *= _full_ensemble_share(sample, model, excess)
    return TargetCalibration(model, *_coverage_table(scores, sample.weights, n_effective))


def _full_ensemble_share(sample: Sample, model: ErrorModel, excess: Floats) -> float:
    """The size of all members' errors over that of the errors of the few that left a row out.

    The mean of those few has a variance that is larger by ``excess`` times the squared spread.
    """
    scale = np.maximum(sample.spread, model.floor)
    shifts = np.interp(sample.predictions, model.centres, model.shifts)
    variance = sample.weights @ np.square((sample.y - sample.predictions - shifts) / scale)
    surplus = sample.weights @ (excess * np.square(sample.spread / scale))
    return math.sqrt(max(float(1 - surplus / variance), 0.5)) if variance else 1.0


def _coverage_table(scores: Floats, weights: Floats, n_effective: float) -> tuple[Floats, Floats]:
    """Ascending scores, and the share of new rows that each is expected to cover."""
    order, n = scores.argsort(), len(scores)
    # As in conformal prediction, a new independent row counts as one more, and may be the worst.
    coverages = weights[order].cumsum() / weights.sum() * n_effective / (n_effective + 1)
    coverages[-1] = n / (n + 1)  # Uneven weights and groups widen intervals, but refuse none.
    kept = np.arange(n)
    if n > _MOST_SCORES:  # Ever denser towards the top, where intervals are read.
        kept = np.unique(n - np.geomspace(1, n, _MOST_SCORES).round().astype(np.intp))
    return scores[order[kept]], coverages[kept]
