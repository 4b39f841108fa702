"""Users' tables as an outside learner gets them: cut to rows and columns, but not encoded."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import narwhals.dependencies as libraries
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from ..data import Schema, hash_rows, read_any
from ..data.dicts import cells_of, holds_dicts


def take(X: Any, rows: Any = None, columns: Any = None) -> Any:
    """Rows and columns of an array, a sparse matrix or a frame, in the same type."""
    if rows is not None:
        if libraries.is_pandas_dataframe(X) or libraries.is_pandas_series(X):
            X = X.iloc[rows]
        elif isinstance(X, np.ndarray) or issparse(X):
            X = X[rows]
        else:
            X = nw.from_native(X, allow_series=True)[rows].to_native()
    if columns is None:
        return X
    if isinstance(X, np.ndarray) or issparse(X):
        return X[:, columns]
    # A column that is drawn twice needs a second name.
    frame = nw.from_native(X, eager_only=True)
    if len(set(columns.tolist())) == len(columns):
        return frame[:, columns.tolist()].to_native()
    copies = np.arange(len(columns)) - np.searchsorted(columns, columns)
    picked = (frame[:, j] for j in columns.tolist())
    renamed = [
        c.alias(f"{c.name}.{n}" if n else str(c.name)) for c, n in zip(picked, copies, strict=True)
    ]
    return frame.select(renamed).to_native()


def take_parameters(params: Mapping[str, Any], rows: Any, n_rows: int) -> dict[str, Any]:
    """Arguments for some of the rows: those that hold a value for each row are cut down."""

    def cut(value: Any) -> Any:
        if isinstance(value, list) and len(value) == n_rows:
            value = np.asarray(value)
        return take(value, rows) if getattr(value, "shape", ())[:1] == (n_rows,) else value

    return {name: cut(value) for name, value in params.items()}


def as_indexable(X: Any) -> Any:
    """A table that `take` works on. Frames stay frames, and sparse matrices sparse."""
    if issparse(X):
        return X if X.format == "csc" else X.tocsr()
    if libraries.is_into_dataframe(X):
        return X
    table = read_any(X)
    if table.names:  # A structured array.
        import pandas as pd

        return pd.DataFrame(X)
    if np.ma.is_masked(X):
        return np.where(X.mask, np.nan if X.dtype.kind in "biuf" else None, X.data)
    if isinstance(X, np.ndarray) or table.block is not None:
        return np.asarray(X if table.block is None else table.block)
    return np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)


def schema_and_hashes(X: Any) -> tuple[Schema, NDArray[np.uint64]]:
    """The names and kinds of a table that only the learner has to understand, and row hashes."""
    if issparse(X) and all(X.shape):
        sketch = X @ np.random.default_rng(0).random((X.shape[1], 1))
        return Schema(None, ("number",) * X.shape[1]), hash_rows(np.array(sketch.real, float))
    try:
        schema, matrix = Schema.learn_and_encode(X)
        if schema.ordered:  # No levels are kept, so hashes must depend on the values alone.
            schema, matrix = Schema.learn_and_encode(X, schema.ordered)
    except (ValueError, TypeError):
        if not all(X.shape):
            raise
        schema = Schema(read_any(X).names, ("category",) * X.shape[1])
        matrix = np.arange(float(X.shape[0]))[:, None]
    return Schema(schema.names, schema.kinds), hash_rows(matrix)


def aligned(schema: Schema, X: Any) -> Any:
    """X with the training table's columns, in their order."""
    X = _typed_frame(schema, X) if holds_dicts(X) else as_indexable(X)
    sources = schema.locate(read_any(take(X, slice(1))))
    if sources is not None:
        return take(X, columns=np.array(sources))
    if schema.names is None and libraries.is_pandas_dataframe(X):
        return X.set_axis(range(X.shape[1]), axis=1)  # A member may know its inputs by number.
    return X


def _typed_frame(schema: Schema, rows: Any) -> Any:
    """Dicts as a pandas frame, with numbers and times where the training table had them."""
    import pandas as pd

    readers: dict[str, Any] = {
        "number": pd.to_numeric,
        "boolean": pd.to_numeric,
        "duration": pd.to_timedelta,
        "datetime": lambda v: pd.to_datetime(v, utc=True, format="ISO8601").tz_localize(None),
        "category": lambda v: pd.Series(np.where(pd.isna(v), np.nan, v), dtype=object),
    }
    columns = {}
    cells = cells_of(rows, schema.names).T
    for name, kind, values in zip(schema.labels, schema.kinds, cells, strict=True):
        try:
            columns[name] = readers[kind](values)
        except (ValueError, TypeError) as error:
            raise ValueError(f"Column {name!r} of X cannot be used: {error}") from None
    return pd.DataFrame(columns)
