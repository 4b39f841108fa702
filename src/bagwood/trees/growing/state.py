"""What the grower works on, grouped by how long it lasts."""

from typing import NamedTuple

import numpy as np

from ..._compiled.matrix import Matrix
from ..._compiled.spans import Span
from ..ranks import RankTable

MAX_CUTS = 256  # Candidate cuts that are scored at a time.
NO_KEY = 2**31 - 1  # Above every key.


class Training(NamedTuple):
    """The data of a fit. Rows are numbered as in the rank table, where classes lie together."""

    ranks: RankTable
    matrix: Matrix
    labels: Span  # Empty for regression.
    class_ends: Span
    targets: Span  # One target after another.
    n_targets: int  # 0 for classes.
    n_features: int
    numeric: Span  # Only to combine features: which are numeric, and all centres and scales.
    centres: Span
    scales: Span


class Rules(NamedTuple):
    """The settings of a fit."""

    criterion: int
    max_features: int
    max_depth: int
    min_rows_to_split: int
    min_rows_in_leaf: int
    min_weight_share: float
    min_impurity_decrease: float
    max_leaves: int  # 0 for no limit, and then the tree grows depth first.
    n_combined: int
    random_cuts: bool
    exact: bool
    pool_reserve: int  # More than any one step can add to the pool.


CHANNEL = np.dtype(
    [
        ("start", np.int64),  # The node's rows that count in it,
        ("stop", np.int64),
        ("values", np.int64),  # and where in Scratch.values the node's first row has its value.
        ("label", np.int64),
        ("mean", np.float64),  # A class's share, or a target's mean.
    ],
    align=True,
)
TASK = np.dtype(
    [(name, np.int64) for name in ("node", "start", "n_rows", "depth", "n_constant", "n_left")]
    + [("gain", np.float64)],
    align=True,
)
PENDING = np.dtype(
    [(name, np.int64) for name in ("node", "below", "above")] + [("share", np.float64)], align=True
)


class Scratch(NamedTuple):
    """One thread's working space. The float type of its sums is the precision of the search."""

    capacity: int  # Room for the rows of a tree, and for lanes that reach beyond them.
    rows: Span  # Two halves: a node's rows are in one, and its children's go to the other.
    values: Span  # The rows' weights in two halves, then ones, then each target's moments.
    numbers: Span  # For each row of a node, a float64 on its way to be a moment or a key.
    keys: Span  # Two parts for the features on trial, and one for keys with the missing moved.
    channels: Span
    cuts: Span
    left: Span  # For each channel, MAX_CUTS sums over the rows left of a cut.
    bins: Span
    features: Span  # A permutation; those known to be constant in a node come first.
    stack: Span
    pending: Span  # Splits whose thresholds are yet to be looked up.
    queue: Span  # Only to grow the best leaf first.
    sortable: Span  # Only to sort: two halves, and then counters.
    level_sums: Span  # Only for categories: two floats for each level.


class Grown(NamedTuple):
    """Where trees go, one after another."""

    nodes: Span
    pool: Span
    leaf_rows: Span  # These three list the leaves from left to right.
    leaf_weights: Span
    leaf_deviations: Span
    ends: Span  # How many nodes, pool items and pending thresholds the growing tree has.


N_NODES, POOL_END, N_PENDING = range(3)


class Node(NamedTuple):
    """The node in hand."""

    start: int  # Where its rows are in Scratch.rows, and their weights in Scratch.values.
    n_rows: int
    weight: float
    first_signal: int  # Channels from here up to n_channels are scored.
    n_channels: int
    n_weighing: int  # The first so many channels add up to the weight.
    impurity: float  # In the unit of gains, which keeps squares within a float32's range.
    unit: float  # That unit.


class Split(NamedTuple):
    """A way to split a node."""

    gain: float  # Negative if there is none.
    feature: int
    cut: int  # Keys up to this go left.
    missing_left: bool
