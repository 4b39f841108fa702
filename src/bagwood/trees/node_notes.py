"""What is known of nodes, where it does not follow from the leaves' predictions and notes.

Only trees that are constrained, or grown on absolute error, have such notes. They are a table with
a line for each node, which ends after the last of these columns that is needed:

1. *Values*: one for each target, or the second class's share. A split has its prediction there,
   and a leaf, which holds that itself, has what it would predict without constraints.
2. For absolute error, the impurity: the rows' mean distance from their median.
3. With constraints too, their mean distance from the prediction.

A warm start can mix kinds of tree, so NaN stands for a note that a tree does not have.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def count_values(n_classes: int, n_outputs: int) -> int:
    """How many of the columns are values."""
    return 1 if n_classes else n_outputs


def as_outputs(values: Floats, n_classes: int) -> Floats:
    """Nodes by outputs, from nodes by values."""
    return np.hstack([1 - values, values]) if n_classes else values


def join_node_notes(parts: Sequence[Floats | None], n_nodes: Sequence[int]) -> Floats | None:
    """The notes of consecutive trees with so many nodes."""
    widths = [part.shape[1] for part in parts if part is not None]
    if not widths:
        return None
    joined: NDArray[Any] = np.full((sum(n_nodes), max(widths)), np.nan)
    for part, stop in zip(parts, np.cumsum(n_nodes), strict=True):
        if part is not None:
            joined[stop - len(part) : stop, : part.shape[1]] = part
    return joined
