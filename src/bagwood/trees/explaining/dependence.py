"""What trees predict when only some inputs are known (Friedman, 2001)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import kernel
from ..._compiled.matrix import Matrix, as_matrix
from ..._compiled.spans import Span, spans
from ..decoding import in_batches
from ..forest import Forest, Table
from ..layout import RawTrees
from ..predicting.routing import feature_of, next_node
from ..statistics import leaf_predictions, node_statistics


class _Nodes(NamedTuple):
    weight: Span
    means: Span  # Nodes by outputs.
    asks: Span  # Whether a known input is read here or below. If not, the mean is the answer.
    waiting: Span  # A stack of nodes to visit,
    shares: Span  # and the share of the row that reaches each.


def expected_outputs(forest: Forest, X: Table, known: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Rows by outputs. At a split on another input, a row goes both ways by training weight."""
    sums = np.zeros((X.shape[0], forest.n_outputs))
    for batch in in_batches(forest):
        statistics, size = node_statistics(batch), batch.n_nodes
        weight, means = statistics.weight, statistics.averaged_upward(leaf_predictions(batch))
        stack = np.empty(size, np.int64), np.empty(size)
        nodes = _Nodes(weight, means, np.zeros(size, np.bool_), *stack)
        _add_expected(batch.trees, as_matrix(X), known, nodes, sums)
    return sums / len(forest)


@kernel
def _add_expected(forest: RawTrees, table: Matrix, known: Span, facts: _Nodes, sums: Any) -> None:
    trees, matrix, nodes = spans(forest), spans(table), spans(facts)
    for tree in range(len(trees.node_starts) - 1):
        root = trees.node_starts[tree]
        for at in range(trees.node_starts[tree + 1] - 1, root - 1, -1):
            left = at + trees.nodes[at].skip
            if left != at:
                below = nodes.asks[left] | nodes.asks[left + 1]
                nodes.asks[at] = below | known[feature_of(trees, tree, at)]
        for row in range(len(sums)):
            nodes.waiting[0], nodes.shares[0], top = root, 1.0, 0
            while top >= 0:
                at, share = nodes.waiting[top], nodes.shares[top]
                if not nodes.asks[at]:
                    for k in range(trees.n_outputs):
                        sums[row, k] += share * nodes.means[at * trees.n_outputs + k]
                    top -= 1
                elif known[feature_of(trees, tree, at)]:
                    nodes.waiting[top] = next_node(trees, tree, at, matrix, row)
                else:
                    for side in range(2):
                        child = at + trees.nodes[at].skip + side
                        nodes.waiting[top + side] = child
                        nodes.shares[top + side] = share * (nodes.weight[child] / nodes.weight[at])
                    top += 1
