"""Opening a table of any format as blocks of cells."""

import glob
import gzip
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from .body import data_rows
from .cells import BLOCK_CELLS, Cells
from .database import open_database
from .delimited import DelimitedText
from .header import find_header
from .names import distinct
from .options import Options, TableError
from .workbook import Sheet

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Source(NamedTuple):
    """An open table. Its cells are text, unless it is `typed`."""

    names: list[str]
    blocks: Iterator[Cells]
    typed: bool
    separator: str | None = None


def matching_files(source: str) -> list[Path]:
    """The file of this name, or else those that match it as a pattern."""
    matches = [] if Path(source).exists() else sorted(glob.glob(source))  # noqa: PTH207
    return [Path(name) for name in matches or [source]]


@contextmanager
def open_source(source: str, options: Options, notes: list[str]) -> Iterator[Source]:
    """Open a table by what its first bytes show it to be, whatever its name."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="bagwood-")))
        paths = matching_files(source)
        path = _plain_file(paths[0], scratch)
        magic = _magic(path)
        is_database, is_workbook = magic[8:12] == b"DUCK", magic.startswith(_WORKBOOK_MAGIC)
        if options.query is not None and not is_database:
            raise TableError("a query needs a DuckDB file, and this is not one.")
        if options.table is not None and not (is_database or is_workbook):
            raise TableError("only a DuckDB file or a workbook holds tables to choose from.")

        if magic.startswith(b"PAR1"):
            yield _parquet([path, *paths[1:]])
        elif len(paths) > 1:
            raise TableError(f"{len(paths)} files match. Only Parquet files are read together.")
        elif is_database:
            reader = stack.enter_context(open_database(path, options))
            yield _typed(distinct(reader.schema.names), map(pa.table, reader))
        elif is_workbook:
            yield _untyped(Sheet(path, options, notes), None, options, notes)
        else:
            text = DelimitedText(path, scratch, options, notes)
            yield _untyped(text, text.separator, options, notes)


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(12)


def _plain_file(path: Path, scratch: Path) -> Path:
    """A file that can be read more than once: a copy, of a pipe or of what gzip packed."""

    def copy(stream: IO[bytes] | gzip.GzipFile, name: str) -> Path:
        with (scratch / name).open("wb") as file:
            shutil.copyfileobj(stream, file)
        return scratch / name

    if str(path) == "-":
        path = copy(sys.stdin.buffer, "piped")
    elif not path.is_file():
        with path.open("rb") as pipe:  # a missing file or a folder raises here
            path = copy(pipe, "piped")
    if not _magic(path).startswith(b"\x1f\x8b"):
        return path
    try:
        with gzip.open(path) as packed:
            return copy(packed, "unpacked")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise TableError(f"the gzip file is cut short or damaged ({error}).") from None


def _untyped(
    text: DelimitedText | Sheet, separator: str | None, options: Options, notes: list[str]
) -> Source:
    header = find_header(text.rows(), options, notes)
    blocks = data_rows(text.blocks(header.after, header.width), header, notes)
    return Source(header.names, blocks, typed=False, separator=separator)


def _typed(names: list[str], tables: Iterable[pa.Table]) -> Source:
    def blocks() -> Iterator[Cells]:
        done = 0
        for table in tables:
            yield Cells(
                pa.table(list(map(_plain_type, table.columns)), names=names),
                np.arange(len(table)) + done + 1,
            )
            done += len(table)

    return Source(names, blocks(), typed=True)


def _plain_type(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow can neither count nor print UUIDs and JSON, so they become text."""
    if getattr(column.type, "extension_name", None) in ("arrow.uuid", "arrow.json"):
        texts = [None if value is None else str(value) for value in column.to_pylist()]
        return pa.chunked_array([texts], pa.string())
    return column


def _parquet(paths: list[Path]) -> Source:
    import pyarrow.parquet as pq

    schemas = [pq.read_schema(pa.OSFile(str(path))) for path in paths]
    # pandas stores an unnamed index as a column of this name.
    names = [name for name in schemas[0].names if not name.startswith("__index_level_")]
    for path, schema in zip(paths, schemas, strict=True):
        if absent := set(names).difference(schema.names):
            raise TableError(f"{path} lacks the column {min(absent)!r}, which {paths[0]} has.")

    def tables() -> Iterator[pa.Table]:
        for path in paths:
            with pq.ParquetFile(pa.OSFile(str(path)), pre_buffer=False) as file:
                rows = max(BLOCK_CELLS // len(names), 1000)
                yield from map(pa.table, file.iter_batches(rows, columns=names))

    return _typed(names, tables())
