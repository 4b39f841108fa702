"""CSV and its relatives, read as blocks of cells; and writing a table block by block."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import median_high
from typing import Any, BinaryIO, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .layout import Cells, as_bytes, ragged
from .options import Options, TableError

_BLOCK_SIZE, _SAMPLE_SIZE, _LONGEST_ROW = 1 << 21, 1 << 15, 1 << 25  # in characters
_ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_FORMULA, _SIGNED_NUMBER = r"^\s*[=+\-@]\s*\S", r"^\s*[-+][\d.,]+([eE][-+]?\d+)?%?\s*$"


def open_text(path: Path, options: Options, notes: list[str]) -> TextIO:
    """A file as text, in the encoding given or else in that of its first part beyond ASCII."""
    encoding, advice = options.encoding, f"as in {options.spell('encoding', 'cp1251')}"
    with path.open("rb") as file:
        parts = iter(partial(file.read, 4 * _SAMPLE_SIZE), b"")
        if not encoding and (part := next((p for p in parts if not p.isascii() or 0 in p), None)):
            import chardet

            encoding = chardet.detect(part, include_encodings=_ENCODINGS)["encoding"]
            if encoding is None:
                raise TableError(
                    f"this is not a table. If it is text, name its encoding, {advice}."
                )
            if encoding == "Windows-1252":
                notes.append(f"Read the text as Windows-1252. Name another encoding, {advice}.")
    try:  # a stray byte is let through, so that its line can be named
        return path.open(encoding=encoding or "utf-8", errors="surrogateescape")
    except LookupError:
        raise TableError(f"{encoding!r} is not the name of an encoding.") from None


class DelimitedText:
    """A text of separated values. Spaces as the separator may come in runs."""

    def __init__(self, file: TextIO, options: Options) -> None:
        import clevercsv

        self._file, self._options, self._line = file, options, 1
        self._sample = self._read(_SAMPLE_SIZE).removeprefix("\ufeff")
        self.quoted = self._sample.startswith('"')
        sample = "\n".join(self._sample[:_SAMPLE_SIZE].split("\n")[:100])
        # Words have spaces between them too, so spaces count only if they are in every line.
        lines = max(re.sub(_QUOTED, '"', sample).split("\n\n"), key=len).strip('"\n').split("\n")
        everywhere = {mark for mark in ";\t " if all(mark in line for line in lines)}
        candidates = options.separator or {*",;\t|", *everywhere}
        dialect = clevercsv.Detector().detect(sample, candidates, method="consistency")
        self.separator = options.separator or (dialect and dialect.delimiter) or ","
        self._escapes = dialect is not None and dialect.escapechar == "\\"
        if not options.separator and self.separator == "," and (rivals := everywhere - {" "}):
            raise TableError(
                f"from line 1 on, the rows hold {min(rivals)!r} as well as ','. Say which divides"
                f" the columns, as in {options.spell('separator', min(rivals))}."
            )

    def _read(self, size: int) -> str:
        """Whole lines, of about this many characters."""
        text = self._file.read(size) + self._file.readline(_LONGEST_ROW)
        if not text.isascii() and (stray := re.search("[\udc80-\udcff]", text)):
            line = self._line + text.count("\n", 0, stray.start())
            raise TableError(
                f"line {line} has the byte {ord(stray[0]) - 0xDC00:#x}, which is no character in"
                f" {self._file.encoding}. Remove it, or name the encoding, as in"
                f" {self._options.spell('encoding', 'latin-1')}."
            )
        return text.replace("\0", "") if "\0" in text else text

    def blocks(self) -> Iterator[Cells]:
        """All rows, whatever their lengths."""
        rest = ""
        for text in chain([self._sample], iter(partial(self._read, _BLOCK_SIZE), ""), ["\n"]):
            rows, rest = self._whole_rows(
                rest + (text.replace('\\"', '""') if self._escapes else text)
            )
            if rows:
                yield self._cells(rows)
            if len(rest) > _LONGEST_ROW:
                break
        if rest:
            raise TableError(
                f"line {self._line} has a quotation mark that is not closed where its cell ends, or"
                " is too long. Close the mark, or double it if it is part of the text."
            )

    def _whole_rows(self, text: str) -> tuple[str, str]:
        """The rows that Arrow can take, and the rest.

        Arrow knows no padding, and would let an unclosed quote swallow the rows below.
        """
        mark = re.escape(self.separator)
        if self.separator == " " and any(gap in f"\n{text}" for gap in ("\t", "  ", " \n", "\n ")):
            text = re.sub(rf"(?<!\S)({_QUOTED})|[ \t]+", lambda found: found[1] or " ", text)
            text = text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")
        rest = text[text.rfind("\n") + 1 :]
        if '"' in text:
            cell = f'(?:{_QUOTED}| *(?:[^ "{mark}\n][^{mark}\n]*)?)'
            sound_rows = f"^(?:{cell}(?:{mark}{cell})*\n)+"
            rest = pc.replace_substring_regex([text], sound_rows, "")[0].as_py()
            if rest and self.separator != " ":
                text = re.sub(rf"(?m)(^|{mark}) *({_QUOTED}) *", r"\1\2", text)
                rest = pc.replace_substring_regex([text], sound_rows, "")[0].as_py()
        return text[: len(text) - len(rest)], rest

    def _cells(self, text: str) -> Cells:
        first_rows = re.sub(_QUOTED, "", text[:5000]).split("\n")
        table = self._parse(text, median_high(row.count(self.separator) for row in first_rows) + 1)
        heights = np.ones(len(table), np.int64)
        for cells in table.columns if '"' in text else ():
            if b"\n" in as_bytes(cells):
                heights += pc.count_substring(cells, "\n").fill_null(0).to_numpy()
        lines = self._line + np.cumsum(heights) - heights
        self._line += int(heights.sum())
        return Cells(table, lines)

    def _parse(self, text: str, width: int) -> pa.Table:
        """Arrow parses rows of one width. Those that it sets aside get a turn for each width."""
        aside: dict[int, list[Any]] = defaultdict(list)

        def set_aside(row: Any) -> str:
            aside[row.actual_columns].append(row)
            return "skip"

        data, types = text.encode(), dict.fromkeys(map(str, range(width)), pa.string())
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(column_names=list(types), block_size=len(data), use_threads=False),
            csv.ParseOptions(
                delimiter=self.separator, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            csv.ConvertOptions(column_types=types, check_utf8=False),
        )
        if not aside:
            return table
        moved = [row.number - 1 for rows in aside.values() for row in rows]
        if max(aside) * (len(table) + len(moved)) > 20 * max(len(text), _SAMPLE_SIZE):
            # Filling up all other rows to this length would take memory without bound.
            raise ragged(self._line + aside[max(aside)][0].number - 1, max(aside), width)
        others = [self._parse("".join(r.text + "\n" for r in aside[n]), n) for n in aside]
        table = pa.concat_tables([table, *others], promote_options="default")
        return table.take(np.argsort(np.append(np.delete(np.arange(len(table)), moved), moved)))


def _write_delimited(blocks: Iterator[pa.Table], file: BinaryIO, separator: str) -> None:
    """UTF-8 text, in which no cell is a formula to a spreadsheet."""
    first = next(blocks)
    for block in chain([pa.table({name: [name] for name in first.column_names}), first], blocks):
        cells = pa.table(list(map(_as_cells, block.columns)), names=block.column_names)
        texts = (column.unique() for column in cells.columns if column.type == pa.string())
        special = any(
            pc.match_substring_regex(t, f'[",\r\n\t;{separator}]').true_count for t in texts
        )
        style = "needed" if special else "none"  # to Arrow, all text needs quotes
        csv.write_csv(
            cells,
            file,
            csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=style),
        )


def _as_cells(column: pa.ChunkedArray) -> Any:
    if pa.types.is_primitive(column.type):
        return column
    if pa.types.is_nested(column.type):
        column = pa.array(json.dumps(value, default=str) for value in column.to_pylist())
    elif isinstance(column.type, pa.BaseExtensionType):
        column = pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    matches = partial(pc.match_substring_regex, texts := column.cast(pa.string()))
    formula = pc.and_not(matches(_FORMULA), matches(_SIGNED_NUMBER))
    # A leading apostrophe is how spreadsheets themselves mark text.
    return pc.if_else(formula, pc.binary_join_element_wise("'", texts, ""), texts)


def _write_json(blocks: Iterator[pa.Table], file: BinaryIO) -> None:
    """An array with one object for each row, and null for the numbers that JSON lacks."""
    for index, block in enumerate(blocks):
        finite = [
            pc.if_else(pc.is_finite(c), c, None) if pa.types.is_floating(c.type) else c
            for c in block
        ]
        rows = (
            json.dumps(row, default=str) for row in pa.table(finite, block.column_names).to_pylist()
        )
        file.write(((",\n" if index else "[\n") + ",\n".join(rows)).encode())
    file.write(b"\n]\n")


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
