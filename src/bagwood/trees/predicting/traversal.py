"""Sending rows down all trees, and adding up the leaves that they reach."""

from typing import Any

import numpy as np

from ..._compiled.jit import inline, kernel
from ..._compiled.matrix import Matrix
from ..._compiled.spans import Span, spans
from ...bagging import RowLists
from ..layout import RawTrees
from .staging import stage_orders, stage_rows
from .walking import WALKERS, as_walks, fetch_tree, walk_to_leaves

# What `traverse` does with the leaves that it reaches.
LEAVES = 0  # Note them: trees by rows.
MEMBERS = 1  # Note their predictions: trees by rows by outputs.
MEAN = 2  # Average their predictions: rows by outputs.
VOTE = 3  # Average their votes.


@inline
def leaf_outputs(trees: RawTrees, tree: int, value: float) -> Span:
    """The outputs of a leaf that keeps them in the pool."""
    return trees.pool[trees.pool_starts[tree] + int(value) - trees.n_classes :]


@inline
def add_leaf(trees: RawTrees, tree: int, leaf: int, votes: bool, sums: Span) -> None:
    """Add the prediction, or the vote, of ``trees.nodes[leaf]`` to ``sums[:n_outputs]``."""
    value = trees.nodes[leaf].value
    if trees.n_outputs == 1 and not trees.n_classes:
        sums[0] += value
    elif value < trees.n_classes:
        sums[int(value)] += 1
    elif votes:
        outputs, likeliest = leaf_outputs(trees, tree, value), 0
        for i in range(trees.n_outputs):
            likeliest = i if outputs[i] > outputs[likeliest] else likeliest
        sums[likeliest] += 1
    else:
        outputs = leaf_outputs(trees, tree, value)
        for i in range(trees.n_outputs):
            sums[i] += outputs[i]


@kernel
def traverse(
    trees: RawTrees,
    matrix: Matrix,
    start: int,
    stop: int,
    mode: int,
    height: int,
    room: int,
    scratch: Any,
    output: Any,
) -> None:
    """Send rows ``start:stop`` down all trees. ``output`` starts as zeros, and covers all rows.

    Rows pass in strips of ``height``, staged in ``room`` cells each if that is not 0. Each row
    meets the trees in order, so its sums do not depend on the rows around it.
    """
    forest, table, out, walks = (
        spans(trees),
        spans(matrix),
        spans(output),
        as_walks(scratch, height),
    )
    n_trees, tree_step = len(trees.node_starts) - 1, output.shape[-2] * (mode <= MEMBERS)
    for first in range(start, stop, height):
        n_rows = min(height, stop - first)
        for i in range(n_rows):
            walks.strip[i] = first + i
        stage = stage_rows(forest, table, walks.strip, n_rows, walks.cells, room)
        # Few rows meet several trees at once, unless the stage holds one tree's orders.
        together = 1 if room and trees.n_orders else max(1, WALKERS // n_rows)
        for tree in range(0, n_trees, together):
            members = range(tree, min(tree + together, n_trees))
            if together == 1:
                fetch_tree(forest, tree, n_rows, walks)
            for done in range(0, n_rows, WALKERS):
                n_walks, line = min(WALKERS, n_rows - done), first + done
                stage_orders(forest, tree, stage, done, n_walks)
                walk_to_leaves(forest, members, table, stage, walks, done, n_walks)
                if n_walks == 1:  # Spelt out, so that the compiler drops the inner loop.
                    write_results(forest, members, walks.leaves, 1, mode, line, tree_step, out)
                else:
                    write_results(
                        forest, members, walks.leaves, n_walks, mode, line, tree_step, out
                    )
    if mode >= MEAN:
        for i in range(start * trees.n_outputs, stop * trees.n_outputs):
            out[i] /= n_trees


@inline
def write_results(
    trees: RawTrees,
    members: range,
    leaves: Span,
    n_rows: int,
    mode: int,
    first_line: int,
    tree_step: int,
    out: Span,
) -> None:
    """Do what the mode says with the leaves that some rows reached, tree by tree."""
    for tree in members:
        line = first_line + tree * tree_step
        for i in range(n_rows):
            if mode == LEAVES:
                out[line + i] = leaves[i] - trees.node_starts[tree]
            else:
                add_leaf(trees, tree, leaves[i], mode == VOTE, out[(line + i) * trees.n_outputs :])
        leaves = leaves[n_rows:]


@kernel
def route_lists(
    trees: RawTrees, matrix: Matrix, lists: RowLists, room: int, scratch: Any, leaves: Span
) -> None:
    """For each tree's own list of rows, the leaves reached, as indices of ``trees.nodes``."""
    forest, table, walks, starts = (
        spans(trees),
        spans(matrix),
        as_walks(scratch, WALKERS),
        lists.starts,
    )
    for tree in range(len(starts) - 1):
        for first in range(starts[tree], starts[tree + 1], WALKERS):
            n_rows = min(WALKERS, starts[tree + 1] - first)
            for i in range(n_rows):
                walks.strip[i] = spans(lists.rows)[first + i]
            stage = stage_rows(forest, table, walks.strip, n_rows, walks.cells, room)
            stage_orders(forest, tree, stage, 0, n_rows)
            walk_to_leaves(forest, range(tree, tree + 1), table, stage, walks, 0, n_rows)
            for i in range(n_rows):
                spans(leaves)[first + i] = walks.leaves[i]


@kernel
def read_leaves(trees: RawTrees, leaves: Span, starts: Span, classes: Span, values: Any) -> int:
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
