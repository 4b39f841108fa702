"""``Matrix``: how kernels read a table."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .jit import inline, int64
from .prefetching import prefetch
from .spans import Span
from .variants import inline_unless


class Matrix(NamedTuple):
    """A table of either float width and either order, as one type: so nothing compiles twice."""

    singles: Span
    doubles: Span  # One of the two is empty.
    row_step: int
    column_step: int


class SparseMatrix(NamedTuple):
    """A table's stored values, its *entries*, row by row. All other values are 0."""

    singles: Span
    doubles: Span
    columns: Span  # Of the entries. They ascend within a row.
    starts: Span  # Where each row's entries start, and then the end.


_NO_SINGLES, _NO_DOUBLES = np.frombuffer(b"", np.float32), np.frombuffer(b"", np.float64)


def as_matrix(X: Any) -> Any:
    """A contiguous or CSR table of float32 or float64 as kernels take it, without a copy."""
    if not isinstance(X, np.ndarray):
        values, columns, starts = map(_read_only, (X.data, X.indices, X.indptr))
        if values.itemsize == 4:
            return SparseMatrix(values, _NO_DOUBLES, columns, starts)
        return SparseMatrix(_NO_SINGLES, values, columns, starts)
    if X.flags.c_contiguous:
        cells, row_step, column_step = X.ravel(), X.shape[1], 1
    else:
        cells, row_step, column_step = X.ravel("F"), 1, len(X)
    cells.setflags(write=False)
    if X.itemsize == 4:
        return Matrix(cells, _NO_DOUBLES, row_step, column_step)
    return Matrix(_NO_SINGLES, cells, row_step, column_step)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.ravel()
    view.setflags(write=False)
    return view


@inline
def entry(matrix: SparseMatrix, at: int) -> Any:
    """One stored value."""
    return matrix.doubles[at] if len(matrix.doubles) else np.float64(matrix.singles[at])


def _sparse_cell(matrix: SparseMatrix, row: int, feature: int) -> Any:
    at = int64(matrix.starts[row])
    size = matrix.starts[row + 1] - at
    while size > 3:  # By quarters: LLVM would make a choice of halves a branch, and mispredict.
        quarter, n_passed = size >> 2, 0
        for i in range(1, 4):
            n_passed += matrix.columns[at + i * quarter] <= feature
        at, size = at + n_passed * quarter, size - 3 * quarter
    while size and matrix.columns[at] != feature:
        at, size = at + 1, size - 1
    return entry(matrix, at) if size else 0.0


@inline_unless(SparseMatrix, _sparse_cell)
def cell(matrix: Matrix, row: int, feature: int) -> Any:
    """One value of the table."""
    at = row * matrix.row_step + feature * matrix.column_step
    return matrix.doubles[at] if len(matrix.doubles) else np.float64(matrix.singles[at])


@inline_unless(SparseMatrix, lambda matrix, row, feature: None)
def prefetch_cell(matrix: Matrix, row: int, feature: int) -> None:
    """Have a cell brought into the cache, without waiting for it."""
    at = row * matrix.row_step + feature * matrix.column_step
    if len(matrix.doubles):
        prefetch(matrix.doubles, at)
    else:
        prefetch(matrix.singles, at)
