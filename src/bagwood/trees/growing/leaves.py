"""Making leaves."""

import math
from typing import Any

import numpy as np

from ..._compiled.jit import inline, int64
from ..._compiled.spans import Span
from ..preparing.training_set import RankedData
from .bags import unmerge
from .partition import other_half
from .poisson import total_half_deviance
from .workspace import POOL_END, Node, Output, Params, Scratch


@inline
def make_leaf(
    data: RankedData, params: Params, node: Node, work: Scratch, tree: Output, index: int
) -> None:
    """Make the node in hand the leaf ``tree.nodes[index]``."""
    impurity = node.impurity
    if params.deviance and impurity > 0:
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
    tree.leaf_rows[at] = n_rows if at == start else -n_rows  # The sign tells the rows' half.
    tree.leaf_weights[at], tree.leaf_deviations[at] = weight, deviation


@inline
def compact_notes(work: Scratch, tree: Output, n_rows: int) -> int:
    """Move a finished tree's notes next to each other; how many leaves it has."""
    at = n_leaves = 0
    while at < n_rows:
        size = n_noted = abs(int64(tree.leaf_rows[at]))
        weight, deviation = tree.leaf_weights[at], np.float64(tree.leaf_deviations[at])
        if len(work.merging.totals):
            start = at + work.capacity * (tree.leaf_rows[at] < 0)
            n_noted, deviation = unmerge(work, start, size, weight, deviation)
        tree.leaf_rows[n_leaves], tree.leaf_weights[n_leaves] = n_noted, weight
        tree.leaf_deviations[n_leaves] = deviation
        at, n_leaves = at + size, n_leaves + 1
    return n_leaves


@inline
def _value(data: RankedData, node: Node, work: Scratch, tree: Output) -> Any:
    """A leaf's value, with its outputs put in the pool if need be."""
    if data.n_targets == 1:
        return work.channels[1].mean
    if node.n_channels == 1:
        return np.float64(work.channels[0].label)
    value, outputs = add_outputs(data, tree)
    for i in range(node.first_scored, node.n_channels):
        outputs[i - 1 if data.n_targets else work.channels[i].label] = work.channels[i].mean
    return value


@inline
def add_outputs(data: RankedData, tree: Output) -> tuple[Any, Span]:
    """Put a leaf's outputs in the pool, as zeros: the leaf's value, and those outputs."""
    start, n_classes = tree.ends[POOL_END], len(data.class_ends)
    tree.ends[POOL_END] += n_classes + data.n_targets
    for label in range(n_classes):
        tree.pool[start + label] = 0
    return np.float64(n_classes + start), tree.pool[start:]
