"""What the commands ask of a model, and what ``fit`` keeps with it for the others.

A model here is an estimator or a ``StoredModel``: both have ``fitted_`` and may have ``metadata_``.
"""

from pathlib import Path
from typing import Any

from .._wording import format_list
from .arguments import as_number

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


def load_model(path: Path) -> Any:
    """A stored model that predicts one column."""
    from ..fitting import fitted_state, supervised_state
    from ..io.models.storing import open_file

    model = open_file(path)[0]
    task = fitted_state(model).task
    if not task.has_target:
        supervised_state(model.estimator)  # Its refusal names the class.
    if task.n_columns > 1 and not is_survival(model):
        raise ValueError("This model predicts several columns at once. Use it from Python.")
    return model


def is_survival(model: Any) -> bool:
    """Whether a model predicts the time to an event."""
    return bool(model.fitted_.task.name == "survival")


def remember(model: Any, **options: Any) -> None:
    """Keep those that are not None with the model, for ``evaluate`` and ``predict``."""
    if given := {name: value for name, value in options.items() if value is not None}:
        model.metadata_ = given


def remembered(model: Any, option: str) -> Any:
    """What ``fit`` kept as ``reading``, or under the name of an option; else None."""
    return (getattr(model, "metadata_", None) or {}).get(option)


def classes_of(model: Any) -> list[Any]:
    """A model's classes. A regressor has none."""
    return [label for labels in model.fitted_.task.classes for label in labels.tolist()]


def names_label(text: str, label: Any) -> bool:
    """Whether this text, typed as an option, stands for a value of a column."""
    return text == str(label) or label in (as_number(text), _BOOLEANS.get(text.lower()))


def find_class(text: str, classes: list[Any]) -> Any:
    """The class that ``--positive`` names."""
    if not classes:
        raise ValueError("--positive is for classes, and this model predicts numbers.")
    for label in classes:
        if names_label(text, label):
            return label
    choices = format_list([*map(repr, classes)], 20)
    raise ValueError(f"--positive {text!r} is not a class. Choose from {choices}.")


def positive_class(model: Any, text: str | None) -> Any:
    """The class that ``--positive`` names, now or else at fit; None if it never did."""
    return remembered(model, "positive") if text is None else find_class(text, classes_of(model))
