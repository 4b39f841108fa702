"""What only absolute error needs: a node's medians, and the gains of cuts, which no sum gives.

A node's rows are sorted once by each target. A few cuts are rated together in one pass over that
order. For many, a sweep moves the rows to the left side in the order of their keys, and finds each
side's median in a tree of sums, so that a search takes O(n log n) whatever the weights.
"""

from typing import Any

import numpy as np

from ..._compiled.bits import bit_length
from ..._compiled.jit import inline, int64, subroutine
from ..._compiled.lanes import LANES, fill, load, maximum, store, where
from ..._compiled.spans import Span
from ..monotony import clip
from ..preparing.training_set import RankedData
from .sorting import INDEX_BITS, INDEX_MASK, sort_by_key
from .sum_trees import clear, insert, lowest_rows, tree_room
from .workspace import MAX_CUTS, Medians, Node, Scratch

FEW_CUTS = 64
_STRETCH = 32  # Rows of a sweep that share one bound on a median.
# Half the weight, give or take rounding. If a row ends there, the median lies midway to the next.
_UNDER_HALF, _OVER_HALF = 0.5 - 1e-12, 0.5 + 1e-12


@inline
def sum_up_medians(
    medians: Medians, data: RankedData, work: Scratch, start: int, n_rows: int
) -> Node:
    """Sort the rows by each target, and complete its channel: the median, and moments of ranks."""
    rows, weights, n_all = work.rows[start:], work.values[start:], len(data.ranks.source_rows)
    weight = impurity = 0.0
    for i in range(n_rows):
        weight += weights[i]
    for target in range(data.n_targets):
        ranks, y = medians.ranks[target * n_all :], data.targets[target * n_all :]
        for i in range(n_rows):
            work.sortable[i] = int64(ranks[rows[i]]) << INDEX_BITS | i
        items = sort_by_key(work.sortable, n_rows, bit_length(n_all) * (n_rows > 1))
        ordered, before, low, high = medians.ordered[target * work.capacity :], 0.0, 0, 0
        for place in range(n_rows):
            row, i = ordered[place], items[place] & INDEX_MASK
            row.position, row.value, row.weight = i, y[rows[i]], weights[i]
            medians.places[target * work.capacity + i] = place
            before += row.weight
            low, high = (
                low + (before < _UNDER_HALF * weight),
                high + (before <= _OVER_HALF * weight),
            )
        channel = work.channels[1 + target]
        channel.mean = (ordered[low].value + ordered[high].value) / 2
        impurity += _total_error(ordered, n_rows, channel.mean)
        _write_moments(ordered, n_rows, weight, work.values[channel.values :])
    medians.has_trees[0] = False
    return Node(
        start, n_rows, weight, 1, 1 + data.n_targets, 1, impurity / weight, 1 / data.n_targets
    )


@inline
def _total_error(ordered: Span, n_rows: int, prediction: float) -> float:
    error = 0.0
    for place in range(n_rows):
        error += ordered[place].weight * abs(ordered[place].value - prediction)
    return error


@inline
def _write_moments(ordered: Span, n_rows: int, weight: float, moments: Span) -> None:
    """Moments of mid-ranks. They order a category's levels and break ties, whatever is wild."""
    first, before = 0, 0.0
    while first < n_rows:
        stop, tied = first, 0.0
        while stop < n_rows and ordered[stop].value == ordered[first].value:
            stop, tied = stop + 1, tied + ordered[stop].weight
        for place in range(first, stop):
            row = ordered[place]
            moments[row.position] = row.weight * ((before + tied / 2) / weight - 0.5)
        first, before = stop, before + tied


@inline
def note_node(medians: Medians, node: Node, work: Scratch, index: int) -> None:
    """Write the node's line of ``node_notes``."""
    n_targets = node.n_channels - 1
    line = medians.notes[index * (n_targets + 1 + (work.monotony is not None)) :]
    for target in range(n_targets):
        line[target] = work.channels[1 + target].mean
    line[n_targets] = node.impurity * node.unit
    if work.monotony is not None:
        prediction = clip(line[0], work.monotony.bounds[node.start])
        line[2] = _total_error(medians.ordered, node.n_rows, prediction) / node.weight


@inline
def rate_few_cuts(
    medians: Medians, node: Node, work: Scratch, keys: Span, n_cuts: int, with_sides: bool
) -> None:
    """Fill ``medians.gains``, and perhaps ``medians.sides``, for ``work.cuts``.

    At any value, rows have a *balance*: their weight below it less that above. A cut gains over the
    values where the sides' balances differ in sign, by the smaller of the two.
    """
    for at in range(0, n_cuts, LANES):
        cuts, left_weight, gain = load(work.cuts, at), load(work.left, at), fill(0, work.left)
        for target in range(node.n_channels - 1):
            ordered = medians.ordered[target * work.capacity :]
            left, whole = left_weight * -0.5, node.weight * -0.5  # Half of each balance.
            for place in range(node.n_rows - 1):
                row = ordered[place]
                left = where(cuts >= keys[row.position], left + row.weight, left)
                whole += row.weight
                beyond = maximum(maximum(left - max(whole, 0.0), min(whole, 0.0) - left), 0)
                gain += beyond * (ordered[place + 1].value - row.value)
        store(medians.gains, at, gain * 2)
        if with_sides:
            _find_sides(medians, node, keys, cuts, left_weight, at)


@inline
def _find_sides(
    medians: Medians, node: Node, keys: Span, cuts: Any, left_weight: Any, at: int
) -> None:
    for side in range(2):
        weight = node.weight - left_weight if side else left_weight
        before = low = high = fill(0, np.float64)
        for place in range(node.n_rows):
            row = medians.ordered[place]
            low = where(before < weight * _UNDER_HALF, fill(row.value, low), low)
            high = where(before <= weight * _OVER_HALF, fill(row.value, high), high)
            inside = cuts < keys[row.position] if side else cuts >= keys[row.position]
            before = where(inside, before + row.weight, before)
        store(medians.sides, side * MAX_CUTS + at, (low + high) / 2)


@subroutine
def sweep(
    medians: Medians,
    node: Node,
    work: Scratch,
    items: Span,
    first: int,
    stop: int,
    binned: bool,
    with_sides: bool,
    to_beat: float,
) -> None:
    """``rate_few_cuts`` for many. The rows ``items[first:stop]`` join those already on the left.

    ``items`` are sorted by key. The cut after a row is numbered by that key if it is ``binned``,
    and otherwise by the row's distance from ``first``. One that cannot gain ``to_beat`` may get 0.
    """
    n_rows, room = node.n_rows, tree_room(node.n_rows)
    least_gain = to_beat * node.weight if node.n_channels == 2 else -1.0
    for at in range(0, MAX_CUTS, LANES):
        store(medians.gains, at, fill(0, np.float64))
        store(medians.sides, at, fill(np.nan, np.float64))
    for target in range(node.n_channels - 1):
        ordered, places = (
            medians.ordered[target * work.capacity :],
            medians.places[target * work.capacity :],
        )
        whole, left = medians.trees[2 * target * room :], medians.trees[(2 * target + 1) * room :]
        median = work.channels[1 + target].mean
        if not medians.has_trees[0]:
            clear(whole, room)
            for place in range(n_rows):
                insert(whole, n_rows, place, ordered[place], median)
        if not first:
            clear(left, room)
        at_node = lowest_rows(ordered, n_rows, median, node.weight / 2, whole, None)[0]
        most_gain, low, high = np.inf, 0.0, 0.0
        for i in range(first, min(stop, n_rows - 1)):
            place, key = int64(places[items[i] & INDEX_MASK]), items[i] >> INDEX_BITS
            row = ordered[place]
            if least_gain > 0 and (i - first) % _STRETCH == 0:
                # Between these lies the right side's median, for as long as the stretch lasts.
                rest = node.weight - work.left[i - first] + row.weight
                half = (node.weight - work.left[min(i + _STRETCH, stop) - 1 - first]) / 2
                low = lowest_rows(ordered, n_rows, 0.0, half, whole, left)[1]
                high = lowest_rows(ordered, n_rows, 0.0, rest - half, whole, left)[1]
            insert(left, n_rows, place, row, median)
            # The left side's error cannot fall, and the right's at most by the row's own.
            most_gain += row.weight * max(row.value - low, high - row.value)
            if key < items[i + 1] >> INDEX_BITS and (least_gain <= 0 or most_gain >= least_gain):
                cut = key if binned else i - first
                weight, rest = work.left[cut], node.weight - work.left[cut]
                # Rows' absolute error is the sum of their upper half less that of their lower half.
                on_left = lowest_rows(ordered, n_rows, median, weight / 2, left, None)[0]
                on_right = lowest_rows(ordered, n_rows, median, rest / 2, whole, left)[0]
                most_gain = 2 * (on_left + on_right - at_node)
                medians.gains[cut] += most_gain
                if with_sides:
                    medians.sides[cut] = _median(ordered, n_rows, weight, left, None)
                    medians.sides[MAX_CUTS + cut] = _median(ordered, n_rows, rest, whole, left)
    medians.has_trees[0] = True


@inline
def _median(ordered: Span, n_rows: int, weight: float, tree: Span, less: Span | None) -> Any:
    low = lowest_rows(ordered, n_rows, 0.0, weight * _UNDER_HALF, tree, less)[1]
    high = lowest_rows(ordered, n_rows, 0.0, weight * _OVER_HALF, tree, less)[1]
    return (low + high) / 2
