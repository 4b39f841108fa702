"""Every node's rows, weight, prediction and impurity, worked out from the leaves on demand."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from .._compiled.spans import Span, spans
from .class_impurities import class_impurities
from .criteria import CRITERIA, target_gain
from .forest import Forest
from .layout import RawTrees
from .node_notes import as_outputs, count_values
from .predicting.traversal import add_leaf

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class NodeStatistics:
    """Arrays with an item for each node of a forest, in the order of its ``nodes``.

    They are far larger than the trees, so take a few trees at a time. Those of nodes by outputs
    are worked out only if they are read, since with many classes they dwarf the rest.
    """

    _forest: Forest
    _leaves: NDArray[np.int64]
    depth: NDArray[np.int64]
    rows: NDArray[np.int64]  # Distinct training rows.
    weight: Floats

    @cached_property
    def value(self) -> Floats:
        """Nodes by outputs: what each predicts, or would as a leaf."""
        forest, noted = self._forest, self._noted_values
        if noted is None and not forest.notes.offsets.size:
            return self._means
        of_splits = self._means if noted is None else np.where(np.isnan(noted), self._means, noted)
        return np.where(forest.nodes["skip"][:, None] > 0, of_splits, leaf_predictions(forest))

    @cached_property
    def observed(self) -> Floats:
        """Nodes by outputs: their rows' own shares or means; for absolute error, the value."""
        if (noted := self._noted_impurities) is None:
            return self._means
        return np.where(np.isnan(noted)[:, None], self._means, self.value)

    @property
    def impurity(self) -> Floats:
        """As scikit-learn has it: entropy in bits, and targets averaged."""
        return self._impurity_and_gain[0]

    @property
    def gain(self) -> Floats:
        """The fall in weight times impurity; 0 in a leaf."""
        return self._impurity_and_gain[1]

    @cached_property
    def _means(self) -> Floats:
        """Impurities and gains come from the rows' means, whatever is predicted."""
        forest, noted = self._forest, self._noted_values
        means = leaf_predictions(forest)
        if forest.notes.offsets.size:
            means[self._leaves[forest.notes.rows > 1]] += forest.notes.offsets
        if noted is not None:
            np.copyto(means, noted, where=~np.isnan(noted))
        average_upward(forest.trees, self.weight, means)
        return means

    @cached_property
    def _impurity_and_gain(self) -> tuple[Floats, Floats]:
        forest, notes = self._forest, self._forest.notes
        formula = CRITERIA[forest.criterion].formula
        impurity, gain = np.zeros((2, forest.n_nodes))
        leaves_tell_all = forest.n_classes and forest.node_notes is None
        means = np.empty((0, 0)) if leaves_tell_all else self._means
        if forest.n_classes:
            impurity = class_impurities(forest, self._leaves, self.depth, self.weight, means)
        else:
            impurity[self._leaves[notes.rows > 1]] = notes.deviations.astype(np.float64) ** 2
        _find_gains(forest.trees, formula, self.weight, means, impurity, gain)
        if (noted := self._noted_impurities) is not None:  # Absolute errors take their place.
            known, skip = np.flatnonzero(~np.isnan(noted)), forest.nodes["skip"]
            impurity[known] = noted[known]
            splits, risks = known[skip[known] > 0], self.weight * impurity
            left = splits + skip[splits]
            gain[splits] = np.maximum(risks[splits] - risks[left] - risks[left + 1], 0)
        return impurity, gain

    @property
    def _noted_values(self) -> Floats | None:
        notes, n_classes = self._forest.node_notes, self._forest.n_classes
        n_values = count_values(n_classes, self._forest.n_outputs)
        return None if notes is None else as_outputs(notes[:, :n_values], n_classes)

    @property
    def _noted_impurities(self) -> Floats | None:
        notes = self._forest.node_notes
        n_values = count_values(self._forest.n_classes, self._forest.n_outputs)
        return None if notes is None or notes.shape[1] == n_values else notes[:, n_values]


def node_statistics(forest: Forest) -> NodeStatistics:
    """The statistics of all nodes."""
    leaves, weight = leaves_in_order(forest), np.zeros(forest.n_nodes)
    depth, rows = np.zeros((2, forest.n_nodes), np.int64)
    rows[leaves], weight[leaves] = forest.notes.rows, forest.notes.weights
    _sum_sizes(forest.trees, depth, rows, weight)
    return NodeStatistics(forest, leaves, depth, rows, weight)


def leaf_predictions(forest: Forest) -> NDArray[np.float64]:
    """Nodes by outputs; 0 in a split."""
    values = np.zeros((forest.n_nodes, forest.n_outputs))
    _write_predictions(forest.trees, values)
    return values


def leaves_in_order(forest: Forest) -> NDArray[np.int64]:
    """The leaves' indices among the nodes, in the order of the forest's notes."""
    order = np.empty((forest.n_nodes + len(forest)) // 2, np.int64)
    _list_leaves(forest.trees, order)
    return order


@kernel
def _list_leaves(trees: RawTrees, order: Span) -> None:
    """Walk depth first. Nodes to visit wait at the end of ``order``, in their leaves' room."""
    n_listed = 0
    for tree in range(len(trees.node_starts) - 1):
        order[-1], n_waiting = trees.node_starts[tree], 1
        while n_waiting:
            at = order[-n_waiting]
            n_waiting -= 1
            while trees.nodes[at].skip:
                at, n_waiting = at + trees.nodes[at].skip, n_waiting + 1
                order[-n_waiting] = at + 1
            order[n_listed] = at
            n_listed += 1


@kernel
def _write_predictions(trees: RawTrees, values: Span) -> None:
    for tree in range(len(trees.node_starts) - 1):
        for at in range(trees.node_starts[tree], trees.node_starts[tree + 1]):
            if not trees.nodes[at].skip:
                add_leaf(spans(trees), tree, at, False, spans(values[at]))


@kernel
def _sum_sizes(trees: RawTrees, depth: Span, rows: Span, weight: Span) -> None:
    nodes = trees.nodes
    for at in range(len(nodes)):
        left = at + nodes[at].skip
        if left != at:
            depth[left] = depth[left + 1] = depth[at] + 1
    for at in range(len(nodes) - 1, -1, -1):  # Children come after their parents.
        left = at + nodes[at].skip
        if left != at:
            rows[at], weight[at] = rows[left] + rows[left + 1], weight[left] + weight[left + 1]


@kernel
def average_upward(trees: RawTrees, weight: Span, means: Any) -> None:
    """Give each split the weighted mean of its leaves' outputs."""
    for at in range(len(weight) - 1, -1, -1):
        left = at + trees.nodes[at].skip
        if left != at:
            share = weight[left + 1] / weight[at]
            for i in range(trees.n_outputs):
                means[at, i] = means[left, i] + share * (means[left + 1, i] - means[left, i])


@kernel
def _find_gains(
    trees: RawTrees, formula: int, weight: Span, means: Any, impurity: Span, gain: Span
) -> None:
    """For classes, from all impurities. For numbers, from means, which give splits' impurities."""
    for at in range(len(weight) - 1, -1, -1):
        left, between = at + trees.nodes[at].skip, 0.0
        if left == at:
            continue
        right, share = left + 1, weight[left + 1] / weight[at]
        within = (1 - share) * impurity[left] + share * impurity[right]
        if trees.n_classes:
            between = max(impurity[at] - within, 0.0)
        else:
            for i in range(trees.n_outputs):
                between += (
                    target_gain(formula, means[left, i], means[right, i], share) / trees.n_outputs
                )
            impurity[at] = within + between
        gain[at] = weight[at] * between
