"""Recording a split: what it reads, and the threshold that divides values as the cut did keys."""

from typing import Any

import numpy as np

from ..._compiled.jit import inline, int64
from ..._compiled.matrix import cell, prefetch_cell
from ..._compiled.random import random_unit
from ..layout import input_of, source_of
from ..preparing.training_set import RankedData
from ..transforms import ITEMS_PER_SIZE, apply_transform, read_transform
from .categories import next_transform
from .partition import Sides
from .workspace import N_PENDING, NO_KEY, POOL_END, Output, Params, Scratch


@inline
def has_own_transform(data: RankedData, params: Params, feature: int) -> bool:
    """Whether a split on this feature needs the transform that reading the feature writes."""
    if data.ranks.columns[feature].n_levels:
        return params.exact is not None
    return params.n_combined is not None and params.n_combined > 0


@inline
def threshold_share(params: Params, seed: int) -> Any:
    """Where between the cut's neighbours a node's threshold lies: midway, or anywhere."""
    return random_unit(seed, NO_KEY) if params.random_cuts else 0.5


@inline
def record_split(
    data: RankedData,
    params: Params,
    work: Scratch,
    tree: Output,
    index: int,
    feature: int,
    sides: Sides,
    share: float,
) -> None:
    """Write what the split reads, and its threshold: this share of the way across the gap."""
    record, column, source = tree.nodes[index], data.ranks.columns[feature], feature
    own_transform = has_own_transform(data, params, source)
    if own_transform:
        transform = next_transform(tree)
        kind, _, first, size = read_transform(tree.pool, transform)
        source, tree.ends[POOL_END] = (
            data.n_features + transform,
            first + size * ITEMS_PER_SIZE[kind],
        )
    elif column.n_levels:
        source = data.n_features + column.transform
    if sides.key_above == NO_KEY:
        record.value = np.inf
    elif column.n_levels:
        record.value = threshold_between(sides.key_below, sides.key_above, share)
    elif params.n_combined:
        below = apply_transform(
            tree.pool, transform, data.matrix, data.ranks.source_rows[sides.row_below]
        )
        above = apply_transform(
            tree.pool, transform, data.matrix, data.ranks.source_rows[sides.row_above]
        )
        record.value = threshold_between(below, above, share)
    else:
        _defer_threshold(data, work, tree, index, feature, sides, share)
    record.input = input_of(source, sides.missing_left)


@inline
def _defer_threshold(
    data: RankedData,
    work: Scratch,
    tree: Output,
    index: int,
    feature: int,
    sides: Sides,
    share: float,
) -> None:
    """Note the rows on either side of a split's cut, for ``look_up_thresholds``."""
    pending = work.pending[tree.ends[N_PENDING]]
    below, above = data.ranks.source_rows[sides.row_below], data.ranks.source_rows[sides.row_above]
    prefetch_cell(data.matrix, int64(below), feature)
    prefetch_cell(data.matrix, int64(above), feature)
    pending.node, pending.below, pending.above, pending.share = index, below, above, share
    tree.ends[N_PENDING] += 1


@inline
def look_up_thresholds(data: RankedData, work: Scratch, tree: Output) -> None:
    """Look up the values beside the pending cuts. In bulk, their cache misses overlap."""
    for i in range(tree.ends[N_PENDING]):
        pending = work.pending[i]
        record = tree.nodes[pending.node]
        below = cell(data.matrix, pending.below, source_of(record))
        above = cell(data.matrix, pending.above, source_of(record))
        record.value = threshold_between(below, above, pending.share)
    tree.ends[N_PENDING] = 0


@inline
def threshold_between(below: float, above: float, share: float) -> float:
    """A share of the way between two values; the lower, if rounding leaves no room."""
    threshold = below * (1 - share) + above * share
    return threshold if (below <= threshold) & (threshold < above) else below
