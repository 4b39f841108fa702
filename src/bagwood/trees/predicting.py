"""From rows to leaves to predictions."""

from typing import Any

import numpy as np

from .._compiled.jit import inline, kernel
from .._compiled.spans import Span, spans
from .layout import Matrix, Trees
from .routing import WALKERS, as_walks, finish_walks

# What `traverse` does with the leaves that it reaches.
LEAVES = 0  # Note them: trees by rows.
MEMBERS = 1  # Note their predictions: trees by rows by outputs.
MEAN = 2  # Average their predictions: rows by outputs.
VOTE = 3  # Average their votes.


@inline
def leaf_outputs(trees: Trees, tree: int, value: float) -> Span:
    """The outputs of a leaf that keeps them in the pool."""
    return trees.pool[trees.pool_starts[tree] + int(value) - trees.n_classes :]


@inline
def add_leaf(trees: Trees, tree: int, leaf: int, votes: bool, sums: Span) -> None:
    """Add the prediction, or the vote, of ``trees.nodes[leaf]`` to ``sums[:n_outputs]``."""
    value = trees.nodes[leaf].value
    if trees.n_outputs == 1 and not trees.n_classes:
        sums[0] += value
    elif value < trees.n_classes:
        sums[int(value)] += 1
    else:
        outputs, likeliest = leaf_outputs(trees, tree, value), 0
        for i in range(trees.n_outputs):
            if votes:
                likeliest = i if outputs[i] > outputs[likeliest] else likeliest
            else:
                sums[i] += outputs[i]
        sums[likeliest] += votes


@kernel
def traverse(
    trees: Trees, matrix: Matrix, start: int, stop: int, mode: int, scratch: Span, output: Any
) -> None:
    """Send rows ``start:stop`` down all trees. ``output`` starts as zeros, and covers all rows.

    Each row meets the trees in order, so its sums do not depend on the rows around it.
    """
    forest, table, out = spans(trees), spans(matrix), spans(output)
    walks, n_trees, n_outputs = (
        as_walks(spans(scratch)),
        len(trees.node_starts) - 1,
        trees.n_outputs,
    )
    n_rows, tree, row = output.shape[1], 0, start
    while tree < n_trees:
        n_walks = 0  # Many rows of one tree or, if rows are few, of many trees.
        while n_walks < WALKERS and tree < n_trees:
            walks.rows[n_walks], walks.trees[n_walks] = row, tree
            walks.nodes[n_walks] = forest.node_starts[tree]
            n_walks += 1
            tree, row = (tree, row + 1) if row + 1 < stop else (tree + 1, start)
        finish_walks(forest, table, walks, n_walks)
        for walk in range(n_walks):
            member, leaf = walks.trees[walk], walks.nodes[walk]
            at = walks.rows[walk] + (member * n_rows if mode <= MEMBERS else 0)
            if mode == LEAVES:
                out[at] = leaf - forest.node_starts[member]
            else:
                add_leaf(forest, member, leaf, mode == VOTE, out[at * n_outputs :])
    if mode >= MEAN:
        for i in range(start * n_outputs, stop * n_outputs):
            out[i] /= n_trees


@kernel
def read_leaves(trees: Trees, leaves: Span, starts: Span, classes: Span, values: Any) -> int:
    """Fill the fields of the engine's ``Outputs``; returns how many lines of values there are."""
    forest, out, n_lines = spans(trees), spans(values), 0
    for tree in range(len(starts) - 1):
        for i in range(starts[tree], starts[tree + 1]):
            leaf = spans(leaves)[i]
            value = forest.nodes[leaf].value
            pure = forest.n_classes > 0 and value < forest.n_classes
            if forest.n_classes:
                spans(classes)[i] = np.int32(value) if pure else -1
            if not pure:
                add_leaf(forest, tree, leaf, False, out[n_lines * forest.n_outputs :])
                n_lines += 1
    return n_lines
