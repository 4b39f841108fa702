"""A classifier's probabilities for rows that it did not learn from, one class against the rest."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..fitting import Fitted, fitted_state, recall_training, recall_weights
from ..inspection.held_out import predict_test_rows
from ..inspection.summary import summary
from ..tasks.scores import scored_rows
from .style import plain, short_names


class HeldOut(NamedTuple):
    """Rows with a prediction and some weight."""

    codes: NDArray[Any]
    probabilities: NDArray[np.float64]
    weights: NDArray[np.float64]
    source: str


def held_out(model: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> HeldOut:
    """Out-of-bag probabilities if these are the training rows, else the model's own."""
    state = fitted_state(model)
    weights: NDArray[np.float64] | None
    if state.recognises(X):
        if state.oob_rows is None:
            raise ValueError(
                "These are the training rows, and the model holds no out-of-bag predictions for "
                "them. Pass test rows; or fit with bootstrap=True, and save with per_row=True."
            )
        data, resampling = recall_training(model, X, y, sample_weight, groups)
        codes, probabilities = data.target[:, 0], state.oob_rows.predictions
        weights, source = recall_weights(model, data, resampling), "Out-of-bag rows"
    else:
        _, target, probabilities, weights = predict_test_rows(model, X, y, sample_weight)
        codes, source = target[:, 0], "Test rows"
    codes, probabilities, weights = scored_rows(codes, probabilities, weights)
    source += f": {len(codes):,}"
    if weights is None or not np.ptp(weights):
        return HeldOut(codes, probabilities, np.ones(len(codes)), source)
    return HeldOut(codes, probabilities, weights / weights.max(), f"{source}, weighted")


def positive_classes(model: Any, positive: Any) -> list[int]:
    """The classes to draw, by position: the one named, the summary's of two, or all of more."""
    classes = fitted_state(model).task.classes
    if len(classes) != 1:
        raise ValueError("Class probabilities need a classifier that was fitted on one target.")
    labels = classes[0].tolist()
    if positive is None and len(labels) != 2:
        return list(range(len(labels)))
    positive = summary(model, positive=positive).positive
    return [1 if positive is None else labels.index(positive)]


def class_name(state: Fitted, k: int) -> str:
    """A class as "churn = 1", since a bare 1 or "yes" says nothing."""
    label, target = short_names(state.task.classes[0], 18)[k], state.training.target_name
    return f"{plain(target, 14)} = {label}" if target else f"class {label}"
