"""Which of a classifier's classes a plot shows, and what it calls them."""

from typing import Any

from ..fitting import Fitted, fitted_state
from ..inspection.summary import summary
from .style import short_names, shorten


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
    return f"{shorten(target, 14)} = {label}" if target else f"class {label}"
