"""Writing a table block by block, as CSV, TSV, JSON or Parquet."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .figures import matches

_FORMULA = r"^\s*[=+\-@]\s*\S"
_SIGNED_NUMBER = r"^\s*[-+][\d.,]+([eE][-+]?\d+)?%?\s*$"


def _write_delimited(blocks: Iterator[pa.Table], file: BinaryIO, separator: str) -> None:
    """UTF-8 text, in which no cell is a formula to a spreadsheet."""
    first = next(blocks)
    for block in chain([pa.table({name: [name] for name in first.column_names}), first], blocks):
        columns = list(map(_as_cells, block.columns))
        texts = (column.unique() for column in columns if column.type == pa.string())
        # Arrow quotes either all text or none.
        style = "needed" if any(matches(t, '[",;\t\r\n]').true_count for t in texts) else "none"
        options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=style)
        csv.write_csv(pa.table(columns, block.column_names), file, options)


def _as_cells(column: pa.ChunkedArray) -> Any:
    if pa.types.is_primitive(column.type):
        return column
    if pa.types.is_nested(column.type):
        column = pa.array(json.dumps(value, default=str) for value in column.to_pylist())
    elif isinstance(column.type, pa.BaseExtensionType):
        column = pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    texts = column.cast(pa.string())
    if not matches(texts.unique(), _FORMULA).true_count:
        return texts
    formula = pc.and_not(matches(texts, _FORMULA), matches(texts, _SIGNED_NUMBER))
    # A leading apostrophe is how spreadsheets themselves mark text.
    return pc.if_else(formula, pc.binary_join_element_wise("'", texts, ""), texts)


def _write_json(blocks: Iterator[pa.Table], file: BinaryIO) -> None:
    """An array with one object for each row, and null for the numbers that JSON lacks."""
    for index, block in enumerate(blocks):
        rows = pa.table(list(map(_finite, block.columns)), block.column_names).to_pylist()
        file.write(b",\n" if index else b"[\n")
        file.write(",\n".join(json.dumps(row, default=str) for row in rows).encode())
    file.write(b"\n]\n")


def _finite(column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_float = pa.types.is_floating(column.type)
    return pc.if_else(pc.is_finite(column), column, None) if is_float else column


def _write_parquet(blocks: Iterator[pa.Table], file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    first = next(blocks)
    with pq.ParquetWriter(file, first.schema) as writer:
        for block in chain([first], blocks):
            writer.write_table(block.cast(first.schema))


WRITERS: dict[str, Callable[[Iterator[pa.Table], BinaryIO], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".txt": partial(_write_delimited, separator="\t"),
    ".json": _write_json,
    ".parquet": _write_parquet,
}
