"""Making leaves."""

import math
from typing import Any

import numpy as np

from ..._compiled.jit import inline
from ..criteria import POISSON
from ..preparing.training_set import RankedData
from .partition import other_half
from .poisson import total_half_deviance
from .workspace import POOL_END, Node, Output, Params, Scratch


@inline
def make_leaf(
    data: RankedData, params: Params, node: Node, work: Scratch, tree: Output, index: int
) -> None:
    """Make the node in hand the leaf ``tree.nodes[index]``."""
    impurity = node.impurity
    if params.formula >= POISSON and impurity > 0:
        impurity = total_half_deviance(work, node.start, node.n_rows, data.n_targets) / node.weight
    value, deviation = _value(data, node, work, tree), math.sqrt(impurity * node.unit)
    write_leaf(work, tree, index, value, node.start, node.n_rows, node.weight, deviation)


@inline
def write_leaf(
    work: Scratch,
    tree: Output,
    index: int,
    value: float,
    start: int,
    n_rows: int,
    weight: float,
    deviation: float,
) -> None:
    """Write a leaf and its notes."""
    leaf = tree.nodes[index]
    leaf.value, leaf.input, leaf.skip = value, 0, 0
    # Noted at the place of its first row, which puts leaves in order however the tree grew.
    at = min(start, other_half(work, start))
    tree.leaf_rows[at], tree.leaf_weights[at] = n_rows, weight
    tree.leaf_deviations[at] = deviation


@inline
def compact_notes(tree: Output, n_rows: int) -> int:
    """Move a finished tree's notes next to each other; how many leaves it has."""
    at = n_leaves = 0
    while at < n_rows:
        size = tree.leaf_rows[n_leaves] = tree.leaf_rows[at]
        tree.leaf_weights[n_leaves] = tree.leaf_weights[at]
        tree.leaf_deviations[n_leaves] = tree.leaf_deviations[at]
        at, n_leaves = at + size, n_leaves + 1
    return n_leaves


@inline
def _value(data: RankedData, node: Node, work: Scratch, tree: Output) -> Any:
    """A leaf's value, with its outputs put in the pool if need be."""
    if data.n_targets == 1:
        return work.channels[1].mean
    if node.n_channels == 1:
        return np.float64(work.channels[0].label)
    start, n_classes = tree.ends[POOL_END], len(data.class_ends)
    tree.ends[POOL_END] += n_classes + data.n_targets
    for label in range(n_classes):
        tree.pool[start + label] = 0
    for i in range(node.first_scored, node.n_channels):
        tree.pool[start + (work.channels[i].label if n_classes else i - 1)] = work.channels[i].mean
    return np.float64(n_classes + start)
