"""Tables as pandas data frames."""

import os
from collections.abc import Mapping, Sequence

import pandas as pd
import pyarrow as pa

from .options import Kind, Options
from .reader import Wanted, open_table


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
    r"""Read a table as it was saved: CSV or TSV (also gzipped), Parquet, xlsx or DuckDB.

    Titles, blank rows and columns, padding, decimal commas and marks such as ``NA`` and ``?``
    are dealt with. What could be read in two ways is refused, with the line and the remedy.

    Parameters
    ----------
    source : str or path
        A file, ``"-"`` for standard input, or a pattern that matches Parquet files.
    table : str, optional
        The table of a DuckDB file, or the sheet of a workbook.
    query : str, optional
        A ``SELECT`` to run on a DuckDB file, which is opened read-only.
    columns : list of str, optional
        The columns to read. By default, all but those with neither a name nor a value.
    types : dict, optional
        ``"number"``, ``"text"``, ``"date"`` or ``"boolean"``, by column name.
    missing, not_missing : str, number or list of them
        Further marks of a missing value, such as -999; and usual marks that are real values.
    separator : str, optional
        The character between cells.
    decimal : {".", ","}, optional
        The decimal mark.
    date_order : {"dmy", "mdy"}, optional
        Whether 01/02/2024 has its day or its month first.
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
        table=table,
        query=query,
        types=types or {},
        missing=_texts(missing),
        not_missing=_texts(not_missing),
        separator=separator,
        decimal=decimal,
        date_order=date_order,
        header_line=header_line,
        encoding=encoding,
    )
    with open_table(source, options) as reader:
        values = reader.read(map(Wanted, _texts(columns) if columns else reader.names))
        notes = reader.notes()
    frame = to_frame(values if columns else without_blank_columns(values))
    frame.attrs["notes"] = notes
    return frame


def without_blank_columns(table: pa.Table) -> pa.Table:
    """The table without the columns that have neither a name nor a value."""
    return table.drop_columns(
        [
            field.name
            for number, field in enumerate(table.schema, 1)
            if field.name == f"column{number}" and pa.types.is_null(field.type)
        ]
    )


def to_frame(table: pa.Table) -> pd.DataFrame:
    """An Arrow table as a frame. Gaps leave booleans booleans, and large integers exact."""
    frame: pd.DataFrame = table.to_pandas()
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
