"""Allocating what the grower works with.

All is sized for the worst case, which costs nothing: untouched pages are not yet memory.
"""

from typing import Any

import numpy as np

from ..._compiled.lanes import LANES, aligned_zeros
from ..layout import NODE
from ..monotony import BOUNDS
from ..preparing.duplicates import Duplicates
from ..preparing.training_set import RankedData
from .bundles.room import allocate_bundles
from .sorting import DIGIT_BITS
from .sum_trees import tree_room
from .whole_rows import count_words, rows_worth_words
from .workspace import (
    CHANNEL,
    COPIES,
    FRONTIER,
    LEVEL,
    MAX_CUTS,
    MOMENTS,
    ONES,
    ORDERED_ROW,
    PENDING,
    SORTED_ROWS,
    TOTAL,
    Medians,
    Merging,
    Monotony,
    Output,
    Params,
    Scratch,
)

_FIRST_POOL = 2**18
_PENDING_THRESHOLDS = 128


def allocate_scratch(
    data: RankedData,
    params: Params,
    dtype: Any,
    directions: Any,
    n_noted: int,
    duplicates: Duplicates,
) -> Scratch:
    """One thread's working space, for a search in this float type.

    ``directions`` are None without constraints. Absolute error needs notes on ``n_noted`` nodes.
    """
    capacity = (len(data.ranks.source_rows) + 3 * LANES) & -LANES
    n_levels = int(data.ranks.columns["n_levels"].max())
    n_channels = len(data.class_ends) + data.n_targets + 2
    values = aligned_zeros((MOMENTS + data.n_targets) * capacity, dtype)
    if params.min_rows_in_leaf > 1:
        values[ONES * capacity : MOMENTS * capacity] = 1
    keys = aligned_zeros((SORTED_ROWS + 1) * capacity + MAX_CUTS, np.int32)
    # Moments are made before any key is read, so one target's numbers can borrow the room.
    apart = data.n_targets > 1 or params.n_combined
    constrained, sorts = directions is not None, bool(params.exact or n_noted)
    word_rows = rows_worth_words(data.ranks, params.max_features)
    return Scratch(
        capacity=capacity,
        rows=np.zeros(2 * capacity, np.int32),
        values=values,
        numbers=np.zeros(max(1, data.n_targets) * capacity) if apart else keys.view(np.float64),
        keys=keys,
        channels=np.zeros(n_channels, CHANNEL),
        cuts=aligned_zeros(MAX_CUTS, np.int32),
        left=aligned_zeros((n_channels + 1) * MAX_CUTS, dtype),
        bins=aligned_zeros(2 * COPIES * MAX_CUTS, dtype),
        features=np.zeros((data.n_features + LANES - 1) & -LANES, np.int32),
        stack=np.zeros(params.max_depth + 2, FRONTIER),
        pending=np.zeros(_PENDING_THRESHOLDS, PENDING),
        queue=np.zeros(params.max_leaves or 0, FRONTIER),
        sortable=np.zeros(2 * max(capacity * sorts, n_levels) + 2**DIGIT_BITS, np.int64),
        levels=np.zeros(n_levels + 1, LEVEL),
        zeros=np.zeros(data.n_targets * capacity * bool(params.deviance), np.int32),
        words=aligned_zeros(word_rows and word_rows * count_words(data.ranks), np.int32),
        word_rows=word_rows,
        merging=_allocate_merging(data, duplicates),
        monotony=Monotony(directions, np.zeros(2 * capacity, BOUNDS)) if constrained else None,
        medians=_allocate_medians(data, capacity, n_noted, constrained) if n_noted else None,
        bundles=allocate_bundles(data, dtype) if params.bundled else None,
    )


def _allocate_merging(data: RankedData, duplicates: Duplicates) -> Merging:
    n_sets = len(duplicates.firsts)
    rows_per_set = len(duplicates.sets) / n_sets if n_sets else 1.0
    return Merging(*duplicates, data.targets, np.zeros(n_sets, TOTAL), rows_per_set)


def _allocate_medians(data: RankedData, capacity: int, n_nodes: int, constrained: bool) -> Medians:
    return Medians(
        ranks=np.zeros(len(data.targets), np.int32),
        ordered=np.zeros(data.n_targets * capacity, ORDERED_ROW),
        places=np.zeros(data.n_targets * capacity, np.int32),
        trees=np.zeros(2 * data.n_targets * tree_room.py_func(capacity)),  # type: ignore[attr-defined]
        has_trees=np.zeros(1, np.uint8),
        gains=np.zeros(MAX_CUTS),
        sides=np.zeros(2 * MAX_CUTS),
        notes=np.empty((n_nodes, data.n_targets + 1 + constrained)),
    )


def allocate_output(most_leaves: int, dtype: Any) -> Output:
    """Room for trees with so many leaves in all. Only the pool may turn out too small."""
    return Output(
        nodes=np.empty(2 * most_leaves, NODE),
        pool=np.empty(_FIRST_POOL),
        leaf_rows=np.empty(most_leaves, np.int32),
        leaf_weights=np.empty(most_leaves, dtype),
        leaf_deviations=np.empty(most_leaves, dtype),
        ends=np.zeros(3, np.int64),
    )
