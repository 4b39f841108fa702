"""Telling of labels that a model has not seen: once for each column, however many blocks."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..io.tables import Wanted
from . import console


def count_unseen(table: pa.Table, inputs: list[Wanted]) -> Counter[str]:
    """For each input that has any, the rows that hold a label that the model has not seen."""
    rows = Counter[str]()
    for name, _, labels in inputs:
        if labels is not None:
            for each in pc.value_counts(table[name].drop_null()).to_pylist():
                if each["values"] not in labels:
                    rows[name] += each["counts"]
    return rows


@contextmanager
def telling_of_unseen_labels() -> Iterator[Counter[str]]:
    """Take counts of such rows, and tell of them at the end: in a warning if the library warned."""
    rows, warned, show = Counter[str](), dict[str, str](), warnings.showwarning

    def keep_or_show(warning: Any, *place: Any) -> None:
        for name in rows:
            if str(warning).startswith(subject := f"Column {name!r} of X"):
                warned.setdefault(name, str(warning).removeprefix(subject))
                return
        show(warning, *place)

    with warnings.catch_warnings():
        warnings.showwarning = keep_or_show  # type: ignore[assignment]
        yield rows
    columns = {name: f"{name!r} ({console.counted(count, 'row')})" for name, count in rows.items()}
    for name, advice in warned.items():
        console.tell("Warning", f"Column {columns.pop(name)}{advice}")
    if mild := ", ".join(columns.values()):
        console.note(f"Labels that the model has not seen count as missing: {mild}.")
