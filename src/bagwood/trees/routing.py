"""Which way a row goes at a split, and walking many rows to their leaves."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._compiled.jit import inline, kernel, subroutine
from .._compiled.spans import Span, spans
from .layout import Matrix, Trees, cell, source_of
from .recipes import follow_recipe

WALKERS = 256  # Walks under way together. Their loads overlap, as one walk's cannot.


class Walks(NamedTuple):
    """Scratch space: for each walk its row, its tree and the node reached, and who is not done."""

    rows: Span
    trees: Span
    nodes: Span
    active: Span


@inline
def split_value(trees: Trees, tree: int, node: Any, matrix: Matrix, row: int) -> Any:
    """The number that a node compares with its threshold."""
    source = max(source_of(node), 0)
    if source < trees.n_features:
        return cell(matrix, row, source)
    pool = trees.pool[trees.pool_starts[tree] :]
    return follow_recipe(pool, source - trees.n_features, matrix, row)


@inline
def next_node(trees: Trees, tree: int, at: int, matrix: Matrix, row: int) -> Any:
    """The routing rule: the child of ``trees.nodes[at]`` that a row goes to. A leaf stays put.

    Both tuples must hold spans.
    """
    node = trees.nodes[at]
    value = split_value(trees, tree, node, matrix, row)
    right = (value > node.value) | math.isnan(value) & (node.input & 1 == 0)
    return at + np.int64(node.skip) + np.int64(right & (node.skip != 0))


@subroutine
def finish_walks(trees: Trees, matrix: Matrix, walks: Walks, n_walks: int) -> None:
    """Take each walk from its node to a leaf."""
    for walk in range(n_walks):
        walks.active[walk] = walk
    while n_walks:
        for i in range(n_walks):
            walk = walks.active[i]
            row, tree = walks.rows[walk], walks.trees[walk]
            at = next_node(trees, tree, walks.nodes[walk], matrix, row)
            walks.nodes[walk] = next_node(trees, tree, at, matrix, row)
        n_walks = keep_unfinished(trees, walks, n_walks)


@inline
def keep_unfinished(trees: Trees, walks: Walks, n_walks: int) -> int:
    """Drop the walks that have reached a leaf from the active ones; how many are left."""
    kept = 0
    for i in range(n_walks):
        walks.active[kept] = walk = walks.active[i]
        kept += trees.nodes[walks.nodes[walk]].skip != 0
    return kept


@inline
def as_walks(scratch: Span) -> Walks:
    """Walks in ``4 * WALKERS`` integers."""
    return Walks(scratch, scratch[WALKERS:], scratch[2 * WALKERS :], scratch[3 * WALKERS :])


@kernel
def route_lists(
    trees: Trees, matrix: Matrix, rows: Span, starts: Span, scratch: Span, leaves: Span
) -> None:
    """For each tree's own list of rows, the leaves reached, as indices of ``trees.nodes``."""
    forest, table, walks = spans(trees), spans(matrix), as_walks(spans(scratch))
    for tree in range(len(starts) - 1):
        for first in range(starts[tree], starts[tree + 1], WALKERS):
            n_walks = min(WALKERS, starts[tree + 1] - first)
            for walk in range(n_walks):
                walks.rows[walk], walks.trees[walk] = spans(rows)[first + walk], tree
                walks.nodes[walk] = forest.node_starts[tree]
            finish_walks(forest, table, walks, n_walks)
            for walk in range(n_walks):
                spans(leaves)[first + walk] = walks.nodes[walk]
