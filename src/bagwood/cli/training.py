"""From a table and the roles of its columns to the arguments of ``fit``."""

from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..io.tables import Reader, TableError, Wanted, kind_of, open_table
from . import console
from .arguments import Reading
from .reading import find_columns, table_options, with_target
from .recipe import Columns
from .roles import choose_inputs, choose_task


class Training(NamedTuple):
    """What to fit. `extras` holds the weights and groups, as keyword arguments."""

    X: Any
    y: Any
    extras: dict[str, Any]
    target: str
    task: str
    conventions: dict[str, str]


class _Names(NamedTuple):
    """The columns that the user named, as the table spells them."""

    target: str
    extras: dict[str, str]
    used: set[str]
    candidates: list[str]


def find_names(reader: Reader, columns: Columns) -> _Names:
    """The columns that the options name."""
    target = reader.find(columns.target)
    given = {"sample_weight": columns.weights, "groups": columns.groups}
    extras = {role: reader.find(name) for role, name in given.items() if name is not None}
    if target in extras.values():
        raise TableError(f"the target {target!r} cannot also give the weights or the groups.")
    used = set(find_columns(reader, columns.use))
    aside = {target, *find_columns(reader, columns.ignore), *(set(extras.values()) - used)}
    return _Names(target, extras, used, [name for name in reader.names if name not in aside])


def read_training(source: str, reading: Reading, columns: Columns) -> Training:
    """Read a whole table into memory."""
    with open_table(source, table_options(reading)) as reader:
        names = find_names(reader, columns)
        numeric = {names.extras.get("sample_weight"), columns.task == "regression" and names.target}
        wanted = dict.fromkeys([*names.candidates, names.target, *names.extras.values()])
        table = reader.read(Wanted(name, "number" if name in numeric else None) for name in wanted)
        console.note(*reader.notes())
    table = with_target(table, names.target, source)
    for name in names.extras.values():
        if gaps := table[name].null_count:
            raise ValueError(f"{name!r} is missing in {console.counted(gaps, 'row')}. Fill it in.")
    weights = names.extras.get("sample_weight")
    if weights and (lowest := pc.min(table[weights]).as_py()) < 0:
        raise ValueError(f"--weights cannot be negative, but {weights!r} holds {lowest:g}.")
    y = table[names.target]
    task = choose_task(names.target, y, columns.task, len(y))
    if task == "classification" and kind_of(y.type) == "number":
        y = pc.cast(y, pa.int64())
    X = table.select(choose_inputs(table.select(names.candidates), names.used))
    extras = {role: table[name] for role, name in names.extras.items()}
    y = y.to_pandas().rename(names.target)
    return Training(X, y, extras, names.target, task, reader.conventions())
