"""What only the Poisson criterion needs: a node's deviance, its zeros, and fewer logarithms."""

from typing import Any

import numpy as np

from ..._compiled.jit import inline, int64
from ..._compiled.lanes import (
    LANES,
    Lanes,
    convert,
    count,
    fill,
    lane_numbers,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    store,
    total,
    where,
)
from ..._compiled.spans import Span
from ..criteria import half_deviance
from .workspace import MAX_CUTS, NO_KEY, Node, Scratch, precision, within

_LEAST_CENTRE = 1 / 32  # Below this, skew can make Pearson's statistic far exceed the deviance.


@inline
def sum_up_counts(
    work: Scratch, start: int, n_rows: int, n_targets: int, scale: float, squares: float
) -> Any:
    """Complete the targets' channels; returns half the deviance or, if cheaper, a bound above it.

    A search needs only that bound, so most nodes take no logarithm unless they become leaves.
    """
    for target in range(n_targets):
        channel = work.channels[1 + target]
        channel.centre, channel.n_positive = min(channel.mean * scale, 1e30), 0
        # Sums of moments are too rough to show a sum of 0, but a row's own moment shows a 0.
        just_above_zero = channel.centre * (4 * precision(work) - 1)
        for at in range(0, n_rows, LANES):
            moments, weights = load(work.values, channel.values + at), load(work.values, start + at)
            positive = (moments > weights * just_above_zero) & within(at, n_rows)
            marks = where(positive, fill(0, np.int32), NO_KEY)
            store(work.zeros, target * work.capacity + at, marks)
            channel.n_positive += count(positive)
    if squares == 0:
        return 0.0
    if n_targets == 1 and work.channels[1].centre > _LEAST_CENTRE:
        return squares / work.channels[1].centre
    return total_half_deviance(work, start, n_rows, n_targets)


@inline
def total_half_deviance(work: Scratch, start: int, n_rows: int, n_targets: int) -> Any:
    """Over a node's rows and targets, in the unit of their moments."""
    sums = fill(0, np.float64)
    for target in range(n_targets):
        channel = work.channels[1 + target]
        for at in range(0, n_rows, LANES):
            expected = load(work.values, start + at) * channel.centre
            terms = half_deviance(load(work.values, channel.values + at), expected)
            sums += convert(where(within(at, n_rows), terms, 0), np.float64)
    return total(sums)


@inline
def has_two_positives(node: Node, work: Scratch) -> bool:
    """Whether every target has a positive row for each side of a split."""
    fewest = node.n_rows
    for i in range(node.first_scored, node.n_channels):
        fewest = min(fewest, work.channels[i].n_positive)
    return fewest > 1


@inline
def cuts_between_positives(
    node: Node, work: Scratch, keys: Span, first: int, stop: int
) -> tuple[int, int]:
    """The part of a range of cuts that leaves each side a positive sum of every target."""
    for i in range(node.first_scored, node.n_channels):
        if work.channels[i].n_positive < node.n_rows:
            zeros = work.zeros[(i - node.first_scored) * work.capacity :]
            lowest, highest = fill(NO_KEY, np.int32), fill(0, np.int32)
            for at in range(0, node.n_rows, LANES):  # A zero's key counts as NO_KEY, and then as 0.
                lowest = minimum(maximum(load(keys, at), load(zeros, at)), lowest)
                highest = maximum(minimum(load(keys, at), NO_KEY - load(zeros, at)), highest)
            first, stop = max(first, int64(smallest(lowest))), min(stop, int64(largest(highest)))
    return first, stop


@inline
def bound_gain(node: Node, work: Scratch, at: int, left: Lanes, right: Lanes) -> Lanes:
    """At least the gain at sixteen cuts, and near it, without logarithms; NaN if it underflows.

    Half the deviance of a sum o from its expected value e is at most (o - e)² / (e + min(o, e)).
    """
    bound = fill(0, work.left)
    for i in range(node.first_scored, node.n_channels):
        excess = load(work.left, i * MAX_CUTS + at) * (1 / node.weight)
        on_left, on_right = left * work.channels[i].centre, right * work.channels[i].centre
        a = on_left + maximum(on_left + minimum(excess, 0), 0)
        b = on_right + maximum(on_right - maximum(excess, 0), 0)
        bound += (a + b) / (a * b) * excess * excess
    return bound


@inline
def gain_of_one_cut(node: Node, work: Scratch, left: Lanes, right: Lanes) -> Lanes:
    """The gain where all lanes hold the same cut, so that each half of them can take one side."""
    on_left, terms = lane_numbers() < LANES // 2, fill(0, work.left)
    for i in range(node.first_scored, node.n_channels):
        excess = load(work.left, i * MAX_CUTS) * (1 / node.weight)
        expected = where(on_left, left, right) * work.channels[i].centre
        terms += half_deviance(where(on_left, excess, 0 - excess), expected)
    return fill(total(terms) / (LANES // 2), work.left)
