"""What is known of leaves besides their predictions, and leaves that predict a median."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bagging import RowLists

if TYPE_CHECKING:
    from .forest import Forest


class LeafNotes(NamedTuple):
    """For each leaf, tree by tree and from left to right, what only explanations need.

    With these and the leaves' values, every statistic of every node can be worked out. Each
    array has the narrowest type that loses nothing, so they add about a byte to a node.
    """

    rows: NDArray[Any]  # Distinct training rows.
    weights: NDArray[Any]
    deviations: NDArray[Any]  # Root impurity of the regression leaves that have several rows.

    @classmethod
    def compact(
        cls, rows: NDArray[Any], weights: NDArray[Any], deviations: NDArray[Any] | None
    ) -> "LeafNotes":
        """Narrow copies of arrays that have an item for every leaf."""
        whole = weights.clip(max=2**31).astype(np.min_scalar_type(int(min(weights.max(), 2**31))))
        return cls(
            rows.astype(np.min_scalar_type(rows.max())),
            whole if np.array_equal(whole, weights) else weights.copy(),
            np.empty(0, np.float32) if deviations is None else deviations.compress(rows > 1),
        )

    @classmethod
    def join(cls, parts: Sequence["LeafNotes"]) -> "LeafNotes":
        """The notes of consecutive trees."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def with_median_leaves(
    forest: "Forest", X: NDArray[Any], y: NDArray[Any], counts: NDArray[Any]
) -> "Forest":
    """The forest with each leaf's mean replaced by the weighted median of its rows."""
    nodes, pool = forest.nodes.copy(), forest.pool.copy()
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
            if forest.n_outputs == 1:
                nodes["value"][leaves] = (low + high) / 2
            else:
                at = forest.pool_starts[tree] + nodes["value"][leaves].astype(np.intp)
                pool[at + target] = (low + high) / 2
    return replace(forest, nodes=nodes, pool=pool)
