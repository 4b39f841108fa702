"""From Parquet files that a cluster reads to the arguments of ``fit``."""

from typing import Any

import pyarrow as pa

from ..io.tables import open_table
from . import console
from .arguments import Reading
from .reading import table_options
from .recipe import Columns
from .roles import MOST_NUMBERED_CLASSES, choose_inputs, choose_task
from .training import Training, find_names


def lazy_training(source: str, reading: Reading, columns: Columns) -> Training:
    """Leave Parquet files for the workers of a cluster to read."""
    import dask.dataframe as dd

    from ..io.tables import matching_files

    if reading != Reading():
        raise ValueError("A cluster reads Parquet files as they are, with no reading options.")
    with open_table(source, table_options(reading)) as reader:
        names = find_names(reader, columns)
        first_rows = next(reader.blocks()).table.select(names.candidates)
    frame = dd.read_parquet([str(path.absolute()) for path in matching_files(source)])
    known = frame.dropna(subset=[names.target])
    y = known[names.target]
    rows, examples = len(y), y.map_partitions(_examples).compute()
    if dropped := len(frame) - rows:
        console.note(f"Dropped {console.counted(dropped, 'row')} with no {names.target!r}.")
    task = choose_task(names.target, pa.chunked_array([pa.array(examples)]), columns.task, rows)
    if task == "classification" and y.dtype.kind == "f":
        y = y.astype("int64")
    X = known[choose_inputs(first_rows, names.used, whole=False)]
    extras = {role: known[name] for role, name in names.extras.items()}
    return Training(X, y, extras, names.target, task, {})


def _examples(target: Any) -> Any:
    """Enough of a partition's distinct targets to tell classes from amounts."""
    distinct = target.drop_duplicates()
    return distinct.head(MOST_NUMBERED_CLASSES + 1) if target.dtype.kind in "iuf" else distinct
