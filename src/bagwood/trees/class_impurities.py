"""Every node's impurity when there are many classes, without a table of nodes by classes.

A node holds few of many classes. So each has a list of those that it holds, merged from its
children's, and only the lists of nodes that still wait for a sibling are kept.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import inline, kernel
from .._compiled.spans import Span, spans
from .criteria import CRITERIA, class_impurity
from .forest import Forest
from .layout import RawTrees
from .predicting.traversal import leaf_outputs

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


class _Stack(NamedTuple):
    """The waiting nodes' lists, end to end."""

    starts: Span
    classes: Span  # Ascending within a list.
    shares: Span


def class_impurities(forest: Forest, leaves: Integers, depth: Integers, weight: Floats) -> Floats:
    """From the leaves, in order, and all nodes' depths and weights."""
    n_lists = depth.max() + 2  # One waits at each depth, and one more is being merged.
    room = n_lists * forest.n_classes  # It costs only where it is used.
    stack = _Stack(np.empty(n_lists, np.int64), np.empty(room, np.int64), np.empty(room))
    parents, impurity = np.full(forest.n_nodes, -1), np.zeros(forest.n_nodes)
    splits = np.flatnonzero(forest.nodes["skip"])
    parents[splits + forest.nodes["skip"][splits] + 1] = splits
    formula = CRITERIA[forest.criterion].formula
    _sum_impurities(forest.trees, formula, leaves, parents, weight, stack, impurity)
    return impurity


@kernel
def _sum_impurities(
    forest: RawTrees,
    formula: int,
    leaves: Span,
    parents: Span,
    weight: Span,
    scratch: _Stack,
    impurity: Span,
) -> None:
    """Only right children have their ``parents`` given: it is they that complete one."""
    trees, stack, tree, top, end = spans(forest), spans(scratch), -1, 0, 0
    for at in leaves:
        if at >= trees.node_starts[tree + 1]:
            tree, top, end = tree + 1, 0, 0
        stack.starts[top] = end
        end = _list_leaf(trees, tree, at, stack, end)
        while True:
            for i in range(stack.starts[top], end):
                impurity[at] += class_impurity(formula, stack.shares[i])
            if parents[at] < 0:
                break
            share, at, top = weight[at] / weight[parents[at]], parents[at], top - 1
            end = _merge(stack, stack.starts[top], stack.starts[top + 1], end, share)
        top += 1


@inline
def _list_leaf(trees: RawTrees, tree: int, at: int, stack: _Stack, end: int) -> int:
    """Add a leaf's list at the end, and return the new end."""
    value = trees.nodes[at].value
    if value < trees.n_classes:
        stack.classes[end], stack.shares[end] = int(value), 1.0
        return end + 1
    shares = leaf_outputs(trees, tree, value)
    for k in range(trees.n_classes):
        stack.classes[end], stack.shares[end] = k, shares[k]
        end += shares[k] != 0
    return end


@inline
def _merge(stack: _Stack, start: int, middle: int, end: int, right_share: float) -> int:
    """Put one list in place of the last two, and return its end."""
    _, classes, shares = stack
    i, j, size = start, middle, 0
    while i < middle or j < end:
        from_left = j == end or (i < middle and classes[i] <= classes[j])
        from_right = i == middle or (j < end and classes[j] <= classes[i])
        left, right = shares[i] if from_left else 0.0, shares[j] if from_right else 0.0
        classes[end + size] = classes[i if from_left else j]
        shares[end + size] = left + right_share * (right - left)
        i, j, size = i + from_left, j + from_right, size + 1
    for i in range(size):
        classes[start + i], shares[start + i] = classes[end + i], shares[end + i]
    return start + size
