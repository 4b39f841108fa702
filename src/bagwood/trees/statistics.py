"""Every node's rows, weight, prediction and impurity, worked out from the leaves on demand."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from .._compiled.spans import Span, spans
from .criteria import CRITERIA, class_impurity, target_gain
from .forest import Forest
from .layout import RawTrees
from .node_notes import as_outputs, count_values
from .predicting.traversal import add_leaf


class NodeStatistics(NamedTuple):
    """For each node of a forest, in the order of its ``nodes``."""

    depth: NDArray[np.int64]
    rows: NDArray[np.int64]  # Distinct training rows.
    weight: NDArray[np.float64]
    value: NDArray[np.float64]  # Nodes by outputs: what each predicts, or would as a leaf.
    observed: NDArray[np.float64]  # Its rows' own shares or means; for absolute error, the value.
    impurity: NDArray[np.float64]  # As scikit-learn has it: entropy in bits, targets averaged.
    gain: NDArray[np.float64]  # The fall in weight times impurity; 0 in a leaf.


def node_statistics(forest: Forest) -> NodeStatistics:
    """The statistics of all nodes. They are far larger than the trees: take a few at a time."""
    n_nodes, notes, leaves = forest.n_nodes, forest.notes, leaves_in_order(forest)
    depth, rows = np.zeros((2, n_nodes), np.int64)
    weight, impurity, gain = np.zeros((3, n_nodes))
    value = leaf_predictions(forest)
    rows[leaves], weight[leaves] = notes.rows, notes.weights
    several = leaves[notes.rows > 1]
    if not forest.n_classes:
        impurity[several] = notes.deviations.astype(np.float64) ** 2
    # Impurities and gains come from the rows' means, whatever is predicted.
    differ = notes.offsets.size or forest.node_notes is not None
    observed = value.copy() if differ else value
    if notes.offsets.size:
        observed[several] += notes.offsets
    is_leaf = (forest.nodes["skip"] == 0)[:, None]
    noted, noted_impurity = _read_node_notes(forest)
    if noted is not None:
        np.copyto(observed, noted, where=is_leaf & ~np.isnan(noted))
    statistics = NodeStatistics(depth, rows, weight, value, observed, impurity, gain)
    _sum_upward(forest.trees, CRITERIA[forest.criterion].formula, statistics)
    if differ:
        np.copyto(value, observed, where=~is_leaf)
    if noted is not None:
        np.copyto(value, noted, where=~is_leaf & ~np.isnan(noted))
    if noted_impurity is not None:
        _take_impurities(forest, noted_impurity, statistics)
    return statistics


def _read_node_notes(forest: Forest) -> tuple[NDArray[Any] | None, NDArray[Any] | None]:
    """The noted values as outputs, and the noted impurities."""
    notes, n_values = forest.node_notes, count_values(forest.n_classes, forest.n_outputs)
    if notes is None:
        return None, None
    impurities = notes[:, n_values] if notes.shape[1] > n_values else None
    return as_outputs(notes[:, :n_values], forest.n_classes), impurities


def _take_impurities(forest: Forest, noted: NDArray[Any], nodes: NodeStatistics) -> None:
    """Put absolute errors in place of the impurities that were summed up."""
    known = np.flatnonzero(~np.isnan(noted))
    nodes.impurity[known], nodes.observed[known] = noted[known], nodes.value[known]
    splits, risks = known[forest.nodes["skip"][known] > 0], nodes.weight * nodes.impurity
    left = splits + forest.nodes["skip"][splits]
    nodes.gain[splits] = np.maximum(risks[splits] - risks[left] - risks[left + 1], 0)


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
def _sum_upward(trees: RawTrees, formula: int, nodes: NodeStatistics) -> None:
    value, weight, impurity = nodes.observed, nodes.weight, nodes.impurity
    for at in range(len(weight)):
        left = at + trees.nodes[at].skip
        if left != at:
            nodes.depth[left] = nodes.depth[left + 1] = nodes.depth[at] + 1
    for at in range(len(weight) - 1, -1, -1):  # Children come after their parents.
        left, between, within = at + trees.nodes[at].skip, 0.0, 0.0
        if left != at:
            right = left + 1
            nodes.rows[at] = nodes.rows[left] + nodes.rows[right]
            weight[at] = weight[left] + weight[right]
            share = weight[right] / weight[at]
            within = (1 - share) * impurity[left] + share * impurity[right]
            for i in range(trees.n_outputs):
                value[at, i] = value[left, i] + share * (value[right, i] - value[left, i])
                between += (
                    target_gain(formula, value[left, i], value[right, i], share) / trees.n_outputs
                )
        for i in range(trees.n_classes):
            impurity[at] += class_impurity(formula, value[at, i])
        if left != at:
            if trees.n_classes:
                between = max(impurity[at] - within, 0.0)
            else:
                impurity[at] = within + between
            nodes.gain[at] = weight[at] * between
