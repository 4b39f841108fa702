"""Fitted trees, as plain arrays."""

import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import compiled_for
from .._compiled.matrix import as_matrix
from ..bagging import Outputs, RowLists, Threads, count_threads
from .layout import NODE, RawTrees
from .leaf_notes import LeafNotes
from .node_notes import join_node_notes
from .predicting.sparse_walking import parties_for, route_sparse_lists, traverse_sparse
from .predicting.staging import stage_room
from .predicting.traversal import LEAVES, MEAN, MEMBERS, VOTE, read_leaves, route_lists, traverse
from .predicting.walking import WALKERS, scratch_for

Table = Any  # A contiguous or CSR matrix of float32 or float64, encoded as the training table was.

_WALKS_WORTH_THREADS = 2**15
_WALKS_PER_BLOCK = 2**22  # Soon done, so that Ctrl-C is heard.
_FEW_ROWS = 16
_CELLS_PER_STRIP = 2**16  # A strip of rows stays in the cache while all trees pass,
_MOST_CELLS = 2**20  # unless the trees are so large that fetching them less often matters more.


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """One or more trees, end to end. ``layout`` explains the arrays; a slice is a forest too."""

    nodes: NDArray[Any]
    node_starts: NDArray[np.int64]
    pool: NDArray[np.float64]
    pool_starts: NDArray[np.int64]
    notes: LeafNotes
    n_features: int
    n_classes: int
    n_outputs: int
    n_orders: int
    criterion: str
    node_notes: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.node_starts) - 1

    @property
    def n_nodes(self) -> int:
        """Of all trees."""
        return len(self.nodes)

    @property
    def n_leaves(self) -> int:
        """Of all trees."""
        return len(self.notes.rows)

    @property
    def nbytes(self) -> int:
        """The memory that the trees take."""
        arrays = self.nodes, self.node_starts, self.pool, self.pool_starts, *self.notes
        return sum(array.nbytes for array in (*arrays, self.node_notes) if array is not None)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getitem__(self, trees: slice) -> "Forest":
        first, stop, _ = trees.indices(len(self))
        nodes, pool, leaves, several = (
            slice(starts[first], starts[stop])
            for starts in (self.node_starts, self.pool_starts, *self._note_starts)
        )
        rows, weights, deviations, offsets = self.notes
        return replace(
            self,
            nodes=self.nodes[nodes],
            node_starts=self.node_starts[first : stop + 1] - nodes.start,
            pool=self.pool[pool],
            pool_starts=self.pool_starts[first : stop + 1] - pool.start,
            notes=LeafNotes(rows[leaves], weights[leaves], deviations[several], offsets[several]),
            node_notes=None if self.node_notes is None else self.node_notes[nodes],
        )

    @cached_property
    def _note_starts(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Where each tree starts among the leaves, and among the leaves of several rows."""
        leaf_starts = (self.node_starts + np.arange(len(self) + 1)) // 2
        several = np.add.reduceat(self.notes.rows > 1, leaf_starts[:-1], dtype=np.int64)
        return leaf_starts, np.append(0, several.cumsum())

    @staticmethod
    def join(parts: Iterable["Forest"]) -> "Forest":
        """Forests as one. Each is let go once copied, so the trees are never held twice."""
        nodes, pool = _Appender(), _Appender()
        node_starts, pool_starts, notes = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)], []
        n_orders, node_notes, n_nodes = sys.maxsize, [], []
        for part in parts:
            nodes.add(part.nodes)
            pool.add(part.pool)
            node_starts.append(part.node_starts[1:] + node_starts[-1][-1])
            pool_starts.append(part.pool_starts[1:] + pool_starts[-1][-1])
            notes.append(part.notes)
            node_notes.append(part.node_notes)
            n_nodes.append(part.n_nodes)
            n_orders = min(n_orders, part.n_orders)
        return replace(
            part,
            nodes=nodes.finish().view(NODE),
            node_starts=np.concatenate(node_starts),
            pool=pool.finish().view(np.float64),
            pool_starts=np.concatenate(pool_starts),
            notes=LeafNotes.join(notes),
            n_orders=n_orders,
            node_notes=join_node_notes(node_notes, n_nodes),
        )

    @cached_property
    def trees(self) -> RawTrees:
        """The forest as kernels take it."""
        arrays = [a.view() for a in (self.nodes, self.node_starts, self.pool, self.pool_starts)]
        for array in arrays:  # So that a memory-mapped forest is no new type to compile for.
            array.flags.writeable = False
        return RawTrees(*arrays, self.n_features, self.n_classes, self.n_outputs, self.n_orders)  # type: ignore[call-arg,arg-type]

    def predict(self, X: Table, n_jobs: int | None = 1, *, votes: bool = False) -> NDArray[Any]:
        """The mean of the trees' predictions, or of their votes: rows by outputs."""
        output = np.zeros((1, X.shape[0], self.n_outputs))
        return self._traverse(X, VOTE if votes else MEAN, output, n_jobs)[0]  # type: ignore[no-any-return]

    def predict_members(self, X: Table, n_jobs: int | None = 1) -> NDArray[Any]:
        """Each tree's predictions: trees by rows by outputs."""
        output = np.zeros((len(self), X.shape[0], self.n_outputs))
        return self._traverse(X, MEMBERS, output, n_jobs)

    def apply(self, X: Table, n_jobs: int | None = 1) -> NDArray[np.intp]:
        """The leaf that each row reaches, numbered within its tree: trees by rows."""
        leaves = self._traverse(X, LEAVES, np.zeros((len(self), X.shape[0], 1)), n_jobs)
        return leaves[..., 0].astype(np.intp)

    def leaves_of_lists(self, X: Table, lists: RowLists) -> NDArray[np.int64]:
        """For each tree's own list of rows, the leaves reached, as indices of ``nodes``."""
        leaves, room = np.empty(len(lists.rows), np.int64), stage_room(self.trees, 1)
        if isinstance(X, np.ndarray):
            route_lists(self.trees, as_matrix(X), lists, room, scratch_for(WALKERS, room), leaves)
        else:
            route_sparse_lists(self.trees, as_matrix(X), lists, parties_for(X), leaves)
        return leaves

    def predict_lists(self, X: Table, lists: RowLists) -> Outputs:
        """Each tree's predictions for its own list of rows."""
        leaves = self.leaves_of_lists(X, lists)
        classes = np.empty(len(leaves) if self.n_classes else 0, np.int32)
        values = np.zeros((len(leaves), self.n_outputs))  # Pure leaves leave it untouched.
        return Outputs(
            values[: read_leaves(self.trees, leaves, lists.starts, classes, values)], classes
        )

    def _traverse(
        self, X: Table, mode: int, output: NDArray[Any], n_jobs: int | None
    ) -> NDArray[Any]:
        n_rows, n_features = X.shape
        if n_features != self.n_features:
            raise ValueError(f"X has {n_features} columns, but the trees read {self.n_features}.")
        matrix, n_trees = as_matrix(X), len(self.node_starts) - 1
        if not isinstance(X, np.ndarray):

            def run_sparse(rows: slice) -> None:
                scratch = parties_for(X)
                traverse_sparse(self.trees, matrix, rows.start, rows.stop, mode, scratch, output)

            self._map_rows(run_sparse, n_rows, n_jobs)
            return output
        # Staged orders mean one tree at a time, which takes more rows to keep the walkers busy.
        room = self._stage_room if n_rows > _FEW_ROWS or not self.n_orders else 0
        if n_rows <= _FEW_ROWS:
            scratch = scratch_for(n_rows + 1, room)
            self._kernel(self.trees, matrix, 0, n_rows, mode, n_rows + 1, room, scratch, output)
            return output
        width = max(n_features, room // 2)
        cells = min(max(_CELLS_PER_STRIP, width * len(self.nodes) // (8 * n_trees)), _MOST_CELLS)
        height = min(n_rows, WALKERS * max(1, cells // (WALKERS * width)))

        def run(rows: slice) -> None:
            scratch = scratch_for(height, room)
            traverse(self.trees, matrix, rows.start, rows.stop, mode, height, room, scratch, output)

        self._map_rows(run, n_rows, n_jobs)
        return output

    def _map_rows(self, run: Callable[[slice], None], n_rows: int, n_jobs: int | None) -> None:
        if n_walks := n_rows * len(self):
            n_threads = count_threads(n_jobs) if n_walks > _WALKS_WORTH_THREADS else 1
            n_rounds = math.ceil(n_walks / (n_threads * _WALKS_PER_BLOCK))
            Threads(n_threads).map_blocks(run, n_rows, math.ceil(n_rows / (n_threads * n_rounds)))

    @cached_property
    def _kernel(self) -> Callable[..., None]:
        """``traverse`` without Numba's look at the types, which takes as long as one row does."""
        matrix, output = as_matrix(np.empty((0, 0))), np.empty((0, 0, 0))
        return compiled_for(traverse, self.trees, matrix, 0, 0, 0, 0, 0, scratch_for(0, 0), output)

    @cached_property
    def _stage_room(self) -> int:
        return stage_room(self.trees, len(self))


class _Appender:
    """Bytes that grow at the end, in place. Concatenating would take twice the memory."""

    def __init__(self) -> None:
        self.data, self.size = np.empty(0, np.uint8), 0

    def add(self, more: NDArray[Any]) -> None:
        if not self.size:  # Room costs nothing until used, and in one piece it gets large pages.
            self.data = np.empty(min(512 * more.nbytes, 2**28), np.uint8)
        start, self.size = self.size, self.size + more.nbytes
        if self.size > len(self.data):
            self.data.resize(self.size * 9 // 8, refcheck=False)  # Some systems copy to grow.
        self.data[start : self.size] = more.view(np.uint8)

    def finish(self) -> NDArray[np.uint8]:
        self.data.resize(self.size, refcheck=False)
        return self.data
