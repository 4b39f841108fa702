"""Leaf rules: what leaves predict, if not the mean of their rows.

A rule is applied to grown trees. It changes no split and no statistic of a node, because it notes
how far each leaf's mean lies from the new prediction.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import RowLists
from .forest import Forest
from .layout import strided_runs
from .statistics import leaves_in_order


def with_predictions(forest: Forest, leaves: NDArray[Any], outputs: NDArray[Any]) -> Forest:
    """The forest in which these leaves, in ascending order, predict these lines of outputs."""
    nodes, width = forest.nodes.copy(), forest.n_outputs
    if width == 1 and not forest.n_classes:
        nodes["value"][leaves] = outputs[:, 0]
        return replace(forest, nodes=nodes)
    n_before = leaves.searchsorted(forest.node_starts)  # The outputs go at the end of each pool.
    counts, ends = np.diff(n_before), forest.pool_starts[1:]
    starts = strided_runs(np.diff(forest.pool_starts), counts, width)
    nodes["value"][leaves] = forest.n_classes + starts
    pool = np.empty(len(forest.pool) + outputs.size)
    is_new = np.zeros(len(pool), bool)
    is_new[strided_runs(ends + width * n_before[:-1], width * counts)] = True
    pool[is_new], pool[~is_new] = outputs.ravel(), forest.pool
    return replace(
        forest, nodes=nodes, pool=pool, pool_starts=forest.pool_starts + width * n_before
    )


def with_median_leaves(
    forest: Forest, X: NDArray[Any], y: NDArray[Any], weights: NDArray[Any]
) -> Forest:
    """The forest with medians in its leaves. ``weights`` are each bag's: trees by rows."""
    nodes, pool = forest.nodes.copy(), forest.pool.copy()
    offsets = np.zeros((len(nodes), forest.n_outputs))
    for tree, bag in enumerate(weights):
        rows = np.flatnonzero(bag)
        reached = forest[tree : tree + 1].leaves_of_lists(X, RowLists.join([rows]))
        for target, column in enumerate(y[rows].reshape(len(rows), -1).T):
            leaves, medians = _medians(column, bag[rows], forest.node_starts[tree] + reached)
            values, at = nodes["value"], leaves
            if forest.n_outputs > 1:
                values, at = pool, forest.pool_starts[tree] + values[at].astype(np.intp) + target
            offsets[leaves, target], values[at] = values[at] - medians, medians
    notes = forest.notes._replace(offsets=offsets[leaves_in_order(forest)[forest.notes.rows > 1]])
    return replace(forest, nodes=nodes, pool=pool, notes=notes)


def _medians(
    values: NDArray[Any], weights: NDArray[Any], leaves: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct leaves, and the weighted median of the values in each."""
    order = np.argsort(values)
    order = order[np.argsort(leaves[order], kind="stable")]
    starts = np.flatnonzero(np.diff(leaves[order], prepend=-1))
    ends = np.append(starts[1:], len(order))
    weight_before = np.append(0, np.cumsum(weights[order], dtype=np.float64))
    half = (weight_before[starts] + weight_before[ends]) / 2
    low, high = (
        values[order[(np.searchsorted(weight_before, half, side) - 1).clip(starts, ends - 1)]]
        for side in ("left", "right")
    )
    return leaves[order[starts]], (low + high) / 2
