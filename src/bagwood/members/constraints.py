"""Reading ``monotonic_cst``."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np

from .._messages import PythonOnly, message
from .._wording import format_list
from ..data import Schema
from ..tasks import Task

_UNSUPPORTED = "Monotonicity constraints are not supported with"


def read_directions(given: Any, schema: Schema, task: Task) -> tuple[int, ...] | None:
    """For each input 1, -1 or 0, from a list of those or a dict; None if all is free."""
    if given is None:
        return None
    if task.n_columns > 1:
        raise ValueError(f"{_UNSUPPORTED} multiple outputs. Fit a model for each column of y.")
    values = [value for _, value in given.items()] if hasattr(given, "items") else list(given)
    if not all(isinstance(value, Real) and value in (-1, 0, 1) for value in values):
        found = format_list(list(dict.fromkeys(map(str, values))), 10)
        raise ValueError(
            "monotonic_cst must be None or an array-like of -1, 0 or 1, or a dict from column to "
            f"one of those. It holds [{found}]."
        )
    directions = np.zeros(len(schema.kinds), int)
    if hasattr(given, "items"):
        directions[_positions([column for column, _ in given.items()], schema)] = values
    elif len(values) == len(directions):
        directions[:] = values
    else:
        raise ValueError(
            f"monotonic_cst has shape {len(values)} but the input data X has {len(directions)} "
            "features. Give one value for each, or a dict by column name."
        )
    if not directions.any():
        return None
    if task.n_outputs > 2:
        raise ValueError(
            f"{_UNSUPPORTED} multiclass classification, and there are {task.n_outputs} classes. "
            "Make them two, or leave out the constraints."
        )
    for j in np.flatnonzero(directions):
        if schema.kinds[j] == "category" and j not in schema.ordered:
            template = (
                "Predictions cannot rise or fall with {!r}: it is a category, whose levels have no "
                "order. Give it as numbers{}, or leave out its constraint."
            )
            ordered = PythonOnly(" or as an ordered category")
            raise ValueError(message(template, schema.labels[j], ordered))
    has_one_class = task.classes and task.n_outputs == 1
    return None if has_one_class else tuple(directions.tolist())


def _positions(columns: list[Any], schema: Schema) -> list[int]:
    """Where the columns are that these names or positions stand for."""
    named = {name: j for j, name in enumerate(schema.labels)}
    positions = []
    for column in columns:
        if column in named:
            positions.append(named[column])
        elif isinstance(column, Integral) and 0 <= int(column) < len(schema.kinds):
            positions.append(int(column))
        else:
            inputs = format_list([*map(repr, schema.labels)], 20)
            raise ValueError(
                f"There is a monotonic constraint on {column!r}, which is not one of the inputs: "
                f"{inputs}."
            )
    return positions
