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
from ..._compiled.random import random_below
from ..._compiled.spans import Span, spans
from ...bagging import RowLists, Truth
from ..forest import Forest, Table
from ..layout import Matrix, Trees, as_matrix
from ..predicting import leaf_outputs
from ..routing import next_node
from .inputs import feature_of

_BLOCK = 128  # Rows under way together, so that their loads overlap.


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
) -> NDArray[np.float64]:
    """The rise in summed, weighted loss: trees by groups by true classes (one, for regression)."""
    n_groups = int(group_of_feature.max()) + 1
    y = np.require(truth.y, np.float64, "CW").ravel()
    weights = np.require([] if truth.weights is None else truth.weights, np.float64, "CW")
    trial = _Trial(held_out.rows, donors, group_of_feature, y, weights, n_groups)
    own, detours = (_Walks(*np.empty((4, n), np.int64)) for n in (_BLOCK, _BLOCK * n_groups + 1))
    turned = np.zeros(_BLOCK * n_groups, np.bool_)
    rises = np.zeros((len(forest), n_groups, truth.n_classes or 1))
    _add_rises(forest.trees, as_matrix(X), trial, held_out.starts, own, detours, turned, rises)
    return rises


@kernel
def _shuffle(rows: Span, starts: Span, keys: Span) -> None:
    for member in range(len(keys)):
        line, key = spans(rows)[starts[member] :], keys[member]
        for i in range(1, starts[member + 1] - starts[member]):
            other = random_below(key, i, i + 1)
            line[i], line[other] = line[other], line[i]


@kernel
def _add_rises(
    trees: Trees,
    matrix: Matrix,
    trial: _Trial,
    starts: Span,
    own: _Walks,
    detours: _Walks,
    turned: Span,
    rises: Any,
) -> None:
    for tree in range(len(starts) - 1):
        for first in range(starts[tree], starts[tree + 1], _BLOCK):
            block = (spans(trees), tree, spans(matrix), spans(trial), first)
            n_rows = min(_BLOCK, starts[tree + 1] - first)
            n_detours = _walk_rows(*block, n_rows, spans(own), spans(detours), spans(turned))
            _walk_detours(*block, spans(detours), n_detours)
            for i in range(n_detours):
                place, group = spans(detours).places[i], spans(detours).groups[i]
                spans(turned)[group * _BLOCK + place] = False
                row = spans(trial).rows[first + place]
                before = _loss(spans(trees), tree, spans(own).nodes[place], spans(trial).y, row)
                after = _loss(spans(trees), tree, spans(detours).nodes[i], spans(trial).y, row)
                label = int(spans(trial).y[row]) if trees.n_classes else 0
                weight = spans(trial).weights[row] if len(trial.weights) else 1.0
                spans(rises[tree])[group * rises.shape[2] + label] += weight * (after - before)


@subroutine
def _walk_rows(
    trees: Trees,
    tree: int,
    matrix: Matrix,
    trial: _Trial,
    first: int,
    n_active: int,
    own: _Walks,
    detours: _Walks,
    turned: Span,
) -> int:
    """Take a block of rows to their own leaves; returns how many detours branch off."""
    n_detours = 0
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
