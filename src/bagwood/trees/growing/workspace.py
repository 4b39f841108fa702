"""What the grower works with."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ..._compiled.jit import inline
from ..._compiled.lanes import Lanes, lane_numbers
from ..._compiled.spans import Span

MAX_CUTS = 256  # Candidate cuts that are scored at a time.
NO_KEY = 2**31 - 1  # Above every key.
COPIES = 4  # Of a large node's histogram: adding to one bin twice in a row would stall.

# Scratch.values and Scratch.keys come in parts of ``capacity`` items. The first two are the weights
# and the keys of the features on trial; the others start at these.
ONES, MOMENTS = 2, 3
MOVED_KEYS, SORTED_ROWS = 2, 3


Switch = Literal[True] | None


class Params(NamedTuple):
    """A ``Growth`` as kernels take it.

    Here and in ``Scratch``, the code for a field that is None is not compiled.
    """

    formula: int  # The criterion's.
    deviance: Switch  # Whether it is Poisson's, or shares its code,
    poisson: Switch  # and whether it is Poisson's itself.
    max_features: int
    max_depth: int
    min_rows_to_split: int
    min_rows_in_leaf: int
    min_weight_share: float
    min_impurity_decrease: float
    max_leaves: Any  # Without it, the tree grows depth first. These two are a number, 0 or None.
    n_combined: Any
    random_cuts: bool
    exact: Switch
    bundled: bool  # Whether small nodes are split in bundles.
    pool_reserve: int  # More than any one step can add to the pool.


CHANNEL = np.dtype(
    [
        ("start", np.int64),  # The node's rows that count in it,
        ("stop", np.int64),
        ("values", np.int64),  # and where in Scratch.values the node's first row has its value.
        ("label", np.int64),
        ("mean", np.float64),  # A class's share, or a target's mean (absolute error: median).
        ("scale", np.float64),  # What deviations from it are multiplied by, in the moments.
        ("centre", np.float64),  # Only for Poisson: that mean in the unit of the moments,
        ("n_positive", np.int64),  # and the rows whose target is above 0.
    ],
    align=True,
)
FRONTIER = np.dtype(  # A node that is still to be grown.
    [
        ("node", np.int64),
        ("start", np.int64),
        ("n_rows", np.int64),
        ("depth", np.int64),
        ("n_constant", np.int64),  # Features that are known to be constant in it.
        ("n_left", np.int64),  # These two once its split is chosen.
        ("gain", np.float64),
    ],
    align=True,
)
PENDING = np.dtype(  # A threshold: a share of the way between the values of two rows.
    [("node", np.int64), ("below", np.int64), ("above", np.int64), ("share", np.float64)],
    align=True,
)
LEVEL = np.dtype(  # A category's level, within a node.
    [("n_rows", np.int32), ("place", np.int32), ("weight", np.float64), ("score", np.float64)],
    align=True,
)
TOTAL = np.dtype(  # Of a set of duplicates, within a bag.
    [("n_rows", np.int64), ("weight", np.float64), ("mean", np.float64), ("squares", np.float64)],
    align=True,
)
ORDERED_ROW = np.dtype(  # One of a node's rows, in the order of a target.
    [("position", np.int64), ("value", np.float64), ("weight", np.float64)], align=True
)


class Merging(NamedTuple):
    """The working space for merging duplicates. All is empty if they are not merged."""

    sets: Span  # As in ``Duplicates``.
    firsts: Span
    y: Span  # The true targets, while those that the grower reads are means. Empty for classes.
    totals: Span
    rows_per_set: float  # On average; 1 if they are not merged.


class Monotony(NamedTuple):
    """The working space for monotonic constraints."""

    directions: Span  # By feature: 1 if predictions rise with it, -1 if they fall, and else 0.
    bounds: Span  # Of each node that is yet to be grown, by where its rows start.


class Medians(NamedTuple):
    """The working space for absolute error. The first four hold one target after another."""

    ranks: Span  # Of all rows' targets.
    ordered: Span  # The node's rows,
    places: Span  # and where each is among those.
    trees: Span  # Of sums: one of all the node's rows, and one of those left of a cut.
    has_trees: Span  # Whether the first of those is made yet.
    gains: Span  # By cut, times the node's weight.
    sides: Span  # Only with constraints: the medians left of each cut, and then those right of it.
    notes: Span  # Where the trees' ``node_notes`` go.


class Scratch(NamedTuple):
    """One thread's working space. The float type of its sums is the precision of the search."""

    capacity: int  # Room for the rows of a tree, and for lanes that reach beyond them.
    rows: Span  # Two halves: a node's rows are in one, and its children's go to the other.
    values: Span  # The rows' weights in two halves, then ones, then each target's moments.
    numbers: Span  # For each row of a node, a float64 on its way to be a moment or a key.
    keys: Span  # Of the features on trial, then with the missing moved, then bins or an order.
    channels: Span
    cuts: Span
    left: Span  # For each channel, MAX_CUTS sums over the rows left of a cut.
    bins: Span
    features: Span  # A permutation; those known to be constant in a node come first.
    stack: Span
    pending: Span  # Splits whose thresholds are yet to be looked up.
    queue: Span  # Only to grow the best leaf first.
    sortable: Span  # Only to sort: two halves, and then counters.
    levels: Span  # Only for categories, by key.
    zeros: Span  # Only for deviances: by target, NO_KEY for a row where it is 0, and else 0.
    words: Span  # All the ranks of a node's rows,
    word_rows: int  # if it has at most so many.
    merging: Merging
    monotony: Monotony | None
    medians: Medians | None
    bundles: Any  # A BundleRoom, if small nodes are split in bundles; else None.
    sparse: Any = None  # Only for a sparse table: see ``sparse_keys``.


class Output(NamedTuple):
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
    first_scored: int  # Channels from here up to n_channels are scored.
    n_channels: int
    n_weight_channels: int  # The first so many add up to the weight.
    impurity: float  # In the unit of gains. For Poisson it may be only an upper bound.
    unit: float  # That unit, which keeps squares within a float32's range.


class Split(NamedTuple):
    """A way to split a node."""

    gain: float  # Negative if there is none.
    feature: int
    cut: int  # Keys up to this go left.
    missing_left: bool


@inline
def within(at: int, stop: int) -> Lanes:
    """Which of the sixteen positions from ``at`` lie before ``stop``."""
    return lane_numbers() < stop - at


@inline
def precision(work: Scratch) -> Any:
    """The relative rounding error of the search's sums."""
    return np.finfo(type(work.left[0])).eps
