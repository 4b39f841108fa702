"""Putting a category's levels in an order, after which it splits like any ranked column.

A forest orders once for each tree, from that tree's bag alone, so out-of-bag rows leak nothing.
It follows the target only where levels are well filled, and is otherwise random: an order
learned from a few rows a level lets a tree memorise an identifier. A single tree orders by the
target in each node, which for two classes or one target contains the best of all subsets.
"""

from typing import Any

import numpy as np

from ..._compiled.bits import bit_length
from ..._compiled.jit import inline, int64, subroutine
from ..._compiled.random import random_below, random_unit
from ..._compiled.spans import Span
from ..transforms import LISTED, MAX_LEVELS, ORDERED, SHUFFLED, TRANSFORM_SIZE, write_transform
from .bags import merged_into
from .sorting import INDEX_BITS, INDEX_MASK, sort_by_key
from .workspace import POOL_END, Node, Output, Scratch

_ROWS_PER_LEVEL = 20  # On average, for the target to be trusted.
_RARE = 5  # Rows by which a level's mean is shrunk, and below which levels share one place.
_SCORE_BITS = 30
_POWER_STEPS = 10  # Toward the first principal component.
_MISSING = 0  # The key of a missing value.


@inline
def next_transform(tree: Output) -> Any:
    """The number of the first transform that fits after the used part of the pool."""
    return -(-tree.ends[POOL_END] // TRANSFORM_SIZE)


@subroutine
def order_for_tree(
    root: Node, work: Scratch, keys: Span, feature: int, column: Any, seed: int, tree: Output
) -> None:
    """Write a category's transform for a whole tree. ``keys`` are its codes plus one."""
    transform, n_levels = int64(column.transform), int64(column.n_levels)
    start, n_present = tree.ends[POOL_END], _list_levels(root, work, keys, n_levels)
    n_rows = root.n_rows
    for i in range(root.n_rows if len(work.merging.totals) else 0):
        n_more = merged_into(work, root.start + i).n_rows - 1
        work.levels[keys[i]].n_rows += n_more
        n_rows += n_more
    if n_rows < _ROWS_PER_LEVEL * n_present or not n_present:
        shuffle = random_below(seed, 0, MAX_LEVELS)
        write_transform(tree.pool, transform, SHUFFLED, feature, shuffle, n_levels)
        return
    write_transform(tree.pool, transform, ORDERED, feature, start, n_levels)
    tree.ends[POOL_END] += n_levels
    # For many classes the direction is random, and so differs from tree to tree.
    ordered = _sort_levels(root, work, keys, n_present, _RARE, 0, seed)
    below = 0  # Rare and absent levels go where an average level would.
    for i in range(n_present):
        below += work.levels[ordered[i] & INDEX_MASK].score < 0
    for level in range(n_levels):
        tree.pool[start + level] = below + 1
    for i in range(n_present):
        key = ordered[i] & INDEX_MASK
        if work.levels[key].n_rows >= _RARE:
            tree.pool[start + key - 1] = i + 1 + (i >= below)


@subroutine
def order_for_node(
    node: Node, work: Scratch, keys: Span, feature: int, column: Any, tree: Output
) -> None:
    """Write the next transform, for the levels in this node, and turn the keys into places."""
    n_present = _list_levels(node, work, keys, 0)
    transform = next_transform(tree)
    start = TRANSFORM_SIZE * (transform + 1)
    write_transform(tree.pool, transform, LISTED, feature, start, n_present)
    ascending = sort_by_key(work.sortable, n_present, bit_length(column.n_levels))
    codes, places = tree.pool[start:], tree.pool[start + n_present :]
    for i in range(n_present):
        codes[i] = (ascending[i] & INDEX_MASK) - 1
    ordered = _sort_levels(node, work, keys, n_present, 0, _POWER_STEPS * (node.n_channels > 2), 0)
    for i in range(n_present):
        work.levels[ordered[i] & INDEX_MASK].place = i + 1
    for i in range(n_present):
        places[i] = work.levels[int(codes[i]) + 1].place
    for i in range(node.n_rows):
        keys[i] = work.levels[keys[i]].place  # That of _MISSING is never set, and stays 0.


@inline
def _list_levels(node: Node, work: Scratch, keys: Span, n_levels: int) -> int:
    """List the keys present in ``work.sortable``, and total their rows and weights; how many.

    It first clears the totals of all ``n_levels`` or, if that is 0, of these rows' levels.
    """
    for i in range(n_levels + 1 if n_levels else node.n_rows):
        level = work.levels[i if n_levels else keys[i]]
        level.n_rows, level.weight = 0, 0.0
    n_present = 0
    for i in range(node.n_rows):
        key = np.int64(keys[i])
        level = work.levels[key]
        if level.n_rows == 0 and key != _MISSING:
            work.sortable[n_present] = key << INDEX_BITS | key
            n_present += 1
        level.n_rows += 1
        level.weight += work.values[node.start + i]
    return n_present


@subroutine
def _sort_levels(
    node: Node, work: Scratch, keys: Span, n_present: int, shrink: int, n_steps: int, seed: int
) -> Span:
    """The listed levels by their score: their mean outcome along a direction among the channels.

    The direction starts at random; each step turns it toward the first principal component.
    """
    levels, direction, largest = work.levels, work.left, 0.0
    for i in range(node.first_scored, node.n_channels):
        direction[i] = random_unit(seed, i + 1) - 0.5
    for _ in range(n_steps + 1):
        average = 0.0
        for i in range(n_present):
            levels[work.sortable[i] & INDEX_MASK].score = 0.0
        for i in range(node.first_scored, node.n_channels):
            channel, loading = work.channels[i], float(direction[i])
            average += 0.0 if node.first_scored else loading * channel.mean
            for row in range(channel.start, channel.stop):
                levels[keys[row]].score += loading * work.values[channel.values + row]
        levels[_MISSING].score, largest = 0.0, 1e-300
        for i in range(n_present):
            level = levels[work.sortable[i] & INDEX_MASK]
            mean = (level.score / level.weight - average) * (level.n_rows >= shrink)
            level.score = mean * level.n_rows / (level.n_rows + shrink)
            largest = max(largest, abs(level.score))
        for i in range(node.first_scored, node.n_channels if n_steps else 0):
            channel, loading = work.channels[i], 0.0
            for row in range(channel.start, channel.stop):
                loading += levels[keys[row]].score * work.values[channel.values + row]
            direction[i] = loading / (largest * node.weight)
    for i in range(n_present):
        key = work.sortable[i] & INDEX_MASK
        score = (levels[key].score / largest + 1) * 2 ** (_SCORE_BITS - 1)
        work.sortable[i] = int(score if score > 0 else 0.0) << INDEX_BITS | key
    return sort_by_key(work.sortable, n_present, _SCORE_BITS + 1)
