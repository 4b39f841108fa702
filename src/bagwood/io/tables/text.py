"""CSV and its relatives, as blocks of cells."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import median_high
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .figures import known_unit
from .layout import Cells, may_hold, ragged
from .options import Options, TableError

_BLOCK_SIZE, _SAMPLE_SIZE, _LONGEST_ROW = 1 << 22, 1 << 15, 1 << 25  # in characters
_ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_MOMENT = r"[\d./-]{8,10} \d\d?:\d\d\S*( [AP]M)?"
_QUOTED = r'"[^"]*(?:""[^"]*)*"'


def open_text(path: Path, options: Options, notes: list[str]) -> TextIO:
    """A file as text, in the encoding given or else in that of its first part beyond ASCII."""
    encoding, advice = options.encoding, f"as in {options.spell('encoding', 'cp1251')}"
    with path.open("rb") as file:
        parts = iter(partial(file.read, 4 * _SAMPLE_SIZE), b"")
        if not encoding and (part := next((p for p in parts if not p.isascii() or 0 in p), None)):
            import chardet

            found = chardet.detect(part, include_encodings=_ENCODINGS)
            if (encoding := found["encoding"]) is None:
                what = f"this is not a table, but {found['mime_type']}"
                raise TableError(f"{what}. If it is text, name its encoding, {advice}.")
            if encoding == "Windows-1252":
                notes.append(f"Read the text as Windows-1252. Name another encoding, {advice}.")
    try:  # a stray byte is let through, so that its line can be named
        return path.open(encoding=encoding or "utf-8", errors="surrogateescape")
    except LookupError:
        raise TableError(f"{encoding!r} is not the name of an encoding.") from None


def _table_lines(sample: str) -> list[str]:
    """The longest run of lines, and so no title above a blank line, without what is quoted."""
    return max(re.sub(_QUOTED, '"', sample).split("\n\n"), key=len).strip('"\n').split("\n")


def _possible_separators(sample: str) -> str:
    """Words have spaces too, so those count only in every line, or between figures under names."""
    lines = _table_lines(sample)
    forms = {"moment" if re.fullmatch(_MOMENT, line) else known_unit(line) for line in lines[1:]}
    if len(forms) == 1 and all(forms):
        return ",;\t|"  # one column, of amounts or of moments
    in_columns = 2 * sum(bool(re.search(r"\d +[-\d]", line)) for line in lines) >= len(lines)
    has_names = any(re.fullmatch(r"[^ \d]+ \D+", line.strip()) for line in lines[:2])
    return ",;\t| " if all(" " in line for line in lines) or (in_columns and has_names) else ",;\t|"


def _detect_dialect(sample: str, separators: str) -> Any:
    """The library's verdict, which is slow to import. With only commas, there is none to give."""
    if not set(sample) & (set(separators + "\\") - {","}):
        return None
    import clevercsv

    shapes = re.sub(r"\d", "1", sample)  # the library judges each different cell, slowly
    return clevercsv.Detector().detect(shapes, separators, method="consistency")


def _single_spaces(text: str) -> str:
    """Aligned columns with one space between cells, and none around a row."""
    if not any(gap in f"\n{text}" for gap in ("\t", "  ", " \n", "\n ")):
        return text
    text = re.sub(rf"(?<!\S)({_QUOTED})|[ \t]+", lambda found: found[1] or " ", text)
    return text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")


class DelimitedText:
    """A text of separated values. Spaces as the separator may come in runs."""

    def __init__(self, file: TextIO, options: Options) -> None:
        self._file, self._options, self._line = file, options, 1
        self._sample = self._read(_SAMPLE_SIZE).removeprefix("\ufeff")
        sample = "\n".join(self._sample[:_SAMPLE_SIZE].split("\n")[:100])
        candidates = options.separator or _possible_separators(sample)
        dialect = _detect_dialect(sample, candidates)
        # The library finds no dialect in one column, nor in a few short rows with odd quotes.
        everywhere = [mark for mark in ";\t" if all(mark in line for line in _table_lines(sample))]
        self.separator = (
            options.separator or (dialect and dialect.delimiter) or [*everywhere, ","][0]
        )
        self.may_name_rows = sample.startswith('"') or self.separator == " "  # as R writes
        self._escapes = dialect is not None and dialect.escapechar == "\\"  # as R writes quotes
        if everywhere and self.separator == "," and not options.separator:
            raise TableError(
                f"from line 1 on, the rows hold {everywhere[0]!r} as well as ','. Say which divides"
                f" the columns, as in {options.spell('separator', everywhere[0])}."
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
        later = iter(lambda: self._read(max(_BLOCK_SIZE, 4 * len(rest))), "")
        for text in chain([self._sample], later, ["\n"]):
            text = rest + (text.replace('\\"', '""') if self._escapes else text)
            text = _single_spaces(text) if self.separator == " " else text
            end = text.rfind("\n") + 1
            table, rest = self._parse(text[:end]), text[end:]
            if '"' in text and any(may_hold(cells, '"', "\n") for cells in table.columns):
                rows, rest = self._sound_rows(text)
                table = table if rows == text[:end] else self._parse(rows)
            if len(table):
                yield self._numbered(table, '"' in text)
            if len(rest) > _LONGEST_ROW:
                break
        if rest:
            raise TableError(
                f"line {self._line} has a quotation mark that is not closed where its cell ends, or"
                " is too long. Close the mark, or double it if it is part of the text."
            )

    def _sound_rows(self, text: str) -> tuple[str, str]:
        """The rows whose quotes are in order, and the rest.

        Arrow knows no padding around quotes, and lets an unclosed one swallow the rows below.
        """
        mark = re.escape(self.separator)
        cell = f'(?:{_QUOTED}| *(?:[^ "{mark}\n][^{mark}\n]*)?|"[^"\n]*"[^"{mark}\n]+)'
        sound_rows = f"^(?:{cell}(?:{mark}{cell})*\n)+"
        rest = pc.replace_substring_regex([text], sound_rows, "")[0].as_py()
        if rest and self.separator != " ":
            text = re.sub(rf"(?m)(^|{mark}) *({_QUOTED}) *(?={mark}|$)", r"\1\2", text)
            rest = pc.replace_substring_regex([text], sound_rows, "")[0].as_py()
        return text[: len(text) - len(rest)], rest

    def _numbered(self, table: pa.Table, has_quotes: bool) -> Cells:
        heights = np.ones(len(table), np.int64)
        for cells in table.columns if has_quotes else ():
            if may_hold(cells, "\n"):
                heights += pc.count_substring(cells, "\n").fill_null(0).to_numpy()
        lines = self._line + np.cumsum(heights) - heights
        self._line += int(heights.sum())
        return Cells(table, lines)

    def _parse(self, text: str, width: int = 0) -> pa.Table:
        """Arrow parses rows of one width. Those that it sets aside get a turn for each width."""
        if not text:
            return pa.table({})
        first_rows = re.sub(_QUOTED, "", text[:5000]).split("\n")
        width = width or median_high(row.count(self.separator) for row in first_rows) + 1
        aside: dict[int, list[Any]] = defaultdict(list)

        def set_aside(row: Any) -> str:
            aside[row.actual_columns].append(row)
            return "skip"

        data, types = text.encode(), dict.fromkeys(map(str, range(width)), pa.string())
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(column_names=list(types), block_size=len(data), use_threads=False),
            csv.ParseOptions(
                delimiter=self.separator,
                quote_char='"' in text and '"',  # without one, Arrow is faster
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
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
