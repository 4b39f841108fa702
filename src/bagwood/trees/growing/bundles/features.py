"""Drawing each node's own features, among those that vary in it, and reading their keys."""

import numpy as np

from ...._compiled.jit import inline, int64
from ...._compiled.lanes import LANES, Lanes, convert, fill, load, minimum, store, where
from ...._compiled.picking import as_span, marked
from ...._compiled.random import random_lanes
from ...._compiled.scattered import gather, gather_words
from ...preparing.training_set import RankedData
from ...transforms import place_in_order, read_transform
from ..whole_rows import by_row, find_in_words, read_words, words_at
from ..workspace import NO_KEY, Output
from .room import MOST_FEATURES, BundleRoom


@inline
def draw_turns(data: RankedData, room: BundleRoom, end: int, seed: int) -> None:
    """Give each feature that varies a random turn, which ends in its number."""
    words, differences = room.words, room.differences
    read_words(data, room.rows, end, words, end)
    for word in range((data.ranks.row_width + 3) // 4):
        run, bits = words[word * end :], fill(0, np.int32)
        for at in range(LANES, end, LANES):
            bits |= load(run, at) ^ load(run, 0)
        store(differences, word * LANES, bits)
    for feature in range(data.n_features):
        runs, bit, mask = find_in_words(data, feature, differences, LANES)
        turn = (random_lanes(seed, feature) >> 2) & -MOST_FEATURES | feature
        store(
            room.turns,
            feature * LANES,
            where(words_at(runs, LANES, bit, 0) & mask != 0, turn, NO_KEY),
        )


@inline
def next_turn(data: RankedData, room: BundleRoom, previous: Lanes) -> Lanes:
    """Each node's first turn after this one; ``NO_KEY`` if it has tried all features that vary."""
    first = fill(NO_KEY, np.int32)
    for at in range(0, data.n_features * LANES, LANES):
        first = minimum(where(load(room.turns, at) > previous, load(room.turns, at), NO_KEY), first)
    return first


@inline
def load_keys(data: RankedData, room: BundleRoom, tree: Output, end: int, features: Lanes) -> None:
    """Fill the first sheet of keys, from each node's own feature."""
    ranks, masks = by_row(data), gather(room.masks, features, 0, 1)
    offsets = convert(gather(room.offsets, features, 0, 1), np.int64)
    for at in range(0, end, LANES):
        store(room.cells, at, load(room.row_starts, at) + offsets)
    for at in range(0, end, LANES):
        store(room.keys, at, gather_words(ranks, room.cells, at, 1) & masks)
    if len(room.transforms):
        transforms = gather(room.transforms, features, 0, 1)
        by_lane = as_span(transforms)
        for lane in marked(transforms >= 0):
            kind, _, start, size = read_transform(tree.pool, int64(by_lane[lane]))
            for at in range(lane, end, LANES):
                key = int64(room.keys[at])
                room.keys[at] = place_in_order(tree.pool, kind, start, size, key - 1) if key else 0
