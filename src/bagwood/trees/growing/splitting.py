"""Choosing a node's split among randomly drawn features."""

from typing import Any

import numpy as np

from ..._compiled.jit import inline, int64
from ..._compiled.lanes import LANES, count, fill, largest, smallest, where
from ..._compiled.prefetching import prefetch
from ..._compiled.random import random_bits, random_index
from ..._compiled.spans import Span
from ..preparing.training_set import RankedData
from .constraints import count_trials
from .keys import move_missing, read_keys, read_keys_apart
from .search import search
from .sparse_index import feature_in
from .sparse_keys import enter_node, read_entries, read_whole, restore_channels
from .thresholds import has_own_transform
from .whole_rows import read_words
from .workspace import MOVED_KEYS, NO_KEY, Node, Output, Params, Scratch, Split, precision

_KEPT_KEYS = 2**16  # More would leave the cache.
_WIDE = 2**10  # Of more features, one that is drawn is seldom in the cache.


@inline
def _draw_feature(n_features: int, seed: int, n_constant: int, n_tried: int) -> int:
    """Where the next feature to try is in ``Scratch.features``: not first, nor among the last."""
    attempt = n_constant + n_tried
    return n_constant + int(random_index(seed, attempt, n_features - attempt))


@inline
def choose_split(
    data: RankedData,
    params: Params,
    node: Node,
    work: Scratch,
    tree: Output,
    entry: Any,
    seed: int,
    least_weight: float,
) -> tuple[Split, Span, int]:
    """The best split, its keys, and how many features are now known to be constant.

    A constant feature does not use up a draw, and is not tried again further down.
    """
    # Each lane keeps its own best, so that no branch waits for a search to end. A trial is
    # numbered 2 * (features tried before) + (missing values go left).
    best_gains, best_cuts, best_trials = fill(-1, work.left), fill(0, np.int32), fill(0, np.int32)
    features, last, n_constant = work.features, data.n_features - 1, entry.n_constant
    searched = node  # A sparse feature's is condensed.
    if work.sparse is not None:  # Then columns are drawn from an index, which numbers them anew.
        index, n_constant = enter_node(data, params, node, work, entry)
        features, last = index.order, index.n_columns - 1
    rounding = 8 * precision(work) * node.impurity
    moved, size = work.keys[MOVED_KEYS * work.capacity :], (node.n_rows + LANES - 1) & -LANES
    # The first features' keys are kept, and the others share the last slot.
    last_slot = min(max(size, _KEPT_KEYS), MOVED_KEYS * work.capacity - size)
    last_slot *= work.sparse is None
    if work.sparse is None and node.n_rows <= work.word_rows:
        read_words(data, work.rows[node.start :], node.n_rows, work.words, size)
    n_tried, n_trials = 0, params.max_features
    if work.monotony is not None:
        n_trials = count_trials(work.monotony, params, node, -1)
    while n_tried < n_trials and n_constant + n_tried <= last:
        drawn, untried = _draw_feature(last + 1, seed, n_constant, n_tried), last - n_tried
        column = feature = int64(features[drawn])
        own_seed, keys = _seed_for(column, seed), work.keys[min(n_tried * size, last_slot) :]
        if work.bundles is None and work.sparse is None and n_constant + n_tried + _WIDE < last:
            _ask_ahead(data, features, seed, n_constant, n_tried)
        if work.sparse is not None:
            least_gain = largest(best_gains) + rounding
            lowest, highest, n_rows = read_entries(
                data, params, node, work, tree, index, column, own_seed, least_gain, keys
            )
            searched = Node(node.start, n_rows, *node[2:])
        else:
            lowest, highest = read_keys(data, params, node, work, tree, feature, own_seed, keys)
        if lowest == highest:
            features[drawn], features[n_constant] = features[n_constant], column
            n_constant += 1
            continue
        features[drawn], features[untried] = features[untried], column
        if work.sparse is not None:
            if not searched.n_rows:  # No cut of it can win.
                n_tried += 1
                continue
            feature = feature_in(data.ranks, index, column)
        for missing_left in range(1 + (lowest == 0)):
            trial, low, high = keys, lowest, highest
            if lowest == 0:
                trial = moved
                low, high = move_missing(keys, searched.n_rows, highest, missing_left == 1, moved)
            to_beat = largest(best_gains)
            gains, cuts = search(
                params, searched, work, trial, low, high, least_weight, to_beat, own_seed, feature
            )
            better = gains > best_gains + rounding
            best_gains, best_cuts = where(better, gains, best_gains), where(better, cuts, best_cuts)
            best_trials = where(better, 2 * n_tried + missing_left, best_trials)
            if work.monotony is not None and largest(best_gains) > to_beat:
                n_trials = count_trials(work.monotony, params, node, feature)
        n_tried += 1
        if count(best_gains >= node.impurity - rounding):  # Nothing can beat pure children.
            break
    gain = largest(best_gains)
    tied = best_gains >= gain - rounding  # Then the first trial wins, and its lowest cut.
    best = int64(smallest(where(tied, best_trials, NO_KEY)))
    cut = smallest(where(tied & (best_trials == best), best_cuts, NO_KEY))
    turn, missing_left = best // 2, best % 2
    keys = work.keys[min(turn * size, last_slot) :]
    # A sparse node may have no column at all. For a dense one, any test here costs a tenth.
    column = feature = int64(features[last - turn]) if work.sparse is None or gain > -1 else 0
    if work.monotony is not None:
        n_trials = max(n_trials, n_tried)
    overwritten = turn < n_trials - 1 and (turn + 1) * size > last_slot
    if work.sparse is not None:
        restore_channels(node, work)
        if gain > -1:
            feature = feature_in(data.ranks, index, column)
            read_whole(data, params, node, work, tree, index, column, _seed_for(column, seed), keys)
    elif gain > -1 and (overwritten or has_own_transform(data, params, feature)):
        read_keys_apart(data, params, node, work, tree, feature, _seed_for(column, seed), keys)
    return Split(np.float64(gain), feature, int64(cut), missing_left == 1), keys, n_constant


@inline
def _ask_ahead(data: RankedData, features: Span, seed: int, n_constant: int, n_tried: int) -> None:
    """Prefetch the ranks of the feature that is likely next, and the record of the one after."""
    ahead = features[_draw_feature(data.n_features, seed, n_constant, n_tried + 1)]
    prefetch(data.ranks.data, data.ranks.columns[ahead].by_column)
    prefetch(data.ranks.data, data.ranks.columns[ahead].by_column + 63)
    ahead = features[_draw_feature(data.n_features, seed, n_constant, n_tried + 2)]
    prefetch(data.ranks.columns, ahead)


@inline
def _seed_for(feature: int, node_seed: int) -> int:
    return int64(random_bits(node_seed, ~feature))
