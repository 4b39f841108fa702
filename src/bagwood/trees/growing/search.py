"""The best cut of a node's keys: ways to total the channels left of candidate cuts.

- Few rows or few distinct keys: compare every row with sixteen cuts at once. Exact.
- Very few keys: compare sixteen rows at once with each cut. Exact.
- Otherwise a histogram over *this node's* range of keys. Bins narrow as nodes shrink, so any two
  values are separated in the end.
- For extra trees, one random cut.
- For a single tree, sorting instead, where bins would merge keys. Exact.
"""

from typing import Any

import numpy as np

from ..._compiled.bits import bit_length
from ..._compiled.jit import inline, subroutine
from ..._compiled.lanes import (
    LANES,
    Lanes,
    convert,
    fill,
    lane_numbers,
    largest,
    last,
    load,
    minimum,
    running_sum,
    store,
    total,
    where,
)
from ..._compiled.random import random_below
from ..._compiled.scattered import gather
from ..._compiled.spans import Span
from .absolute import FEW_CUTS, rate_few_cuts, sweep
from .constraints import is_constrained
from .gains import score_cuts
from .histograms import STRIP, sum_bins
from .poisson import cuts_between_positives
from .sorting import INDEX_BITS, INDEX_MASK, sort_by_key
from .workspace import MAX_CUTS, NO_KEY, SORTED_ROWS, Medians, Node, Params, Scratch, within

FEW_ROWS = 64
_FEW_STEPS = 4  # Between the lowest key and the highest, for a pass over the rows at each.


@inline
def search(
    params: Params,
    node: Node,
    work: Scratch,
    keys: Span,
    lowest: int,
    highest: int,
    least_weight: float,
    to_beat: float,
    seed: int,
    feature: int,
) -> tuple[Lanes, Lanes]:
    """In each lane, a gain and its cut; the best of all cuts, or one random cut, is among them."""
    n_rows, n_channels = node.n_rows, node.n_channels + (params.min_rows_in_leaf > 1)
    narrow = highest - lowest <= LANES and n_rows <= STRIP
    allowed, shift = (lowest, highest), 0
    if params.poisson:
        allowed = cuts_between_positives(node, work, keys, lowest, highest)
    if params.random_cuts or (
        highest - lowest <= _FEW_STEPS and FEW_ROWS < n_rows <= LANES * STRIP
    ):
        first, n_cuts = lowest, highest - lowest
        if params.random_cuts:
            first, n_cuts = lowest + random_below(seed, 0, highest - lowest), 1
        store(work.cuts, 0, minimum(lane_numbers(), n_cuts - 1) + first)
        for i in range(n_channels):
            channel, sums = work.channels[i], fill(0, work.left)
            for j in range(n_cuts):
                left = _sum_left_of_one(first + j, keys, work.values[channel.values :], channel)
                sums = where(lane_numbers() >= j, left, sums)
            store(work.left, i * MAX_CUTS, sums)
    elif narrow or n_rows <= FEW_ROWS:
        n_cuts = LANES if narrow else n_rows
        for at in range(0, n_cuts, LANES):
            cuts = lane_numbers() + lowest if narrow else load(keys, at)
            store(work.cuts, at, cuts)
            for i in range(n_channels):
                channel = work.channels[i]
                sums = _sum_left_of(cuts, keys, work.values[channel.values :], channel)
                store(work.left, i * MAX_CUTS + at, sums)
    elif params.exact and highest - lowest >= MAX_CUTS:
        return _search_sorted(
            params, node, work, keys, lowest, highest, allowed, least_weight, to_beat, feature
        )
    else:
        n_unmerged = n_rows * work.merging.rows_per_set  # Or merging would coarsen the cuts.
        bin_bits = 8 if params.exact or n_unmerged >= 1000 else 6 if n_unmerged >= 128 else 5
        shift = max(0, bit_length(highest - lowest) - bin_bits)
        n_cuts = ((highest - lowest) >> shift) + 1
        for at in range(0, n_cuts, LANES):
            top_of_bin = ((lane_numbers() + at + 1) << shift) + (lowest - 1)
            store(work.cuts, at, where(within(at, n_cuts - 1), top_of_bin, NO_KEY))
        sum_bins(node, work, keys, n_channels, lowest, shift, n_cuts)
    _rate_medians(work.medians, node, work, keys, n_cuts, lowest, highest, shift, feature)
    return score_cuts(params, node, work, n_cuts, allowed, least_weight, to_beat, feature)


@inline
def _rate_medians(
    medians: Medians | None,
    node: Node,
    work: Scratch,
    keys: Span,
    n_cuts: int,
    lowest: int,
    highest: int,
    shift: int,
    feature: int,
) -> None:
    """For absolute error, the gains at ``work.cuts``. If they are many, they are between bins."""
    if medians is not None:
        with_sides = is_constrained(work.monotony, feature)
        if n_cuts <= FEW_CUTS:
            rate_few_cuts(medians, node, work, keys, n_cuts, with_sides)
        else:
            items = _sort_rows(work, keys, node.n_rows, lowest, highest, shift)
            sweep(medians, node, work, items, 0, node.n_rows, True, with_sides, -1.0)


@inline
def _sum_left_of(cuts: Lanes, keys: Span, values: Span, channel: Any) -> Lanes:
    """For each cut, the total value of the rows whose keys are at most it."""
    a = b = c = d = fill(0, values)
    at, stop = channel.start, channel.stop
    while at + 4 <= stop:  # Four sums, so that no addition waits for the one before.
        a = where(cuts >= keys[at], a + values[at], a)
        b = where(cuts >= keys[at + 1], b + values[at + 1], b)
        c = where(cuts >= keys[at + 2], c + values[at + 2], c)
        d = where(cuts >= keys[at + 3], d + values[at + 3], d)
        at += 4
    while at < stop:
        a = where(cuts >= keys[at], a + values[at], a)
        at += 1
    return (a + b) + (c + d)


@inline
def _sum_left_of_one(cut: int, keys: Span, values: Span, channel: Any) -> Any:
    sums, at = fill(0, values), channel.start
    while at + LANES < channel.stop:
        sums, at = sums + where(load(keys, at) > cut, 0, load(values, at)), at + LANES
    rest = where(within(at, channel.stop), load(values, at), 0)
    return total(sums + where(load(keys, at) > cut, 0, rest))


@inline
def _sort_rows(
    work: Scratch, keys: Span, n_rows: int, lowest: int, highest: int, shift: int
) -> Span:
    """The node's rows as items, sorted by their bins of ``2**shift`` keys."""
    for i in range(n_rows):
        work.sortable[i] = (keys[i] - lowest) >> shift << INDEX_BITS | i
    return sort_by_key(work.sortable, n_rows, bit_length((highest - lowest) >> shift))


@subroutine
def _search_sorted(
    params: Params,
    node: Node,
    work: Scratch,
    keys: Span,
    lowest: int,
    highest: int,
    allowed: tuple[int, int],
    least_weight: float,
    to_beat: float,
    feature: int,
) -> tuple[Lanes, Lanes]:
    """``search`` by running sums over the rows in the order of their keys."""
    n_rows, order = node.n_rows, work.keys[SORTED_ROWS * work.capacity :]
    items = _sort_rows(work, keys, n_rows, lowest, highest, 0)
    for i in range(n_rows + LANES):
        items[i] = items[min(i, n_rows - 1)]
    best_gain, best_cut = fill(-1, work.left), fill(NO_KEY, np.int32)
    for start in range(0, n_rows, MAX_CUTS):
        n_cuts = min(MAX_CUTS, n_rows - start)
        for at in range(0, n_cuts, LANES):
            cut = convert(load(items, start + at) >> INDEX_BITS, np.int32)
            following = convert(load(items, start + at + 1) >> INDEX_BITS, np.int32)
            store(work.cuts, at, where(cut < following, cut + lowest, NO_KEY))
            store(order, at, convert(load(items, start + at) & INDEX_MASK, np.int32))
        for i in range(node.n_channels + (params.min_rows_in_leaf > 1)):
            channel, left = work.channels[i], work.left[i * MAX_CUTS :]
            before = fill(left[MAX_CUTS - 1] if start else 0, left)
            for at in range(0, n_cuts, LANES):
                inside = (load(order, at) >= channel.start) & (load(order, at) < channel.stop)
                values = gather(work.values[channel.values :], order, at, 1)
                sums = running_sum(where(inside, values, 0)) + before
                store(left, at, sums)
                before = last(sums)
        if work.medians is not None:
            with_sides = is_constrained(work.monotony, feature)
            sweep(
                work.medians, node, work, items, start, start + n_cuts, False, with_sides, to_beat
            )
        gain, cut = score_cuts(params, node, work, n_cuts, allowed, least_weight, to_beat, feature)
        better = gain > best_gain
        best_gain, best_cut = where(better, gain, best_gain), where(better, cut, best_cut)
        to_beat = max(to_beat, largest(best_gain))
    return best_gain, best_cut
