"""Any two-dimensional input, seen as named columns or, where it is one, as a numeric block."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import narwhals as nw
import narwhals.dependencies as libraries
import numpy as np
import scipy
from numpy.typing import NDArray

from .columns import EXACT_INTEGERS, fits_float64
from .dicts import cells_of, holds_dicts, keys_of
from .reading import is_polars_own
from .sparse import densify, is_sparse, stays_sparse

_SHORT_COLUMN = 4096  # Rows that take about as long to convert as a column takes to hand over.
_MANY_COLUMNS = 64  # From here, pandas hands over columns faster in groups than one by one.
_POLARS_NUMBERS = {"Float32", "Float64", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt32"}


class Table(NamedTuple):
    """A view of the user's table.

    ``column(j)`` is something that `read_column` takes. `block` is the whole table, if it holds
    plain numbers of one type that float64 can hold. If `is_sparse`, the table is to be encoded as
    a sparse matrix, and any `block` is one.
    """

    shape: tuple[int, int]
    names: tuple[str, ...] | None
    column: Callable[[int], Any]
    block: Any = None
    is_sparse: bool = False


def is_dask(X: object) -> bool:
    """Whether this is a Dask collection, without importing Dask."""
    return type(X) is not np.ndarray and hasattr(type(X), "to_delayed")  # Arrays must not wait.


def read_any(X: Any) -> Table:
    """View an array, a list of rows, a sparse matrix or a data frame as a `Table`."""
    if isinstance(X, Table):
        return X
    if isinstance(X, np.ndarray):
        return from_array(X)
    if libraries.is_pandas_dataframe(X):
        return _from_pandas(X)
    if is_sparse(X):
        return _from_sparse(X)
    if libraries.is_polars_dataframe(X):
        return _from_polars(X)
    if holds_dicts(X):
        names = keys_of(X)
        return from_array(cells_of(X, names), names)
    if is_dask(X):
        raise TypeError("X is a Dask collection, and this needs it in memory. Pass X.compute().")
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame or a query. Collect it into memory first.")
    if isinstance(frame, nw.DataFrame):
        return _from_arrow(frame.to_arrow())
    return from_array(_from_rows(X))


def from_array(X: NDArray[Any], names: tuple[str, ...] | None = None) -> Table:
    """View a NumPy array, which may be masked or structured, as a `Table`."""
    if (fields := X.dtype.names) and X.ndim == 1:
        return Table((len(X), len(fields)), fields, lambda j: X[fields[j]])
    if X.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but has shape {X.shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    values = X if np.ma.is_masked(X) else np.asarray(X)
    plain = type(values) is np.ndarray and X.dtype.kind in "biuf" and fits_float64(values)
    return Table((X.shape[0], X.shape[1]), names, lambda j: values[:, j], values if plain else None)


def from_small_pandas(frame: Any, numeric: bool) -> Table:
    """A pandas frame as one array, which for a few cells is faster than column by column."""
    try:
        if numeric and (block := frame.to_numpy()).dtype.kind in "biuf":
            return from_array(block, _pandas_names(frame))
    except (NotImplementedError, TypeError):  # Arrow's rarer types.
        return _from_pandas(frame)
    dtypes = frame.dtypes.tolist()
    if any(map(_is_rare_arrow_type, dtypes)):
        return _from_pandas(frame)
    # The whole frame would convert every level of each category, and a row only its own.
    by_row = len(frame) == 1 and any(type(each).__name__ == "CategoricalDtype" for each in dtypes)
    if by_row and (row := frame.iloc[0]).dtype == object:  # In another type it may be rounded.
        return from_array(row.to_numpy()[None], _pandas_names(frame))
    return from_array(frame.to_numpy(object), _pandas_names(frame))


def from_small_polars(frame: Any, numeric: bool) -> Table:
    """The same for a Polars frame, if it holds only numbers and text."""
    types = {type(dtype).__name__ for dtype in frame.dtypes}
    if numeric and types and types <= _POLARS_NUMBERS:
        return from_array(frame.to_numpy(), tuple(frame.columns))
    if types <= _POLARS_NUMBERS | {"Boolean", "String", "Categorical", "Enum"}:
        return from_array(np.array(frame.rows(), object).reshape(frame.shape), tuple(frame.columns))
    return _from_polars(frame)


def _is_rare_arrow_type(dtype: Any) -> bool:
    """Whether pandas would fail to give a column's values as objects, or give their storage."""
    if type(dtype).__name__ != "ArrowDtype":
        return False
    return dtype.kind not in "biufmMU" or hasattr(dtype.pyarrow_dtype, "storage_type")


def _pandas_names(frame: Any) -> tuple[str, ...] | None:
    """A pandas frame's column names as text; None if they only count from 0."""
    labels = np.asarray(frame.columns).tolist()
    return None if labels == list(range(len(labels))) else tuple(map(str, labels))


def _from_sparse(X: Any, names: tuple[str, ...] | None = None) -> Table:
    if X.ndim != 2 or not stays_sparse(X.shape, X.nnz):
        return from_array(densify(X), names)
    rows = scipy.sparse.csr_array(X)
    by_column = functools.cache(rows.tocsc)
    block = rows if rows.dtype.kind in "biuf" and fits_float64(rows.data) else None
    return Table(X.shape, names, lambda j: by_column()[:, [j]].toarray()[:, 0], block, True)


def _is_sparse_column(dtype: Any) -> bool:
    """Whether it is pandas' sparse type, and what it leaves out is 0 and not a gap."""
    if type(dtype).__name__ != "SparseDtype" or dtype.kind not in "biuf":
        return False
    return isinstance(dtype.fill_value, int | float | np.generic) and dtype.fill_value == 0


def _from_pandas(frame: Any) -> Table:
    names, dtypes = _pandas_names(frame), frame.dtypes.tolist()
    if any(sparse := list(map(_is_sparse_column, dtypes))):
        if all(sparse) and len({dtype.subtype for dtype in dtypes}) == 1:
            return _from_sparse(frame.sparse.to_coo(), names)
        columns = [column for _, column in frame.items()]
        n_entries = sum(
            column.array.npoints if is_sparse else len(column)
            for column, is_sparse in zip(columns, sparse, strict=True)
        )
        if stays_sparse(frame.shape, n_entries):
            return Table(frame.shape, names, columns.__getitem__, None, True)
    groups: dict[Any, list[int]] = {}
    for j, dtype in enumerate(dtypes):
        plain = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
        groups.setdefault(dtype if plain else "other", []).append(j)
    if not groups.pop("other", None):
        if len(groups) == 1:
            return from_array(frame.to_numpy(), names)
        wide = len(dtypes) >= _MANY_COLUMNS and len(frame) <= _SHORT_COLUMN
        if wide and all(dtype.kind != "b" and dtype.itemsize <= 8 for dtype in groups):
            block = frame.to_numpy(np.float64)
            if not (abs(block) >= EXACT_INTEGERS).any():
                return Table(frame.shape, names, lambda j: frame.iloc[:, j], block)
    ready: dict[int, Any] = {}
    for positions in groups.values():
        if len(positions) >= _MANY_COLUMNS:
            ready.update(zip(positions, frame.iloc[:, positions].to_numpy().T, strict=True))
    return Table(frame.shape, names, lambda j: ready[j] if j in ready else frame.iloc[:, j])


def _from_polars(frame: Any) -> Table:
    dtypes = set(frame.dtypes)
    if any(map(is_polars_own, dtypes)):
        return Table(frame.shape, tuple(frame.columns), frame.to_series)
    if set(map(str, dtypes)) in ({"Float32"}, {"Float64"}):
        return from_array(frame.to_numpy(), tuple(frame.columns))
    return _from_arrow(frame.to_arrow())


def _from_arrow(table: Any) -> Table:
    return Table(table.shape, tuple(table.column_names), table.column)


def _from_rows(rows: Any) -> NDArray[Any]:
    listed = isinstance(rows, list | tuple)
    if isinstance(rows, dict):
        raise TypeError("X is a dict. Pass [X] if it is one row, or pandas.DataFrame(X) if not.")
    if libraries.is_pandas_series(rows):
        raise ValueError(
            "X must be a table, but is a Series. Reshape your data with X.to_frame() if it is one "
            "column, or select one row as a table, with frame.iloc[[i]]."
        )
    if not listed:
        return np.asarray(rows)
    try:
        array = np.asarray(rows)
    except ValueError:
        raise ValueError("The rows of X differ in length. Mark gaps with None or NaN.") from None
    # NumPy would turn numbers beside text into text, and round large integers beside floats.
    rounded = array.dtype.kind == "f" and (np.abs(array) >= 2.0**53).any()
    return np.array(rows, object) if rounded or array.dtype.kind in "US" else array
