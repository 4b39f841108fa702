"""What ``fit`` and ``evaluate`` judge a model on: test rows, and a positive class."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from .._wording import format_list
from ..io.tables import TableError, Wanted, names_like, open_table
from . import console
from .arguments import Reading
from .reading import _labelled, count_unseen, model_inputs, table_options, with_target
from .unseen import UnseenLabels
from .weighing import check_amounts, repeat_rows

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


class HeldOut(NamedTuple):
    """Test rows. All are None if there are none."""

    X: pa.Table | None = None
    y: Any = None
    weights: Any = None


def remembered(model: Any, option: str) -> Any:
    """What ``fit`` was given as ``positive``, ``weights`` or ``counts``."""
    return getattr(model, "metadata_", {}).get(option)


def read_held_out(
    source: str,
    reading: Reading,
    model: Any,
    target: str,
    unseen: UnseenLabels,
    weights: str | None = None,
    counts: str | None = None,
) -> HeldOut:
    """Test rows, weighed and counted by the columns named, or else by those named at fit."""
    with open_table(source, table_options(reading, model)) as reader:
        column = reader.find(target)
        if column in (model.schema_.names or []):
            raise TableError(f"{column!r} is an input of the model, so it cannot be the target.")
        given = {"weights": weights, "counts": counts}
        amounts = {option: reader.find(name) for option, name in given.items() if name is not None}
        amounts = amounts or _amounts_as_at_fit(model, reader.names, source)
        if column in amounts.values():
            raise TableError(f"the target {column!r} cannot also give the weights or the counts.")
        aside = {column, *(set(amounts.values()) - set(model.schema_.names or []))}
        inputs = model_inputs(model, [name for name in reader.names if name not in aside])
        classes = getattr(model, "classes_", None)
        truth = Wanted(target, "number") if classes is None else _labelled(target, classes.tolist())
        numbers = [Wanted(name, "number") for name in aside - {column}]
        table = reader.read([*inputs, truth, *numbers])
        console.note(*(f"{source}: {text}" for text in reader.notes()))
    unseen.counts.update(count_unseen(table, inputs))
    table = with_target(table, target, source)
    if "counts" in amounts:
        table = repeat_rows(table, amounts["counts"])
    if "weights" in amounts:
        check_amounts(table, amounts["weights"], "--weights")
    X = table.select([each.name for each in inputs])
    return HeldOut(X, table[target], table[amounts["weights"]] if "weights" in amounts else None)


def _amounts_as_at_fit(model: Any, names: list[str], source: str) -> dict[str, str]:
    amounts = {}
    for option in ("weights", "counts"):
        if (name := remembered(model, option)) is None:
            continue
        if len(alike := [name] if name in names else names_like(name, names)) == 1:
            amounts[option] = alike[0]
            console.note(f"{source}: the {option} are those in {alike[0]!r}, as at fit.")
        else:
            console.note(f"{source} has no column {name!r}, so its rows have no {option}.")
    return amounts


def find_class(text: str, classes: Sequence[Any]) -> Any:
    """The class that ``--positive`` names. No classes means regression."""
    if not len(classes):
        raise ValueError("--positive is for classes, and this model predicts numbers.")
    for label in classes:
        if text == str(label) or label == _value(text):
            return label
    choices = format_list([*map(repr, classes)], 20)
    raise ValueError(f"--positive {text!r} is not a class. Choose from {choices}.")


def positive_class(model: Any, text: str | None) -> Any:
    """The class that ``--positive`` names, now or else at fit; None if it never did."""
    if text is None:
        return remembered(model, "positive")
    return find_class(text, model.classes_.tolist() if hasattr(model, "classes_") else [])


def _value(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return _BOOLEANS.get(text.lower())
