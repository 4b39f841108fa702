"""Telling a file's format from its first bytes, unpacking it, and opening it as blocks of cells."""

import glob
import lzma
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from tarfile import TarFile
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from . import typed
from .layout import Cells, find_table
from .options import Options, TableError, distinct
from .text import DelimitedText, open_text
from .workbooks import read_sheet, split_cells

_MOST_GROWTH, _ALWAYS_UNPACKED = 200, 250_000_000  # times the packed size; bytes

# How each format begins. Those that nothing below opens are known only to be refused by name.
_SIGNATURES = {
    "gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY", "xz": rb"\xfd7zXZ", "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22M\x18", "zip": rb"PK\x03\x04", "tar": rb".{257}ustar[\0 ]",
    "Parquet": rb"PAR1[^,;|\t\w]", "DuckDB": rb".{8}DUCK.{,7}\0", "Feather": rb"ARROW1\0|FEA1.*\0",
    "Arrow": rb"\xff{4}", "ORC": rb"ORC.*\0", "Stata": rb"<stata_dta>|[h-s][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81", "SAS transport": rb"HEADER RECORD\*", "SPSS": rb"\$FL[23]",
    "SPSS portable": rb".{40}ASCII SPSS PORT", "R": rb"RD[XA][23]\n|X\n\0|A\n[23]\n\d{6}\n",
    "ARFF": rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*+)*+@relation\s", "workbook": rb"\xd0\xcf\x11\xe0",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\{\s*")',
    "SQLite": rb"SQLite format 3", "Access": rb".{4}Standard (Jet|ACE)", "HDF5": rb"\x89HDF",
    "NetCDF": rb"CDF[\x01-\x05]", "MATLAB": rb"MATLAB \d\.\d MAT", "NumPy": rb"\x93NUMPY",
    "pickle": rb"\x80[\x02-\x05]", "Avro": rb"Obj\x01", "PDF": rb"%PDF-", "7-Zip": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a", "HTML": rb"(?i)\W*<(!doctype html|html|table)\b", "XML": rb"\W*<\?xml",
}  # fmt: skip
# What the files that are read are usually called, so that no output is given such a name.
SUFFIXES = """.csv .tsv .xlsx .xlsm .xlsb .xls .ods .parquet .duckdb .feather .arrow .orc .dta .sav
    .zsav .por .sas7bdat .xpt .rds .rda .rdata .jsonl .ndjson .arff""".split()  # noqa: SIM905
_CODECS, _ARCHIVES = ("gzip", "bz2", "xz", "zstd", "lz4"), ("zip", "tar")
_READ_WHOLE: dict[str, Callable[[Path, Options], Any]] = {
    "Feather": lambda path, _: import_module("pyarrow.feather").read_table(path),
    "Arrow": lambda path, _: pa.ipc.open_stream(path.read_bytes()).read_all(),
    "ORC": lambda path, _: import_module("pyarrow.orc").read_table(path),
    "JSON": typed.read_json,
    "ARFF": typed.read_arff,
    "Stata": partial(typed.read_statistical, function="read_dta"),
    "SAS": partial(typed.read_statistical, function="read_sas7bdat"),
    "SAS transport": partial(typed.read_statistical, function="read_xport"),
    "SPSS": partial(typed.read_statistical, function="read_sav"),
    "SPSS portable": partial(typed.read_statistical, function="read_por"),
    "R": typed.read_r,
}


class Source(NamedTuple):
    """An open table. `untyped` names its columns of text as typed in, and any stored numbers."""

    names: list[str]
    blocks: Iterator[Cells]
    untyped: Mapping[str, pa.Array | None]
    separator: str | None = None


def matching_files(source: str) -> list[Path]:
    """The file of this name, or else those that match it as a pattern."""
    matches = [] if Path(source).exists() else sorted(glob.glob(source))  # noqa: PTH207
    return [Path(name) for name in matches or [source]]


def open_source(source: str, options: Options, notes: list[str], stack: ExitStack) -> Source:
    """Open a table, whatever its name. `stack` closes all files, then the scratch folder."""
    scratch = Path(stack.enter_context(TemporaryDirectory(prefix="bagwood-")))
    path, *others = matching_files(source)
    if source == "-" or not path.is_file():  # a pipe can be read only once; a missing file raises
        pipe = sys.stdin.buffer if source == "-" else stack.enter_context(path.open("rb"))
        with (path := scratch / "piped").open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
    for packings in _CODECS, _ARCHIVES:
        with _reading(form := _format(path)):
            if form in packings:
                path, options = _unpack(path, form, scratch / form, options)
    form = _format(path)
    if options.query is not None and form != "DuckDB":
        raise TableError("a query needs a DuckDB file, and this is not one.")
    if options.table is not None and form not in ("DuckDB", "workbook", "R"):
        raise TableError(f"a {form} file holds no tables to choose from.")
    if others and form != "Parquet":
        raise TableError(f"{len(others) + 1} files match. Only Parquet files are read together.")

    if form == "Parquet":
        return _typed(*typed.open_parquet([path, *others], stack), {})
    if form == "DuckDB":
        batches = stack.enter_context(typed.open_database(path, scratch, options))
        return _typed(batches.schema.names, batches, {})
    if form == "text":
        text = DelimitedText(stack.enter_context(open_text(path, options, notes)), options)
        names, blocks = find_table(text.blocks(), options, notes, text.may_name_rows)
        return Source(names, blocks, dict.fromkeys(names), text.separator)
    with _reading(form):
        if form == "workbook":
            cells, numbers = read_sheet(path, options, notes)
            names, blocks = find_table(iter([cells]), options, notes)
            return Source(names, blocks, dict(zip(names, numbers, strict=False)))
        if form in _READ_WHOLE:
            return _whole(_READ_WHOLE[form](path, options))
    raise TableError(f"{form} files are not read. Save the table as CSV or Parquet.")


def _format(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(1 << 16)
    form = next((name for name, mark in _SIGNATURES.items() if re.match(mark, start, re.S)), "text")
    if form == "zip":
        with _reading(form), ZipFile(path) as archive:
            _check_growth(sum(part.file_size for part in archive.filelist), path.stat().st_size)
            if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
                return "workbook"
    return form


@contextmanager
def _reading(form: str) -> Iterator[None]:
    """Each library has errors of its own for a file that it cannot read."""
    try:
        yield
    except (TableError, MemoryError):
        raise
    except Exception as error:
        raise TableError(f"this {form} file is cut short, damaged or unusual ({error}).") from None


def _unpack(path: Path, form: str, target: Path, options: Options) -> tuple[Path, Options]:
    """A compressed file, or the chosen file of an archive, as a plain one."""
    with path.open("rb") as packed, target.open("wb") as copy:
        if form in _CODECS:
            unpack = lzma.open if form == "xz" else partial(pa.input_stream, compression=form)
            stream = unpack(packed)
        else:
            archive: Any = ZipFile(packed) if form == "zip" else TarFile(fileobj=packed)
            names = archive.namelist() if form == "zip" else [m.name for m in archive if m.isfile()]
            names = [name for name in names if not re.search(r"/$|(^|/)\.[^/]*$", name)]
            if len(names) != 1:
                names, options = [options.choose_table(names)], replace(options, table=None)
            stream = archive.open(names[0]) if form == "zip" else archive.extractfile(names[0])
        while block := stream.read(1 << 20):
            copy.write(block)
            _check_growth(copy.tell(), packed.tell())
    return target, options


def _check_growth(unpacked: int, packed: int) -> None:
    if unpacked > max(_MOST_GROWTH * packed, _ALWAYS_UNPACKED):
        raise TableError(
            f"it unpacks to over {_ALWAYS_UNPACKED // 10**6} MB and {_MOST_GROWTH} times its size,"
            " which is the limit. If you trust the file, unpack it first."
        )


def _whole(table: Any) -> Source:
    """A frame or an Arrow table. Columns that mix text with more are judged as a sheet's are."""
    untyped: dict[str, pa.Array | None] = {}
    if isinstance(table, pd.DataFrame):
        untyped = dict.fromkeys(table.attrs.pop("dates", ()))
        for name in table.columns[table.dtypes == "object"]:
            if str in (types := set(map(type, table[name].dropna()))) and len(types) > 1:
                table[name], untyped[name] = split_cells(table[name].fillna(""))
        table = pa.Table.from_pandas(table, preserve_index=False)
    return _typed(table.column_names, table.to_batches(typed.block_rows(table.schema)), untyped)


def _typed(names: list[str], batches: Iterable[Any], untyped: Mapping[str, Any]) -> Source:
    def blocks(done: int = 0) -> Iterator[Cells]:
        for batch in batches:
            yield Cells(pa.table(batch.columns, names=unique), np.arange(len(batch)) + done + 1)
            done += len(batch)

    unique = distinct(names)  # pandas stores an unnamed index as a column
    return Source([n for n in unique if not n.startswith("__index_level_")], blocks(), untyped)
