"""How good predictions are, in a few figures that hold nothing of single rows."""

from __future__ import annotations

from dataclasses import dataclass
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
        The misclassified share, or the mean squared error.
    confusion : array
        Weights of true classes (rows) by predicted ones, for up to 2,000 classes.
    log_loss, auc : float
        With more than two classes, `auc` is the mean over classes of one against the rest.
    variance_explained, mae : float
        R² and the mean absolute error, averaged over targets.
    """

    n_rows: int
    error: float
    confusion: NDArray[Any] | None = None
    log_loss: float | None = None
    auc: float | None = None
    variance_explained: float | None = None
    mae: float | None = None


def class_scores(codes: NDArray[Any], proba: Floats, weights: Floats | None = None) -> Scores:
    """Score class probabilities (NaN in rows that have none) against true class numbers.

    Examples
    --------
    >>> scores = class_scores(np.array([0, 1, 1]), np.array([[0.9, 0.1], [0.6, 0.4], [0, 1]]))
    >>> scores.confusion.tolist(), scores.auc
    ([[1, 0], [1, 1]], 1.0)
    """
    codes, proba, weights = scored_rows(codes, proba, weights)
    n_rows, n_classes = proba.shape
    if not n_rows:
        return Scores(0, np.nan)
    predicted = proba.argmax(axis=1)
    confusion = None
    if n_classes <= _MOST_CONFUSED_CLASSES:
        cells = codes.astype(np.intp) * n_classes + predicted
        confusion = np.bincount(cells, weights, n_classes**2).reshape(n_classes, n_classes)
    of_truth = np.maximum(proba[np.arange(n_rows), codes], _LEAST_PROBABILITY)
    present = np.flatnonzero(np.bincount(codes))
    positives = present[1:] if n_classes == 2 else present
    areas = [_auc(codes == k, proba[:, k], weights) for k in positives if len(present) > 1]
    return Scores(
        n_rows,
        _mean(predicted != codes, weights),
        confusion,
        log_loss=0.0 - _mean(np.log(of_truth), weights),
        auc=sum(areas) / len(areas) if areas else None,
    )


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
    return y[kept], prediction[kept], None if weights is None else weights[kept]


def _mean(values: NDArray[Any], weights: Floats | None) -> float:
    return float(values.mean() if weights is None else (values * weights).sum() / weights.sum())


def _auc(positive: NDArray[np.bool_], score: Floats, weights: Floats | None) -> float:
    """The chance that a positive row outscores a negative one, with ties counting half."""
    if weights is None:
        # With many classes most scores are 0, and those need no sorting.
        negatives = np.sort(score[~positive & (score > 0)])
        scores, n_negative = np.sort(score[positive]), len(score) - np.count_nonzero(positive)
        beaten = np.searchsorted(negatives, scores) + np.searchsorted(negatives, scores, "right")
        beaten = beaten + (n_negative - len(negatives)) * (1 + (scores > 0))
        return float(beaten.mean() / (2 * n_negative))
    _, rank = np.unique(score, return_inverse=True)
    hits, misses = np.bincount(rank, weights * positive), np.bincount(rank, weights * ~positive)
    return float((hits * (np.cumsum(misses) - misses / 2)).sum() / (hits.sum() * misses.sum()))
