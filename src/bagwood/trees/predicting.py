"""From rows to leaves to predictions."""

from typing import Any

import numpy as np

from .._compiled.jit import inline, kernel
from .._compiled.spans import Span, spans
from ..bagging import RowLists
from .layout import Matrix, Trees
from .staging import stage_orders, stage_rows
from .walking import SCRATCH_SIZE, WALKERS, as_walks, walk_to_leaves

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
    n_trees, n_outputs, strip = (
        len(trees.node_starts) - 1,
        trees.n_outputs,
        spans(scratch)[SCRATCH_SIZE:],
    )
    for first in range(start, stop, len(stage)):
        n_rows = min(len(stage), stop - first)
        for i in range(n_rows):
            strip[i] = first + i
        staged = stage_rows(forest, table, strip, n_rows, spans(stage), stage.shape[1])
        together = 1 if staged.width else max(1, WALKERS // n_rows)  # Few rows: several trees.
        for tree in range(0, n_trees, together):
            members = range(tree, min(tree + together, n_trees))
            if staged.width:
                stage_orders(forest, tree, table, strip, n_rows, staged)
            for done in range(0, n_rows, WALKERS):
                n_walks = min(WALKERS, n_rows - done)
                walk_to_leaves(forest, members, table, staged, walks, strip, done, n_walks)
                for member in members:
                    leaves = walks.leaves[(member - tree) * n_walks :]
                    line = first + done + (member * output.shape[1] if mode <= MEMBERS else 0)
                    for i in range(n_walks):
                        if mode == LEAVES:
                            out[line + i] = leaves[i] - forest.node_starts[member]
                        else:
                            sums = out[(line + i) * n_outputs :]
                            add_leaf(forest, member, leaves[i], mode == VOTE, sums)
    if mode >= MEAN:
        for i in range(start * n_outputs, stop * n_outputs):
            out[i] /= n_trees


@kernel
def route_lists(
    trees: Trees, matrix: Matrix, lists: RowLists, scratch: Span, stage: Any, leaves: Span
) -> None:
    """For each tree's own list of rows, the leaves reached, as indices of ``trees.nodes``."""
    forest, table, walks = spans(trees), spans(matrix), as_walks(spans(scratch))
    starts, strip = lists.starts, spans(scratch)[SCRATCH_SIZE:]
    for tree in range(len(starts) - 1):
        for first in range(starts[tree], starts[tree + 1], WALKERS):
            n_walks = min(WALKERS, starts[tree + 1] - first)
            for i in range(n_walks):
                strip[i] = spans(lists.rows)[first + i]
            staged = stage_rows(forest, table, strip, n_walks, spans(stage), stage.shape[1])
            if staged.width:
                stage_orders(forest, tree, table, strip, n_walks, staged)
            walk_to_leaves(forest, range(tree, tree + 1), table, staged, walks, strip, 0, n_walks)
            for i in range(n_walks):
                spans(leaves)[first + i] = walks.leaves[i]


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
