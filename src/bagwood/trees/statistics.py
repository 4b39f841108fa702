"""Every node's rows, weight, prediction and impurity, worked out from the leaves on demand."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from .._compiled.spans import Span, spans
from .class_impurities import class_impurities
from .criteria import CRITERIA, class_impurity, target_gain
from .forest import Forest
from .layout import RawTrees
from .node_notes import as_outputs, count_values
from .predicting.traversal import add_leaf

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

_FEW_CLASSES = 12  # Up to here a table of nodes by classes is the quicker way to impurities.


@dataclass(frozen=True, eq=False)
class NodeStatistics:
    """Arrays with an item for each node of a forest, in the order of its ``nodes``.

    They are far larger than the trees, so take a few trees at a time. Those of nodes by outputs
    are worked out only if they are read, since with many classes they dwarf the rest.
    """

    _forest: Forest
    _splits: Integers  # Kernels loop over these, since to test each node would be a wild branch.
    _leaves: Integers
    depth: Integers
    rows: Integers  # Distinct training rows.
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
        return self.averaged_upward(means)

    def averaged_upward(self, outputs: Floats) -> Floats:
        """These nodes by outputs, with each split's set to the weighted mean of its leaves'."""
        _average_upward(self._forest.trees, self._splits, self.weight, outputs)
        return outputs

    @cached_property
    def _impurity_and_gain(self) -> tuple[Floats, Floats]:
        forest, notes = self._forest, self._forest.notes
        formula = CRITERIA[forest.criterion].formula
        impurity, gain = np.zeros((2, forest.n_nodes))
        means = np.empty((0, 0)) if forest.n_classes > _FEW_CLASSES else self._means
        if not means.size:
            impurity = class_impurities(forest, self._leaves, self.depth, self.weight)
        elif forest.n_classes:
            _sum_classes(formula, means, impurity)
        else:
            impurity[self._leaves[notes.rows > 1]] = notes.deviations.astype(np.float64) ** 2
        _find_gains(forest.trees, self._splits, formula, self.weight, means, impurity, gain)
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
    splits, weight = _splits_of(forest), np.zeros(forest.n_nodes)
    leaves, (depth, rows) = _order_leaves(forest, splits), np.zeros((2, forest.n_nodes), np.int64)
    rows[leaves], weight[leaves] = forest.notes.rows, forest.notes.weights
    _sum_sizes(forest.trees, splits, depth, rows, weight)
    return NodeStatistics(forest, splits, leaves, depth, rows, weight)


def leaf_predictions(forest: Forest) -> Floats:
    """Nodes by outputs; 0 in a split."""
    values = np.zeros((forest.n_nodes, forest.n_outputs))
    _write_predictions(forest.trees, np.flatnonzero(forest.nodes["skip"] == 0), values)
    return values


def leaves_in_order(forest: Forest) -> Integers:
    """The leaves' indices among the nodes, in the order of the forest's notes."""
    return _order_leaves(forest, _splits_of(forest))


def _splits_of(forest: Forest) -> Integers:
    return np.flatnonzero(forest.nodes["skip"] > 0)


def _order_leaves(forest: Forest, splits: Integers) -> Integers:
    order = np.empty(forest.n_nodes - len(splits), np.int64)
    _list_leaves(forest.trees, splits, np.ones(forest.n_nodes, np.int64), order)
    return order


@kernel
def _list_leaves(forest: RawTrees, all_splits: Span, ones: Span, order: Span) -> None:
    """A node's number is at first the count of its leaves, and then the place of the leftmost."""
    trees, splits, numbers = spans(forest), spans(all_splits), spans(ones)
    for i in range(len(splits) - 1, -1, -1):  # Children come after their parents.
        left = splits[i] + trees.nodes[splits[i]].skip
        numbers[splits[i]] = numbers[left] + numbers[left + 1]
    for tree in range(len(trees.node_starts) - 1):
        numbers[trees.node_starts[tree]] = (trees.node_starts[tree] + tree) // 2
    for i in range(len(splits)):
        left, first = splits[i] + trees.nodes[splits[i]].skip, numbers[splits[i]]
        numbers[left], numbers[left + 1] = first, first + numbers[left]
    for at in range(len(numbers)):  # Of the nodes that begin at a place, the leaf is the last.
        spans(order)[numbers[at]] = at


@kernel
def _write_predictions(forest: RawTrees, leaves: Span, values: Any) -> None:
    trees, tree = spans(forest), 0
    for at in leaves:
        tree += at >= trees.node_starts[tree + 1]
        add_leaf(trees, tree, at, False, spans(values)[at * trees.n_outputs :])


@kernel
def _sum_sizes(trees: RawTrees, splits: Span, depths: Span, counts: Span, weights: Span) -> None:
    nodes, depth, rows, weight = spans(trees.nodes), spans(depths), spans(counts), spans(weights)
    for at in splits:
        left = at + nodes[at].skip
        depth[left] = depth[left + 1] = depth[at] + 1
    for at in splits[::-1]:
        left = at + nodes[at].skip
        rows[at], weight[at] = rows[left] + rows[left + 1], weight[left] + weight[left + 1]


@kernel
def _average_upward(trees: RawTrees, splits: Span, weight: Span, means: Any) -> None:
    for at in splits[::-1]:
        left = at + trees.nodes[at].skip
        share = weight[left + 1] / weight[at]
        for i in range(trees.n_outputs):
            means[at, i] = means[left, i] + share * (means[left + 1, i] - means[left, i])


@kernel
def _sum_classes(formula: int, shares: Any, impurity: Span) -> None:
    for at in range(len(impurity)):
        for k in range(shares.shape[1]):
            impurity[at] += class_impurity(formula, shares[at, k])


@kernel
def _find_gains(
    trees: RawTrees,
    splits: Span,
    formula: int,
    weight: Span,
    means: Any,
    impurity: Span,
    gain: Span,
) -> None:
    """For classes, from all impurities. For numbers, from means, which give splits' impurities."""
    for at in splits[::-1]:
        left, between = at + trees.nodes[at].skip, 0.0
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
