"""Fitted trees, as plain arrays."""

import math
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled.matrix import as_matrix
from ..bagging import LeftOut, Outputs, RowLists, Threads
from .joining import Appender
from .layout import NODE, RawTrees, some_trees
from .leaf_notes import LeafNotes
from .node_notes import join_node_notes
from .predicting.dense import FEW_ROWS, DenseWalker
from .predicting.sparse_walking import parties_for, route_sparse_lists, traverse_sparse
from .predicting.traversal import LEAVES, MEAN, MEMBERS, VOTE, read_leaves

Table = Any  # A contiguous or CSR matrix of float32 or float64, encoded as the training table was.

_SECONDS_PER_WALK = 1e-8
_WALKS_PER_BLOCK = 2**23  # Soon done, so that Ctrl-C is heard.
_OUTPUTS_PER_BLOCK = 2**21  # A block holds them twice.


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
    def join(parts: Iterable["Forest"], n_threads: int = 1, n_trees: int = 0) -> "Forest":
        """Forests as one. Each is let go once copied, so the trees are never held twice.

        ``n_trees`` is how many there will be, if that is known.
        """
        node_starts, pool_starts, notes = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)], []
        n_orders, node_notes, n_nodes = sys.maxsize, [], []
        with ThreadPoolExecutor(n_threads, thread_name_prefix="bagwood") as helpers:
            nodes, pool = Appender(helpers, n_threads - 1), Appender(helpers, n_threads - 1)
            for part in parts:
                nodes.add(part.nodes, n_trees / max(len(part), 1))
                pool.add(part.pool, n_trees / max(len(part), 1))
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
        leaves, matrix = np.empty(len(lists.rows), np.int64), as_matrix(X)
        if not isinstance(X, np.ndarray):
            route_sparse_lists(self.trees, matrix, lists, parties_for(X), leaves)
            return leaves
        for tree, root in enumerate(self.node_starts[:-1]):
            leaves[lists.span(tree)] = root + self._dense.leaves(tree, matrix, lists.of(tree))
        return leaves

    def predict_lists(self, X: Table, lists: RowLists) -> Outputs:
        """Each tree's predictions for its own list of rows."""
        fields = self.nodes["value"][self.leaves_of_lists(X, lists)]
        return self._read_leaves(self.trees, fields, lists.starts)

    def arrange(self, X: Table, rows: slice) -> NDArray[np.int64]:
        """These rows' numbers, in an order in which they are soon predicted."""
        numbers = np.arange(rows.start, rows.stop)
        dense = isinstance(X, np.ndarray)
        return numbers[self._dense.order(as_matrix(X), numbers)] if dense else numbers

    def predict_left_out(self, X: Table, left_out: LeftOut) -> Outputs:
        """Some trees' predictions for those of some rows that each left out."""
        members, rows, words, lists = left_out
        trees = some_trees(self.trees, members)
        if isinstance(X, np.ndarray):
            fields = self._dense.chosen(trees, as_matrix(X), rows, words, lists.starts)
        else:
            leaves, listed = np.empty(len(lists.rows), np.int64), rows[lists.rows].astype(np.int32)
            lists = lists._replace(rows=listed)
            route_sparse_lists(trees, as_matrix(X), lists, parties_for(X), leaves)
            fields = self.nodes["value"][leaves]
        return self._read_leaves(trees, fields, lists.starts)

    def _read_leaves(self, trees: RawTrees, fields: NDArray[Any], starts: NDArray[Any]) -> Outputs:
        if self.n_outputs == 1 and not self.n_classes:
            return Outputs(fields[:, None])
        values = np.zeros((np.count_nonzero(fields >= self.n_classes), self.n_outputs))
        if not len(values):
            return Outputs(values, fields.astype(np.int32))
        classes = np.empty(len(fields) if self.n_classes else 0, np.int32)
        read_leaves(trees, fields, starts, classes, values)
        return Outputs(values, classes)

    def _traverse(
        self, X: Table, mode: int, output: NDArray[Any], n_jobs: int | None
    ) -> NDArray[Any]:
        n_rows, n_features = X.shape
        if n_features != self.n_features:
            raise ValueError(f"X has {n_features} columns, but the trees read {self.n_features}.")
        matrix, dense = as_matrix(X), isinstance(X, np.ndarray)
        if dense and n_rows <= FEW_ROWS:
            self._dense.send_few(matrix, n_rows, mode, output)
            return output

        def run(rows: slice) -> None:
            if dense:
                self._dense.send_block(matrix, rows, mode, output)
            else:
                scratch = parties_for(X)
                traverse_sparse(self.trees, matrix, rows.start, rows.stop, mode, scratch, output)

        if n_walks := n_rows * len(self):
            threads = Threads.for_work(n_jobs, n_walks * _SECONDS_PER_WALK)
            work = max(n_walks / _WALKS_PER_BLOCK, output.size / _OUTPUTS_PER_BLOCK)
            n_blocks = threads.n_workers * math.ceil(work / threads.n_workers)
            threads.map_blocks(run, n_rows, math.ceil(n_rows / n_blocks))
        return output

    @cached_property
    def _dense(self) -> DenseWalker:
        return DenseWalker(self.trees)
