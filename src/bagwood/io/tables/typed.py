"""Formats that store the type of each column. Each is opened by one library call."""

import json
import re
import shutil
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from .options import Kind, Options, TableError

BLOCK_CELLS = 500_000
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


def open_parquet(paths: list[Path], stack: ExitStack) -> tuple[list[str], Iterator[Any]]:
    """The names of the columns, and the rows of all the files in batches."""
    import pyarrow.parquet as pq

    schemas = [pq.read_schema(path) for path in paths]
    # pandas stores an unnamed index as a column of this name.
    names = [name for name in schemas[0].names if not name.startswith("__index_level_")]
    for path, schema in zip(paths, schemas, strict=True):
        if absent := set(names).difference(schema.names):
            raise TableError(f"{path} lacks the column {min(absent)!r}, which {paths[0]} has.")

    def batches() -> Any:
        for path in paths:
            with pq.ParquetFile(path, pre_buffer=False) as file:
                yield from file.iter_batches(max(BLOCK_CELLS // len(names), 1000), columns=names)

    stack.callback((opened := batches()).close)
    return names, opened


@contextmanager
def open_database(path: Path, scratch: Path, options: Options) -> Iterator[pa.RecordBatchReader]:
    """The chosen table or query. The file is opened read-only, and nothing else can be reached."""
    import duckdb

    offline = [
        "enable_external_access",
        "autoinstall_known_extensions",
        "autoload_known_extensions",
    ]
    config: dict[str, Any] = dict.fromkeys(offline, False)
    try:
        try:
            connection = duckdb.connect(path.absolute(), read_only=True, config=config)
        except duckdb.ConnectionException:  # this process has it open, with fewer restrictions
            for suffix in filter(lambda end: Path(f"{path}{end}").exists(), ["", ".wal"]):
                shutil.copyfile(f"{path}{suffix}", scratch / f"{path.name}{suffix}")
            connection = duckdb.connect(scratch / path.name, read_only=True, config=config)
        with connection:
            listed = connection.sql(
                "SELECT table_schema, table_name FROM information_schema.tables"
            )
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

    frame, facts = getattr(pyreadstat, function)(path, encoding=options.encoding)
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
        raise TableError("R's files need an extra: pip install 'bagwood[r]'.") from None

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


def read_json(path: Path, lines: bool) -> pd.DataFrame:
    """Objects as rows. JSON has no dates, and Arrow no integers past 64 bits: both stay text."""
    parse = json.JSONDecoder(parse_int=lambda text: text if len(text) > 18 else int(text)).decode
    text = path.read_text(encoding="utf-8-sig")
    rows = [parse(line) for line in text.split("\n") if line.strip()] if lines else parse(text)
    frame = pd.DataFrame(rows, dtype=object)
    firsts = {name: next(iter(frame[name].dropna()), "") for name in frame}
    frame.attrs["written"] = [n for n in frame if re.match(r"\d{4}-\d\d-|-?\d{18}", str(firsts[n]))]
    return frame


def read_arff(text: str) -> pd.DataFrame:
    """Weka's format. Nominal attributes become categories; dates are left as text."""
    import arff

    # The library knows no dates, and would cut off the fractions of an "integer".
    attribute = r"""(?im)^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)"""
    dates = {name.strip("'\"") for _, name in re.findall(attribute + "date", text)}
    text = re.sub(
        attribute + "date.*", r"\1string", re.sub(attribute + "integer.*", r"\1real", text)
    )
    contents = arff.loads(text)
    frame = pd.DataFrame(contents["data"], columns=[name for name, _ in contents["attributes"]])
    for name, kind in contents["attributes"]:
        if isinstance(kind, list):
            frame[name] = pd.Categorical(frame[name], kind)
    frame.attrs["written"] = dates
    return frame
