"""Making leaves."""

import math
from typing import Any

import numpy as np

from ..._compiled.jit import inline
from .partition import other_half
from .state import POOL_END, Grown, Node, Scratch, Training


@inline
def make_leaf(data: Training, node: Node, work: Scratch, grown: Grown, index: int) -> None:
    """Make the node in hand the leaf ``grown.nodes[index]``."""
    value, deviation = _value(data, node, work, grown), math.sqrt(node.impurity * node.unit)
    write_leaf(work, grown, index, value, node.start, node.n_rows, node.weight, deviation)


@inline
def write_leaf(
    work: Scratch,
    grown: Grown,
    index: int,
    value: float,
    start: int,
    n_rows: int,
    weight: float,
    deviation: float,
) -> None:
    """Write a leaf and its notes."""
    leaf = grown.nodes[index]
    leaf.value, leaf.input, leaf.skip = value, 0, 0
    # Noted at the place of its first row, which puts leaves in order however the tree grew.
    at = min(start, other_half(work, start))
    grown.leaf_rows[at], grown.leaf_weights[at] = n_rows, weight
    grown.leaf_deviations[at] = deviation


@inline
def close_ranks(grown: Grown, n_rows: int) -> int:
    """Move a finished tree's notes next to each other; how many leaves it has."""
    at = n_leaves = 0
    while at < n_rows:
        size = grown.leaf_rows[n_leaves] = grown.leaf_rows[at]
        grown.leaf_weights[n_leaves] = grown.leaf_weights[at]
        grown.leaf_deviations[n_leaves] = grown.leaf_deviations[at]
        at, n_leaves = at + size, n_leaves + 1
    return n_leaves


@inline
def _value(data: Training, node: Node, work: Scratch, grown: Grown) -> Any:
    """A leaf's value, with its outputs put in the pool if need be."""
    if data.n_targets == 1:
        return work.channels[1].mean
    if node.n_channels == 1:
        return np.float64(work.channels[0].label)
    start, n_classes = grown.ends[POOL_END], len(data.class_ends)
    grown.ends[POOL_END] += n_classes + data.n_targets
    for label in range(n_classes):
        grown.pool[start + label] = 0
    for i in range(node.first_signal, node.n_channels):
        grown.pool[start + (work.channels[i].label if n_classes else i - 1)] = work.channels[i].mean
    return np.float64(n_classes + start)
