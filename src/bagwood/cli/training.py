"""From a table and the roles of its columns to the arguments of ``fit``."""

from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..inspection.identifiers import is_named_like_identifier
from ..io.tables import Kind, Reader, TableError, Wanted, kind_of, open_table
from . import console
from .arguments import Reading
from .events import Event, find_event, survival_target
from .fit_options import Columns
from .reading import find_columns, table_options, with_target
from .roles import choose_inputs, choose_task
from .weighing import check_filled, find_amounts, note_if_counts, to_cases


class FitArguments(NamedTuple):
    """What to fit."""

    X: Any
    y: Any  # A pandas or Dask column, named as the target; or a survival target.
    extras: dict[str, Any]  # The weights and groups, as keyword arguments.
    task: str
    conventions: dict[str, str]  # How the table wrote numbers and dates.
    with_identifiers: Any = None  # X, and other columns that may show rows to belong together.
    categories: tuple[str, ...] = ()  # Inputs that the user says are labels, however they look.
    event: str | None = None  # What ``--event`` named, as the table spells it.
    directions: tuple[tuple[str, int], ...] = ()


class Roles(NamedTuple):
    """The columns that the options name, as the table spells them."""

    target: str
    amounts: dict[str, str]  # Those of the weights and counts.
    extras: dict[str, str]  # Those of the weights and groups, by the keywords of ``fit``.
    used: set[str]
    candidates: list[str]  # Those that are left to be inputs.
    event: Event | None
    directions: dict[str, int]  # 1 for an input that predictions rise with, -1 if they fall.


def find_roles(reader: Reader, columns: Columns) -> Roles:
    """Look up the columns that the options name."""
    target = reader.find(columns.target)
    amounts = find_amounts(reader, target, weights=columns.weights, counts=columns.counts)
    extras = {"sample_weight": amounts["weights"]} if "weights" in amounts else {}
    if columns.groups is not None:
        extras["groups"] = reader.find(columns.groups)
    if target in extras.values():
        raise TableError(f"the target {target!r} cannot also give the groups.")
    used = set(find_columns(reader, columns.use))
    aside = {*amounts.values(), *extras.values()} - used
    aside |= {target, *find_columns(reader, columns.ignore)}
    event = None
    if columns.event is not None:
        event = find_event(reader, columns.event, target, *amounts.values(), *extras.values())
        aside.add(event.column)
    candidates = [name for name in reader.names if name not in aside]
    directions = _find_directions(reader, columns, candidates)
    return Roles(target, amounts, extras, used, candidates, event, directions)


def _find_directions(reader: Reader, columns: Columns, candidates: list[str]) -> dict[str, int]:
    rising, falling = (find_columns(reader, n) for n in (columns.increasing, columns.decreasing))
    for name in [*rising, *falling]:
        if name in rising and name in falling:
            raise TableError(f"{name!r} is named in both --increasing and --decreasing.")
        if name not in candidates:
            raise TableError(f"{name!r} is no input, so predictions cannot rise or fall with it.")
    return dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)


def read_fit_arguments(source: str, reading: Reading, columns: Columns) -> FitArguments:
    """Read a whole table into memory."""
    options = table_options(reading)
    with open_table(source, options) as reader:
        target, amounts, extras, used, candidates, event, directions = find_roles(reader, columns)
        kinds: dict[str, Kind | None] = dict.fromkeys([*candidates, *extras.values()])
        kinds[target] = "number" if event or columns.task == "regression" else None
        kinds |= {event.column: None} if event else {}
        kinds |= dict.fromkeys(amounts.values(), "number")
        identifiers = [n for n in reader.names if is_named_like_identifier(n) and n != target]
        kinds |= {name: "text" for name in identifiers if name not in kinds}
        table = reader.read(Wanted(name, kind) for name, kind in kinds.items())
        console.note(*reader.notes())
        vouched = used | set(map(reader.find, options.types))
    table = table if event else with_target(table, target, source)
    if "groups" in extras:
        check_filled(table, extras["groups"])
    cases = to_cases(table, **amounts)
    if list(amounts) == ["weights"]:
        note_if_counts(table, amounts["weights"])
    if event:
        task, y = "survival", survival_target(cases, target, event)
    else:
        task, y = _task_and_target(target, cases[target], columns.task)
    inputs = choose_inputs(table.select(candidates), used | directions.keys())
    return FitArguments(
        cases.select(inputs),
        y,
        {keyword: cases[name] for keyword, name in extras.items()},
        task,
        reader.conventions(),
        cases.select(list(dict.fromkeys([*inputs, *identifiers]))),
        tuple(name for name in inputs if name in vouched and kind_of(table[name].type) == "text"),
        str(event) if event else None,
        tuple(directions.items()),
    )


def _task_and_target(name: str, column: pa.ChunkedArray, given: str | None) -> tuple[str, Any]:
    task = choose_task(name, column, given, len(column))
    if task == "classification" and kind_of(column.type) == "number":
        column = pc.cast(column, pa.int64())
    return task, column.to_pandas().rename(name)
