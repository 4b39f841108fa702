"""Taking many rows to their leaves together.

One walk is a chain of loads, each waiting for the last. Many walks, advanced a step at a time,
overlap their loads and have no branch to mispredict.
"""

from typing import NamedTuple

from .._compiled.jit import inline, subroutine
from .._compiled.spans import Span
from .layout import Matrix, Trees
from .routing import next_node
from .staging import Stage, staged_step

WALKERS = 256
_STEPS_PER_ROUND = 4  # Between rounds, the walks that have arrived are dropped.


class Walks(NamedTuple):
    """Up to ``WALKERS`` walks."""

    trees: Span  # By the walk's number: its tree, and in the end its leaf.
    leaves: Span
    numbers: Span  # For those under way: the number, the row or staged place, and the node.
    rows: Span
    nodes: Span


SCRATCH_SIZE = len(Walks._fields) * WALKERS


@inline
def as_walks(scratch: Span) -> Walks:
    """Walks in ``SCRATCH_SIZE`` integers."""
    n = WALKERS
    return Walks(scratch, scratch[n:], scratch[2 * n :], scratch[3 * n :], scratch[4 * n :])


@inline
def begin_walk(trees: Trees, walks: Walks, number: int, tree: int, row: int) -> None:
    """Put a row at a tree's root."""
    walks.trees[number], walks.numbers[number] = tree, number
    walks.rows[number], walks.nodes[number] = row, trees.node_starts[tree]


@subroutine
def finish_walks(trees: Trees, matrix: Matrix, stage: Stage, walks: Walks, n_walks: int) -> None:
    """Take the first ``n_walks`` walks to their leaves."""
    rows, nodes, numbers = walks.rows, walks.nodes, walks.numbers
    while n_walks:
        for _ in range(_STEPS_PER_ROUND):
            if stage.width:
                for i in range(n_walks):
                    nodes[i] = staged_step(trees, nodes[i], stage, rows[i])
            else:
                for i in range(n_walks):
                    nodes[i] = next_node(trees, walks.trees[numbers[i]], nodes[i], matrix, rows[i])
        kept = 0
        for i in range(n_walks):
            at, number = nodes[i], numbers[i]
            walks.leaves[number] = nodes[kept] = at
            rows[kept], numbers[kept] = rows[i], number
            kept += trees.nodes[at].skip != 0
        n_walks = kept
