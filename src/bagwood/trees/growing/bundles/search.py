"""The best split of each node in a bundle. Every row's key is tried as a cut, which is exact."""

from typing import Any

import numpy as np

from ...._compiled.jit import inline, int64
from ...._compiled.lanes import (
    LANES,
    Lanes,
    convert,
    count,
    fill,
    load,
    maximum,
    minimum,
    store,
    where,
)
from ...._compiled.random import random_bits, random_lanes
from ...._compiled.spans import Span
from ...criteria import gain_from_terms, gain_term
from ...preparing.training_set import RankedData
from ..constraints import LEAFY_ROWS, MORE_TRIALS
from ..keys import key_above_all
from ..workspace import NO_KEY, Output, Params, Scratch, Split, precision
from .constraints import constrain, limits_of
from .features import draw_turns, load_keys, next_turn
from .room import MOST_FEATURES, SHEET, Bundle, BundleRoom

MOVED, BEST = SHEET, 2 * SHEET  # Where those sheets start in ``BundleRoom.keys``.
# Of tied splits the first feature wins, and its lowest cut, whatever the rounding. To that end a
# gain is lowered in step with the weight on the left, and a later feature must win by a margin.
_SLOPE, _MARGIN = 32, 48  # Times the precision.


@inline
def choose_splits(
    data: RankedData,
    params: Params,
    work: Scratch,
    room: BundleRoom,
    tree: Output,
    bundle: Bundle,
    seed: int,
) -> Split:
    """Each node's best split, as lanes. Its keys are left in the sheet ``BEST``."""
    nodes, keys, zeros = bundle.nodes, room.keys, fill(0, np.int32)
    best, turn, n_tried = Split(fill(-1, room.left), zeros, zeros, zeros), zeros - 1, zeros
    trying = (nodes.n_rows >= params.min_rows_to_split) & (nodes.depth < params.max_depth)
    if count(trying):
        draw_turns(data, room, bundle.end, seed)
    while count(trying):
        turn = next_turn(data, room, turn)
        trying &= turn < NO_KEY
        if not count(trying):
            break
        features, seed = where(trying, turn & (MOST_FEATURES - 1), 0), int64(random_bits(seed, 0))
        load_keys(data, room, tree, bundle.end, features)
        found, varies = _try_keys(params, work, room, bundle, features, seed)
        better = trying & _beats(work, found.gain, best.gain)
        best = _either(better, found, best)
        for at in range(0, bundle.end, LANES):
            store(keys, BEST + at, where(better, load(keys, at), load(keys, BEST + at)))
        n_tried += varies  # Levels that share a place can leave a feature constant after all.
        n_trials = zeros + params.max_features
        if work.monotony is not None:
            wants_more = (best.gain == -1) & (nodes.n_rows >= LEAFY_ROWS)
            n_trials = where(wants_more, n_trials * MORE_TRIALS, n_trials)
        # Every split of two rows is perfect.
        trying &= (n_tried < n_trials) & ((nodes.n_rows > 2) | (best.gain == -1))
    return best


@inline
def _beats(work: Scratch, gain: Lanes, best: Lanes) -> Lanes:
    return gain > best + maximum(gain, 0) * (_MARGIN * precision(work))


@inline
def _either(mask: Lanes, a: Split, b: Split) -> Split:
    return Split(
        where(mask, a.gain, b.gain),
        where(mask, a.feature, b.feature),
        where(mask, a.cut, b.cut),
        where(mask, a.missing_left, b.missing_left),
    )


@inline
def _try_keys(
    params: Params, work: Scratch, room: BundleRoom, bundle: Bundle, features: Lanes, seed: int
) -> tuple[Split, Lanes]:
    """The best splits of the keys, with the missing on either side; and 1 where the keys vary."""
    keys, zeros = room.keys, fill(0, np.int32)
    least, lowest, highest = zeros + NO_KEY, zeros + NO_KEY, zeros
    for at in range(0, bundle.end, LANES):
        key = load(keys, at)
        least, highest = minimum(key, least), maximum(key, highest)
        lowest = minimum(where(key == 0, NO_KEY, key), lowest)
    best, has_gaps = Split(fill(-1, room.left), features, zeros, zeros), count(least == 0) > 0
    for missing_left in range(1 + has_gaps):
        trial, top = keys, highest
        if has_gaps:
            place = lowest if missing_left else key_above_all(lowest, highest)
            trial, top = keys[MOVED:], where(least == 0, maximum(highest, place), highest)
            for at in range(0, bundle.end, LANES):
                store(trial, at, where(load(keys, at) == 0, place, load(keys, at)))
        gain, cut = _search(params, work, room, bundle, features, trial, lowest, top, seed)
        found = Split(gain, features, cut, zeros + missing_left)
        best = _either(_beats(work, gain, best.gain), found, best)
    return best, minimum(highest - least, 1)


@inline
def _search(
    params: Params,
    work: Scratch,
    room: BundleRoom,
    bundle: Bundle,
    features: Lanes,
    keys: Span,
    lowest: Lanes,
    highest: Lanes,
    seed: int,
) -> tuple[Lanes, Lanes]:
    """Each node's best gain, or -1, and its cut."""
    cuts, end = keys, bundle.end
    if params.random_cuts:
        share = convert(random_lanes(seed, 0) >> 1, np.float64) * 2.0**-31
        cuts, end = work.cuts, LANES
        store(cuts, 0, lowest + convert(share * convert(highest - lowest, np.float64), np.int32))
    if params.poisson:
        lowest, highest = _range_of_positives(room, keys, bundle.end)
    n_channels = bundle.n_channels + (params.min_rows_in_leaf > 1)
    for i in range(0, n_channels, 2):
        a, b = work.channels[i], work.channels[min(i + 1, n_channels - 1)]
        _sum_left_of(cuts, end, keys, room.values, a, b, room.left[i * SHEET :])
    if work.monotony is not None:
        limits = limits_of(work.monotony, room, bundle, features)
    best_gain, best_cut = fill(-1, room.left), fill(NO_KEY, np.int32)
    for at in range(0, end, LANES):
        cut, gain = load(cuts, at), _gain(params.formula, work, room, bundle, at)
        if work.monotony is not None:
            gain = constrain(params, work, room, bundle, limits, at, gain)
        gain = where(cut < highest, gain, -1)
        if params.poisson:
            gain = where(cut < lowest, -1, gain)
        if params.min_rows_in_leaf > 1:
            n_left = convert(load(room.left, bundle.n_channels * SHEET + at), np.int32)
            fewest = minimum(n_left, bundle.nodes.n_rows - n_left)
            gain = where(fewest < params.min_rows_in_leaf, -1, gain)
        best_gain, best_cut = maximum(gain, best_gain), where(gain > best_gain, cut, best_cut)
    return best_gain, best_cut


@inline
def _range_of_positives(room: BundleRoom, keys: Span, end: int) -> tuple[Lanes, Lanes]:
    """Cuts in this range leave each side a target above 0."""
    lowest, highest = fill(NO_KEY, np.int32), fill(0, np.int32)
    for at in range(0, end, LANES):
        key, positive = load(keys, at), load(room.targets, at) > 0
        lowest = minimum(where(positive, key, NO_KEY), lowest)
        highest = maximum(where(positive, key, 0), highest)
    return lowest, highest


@inline
def _sum_left_of(
    cuts: Span, end: int, keys: Span, values: Span, a: Any, b: Any, left: Span
) -> None:
    """For each line of cuts, two channels' totals over the rows whose keys are at most them."""
    start, stop = min(a.start, b.start), max(a.stop, b.stop)
    values_a, values_b = values[a.values :], values[b.values :]
    for at in range(0, end, 2 * LANES):  # Two lines share the loads.
        first, second = load(cuts, at), load(cuts, at + LANES)
        a1 = a2 = b1 = b2 = fill(0, values)
        for row in range(start, stop, LANES):
            key, in_a, in_b = load(keys, row), load(values_a, row), load(values_b, row)
            a1, b1 = a1 + where(key > first, 0, in_a), b1 + where(key > first, 0, in_b)
            a2, b2 = a2 + where(key > second, 0, in_a), b2 + where(key > second, 0, in_b)
        store(left, at, a1)
        store(left, at + LANES, a2)
        store(left, SHEET + at, b1)
        store(left, SHEET + at + LANES, b2)


@inline
def _gain(formula: int, work: Scratch, room: BundleRoom, bundle: Bundle, at: int) -> Lanes:
    whole, weight = convert(bundle.weight, room.left), load(room.left, at)
    for i in range(1, 0 if bundle.first_scored else bundle.n_channels):
        weight += load(room.left, i * SHEET + at)
    per_weight, tiny, terms = 1 / whole, precision(work), fill(0, room.left)
    left, right = maximum(weight * per_weight, tiny), maximum((whole - weight) * per_weight, tiny)
    for i in range(bundle.first_scored, bundle.n_channels):
        left_sum = load(room.left, i * SHEET + at) * per_weight
        whole_sum = load(room.shares, i * LANES)
        terms += gain_term(formula, left_sum, whole_sum, bundle.centre, left, right)
    return gain_from_terms(formula, terms, left, right) * (1 - left * (_SLOPE * tiny))
