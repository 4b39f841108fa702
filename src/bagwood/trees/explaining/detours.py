"""The leaves that rows reach when one group of inputs is taken from another row, their *donor*.

A row walks its own path once. Only where the donor would turn the other way, and only the first
time for a group, does a *detour* start: a walk that reads that group from the donor. So the cost
follows the depth of the trees, and not the number of inputs. Only for very few groups is it
cheaper to walk from the root once for each.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.bits import bit_length
from ..._compiled.jit import inline, subroutine
from ..._compiled.matrix import Matrix
from ..._compiled.spans import Span
from ..forest import Forest
from ..layout import RawTrees
from ..predicting.columns import Tile, column_of, copied_step, copy_orders, copy_rows
from ..predicting.routing import feature_of, next_node
from ..predicting.walks import Walks, begin_at_roots, finish_walks
from ..transforms import TRANSFORM_SIZE

BLOCK = 128  # Rows under way together, so that their loads overlap.
_STEPS_PER_ROUND = 3  # Between rounds, the detours that have arrived are set aside.
_FEW_GROUPS = 5
_COPIES_WORTH_A_WALK = 24  # Of single values; three times as many where categories mispredict.


class _Positions(NamedTuple):
    """Where some walks stand."""

    nodes: Span
    places: Span  # Of their rows in the block.
    groups: Span  # The group that a detour takes from the donor.


class Detours(NamedTuple):
    """Room to walk one block of rows. The results are ``own_leaves`` and ``arrived``."""

    own_leaves: Span
    arrived: _Positions
    rows: Span  # The block's rows and, right after them, their donors.
    height: int  # Of the columns that rows are copied into; 0 if that would not pay.
    cells: Span
    own: _Positions
    under_way: _Positions
    started: Span  # Groups by places: whether the detour has started.
    group_of_source: Span  # For a leaf, each feature, and each of the current tree's orders.
    n_groups: int


class _Block(NamedTuple):
    """All that it takes to move a block's rows through one tree."""

    trees: RawTrees
    tree: int
    tile: Tile  # The rows and their donors.
    n_rows: int


def allocate_detours(forest: Forest, group_of_feature: NDArray[np.intp]) -> Detours:
    """Room for `find_detours`."""
    n_groups, n_orders = int(group_of_feature.max()) + 1, forest.n_orders
    saved = 2 * (_COPIES_WORTH_A_WALK * (1 + 2 * (n_orders > 0)) - 2 * n_orders)
    height = 2 * BLOCK + 8 if n_orders >= 0 and forest.n_features < saved else 0
    most = BLOCK * n_groups + 1
    return Detours(
        own_leaves=np.empty(BLOCK, np.int64),
        arrived=_Positions(*np.empty((3, most), np.int64)),
        rows=np.empty(2 * BLOCK, np.int64),
        height=height,
        cells=np.empty(2 * height * (1 + forest.n_features + n_orders)),
        own=_Positions(*np.empty((3, BLOCK), np.int64)),
        under_way=_Positions(*np.empty((3, most), np.int64)),
        started=np.zeros(most, np.bool_),
        group_of_source=np.pad(group_of_feature, (1, max(forest.n_orders, 0))),
        n_groups=n_groups,
    )


@inline
def find_detours(
    trees: RawTrees, tree: int, matrix: Matrix, n_rows: int, work: Detours, walks: Walks
) -> int:
    """Walk the first ``n_rows`` of ``work.rows`` through a tree; how many detours arrive."""
    groups = work.group_of_source[1:]
    for order in range(trees.n_orders):  # A category's order belongs to the category's group.
        feature = int(trees.pool[trees.pool_starts[tree] + TRANSFORM_SIZE * order + 1])
        groups[trees.n_features + order] = groups[feature]
    gaps = copy_rows(matrix, trees.n_features, work.rows, 2 * n_rows, work.cells, work.height)
    tile = Tile(
        matrix, work.rows, 2 * n_rows, bit_length(n_rows), work.cells, work.height, 1 - gaps
    )
    copy_orders(trees, tree, tile)
    block = _Block(trees, tree, tile, n_rows)
    if tile.height and work.n_groups <= _FEW_GROUPS:
        return _walk_every_group(block, work, walks)
    n_detours = _walk_own_paths(block, work)
    _walk_detours(block, work, n_detours)
    for i in range(n_detours):
        work.started[work.arrived.groups[i] * BLOCK + work.arrived.places[i]] = False
    return n_detours


@inline
def _step(block: _Block, work: Detours, at: int, place: int) -> Any:
    if block.tile.height:
        return copied_step(block.trees, at, block.tile, place)
    return next_node(block.trees, block.tree, at, block.tile.matrix, work.rows[place])


@inline
def _group_at(block: _Block, work: Detours, at: int) -> Any:
    if block.trees.n_orders >= 0:
        return work.group_of_source[block.trees.nodes[at].input >> 1]
    return work.group_of_source[1 + feature_of(block.trees, block.tree, at)]


@subroutine
def _walk_own_paths(block: _Block, work: Detours) -> int:
    """Take the rows to their own leaves; returns how many detours branch off.

    Here and below, an entry is always written, and kept by moving on: there is no branch.
    """
    walks, n_walks, n_detours = work.own, block.n_rows, 0
    for place in range(n_walks):
        walks.places[place], walks.nodes[place] = place, block.trees.node_starts[block.tree]
    while n_walks:
        kept = 0
        for i in range(n_walks):
            at, place = walks.nodes[i], walks.places[i]
            child = _step(block, work, at, place)
            donors_child = _step(block, work, at, place + block.n_rows)
            group, parts = _group_at(block, work, at), child != donors_child
            started = work.started[group * BLOCK + place]
            work.started[group * BLOCK + place] = started | parts
            _put(work.under_way, n_detours, donors_child, place, group)
            n_detours += parts & (not started)
            work.own_leaves[place] = walks.nodes[kept] = child
            walks.places[kept] = place
            kept += child != at
        n_walks = kept
    return n_detours


@subroutine
def _walk_detours(block: _Block, work: Detours, n_walks: int) -> None:
    """Move the detours, at their leaves, to ``work.arrived``."""
    walks, n_arrived = work.under_way, 0
    while n_walks:
        for _ in range(_STEPS_PER_ROUND):
            for i in range(n_walks):
                at = walks.nodes[i]
                borrowed = _group_at(block, work, at) == walks.groups[i]
                walks.nodes[i] = _step(block, work, at, walks.places[i] + borrowed * block.n_rows)
        kept = 0
        for i in range(n_walks):
            at, place, group = walks.nodes[i], walks.places[i], walks.groups[i]
            _put(walks, kept, at, place, group)
            _put(work.arrived, n_arrived + i - kept, at, place, group)
            kept += block.trees.nodes[at].skip != 0
        n_walks, n_arrived = kept, n_arrived + n_walks - kept


@subroutine
def _walk_every_group(block: _Block, work: Detours, walks: Walks) -> int:
    """Walk the copied rows as they are, and with each group swapped; how many end elsewhere."""
    members, n_arrived = range(block.tree, block.tree + 1), 0
    size = block.trees.node_starts[block.tree + 1] - block.trees.node_starts[block.tree]
    n_steps = bit_length(size) - 1
    for group in range(-1, work.n_groups):  # No feature is in group -1, so it swaps nothing.
        _swap_with_donors(block, work, group)
        n_walks = begin_at_roots(block.trees, members, block.n_rows, block.tile.shift, walks)
        finish_walks(block.trees, block.tree, block.tile, walks, n_walks, n_steps)
        _swap_with_donors(block, work, group)
        for place in range(block.n_rows):
            if group < 0:
                work.own_leaves[place] = walks.leaves[place]
            else:
                _put(work.arrived, n_arrived, walks.leaves[place], place, group)
                n_arrived += walks.leaves[place] != work.own_leaves[place]
    return n_arrived


@inline
def _swap_with_donors(block: _Block, work: Detours, group: int) -> None:
    tile, n_rows = block.tile, block.n_rows
    for source in range(block.trees.n_features + block.trees.n_orders):
        if work.group_of_source[1 + source] == group:
            for twin in range(2 - tile.no_twins):
                own = column_of(tile.cells, tile.height, source)[twin * tile.height :]
                for i in range(n_rows):
                    own[i], own[n_rows + i] = own[n_rows + i], own[i]


@inline
def _put(walks: _Positions, i: int, at: int, place: int, group: int) -> None:
    walks.nodes[i], walks.places[i], walks.groups[i] = at, place, group
