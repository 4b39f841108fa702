"""Formats that store the type of each column. Each is opened by one library call."""

import json
import re
import shutil
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from .figures import ISO_DATE
from .options import Kind, Options, TableError
from .text import open_text

_MOST_UNLABELLED = 20  # with more values that have no label, a column holds amounts


def kind_of(dtype: pa.DataType) -> Kind:
    """The kind of values that an Arrow type holds."""
    if pa.types.is_integer(dtype) or pa.types.is_floating(dtype):
        return "number"
    if pa.types.is_boolean(dtype):
        return "boolean"
    return "date" if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype) else "text"


def plain_type(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A stored column in the type that it is read as, whichever file or partition it is from."""
    dtype = column.type
    if pa.types.is_decimal(dtype):  # Arrow's own cast does not give the nearest float
        texts = column.cast(pa.string())
        with suppress(pa.ArrowInvalid):
            return texts.cast(pa.float64() if dtype.scale else pa.int64())
        return texts  # too many digits for a number
    if pa.types.is_dictionary(dtype):
        labelled = pa.dictionary(pa.int32(), dtype.value_type, dtype.ordered)
        return column.cast(labelled if kind_of(dtype.value_type) == "text" else dtype.value_type)
    if getattr(dtype, "extension_name", None) in ("arrow.uuid", "arrow.json"):
        texts = [value and str(value) for value in column.to_pylist()]
        return pa.chunked_array([texts], pa.string())
    if pa.types.is_string_view(dtype):
        return column.cast(pa.string())
    return column.cast(pa.timestamp("us")) if pa.types.is_date(dtype) else column


def block_rows(columns: Sized) -> int:
    """How many rows to read at once."""
    return max(500_000 // len(columns), 1000)


def open_parquet(paths: list[Path], stack: ExitStack) -> tuple[list[str], Iterator[Any]]:
    """The names of the columns, and the rows of all the files in batches."""
    import pyarrow.parquet as pq

    names = [name for name in pq.read_schema(paths[0]).names if not name.startswith("__index_")]
    for path in paths:
        if absent := set(names).difference(pq.read_schema(path).names):
            raise TableError(f"{path} lacks the column {min(absent)!r}, which {paths[0]} has.")

    def batches() -> Any:
        for path in paths:
            with pq.ParquetFile(path, pre_buffer=False) as file:
                yield from file.iter_batches(block_rows(names), columns=names)

    stack.callback((opened := batches()).close)
    return names, opened


@contextmanager
def open_database(path: Path, scratch: Path, options: Options) -> Iterator[pa.RecordBatchReader]:
    """The chosen table or query. The file is opened read-only, and nothing else can be reached."""
    import duckdb

    offline = "enable_external_access autoinstall_known_extensions autoload_known_extensions"
    connect = partial(duckdb.connect, read_only=True, config=dict.fromkeys(offline.split(), False))
    try:
        try:
            connection = connect(path.absolute())
        except duckdb.ConnectionException:  # this process has it open, with fewer restrictions
            for suffix in filter(lambda end: Path(f"{path}{end}").exists(), ["", ".wal"]):
                shutil.copyfile(f"{path}{suffix}", scratch / f"{path.name}{suffix}")
            connection = connect(scratch / path.name)
        with connection:
            listed = connection.sql("FROM information_schema.tables").select("#2, #3")
            tables = {".".join(parts).removeprefix("main."): parts for parts in listed.fetchall()}
            parts = () if options.query else tables[options.choose_table(sorted(tables))]
            name = ".".join('"' + part.replace('"', '""') + '"' for part in parts)
            if (relation := connection.sql(options.query or f"FROM {name}")) is None:
                raise TableError("the query returns no table. It should begin with SELECT.")
            yield pa.RecordBatchReader.from_stream(relation)
    except duckdb.Error as error:
        raise TableError(str(error)) from None


def read_statistical(path: Path, options: Options, function: str) -> pd.DataFrame:
    """A file of Stata, SAS or SPSS, with value labels in place of their codes."""
    import pyreadstat

    given = {"encoding": options.encoding} if options.encoding else {}
    frame, facts = getattr(pyreadstat, function)(path, **given)
    frame = frame.mask(frame.eq(""))  # these programs have no other way to leave out a text
    labels = facts.variable_value_labels
    return frame.assign(**{name: _labelled(frame[name], labels[name]) for name in labels})


def _labelled(values: Iterable[Any], labels: Mapping[Any, str]) -> Any:
    """Categories; or, where only a few codes among amounts have labels, cells of mixed types."""
    codes = pd.Series(values)
    used = sorted(codes.dropna().unique())
    names = {code: labels.get(code, str(code).removesuffix(".0")) for code in used}
    if not any(code in labels for code in used):
        return values
    if sum(code not in labels for code in used) > _MOST_UNLABELLED:
        return codes.map(lambda code: labels.get(code, code)).to_numpy()
    return pd.Categorical(codes.map(names), list(dict.fromkeys(names.values())))


def read_r(path: Path, options: Options) -> pd.DataFrame:
    """The data frame of an ``.rds`` file, or the chosen one of an ``.RData`` file."""
    try:
        import rdata
    except ImportError:
        raise TableError(
            "R's files need an extra. In a clone of bagwood, run: pip install '.[r]'"
        ) from None

    classes = dict(rdata.conversion.DEFAULT_CLASS_MAP) | {
        "Date": lambda days, _: pd.to_datetime(days, unit="D").as_unit("us"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s").as_unit("us"),
        "haven_labelled": lambda codes, facts: _labelled(
            codes, {code: name for name, code in facts["labels"].to_series().items()}
        ),
    }
    with warnings.catch_warnings(action="ignore"):  # of each class that it leaves as it is
        found = rdata.read_rds(path, constructor_dict=classes, default_encoding=options.encoding)
    objects = found if isinstance(found, dict) else {path.stem: found}
    frames = {str(name): each for name, each in objects.items() if isinstance(each, pd.DataFrame)}
    frame = frames[options.choose_table(frames)]
    return frame if frame.index.dtype.kind == "i" else frame.reset_index(names="row_names")


def read_json(path: Path, options: Options) -> pd.DataFrame:
    """An object on each line, a list of rows, or an object of columns."""
    # Arrow has no integers past 64 bits, so they stay text.
    decoder = json.JSONDecoder(parse_int=lambda n: int(n) if abs(int(n)) < 2**63 else n)
    text = path.read_text(encoding=options.encoding or "utf-8-sig").strip()
    rows, end = decoder.raw_decode(text)
    is_row = isinstance(rows, dict) and any(map(pd.api.types.is_scalar, rows.values()))
    if is_row or end < len(text):
        rows = [decoder.decode(line) for line in text.split("\n") if line.strip()]
    elif isinstance(rows, dict) and "data" in rows and rows.keys() & {"columns", "schema"}:
        raise TableError("this JSON file wraps its rows. Save it with orient='records'.")
    frame = pd.DataFrame(rows, dtype=object).rename(columns=str)
    firsts = {name: next(iter(frame[name].dropna()), "") for name in frame}
    frame.attrs["dates"] = [name for name in frame if re.match(ISO_DATE, str(firsts[name]))]
    return frame


def read_arff(path: Path, options: Options) -> pd.DataFrame:
    """Weka's format. Nominal attributes become categories; dates are left as text."""
    import arff

    # The library knows no dates, ranges or tabs, and would cut the fractions off an "integer".
    attribute = r"""(?im)^\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]++)\s*"""
    with open_text(path, options, []) as file:
        text = re.sub(r"(?i)@relation\s+", "@relation ", file.read().removeprefix("\ufeff"))
    dates = [name.strip("'\"") for name in re.findall(attribute + "date", text)]
    for written, known in ("date.*", "string"), ("(integer|real|numeric).*", "real"), ("", ""):
        text = re.sub(attribute + written, rf"@attribute \1 {known}", text)
    contents = arff.loads(text)
    frame = pd.DataFrame(contents["data"], columns=[name for name, _ in contents["attributes"]])
    for name, kind in contents["attributes"]:
        frame[name] = pd.Categorical(frame[name], kind) if isinstance(kind, list) else frame[name]
    frame.attrs["dates"] = dates
    return frame
