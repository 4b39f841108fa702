"""Cutting a bag at random, until each row is alone or the tree is at its depth."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._compiled.jit import inline, int64, kernel
from ..._compiled.matrix import Matrix, cell
from ..._compiled.random import random_bits, random_index, random_unit
from ..._compiled.spans import Span, spans
from ...bagging import RowLists
from ..layout import input_of
from ..transforms import TRANSFORM_SIZE, place_in_order, read_transform
from .rarity import LAST_COMMON_PLACE, Rarity, draw_bar, write_order

#: A node that waits its turn. Its rows are ``start:stop`` of the bag.
ENTRY = np.dtype(
    [(name, np.int64) for name in ("node", "start", "stop", "depth", "n_constant", "n_screened")]
)
#: A split: values up to the threshold go left.
CUT = np.dtype([("source", np.int64), ("threshold", np.float64), ("gaps_left", np.int64)])

_LARGEST = np.finfo(np.float64).max


class Table(NamedTuple):
    """The training table, and how to cut it."""

    matrix: Matrix
    n_features: int
    sources: Span  # For each feature, what a split on it reads; -1 if there is to be none.
    rarity: Rarity
    max_depth: int
    screen_chance: float


class Scratch(NamedTuple):
    """Room to grow one tree."""

    values: Span  # Beside the bag's rows, those of the source in hand.
    stack: Span
    screens: Span


class Output(NamedTuple):
    """Trees end to end. A leaf's value is its depth."""

    nodes: Span
    pool: Span
    leaf_rows: Span
    node_starts: Span
    pool_starts: Span


@kernel
def cut_trees(
    training: Table, bags: RowLists, features: Any, seeds: Span, scratch: Scratch, output: Output
) -> None:
    """Grow a tree on each bag, from each line of ``features``. Both are left in another order."""
    table, work, out = spans(training), spans(scratch), spans(output)
    for t in range(len(seeds)):
        first, offered = out.node_starts[t], spans(features[t])
        nodes, pool = out.nodes[first:], out.pool[out.pool_starts[t] :]
        leaf_rows, rows = out.leaf_rows[(first + t) // 2 :], spans(bags.rows)[bags.starts[t] :]
        n_screens, pool_end = _order_levels(table, work, offered, seeds[t], pool)
        _set_entry(work.stack[0], 0, 0, bags.starts[t + 1] - bags.starts[t], 0, 0, 0)
        n_nodes = _grow(table, work, rows, offered, n_screens, seeds[t], nodes, pool, leaf_rows)
        out.node_starts[t + 1] = first + n_nodes
        out.pool_starts[t + 1] = out.pool_starts[t] + pool_end


@inline
def _order_levels(
    table: Table, work: Scratch, features: Span, seed: Any, pool: Span
) -> tuple[int, int]:
    """Give each category an order, and some a screen; how many screens, and the pool's end."""
    n_categories, n_screens = len(table.rarity.features), 0
    end = TRANSFORM_SIZE * n_categories
    for category in range(n_categories):
        feature = table.rarity.features[category]
        own_seed, offered = random_bits(seed, ~feature), False
        for i in range(len(features) if random_unit(own_seed, 0) < table.screen_chance else 0):
            offered |= features[i] == feature
        bar, start = draw_bar(table.rarity, own_seed) if offered else -1.0, end
        end, gaps_are_rare = write_order(table.rarity, category, bar, own_seed, pool, start)
        if gaps_are_rare or end > start:
            screen = work.screens[n_screens]
            screen.source, screen.threshold = table.n_features + category, LAST_COMMON_PLACE
            screen.gaps_left = not gaps_are_rare
            n_screens += 1
    return n_screens, end


@inline
def _grow(
    table: Table,
    work: Scratch,
    bag: Span,
    features: Span,
    n_screens: int,
    seed: Any,
    nodes: Span,
    pool: Span,
    leaf_rows: Span,
) -> int:
    """Grow the root that is on the stack, depth first; how many nodes that makes."""
    n_nodes, n_leaves, n_stacked = 1, 0, 1
    while n_stacked:
        n_stacked -= 1
        entry = work.stack[n_stacked]
        node, start, stop, depth = nodes[entry.node], entry.start, entry.stop, entry.depth
        rows, n_rows, n_screened = bag[start:], stop - start, entry.n_screened
        screens = n_screened < n_screens and n_rows > 0
        cut = work.screens[n_screened if screens else n_screens]
        if screens:
            _read(table, pool, cut.source, rows, n_rows, work.values)
        elif not (
            n_rows > 1
            and depth < table.max_depth
            and _draw_cut(table, work, pool, features, rows, entry, seed, cut)
        ):
            node.value, node.input, node.skip = depth, 0, 0
            leaf_rows[n_leaves] = n_rows
            n_leaves += 1
            continue
        node.value, node.input = cut.threshold, input_of(cut.source, cut.gaps_left == 1)
        node.skip, n_constant = n_nodes - entry.node, entry.n_constant
        middle = start + _partition(rows, work.values, n_rows, cut)
        # Passing a screen is no step on a path, or it would make all common rows less odd.
        left, left_depth = work.stack[n_stacked + 1], depth + (not screens)
        _set_entry(entry, n_nodes + 1, middle, stop, depth + 1, n_constant, n_screens)
        _set_entry(left, n_nodes, start, middle, left_depth, n_constant, n_screened + screens)
        n_nodes, n_stacked = n_nodes + 2, n_stacked + 2
    return n_nodes


@inline
def _set_entry(
    entry: Any, node: int, start: int, stop: int, depth: int, n_constant: int, n_screened: int
) -> None:
    entry.node, entry.start, entry.stop, entry.depth = node, start, stop, depth
    entry.n_constant, entry.n_screened = n_constant, n_screened


@inline
def _draw_cut(
    table: Table,
    work: Scratch,
    pool: Span,
    features: Span,
    rows: Span,
    entry: Any,
    tree_seed: Any,
    cut: Any,
) -> bool:
    """Cut a random feature that varies, if any does. Constant ones gather at the list's front."""
    n_rows, seed = entry.stop - entry.start, random_bits(tree_seed, entry.node)
    while entry.n_constant < len(features):
        known = entry.n_constant
        drawn = known + random_index(seed, ~known, len(features) - known)
        cut.source = table.sources[features[drawn]]
        if cut.source >= 0:
            low, high, n_gaps = _read(table, pool, cut.source, rows, n_rows, work.values)
            if low < high or 0 < n_gaps < n_rows:
                _place_cut(work.values, n_rows, low, high, n_gaps, seed, cut)
                return True
        features[drawn], features[known] = features[known], features[drawn]
        entry.n_constant += 1
    return False


@inline
def _read(
    table: Table, pool: Span, source: int, rows: Span, n_rows: int, values: Span
) -> tuple[float, float, int]:
    """Fill ``values``; returns the lowest, the highest, and how many are missing."""
    if source < table.n_features:
        for i in range(n_rows):
            values[i] = cell(table.matrix, int64(rows[i]), source)
    else:
        kind, feature, start, size = read_transform(pool, source - table.n_features)
        for i in range(n_rows):
            level = cell(table.matrix, int64(rows[i]), feature)
            values[i] = place_in_order(pool, kind, start, size, level)
    low, high, n_gaps = np.inf, -np.inf, 0
    for i in range(n_rows):
        low, high = values[i] if values[i] < low else low, values[i] if values[i] > high else high
        n_gaps += math.isnan(values[i])
    return low, high, n_gaps


@inline
def _place_cut(
    values: Span, n_rows: int, low: float, high: float, n_gaps: int, seed: Any, cut: Any
) -> None:
    """A threshold that is uniform over the values, or one that parts them all from the gaps."""
    n_values = n_rows - n_gaps
    # The fewer the gaps, or the values among gaps, the likelier they are to be cut off.
    if n_gaps and (low == high or random_unit(seed, 0) * min(n_gaps, n_values) < 1):
        cut.threshold, cut.gaps_left = np.inf, False
        return
    share = random_unit(seed, 1)
    threshold = max(low, -_LARGEST) * (1 - share) + min(high, _LARGEST) * share
    cut.threshold = threshold = threshold if low <= threshold < high else low
    n_left = 0
    for i in range(n_rows):
        n_left += values[i] <= threshold
    # Common gaps go where a random row does. One that meets no other joins the fewer rows.
    cut.gaps_left = random_unit(seed, 2) * n_values < n_left if n_gaps else 2 * n_left < n_rows


@inline
def _partition(rows: Span, values: Span, n_rows: int, cut: Any) -> int:
    """Put the rows that go left first; how many do."""
    n_left, threshold, gaps_left = 0, cut.threshold, cut.gaps_left == 1
    for i in range(n_rows):
        rows[i], rows[n_left] = rows[n_left], rows[i]  # Kept by moving on: no branch.
        n_left += (values[i] <= threshold) | (math.isnan(values[i]) & gaps_left)
    return n_left
