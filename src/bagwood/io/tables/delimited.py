"""CSV and its relatives, as rows of text."""

import csv
import glob
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median_high

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv

from .cells import Cells, Row, gather
from .database import OFFLINE
from .options import Options, TableError

_ENCODINGS = ["utf_8", "cp1252", "utf_16"]
_BLOCK_BYTES = 1 << 22


class DelimitedText:
    """A text file of separated values. `scratch` is a folder for a UTF-8 copy, if one is needed."""

    def __init__(self, path: Path, scratch: Path, options: Options, notes: list[str]) -> None:
        self._options = options
        encoding = options.encoding or _encoding(path, options)
        if encoding == "cp1252" and not options.encoding:
            notes.append(
                "Read the text as Windows-1252 (Western European)."
                f" Name another encoding with {options.spell('encoding', 'cp1250')}."
            )
        self._path = path
        if encoding not in ("ascii", "utf_8"):
            self._path = scratch / "decoded"
            _transcode(path, encoding, self._path, options)
        self.separator = options.separator or _separator(self._path, options)

    def rows(self, after: int = 0) -> Iterator[Row]:
        """The rows below line `after`, one by one, whatever their lengths."""
        with self._path.open(encoding="utf-8-sig") as file:
            lines = islice(file, after, None)
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
            line = after + 1
            try:
                for cells in reader:
                    yield Row(line, cells)
                    line = after + reader.line_num + 1
            except csv.Error as error:
                raise TableError(
                    f"line {line} has a quotation mark that is not closed where its cell ends"
                    f" ({error}). Close it, or double it if it is part of the text."
                ) from None
            except UnicodeDecodeError:
                raise _undecodable(self._options) from None

    def blocks(self, after: int, width: int) -> Iterator[Cells]:
        """The rows below line `after`, in blocks: by Arrow while each is one line of `width` cells.

        From the first block that is not so regular, `rows` takes over. It is ten times as slow,
        but knows the line of every row.
        """
        names = [str(index) for index in range(width)]
        try:
            with pyarrow.csv.open_csv(
                pa.OSFile(str(self._path)),
                pyarrow.csv.ReadOptions(
                    skip_rows=after, column_names=names, block_size=_BLOCK_BYTES, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ) as reader:
                for batch in reader:
                    if any(map(_has_irregular_quotes, batch.columns)):
                        break
                    yield Cells(pa.table(batch), np.arange(len(batch)) + after + 1)
                    after += len(batch)
                else:
                    return
        except pa.ArrowInvalid:
            pass
        yield from gather(self.rows(after), width)


def _has_irregular_quotes(column: pa.Array) -> bool:
    """Whether a cell spans lines, or may have kept the quotes that followed its padding."""
    text = column.buffers()[2].to_pybytes()
    return b"\n" in text or b"\r" in text or (b'"' in text and b' "' in text)


def _encoding(path: Path, options: Options) -> str:
    """The encoding of the first block that is not plain ASCII."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES // 16):
            if not block.isascii():
                import charset_normalizer

                # End on a whole character, as an even number of bytes of UTF-16 already does.
                block += b"" if b"\0" in block else file.readline()
                matches = charset_normalizer.from_bytes(
                    block, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
                )
                if not matches:
                    raise _undecodable(options)
                # Bytes are not valid UTF-8 by chance, however odd the text looks.
                return next((m for m in matches if m.encoding == "utf_8"), matches[0]).encoding
    return "ascii"


def _transcode(source: Path, encoding: str, target: Path, options: Options) -> None:
    try:
        with source.open(encoding=encoding) as text, target.open("w", encoding="utf-8") as copy:
            shutil.copyfileobj(text, copy)
    except LookupError:
        raise TableError(f"{encoding!r} is not the name of an encoding.") from None
    except UnicodeError:
        raise _undecodable(options) from None


def _undecodable(options: Options) -> TableError:
    return TableError(
        "this is not a table, or its text is in an unexpected encoding. Save it as CSV in UTF-8,"
        f" or name the encoding, as in {options.spell('encoding', 'cp1251')}."
    )


def _separator(path: Path, options: Options) -> str:
    """The separator that DuckDB finds over the whole file, unless it took decimal commas for it."""
    with path.open(encoding="utf-8", errors="replace") as file:
        top = "".join(file.readline(_BLOCK_BYTES // 16) for _ in range(30))
    lines = [line for line in re.sub(r'"[^"]*"', "x", top).split("\n") if line.strip()] or [""]
    found = _sniff(path)
    if found is None or found not in "".join(lines):
        # The file has one column, mixed line ends, or a fault whose line reading will name.
        found = max(",;\t|", key=lambda mark: sum(mark in line for line in lines))
    # DuckDB prefers whatever gives the most columns, and in 1,5;2,5 that is the comma.
    for mark in ";\t".replace(found, ""):
        usual = median_high(line.count(mark) for line in lines)
        regular = [line for line in lines if line.count(mark) == usual]
        if usual and found not in regular[0]:
            return mark
        if usual and len(regular) == len(lines) > 1:
            raise TableError(
                f"from line 1 on, the rows hold {mark!r} as well as {found!r}. Say which divides"
                f" the columns, as in {options.spell('separator', mark)}."
            )
    return found


def _sniff(path: Path) -> str | None:
    # Padding lets titles and short rows pass.
    sniff = """
        SELECT Delimiter FROM sniff_csv(?, sample_size = -1, all_varchar = true, header = false,
            quote = '"', escape = '"', comment = '', compression = 'none', null_padding = true)
    """
    with (
        duckdb.connect(config={**OFFLINE, "memory_limit": "400MB"}) as connection,
        suppress(duckdb.Error),
    ):
        [(separator,)] = connection.execute(sniff, [glob.escape(str(path.absolute()))]).fetchall()
        return str(separator)
    return None
