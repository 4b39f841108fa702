"""Taking many rows to their leaves together.

One walk is a chain of loads, each waiting for the last. Many walks, advanced a step at a time,
overlap their loads and have no branch to mispredict.

A walk's *slot* is where its leaf is noted: tree by tree, ``1 << tile.shift`` to each. Its *name*
holds the slot and, in the lower half, its row's place in the tile.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._compiled.jit import inline
from ..._compiled.lanes import LANES, fill, load, store, where
from ..._compiled.matrix import prefetch_cell
from ..._compiled.prefetching import prefetch
from ..._compiled.scattered import gather, gather_records
from ..._compiled.spans import Span, spans
from ..layout import RawTrees, source_of
from .columns import Tile, column_start, copied_step
from .routing import next_node, prefetch_transform

SLOT_BITS = 12
SLOTS = 1 << SLOT_BITS
LIST = SLOTS + 72  # The room for each list: some over, and no multiple of a page.
N_WORDS = 7 * LIST + 8  # Of the scratch space, besides the cells.
_FEW_WALKS = 2 * LANES  # So few are sooner done one by one.
_CELLS_AT_HAND = 2**16  # Of the table, in the cache. Of more, a step's cells are asked for first.
_LOW = 2**32 - 1
_STEPS_PER_ROUND = 3  # Between rounds, the walks that have arrived are dropped.


class Walks(NamedTuple):
    """Room for ``SLOTS`` walks."""

    leaves: Span  # By slot.
    names: Span  # Of the walks under way,
    nodes: Span  # and where they stand.
    parties: Span  # Four lists. Once parties have broken up, steps use the first,
    thresholds: Span  # and the second as this.
    cells: Span


@inline
def walks_in(scratch: Any) -> Walks:
    """The parts of ``N_WORDS`` or more whole numbers. The rest are cells."""
    n, to_next_line = LIST, -np.int64(scratch.ctypes.data) >> 3 & 7
    ints, floats = spans(scratch)[to_next_line:], spans(scratch.view(np.float64))[to_next_line:]
    return Walks(ints, ints[n:], ints[2 * n :], ints[3 * n :], floats[4 * n :], floats[7 * n :])


@inline
def begin_at_roots(trees: RawTrees, members: range, n_rows: int, shift: int, walks: Walks) -> int:
    """Start a walk for each of these trees and each row; how many."""
    n_trees = members.stop - members.start
    for row in range(n_rows):
        for i in range(n_trees):
            walks.names[row * n_trees + i] = (i << shift | row) << 32 | row
            walks.nodes[row * n_trees + i] = trees.node_starts[members.start + i]
    return n_rows * n_trees


@inline
def finish_walks(
    trees: RawTrees, first_tree: int, tile: Tile, walks: Walks, n_walks: int, n_steps: int
) -> None:
    """Take the walks under way to their leaves. The first round has so many steps."""
    names, nodes, copied = walks.names, walks.nodes, tile.height > 0 and trees.n_orders >= 0
    while n_walks:
        store(nodes, n_walks, fill(nodes[0], nodes))  # Spare lanes repeat the first walk.
        store(names, n_walks, fill(names[0], names))
        for _ in range(n_steps):
            if copied and n_walks > _FEW_WALKS:
                _step_in_lanes(trees, tile, walks, n_walks)
            elif copied:
                for i in range(n_walks):
                    nodes[i] = copied_step(trees, nodes[i], tile, names[i] & _LOW)
                    prefetch(trees.nodes, nodes[i])
            else:
                _step_by_the_rule(trees, first_tree, tile, walks, n_walks)
        kept = 0
        for i in range(n_walks):
            at, name = nodes[i], names[i]
            walks.leaves[name >> 32] = nodes[kept] = at
            names[kept] = name
            kept += trees.nodes[at].skip != 0
        n_walks, n_steps = kept, _STEPS_PER_ROUND if copied else 1


@inline
def _step_in_lanes(trees: RawTrees, tile: Tile, walks: Walks, n_walks: int) -> None:
    """``copied_step`` for all walks. In two loops, no load waits for another."""
    names, nodes, places, thresholds = walks.names, walks.nodes, walks.parties, walks.thresholds
    for i in range(0, n_walks, LANES):
        values, fields = gather_records(trees.nodes, nodes, i)  # ``input``, and ``skip`` above.
        store(thresholds, i, values)
        store(nodes, i, load(nodes, i) + (fields >> 32))
        store(places, i, column_start(tile, fields & _LOW) + (load(names, i) & _LOW))
    for i in range(0, n_walks, LANES):
        left, goes_left = load(nodes, i), gather(tile.cells, places, i, 1) <= load(thresholds, i)
        store(nodes, i, where(goes_left, left, left + 1))
        for lane in range(LANES):
            prefetch(trees.nodes, nodes[i + lane])  # Many more of these overlap than of loads.


@inline
def _step_by_the_rule(
    trees: RawTrees, first_tree: int, tile: Tile, walks: Walks, n_walks: int
) -> None:
    """``next_node`` for all walks."""
    names, nodes = walks.names, walks.nodes
    for items in range(2 * (trees.n_orders < 0)):
        for i in range(n_walks):
            prefetch_transform(trees, first_tree + (names[i] >> 32 >> tile.shift), nodes[i], items)
    for i in range(n_walks if tile.n_rows * trees.n_features > _CELLS_AT_HAND else 0):
        feature = min(max(source_of(trees.nodes[nodes[i]]), 0), trees.n_features - 1)
        prefetch_cell(tile.matrix, tile.rows[names[i] & _LOW], feature)
    for i in range(n_walks):
        tree, row = first_tree + (names[i] >> 32 >> tile.shift), tile.rows[names[i] & _LOW]
        nodes[i] = next_node(trees, tree, nodes[i], tile.matrix, row)
        prefetch(trees.nodes, nodes[i])
