"""``Matrix``: how kernels read a table."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .jit import inline
from .spans import Span


class Matrix(NamedTuple):
    """A table of either float width and either order, as one type: so nothing compiles twice."""

    singles: Span
    doubles: Span  # One of the two is empty.
    row_step: int
    column_step: int


_NO_SINGLES, _NO_DOUBLES = np.frombuffer(b"", np.float32), np.frombuffer(b"", np.float64)


def as_matrix(X: NDArray[Any]) -> Matrix:
    """A contiguous float32 or float64 table as kernels take it, without a copy."""
    if X.flags.c_contiguous:
        cells, row_step, column_step = X.ravel(), X.shape[1], 1
    else:
        cells, row_step, column_step = X.ravel("F"), 1, len(X)
    cells.setflags(write=False)
    if X.itemsize == 4:
        return Matrix(cells, _NO_DOUBLES, row_step, column_step)
    return Matrix(_NO_SINGLES, cells, row_step, column_step)


@inline
def cell(matrix: Matrix, row: int, feature: int) -> Any:
    """One value of the table."""
    at = row * matrix.row_step + feature * matrix.column_step
    return matrix.doubles[at] if len(matrix.doubles) else np.float64(matrix.singles[at])
