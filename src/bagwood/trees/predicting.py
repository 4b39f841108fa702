"""From rows to leaves to predictions."""

from typing import Any

import numpy as np

from .._compiled.jit import inline, kernel
from .._compiled.spans import Span, spans
from .layout import Matrix, Trees
from .staging import Stage, stage_orders, stage_rows
from .walking import WALKERS, as_walks, begin_walk, finish_walks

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
    trees: Trees,
    matrix: Matrix,
    start: int,
    stop: int,
    mode: int,
    scratch: Span,
    stage: Any,
    output: Any,
) -> None:
    """Send rows ``start:stop`` down all trees. ``output`` starts as zeros, and covers all rows.

    Rows pass in strips as tall as ``stage``, which is used if it has any columns. Each row meets
    the trees in order, so its sums do not depend on the rows around it.
    """
    forest, table, out, walks = spans(trees), spans(matrix), spans(output), as_walks(spans(scratch))
    n_trees, n_outputs = len(trees.node_starts) - 1, trees.n_outputs
    for first in range(start, stop, len(stage)):
        last = min(first + len(stage), stop)
        staged = stage_rows(forest, table, first, last, spans(stage), stage.shape[1])
        tree, row = 0, first
        while tree < n_trees:
            n_walks, at = 0, row
            if row == first:
                stage_orders(forest, tree, table, first, last, staged)
            while True:  # Many rows of one tree or, if rows are few and not staged, of many.
                n_more = min(WALKERS - n_walks, last - row)
                for i in range(n_more):
                    place = (row + i - first) * staged.width if staged.width else row + i
                    begin_walk(forest, walks, n_walks + i, tree, place)
                n_walks += n_more
                tree, row = (tree, row + n_more) if row + n_more < last else (tree + 1, first)
                if staged.width or n_walks == WALKERS or tree == n_trees:
                    break
            finish_walks(forest, table, staged, walks, n_walks)
            for walk in range(n_walks):
                member, leaf = walks.trees[walk], walks.leaves[walk]
                line = at + (member * output.shape[1] if mode <= MEMBERS else 0)
                if mode == LEAVES:
                    out[line] = leaf - forest.node_starts[member]
                else:
                    add_leaf(forest, member, leaf, mode == VOTE, out[line * n_outputs :])
                at = at + 1 if at + 1 < last else first
    if mode >= MEAN:
        for i in range(start * n_outputs, stop * n_outputs):
            out[i] /= n_trees


@kernel
def route_lists(
    trees: Trees, matrix: Matrix, rows: Span, starts: Span, scratch: Span, leaves: Span
) -> None:
    """For each tree's own list of rows, the leaves reached, as indices of ``trees.nodes``."""
    forest, table, walks = spans(trees), spans(matrix), as_walks(spans(scratch))
    unstaged = Stage(spans(leaves.view(np.float64)), 0, 0)
    for tree in range(len(starts) - 1):
        for first in range(starts[tree], starts[tree + 1], WALKERS):
            n_walks = min(WALKERS, starts[tree + 1] - first)
            for walk in range(n_walks):
                begin_walk(forest, walks, walk, tree, spans(rows)[first + walk])
            finish_walks(forest, table, unstaged, walks, n_walks)
            for walk in range(n_walks):
                spans(leaves)[first + walk] = walks.leaves[walk]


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
