"""Choosing a node's split among randomly drawn features, and recording it."""

from typing import Any

import numpy as np

from ..._compiled.jit import inline, subroutine
from ..._compiled.lanes import largest, smallest, where
from ..._compiled.random import random_below, random_bits
from ..._compiled.spans import Span
from ..layout import LISTED, RECIPE_SIZE, cell
from .categories import next_recipe
from .criteria import precision
from .keys import move_missing, read_keys
from .partition import Sides, midpoint
from .search import search
from .state import NO_KEY, POOL_END, Grown, Node, Rules, Scratch, Split, Training

_read_again = subroutine(read_keys.py_func)  # type: ignore[attr-defined]


@inline
def choose_split(
    data: Training,
    rules: Rules,
    node: Node,
    work: Scratch,
    grown: Grown,
    n_constant: int,
    seed: int,
    least_weight: float,
) -> tuple[Split, Span, int]:
    """The best split, its keys, and how many features are now known to be constant.

    A constant feature does not use up a draw, and is not tried again further down.
    """
    best, features = Split(-1.0, 0, 0, False, 0), work.features
    keys, best_keys, moved = work.keys, work.keys[work.capacity :], work.keys[2 * work.capacity :]
    untried, rounding = data.n_features, 8 * precision(work) * node.impurity
    while n_constant < untried and data.n_features - untried < rules.max_features:
        attempt = n_constant + data.n_features - untried
        drawn = n_constant + random_below(seed, attempt, untried - n_constant)
        feature, own_seed = np.int64(features[drawn]), np.int64(random_bits(seed, ~attempt))
        lowest, highest = read_keys(data, rules, node, work, grown, feature, own_seed, keys)
        if lowest == highest:
            features[drawn], features[n_constant] = features[n_constant], feature
            n_constant += 1
            continue
        untried -= 1
        features[drawn], features[untried] = features[untried], feature
        improved = False
        for missing_left in range(1 + (lowest == 0)):  # Missing values try the right, then left.
            trial, low, high = keys, lowest, highest
            if lowest == 0:
                trial = moved
                low, high = move_missing(keys, node.n_rows, highest, missing_left == 1, moved)
            gains, cuts = search(rules, node, work, trial, low, high, least_weight)
            gain = np.float64(largest(gains))
            if gain > best.gain + rounding:
                cut = np.int64(smallest(where(gains == gain, cuts, NO_KEY)))
                best, improved = Split(gain, feature, cut, missing_left == 1, own_seed), True
        if improved:
            keys, best_keys = best_keys, keys
            if best.gain >= node.impurity - rounding:  # Nothing can beat pure children.
                break
    return best, best_keys, n_constant


@inline
def record_split(
    data: Training,
    rules: Rules,
    node: Node,
    work: Scratch,
    grown: Grown,
    split: Split,
    keys: Span,
    sides: Sides,
    record: Any,
) -> None:
    """Write what the split reads and its threshold: midway between the cut's neighbours."""
    column, source = data.ranks.columns[split.feature], split.feature
    has_own_recipe = rules.exact if column.n_levels else rules.n_combined > 1
    if has_own_recipe or rules.random_cuts:  # Later trials overwrote the numbers and the recipe.
        _read_again(data, rules, node, work, grown, split.feature, split.seed, keys)
    if has_own_recipe:
        recipe = next_recipe(grown)
        at, source = RECIPE_SIZE * recipe, data.n_features + recipe
        size = int(grown.pool[at + 3]) * (2 if grown.pool[at] == LISTED else 3)
        grown.ends[POOL_END] = at + RECIPE_SIZE + size
    elif column.n_levels:
        source = data.n_features + column.recipe
    if sides.above < 0:
        record.value = np.inf
    elif rules.random_cuts:
        record.value = work.numbers[len(work.numbers) - 1]
    elif column.n_levels:
        record.value = midpoint(keys[sides.below], keys[sides.above])
    elif has_own_recipe:
        record.value = midpoint(work.numbers[sides.below], work.numbers[sides.above])
    else:
        rows, source_rows = work.rows[node.start :], data.ranks.source_rows
        below = cell(data.matrix, source_rows[rows[sides.below]], source)
        record.value = midpoint(below, cell(data.matrix, source_rows[rows[sides.above]], source))
    record.input = 2 * (source + 1) + sides.missing_left
