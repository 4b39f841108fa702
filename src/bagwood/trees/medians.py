"""Leaves that predict the weighted median of their rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import RowLists
from .forest import Forest
from .statistics import leaves_in_order


def with_median_leaves(
    forest: Forest, X: NDArray[Any], y: NDArray[Any], counts: NDArray[Any]
) -> Forest:
    """The forest with each leaf's mean replaced by the weighted median of its rows."""
    nodes, pool = forest.nodes.copy(), forest.pool.copy()
    offsets = np.zeros((len(nodes), forest.n_outputs))
    for tree, line in enumerate(counts):
        rows = np.flatnonzero(line)
        reached = forest[tree : tree + 1].leaves_of_lists(X, RowLists.join([rows]))
        for target, column in enumerate(y[rows].reshape(len(rows), -1).T):
            order = np.argsort(column)
            order = order[np.argsort(reached[order], kind="stable")]
            firsts = np.flatnonzero(np.diff(reached[order], prepend=-1))
            ends = np.append(firsts[1:], len(rows))
            passed = np.append(0, np.cumsum(line[rows[order]], dtype=np.float64))
            half = (passed[firsts] + passed[ends]) / 2
            low, high = (
                column[order[(np.searchsorted(passed, half, side) - 1).clip(firsts, ends - 1)]]
                for side in ("left", "right")
            )
            leaves = forest.node_starts[tree] + reached[order[firsts]]
            values, at = nodes["value"], leaves
            if forest.n_outputs > 1:
                values, at = pool, forest.pool_starts[tree] + values[at].astype(np.intp) + target
            medians = (low + high) / 2
            offsets[leaves, target], values[at] = values[at] - medians, medians
    notes = forest.notes._replace(offsets=offsets[leaves_in_order(forest)[forest.notes.rows > 1]])
    return replace(forest, nodes=nodes, pool=pool, notes=notes)
