"""How much each tree's loss rises when a group of inputs is taken from another row.

Each held-out row has one *donor* among the tree's other held-out rows. The row walks its own path
once. Only where the donor would turn the other way, and only the first time for a group, does a
*detour* start: a walk that reads that group from the donor. So the cost follows the depth of the
trees, and not the number of inputs. Only for very few groups is it cheaper to walk from the root
once for each.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel, subroutine
from ..._compiled.matrix import Matrix, as_matrix
from ..._compiled.random import random_below
from ..._compiled.spans import Span, spans
from ...bagging import RowLists, Truth
from ..forest import Forest, Table
from ..layout import RECIPE_SIZE, Trees
from ..predicting import leaf_outputs
from ..routing import next_node
from ..staging import Stage, stage_orders, stage_room, stage_rows, staged_step
from ..walking import Walks, as_walks, scratch_for, walk_to_leaves
from .inputs import feature_of

_BLOCK = 128  # Rows under way together, so that their loads overlap.
_STEPS_PER_ROUND = 3  # Between rounds, the detours that have arrived are set aside.
_FEW_GROUPS = 5


class Rises(NamedTuple):
    """Rises in summed, weighted loss. A member has a line only for the groups that mattered."""

    members: NDArray[np.int64]  # Ascending.
    groups: NDArray[np.int64]
    sums: NDArray[np.float64]  # Lines by true classes; one column, for regression.


class _Trial(NamedTuple):
    rows: Span
    donors: Span
    y: Span  # Rows by targets; a class is one target.
    weights: Span  # Empty if all are equal.
    room: int  # For staging a row; 0 if that would not pay.


class _Walks(NamedTuple):
    nodes: Span
    places: Span  # In the block.
    groups: Span  # The group that a detour takes from the donor.


class _Scratch(NamedTuple):
    block: Span  # The rows in hand and, right after them, their donors.
    cells: Span  # Room to stage both.
    own_leaves: Span
    walks: _Walks
    detours: _Walks
    arrived: _Walks
    turned: Span  # Groups by places: whether the detour has started.
    group_of_source: Span  # For a leaf, each feature, and each of the current tree's orders.
    line_of_group: Span  # Its latest line among the rises.


class _Block(NamedTuple):
    """All that it takes to move a block's rows through one tree."""

    trees: Trees
    tree: int
    matrix: Matrix
    stage: Stage
    n_rows: int


def draw_donors(held_out: RowLists, keys: NDArray[np.uint64]) -> NDArray[np.int32]:
    """Each list of rows in a random order that depends only on its key."""
    donors = held_out.rows.copy()
    _shuffle(donors, held_out.starts, keys)
    return donors


def loss_rises(
    forest: Forest,
    X: Table,
    truth: Truth,
    held_out: RowLists,
    donors: NDArray[np.int32],
    group_of_feature: NDArray[np.intp],
) -> Rises:
    """What each tree loses on its own list of rows when a group comes from the donors."""
    n_groups = int(group_of_feature.max()) + 1
    y = np.require(truth.y, np.float64, ["C", "W"]).ravel()
    weights = np.require([] if truth.weights is None else truth.weights, np.float64, ["C", "W"])
    trial = _Trial(held_out.rows, donors, y, weights, stage_room(forest.trees, 2))
    most_detours = _BLOCK * n_groups + 1
    work = _Scratch(
        np.empty(2 * _BLOCK, np.int64),
        np.empty(2 * _BLOCK * trial.room),
        np.empty(_BLOCK, np.int64),
        _Walks(*np.empty((3, _BLOCK), np.int64)),
        _Walks(*np.empty((3, most_detours), np.int64)),
        _Walks(*np.empty((3, most_detours), np.int64)),
        np.zeros(most_detours, np.bool_),
        np.pad(group_of_feature, (1, max(forest.n_orders, 0))),
        np.full(n_groups, -1),
    )
    most = np.minimum(np.diff(forest.node_starts) // 2, n_groups).sum()
    members, groups = np.empty((2, most), np.int64)
    rises = Rises(members, groups, np.zeros((most, truth.n_classes or 1)))
    n_lines = _find_rises(
        forest.trees, as_matrix(X), trial, held_out.starts, work, scratch_for(0, 0), rises
    )
    return Rises(members[:n_lines], groups[:n_lines], rises.sums[:n_lines])


@kernel
def _shuffle(rows: Span, starts: Span, keys: Span) -> None:
    for member in range(len(keys)):
        line, key = spans(rows)[starts[member] :], keys[member]
        for i in range(1, starts[member + 1] - starts[member]):
            other = random_below(key, i, i + 1)
            line[i], line[other] = line[other], line[i]


@kernel
def _find_rises(
    forest: Trees,
    table: Matrix,
    arrays: _Trial,
    starts: Span,
    scratch: _Scratch,
    walkers: Any,
    output: Rises,
) -> int:
    trees, matrix, trial = spans(forest), spans(table), spans(arrays)
    work, rises, n_lines = spans(scratch), spans(output), 0
    for tree in range(len(starts) - 1):
        first_line, groups = n_lines, work.group_of_source[1:]
        for order in range(trees.n_orders):
            feature = int(trees.pool[trees.pool_starts[tree] + RECIPE_SIZE * order + 1])
            groups[trees.n_features + order] = groups[feature]
        for first in range(starts[tree], starts[tree + 1], _BLOCK):
            n_rows = min(_BLOCK, starts[tree + 1] - first)
            for place in range(n_rows):
                work.block[place] = trial.rows[first + place]
                work.block[n_rows + place] = trial.donors[first + place]
            stage = stage_rows(trees, matrix, work.block, 2 * n_rows, work.cells, trial.room)
            stage_orders(trees, tree, stage, 0, 2 * n_rows)
            block = _Block(trees, tree, matrix, stage, n_rows)
            if stage.width and len(work.line_of_group) <= _FEW_GROUPS:
                n_detours = _walk_every_group(block, work, as_walks(walkers, 0))
            else:
                n_detours = _walk_rows(block, work)
                _walk_detours(block, work, n_detours)
            for i in range(n_detours):
                place, group = work.arrived.places[i], work.arrived.groups[i]
                work.turned[group * _BLOCK + place] = False
                if work.line_of_group[group] < first_line:
                    rises.members[n_lines], rises.groups[n_lines] = tree, group
                    work.line_of_group[group] = n_lines
                    n_lines += 1
                row, at = trial.rows[first + place], work.line_of_group[group]
                before = _loss(trees, tree, work.own_leaves[place], trial.y, row)
                after = _loss(trees, tree, work.arrived.nodes[i], trial.y, row)
                at = at * trees.n_classes + int(trial.y[row]) if trees.n_classes else at
                weight = trial.weights[row] if len(trial.weights) else 1.0
                rises.sums[at] += weight * (after - before)
    return n_lines


@inline
def _step(block: _Block, work: _Scratch, at: int, place: int) -> Any:
    if block.stage.width:
        return staged_step(block.trees, at, block.stage, place * block.stage.width)
    return next_node(block.trees, block.tree, at, block.matrix, work.block[place])


@inline
def _group_at(block: _Block, work: _Scratch, at: int) -> Any:
    if block.trees.n_orders >= 0:
        return work.group_of_source[block.trees.nodes[at].input >> 1]
    return work.group_of_source[1 + feature_of(block.trees, block.tree, at)]


@subroutine
def _walk_rows(block: _Block, work: _Scratch) -> int:
    """Take the rows to their own leaves; returns how many detours branch off.

    Here and below, an entry is always written, and kept by moving on: there is no branch.
    """
    walks, detours, n_walks, n_detours = work.walks, work.detours, block.n_rows, 0
    for place in range(n_walks):
        walks.places[place], walks.nodes[place] = place, block.trees.node_starts[block.tree]
    while n_walks:
        kept = 0
        for i in range(n_walks):
            at, place = walks.nodes[i], walks.places[i]
            child = _step(block, work, at, place)
            other = _step(block, work, at, place + block.n_rows)
            group = _group_at(block, work, at)
            earlier = work.turned[group * _BLOCK + place]
            work.turned[group * _BLOCK + place] = earlier | (child != other)
            _note(detours, n_detours, other, place, group)
            n_detours += (child != other) > earlier
            work.own_leaves[place] = walks.nodes[kept] = child
            walks.places[kept] = place
            kept += child != at
        n_walks = kept
    return n_detours


@subroutine
def _walk_detours(block: _Block, work: _Scratch, n_walks: int) -> None:
    """Move the detours, at their leaves, to ``work.arrived``."""
    walks, n_arrived = work.detours, 0
    while n_walks:
        for _ in range(_STEPS_PER_ROUND):
            for i in range(n_walks):
                at = walks.nodes[i]
                borrowed = _group_at(block, work, at) == walks.groups[i]
                walks.nodes[i] = _step(block, work, at, walks.places[i] + borrowed * block.n_rows)
        kept = 0
        for i in range(n_walks):
            at, place, group = walks.nodes[i], walks.places[i], walks.groups[i]
            _note(walks, kept, at, place, group)
            _note(work.arrived, n_arrived + i - kept, at, place, group)
            kept += block.trees.nodes[at].skip != 0
        n_walks, n_arrived = kept, n_arrived + n_walks - kept


@subroutine
def _walk_every_group(block: _Block, work: _Scratch, walks: Walks) -> int:
    """Walk the staged rows as they are, and with each group swapped; how many end elsewhere."""
    members, n_arrived = range(block.tree, block.tree + 1), 0
    for group in range(-1, len(work.line_of_group)):
        _swap_with_donors(block, work, group)
        walk_to_leaves(block.trees, members, block.matrix, block.stage, walks, 0, block.n_rows)
        _swap_with_donors(block, work, group)
        for place in range(block.n_rows):
            if group < 0:
                work.own_leaves[place] = walks.leaves[place]
            else:
                _note(work.arrived, n_arrived, walks.leaves[place], place, group)
                n_arrived += walks.leaves[place] != work.own_leaves[place]
    return n_arrived


@inline
def _swap_with_donors(block: _Block, work: _Scratch, group: int) -> None:
    cells, width, halved = block.stage
    donors = cells[block.n_rows * width :]
    for column in range(width):
        if work.group_of_source[column >> (1 - halved)] == group:
            for place in range(block.n_rows):
                at = place * width + column
                cells[at], donors[at] = donors[at], cells[at]


@inline
def _note(walks: _Walks, i: int, at: int, place: int, group: int) -> None:
    walks.nodes[i], walks.places[i], walks.groups[i] = at, place, group


@inline
def _loss(trees: Trees, tree: int, leaf: int, y: Span, row: int) -> Any:
    """Whether a leaf gets a row's class wrong, or its mean squared error."""
    value = trees.nodes[leaf].value
    if trees.n_outputs == 1 and not trees.n_classes:
        return (value - y[row]) ** 2
    if value < trees.n_classes:
        return np.float64(value != y[row])
    outputs, likeliest, squares = leaf_outputs(trees, tree, value), 0, 0.0
    for i in range(trees.n_outputs):
        if trees.n_classes:
            likeliest = i if outputs[i] > outputs[likeliest] else likeliest
        else:
            squares += (outputs[i] - y[row * trees.n_outputs + i]) ** 2
    return np.float64(likeliest != y[row]) if trees.n_classes else squares / trees.n_outputs
