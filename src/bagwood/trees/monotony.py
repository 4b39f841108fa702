"""Making trees monotone, by keeping each node's prediction within bounds.

A split on a constrained feature divides its node's bounds midway between its children's values, so
that all leaves on one side predict at most what any on the other does. The grower takes only splits
that suit their bounds, but it searches in float32. Clipping the grown trees is what makes it exact.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import inline, kernel
from .._compiled.spans import Span, spans
from .forest import Forest
from .layout import RawTrees, source_of
from .leaf_rules import with_predictions
from .node_notes import as_outputs
from .statistics import leaf_predictions, leaves_in_order

BOUNDS = np.dtype([("lower", np.float64), ("upper", np.float64)], align=True)


@inline
def clip(value: float, bounds: Any) -> Any:
    """The nearest value within the bounds."""
    return min(max(value, bounds.lower), bounds.upper)


@inline
def hand_down(
    parent: Any, left: Any, right: Any, direction: int, left_value: float, right_value: float
) -> None:
    """Set the children's bounds, from those of a split on a feature with this direction."""
    left.lower, left.upper = right.lower, right.upper = parent.lower, parent.upper
    if direction:
        low, high = (left, right) if direction > 0 else (right, left)
        low.upper = high.lower = (clip(left_value, parent) + clip(right_value, parent)) / 2


def with_monotone_leaves(forest: Forest, directions: NDArray[np.int8]) -> Forest:
    """The forest with clipped predictions. A direction is 1 to rise, -1 to fall, and else 0."""
    predicted, leaves, notes = leaf_predictions(forest), leaves_in_order(forest), forest.notes
    if forest.node_notes is None:
        node_notes, weights = predicted[:, -1:].copy(), np.empty(forest.n_nodes)
        weights[leaves] = notes.weights
        _average_upward(forest.trees, weights, node_notes)
    else:
        node_notes = forest.node_notes.copy()
    values, bounds = node_notes[:, 0].copy(), np.empty(np.diff(forest.node_starts).max(), BOUNDS)
    changes = np.zeros(forest.n_nodes, np.uint8)
    _clip_downward(forest.trees, directions, bounds, values, node_notes, changes)
    if notes.offsets.size:  # The means that they lead to are noted instead.
        node_notes[leaves[notes.rows > 1]] += notes.offsets
        notes = notes._replace(offsets=notes.offsets[:, :0])
    if forest.n_classes:  # The first class's share must fall exactly as the second's rises.
        changes[leaves] |= predicted[leaves, 0] != 1 - values[leaves]
    changed = np.flatnonzero(changes)
    forest = with_predictions(forest, changed, as_outputs(values[changed, None], forest.n_classes))
    return replace(forest, notes=notes, node_notes=node_notes)


@kernel
def _average_upward(trees: RawTrees, all_weights: Span, all_values: Span) -> None:
    """Give each split the weighted mean of its leaves' values."""
    nodes, weights, values = spans(trees.nodes), spans(all_weights), spans(all_values)
    for at in range(len(nodes) - 1, -1, -1):
        if nodes[at].skip:
            left = at + nodes[at].skip
            weights[at] = weights[left] + weights[left + 1]
            share = weights[left + 1] / weights[at]
            values[at] = values[left] + share * (values[left + 1] - values[left])


@kernel
def _clip_downward(
    trees: RawTrees, directions: Span, bounds: Span, all_values: Span, notes: Any, changes: Span
) -> None:
    """Clip all values. Those of splits go in the notes, and leaves that change are marked."""
    for tree in range(len(trees.node_starts) - 1):
        root, own = trees.node_starts[tree], spans(bounds)
        nodes, values = spans(trees.nodes)[root:], spans(all_values)[root:]
        own[0].lower, own[0].upper = -np.inf, np.inf
        for at in range(trees.node_starts[tree + 1] - root):  # Parents come first.
            value, left = clip(values[at], own[at]), at + nodes[at].skip
            if left == at:
                changes[root + at], values[at] = value != values[at], value
                continue
            notes[root + at, 0], source, right = value, source_of(nodes[at]), left + 1
            direction = directions[source] if source < trees.n_features else 0
            hand_down(own[at], own[left], own[right], direction, values[left], values[right])
