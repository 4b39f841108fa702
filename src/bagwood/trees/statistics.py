"""Every node's rows, weight, prediction and impurity, worked out from the leaves on demand."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from .._compiled.spans import Span, spans
from .forest import Forest
from .growing.criteria import CRITERIA, class_impurity
from .layout import COMBINED, LISTED, ORDERED, RECIPE_SIZE, Trees
from .predicting import add_leaf
from .recipes import shuffled_place


class NodeStatistics(NamedTuple):
    """For each node of a forest, in the order of its ``nodes``."""

    depth: NDArray[np.int64]
    rows: NDArray[np.int64]  # Distinct training rows.
    weight: NDArray[np.float64]
    value: NDArray[np.float64]  # Nodes by outputs: a leaf's prediction, a split's shares or means.
    impurity: NDArray[np.float64]  # As scikit-learn has it: entropy in bits, targets averaged.
    gain: NDArray[np.float64]  # The fall in weight times impurity; 0 in a leaf.


def node_statistics(forest: Forest) -> NodeStatistics:
    """The statistics of all nodes. They are far larger than the trees: take a few at a time."""
    n_nodes, notes = len(forest.nodes), forest.notes
    (depth, rows), (weight, impurity, gain) = (
        np.zeros((2, n_nodes), np.int64),
        np.zeros((3, n_nodes)),
    )
    result = NodeStatistics(
        depth, rows, weight, np.zeros((n_nodes, forest.n_outputs)), impurity, gain
    )
    leaves = leaves_in_order(forest)
    result.rows[leaves], result.weight[leaves] = notes.rows, notes.weights
    if not forest.n_classes:
        result.impurity[leaves[notes.rows > 1]] = notes.deviations.astype(np.float64) ** 2
    _read_leaves(forest.trees, result.value)
    if notes.offsets.size:  # Impurities and gains come from the rows' means, not the predictions.
        several = leaves[notes.rows > 1]
        predictions = result.value[several]
        result.value[several] += notes.offsets
    _sum_upward(forest.trees, CRITERIA[forest.criterion], result)
    if notes.offsets.size:
        result.value[several] = predictions
    return result


def leaves_in_order(forest: Forest) -> NDArray[np.int64]:
    """The leaves' indices among the nodes, in the order of the forest's notes."""
    order = np.empty((len(forest.nodes) + len(forest)) // 2, np.int64)
    _list_leaves(forest.trees, order)
    return order


def split_features(forest: Forest) -> NDArray[np.int64]:
    """The feature that each node reads: -1 in a leaf, and the first for a combination."""
    features: NDArray[np.int64] = (forest.nodes["input"] >> 1).astype(np.int64) - 1
    by_recipe = np.flatnonzero(features >= forest.n_features)
    trees = np.searchsorted(forest.node_starts, by_recipe, side="right") - 1
    recipes = features[by_recipe] - forest.n_features
    features[by_recipe] = forest.pool[forest.pool_starts[trees] + RECIPE_SIZE * recipes + 1]
    return features


def impurity_decrease(tree: Forest) -> NDArray[np.float64]:
    """One tree's total gain by feature. A combination's is shared equally among its features."""
    gain, features = node_statistics(tree).gain, split_features(tree)
    splits = np.flatnonzero(features >= 0)
    features, gain, sources = features[splits], gain[splits], (tree.nodes["input"][splits] >> 1) - 1
    recipes = RECIPE_SIZE * (sources.astype(np.int64) - tree.n_features)
    combined = recipes >= 0
    combined[combined] = tree.pool[recipes[combined]] == COMBINED
    totals = np.bincount(features[~combined], gain[~combined], tree.n_features).astype(np.float64)
    if combined.any():
        starts, size = tree.pool[recipes[combined] + 2], int(tree.pool[recipes[combined][0] + 3])
        members = tree.pool[starts.astype(np.intp)[:, None] + 3 * np.arange(size)].astype(np.intp)
        totals += np.bincount(members.ravel(), gain[combined].repeat(size) / size, tree.n_features)
    return totals


@dataclass(frozen=True)
class Condition:
    """When a row goes left at a split.

    Attributes
    ----------
    features : array of int
        One feature, or those of a combination.
    threshold : float
        Up to which ``coefficients @ (x - centres)``, or the feature itself, goes left.
    missing_left : bool
    left_levels, right_levels : array of int or None
        For a category of over two levels, the codes that go each way; others count as missing.
    centres, coefficients : array or None
    """

    features: NDArray[np.intp]
    threshold: float
    missing_left: bool
    left_levels: NDArray[np.intp] | None = None
    right_levels: NDArray[np.intp] | None = None
    centres: NDArray[np.float64] | None = None
    coefficients: NDArray[np.float64] | None = None


def condition(tree: Forest, node: int) -> Condition:
    """What one of a single tree's splits asks."""
    threshold, code, _ = tree.nodes[node].item()
    source, common = (code >> 1) - 1, (threshold, bool(code & 1))
    if source < tree.n_features:
        return Condition(np.array([source]), *common)
    recipe = tree.pool[RECIPE_SIZE * (source - tree.n_features) :][:RECIPE_SIZE]
    kind, feature, start, size = recipe.astype(np.intp)
    items, levels = tree.pool[start:], np.arange(size)
    if kind == COMBINED:
        features, centres, coefficients = items[: 3 * size].reshape(-1, 3).T
        return Condition(features.astype(np.intp), *common, None, None, centres, coefficients)
    if kind == LISTED:
        levels, places = items[:size].astype(np.intp), items[size : 2 * size]
    else:
        places = items[:size] if kind == ORDERED else shuffled_place.py_func(levels, start)  # type: ignore[attr-defined]
    return Condition(
        np.array([feature]), *common, levels[places <= threshold], levels[places > threshold]
    )


@kernel
def _list_leaves(trees: Trees, order: Span) -> None:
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
def _read_leaves(trees: Trees, values: Span) -> None:
    for tree in range(len(trees.node_starts) - 1):
        for at in range(trees.node_starts[tree], trees.node_starts[tree + 1]):
            if not trees.nodes[at].skip:
                add_leaf(spans(trees), tree, at, False, spans(values[at]))


@kernel
def _sum_upward(trees: Trees, criterion: int, nodes: NodeStatistics) -> None:
    value, weight, impurity = nodes.value, nodes.weight, nodes.impurity
    for tree in range(len(trees.node_starts) - 1):
        first, stop = trees.node_starts[tree], trees.node_starts[tree + 1]
        for at in range(first, stop):
            left = at + trees.nodes[at].skip
            if left != at:
                nodes.depth[left] = nodes.depth[left + 1] = nodes.depth[at] + 1
        for at in range(stop - 1, first - 1, -1):  # Children come after their parents.
            left, apart = at + trees.nodes[at].skip, 0.0
            if left != at:
                nodes.rows[at] = nodes.rows[left] + nodes.rows[left + 1]
                weight[at] = weight[left] + weight[left + 1]
                share = weight[left + 1] / weight[at]
                for i in range(trees.n_outputs):
                    step = value[left + 1, i] - value[left, i]
                    value[at, i] = value[left, i] + share * step
                    apart += share * (1 - share) * step**2 / trees.n_outputs
            for i in range(trees.n_classes):
                impurity[at] += class_impurity(criterion, value[at, i])
            if left != at:
                within = (1 - share) * impurity[left] + share * impurity[left + 1]
                if trees.n_classes:
                    apart = max(impurity[at] - within, 0.0)
                else:
                    impurity[at] = within + apart
                nodes.gain[at] = weight[at] * apart
