"""Allocating what the grower works in.

All is sized for the worst case, which costs nothing: untouched pages are not yet memory.
"""

from typing import Any

import numpy as np

from ..._compiled.lanes import LANES
from ..layout import NODE
from .search import COPIES
from .sorting import DIGIT_BITS
from .state import CHANNEL, MAX_CUTS, PENDING, TASK, Grown, Rules, Scratch, Training

_FIRST_POOL = 2**18
_PENDING_THRESHOLDS = 128


def allocate_scratch(data: Training, rules: Rules, dtype: Any) -> Scratch:
    """One thread's working space, for a search in this float type."""
    capacity = len(data.ranks.source_rows) + 2 * LANES
    n_levels = int(data.ranks.columns["n_levels"].max())
    n_channels = len(data.class_ends) + data.n_targets + 2
    values = np.zeros((3 + data.n_targets) * capacity, dtype)
    if rules.min_rows_in_leaf > 1:
        values[2 * capacity : 3 * capacity] = 1
    keys = np.zeros(4 * capacity + MAX_CUTS, np.int32)
    # Moments are made before any key is read, so one target's numbers can borrow the room.
    apart = data.n_targets > 1 or rules.n_combined > 1
    return Scratch(
        capacity=capacity,
        rows=np.zeros(2 * capacity, np.int32),
        values=values,
        numbers=np.zeros(max(1, data.n_targets) * capacity) if apart else keys.view(np.float64),
        keys=keys,
        channels=np.zeros(n_channels, CHANNEL),
        cuts=np.zeros(MAX_CUTS, np.int32),
        left=np.zeros(n_channels * MAX_CUTS, dtype),
        bins=np.zeros(COPIES * (MAX_CUTS + LANES), dtype),
        features=np.zeros(data.n_features, np.int32),
        stack=np.zeros(rules.max_depth + 2, TASK),
        pending=np.zeros(_PENDING_THRESHOLDS, PENDING),
        queue=np.zeros(rules.max_leaves, TASK),
        sortable=np.zeros(2 * max(capacity * rules.exact, n_levels) + 2**DIGIT_BITS, np.int64),
        level_sums=np.zeros(3 * (n_levels + 1)),
    )


def allocate_output(most_leaves: int, dtype: Any) -> Grown:
    """Room for trees with so many leaves in all. Only the pool may turn out too small."""
    return Grown(
        nodes=np.empty(2 * most_leaves, NODE),
        pool=np.empty(_FIRST_POOL),
        leaf_rows=np.empty(most_leaves, np.int32),
        leaf_weights=np.empty(most_leaves, dtype),
        leaf_deviations=np.empty(most_leaves, dtype),
        ends=np.zeros(3, np.int64),
    )
