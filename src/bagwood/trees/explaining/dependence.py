"""What one tree predicts when only some inputs are known (Friedman, 2001)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import kernel
from ..._compiled.matrix import Matrix, as_matrix
from ..._compiled.spans import Span, spans
from ..forest import Forest, Table
from ..layout import RawTrees
from ..predicting.routing import feature_of, next_node
from ..statistics import node_statistics


def expected_outputs(tree: Forest, X: Table, known: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Rows by outputs. At a split on another input, a row goes both ways by training weight."""
    nodes, matrix = node_statistics(tree), as_matrix(X)
    outputs, reach = np.empty((X.shape[0], tree.n_outputs)), np.empty(len(tree.nodes))
    for row in range(X.shape[0]):
        _reach_leaves(tree.trees, matrix, row, known, nodes.weight, reach)
        outputs[row] = reach @ nodes.value
    return outputs


@kernel
def _reach_leaves(
    tree: RawTrees, matrix: Matrix, row: int, known: Span, weight: Span, reach: Any
) -> None:
    reach[0] = 1.0
    for at in range(len(reach)):  # Parents come first, and hand their share on.
        left = at + tree.nodes[at].skip
        if left != at:
            right = weight[left + 1] / weight[at]
            if known[feature_of(spans(tree), 0, at)]:
                right = next_node(spans(tree), 0, at, spans(matrix), row) - left
            reach[left], reach[left + 1] = reach[at] * (1 - right), reach[at] * right
            reach[at] = 0.0
