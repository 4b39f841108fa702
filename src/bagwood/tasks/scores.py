"""How good predictions are, in a few figures that hold nothing of single rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
_MOST_CONFUSED_CLASSES = 2_000  # The matrix grows with the square.


@dataclass(frozen=True, eq=False)
class Scores:
    """Weighted figures over the rows that have a prediction. What does not apply is None.

    Attributes
    ----------
    n_rows : int
        The rows scored.
    error : float
        The misclassified share, the mean squared error, or 1 less the concordance.
    confusion : array
        Weights of true classes (rows) by predicted ones, for up to 2,000 classes.
    log_loss, auc : float
        With more than two classes, `auc` is the mean over classes of one against the rest.
    variance_explained, mae : float
        R² and the mean absolute error, averaged over targets.
    class_rows : array
        The rows of each class, whatever their weights.
    average_precisions : array
        Of each class against the rest; NaN for a class with no rows, or with all of them.
    positive : int
        The number of the class that `average_precision`, `recall` and `precision` are for.
    concordance, integrated_brier_score : float
        For survival: Harrell's index of the risks, and the mean squared error of the curves.
    baseline_brier_score : float
        That of one Kaplan-Meier curve for all these rows, which a model with skill is below.
    """

    n_rows: int
    error: float
    confusion: NDArray[Any] | None = None
    log_loss: float | None = None
    auc: float | None = None
    variance_explained: float | None = None
    mae: float | None = None
    class_rows: NDArray[Any] | None = None
    average_precisions: Floats | None = None
    positive: int | None = None
    concordance: float | None = None
    integrated_brier_score: float | None = None
    baseline_brier_score: float | None = None

    @property
    def rmse(self) -> float | None:
        """The root of the mean squared error."""
        return None if self.mae is None else self.error**0.5

    @property
    def average_precision(self) -> float | None:
        """The precision at each positive row's probability, averaged over those rows."""
        if self.positive is None or self.average_precisions is None:
            return None
        value = float(self.average_precisions[self.positive])
        return None if np.isnan(value) else value

    @property
    def recall(self) -> float | None:
        """The share of the positive rows that are predicted to be so."""
        return self._share_right(axis=0)

    @property
    def precision(self) -> float | None:
        """The share of the rows predicted to be positive that are so."""
        return self._share_right(axis=1)

    def rarest(self, n_classes: int | None = None) -> int | None:
        """The `rarest_class` by rows or by weight, among the first `n_classes` if that is given."""
        weights = None if self.confusion is None else self.confusion.sum(axis=1)
        amounts = [each[:n_classes] for each in (self.class_rows, weights) if each is not None]
        return rarest_class(*amounts) if amounts and amounts[0].any() else None

    def _share_right(self, axis: int) -> float | None:
        if self.positive is None or self.confusion is None:
            return None
        cells = self.confusion.take(self.positive, axis)
        return float(cells[self.positive] / cells.sum()) if cells.any() else None


def class_scores(codes: NDArray[Any], proba: Floats, weights: Floats | None = None) -> Scores:
    """Score class probabilities (NaN in rows that have none) against true class numbers.

    The positive class is the rarest. To name another, use ``replace(scores, positive=k)``.

    Examples
    --------
    >>> scores = class_scores(np.array([0, 1, 1]), np.array([[0.9, 0.1], [0.6, 0.4], [0, 1]]))
    >>> scores.confusion.tolist(), scores.auc
    ([[1, 0], [1, 1]], 1.0)
    >>> scores.positive, scores.recall, scores.precision, scores.average_precision
    (0, 1.0, 0.5, 1.0)
    """
    codes, proba, weights = scored_rows(codes, proba, weights)
    n_rows, n_classes = proba.shape
    if not n_rows:
        return Scores(0, np.nan)
    # NumPy's argmax is slow along so short an axis.
    predicted = proba[:, 1] > proba[:, 0] if n_classes == 2 else proba.argmax(axis=1)
    codes, confusion = codes.astype(np.intp), None
    if n_classes <= _MOST_CONFUSED_CLASSES:
        cells = codes * n_classes + predicted
        confusion = np.bincount(cells, weights, n_classes**2).reshape(n_classes, n_classes)
    of_truth = proba.take(np.arange(0, proba.size, n_classes) + codes).clip(_LEAST_PROBABILITY)
    class_rows = np.bincount(codes, minlength=n_classes)
    auc, average_precisions = _ranking_scores(codes, proba, weights, np.flatnonzero(class_rows))
    scores = Scores(
        n_rows,
        _mean(predicted != codes, weights),
        confusion,
        log_loss=0.0 - _mean(np.log(of_truth), weights),
        auc=auc,
        class_rows=class_rows,
        average_precisions=average_precisions,
    )
    return replace(scores, positive=scores.rarest())


def rarest_class(*amounts: NDArray[Any]) -> int:
    """The class with the least share of any of these amounts, such as rows or weight.

    Weights may make an event common, to balance the classes, or rare again, after a case-control
    sample. Absent classes do not count. A tie goes to the last, as 1 is the event among 0 and 1.

    Examples
    --------
    >>> rarest_class(np.array([5, 0, 90])), rarest_class(np.array([50, 50]))
    (0, 1)
    """
    shares = np.min([each / each.sum() for each in amounts], axis=0)
    return int(np.flatnonzero(shares == shares[shares > 0].min())[-1])


def label_scores(y: NDArray[Any], predicted: Floats, weights: Floats | None = None) -> Scores:
    """Score class numbers for several outputs: a row is right only if all of them are."""
    y, predicted, weights = scored_rows(y, predicted, weights)
    return Scores(len(y), _mean((y != predicted).any(axis=1), weights) if len(y) else np.nan)


def regression_scores(y: Floats, prediction: Floats, weights: Floats | None = None) -> Scores:
    """Score predictions (NaN in rows that have none) of one target or several.

    Examples
    --------
    >>> scores = regression_scores(np.array([1.0, 3.0, 9.0]), np.array([1.0, 2.0, np.nan]))
    >>> scores.n_rows, scores.error, scores.variance_explained
    (2, 0.5, 0.5)
    """
    y, prediction, weights = scored_rows(
        y.reshape(len(y), -1), prediction.reshape(len(y), -1), weights
    )
    if not len(y):
        return Scores(0, np.nan, variance_explained=np.nan, mae=np.nan)
    figures = []
    with np.errstate(over="ignore"):
        for truth, residuals in zip(y.T, (y - prediction).T, strict=True):
            unit = float(np.ptp(truth))  # Squares of huge or tiny targets would leave float64.
            explained = float(np.allclose(residuals, 0)) if unit == 0 else 0.0
            if unit:
                variance = _mean(((truth - _mean(truth, weights)) / unit) ** 2, weights)
                explained = 1 - _mean((residuals / unit) ** 2, weights) / variance
            figures.append(
                [_mean(residuals**2, weights), explained, _mean(abs(residuals), weights)]
            )
    error, explained, mae = np.mean(figures, axis=0).tolist()
    return Scores(len(y), error, variance_explained=explained, mae=mae)


def scored_rows(
    y: NDArray[Any], prediction: Floats, weights: Floats | None
) -> tuple[NDArray[Any], Floats, Floats | None]:
    """The same arrays, less the rows that have no prediction or no weight."""
    kept = ~np.isnan(prediction[:, 0])
    if weights is not None:
        kept &= weights > 0
    if kept.all():
        return y, prediction, weights
    rows = np.flatnonzero(kept)  # Taking rows is several times as fast as masking them.
    return y.take(rows, 0), prediction.take(rows, 0), None if weights is None else weights[rows]


def _mean(values: NDArray[Any], weights: Floats | None) -> float:
    return float(values.mean() if weights is None else (values * weights).sum() / weights.sum())


def _ranking_scores(
    codes: NDArray[Any], proba: Floats, weights: Floats | None, present: NDArray[np.intp]
) -> tuple[float | None, Floats]:
    """The mean AUC of the classes present against the rest, and each one's average precision."""
    average_precisions = np.full(proba.shape[1], np.nan)
    if len(present) < 2:
        return None, average_precisions
    two_classes, areas = proba.shape[1] == 2, []
    for k in present[1:] if two_classes else present:
        hits, misses = _totals_by_score(codes == k, proba[:, k], weights)
        areas.append(_auc(hits, misses))
        average_precisions[k] = _average_precision(hits, misses)
    if two_classes:  # The first class ranks the rows in reverse.
        average_precisions[0] = _average_precision(misses[::-1], hits[::-1])
    return sum(areas) / len(areas), average_precisions


def _totals_by_score(
    positive: NDArray[np.bool_], score: Floats, weights: Floats | None
) -> tuple[Floats, Floats]:
    """The weights of the positive rows and of the others at each score, from the highest to 0."""
    rows = np.flatnonzero(score > 0)  # With many classes most scores are 0, and need no sorting.
    if weights is None:
        # Positive floats sort as their bits do. With the class in the last bit, a plain sort
        # does the work of argsort in a fraction of the time.
        keys = np.sort(score[rows].astype(np.float64).view(np.uint64) << 1 | positive[rows])[::-1]
        starts = _run_starts(keys >> 1)
        hits = np.add.reduceat(keys & 1, starts).astype(np.float64)
        misses = np.append(starts[1:], len(rows))[: len(starts)] - starts - hits
        zero_hits = np.count_nonzero(positive) - hits.sum()
        zero_misses = len(score) - len(rows) - zero_hits
    else:
        rows = rows[np.argsort(score[rows])[::-1]]
        starts = _run_starts(score[rows])
        of_hits, of_misses = weights * positive, weights * ~positive
        hits, misses = (np.add.reduceat(each[rows], starts) for each in (of_hits, of_misses))
        of_hits[rows] = of_misses[rows] = 0
        zero_hits, zero_misses = of_hits.sum(), of_misses.sum()
    return np.append(hits, zero_hits), np.append(misses, zero_misses)


def _run_starts(values: NDArray[Any]) -> NDArray[np.intp]:
    """Where each run of equal values starts."""
    starts = np.ones(len(values), np.bool_)
    starts[1:] = values[1:] != values[:-1]
    return starts.nonzero()[0]


def _auc(hits: Floats, misses: Floats) -> float:
    """The chance that a positive row outscores a negative one, with ties counting half."""
    return float((misses / misses.sum() * (hits.cumsum() - hits / 2)).sum() / hits.sum())


def _average_precision(hits: Floats, misses: Floats) -> float:
    found, false_alarms, at_hits = hits.cumsum(), misses.cumsum(), hits > 0
    precision = found[at_hits] / (found + false_alarms)[at_hits]
    return float((hits[at_hits] * precision).sum() / found[-1])
