"""What a table's columns are for: which are inputs, and what kind of target it has."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._wording import format_list
from ..io.tables import kind_of
from . import console

MOST_NUMBERED_CLASSES = 10
_FEW_ROWS = 20  # in fewer, values may all differ by chance
_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*|index|no\.?|row([ _.]?(number|names?))?|unnamed: 0)"
    r"|.*[a-z](Id|ID)"
)


def distinct_count(column: pa.ChunkedArray) -> int:
    """How many different values a column holds, missing ones aside."""
    return 0 if column.null_count == len(column) else len(column.unique().drop_null())


def is_identifier(name: str, column: pa.ChunkedArray) -> bool:
    """Whether a column names rows. In a sorted file, a row number would give the target away."""
    filled: int = len(column) - column.null_count
    if filled < _FEW_ROWS:
        return False
    if kind_of(column.type) == "text":
        return distinct_count(column) >= (0.5 if _IDENTIFIER.fullmatch(name) else 0.95) * filled
    if not _holds_whole_numbers(column):
        return False
    if _IDENTIFIER.fullmatch(name):
        return distinct_count(column) >= 0.5 * filled
    first = column[0].as_py()
    return first in (0, 1) and np.array_equal(column, np.arange(len(column)) + first)


def reason_to_leave_out(name: str, column: pa.ChunkedArray) -> str | None:
    """Why a column is no input unless the user asks for it."""
    if column.null_count == len(column):
        return "empty"
    if pa.types.is_nested(column.type):
        return "nested"
    return "identifiers" if is_identifier(name, column) else None


def choose_inputs(table: pa.Table, used: Collection[str], *, whole: bool = True) -> list[str]:
    """The columns to learn from. Part of a table, not the `whole`, cannot show one to be empty."""
    inputs: list[str] = []
    left_out: dict[str, list[str]] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        reason = None if name in used else reason_to_leave_out(name, column)
        kept = reason is None or (reason == "empty" and not whole)
        (inputs if kept else left_out.setdefault(str(reason), [])).append(name)
    for reason, names in left_out.items():
        console.note(f"Left out as {reason}: {_listed(names)}. Keep one with --use COLUMN.")
    if not inputs:
        raise ValueError("No column is left to learn from.")

    by_kind: dict[str, list[str]] = {}
    for name in inputs:
        by_kind.setdefault(kind_of(table[name].type), []).append(name)
    kinds = "; ".join(f"{kind} {_listed(names)}" for kind, names in by_kind.items())
    console.note(f"Inputs by type: {kinds}. Change one with --type COLUMN=TYPE or --ignore COLUMN.")
    return inputs


def choose_task(name: str, target: pa.ChunkedArray, given: str | None, rows: int) -> str:
    """Classification or regression, for a target with these values and this many rows."""
    if pa.types.is_nested(target.type):
        raise ValueError(f"The target {name!r} holds lists or records, not labels or numbers.")
    kind, distinct = kind_of(target.type), distinct_count(target)
    if kind == "date":
        raise ValueError(f"The target {name!r} holds dates. Turn them into numbers, such as days.")
    whole = _holds_whole_numbers(target)
    if given == "classification" and kind == "number" and not whole:
        raise ValueError(
            f"The target {name!r} holds fractions. If they are classes, give --type COLUMN=text."
        )
    if given:
        return given
    if kind != "number":
        if rows >= _FEW_ROWS and 2 * distinct > rows:
            raise ValueError(
                f"The target {name!r} has {distinct:,} different labels in {rows:,} rows, such as"
                f" {target[0].as_py()!r}. If they are numbers, give --task regression; if they"
                " really are classes, --task classification."
            )
        console.note(f"Classification, as {name!r} holds {console.counted(distinct, 'label')}.")
        return "classification"
    if whole and distinct <= min(MOST_NUMBERED_CLASSES, max(2, rows // 3)):
        console.note(
            f"Classification, as {name!r} holds only {console.counted(distinct, 'whole number')}."
            " Override with --task regression."
        )
        return "classification"
    override = " Override with --task classification." if whole else ""
    console.note(f"Regression, as {name!r} holds numbers.{override}")
    return "regression"


def _holds_whole_numbers(column: pa.ChunkedArray) -> bool:
    """Also as floats: R, Stata and pandas write 1.0 for 1."""
    if pa.types.is_floating(column.type):
        return bool(pc.all(pc.equal(pc.floor(column), column)).as_py())
    return bool(pa.types.is_integer(column.type))


def _listed(names: list[str]) -> str:
    return format_list(list(map(repr, names)))
