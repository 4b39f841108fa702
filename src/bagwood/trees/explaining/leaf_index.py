"""An index from a forest's nodes to the rows of a table that reach them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel
from ..._compiled.spans import Span, spans
from ...bagging import RowLists, Threads
from ..forest import Forest, Table
from ..layout import RawTrees

Indices = NDArray[np.intp]

# A node's rows are ``start:stop`` of its tree's list. Its parent is numbered within the tree.
_EXTENT = np.dtype([("start", np.int32), ("stop", np.int32), ("parent", np.int32)])
_WALKS_PER_BLOCK = 2**20
_VISITS_PER_BLOCK = 2**26  # Soon done, so that Ctrl-C is heard.
_TREES_SAMPLED = 8
_ROWS_WORTH_SORTING = 256
LARGE_LEAF = 32  # From this size on, finding the rows that reach the same leaves saves time.


class Neighbours(NamedTuple):
    """For a block of new rows by trees, the indexed rows nearby: ``rows[starts[i]:stops[i]]``."""

    rows: Span
    starts: Span
    stops: Span
    n_trees: int


@dataclass(frozen=True, eq=False)
class LeafIndex:
    """Which rows of a table reach each node.

    Attributes
    ----------
    rows : array of int32
        Trees by rows: for each tree, all rows from its leftmost leaf to its rightmost. So the
        rows under any node lie side by side.
    extents : array
        For each node of the forest, where those rows lie, and its parent.
    node_starts : array of int
        Where each tree's nodes start, and then the end.
    """

    rows: NDArray[np.int32]
    extents: NDArray[Any]
    node_starts: NDArray[np.int64]

    @classmethod
    def of(cls, forest: Forest, X: Table, rows: Indices, threads: Threads) -> "LeafIndex":
        """Send these rows down all trees. From here on, a row is known by its place in ``rows``."""
        in_table_order = np.argsort(rows)  # Walked so, for the cache's sake.
        # Pooling may take part of a leaf, which must be a fair sample of it.
        shuffle = np.random.default_rng(0).permutation(len(rows))

        def route(trees: slice) -> tuple[NDArray[Any], NDArray[Any]]:
            part = forest[trees]
            leaves = part.leaves_of_lists(X, RowLists.join([rows[in_table_order]] * len(part)))
            places = np.broadcast_to(in_table_order[shuffle], (len(part), len(rows)))
            return places, leaves.reshape(len(part), -1).take(shuffle, axis=1)

        return cls._build(forest, len(rows), route, threads)

    @classmethod
    def from_leaves(cls, forest: Forest, rows: NDArray[Any], sizes: NDArray[Any]) -> "LeafIndex":
        """The inverse of `by_leaf`. Each tree's sizes must add up to the number of rows."""
        size_of_node = np.zeros(len(forest.nodes), np.int64)
        size_of_node[forest.nodes["skip"] == 0] = sizes

        def route(trees: slice) -> tuple[NDArray[Any], NDArray[Any]]:
            counts = size_of_node[forest.node_starts[trees.start] : forest.node_starts[trees.stop]]
            return rows[trees], np.arange(len(counts)).repeat(counts).reshape(-1, rows.shape[1])

        return cls._build(forest, rows.shape[1], route, Threads(1))

    @classmethod
    def _build(
        cls, forest: Forest, n_rows: int, route: Callable[[slice], Any], threads: Threads
    ) -> "LeafIndex":
        """``route`` gives, for some trees, their rows and the leaves that those reach."""
        listed = np.empty((len(forest), n_rows), np.int32)
        extents = np.zeros(len(forest.nodes), _EXTENT)

        def run(trees: slice) -> None:
            rows, leaves = route(trees)
            rows, first = np.array(rows, np.int32, order="C"), forest.node_starts[trees.start]
            _sort_by_leaf(forest[trees].trees, rows, leaves, listed[trees], extents[first:])

        size = min(_WALKS_PER_BLOCK // 8 // n_rows, len(forest) // threads.n_workers)
        threads.map_blocks(run, len(forest), max(1, size))
        return cls(listed, extents, np.array(forest.node_starts))

    def by_leaf(self, forest: Forest) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Each tree's rows with its leaves in the order of their numbers, and their sizes."""
        is_leaf, rows = forest.nodes["skip"] == 0, np.empty_like(self.rows)
        sizes = (self.extents["stop"] - self.extents["start"]) * is_leaf
        for tree, nodes in enumerate(map(slice, self.node_starts, self.node_starts[1:])):
            moves = self.extents["stop"][nodes] - sizes[nodes].cumsum()
            rows[tree] = self.rows[tree, np.arange(rows.shape[1]) + moves.repeat(sizes[nodes])]
        return rows, sizes[is_leaf]

    def subset(self, kept: NDArray[np.bool_], n_trees: int) -> "LeafIndex":
        """The index of the marked rows, which keep their numbers, in the first trees."""
        starts = self.node_starts[: n_trees + 1]
        rows = np.empty((n_trees, np.count_nonzero(kept)), np.int32)
        subset = LeafIndex(rows, self.extents[: starts[-1]].copy(), starts)
        _filter_rows(
            self.rows, kept, starts, np.zeros(len(kept) + 1, np.int32), rows, subset.extents
        )
        return subset

    @cached_property
    def leaf_size(self) -> float:
        """How many rows share a row's leaf, itself included: the mean over some trees."""
        starts = self.node_starts[: _TREES_SAMPLED + 1]
        extents = self.extents[: starts[-1]]
        sizes = (extents["stop"] - extents["start"]).astype(np.float64)
        parents = extents["parent"] + starts[:-1].repeat(np.diff(starts))
        sizes[np.delete(parents, starts[:-1])] = 0
        return float(sizes @ sizes / self.rows[:_TREES_SAMPLED].size)

    def neighbours(self, leaves: NDArray[np.intp], pool_size: int = 0) -> Neighbours:
        """The rows in these leaves (trees by new rows; -1 for none), widened to ``pool_size``."""
        starts, stops = np.zeros((2, leaves.size), np.int64)
        found = Neighbours(self.rows, starts, stops, len(leaves))
        _look_up(leaves, self.node_starts, self.extents, pool_size, found)
        return found

    def map_neighbours(
        self,
        task: Callable[[Neighbours], NDArray[Any]],
        forest: Forest,
        X: Table,
        threads: Threads,
        pool_size: int = 0,
    ) -> NDArray[Any]:
        """What a task makes of each row's neighbours. Rows that have the same share one answer."""
        firsts, copies = np.arange(X.shape[0]), np.arange(X.shape[0])
        if self.leaf_size >= LARGE_LEAF:
            copies = number_cells(forest, X, threads)
            firsts = np.unique(copies, return_index=True)[1]

        if len(firsts) >= _ROWS_WORTH_SORTING:  # Rows that are alike find neighbours in the cache.
            leaves = forest[:2].apply(X, threads.n_workers)[:, firsts]
            order = (leaves[0] * forest.n_nodes + leaves[-1]).argsort()
            places = np.empty_like(order)
            places[order] = np.arange(len(order))
            firsts, copies = firsts[order], places[copies]

        def run(block: slice) -> NDArray[Any]:
            if not X.shape[0]:
                return task(self.neighbours(np.empty((len(forest), 0), np.intp)))
            return task(self.neighbours(forest.apply(X[firsts[block]]), pool_size))

        walks = min(_WALKS_PER_BLOCK, _VISITS_PER_BLOCK / max(self.leaf_size, pool_size))
        size = min(int(walks) // len(forest), max(64, -(-len(firsts) // threads.n_workers)))
        return np.concatenate(threads.map_blocks(run, max(len(firsts), 1), max(1, size)))[copies]


def number_cells(forest: Forest, X: Table, threads: Threads) -> Indices:
    """Each row's cell, from 0. Rows are in one cell if they reach the same leaf in every tree."""
    import pandas as pd

    cells, step = np.zeros(X.shape[0], np.intp), max(1, _WALKS_PER_BLOCK // max(X.shape[0], 1))
    for first in range(0, len(forest) if X.shape[0] else 0, step):
        for leaves in forest[first : first + step].apply(X, threads.n_workers):
            cells = pd.factorize(leaves * X.shape[0] + cells)[0]
        if cells.max() == X.shape[0] - 1:  # No two rows are together any more.
            break
    return cells


@kernel
def _sort_by_leaf(trees: RawTrees, rows: Any, leaves: Any, listed: Any, extents: Span) -> None:
    """A counting sort for each tree. A node's ``stop`` is its size at first, and then a cursor."""
    nodes, extent = spans(trees.nodes), spans(extents)
    for tree in range(len(listed)):
        root, end = trees.node_starts[tree], trees.node_starts[tree + 1]
        for leaf in leaves[tree]:
            extent[leaf].stop += 1
        for node in range(end - 1, root - 1, -1):  # Children come after their parents.
            left = node + np.int64(nodes[node].skip)
            if left != node:
                extent[node].stop = extent[left].stop + extent[left + 1].stop
        for node in range(root, end):
            left, start = node + np.int64(nodes[node].skip), extent[node].start
            if left == node:
                extent[node].stop = start
            else:
                extent[node].stop += start
                extent[left].start, extent[left + 1].start = start, start + extent[left].stop
                extent[left].parent = extent[left + 1].parent = node - root
        for i, leaf in enumerate(leaves[tree]):
            listed[tree, extent[leaf].stop] = rows[tree, i]
            extent[leaf].stop += 1


@kernel
def _filter_rows(
    rows: Any, kept: Span, node_starts: Span, n_before: Span, filtered: Any, extents: Span
) -> None:
    """Copy the kept rows, and move the extents by how many are kept before each place."""
    is_kept, before, extent = spans(kept), spans(n_before), spans(extents)
    for tree in range(len(filtered)):
        source, target = spans(rows[tree]), spans(filtered[tree])
        for i in range(len(source)):
            if is_kept[source[i]]:
                target[before[i]] = source[i]
            before[i + 1] = before[i] + is_kept[source[i]]
        for node in range(node_starts[tree], node_starts[tree + 1]):
            extent[node].start = before[extent[node].start]
            extent[node].stop = before[extent[node].stop]


@kernel
def _look_up(leaves: Any, node_starts: Span, extents: Span, pool_size: int, found: Any) -> None:
    starts, stops = spans(found.starts), spans(found.stops)
    for tree in range(found.n_trees):
        offset, extent = tree * found.rows.shape[1], spans(extents)[node_starts[tree] :]
        for row, leaf in enumerate(leaves[tree]):
            if leaf >= 0:
                start, stop = _pool(extent, leaf, pool_size)
                at = row * found.n_trees + tree
                starts[at], stops[at] = offset + start, offset + stop


@inline
def _pool(extent: Span, leaf: int, pool_size: int) -> tuple[Any, Any]:
    """A leaf's rows or, if too few, those around them in the first ancestor that has enough.

    All of that ancestor's rows could be most of the table, if the leaf was split off early.
    """
    node = leaf
    while node and extent[node].stop - extent[node].start < pool_size:
        node = extent[node].parent
    first, last = np.int64(extent[node].start), np.int64(extent[node].stop)
    if node == leaf or last - first <= pool_size:
        return first, last
    centred = (np.int64(extent[leaf].start) + extent[leaf].stop - pool_size + (leaf & 1)) // 2
    start = min(max(centred, first), last - pool_size)
    return start, start + pool_size
