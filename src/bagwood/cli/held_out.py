"""The test rows that ``fit`` and ``evaluate`` judge a model on."""

from collections import Counter
from typing import Any

from ..io.tables import TableError, Wanted, names_like, open_table
from . import console
from .arguments import Reading
from .events import find_event, survival_target
from .models import classes_of, is_survival, remembered
from .reading import labelled, model_inputs, table_options, with_target
from .unseen import count_unseen
from .weighing import find_amounts, to_cases


def read_held_out(
    source: str,
    reading: Reading,
    model: Any,
    target: str,
    unseen: Counter[str],
    weights: str | None = None,
    counts: str | None = None,
    event: str | None = None,
) -> tuple[Any, Any, Any]:
    """X, y and weights, by the columns that are given, or else as at fit."""
    if (event := event or remembered(model, "event")) is None and is_survival(model):
        raise ValueError("The model does not know the column of its events. Give --event COLUMN.")
    if event is not None and not is_survival(model):
        raise ValueError("--event is for a survival forest, and this is none. Leave it out.")
    known = set(model.schema_.names or [])
    with open_table(source, table_options(reading, model)) as reader:
        if (column := reader.find(target)) in known:
            raise TableError(f"{column!r} is an input of the model, so it cannot be the target.")
        if weights is None and counts is None:
            weights = _as_at_fit(model, "weights", reader.names, source)
            counts = _as_at_fit(model, "counts", reader.names, source)
        amounts = find_amounts(reader, column, weights=weights, counts=counts)
        numbers = set(amounts.values()) - known
        found = None if event is None else find_event(reader, event, column, *known, *numbers)
        events = [found.column] if found else []
        inputs = model_inputs(
            model, [n for n in reader.names if n not in {column, *numbers, *events}]
        )
        classes = classes_of(model)
        truth = labelled(target, classes) if classes else Wanted(target, "number")
        others = [*map(Wanted, events), *(Wanted(name, "number") for name in numbers)]
        table = reader.read([*inputs, truth, *others])
        console.note(*(f"{source}: {text}" for text in reader.notes()))
    unseen.update(count_unseen(table, inputs))
    cases = to_cases(table if found else with_target(table, target, source), **amounts)
    X = cases.select([each.name for each in inputs])
    y = survival_target(cases, target, found) if found else cases[target]
    return X, y, cases[amounts["weights"]] if "weights" in amounts else None


def _as_at_fit(model: Any, option: str, names: list[str], source: str) -> str | None:
    """The column like the one that this option named at fit, if there is one."""
    if (name := remembered(model, option)) is None:
        return None
    if len(alike := [name] if name in names else names_like(name, names)) != 1:
        console.note(f"{source} has no column {name!r}, so its rows have no {option}.")
        return None
    console.note(f"{source}: the {option} are those in {alike[0]!r}, as at fit.")
    return alike[0]
