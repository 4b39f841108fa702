"""How much each tree's loss rises when a group of inputs is taken from another row.

Each held-out row has one *donor* among the tree's other held-out rows. The row walks its own path
once. Only where the donor would turn the other way, and only the first time for a group, does a
*detour* start: a walk that reads that group from the donor. So the cost follows the depth of the
trees, and not the number of inputs.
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
from ..layout import Trees
from ..predicting import leaf_outputs
from ..routing import next_node
from .inputs import feature_of

_BLOCK = 128  # Rows under way together, so that their loads overlap.


class Rises(NamedTuple):
    """Rises in summed, weighted loss. A member has a line only for the groups that mattered."""

    members: NDArray[np.int64]  # Ascending.
    groups: NDArray[np.int64]
    sums: NDArray[np.float64]  # Lines by true classes; one column, for regression.


class _Trial(NamedTuple):
    rows: Span
    donors: Span
    group_of_feature: Span
    y: Span  # Rows by targets; a class is one target.
    weights: Span  # Empty if all are equal.
    n_groups: int


class _Walks(NamedTuple):
    """Rows are known by their place in the block."""

    nodes: Span
    places: Span
    groups: Span  # The group that a detour takes from the donor.
    active: Span


class _Scratch(NamedTuple):
    own: _Walks
    detours: _Walks
    turned: Span  # Groups by places: whether the detour has started.
    line_of_group: Span  # Its latest line among the rises.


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
    trial = _Trial(held_out.rows, donors, group_of_feature, y, weights, n_groups)
    own, detours = (_Walks(*np.empty((4, n), np.int64)) for n in (_BLOCK, _BLOCK * n_groups + 1))
    work = _Scratch(own, detours, np.zeros(_BLOCK * n_groups, np.bool_), np.full(n_groups, -1))
    most = np.minimum(np.diff(forest.node_starts) // 2, n_groups).sum()
    members, groups = np.empty((2, most), np.int64)
    rises = Rises(members, groups, np.zeros((most, truth.n_classes or 1)))
    n_lines = _find_rises(forest.trees, as_matrix(X), trial, held_out.starts, work, rises)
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
    forest: Trees, table: Matrix, arrays: _Trial, starts: Span, scratch: _Scratch, output: Rises
) -> int:
    trees, matrix, trial = spans(forest), spans(table), spans(arrays)
    work, rises, n_lines = spans(scratch), spans(output), 0
    for tree in range(len(starts) - 1):
        first_line = n_lines
        for first in range(starts[tree], starts[tree + 1], _BLOCK):
            n_rows = min(_BLOCK, starts[tree + 1] - first)
            n_detours = _walk_rows(trees, tree, matrix, trial, first, n_rows, work)
            _walk_detours(trees, tree, matrix, trial, first, work.detours, n_detours)
            for i in range(n_detours):
                place, group = work.detours.places[i], work.detours.groups[i]
                work.turned[group * _BLOCK + place] = False
                if work.line_of_group[group] < first_line:
                    rises.members[n_lines], rises.groups[n_lines] = tree, group
                    work.line_of_group[group] = n_lines
                    n_lines += 1
                row, at = trial.rows[first + place], work.line_of_group[group]
                before = _loss(trees, tree, work.own.nodes[place], trial.y, row)
                after = _loss(trees, tree, work.detours.nodes[i], trial.y, row)
                at = at * trees.n_classes + int(trial.y[row]) if trees.n_classes else at
                weight = trial.weights[row] if len(trial.weights) else 1.0
                rises.sums[at] += weight * (after - before)
    return n_lines


@subroutine
def _walk_rows(
    trees: Trees,
    tree: int,
    matrix: Matrix,
    trial: _Trial,
    first: int,
    n_active: int,
    work: _Scratch,
) -> int:
    """Take a block of rows to their own leaves; returns how many detours branch off."""
    own, detours, turned, n_detours = work.own, work.detours, work.turned, 0
    for place in range(n_active):
        own.active[place], own.nodes[place] = place, trees.node_starts[tree]
    while n_active:
        kept = 0
        for i in range(n_active):
            place = own.active[i]
            at = own.nodes[place]
            child = next_node(trees, tree, at, matrix, trial.rows[first + place])
            other = next_node(trees, tree, at, matrix, trial.donors[first + place])
            group = trial.group_of_feature[feature_of(trees, tree, at)]
            earlier = turned[group * _BLOCK + place]
            turned[group * _BLOCK + place] = earlier | (child != other)
            # Always written, and kept by moving on: no branch.
            detours.nodes[n_detours], detours.places[n_detours] = other, place
            detours.groups[n_detours] = group
            n_detours += (child != other) > earlier
            own.nodes[place], own.active[kept] = child, place
            kept += child != at
        n_active = kept
    return n_detours


@subroutine
def _walk_detours(
    trees: Trees, tree: int, matrix: Matrix, trial: _Trial, first: int, walks: _Walks, n_active: int
) -> None:
    for walk in range(n_active):
        walks.active[walk] = walk
    while n_active:
        for i in range(n_active):
            walk = walks.active[i]
            at, place = walks.nodes[walk], first + walks.places[walk]
            borrowed = trial.group_of_feature[feature_of(trees, tree, at)] == walks.groups[walk]
            row = trial.rows[place] + borrowed * (trial.donors[place] - trial.rows[place])
            walks.nodes[walk] = next_node(trees, tree, at, matrix, row)
        kept = 0
        for i in range(n_active):
            walks.active[kept] = walk = walks.active[i]
            kept += trees.nodes[walks.nodes[walk]].skip != 0
        n_active = kept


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
