"""Growing all the nodes that wait."""

from ...._compiled.jit import int64, subroutine
from ...._compiled.lanes import LANES, count, largest
from ...._compiled.random import random_bits
from ...preparing.training_set import RankedData
from ..thresholds import look_up_thresholds
from ..workspace import N_PENDING, POOL_END, Output, Params, Scratch
from .dividing import divide
from .leaves import make_leaves
from .loading import load_bundle
from .room import SMALL_ROWS, BundleRoom
from .search import choose_splits
from .waiting import most_rows, take_largest


@subroutine
def grow_waiting(
    data: RankedData, params: Params, work: Scratch, room: BundleRoom, tree: Output, seed: int
) -> bool:
    """The largest go first, so that children fill later bundles. False if the pool ran out."""
    n_rows = SMALL_ROWS
    while True:
        n_rows = most_rows(room, n_rows)
        if not n_rows or tree.ends[N_PENDING] + LANES >= len(work.pending):
            look_up_thresholds(data, work, tree)
        if not n_rows or tree.ends[POOL_END] + LANES * len(data.class_ends) > len(tree.pool):
            return not n_rows
        nodes = take_largest(room, n_rows)
        own_seed = int64(random_bits(seed, int64(largest(nodes.node))))
        bundle = load_bundle(data, params, work, room, nodes, n_rows * LANES)
        splits = choose_splits(data, params, work, room, tree, bundle, own_seed)
        unsplit = (splits.gain == -1) & (nodes.n_rows > 0)
        if count(unsplit):
            make_leaves(data, params, work, room, tree, bundle, unsplit)
        if count(splits.gain > -1):
            divide(data, params, work, room, tree, bundle, splits, own_seed)
