"""Taking many rows to their leaves together.

One walk is a chain of loads, each waiting for the last. Many walks, advanced a step at a time,
overlap their loads and have no branch to mispredict.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.bits import bit_length
from ..._compiled.jit import inline, subroutine
from ..._compiled.matrix import Matrix
from ..._compiled.spans import Span, spans
from ..layout import RawTrees
from .routing import next_node
from .staging import Stage, staged_step

WALKERS = 256
_STEPS_PER_ROUND = 3  # Between rounds, the walks that have arrived are dropped.


class Walks(NamedTuple):
    """Up to ``WALKERS`` walks."""

    trees: Span  # By the walk's number: its tree, and in the end its leaf.
    leaves: Span
    numbers: Span  # For those under way: the number, the row or staged place, and the node.
    rows: Span
    nodes: Span
    strip: Span  # The numbers of the rows in hand,
    cells: Span  # and room to stage them.


def scratch_for(height: int, room: int) -> NDArray[np.int64]:
    """Space for the walks of a strip of so many rows, staged in so many cells each."""
    return np.empty(5 * WALKERS + height * (1 + room), np.int64)


@inline
def as_walks(scratch: Any, height: int) -> Walks:
    """The parts of what ``scratch_for`` returned."""
    n, ints, floats = WALKERS, spans(scratch), spans(scratch.view(np.float64))
    strip, cells = ints[5 * n :], floats[5 * n + height :]
    return Walks(ints, ints[n:], ints[2 * n :], ints[3 * n :], ints[4 * n :], strip, cells)


@inline
def _begin(
    trees: RawTrees, members: range, width: int, walks: Walks, first: int, n_rows: int
) -> int:
    n_walks = 0
    for tree in members:
        for i in range(first, first + n_rows):
            walks.trees[n_walks], walks.numbers[n_walks] = tree, n_walks
            walks.rows[n_walks] = i * width if width else walks.strip[i]
            walks.nodes[n_walks] = trees.node_starts[tree]
            n_walks += 1
    return n_walks


@subroutine
def walk_to_leaves(
    trees: RawTrees,
    members: range,
    matrix: Matrix,
    stage: Stage,
    walks: Walks,
    first: int,
    n_rows: int,
) -> None:
    """Fill ``walks.leaves``, tree by tree, for ``n_rows`` of the strip's rows from ``first`` on."""
    rows, nodes, numbers = walks.rows, walks.nodes, walks.numbers
    if n_rows == 1:  # Spelt out, so that the compiler drops the inner loop.
        n_walks = _begin(trees, members, stage.width, walks, first, 1)
    else:
        n_walks = _begin(trees, members, stage.width, walks, first, n_rows)
    # The first round is as long as a balanced tree of this size is deep.
    size = trees.node_starts[members.start + 1] - trees.node_starts[members.start]
    n_steps = bit_length(size) - 1
    while n_walks:
        for _ in range(n_steps):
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
        n_walks, n_steps = kept, _STEPS_PER_ROUND
