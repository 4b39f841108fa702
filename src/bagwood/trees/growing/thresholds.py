"""Recording a split: what it reads, and the threshold that divides values as the cut did keys."""

from typing import Any

import numpy as np

from ..._compiled.jit import inline
from ..._compiled.matrix import cell
from ..._compiled.random import random_unit
from ..._compiled.spans import Span
from ..layout import LISTED, RECIPE_SIZE, input_of, source_of
from .categories import next_recipe
from .partition import Sides
from .state import N_PENDING, NO_KEY, POOL_END, Grown, Node, Rules, Scratch, Split, Training


@inline
def has_own_recipe(data: Training, rules: Rules, feature: int) -> bool:
    """Whether a split on this feature needs the recipe that reading the feature writes."""
    return rules.exact if data.ranks.columns[feature].n_levels else rules.n_combined > 1


@inline
def threshold_share(rules: Rules, seed: int) -> Any:
    """Where between the cut's neighbours a node's threshold lies: midway, or anywhere."""
    return random_unit(seed, NO_KEY) if rules.random_cuts else 0.5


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
    index: int,
    share: float,
) -> None:
    """Write what the split reads, and its threshold: this share of the way across the gap."""
    record, column, source = grown.nodes[index], data.ranks.columns[split.feature], split.feature
    own_recipe = has_own_recipe(data, rules, source)
    if own_recipe:
        recipe = next_recipe(grown)
        at, source = RECIPE_SIZE * recipe, data.n_features + recipe
        size = int(grown.pool[at + 3]) * (2 if grown.pool[at] == LISTED else 3)
        grown.ends[POOL_END] = at + RECIPE_SIZE + size
    elif column.n_levels:
        source = data.n_features + column.recipe
    if sides.above < 0:
        record.value = np.inf
    elif column.n_levels:
        record.value = threshold_between(keys[sides.below], keys[sides.above], share)
    elif own_recipe:
        record.value = threshold_between(
            work.numbers[sides.below], work.numbers[sides.above], share
        )
    else:
        defer_threshold(work, grown, index, node.start, sides, share)
    record.input = input_of(source, sides.missing_left)


@inline
def defer_threshold(
    work: Scratch, grown: Grown, index: int, start: int, sides: Sides, share: float
) -> None:
    """Note the rows on either side of a split's cut, for ``settle_thresholds``."""
    rows, pending = work.rows[start:], work.pending[grown.ends[N_PENDING]]
    pending.node, pending.below, pending.above = index, rows[sides.below], rows[sides.above]
    pending.share = share
    grown.ends[N_PENDING] += 1


@inline
def settle_thresholds(data: Training, work: Scratch, grown: Grown) -> None:
    """Look up the values beside the pending cuts. In bulk, their cache misses overlap."""
    source_rows = data.ranks.source_rows
    for i in range(grown.ends[N_PENDING]):
        pending = work.pending[i]
        record = grown.nodes[pending.node]
        below = cell(data.matrix, source_rows[pending.below], source_of(record))
        above = cell(data.matrix, source_rows[pending.above], source_of(record))
        record.value = threshold_between(below, above, pending.share)
    grown.ends[N_PENDING] = 0


@inline
def threshold_between(below: float, above: float, share: float) -> float:
    """A share of the way between two values; the lower, if rounding leaves no room."""
    threshold = below * (1 - share) + above * share
    return threshold if (below <= threshold) & (threshold < above) else below
