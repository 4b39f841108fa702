"""The rows of a table that share most leaves with a new row.

Leaves are counted row by row. Where they are large, that would take rows squared. So a row's
smallest leaves come first, and a neighbour that keeps turning up there is compared in all trees at
once. The search ends when the leaves that are left cannot lift any other among the nearest.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel
from ..._compiled.lanes import LANES, count, load
from ..._compiled.spans import Span, spans
from ...bagging import Threads
from ..forest import Forest, Table
from .leaf_index import LARGE_LEAF, Indices, LeafIndex, Neighbours, number_cells

# A key ranks a neighbour: the count of shared leaves, above the bits of its row counted backwards.
_ROW_BITS = 31
_LAST_ROW = 2**_ROW_BITS - 1
_WALKS_PER_BLOCK = 2**18


class _Search(NamedTuple):
    """What a block of new rows needs. Without large leaves, the first three are empty."""

    order: Span  # New rows by trees: the trees, from that of the row's smallest leaf on.
    own_leaves: Span  # New rows by `width`.
    leaves: Span  # Indexed rows by `width`.
    width: int  # The trees, filled up to whole lanes.
    counts: Span
    seen: Span


def nearest(
    forest: Forest, table: Table, X: Table | None, k: int, threads: Threads
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each row of X, the ``k`` rows of the table that share most leaves with it, and how many.

    Ties go to the earlier row. Without X, each row of the table is compared with the others.
    """
    n_found = k + (X is None)
    candidates = _first_of_each_cell(number_cells(forest, table, threads), n_found)

    index = LeafIndex.of(forest, table, candidates, threads)
    width = LANES * -(-len(forest) // LANES) * (index.leaf_size >= LARGE_LEAF)
    leaves = np.full((len(candidates), width), -2, np.int32)

    def name_leaves(rows: slice) -> None:
        reached = index.neighbours(forest.apply(table[candidates[rows]]))
        leaves[rows, : len(forest)] = _leaf_names(reached, len(candidates))

    def search(block: Neighbours) -> NDArray[np.int64]:
        keys = np.full((len(block.starts) // len(forest), n_found), -1, np.int64)
        order, own = np.empty((0, 0), np.intp), np.full((len(keys), width), -1, np.int32)
        if width:
            order = (block.stops - block.starts).reshape(-1, len(forest)).argsort()
            own[:, : len(forest)] = _leaf_names(block, len(candidates))
        counts, seen = np.zeros((2, len(candidates) + 1), np.int32)
        _find_nearest(block, _Search(order, own, leaves, width, counts, seen), keys)
        return np.sort(keys)[:, ::-1]

    if width:
        threads.map_blocks(name_leaves, len(candidates), _WALKS_PER_BLOCK // width + 1)
    keys = index.map_neighbours(search, forest, table if X is None else X, threads)
    rows, counts = candidates[_LAST_ROW - (keys & _LAST_ROW)], keys >> _ROW_BITS
    if X is not None:
        return rows, counts
    others = rows != np.arange(table.shape[0])[:, None]
    others[others.all(axis=1), -1] = False
    return rows[others].reshape(-1, k), counts[others].reshape(-1, k)


def _leaf_names(reached: Neighbours, n_indexed: int) -> NDArray[np.int64]:
    """Rows by trees: where each leaf starts in its tree's list, or -1 if it is empty."""
    starts, stops = (each.reshape(-1, reached.n_trees) for each in (reached.starts, reached.stops))
    return np.where(starts < stops, starts - n_indexed * np.arange(reached.n_trees), -1)


def _first_of_each_cell(cells: Indices, count: int) -> Indices:
    """The only rows that can be among the nearest, since the rows of a cell tie."""
    order = cells.argsort(kind="stable")
    is_late = np.zeros(len(cells), np.bool_)
    is_late[order[count:]] = cells[order[count:]] == cells[order[:-count]]
    return np.flatnonzero(~is_late)


@kernel
def _find_nearest(block: Neighbours, search: _Search, keys: Any) -> None:
    """Count each row's shared leaves, and keep the greatest keys in a heap."""
    neighbours, work, n_trees = spans(block), spans(search), block.n_trees
    counts, seen = work.counts, work.seen
    # A neighbour is compared once counting it has cost as much as that will.
    enough = work.width // LANES if work.width else n_trees + 1
    for row in range(len(keys)):
        heap, n_seen = spans(keys[row]), 0
        for step in range(n_trees):
            if enough - 1 + n_trees - step < heap[0] >> _ROW_BITS:
                break
            at = row * n_trees + (work.order[row * n_trees + step] if work.width else step)
            for i in range(neighbours.starts[at], neighbours.stops[at]):
                seen[n_seen] = other = neighbours.rows[i]  # Kept by moving on: no branch.
                n_seen += counts[other] == 0
                counts[other] += 1
                if counts[other] == enough:
                    _offer(heap, other, _count_shared(work, row, other))
        if n_seen < len(heap):  # The first rows fill a short list.
            for other in range(len(heap)):
                seen[n_seen] = other
                n_seen += counts[other] == 0
        for i in range(n_seen):
            other = seen[i]
            _offer(heap, other, counts[other] if counts[other] < enough else -1)
            counts[other] = 0


@inline
def _count_shared(work: _Search, row: int, other: int) -> int:
    own, others, shared = work.own_leaves[row * work.width :], work.leaves[other * work.width :], 0
    for tree in range(0, work.width, LANES):
        shared += count(load(own, tree) == load(others, tree))
    return shared


@inline
def _offer(heap: Span, row: int, n_shared: int) -> None:
    key = np.int64(n_shared) << _ROW_BITS | _LAST_ROW - row
    if key > heap[0]:
        _replace_least(heap, key)


@inline
def _replace_least(heap: Span, key: int) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[at], at = heap[child], child
    heap[at] = key
