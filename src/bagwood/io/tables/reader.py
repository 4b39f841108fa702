"""Reading chosen columns of a table: whole or in blocks, as Arrow or as pandas."""

import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .layout import Cells
from .options import Kind, Options, TableError, find_name
from .sources import Source, open_source
from .typed import kind_of, plain_type
from .values import AmbiguousError, Converter, Wanted
from .workbooks import check_saved

_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}


class Reader:
    """An open table. It can be read once.

    Attributes
    ----------
    names : list of str
    places : array of int
        After `read`, where each row is in the file, from 1.
    place_name : str
        What those count: a text's lines, or the rows of a sheet or of any other table.
    """

    def __init__(self, source: Source, options: Options, notes: list[str]) -> None:
        self.names, self._known = source.names, dict.fromkeys(source.names)
        self._source, self._options, self._notes = source, options, notes
        self.places, self.place_name = np.empty(0, np.int64), "line" if source.separator else "row"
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
        table, self.places = self.convert(cells, wanted), cells.lines
        guessed = [n for n, kind, _ in wanted if not kind and self.find(n) not in self._kinds]
        suspects = {_suspected_mark(table[name]): name for name in reversed(guessed)}
        for mark in suspects.keys() - {None, *self._options.not_missing}:
            warnings.warn(
                f"{mark} recurs far below every other value of {suspects[mark]!r}. It is read as a"
                f" number; if it means missing, give {self._options.spell('missing', [mark])}.",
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
            self._converter.assuming = True
            values[column.name] = self._values(cells, column)
        return pa.table({column.name: values[column.name] for column in wanted})

    def conventions(self) -> dict[str, str]:
        """The decimal mark and date order, as far as the rows read so far show them."""
        return dict(self._converter.conventions)

    def notes(self) -> list[str]:
        """What was assumed in the rows read so far, and how to override it."""
        shown, spell = self._converter.conventions, self._options.spell
        notes = list(dict.fromkeys(self._notes))
        if shown.get("decimal") == "," and not self._options.decimal:
            notes.append(f"Read commas as decimal marks. Override with {spell('decimal', '.')}.")
        if "date_order" in shown and not self._options.date_order:
            notes.append(f"Read dates {_FIRST[shown['date_order']]} first.")
        if marks := +self._converter.marks_seen:
            listed = ", ".join(f"{mark!r} ({count:,})" for mark, count in marks.most_common())
            assumed = [mark for mark in marks if mark not in self._options.missing]
            remedy = f" Keep one with {spell('not_missing', assumed[:1])}." if assumed else ""
            notes.append(f"Read as missing: {listed}.{remedy}")
        return notes

    def _values(self, cells: Cells, wanted: Wanted) -> pa.ChunkedArray:
        name = self.find(wanted.name)
        kind, values = (
            wanted.kind or self._kinds.get(name),
            _unsliced(plain_type(cells.table[name])),
        )
        if (numbers := self._source.untyped.get(name)) is not None:
            check_saved(values)
            numbers = numbers.take(cells.lines - 1)
        if name in self._source.untyped or kind not in (None, kind_of(values.type)):
            column, texts = Wanted(name, kind, wanted.labels), values.cast(pa.string())
            values = self._converter.convert(column, texts, cells.lines, numbers)
        return self._without_marks(values)

    def _without_marks(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        """The user's marks match stored values too, and a number however it is written."""
        for mark in self._options.missing:
            with suppress(ValueError, NotImplementedError):  # this type cannot hold the mark
                if kind_of(values.type) == "number":
                    number = float(mark.replace(",", "."))
                    marked = pc.equal(values.cast(pa.float64(), safe=False), number)
                else:
                    marked = pc.equal(values, mark)
                self._converter.marks_seen[mark] += pc.sum(marked).as_py() or 0
                values = pc.if_else(marked, None, values)
        return values


def _unsliced(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Before Arrow 24, ``if_else`` with a null garbles text that is a slice of a longer array."""
    chunks = [pa.concat_arrays([chunk]) if chunk.offset else chunk for chunk in column.chunks]
    return pa.chunked_array(chunks, column.type)


def _suspected_mark(column: pa.ChunkedArray) -> str | None:
    """A value such as -999 that recurs far below all the others, which are not negative."""
    if kind_of(column.type) != "number":
        return None
    values = column.to_numpy()
    lowest = np.fmin.reduce(values)
    if not re.fullmatch(r"-(99+|\d+00)", mark := str(lowest).removesuffix(".0")):
        return None
    return mark if np.sum(values < 0) == np.sum(values == lowest) > 1 else None


@contextmanager
def open_table(source: str | os.PathLike[str], options: Options) -> Iterator[Reader]:
    """Open a table. A `TableError` raised while it is open gets the name of the file."""
    name, notes = os.path.expanduser(source), list[str]()  # noqa: PTH111
    shown = "standard input" if name == "-" else name
    try:
        with ExitStack() as stack:
            yield Reader(open_source(name, options, notes, stack), options, notes)
    except TableError as error:
        raise TableError(f"{shown}: {error}") from None
    except (pa.ArrowException, UnicodeError) as error:
        raise TableError(f"{shown}: the file is damaged or unusual ({error}).") from None


def read_table(
    source: str | os.PathLike[str],
    *,
    table: str | None = None,
    query: str | None = None,
    columns: Sequence[str] | None = None,
    types: Mapping[str, Kind] | None = None,
    missing: str | float | Sequence[str | float] = (),
    not_missing: str | float | Sequence[str | float] = (),
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header_line: int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    r"""Read a table as it was saved: text, a workbook, a database or a statistician's file.

    Titles, blank rows and columns, padding, decimal commas and marks such as ``NA`` and ``?``
    are dealt with. What could be read in two ways is refused, with the line and the remedy.

    Parameters
    ----------
    source : str or path
        A file, ``"-"`` for standard input, or a pattern that matches Parquet files.
    table : str, optional
        The sheet of a workbook, or the table of a DuckDB, RData or zip file.
    query : str, optional
        A ``SELECT`` to run on a DuckDB file, which is opened read-only.
    columns : list of str, optional
        The columns to read. By default, all but those with neither a name nor a value.
    types : dict, optional
        ``"number"``, ``"text"``, ``"date"`` or ``"boolean"``, by column name.
    missing, not_missing : str, number or list of them
        Further marks of a missing value, such as -999; and usual marks that are real values.
    separator : str, optional
        The character between cells. ``" "`` is any run of spaces.
    decimal : {".", ","}, optional
        The decimal mark.
    date_order : {"dmy", "mdy", "ymd"}, optional
        Whether 01/02/24 has its day, its month or its year first.
    header_line : int, optional
        The line that holds the column names, counting from 1; 0 if there is none.
    encoding : str, optional
        Needed for text that is not UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    pandas.DataFrame
        Its ``attrs["notes"]`` lists what was assumed.

    Raises
    ------
    ValueError
        If the table is empty, ragged or ambiguous, or a word strays among numbers.

    Examples
    --------
    >>> import bagwood as bw
    >>> path = getfixture("tmp_path") / "harvest.csv"
    >>> _ = path.write_text("Harvest\n\nplot;kg;grade\n007;1,5;good \n012;NA;bad\n")
    >>> bw.read_table(path)
      plot   kg grade
    0  007  1.5  good
    1  012  NaN   bad
    """
    options = Options(
        table, query, types or {}, _texts(missing), _texts(not_missing),
        separator, decimal, date_order, header_line, encoding,
    )  # fmt: skip
    with open_table(source, options) as reader:
        values = reader.read(map(Wanted, _texts(columns) if columns else reader.names))
        notes = reader.notes()
    frame = to_frame(values if columns else without_blank_columns(values))
    frame.attrs["notes"] = notes
    return frame


def without_blank_columns(table: pa.Table) -> pa.Table:
    """The table without the columns that have neither a name nor a value."""
    unnamed = (field for i, field in enumerate(table.schema, 1) if field.name == f"column{i}")
    return table.drop_columns([field.name for field in unnamed if pa.types.is_null(field.type)])


def to_frame(table: pa.Table) -> pd.DataFrame:
    """An Arrow table as a frame. Gaps leave booleans booleans, and large integers exact."""
    frame: pd.DataFrame = table.to_pandas(ignore_metadata=True)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not column.null_count:
            continue
        if pa.types.is_null(column.type):
            frame[name] = float("nan")
        elif pa.types.is_boolean(column.type):
            frame[name] = frame[name].astype("boolean")
        elif pa.types.is_int64(column.type) and frame[name].abs().max() >= 2**53:
            frame[name] = pd.Int64Dtype().__from_arrow__(column)
    return frame


def _texts(values: str | float | Sequence[str | float]) -> list[str]:
    return [str(values)] if isinstance(values, str | int | float) else list(map(str, values))
