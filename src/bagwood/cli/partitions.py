"""From Parquet files that a cluster reads to the arguments of ``fit``."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..io.tables import matching_files, open_table, plain_type, to_frame
from . import console
from .arguments import Reading
from .fit_options import Columns
from .reading import table_options
from .roles import MOST_NUMBERED_CLASSES, choose_inputs, choose_task
from .training import FitArguments, find_roles

_PARTITION_BYTES = 256_000_000


def lazy_training(source: str, reading: Reading, columns: Columns) -> FitArguments:
    """Leave Parquet files for the workers of a cluster to read, with the types of a local fit."""
    import dask
    import dask.dataframe as dd

    if reading != Reading():
        raise ValueError("A cluster reads Parquet files as they are, with no reading options.")
    paths = [path.absolute() for path in matching_files(source)]
    with open_table(source, table_options(reading)) as reader:
        target, _, extras, used, candidates, _, directions = find_roles(reader, columns)
        wanted = list(dict.fromkeys([*candidates, target, *extras.values()]))
        schemas = [pa.schema(map(pq.read_schema(path).field, wanted)) for path in paths]
        stored = pa.unify_schemas(schemas, promote_options="permissive")
        first_rows = _plain(next(reader.blocks()).table, stored)
    inputs = choose_inputs(first_rows.select(candidates), used | directions.keys(), whole=False)
    needed = list(dict.fromkeys([*inputs, target, *extras.values()]))
    meta = dd.utils.clear_known_categories(to_frame(first_rows.select(needed)[:0]))
    with dask.config.set({"dataframe.convert-string": False}):  # or times of day become text
        frame = dd.from_map(
            _read_partition,
            [part for path in paths for part in _partitions(path)],
            args=[pa.schema(map(stored.field, needed)), target],
            meta=meta,
            enforce_metadata=False,
        )
    y = frame[target]
    rows, examples = len(y), y.map_partitions(_examples).compute()
    if not rows:
        raise ValueError(f"{source}: the target {target!r} has no values.")
    if dropped := sum(pq.read_metadata(path).num_rows for path in paths) - rows:
        console.note(f"Dropped {console.counted(dropped, 'row')} with no {target!r}.")
    task = choose_task(target, pa.chunked_array([pa.array(examples)]), columns.task, rows)
    if task == "classification" and y.dtype.kind == "f":
        y = y.astype("int64")
    beside = {keyword: frame[name] for keyword, name in extras.items()}
    return FitArguments(frame[inputs], y, beside, task, {}, directions=tuple(directions.items()))


def _partitions(path: Path) -> Iterator[tuple[Path, list[int]]]:
    """A file's row groups, in runs that a worker can hold."""
    facts = pq.read_metadata(path)
    run, size = [], 0
    for index in range(facts.num_row_groups):
        run.append(index)
        size += facts.row_group(index).total_byte_size
        if size >= _PARTITION_BYTES or index == facts.num_row_groups - 1:
            yield path, run
            run, size = [], 0


def _read_partition(part: tuple[Path, list[int]], stored: pa.Schema, target: str) -> Any:
    """The rows of a partition whose target is known, as a pandas frame."""
    path, row_groups = part
    with pq.ParquetFile(path) as file:
        table = _plain(file.read_row_groups(row_groups, stored.names), stored)
    return to_frame(table.filter(pc.invert(pc.is_null(table[target], nan_is_null=True))))


def _plain(table: pa.Table, stored: pa.Schema) -> pa.Table:
    return pa.table({f.name: plain_type(table[f.name].cast(f.type)) for f in stored})


def _examples(target: Any) -> Any:
    """Enough of a partition's distinct targets to tell classes from amounts."""
    distinct = target.drop_duplicates()
    return distinct.head(MOST_NUMBERED_CLASSES + 1) if target.dtype.kind in "iuf" else distinct
