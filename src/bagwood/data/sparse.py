"""Sparse tables: which stay sparse, the one form that kernels take, and dense parts of them."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from .._memory import available_memory
from .columns import fits_float64

_FEW_CELLS = 2**18  # So small a table is not worth compiling a second grower for.
_CELLS_PER_ENTRY = 16  # A fuller table is faster dense, and takes only a few times the memory.
_MOST_ENTRIES = 2**31 - 1


def is_sparse(X: Any) -> bool:
    """Whether X is SciPy's sparse matrix. SciPy loads that module, slowly, only once it is used."""
    return "scipy.sparse" in sys.modules and bool(scipy.sparse.issparse(X))


def stays_sparse(shape: tuple[int, ...], n_entries: int) -> bool:
    """Whether a table that stores so many values is better left sparse."""
    return int(shape[0]) * int(shape[1]) > max(_FEW_CELLS, _CELLS_PER_ENTRY * int(n_entries))


def canonical(X: Any) -> scipy.sparse.csr_array:
    """X as CSR with 32-bit indices that ascend within a row. X itself is never changed."""
    if max(X.nnz, *X.shape) > _MOST_ENTRIES:
        raise ValueError(
            f"A sparse X can have up to {_MOST_ENTRIES:,} rows, columns and stored values, but "
            f"this has shape {X.shape} and stores {X.nnz:,}. Keep fewer rows or columns."
        )
    rows = scipy.sparse.csr_array(X)
    try:
        rows.check_format()  # Kernels trust the indices.
    except ValueError as error:
        raise ValueError(f"X is not a valid sparse matrix: {error}. Build it again.") from None
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    rows.indices = np.ascontiguousarray(rows.indices, np.int32)
    rows.indptr = np.ascontiguousarray(rows.indptr, np.int32)
    return rows


def densify(X: Any) -> NDArray[Any]:
    """A table as an array, of float32 if it was sparse and that is smaller and loses nothing."""
    if not is_sparse(X):
        return np.asarray(X)
    if X.dtype.kind in "iuf" and X.dtype.itemsize > 4:
        X = X.tocsr()
        with np.errstate(over="ignore"):
            narrow = X.astype(np.float32)
        if fits_float64(X.data) and np.array_equal(narrow.data, X.data, equal_nan=True):
            X = narrow
    needed = int(np.prod(X.shape, dtype=object)) * max(4, X.dtype.itemsize)
    if needed > 2**26 and needed > (free := available_memory()):
        raise MemoryError(
            f"This needs X dense, and a sparse matrix of shape {X.shape} would take "
            f"{needed / 1e9:,.1f} GB of the {free / 1e9:,.1f} GB free. Keep fewer columns (for "
            "example with TruncatedSVD), or pass categories as they are instead of one-hot."
        )
    return np.asarray(X.toarray())


def as_dense(part: Any) -> NDArray[Any]:
    """A small part of a table as an array, whether or not the table is sparse."""
    return np.asarray(part.toarray() if is_sparse(part) else part)


def dense_column(matrix: Any, j: int) -> NDArray[Any]:
    """One column of an encoded table, as an array."""
    return as_dense(matrix[:, j : j + 1])[:, 0]


def filled_columns(part: Any) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """A few rows as an array without the columns that store nothing, and which are left."""
    if not is_sparse(part):
        return np.arange(part.shape[1]), np.asarray(part)
    rows = scipy.sparse.csr_array(part)
    columns, places = np.unique(rows.indices, return_inverse=True)
    narrow = scipy.sparse.csr_array((rows.data, places, rows.indptr), (rows.shape[0], len(columns)))
    return columns.astype(np.intp), narrow.toarray()


def has_values(matrix: Any) -> NDArray[np.bool_]:
    """Which columns of an encoded table are not missing throughout."""
    if not is_sparse(matrix):
        return np.asarray(~np.isnan(np.fmax.reduce(matrix)))
    gaps = np.bincount(matrix.indices[np.isnan(matrix.data)], minlength=matrix.shape[1])
    return np.asarray(gaps < matrix.shape[0])


def take_rows(matrix: Any, rows: Any) -> Any:
    """Some rows of an encoded table, as kernels take them."""
    return matrix[rows] if is_sparse(matrix) else np.ascontiguousarray(matrix[rows])
