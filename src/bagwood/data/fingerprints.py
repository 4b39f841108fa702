"""Recognising the training data, and repeated rows in it, without keeping it."""

from __future__ import annotations

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import inline, int64, kernel
from .._compiled.matrix import Matrix, SparseMatrix, as_matrix, cell, entry
from .._compiled.spans import spans

_SAMPLED_ROWS = 100_000


class Fingerprint(NamedTuple):
    """The number of training rows, and checksums of the encoded inputs and targets in order."""

    n_rows: int
    inputs: int
    targets: int

    @classmethod
    def of(cls, row_hashes: NDArray[np.uint64], targets: NDArray[Any]) -> Fingerprint:
        """The fingerprint of rows with these `hash_rows`, and of their encoded targets."""
        values = np.ascontiguousarray(targets + 0, "<f8")
        return cls(
            len(row_hashes), zlib.crc32(np.asarray(row_hashes, "<u8").data), zlib.crc32(values.data)
        )


def hash_rows(matrix: Any) -> NDArray[np.uint64]:
    """A hash of each row of an encoded table, the same for any layout, dense or sparse."""
    hashes = np.zeros(matrix.shape[0], np.uint64)
    add_hashes = _add_hashes if isinstance(matrix, np.ndarray) else _add_sparse_hashes
    add_hashes(as_matrix(matrix), matrix.shape[1], hashes)
    return hashes


def duplicate_share(row_hashes: NDArray[np.uint64]) -> float:
    """The share of rows that repeat an earlier one; estimated, in a large table."""
    # Sampling by hash keeps or drops all the copies of a row together.
    stride = 1 + len(row_hashes) // _SAMPLED_ROWS
    kept = row_hashes.compress(row_hashes <= np.uint64((2**64 - 1) // stride))
    distinct = min(len(kept), 1) + np.count_nonzero(np.diff(np.sort(kept)))
    return max(0.0, 1 - stride * int(distinct) / len(row_hashes))


@kernel
def _add_hashes(matrix: Matrix, n_columns: int, row_hashes: NDArray[np.uint64]) -> None:
    table, hashes = spans(matrix), spans(row_hashes)
    if table.column_step == 1:  # Either way, cells are read in the order in which they lie.
        for i in range(len(hashes)):
            total = np.uint64(0)
            for j in range(n_columns):
                total += _hash_cell(cell(table, i, j), j)
            hashes[i] = total
    else:
        for j in range(n_columns):
            for i in range(len(hashes)):
                hashes[i] += _hash_cell(cell(table, i, j), j)


@kernel
def _add_sparse_hashes(matrix: SparseMatrix, n_columns: int, hashes: NDArray[np.uint64]) -> None:
    of_zeros = np.uint64(0)
    for j in range(n_columns):
        of_zeros += _hash_cell(0.0, j)
    for i in range(len(hashes)):
        total = of_zeros
        for at in range(matrix.starts[i], matrix.starts[i + 1]):
            j = int64(matrix.columns[at])
            total += _hash_cell(entry(matrix, at), j) - _hash_cell(0.0, j)
        hashes[i] = total


@inline
def _hash_cell(value: float, column: int) -> np.uint64:
    # Adding zero makes -0.0 into 0.0, and every NaN counts as the same.
    bits = np.float64(value + 0.0).view(np.uint64) if value == value else np.uint64(1)
    mixed = bits + np.uint64(column + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return mixed ^ (mixed >> np.uint64(29))
