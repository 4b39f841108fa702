"""Growing trees, node by node."""

from typing import Any

import numpy as np

from ..._compiled.jit import inline, int64, short_loops_kernel, subroutine
from ..._compiled.lanes import LANES, lane_numbers, store
from ..._compiled.random import random_bits
from ..._compiled.spans import Span, spans
from ..preparing.training_set import RankedData
from ..transforms import TRANSFORM_SIZE
from .absolute import note_node
from .bags import list_bag
from .bundles.growing import grow_waiting
from .bundles.numbering import number_depth_first
from .bundles.room import BLOCK_ROWS, SMALL_ROWS
from .bundles.waiting import forget_waiting, wait
from .categories import order_for_tree
from .channels import sum_up_node, target_at
from .constraints import bound_children, free_root, handicap
from .keys import read_ranks
from .leaves import compact_notes, make_leaf, write_leaf
from .partition import measure_sides, other_half, partition, with_nearest_numbers
from .poisson import has_two_positives
from .queue import drop_first, enqueue
from .splitting import choose_split
from .thresholds import look_up_thresholds, record_split, threshold_share
from .workspace import N_NODES, N_PENDING, POOL_END, Node, Output, Params, Scratch, Split


@short_loops_kernel
def grow_trees(
    training: RankedData,
    params: Params,
    scratch: Scratch,
    counts: Any,
    seeds: Span,
    stop: Span,
    output: Output,
    starts: Any,
) -> bool:
    """Grow a tree on each line of ``counts``; False if stopped, or if the pool ran out.

    Line ``t + 1`` of ``starts`` gets where tree ``t`` ends among the nodes and in the pool.
    """
    data, work, out, n_leaves = spans(training), spans(scratch), spans(output), 0
    for t in range(len(seeds)):
        tree = Output(
            out.nodes[starts[t, 0] :],
            out.pool[starts[t, 1] :],
            out.leaf_rows[n_leaves:],
            out.leaf_weights[n_leaves:],
            out.leaf_deviations[n_leaves:],
            out.ends,
        )
        n_rows = list_bag(data, work, spans(counts[t]))
        if not _grow(data, params, work, tree, n_rows, seeds[t], spans(stop), starts[t, 0]):
            return False
        n_leaves += compact_notes(work, tree, n_rows)
        starts[t + 1, 0] = starts[t, 0] + tree.ends[N_NODES]
        starts[t + 1, 1] = starts[t, 1] + tree.ends[POOL_END]
    return True


@inline
def _grow(
    data: RankedData,
    params: Params,
    work: Scratch,
    tree: Output,
    n_rows: int,
    seed: Any,
    stop: Span,
    first_node: int,
) -> bool:
    for at in range(0, len(work.features), LANES):
        store(work.features, at, lane_numbers() + at)
    if work.monotony is not None:
        free_root(work.monotony)
    tree.ends[N_NODES], tree.ends[POOL_END], tree.ends[N_PENDING] = 1, 0, 0
    _set_entry(work.stack[0], 0, 0, n_rows, 0, 0)
    n_stacked, n_queued, root_weight = 1, 0, 0.0
    if work.bundles is not None:
        forget_waiting(work.bundles)
    # A *block* is a subtree whose small nodes wait until its others are split. It ends when the
    # stack is back at this floor.
    floor, first_in_block, small_rows = -1, 0, 0
    while n_stacked or n_queued or floor >= 0:
        if work.bundles is not None and n_stacked == floor:
            if not grow_waiting(data, params, work, work.bundles, tree, int64(seed)):
                return False
            number_depth_first(work.bundles, tree, first_in_block)
            floor = -1
            continue
        if params.max_leaves or tree.ends[N_PENDING] == len(work.pending):
            look_up_thresholds(data, work, tree)  # Before a waiting split can become a leaf.
        if params.max_leaves and not n_stacked:
            n_stacked = _take_best(params, work, tree, n_queued)
            n_queued -= 1
        if stop[0] or tree.ends[POOL_END] + params.pool_reserve > len(tree.pool):
            return False
        n_stacked -= 1
        entry = work.stack[n_stacked]
        node_seed = random_bits(seed, entry.node)
        if work.bundles is not None and entry.n_rows <= BLOCK_ROWS:
            if floor < 0:
                floor, first_in_block = n_stacked, tree.ends[N_NODES]
                small_rows = min(SMALL_ROWS, entry.n_rows // LANES)  # Or lanes would be idle.
            if entry.n_rows <= small_rows and not _is_pure(data, work, entry):
                wait(work.bundles, entry.node, entry.start, entry.n_rows, entry.depth)
                continue
        if entry.n_rows == 1 and entry.depth and data.n_targets <= 1 and work.medians is None:
            value, weight = target_at(data, work, entry.start), np.float64(work.values[entry.start])
            write_leaf(work, tree, entry.node, value, entry.start, 1, weight, 0.0)
            continue
        node = sum_up_node(data, params, work, entry.start, entry.n_rows)
        if work.medians is not None:
            note_node(work.medians, node, work, first_node + entry.node)
        if entry.depth == 0:
            root_weight = node.weight
            _order_categories(data, params, node, work, tree, seed)
        least_weight = params.min_weight_share * root_weight
        if _may_split(params, node, work, entry.depth, least_weight):
            split, keys, n_constant = choose_split(
                data, params, node, work, tree, entry, node_seed, least_weight
            )
            entry.gain = max(split.gain, 0.0) * node.unit * node.weight
            if work.monotony is not None and work.monotony.directions[split.feature]:
                entry.gain /= handicap(params)
            if split.gain > -1 and not entry.gain < params.min_impurity_decrease * root_weight:
                share = threshold_share(params, node_seed)
                entry.n_left = _divide(
                    data, params, node, work, tree, entry.node, split, keys, share
                )
                if params.max_leaves:
                    enqueue(work.queue, n_queued, entry)
                    n_queued += 1
                else:
                    n_stacked += _branch(work, tree, entry, n_constant, work.stack[n_stacked:])
                continue
        make_leaf(data, params, node, work, tree, entry.node)
    look_up_thresholds(data, work, tree)
    return True


@inline
def _divide(
    data: RankedData,
    params: Params,
    node: Node,
    work: Scratch,
    tree: Output,
    index: int,
    split: Split,
    keys: Span,
    share: float,
) -> int:
    """Record a split, and make its children's rows ready; how many go left."""
    sides = measure_sides(node, work, keys, split)
    if params.n_combined:
        sides = with_nearest_numbers(node, work, keys, sides)
    n_left = partition(node, work, keys, split.cut)
    record_split(data, params, work, tree, index, split.feature, sides, share)
    if work.monotony is not None:
        sizes = n_left, node.n_rows - n_left
        bound_children(work.monotony, data, params, work, node.start, sizes, split.feature)
    return n_left


@inline
def _is_pure(data: RankedData, work: Scratch, entry: Any) -> bool:
    """Whether the node's rows all have one target. The last is the likeliest to differ."""
    first, at = target_at(data, work, entry.start), entry.start + entry.n_rows - 1
    while at > entry.start and target_at(data, work, at) == first:
        at -= 1
    return bool(at == entry.start)


@inline
def _may_split(params: Params, node: Node, work: Scratch, depth: int, least_weight: float) -> bool:
    if params.poisson and not has_two_positives(node, work):
        return False
    roomy = (node.n_rows >= params.min_rows_to_split) & (node.weight >= 2 * least_weight)
    return (node.impurity > 0) & (depth < params.max_depth) & roomy


@inline
def _set_entry(entry: Any, node: int, start: int, n_rows: int, depth: int, n_constant: int) -> None:
    entry.node, entry.start, entry.n_rows = node, start, n_rows
    entry.depth, entry.n_constant = depth, n_constant


@inline
def _branch(work: Scratch, tree: Output, entry: Any, n_constant: int, stack: Span) -> int:
    """Give a split node its children, and stack them with the left on top; how many."""
    left, start, depth = tree.ends[N_NODES], other_half(work, entry.start), entry.depth + 1
    n_left, n_right = entry.n_left, entry.n_rows - entry.n_left
    tree.nodes[entry.node].skip = left - entry.node
    tree.ends[N_NODES] += 2
    _set_entry(stack[0], left + 1, start + n_left, n_right, depth, n_constant)
    _set_entry(stack[1], left, start, n_left, depth, n_constant)
    return 2


@inline
def _take_best(params: Params, work: Scratch, tree: Output, n_queued: int) -> int:
    """Carry out the best waiting split or, if the tree is full, stack its node to be a leaf."""
    work.stack[0] = work.queue[0]
    drop_first(work.queue, n_queued)
    if tree.ends[N_NODES] < 2 * params.max_leaves - 1:
        return _branch(work, tree, work.stack[0], 0, work.stack)
    work.stack[0].depth = params.max_depth
    return 1


@subroutine
def _order_categories(
    data: RankedData, params: Params, root: Node, work: Scratch, tree: Output, seed: Any
) -> None:
    """Begin a forest's tree with a transform for each category."""
    columns = data.ranks.columns
    n_transforms = 0 if params.exact else columns[data.n_features - 1].transform + 1
    tree.ends[POOL_END] = TRANSFORM_SIZE * n_transforms
    for feature in range(data.n_features if n_transforms else 0):
        if columns[feature].n_levels:
            read_ranks(data, root, work, feature, work.keys, False)
            own_seed = int64(random_bits(seed, ~feature))
            order_for_tree(root, work, work.keys, feature, columns[feature], own_seed, tree)
