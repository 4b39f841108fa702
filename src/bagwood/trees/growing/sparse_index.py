"""Finding a node's entries in a sparse table.

A node reads its features from an *index*: the entries, column by column, of a set of rows that
includes its own. The root reads the whole table's. A node with a small share of its index's rows
builds one for itself and its subtree, which lacks most columns, as they have no entry there. So
a column costs about what the node has of it. These indexes lie on a stack, each above its parent.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._compiled.jit import inline, int64, subroutine
from ..._compiled.spans import Span
from ..preparing.sparse_ranks import Entries, SparseRanks

_SHRINKAGE = 4  # A node with at most 1/4 of its index's rows builds its own.
_MOST_INDEXES = 32

_LAYER = np.dtype(  # An index on the stack.
    [
        ("depth", np.int64),  # Of the node that built it.
        ("n_rows", np.int64),
        ("start", np.int64),  # Its columns among those of all the stack.
        ("stop", np.int64),
    ]
)


class Index(NamedTuple):
    """Entries by column, for some rows."""

    entries: Entries
    columns: Span  # For each column here, its number in the ``SparseRanks``.
    order: Span  # What ``Scratch.features`` is for a dense table.
    n_columns: int


class Indexes(NamedTuple):
    """One thread's indexes."""

    whole: Index
    stacked: Index  # Room for all the others, end to end.
    layers: Span  # The first stands for the whole table.
    top: Span  # Which is in use.
    counts: Span  # By column of the table. Zero between uses.


def allocate_indexes(table: SparseRanks) -> Indexes:
    """Room for indexes of any subtrees. A node for which it is too small reads its parent's."""
    n_columns, room = len(table.features), len(table.by_row.ranks) // (_SHRINKAGE - 1)
    starts, rows, ranks, columns, order = (np.zeros(room + 1, np.int32) for _ in range(5))
    numbers = np.arange(n_columns, dtype=np.int32)
    return Indexes(
        whole=Index(table.by_column, numbers, numbers.copy(), n_columns),
        stacked=Index(Entries(starts, rows, ranks), columns, order, room),
        layers=np.zeros(_MOST_INDEXES, _LAYER),
        top=np.zeros(1, np.int64),
        counts=np.zeros(n_columns, np.int32),
    )


@inline
def feature_in(table: SparseRanks, index: Index, column: int) -> int:
    """The feature that one of an index's columns is."""
    return int64(table.features[index.columns[column]])


@subroutine
def index_for(
    table: SparseRanks, indexes: Indexes, rows: Span, entry: Any, depth_first: bool
) -> tuple[Index, int]:
    """The index that a node reads, and how many of its columns are known to be constant there."""
    layers, top, n_constant = indexes.layers, indexes.top[0] * depth_first, entry.n_constant
    while top and layers[top].depth >= entry.depth:  # Those of subtrees that are finished.
        top -= 1
    if entry.depth == 0:
        layers[0].n_rows = len(table.source_rows)
        for column in range(indexes.whole.n_columns):
            indexes.whole.order[column] = column
    small = entry.n_rows * _SHRINKAGE <= layers[top].n_rows
    if small and _has_room(table.by_row, indexes.stacked, layers[top].stop, rows, entry.n_rows):
        top, n_constant = top + 1, 0
        layer, start = layers[top], layers[top - 1].stop
        layer.depth, layer.n_rows, layer.start = entry.depth, entry.n_rows, start
        room = _from(indexes.stacked, start, 0)
        layer.stop = start + _build(table.by_row, rows, entry.n_rows, indexes.counts, room)
    indexes.top[0], layer = top, layers[top]
    if top:
        return _from(indexes.stacked, layer.start, layer.stop - layer.start), n_constant
    # A tree with noisy classes has the table's rows in an order of its own.
    return Index(table.by_column, *indexes.whole[1:]), n_constant


@inline
def _from(stacked: Index, start: int, n_columns: int) -> Index:
    entries = Entries(stacked.entries.starts[start:], *stacked.entries[1:])
    return Index(entries, stacked.columns[start:], stacked.order[start:], n_columns)


@inline
def _has_room(by_row: Entries, stacked: Index, start: int, rows: Span, n_rows: int) -> bool:
    n_entries = int64(stacked.entries.starts[start])
    for i in range(n_rows):
        n_entries += by_row.starts[rows[i] + 1] - by_row.starts[rows[i]]
    return n_entries < len(stacked.entries.ranks)


@inline
def _build(by_row: Entries, rows: Span, n_rows: int, counts: Span, index: Index) -> int:
    """Sort the rows' entries by column, from ``index.entries.starts[0]`` on; how many columns."""
    entries, n_columns = index.entries, 0
    for i in range(n_rows):
        for at in range(by_row.starts[rows[i]], by_row.starts[rows[i] + 1]):
            column = index.columns[n_columns] = by_row.indices[at]
            n_columns += counts[column] == 0
            counts[column] += 1
    end = entries.starts[0]
    for j in range(n_columns):  # Each count becomes where its column's next entry goes.
        column = index.columns[j]
        counts[column], end = end, end + counts[column]
        entries.starts[j + 1], index.order[j] = end, j
    for i in range(n_rows):
        row = rows[i]
        for at in range(by_row.starts[row], by_row.starts[row + 1]):
            column = by_row.indices[at]
            to = counts[column]
            entries.indices[to], entries.ranks[to], counts[column] = row, by_row.ranks[at], to + 1
    for j in range(n_columns):
        counts[index.columns[j]] = 0
    return n_columns
