"""What `tune` minimises: a proper loss of the out-of-bag predictions, or the user's own."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer

from ..bagging import OutOfBag
from ..fitting import fitted_state
from ..tasks import Regression, Survival, TrainingData
from .losses import squared_loss


def choose_loss(
    scoring: Any, model: Any, data: TrainingData
) -> tuple[str, Callable[[OutOfBag], float]]:
    """The name and the function that `scoring` stands for, given a model with the user's settings.

    Less is better, and NaN means that no row could be scored.
    """
    state = fitted_state(model)
    weights = np.ones(data.n_rows) if data.weights is None else data.weights
    if isinstance(data.task, Survival) and not callable(scoring):
        return _survival_loss(scoring, data)
    if scoring is None:
        seeks_median = state.aggregator.breakdown or getattr(model, "leaf_value", None) == "median"
        seeks_median = seeks_median or getattr(model, "criterion", None) == "absolute_error"
        squared = squared_loss(model, data, weights)
        if seeks_median and isinstance(data.task, Regression):
            return "mean absolute error", lambda oob: squared.mean(oob, power=1)
        return squared.name, squared.mean

    y = data.task.as_given(data.target)
    name, scorer = _as_scorer(scoring, y)
    # One of scikit-learn's scorers takes weights even if the metric inside it does not.
    metric = getattr(scorer, "_score_func", scoring)
    weighs = data.weights is not None and "sample_weight" in inspect.signature(metric).parameters
    # The targets that a robust model sets aside would swamp a score such as R².
    if state.resampling and (wild := state.resampling.outliers) is not None:
        name, weights = f"{name} without wild targets", weights * ~wild

    def loss(oob: OutOfBag) -> float:
        if not len(rows := np.flatnonzero(weights * oob.counts)):
            return np.nan
        options = {"sample_weight": weights[rows]} if weighs else {}
        return -float(scorer(_OutOfBagModel(model, oob), rows, y[rows], **options))

    return name, loss


def _survival_loss(scoring: Any, data: TrainingData) -> tuple[str, Callable[[OutOfBag], float]]:
    """The integrated Brier score, unless the concordance is asked for."""
    if scoring not in (None, "concordance"):
        raise ValueError(
            "For a survival forest, scoring must be None (the integrated Brier score), "
            f"'concordance', or a function metric(y, risk), not {scoring!r:.60}."
        )

    def loss(oob: OutOfBag) -> float:
        scores = data.task.score(data.target, oob.predictions, data.weights)
        found = scores.error - 1 if scoring else scores.integrated_brier_score
        return np.nan if found is None else found

    return "minus the concordance" if scoring else "integrated Brier score", loss


def _as_scorer(scoring: Any, y: NDArray[Any]) -> tuple[str, Callable[..., Any]]:
    """A ``scorer(model, X, y)``, of which more is better, and a name for its negative."""
    if isinstance(scoring, str):
        return f"minus {scoring}".removeprefix("minus neg_"), get_scorer(scoring)
    if not callable(scoring):
        raise TypeError(
            "scoring must be the name of one of scikit-learn's scorers, such as 'roc_auc', a "
            f"scorer, or a function metric(y_true, y_pred), not {scoring!r:.60}."
        )
    parameters = inspect.signature(scoring).parameters.values()
    if sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) > 2:
        return "minus the score", scoring

    # A metric does not say which way is better, but perfect predictions show it.
    perfect = -y["time"] if y.dtype.names else y  # For survival, a risk.
    is_loss = scoring(y, perfect) < scoring(y, _reverse_order(perfect))
    name = getattr(scoring, "__name__", "the metric").replace("<lambda>", "the metric")

    def scorer(model: Any, X: Any, y: Any, **options: Any) -> Any:
        return (-1 if is_loss else 1) * scoring(y, model.predict(X), **options)

    return name if is_loss else f"minus {name}", scorer


def _reverse_order(y: NDArray[Any]) -> NDArray[Any]:
    """Bad predictions: the same values, with the highest where the lowest were."""
    order = np.argsort(y.reshape(len(y), -1)[:, 0], kind="stable")
    reversed_y = np.empty_like(y)
    reversed_y[order] = y[order[::-1]]
    return reversed_y


class _OutOfBagModel(BaseEstimator):  # type: ignore[misc]
    """What a scorer takes for the model: given training rows' numbers, it answers out of bag."""

    def __init__(self, model: Any, oob: OutOfBag) -> None:
        self.model, self.oob = model, oob

    def __sklearn_tags__(self) -> Any:
        return self.model.__sklearn_tags__()

    @property
    def classes_(self) -> Any:
        return self.model.classes_

    def predict(self, rows: Any) -> Any:
        return fitted_state(self.model).task.decode(self.oob.predictions[rows])

    def predict_proba(self, rows: Any) -> Any:
        return fitted_state(self.model).task.by_column(self.oob.predictions[rows])
