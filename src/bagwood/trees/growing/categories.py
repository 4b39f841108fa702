"""Putting a category's levels in an order, after which it splits like any ranked column.

A forest orders once for each tree, from that tree's bag alone, so out-of-bag rows leak nothing.
It follows the target only where levels are well filled, and is otherwise random: an order
learned from a few rows a level lets a tree memorise an identifier. A single tree orders by the
target in each node, which for two classes or one target contains the best of all subsets.
"""

from typing import Any

import numpy as np

from ..._compiled.bits import bit_length
from ..._compiled.jit import inline, subroutine
from ..._compiled.random import random_below, random_unit
from ..._compiled.spans import Span
from ..layout import LISTED, MAX_LEVELS, ORDERED, RECIPE_SIZE, SHUFFLED
from .sorting import INDEX_MASK, sort_by_key
from .state import POOL_END, Grown, Node, Scratch

_ROWS_PER_LEVEL = 20  # On average, for the target to be trusted.
_RARE = 5  # Rows by which a level's mean is shrunk, and below which levels share one place.
_SCORE_BITS = 30


@inline
def write_recipe(pool: Span, recipe: int, kind: int, feature: int, start: int, size: int) -> None:
    """Fill in one of a tree's recipes."""
    at = RECIPE_SIZE * recipe
    pool[at], pool[at + 1], pool[at + 2], pool[at + 3] = kind, feature, start, size


@inline
def next_recipe(grown: Grown) -> Any:
    """The number of the first recipe that fits after the used part of the pool."""
    return -(-grown.ends[POOL_END] // RECIPE_SIZE)


@subroutine
def order_for_tree(
    root: Node, work: Scratch, keys: Span, feature: int, column: Any, seed: int, grown: Grown
) -> None:
    """Write a category's recipe for a whole tree. ``keys`` are its codes plus one."""
    n_levels, start = column.n_levels, grown.ends[POOL_END]
    n_present = _list_levels(root, work, keys, n_levels)
    if root.n_rows < _ROWS_PER_LEVEL * n_present or not n_present:
        shuffle = random_below(seed, 0, MAX_LEVELS)
        write_recipe(grown.pool, column.recipe, SHUFFLED, feature, shuffle, n_levels)
        return
    write_recipe(grown.pool, column.recipe, ORDERED, feature, start, n_levels)
    grown.ends[POOL_END] += n_levels
    # For many classes the direction is random, and so differs from tree to tree.
    ordered = _sort_levels(root, work, keys, n_present, _RARE, 0, seed)
    below = 0  # Rare and absent levels go where an average level would.
    for i in range(n_present):
        below += work.level_sums[3 * (ordered[i] & INDEX_MASK) + 2] < 0
    for level in range(n_levels):
        grown.pool[start + level] = below + 1
    for i in range(n_present):
        key = ordered[i] & INDEX_MASK
        if work.level_sums[3 * key] >= _RARE:
            grown.pool[start + key - 1] = i + 1 + (i >= below)


@subroutine
def order_for_node(
    node: Node, work: Scratch, keys: Span, feature: int, column: Any, grown: Grown
) -> None:
    """Write the next recipe, for the levels in this node, and turn the keys into places."""
    n_present = _list_levels(node, work, keys, 0)
    recipe = next_recipe(grown)
    start = RECIPE_SIZE * (recipe + 1)
    write_recipe(grown.pool, recipe, LISTED, feature, start, n_present)
    levels = sort_by_key(work.sortable, n_present, bit_length(column.n_levels))
    for i in range(n_present):
        grown.pool[start + i] = (levels[i] & INDEX_MASK) - 1
    ordered = _sort_levels(node, work, keys, n_present, 0, 10 * (node.n_channels > 2), 0)
    for i in range(n_present):
        work.level_sums[3 * (ordered[i] & INDEX_MASK)] = i + 1
    work.level_sums[0] = 0
    for i in range(n_present):
        grown.pool[start + n_present + i] = work.level_sums[3 * int(grown.pool[start + i] + 1)]
    for i in range(node.n_rows):
        keys[i] = work.level_sums[3 * keys[i]]


@inline
def _list_levels(node: Node, work: Scratch, keys: Span, n_levels: int) -> int:
    """List the keys present in ``work.sortable``, and note their rows and weights; how many.

    ``work.level_sums`` holds for each key its rows, its weight and its score.
    """
    sums, n_present = work.level_sums, 0
    for i in range(n_levels + 1 if n_levels else node.n_rows):  # Whichever is fewer, as a rule.
        key = i if n_levels else keys[i]
        sums[3 * key] = sums[3 * key + 1] = 0
    for i in range(node.n_rows):
        key = np.int64(keys[i])
        if sums[3 * key] == 0 and key:
            work.sortable[n_present] = key << 31 | key
            n_present += 1
        sums[3 * key] += 1
        sums[3 * key + 1] += work.values[node.start + i]
    return n_present


@subroutine
def _sort_levels(
    node: Node, work: Scratch, keys: Span, n_present: int, shrink: int, n_rounds: int, seed: int
) -> Span:
    """The listed levels by their mean outcome along a direction in the space of channels.

    The direction starts at random; each round turns it toward the first principal component.
    """
    sums, direction, largest = work.level_sums, work.left, 0.0
    for i in range(node.first_signal, node.n_channels):
        direction[i] = random_unit(seed, i + 1) - 0.5
    for _ in range(n_rounds + 1):
        average = 0.0
        for i in range(n_present):
            sums[3 * (work.sortable[i] & INDEX_MASK) + 2] = 0
        for i in range(node.first_signal, node.n_channels):
            channel, pull = work.channels[i], float(direction[i])
            average += 0.0 if node.first_signal else pull * channel.mean
            for row in range(channel.start, channel.stop):
                sums[3 * keys[row] + 2] += pull * work.values[channel.values + row]
        sums[2], largest = 0, 1e-300
        for i in range(n_present):
            at = 3 * (work.sortable[i] & INDEX_MASK)
            mean = (sums[at + 2] / sums[at + 1] - average) * (sums[at] >= shrink)
            sums[at + 2] = mean * sums[at] / (sums[at] + shrink)
            largest = max(largest, abs(sums[at + 2]))
        for i in range(node.first_signal, node.n_channels if n_rounds else 0):
            channel, pull = work.channels[i], 0.0
            for row in range(channel.start, channel.stop):
                pull += sums[3 * keys[row] + 2] * work.values[channel.values + row]
            direction[i] = pull / (largest * node.weight)
    for i in range(n_present):
        key = work.sortable[i] & INDEX_MASK
        score = (sums[3 * key + 2] / largest + 1) * 2 ** (_SCORE_BITS - 1)
        work.sortable[i] = int(score if score > 0 else 0.0) << 31 | key
    return sort_by_key(work.sortable, n_present, _SCORE_BITS + 1)
