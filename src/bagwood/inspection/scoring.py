"""The losses by which `tune` compares fitted models, from their out-of-bag predictions."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer

from ..bagging import Labels
from ..fitting import fitted_state
from ..tasks import TrainingData
from .loss_weights import loss_weights, weighted_name

Floats = NDArray[np.float64]


class Loss(NamedTuple):
    """A name, and a function of the scored rows' numbers and out-of-bag outputs. Less is better."""

    name: str
    of: Callable[[NDArray[np.intp], Floats], float]


def choose_loss(scoring: Any, model: Any, data: TrainingData) -> Loss:
    """The loss that ``scoring`` stands for, given a model with the user's own settings."""
    if scoring is None:
        return _proper_loss(model, data)
    if isinstance(scoring, str):
        name = scoring.removeprefix("neg_") if scoring.startswith("neg_") else f"minus {scoring}"
        return Loss(name, _scorer_loss(get_scorer(scoring), model, data))
    if not callable(scoring):
        raise TypeError(
            "scoring must be the name of one of scikit-learn's scorers, such as 'roc_auc', a "
            f"scorer, or a function metric(y_true, y_pred), not {scoring!r:.60}."
        )
    parameters = inspect.signature(scoring).parameters.values()
    if sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) > 2:
        return Loss("minus the score", _scorer_loss(scoring, model, data))
    return _metric_loss(scoring, model, data)


def _proper_loss(model: Any, data: TrainingData) -> Loss:
    """A loss that the model's own aim minimises: the classes' shares, the mean or the median."""
    state = fitted_state(model)
    assert state.resampling is not None
    weights = loss_weights(state.resampling)
    robust = state.aggregator.breakdown > 0
    absolute = robust or getattr(model, "leaf_value", None) == "median"

    def loss(rows: NDArray[np.intp], outputs: Floats) -> float:
        y = data.truth.y[rows]
        if isinstance(data.truth, Labels):
            squares = np.einsum("ij,ij->i", outputs, outputs)
            losses = squares - 2 * outputs[np.arange(len(y)), y] + 1
            losses /= (
                2 if data.task.n_outputs == 2 else 1
            )  # Of two classes, it is usual to count one.
        else:
            errors = outputs - y
            losses = (abs(errors) if absolute else errors**2).mean(axis=1)
        total = weights[rows].sum()
        return float(losses @ weights[rows] / total) if total else np.nan

    if state.task.classes:
        return Loss(weighted_name("Brier score", weights, data.weights), loss)
    return Loss("mean absolute error" if absolute else "mean squared error", loss)


def _scorer_loss(scorer: Any, model: Any, data: TrainingData) -> Callable[..., float]:
    y = data.task.as_given(data.target)

    def loss(rows: NDArray[np.intp], outputs: Floats) -> float:
        stand_in = _OutOfBagModel(model, outputs)
        return -float(scorer(stand_in, np.arange(len(rows)), y[rows], **_weigh(scorer, data, rows)))

    return loss


def _metric_loss(metric: Any, model: Any, data: TrainingData) -> Loss:
    y, name = data.task.as_given(data.target), getattr(metric, "__name__", "<lambda>")
    name = "the metric" if name == "<lambda>" else name

    def value(rows: NDArray[np.intp], predicted: NDArray[Any]) -> float:
        return float(metric(y[rows], predicted, **_weigh(metric, data, rows)))

    # A metric does not say which way is better, but perfect predictions show it.
    rows = np.arange(len(y))
    sign = 1 if value(rows, y) < value(rows, _reverse_order(y)) else -1
    return Loss(
        name if sign > 0 else f"minus {name}",
        lambda rows, outputs: sign * value(rows, _OutOfBagModel(model, outputs).predict(...)),
    )


def _reverse_order(y: NDArray[Any]) -> NDArray[Any]:
    """Bad predictions: the same values, with the highest where the lowest were."""
    order = np.argsort(y.reshape(len(y), -1)[:, 0], kind="stable")
    reversed_y = np.empty_like(y)
    reversed_y[order] = y[order[::-1]]
    return reversed_y


def _weigh(function: Any, data: TrainingData, rows: NDArray[np.intp]) -> dict[str, Floats]:
    if data.weights is None or "sample_weight" not in inspect.signature(function).parameters:
        return {}
    return {"sample_weight": data.weights[rows]}


class _OutOfBagModel(BaseEstimator):  # type: ignore[misc]
    """What a scorer takes for the model: given row numbers, it answers from out of bag."""

    def __init__(self, model: Any, outputs: Floats) -> None:
        self.model, self.outputs = model, outputs

    def __sklearn_tags__(self) -> Any:
        return self.model.__sklearn_tags__()

    @property
    def classes_(self) -> Any:
        return self.model.classes_

    def predict(self, rows: Any) -> Any:
        return fitted_state(self.model).task.decode(self.outputs[rows])

    def predict_proba(self, rows: Any) -> Any:
        return fitted_state(self.model).task.by_column(self.outputs[rows])
