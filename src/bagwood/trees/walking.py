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


@subroutine
def walk_to_leaves(
    trees: Trees,
    members: range,
    matrix: Matrix,
    stage: Stage,
    walks: Walks,
    strip: Span,
    first: int,
    n_rows: int,
) -> None:
    """Fill ``walks.leaves``, tree by tree, for ``n_rows`` of the strip's rows from ``first`` on."""
    rows, nodes, numbers, n_walks = walks.rows, walks.nodes, walks.numbers, 0
    for tree in members:
        for i in range(first, first + n_rows):
            walks.trees[n_walks], numbers[n_walks] = tree, n_walks
            rows[n_walks] = i * stage.width if stage.width else strip[i]
            nodes[n_walks] = trees.node_starts[tree]
            n_walks += 1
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
