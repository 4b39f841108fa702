"""Building the matrix that trees take, as float32 whenever that loses nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._messages import PythonOnly, message
from .names import column_name

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def as_floats(block: NDArray[Any]) -> NDArray[Any]:
    """A block of plain numbers as contiguous floats; itself, if it is that already."""
    if block.dtype in FLOATS and block.flags.forc and block.flags.aligned:
        return block
    with np.errstate(over="ignore"):
        narrow = block.astype(np.float32)
    return narrow if _is_lossless(narrow, block) else block.astype(np.float64)


def stack_columns(
    encode: Callable[[int], NDArray[Any]], shape: tuple[int, int], names: Sequence[str] | None
) -> NDArray[Any]:
    """The matrix whose column j is ``encode(j)``; errors there get the column's name."""
    matrix: NDArray[Any] = np.empty(shape, np.float32, order="F")
    with np.errstate(over="ignore"):
        for j in range(shape[1]):
            try:
                values = encode(j)
            except (ValueError, TypeError) as error:
                template = "Column {}{} cannot be used: {}. Correct, convert or drop the column."
                raise (TypeError if isinstance(error, TypeError) else ValueError)(
                    message(template, column_name(names, j), PythonOnly(" of X"), error)
                ) from None
            matrix[:, j] = values
            if matrix.itemsize == 4 and not _is_lossless(matrix[:, j], values):
                done, matrix = matrix[:, :j], np.empty(shape, np.float64, order="F")
                matrix[:, :j], matrix[:, j] = done, values
                del done
    return matrix


def _is_lossless(narrow: NDArray[Any], values: NDArray[Any]) -> bool:
    if values.itemsize < 4 or values.dtype == np.float32:
        return True
    differs = narrow != values
    return not differs.any() or bool(np.isnan(narrow[differs]).all())
