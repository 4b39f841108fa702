"""Taking rows through the top of a tree in parties.

Up to 64 neighbouring rows of a tile walk as a *party*, a bit for each, and a split compares all of
them at once. Where they part, each side goes on as a party, until it is so small that single walks
are cheaper. Rows that are alike stay together longer: see ``dense``.

A party's *spot* holds its node and, in the lowest bits, the slot of bit 0. Here an entry is always
written, and kept by moving on: there is no branch to mispredict.
"""

import math
from typing import Any

import numpy as np

from ..._compiled.bits import bit_count, lowest_bit
from ..._compiled.jit import inline, subroutine
from ..._compiled.lanes import LANES, fill, load, store, where
from ..._compiled.prefetching import prefetch
from ..._compiled.spans import Span
from ..._compiled.words import WORD, bits_above
from ..layout import RawTrees, source_of
from ..transforms import (
    COMBINED,
    TERM_CENTRE,
    TERM_COEFFICIENT,
    TERM_FEATURE,
    TERM_SIZE,
    place_in_transform,
    read_transform,
)
from .columns import Tile, column_of, column_start
from .routing import prefetch_transform
from .walks import LIST, SLOT_BITS, SLOTS, Walks

_FEWEST = 12  # Rows that go on as a party,
_FEWEST_TO_COMBINE = 3  # or fewer, where a single step is dear.
_AT_ONCE = 4  # Walks that are split off from a party.
_BOTH_HALVES = 1 << 32 | 1


@inline
def lead_parties(trees: RawTrees, members: range, tile: Tile, chosen: Span, walks: Walks) -> int:
    """Take the tile's rows as far as parties go; how many single walks are then under way.

    ``chosen`` is empty, or has equally many words for each tree: the rows that are to walk.
    """
    fewest = _FEWEST if trees.n_orders >= 0 else _FEWEST_TO_COMBINE
    fewest = fewest if tile.height else WORD + 1
    large, coming, small = walks.parties, walks.parties[LIST // 2 :], walks.parties[2 * LIST :]
    n_coming = n_small = 0
    for tree in members:
        for first in range(0, tile.n_rows, WORD):
            party = ~(-2 << (min(tile.n_rows - first, WORD) - 1))
            if len(chosen) > 0:
                party &= chosen[(first >> 6) * (len(trees.node_starts) - 1) + tree]
            spot = trees.node_starts[tree] << SLOT_BITS | (tree - members.start) << tile.shift
            n_coming, n_small = _file(party, spot | first, fewest, coming, n_coming, small, n_small)
    while n_coming:
        large, coming, n_large, n_coming = coming, large, n_coming, 0
        for items in range(2 * (trees.n_orders < 0)):
            for i in range(n_large):
                tree = members.start + ((large[LIST + i] & (SLOTS - 1)) >> tile.shift)
                prefetch_transform(trees, tree, large[LIST + i] >> SLOT_BITS, items)
        for i in range(n_large):
            party, spot = large[i], large[LIST + i]
            node, slot = trees.nodes[spot >> SLOT_BITS], spot & (SLOTS - 1)
            if not node.skip:
                while party:
                    walks.leaves[slot + lowest_bit(party)] = spot >> SLOT_BITS
                    party &= party - 1
                continue
            first = slot & ((1 << tile.shift) - 1)
            start = column_start(tile, np.int64(node.input)) + first
            if trees.n_orders < 0 and source_of(node) >= trees.n_features:
                start = _transform(trees, members.start + (slot >> tile.shift), node, tile, first)
            right = party & bits_above(tile.cells, start, node.value)
            spot += np.int64(node.skip) << SLOT_BITS
            prefetch(trees.nodes, spot >> SLOT_BITS)
            prefetch(trees.nodes, (spot >> SLOT_BITS) + 1)
            n_coming, n_small = _file(party ^ right, spot, fewest, coming, n_coming, small, n_small)
            n_coming, n_small = _file(right, spot + SLOTS, fewest, coming, n_coming, small, n_small)
    return _break_up(small, n_small, tile.shift, walks)


@inline
def _file(
    party: int, spot: int, fewest: int, large: Span, n_large: int, small: Span, n_small: int
) -> Any:
    """Add a party to one of two lists, or to neither if it is empty; their new lengths."""
    size = bit_count(party)
    large[n_large], large[LIST + n_large] = party, spot
    small[n_small], small[LIST + n_small] = party, spot
    is_large, is_small = size >= fewest, np.uint64(size - 1) < np.uint64(fewest - 1)
    return n_large + is_large, n_small + is_small


@inline
def _break_up(parties: Span, n_parties: int, shift: int, walks: Walks) -> int:
    """Start a walk for each row of these parties; how many."""
    n_walks = done = 0
    while done < n_parties:
        party, spot = parties[done], parties[LIST + done]
        slot, size = spot & (SLOTS - 1), min(bit_count(party), _AT_ONCE)
        name = slot << 32 | slot & ((1 << shift) - 1)
        for i in range(_AT_ONCE):
            walks.names[n_walks + i] = name + lowest_bit(party) * _BOTH_HALVES
            walks.nodes[n_walks + i] = spot >> SLOT_BITS
            party &= party - 1
        parties[n_parties], parties[LIST + n_parties] = party, spot  # The rest of it waits.
        n_walks, done, n_parties = n_walks + size, done + 1, n_parties + (party != 0)
    return n_walks


@subroutine
def _transform(trees: RawTrees, tree: int, node: Any, tile: Tile, first: int) -> int:
    """Work out a split's own transform for a word of rows; where the results lie.

    They take the place of the first column's twin, which no node reads.
    """
    pool, results = trees.pool[trees.pool_starts[tree] :], tile.cells[tile.height :]
    kind, feature, start, size = read_transform(pool, source_of(node) - trees.n_features)
    gap = -math.inf if node.input & 1 else math.nan
    if kind != COMBINED:
        levels = column_of(tile.cells, tile.height, feature)[first:]
        for i in range(min(WORD, tile.n_rows - first)):
            place = place_in_transform(pool, kind, start, size, levels[i])
            results[i] = gap if math.isnan(place) else place
        return tile.height
    for i in range(0, WORD, LANES):
        sums = fill(0.0, results)
        for at in range(start, start + TERM_SIZE * size, TERM_SIZE):
            values = column_of(tile.cells, tile.height, int(pool[at + TERM_FEATURE]))
            terms = (load(values, first + i) - pool[at + TERM_CENTRE]) * pool[at + TERM_COEFFICIENT]
            sums += where(terms == terms, terms, 0.0)  # As in ``term_value``.
        store(results, i, where(sums == sums, sums, gap))
    return tile.height
