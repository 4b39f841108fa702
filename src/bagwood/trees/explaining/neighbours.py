"""The rows of a table that share most leaves with a new row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel
from ..._compiled.spans import Span, spans
from ...bagging import Threads
from ..forest import Forest, Table
from .leaf_index import Indices, LeafIndex, Neighbours, number_cells

# A key ranks a neighbour: the count of shared leaves, above the bits of its row counted backwards.
_ROW_BITS = 31
_LAST_ROW = 2**_ROW_BITS - 1


def nearest(
    forest: Forest, table: Table, X: Table | None, k: int, threads: Threads
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each row of X, the ``k`` rows of the table that share most leaves with it, and how many.

    Ties go to the earlier row. Without X, each row of the table is compared with the others.
    """
    n_found = k + (X is None)
    candidates = _first_of_each_cell(number_cells(forest, table, threads), n_found)

    def search(neighbours: Neighbours) -> NDArray[np.int64]:
        keys = np.full((len(neighbours.starts) // len(forest), n_found), -1, np.int64)
        counts, seen = np.zeros((2, len(candidates) + 1), np.int32)
        _find_nearest(neighbours, counts, seen, keys)
        return np.sort(keys)[:, ::-1]

    index = LeafIndex.of(forest, table, candidates, threads)
    keys = index.map_neighbours(search, forest, table if X is None else X, threads)
    rows, counts = candidates[_LAST_ROW - (keys & _LAST_ROW)], keys >> _ROW_BITS
    if X is not None:
        return rows, counts
    others = rows != np.arange(table.shape[0])[:, None]
    others[others.all(axis=1), -1] = False
    return rows[others].reshape(-1, k), counts[others].reshape(-1, k)


def _first_of_each_cell(cells: Indices, count: int) -> Indices:
    """The only rows that can be among the nearest, since the rows of a cell tie."""
    order = cells.argsort(kind="stable")
    is_late = np.zeros(len(cells), np.bool_)
    is_late[order[count:]] = cells[order[count:]] == cells[order[:-count]]
    return np.flatnonzero(~is_late)


@kernel
def _find_nearest(block: Neighbours, all_counts: Span, all_seen: Span, keys: Any) -> None:
    """Count each row's shared leaves, and keep the greatest keys in a heap."""
    neighbours, counts, seen = spans(block), spans(all_counts), spans(all_seen)
    for row in range(len(keys)):
        heap, n_seen = spans(keys[row]), 0
        for at in range(row * block.n_trees, (row + 1) * block.n_trees):
            for i in range(neighbours.starts[at], neighbours.stops[at]):
                seen[n_seen] = other = neighbours.rows[i]  # Kept by moving on: no branch.
                n_seen += counts[other] == 0
                counts[other] += 1
        if n_seen < len(heap):  # The first rows fill a short list.
            for other in range(len(heap)):
                seen[n_seen] = other
                n_seen += counts[other] == 0
        for i in range(n_seen):
            key = np.int64(counts[seen[i]]) << _ROW_BITS | _LAST_ROW - seen[i]
            if key > heap[0]:
                _replace_least(heap, key)
            counts[seen[i]] = 0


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
