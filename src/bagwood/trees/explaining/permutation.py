"""What shuffling each group of inputs among a tree's out-of-bag rows does to its predictions.

One pass over the detours serves two measures: the rise in each tree's own loss, and the sums from
which ``inspection.forest_rise`` works out the rise in the whole forest's.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel
from ..._compiled.matrix import Matrix, as_matrix
from ..._compiled.random import random_below
from ..._compiled.spans import Span, spans
from ...bagging import RowLists
from ..forest import Forest, Table
from ..layout import RawTrees
from ..predicting.traversal import leaf_outputs
from ..predicting.walks import N_WORDS, walks_in
from .detours import BLOCK, Detours, allocate_detours, find_detours

N_SUMS = 3  # For each bin and group: the linear sum, the shift, and the members' squared changes.


class RowTerms(NamedTuple):
    """What the two measures need to know of the training rows. All arrays are contiguous."""

    y: Span  # Rows by targets, as floats; a class number is one target.
    weights: Span  # In a member's own loss.
    predictions: Span  # Rows by outputs: the mean of the members that left the row out.
    listed: Span  # If those are sparse, their classes,
    listed_starts: Span  # and where each row's start. Otherwise both are empty.
    slope: float  # With the intercepts, one for each output, it calibrates the predictions.
    intercepts: Span
    low: Span  # For each output, the range that the forest's loss clips values to.
    high: Span
    counts: Span  # How many members left each row out.
    linear_scale: Span  # For each row, the factors of its linear sum and its shift.
    shift_scale: Span
    signs: Span  # A row's random signs, one for each output, begin at its ``first_sign``.
    first_sign: Span
    bins: Span  # The bin that a row's sums go to.


class MemberRises(NamedTuple):
    """Rises in members' summed, weighted loss: an entry for each group that mattered to each."""

    members: NDArray[np.int64]  # Ascending.
    groups: NDArray[np.int64]
    sums: NDArray[np.float64]  # Entries by true classes; one column, for regression.


class _Scratch(NamedTuple):
    detours: Detours
    own_loss: Span  # By place in the block: what `_judge_leaf` says of the row's own leaf.
    own_along_error: Span
    own_along_signs: Span
    entry_of_group: Span  # Its latest entry among the members' rises.


def draw_donors(held_out: RowLists, keys: NDArray[np.uint64]) -> NDArray[np.int32]:
    """Each list of rows in a random order that depends only on its key."""
    donors = held_out.rows.copy()
    _shuffle(donors, held_out.starts, keys)
    return donors


def loss_rises(
    forest: Forest,
    X: Table,
    terms: RowTerms,
    held_out: RowLists,
    donors: NDArray[np.int32],
    group_of_feature: NDArray[np.intp],
    bin_sums: NDArray[np.float64],
) -> MemberRises:
    """What each tree loses on its own list of rows when a group comes from the donors.

    It also adds to ``bin_sums``: bins by groups by `N_SUMS`.
    """
    detours = allocate_detours(forest, group_of_feature)
    own_loss, along_error, along_signs = np.empty((3, BLOCK))
    scratch = _Scratch(detours, own_loss, along_error, along_signs, np.full(detours.n_groups, -1))
    most = np.minimum(np.diff(forest.node_starts) // 2, detours.n_groups).sum()
    members, groups = np.empty((2, most), np.int64)
    rises = MemberRises(members, groups, np.zeros((most, forest.n_classes or 1)))
    walkers, matrix = np.empty(N_WORDS, np.int64), as_matrix(X)
    n = _sum_rises(forest.trees, matrix, terms, held_out, donors, scratch, walkers, rises, bin_sums)
    return MemberRises(members[:n], groups[:n], rises.sums[:n])


@kernel
def _shuffle(rows: Span, starts: Span, keys: Span) -> None:
    for member in range(len(keys)):
        own, key = spans(rows)[starts[member] :], keys[member]
        for i in range(1, starts[member + 1] - starts[member]):
            other = random_below(key, i, i + 1)
            own[i], own[other] = own[other], own[i]


@kernel
def _sum_rises(
    forest: RawTrees,
    table: Matrix,
    row_terms: RowTerms,
    held_out: RowLists,
    donors: Span,
    scratch: _Scratch,
    walkers: Any,
    member_rises: MemberRises,
    bin_sums: Span,
) -> int:
    """Returns the number of entries among the members' rises."""
    trees, matrix, terms = spans(forest), spans(table), spans(row_terms)
    work, rises, starts = spans(scratch), spans(member_rises), held_out.starts
    detours, n_entries = work.detours, 0
    for tree in range(len(starts) - 1):
        first_entry = n_entries
        for first in range(starts[tree], starts[tree + 1], BLOCK):
            n_rows = min(BLOCK, starts[tree + 1] - first)
            for place in range(n_rows):
                detours.rows[place] = spans(held_out.rows)[first + place]
                detours.rows[n_rows + place] = spans(donors)[first + place]
            n_detours = find_detours(trees, tree, matrix, n_rows, detours, walks_in(walkers))
            for place in range(n_rows):
                own = _judge_leaf(
                    trees, tree, detours.own_leaves[place], terms, detours.rows[place]
                )
                work.own_loss[place], work.own_along_error[place], work.own_along_signs[place] = own
            for i in range(n_detours):
                group = detours.arrived.groups[i]
                if work.entry_of_group[group] < first_entry:
                    rises.members[n_entries], rises.groups[n_entries] = tree, group
                    work.entry_of_group[group] = n_entries
                    n_entries += 1
                _add_detour(trees, tree, terms, work, i, rises.sums, spans(bin_sums))
    return n_entries


@inline
def _add_detour(
    trees: RawTrees,
    tree: int,
    terms: RowTerms,
    work: _Scratch,
    i: int,
    member_sums: Span,
    bin_sums: Span,
) -> None:
    arrived = work.detours.arrived
    place, group = arrived.places[i], arrived.groups[i]
    row, entry = work.detours.rows[place], work.entry_of_group[group]
    loss, along_error, along_signs = _judge_leaf(trees, tree, arrived.nodes[i], terms, row)

    at = entry * trees.n_classes + int(terms.y[row]) if trees.n_classes else entry
    member_sums[at] += terms.weights[row] * (loss - work.own_loss[place])

    linear = terms.linear_scale[row] * (along_error - work.own_along_error[place])
    shift = terms.shift_scale[row] * (along_signs - work.own_along_signs[place])
    sums = bin_sums[N_SUMS * (terms.bins[row] * work.detours.n_groups + group) :]
    sums[0] += linear - terms.slope * shift**2
    sums[1] += shift
    sums[2] += terms.counts[row] * shift**2


@inline
def _judge_leaf(trees: RawTrees, tree: int, leaf: int, terms: RowTerms, row: int) -> Any:
    """A leaf's loss on a row, and its outputs' dot products with the forest's error and the signs.

    The loss is whether it gets the class wrong, or its mean squared error.
    """
    value, n_outputs = trees.nodes[leaf].value, trees.n_outputs
    signs = terms.signs[terms.first_sign[row] :]
    if trees.n_classes:
        label = int(terms.y[row])
        if value < trees.n_classes:  # A pure leaf.
            k = int(value)
            return np.float64(k != label), _calibrated(terms, row, k) - (k == label), signs[k]
        shares, likeliest = leaf_outputs(trees, tree, value), 0
        along_error, along_signs = -shares[label], 0.0
        for k in range(n_outputs):
            likeliest = k if shares[k] > shares[likeliest] else likeliest
            if shares[k] or not len(terms.listed_starts):
                along_error += shares[k] * _calibrated(terms, row, k)
            along_signs += shares[k] * signs[k]
        return np.float64(likeliest != label), along_error, along_signs
    squares = along_error = along_signs = 0.0
    for k in range(n_outputs):
        output = value if n_outputs == 1 else leaf_outputs(trees, tree, value)[k]
        target = terms.y[row * n_outputs + k]
        squares += (output - target) ** 2
        output, target = _clip(terms, k, output), _clip(terms, k, target)
        along_error += output * (_calibrated(terms, row, k) - target)
        along_signs += output * signs[k]
    return squares / n_outputs, along_error, along_signs


@inline
def _calibrated(terms: RowTerms, row: int, k: int) -> Any:
    at = row * len(terms.intercepts) + k
    if len(terms.listed_starts):
        at, n_left = (
            terms.listed_starts[row],
            terms.listed_starts[row + 1] - terms.listed_starts[row],
        )
        while n_left > 1:
            half = n_left >> 1
            at, n_left = at + half * (terms.listed[at + half] <= k), n_left - half
        if not n_left or terms.listed[at] != k:
            return terms.intercepts[k]
    return terms.intercepts[k] + terms.slope * terms.predictions[at]


@inline
def _clip(terms: RowTerms, k: int, value: float) -> Any:
    return min(max(value, terms.low[k]), terms.high[k])
