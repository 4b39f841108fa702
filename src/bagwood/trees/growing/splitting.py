"""Choosing a node's split among randomly drawn features."""

import numpy as np

from ..._compiled.jit import inline, int64, subroutine
from ..._compiled.lanes import LANES, count, fill, largest, smallest, where
from ..._compiled.random import random_bits, random_index
from ..._compiled.spans import Span
from ..preparing.training_set import RankedData
from .keys import move_missing, read_keys
from .search import search
from .thresholds import has_own_transform
from .workspace import MOVED_KEYS, NO_KEY, Node, Output, Params, Scratch, Split, precision

_KEPT_KEYS = 2**16  # More would leave the cache.
_read_again = subroutine(read_keys.py_func)  # type: ignore[attr-defined]


@inline
def draw_feature(data: RankedData, seed: int, n_constant: int, n_tried: int) -> int:
    """Where the next feature to try is in ``Scratch.features``: not first, nor among the last."""
    attempt = n_constant + n_tried
    return n_constant + int(random_index(seed, attempt, data.n_features - attempt))


@inline
def choose_split(
    data: RankedData,
    params: Params,
    node: Node,
    work: Scratch,
    tree: Output,
    n_constant: int,
    seed: int,
    least_weight: float,
) -> tuple[Split, Span, int]:
    """The best split, its keys, and how many features are now known to be constant.

    A constant feature does not use up a draw, and is not tried again further down.
    """
    # Each lane keeps its own best, so that no branch waits for a search to end. A trial is
    # numbered 2 * (features tried before) + (missing values go left).
    best_gains, best_cuts, best_trials = fill(-1, work.left), fill(0, np.int32), fill(0, np.int32)
    features, last = work.features, data.n_features - 1
    rounding = 8 * precision(work) * node.impurity
    moved, size = work.keys[MOVED_KEYS * work.capacity :], (node.n_rows + LANES - 1) & -LANES
    # The first features' keys are kept, and the others share the last slot.
    last_slot = min(max(size, _KEPT_KEYS), MOVED_KEYS * work.capacity - size)
    n_tried = 0
    while n_tried < params.max_features and n_constant + n_tried <= last:
        drawn, untried = draw_feature(data, seed, n_constant, n_tried), last - n_tried
        feature, keys = int64(features[drawn]), work.keys[min(n_tried * size, last_slot) :]
        own_seed = _seed_for(feature, seed)
        lowest, highest = read_keys(data, params, node, work, tree, feature, own_seed, keys)
        if lowest == highest:
            features[drawn], features[n_constant] = features[n_constant], feature
            n_constant += 1
            continue
        features[drawn], features[untried] = features[untried], feature
        for missing_left in range(1 + (lowest == 0)):
            trial, low, high = keys, lowest, highest
            if lowest == 0:
                trial = moved
                low, high = move_missing(keys, node.n_rows, highest, missing_left == 1, moved)
            to_beat = largest(best_gains)
            gains, cuts = search(
                params, node, work, trial, low, high, least_weight, to_beat, own_seed
            )
            better = gains > best_gains + rounding
            best_gains, best_cuts = where(better, gains, best_gains), where(better, cuts, best_cuts)
            best_trials = where(better, 2 * n_tried + missing_left, best_trials)
        n_tried += 1
        if count(best_gains >= node.impurity - rounding):  # Nothing can beat pure children.
            break
    gain = largest(best_gains)
    tied = best_gains >= gain - rounding  # Then the first trial wins, and its lowest cut.
    best = int64(smallest(where(tied, best_trials, NO_KEY)))
    cut = smallest(where(tied & (best_trials == best), best_cuts, NO_KEY))
    turn, missing_left = best // 2, best % 2
    split = Split(np.float64(gain), int64(features[last - turn]), int64(cut), missing_left == 1)
    keys = work.keys[min(turn * size, last_slot) :]
    overwritten = turn < params.max_features - 1 and (turn + 1) * size > last_slot
    if gain > -1 and (overwritten or has_own_transform(data, params, split.feature)):
        _read_again(
            data, params, node, work, tree, split.feature, _seed_for(split.feature, seed), keys
        )
    return split, keys, n_constant


@inline
def _seed_for(feature: int, node_seed: int) -> int:
    return int64(random_bits(node_seed, ~feature))
