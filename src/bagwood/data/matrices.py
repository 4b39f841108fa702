"""Building the matrix that trees take, as float32 whenever that loses nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from .._messages import PythonOnly, message
from .names import column_name
from .sparse import canonical, is_sparse

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def as_floats(block: Any) -> Any:
    """A block of plain numbers as contiguous or CSR floats, with no copy if it is that already."""
    if is_sparse(block):
        rows = canonical(block)
        return scipy.sparse.csr_array((as_floats(rows.data), rows.indices, rows.indptr), rows.shape)
    if block.dtype in FLOATS and block.flags.forc and block.flags.aligned:
        return block
    with np.errstate(over="ignore"):
        narrow = block.astype(np.float32)
    return narrow if _is_lossless(narrow, block) else block.astype(np.float64)


def stack_columns(
    encode: Callable[[int], NDArray[Any]],
    shape: tuple[int, int],
    names: Sequence[str] | None,
    sparse: bool = False,
) -> Any:
    """The matrix whose column j is ``encode(j)``; errors there get the column's name."""

    def column(j: int) -> NDArray[Any]:
        try:
            return encode(j)
        except (ValueError, TypeError) as error:
            template = "Column {}{} cannot be used: {}. Correct, convert or drop the column."
            raise (TypeError if isinstance(error, TypeError) else ValueError)(
                message(template, column_name(names, j), PythonOnly(" of X"), error)
            ) from None

    with np.errstate(over="ignore"):
        return (_stack_sparse if sparse else _stack_dense)(map(column, range(shape[1])), shape)


def _stack_dense(columns: Iterable[NDArray[Any]], shape: tuple[int, int]) -> Any:
    matrix: NDArray[Any] = np.empty(shape, np.float32, order="F")
    for j, values in enumerate(columns):
        matrix[:, j] = values
        if matrix.itemsize == 4 and not _is_lossless(matrix[:, j], values):
            done, matrix = matrix[:, :j], np.empty(shape, np.float64, order="F")
            matrix[:, :j], matrix[:, j] = done, values
            del done
    return matrix


def _stack_sparse(columns: Iterable[NDArray[Any]], shape: tuple[int, int]) -> Any:
    rows, stored = [], []
    for values in columns:
        rows.append(np.flatnonzero(values != 0).astype(np.int32))
        stored.append(as_floats(values[rows[-1]]))
    starts = np.cumsum([0, *map(len, rows)])
    return as_floats(
        scipy.sparse.csc_array((np.concatenate(stored), np.concatenate(rows), starts), shape)
    )


def _is_lossless(narrow: NDArray[Any], values: NDArray[Any]) -> bool:
    if values.itemsize < 4 or values.dtype == np.float32:
        return True
    if (
        values.dtype.kind in "iu"
        and -(2**24) <= values.min(initial=0) <= values.max(initial=0) <= 2**24
    ):
        return True
    differs = narrow != values
    return not differs.any() or bool(np.isnan(narrow[differs]).all())
