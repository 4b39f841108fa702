"""Weights, which say how much a row matters, and counts, which say how many cases it stands for."""

import shlex

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._memory import available_memory
from ..io.tables import Reader, TableError
from . import console

_BYTES_PER_CELL, _BYTES_PER_ROW = 32, 200  # About what a fit needs, trees aside.


def find_amounts(reader: Reader, target: str, **given: str | None) -> dict[str, str]:
    """The columns that are given as `weights` and `counts`, as the table spells them."""
    amounts = {option: reader.find(name) for option, name in given.items() if name is not None}
    if len({target, *amounts.values()}) <= len(amounts):
        raise TableError("the target, --weights and --counts each need a column of their own.")
    return amounts


def to_cases(table: pa.Table, weights: str | None = None, counts: str | None = None) -> pa.Table:
    """The table with a row for each case, and its weights checked."""
    cases = table if counts is None else _repeat_rows(table, counts)
    if weights is not None:
        _check_amounts(cases, weights, "--weights")
    return cases


def check_filled(table: pa.Table, name: str) -> None:
    """Refuse gaps in a column that every row needs."""
    if gaps := pc.sum(pc.is_null(table[name], nan_is_null=True)).as_py():
        raise ValueError(f"{name!r} is missing in {console.counted(gaps, 'row')}. Fill it in.")


def _check_amounts(table: pa.Table, name: str, flag: str) -> None:
    """Refuse a column that cannot hold weights or counts."""
    check_filled(table, name)
    lowest, highest = pc.min_max(table[name]).as_py().values()
    if lowest < 0:
        raise ValueError(f"{flag} cannot be negative, but {name!r} holds {lowest:g}.")
    if not 0 < highest < np.inf:
        raise ValueError(f"{flag} must be finite and not all 0, but {name!r} reaches {highest:g}.")


def note_if_counts(table: pa.Table, name: str) -> None:
    """Point to ``--counts`` if these weights could be counts."""
    weights = table[name].to_numpy()
    if weights.max() > 1 and not (weights % 1).any():
        console.note(
            f"The weights in {name!r} are whole numbers. If each row stands for that many cases,"
            f" give --counts {shlex.quote(name)} instead: with --weights a row is held out whole,"
            " so the out-of-bag error is that for new kinds of row."
        )


def _repeat_rows(table: pa.Table, name: str) -> pa.Table:
    """The table with each row as often as this column says."""
    _check_amounts(table, name, "--counts")
    counts = table[name].to_numpy().astype(np.float64)
    if len(fractions := counts[counts % 1 > 0]):
        raise ValueError(
            f"--counts takes whole numbers, but {name!r} holds {fractions[0]:g}. Use --weights."
        )
    needed = counts.sum() * (_BYTES_PER_CELL * table.num_columns + _BYTES_PER_ROW)
    if needed > available_memory():
        raise MemoryError(
            f"The counts in {name!r} come to {counts.sum():,.0f} rows, which would take"
            f" {needed / 1e9:,.1f} GB, more than is free. Divide them by a common factor."
        )
    return table.take(np.arange(len(table)).repeat(counts.astype(np.intp)))
