"""Writing a table block by block, as CSV, TSV, JSON or Parquet."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^\s*[=+\-@]\s*\S"
_SIGNED_NUMBER = r"^\s*[-+][\d.,]+([eE][-+]?\d+)?%?\s*$"


def write_delimited(blocks: Iterator[pa.Table], file: BinaryIO, separator: str) -> None:
    """UTF-8 text, in which no cell is a formula to a spreadsheet."""
    first = next(blocks)
    header = pa.table({name: [name] for name in first.column_names})
    for block in chain([header, first], blocks):
        cells = [_as_cells(column, separator) for column in block.columns]
        lines = pc.binary_join_element_wise(*cells, separator, null_handling="replace")
        file.write("\n".join([*lines.to_pylist(), ""]).encode())


def _as_cells(column: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    if pa.types.is_nested(column.type):
        column = pa.chunked_array(
            [[json.dumps(value, default=str) for value in column.to_pylist()]]
        )
    texts = column.cast(pa.string())
    if pa.types.is_primitive(column.type):
        return texts
    encoded = texts.dictionary_encode().combine_chunks()
    texts = encoded.dictionary
    matches = partial(pc.match_substring_regex, texts)
    # A leading apostrophe is how spreadsheets themselves mark text.
    formula = pc.and_not(matches(_FORMULA), matches(_SIGNED_NUMBER))
    texts = pc.if_else(formula, pc.binary_join_element_wise("'", texts, ""), texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(matches(f'["\r\n\t;{separator}]'), quoted, texts).take(encoded.indices)


def write_json(blocks: Iterator[pa.Table], file: BinaryIO) -> None:
    """An array with one object for each row."""
    opening = "[\n"
    for block in blocks:
        columns = [
            pc.if_else(pc.is_finite(column), column, None)
            if pa.types.is_floating(column.type)
            else column
            for column in block.columns
        ]
        rows = pa.table(columns, names=block.column_names).to_pylist()
        file.write((opening + ",\n".join(json.dumps(row, default=str) for row in rows)).encode())
        opening = ",\n"
    file.write(b"\n]\n")


def write_parquet(blocks: Iterator[pa.Table], file: BinaryIO) -> None:
    """One row group for each block."""
    import pyarrow.parquet as pq

    first = next(blocks)
    with pq.ParquetWriter(file, first.schema) as writer:
        for block in chain([first], blocks):
            writer.write_table(block.cast(first.schema))


WRITERS: dict[str, Callable[[Iterator[pa.Table], BinaryIO], None]] = {
    ".csv": partial(write_delimited, separator=","),
    ".tsv": partial(write_delimited, separator="\t"),
    ".txt": partial(write_delimited, separator="\t"),
    ".json": write_json,
    ".parquet": write_parquet,
}
