"""From a table and the roles of its columns to the arguments of ``fit``."""

from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..inspection.identifiers import is_named_like_identifier
from ..io.tables import Kind, Reader, TableError, Wanted, kind_of, open_table
from . import console
from .arguments import Reading
from .fit_options import Columns
from .reading import find_columns, table_options, with_target
from .roles import choose_inputs, choose_task
from .weighing import check_amounts, check_filled, note_if_counts, repeat_rows


class FitArguments(NamedTuple):
    """What to fit.

    Attributes
    ----------
    X, y : table and column
    extras : dict
        The weights and groups, as keyword arguments.
    target, task : str
    conventions : dict
        How the table wrote numbers and dates.
    identifiers : dict
        Columns that are no inputs, but may show that rows belong together.
    categories : tuple of str
        Inputs that the user says are labels, whatever they look like.
    """

    X: Any
    y: Any
    extras: dict[str, Any]
    target: str
    task: str
    conventions: dict[str, str]
    identifiers: dict[str, Any] = {}  # noqa: RUF012
    categories: tuple[str, ...] = ()

    @property
    def with_identifiers(self) -> Any:
        """X, followed by the `identifiers`."""
        return pa.table(
            dict(zip(self.X.column_names, self.X.columns, strict=True)) | self.identifiers
        )


class _Names(NamedTuple):
    """The columns that the user named, as the table spells them."""

    target: str
    extras: dict[str, str]
    used: set[str]
    candidates: list[str]


def find_names(reader: Reader, columns: Columns) -> _Names:
    """The columns that the options name."""
    target = reader.find(columns.target)
    given = {"sample_weight": columns.weights, "groups": columns.groups, "counts": columns.counts}
    extras = {role: reader.find(name) for role, name in given.items() if name is not None}
    if target in extras.values():
        raise TableError(f"the target {target!r} cannot also give the weights, counts or groups.")
    used = set(find_columns(reader, columns.use))
    aside = {target, *find_columns(reader, columns.ignore), *(set(extras.values()) - used)}
    return _Names(target, extras, used, [name for name in reader.names if name not in aside])


def read_training(source: str, reading: Reading, columns: Columns) -> FitArguments:
    """Read a whole table into memory."""
    options = table_options(reading)
    with open_table(source, options) as reader:
        names = find_names(reader, columns)
        weights, counts = names.extras.get("sample_weight"), names.extras.pop("counts", None)
        kinds: dict[str, Kind | None] = dict.fromkeys([*names.candidates, *names.extras.values()])
        kinds[names.target] = "number" if columns.task == "regression" else None
        kinds |= {name: "number" for name in (weights, counts) if name is not None}
        named = [name for name in reader.names if is_named_like_identifier(name)]
        kinds |= {name: "text" for name in named if name not in kinds}
        table = reader.read(Wanted(name, kind) for name, kind in kinds.items())
        console.note(*reader.notes())
        vouched = names.used | set(map(reader.find, options.types))
    table = with_target(table, names.target, source)
    if "groups" in names.extras:
        check_filled(table, names.extras["groups"])
    if weights is not None:
        check_amounts(table, weights, "--weights")
        if counts is None:
            note_if_counts(table, weights)
    cases = table if counts is None else repeat_rows(table, counts)
    y = cases[names.target]
    task = choose_task(names.target, y, columns.task, len(y))
    if task == "classification" and kind_of(y.type) == "number":
        y = pc.cast(y, pa.int64())
    inputs = choose_inputs(table.select(names.candidates), names.used)
    return FitArguments(
        cases.select(inputs),
        y.to_pandas().rename(names.target),
        {role: cases[name] for role, name in names.extras.items()},
        names.target,
        task,
        reader.conventions(),
        {name: cases[name] for name in named if name not in (*inputs, names.target)},
        tuple(name for name in inputs if name in vouched and kind_of(table[name].type) == "text"),
    )
