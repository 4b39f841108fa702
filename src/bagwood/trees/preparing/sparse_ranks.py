"""Ranking a sparse training table, once for all trees.

Only values other than 0 are kept, as *entries*, both column by column and row by row. Each column
also knows the rank of 0. Columns without entries are left out, and the others numbered anew.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ..._compiled.jit import kernel
from ..._compiled.spans import Span
from ...bagging import Threads
from .ranking import stretch_offset

_CATEGORY = np.dtype([("n_levels", np.int32), ("transform", np.int32)])  # As in ``ranks.COLUMN``.
_ENTRIES_PER_BLOCK = 2**15


class Entries(NamedTuple):
    """Entries by column or by row, as in a CSC or CSR matrix."""

    starts: Span
    indices: Span  # Ascending rows within a column, or columns within a row.
    ranks: Span


class SparseRanks(NamedTuple):
    """What a ``RankTable`` is for a dense table."""

    by_column: Entries
    by_row: Entries
    features: Span  # For each column here, its number in the original table.
    zero_ranks: Span
    columns: Span  # For each of the original table's.
    has_categories: bool
    source_rows: Span


def rank_sparse(
    X: Any,
    n_levels: NDArray[Any],
    source_rows: NDArray[np.int32],
    threads: Threads,
    *,
    stretched: bool = False,
) -> SparseRanks:
    """``rank_table`` for a CSR table."""
    stored = X[source_rows].tocsc()
    stored.eliminate_zeros()
    features = np.flatnonzero(stored.indptr[1:] != stored.indptr[:-1]).astype(np.int32)
    starts = np.append(stored.indptr[features], stored.nnz).astype(np.int32)
    ranks, zero_ranks = np.empty(stored.nnz, np.int32), np.empty(len(features), np.int32)

    def rank(block: slice) -> None:
        first, stop = starts[:-1].searchsorted([block.start, block.stop])
        entries, levels = slice(starts[first], starts[stop]), n_levels[features[first:stop]]
        found = _rank_block(
            stored.data[entries], np.diff(starts[first : stop + 1]), levels, stretched
        )
        ranks[entries], zero_ranks[first:stop] = np.split(found, [entries.stop - entries.start])

    threads.map_blocks(rank, stored.nnz, _ENTRIES_PER_BLOCK)
    ranked = scipy.sparse.csc_array(
        (ranks, stored.indices, starts), (len(source_rows), len(features))
    )
    stored = None  # Its values go before the second copy is made.
    # The grower reads a transform only of a category, and the last column's for their number.
    columns, categories = np.zeros(X.shape[1], _CATEGORY), np.flatnonzero(n_levels > 2)
    columns["n_levels"][categories] = n_levels[categories]
    columns["transform"][categories] = np.arange(len(categories))
    columns["transform"][-1] = len(categories) - 1
    by_column, by_row = _entries(ranked), _entries(ranked.tocsr())
    return SparseRanks(
        by_column, by_row, features, zero_ranks, columns, len(categories) > 0, source_rows
    )


def reorder_sparse(table: SparseRanks, source_rows: NDArray[np.int32]) -> SparseRanks:
    """The same ranks with the rows in another order."""
    shape = len(source_rows), len(table.features)
    ranked = scipy.sparse.csr_array(table.by_row[::-1], shape)[
        np.argsort(table.source_rows)[source_rows]
    ]
    by_column, by_row = _entries(ranked.tocsc()), _entries(ranked)
    return table._replace(by_column=by_column, by_row=by_row, source_rows=source_rows)


def _entries(ranked: Any) -> Entries:
    arrays = ranked.indptr, ranked.indices, ranked.data
    return Entries(*(np.ascontiguousarray(array, np.int32) for array in arrays))


def _rank_block(stored: Any, sizes: Any, n_levels: Any, stretched: bool) -> NDArray[np.int32]:
    """The ranks of some neighbouring columns' entries, and then of each column's 0."""
    numbers = np.arange(len(sizes))
    values = np.concatenate([stored, np.zeros(len(sizes))])
    columns = np.append(numbers.repeat(sizes), numbers)
    ranks, tops = np.zeros(len(values), np.int32), np.zeros(len(sizes), np.int64)
    latest, lowest, highest = np.zeros((3, len(sizes)))
    _rank_in_order(values, columns, values.argsort(), latest, ranks, tops)
    if stretched:
        _stretch(values, columns, lowest, highest, ranks, tops)
    if n_levels.any():
        coded = n_levels[columns] > 0
        ranks[coded] = np.nan_to_num(values[coded] + 1)
    return ranks


@kernel
def _rank_in_order(
    values: Span, columns: Span, order: Span, latest: Span, ranks: Span, tops: Span
) -> None:
    """Go through all columns' values at once, from the lowest up, and count each one's steps."""
    for at in order:
        value, column = values[at], columns[at]
        if not math.isnan(value):
            tops[column] += (value != latest[column]) | (tops[column] == 0)
            ranks[at], latest[column] = tops[column], value


@kernel
def _stretch(
    values: Span, columns: Span, lowest: Span, highest: Span, ranks: Span, tops: Span
) -> None:
    for at in range(len(values)):
        if math.isfinite(values[at]):
            j, half = columns[at], values[at] / 2
            lowest[j], highest[j] = min(lowest[j], half), max(highest[j], half)
    for at in range(len(values)):
        j = columns[at]
        ranks[at] += stretch_offset(values[at], lowest[j], highest[j], tops[j])
