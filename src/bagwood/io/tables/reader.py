"""Reading chosen columns of a table, whole or in blocks."""

import os
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from .cells import Cells
from .column import Column
from .names import find_name
from .options import Kind, Options, TableError
from .sources import Source, open_source
from .values import AmbiguousError, Converter, kind_of


class Wanted(NamedTuple):
    """A column to read. Without a kind, it is taken for what it looks like."""

    name: str
    kind: Kind | None = None
    labels: Collection[str] | None = None  # those known already, as to a fitted model


class Reader:
    """An open table. It can be read once."""

    def __init__(self, source: Source, options: Options, notes: list[str]) -> None:
        self.names = source.names
        self._source, self._options, self._notes = source, options, notes
        self._known = dict.fromkeys(self.names)
        self._kinds = {self.find(name): kind for name, kind in options.types.items()}
        self._converter = Converter(options, source.separator, notes)

    def find(self, name: str) -> str:
        """A column's name as the table spells it."""
        return find_name(name, self._known)

    def read(self, wanted: Iterable[Wanted]) -> pa.Table:
        """All rows of the wanted columns."""
        wanted = list(wanted)
        names = list(dict.fromkeys(self.find(column.name) for column in wanted))
        cells = Cells.join(Cells(b.table.select(names), b.lines) for b in self.blocks())
        table = self.convert(cells, wanted)
        for mark, names in self._converter.suspected_marks.items():
            warnings.warn(
                f"{mark} recurs far below every other value of {names[0]!r}"
                f"{f' and {len(names) - 1} more columns' if names[1:] else ''}. It is read as a"
                " number; if it means missing, give"
                f" {self._options.spell('missing', [str(mark)])}.",
                stacklevel=2,
            )
        return table

    def blocks(self, most_rows: int = sys.maxsize) -> Iterator[Cells]:
        """The rows as the file holds them, a block at a time, for `convert`."""
        rows = 0
        for block in self._source.blocks:
            rows += len(block.lines)
            for start in range(0, len(block.lines), most_rows):
                yield block.slice(start, start + most_rows)
        if not rows:
            raise TableError("the table has no rows.")

    def convert(self, cells: Cells, wanted: Sequence[Wanted]) -> pa.Table:
        """The wanted columns of a block, under the names by which they were asked for."""
        values, ambiguous = {}, []
        for column in wanted:
            try:
                values[column.name] = self._values(cells, column)
            except AmbiguousError:
                ambiguous.append(column)
        for column in ambiguous:  # by now, another column may have shown the convention
            self._converter.start_assuming()
            values[column.name] = self._values(cells, column)
        return pa.table({column.name: values[column.name] for column in wanted})

    def conventions(self) -> dict[str, str]:
        """The decimal mark and date order, as far as the rows read so far show them."""
        found = {"decimal": self._converter.decimal, "date_order": self._converter.date_order}
        return {name: value for name, value in found.items() if value}

    def notes(self) -> list[str]:
        """What was assumed in the rows read so far, and how to override it."""
        converter, spell = self._converter, self._options.spell
        notes = list(dict.fromkeys(self._notes))
        if converter.decimal == "," and not self._options.decimal:
            notes.append(f"Read commas as decimal marks. Override with {spell('decimal', '.')}.")
        if converter.date_order and not self._options.date_order:
            notes.append(f"Read dates {'day' if converter.date_order == 'dmy' else 'month'} first.")
        if marks := converter.marks_seen:
            listed = ", ".join(f"{mark!r} ({count:,})" for mark, count in marks.most_common())
            assumed = [mark for mark in marks if mark not in self._options.missing]
            remedy = f" Keep one with {spell('not_missing', assumed[:1])}." if assumed else ""
            notes.append(f"Read as missing: {listed}.{remedy}")
        return notes

    def _values(self, cells: Cells, wanted: Wanted) -> pa.ChunkedArray:
        name = self.find(wanted.name)
        kind, values = wanted.kind or self._kinds.get(name), cells.table[name]
        if self._source.typed:
            if pa.types.is_decimal(values.type):
                values = values.cast(pa.float64())
            elif pa.types.is_date(values.type):
                values = values.cast(pa.timestamp("us"))
            if kind in (None, kind_of(values.type)) and not self._options.missing:
                return values
            # Text is the way from any stored type to another, and past the user's marks.
            kind, values = kind or kind_of(values.type), values.cast(pa.string())
        return self._converter.convert(Column(name, values, cells.lines, kind, wanted.labels))


@contextmanager
def open_table(source: str | os.PathLike[str], options: Options) -> Iterator[Reader]:
    """Open a table. A `TableError` raised while it is open gets the name of the file."""
    name = os.path.expanduser(source)  # noqa: PTH111
    shown = "standard input" if name == "-" else name
    notes: list[str] = []
    try:
        with open_source(name, options, notes) as opened:
            yield Reader(opened, options, notes)
    except TableError as error:
        raise TableError(f"{shown}: {error}") from None
    except pa.ArrowException as error:
        raise TableError(
            f"{shown}: the file is damaged, or of an unsupported kind ({error})."
        ) from None
