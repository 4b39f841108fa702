"""Growing trees, node by node."""

from typing import Any

from ..._compiled.jit import inline, int64, kernel, subroutine
from ..._compiled.random import random_bits
from ..._compiled.spans import Span, spans
from ..layout import RECIPE_SIZE
from .categories import order_for_tree
from .channels import describe
from .keys import read_ranks
from .leaves import close_ranks, make_leaf
from .partition import measure_sides, other_half, partition
from .queue import drop_first, enqueue
from .shortcuts import finish_quickly
from .splitting import choose_split
from .state import N_NODES, N_PENDING, POOL_END, Grown, Node, Rules, Scratch, Training
from .thresholds import record_split, settle_thresholds, threshold_share


@kernel
def grow_trees(
    training: Training,
    rules: Rules,
    scratch: Scratch,
    counts: Any,
    seeds: Span,
    stop: Span,
    output: Grown,
    starts: Any,
) -> bool:
    """Grow a tree on each line of ``counts``; False if stopped, or if the pool ran out.

    Line ``t + 1`` of ``starts`` gets where tree ``t`` ends among the nodes and in the pool.
    """
    data, work, out, n_leaves = spans(training), spans(scratch), spans(output), 0
    for tree in range(len(seeds)):
        grown = Grown(
            out.nodes[starts[tree, 0] :],
            out.pool[starts[tree, 1] :],
            out.leaf_rows[n_leaves:],
            out.leaf_weights[n_leaves:],
            out.leaf_deviations[n_leaves:],
            out.ends,
        )
        n_rows = _enrol(data, work, spans(counts[tree]))
        if not _grow(data, rules, work, grown, n_rows, seeds[tree], spans(stop)):
            return False
        n_leaves += close_ranks(grown, n_rows)
        starts[tree + 1, 0] = starts[tree, 0] + grown.ends[N_NODES]
        starts[tree + 1, 1] = starts[tree, 1] + grown.ends[POOL_END]
    return True


@inline
def _enrol(data: Training, work: Scratch, counts: Span) -> int:
    """List the rows in the bag with their weights: each once, however often it was drawn."""
    n_rows = 0
    for row in range(len(data.ranks.source_rows)):
        weight = counts[data.ranks.source_rows[row]]
        work.rows[n_rows], work.values[n_rows] = row, weight
        n_rows += weight > 0
    for feature in range(data.n_features):
        work.features[feature] = feature
    return n_rows


@inline
def _grow(
    data: Training, rules: Rules, work: Scratch, grown: Grown, n_rows: int, seed: Any, stop: Span
) -> bool:
    grown.ends[N_NODES], grown.ends[POOL_END], grown.ends[N_PENDING] = 1, 0, 0
    _set_task(work.stack[0], 0, 0, n_rows, 0, 0)
    n_stacked, n_queued, root_weight = 1, 0, 0.0
    while n_stacked or n_queued:
        if rules.max_leaves or grown.ends[N_PENDING] == len(work.pending):
            settle_thresholds(data, work, grown)  # Before a waiting split can become a leaf.
        if not n_stacked:
            n_stacked = _take_best(rules, work, grown, n_queued)
            n_queued -= 1
        if stop[0] or grown.ends[POOL_END] + rules.pool_reserve > len(grown.pool):
            return False
        n_stacked -= 1
        task = work.stack[n_stacked]
        node_seed = random_bits(seed, task.node)
        if task.n_rows <= 2 and finish_quickly(data, rules, work, grown, task, node_seed):
            continue
        node = describe(data, rules, work, task.start, task.n_rows)
        if task.depth == 0:
            root_weight = node.weight
            _order_categories(data, rules, node, work, grown, seed)
        least_weight = rules.min_weight_share * root_weight
        if _may_split(rules, node, task.depth, least_weight):
            split, keys, n_constant = choose_split(
                data, rules, node, work, grown, task.n_constant, node_seed, least_weight
            )
            task.gain = max(split.gain, 0.0) * node.unit * node.weight
            if split.gain > -1 and not task.gain < rules.min_impurity_decrease * root_weight:
                sides = measure_sides(node, work, keys, split)
                partition(node, work, keys, split, sides.n_left)
                share = threshold_share(rules, node_seed)
                record_split(data, rules, node, work, grown, split, keys, sides, task.node, share)
                task.n_left = sides.n_left
                if rules.max_leaves:
                    enqueue(work.queue, n_queued, task)
                    n_queued += 1
                else:
                    n_stacked += _branch(work, grown, task, n_constant, work.stack[n_stacked:])
                continue
        make_leaf(data, node, work, grown, task.node)
    settle_thresholds(data, work, grown)
    return True


@inline
def _may_split(rules: Rules, node: Node, depth: int, least_weight: float) -> bool:
    roomy = (node.n_rows >= rules.min_rows_to_split) & (node.weight >= 2 * least_weight)
    return (node.impurity > 0) & (depth < rules.max_depth) & roomy


@inline
def _set_task(task: Any, node: int, start: int, n_rows: int, depth: int, n_constant: int) -> None:
    task.node, task.start, task.n_rows = node, start, n_rows
    task.depth, task.n_constant = depth, n_constant


@inline
def _branch(work: Scratch, grown: Grown, task: Any, n_constant: int, stack: Span) -> int:
    """Give a split node its children, and stack them with the left on top; how many."""
    left, start, depth = grown.ends[N_NODES], other_half(work, task.start), task.depth + 1
    n_left, n_right = task.n_left, task.n_rows - task.n_left
    grown.nodes[task.node].skip = left - task.node
    grown.ends[N_NODES] += 2
    _set_task(stack[0], left + 1, start + n_left, n_right, depth, n_constant)
    _set_task(stack[1], left, start, n_left, depth, n_constant)
    return 2


@inline
def _take_best(rules: Rules, work: Scratch, grown: Grown, n_queued: int) -> int:
    """Carry out the best waiting split or, if the tree is full, stack its node to be a leaf."""
    work.stack[0] = work.queue[0]
    drop_first(work.queue, n_queued)
    if grown.ends[N_NODES] < 2 * rules.max_leaves - 1:
        return _branch(work, grown, work.stack[0], 0, work.stack)
    work.stack[0].depth = rules.max_depth
    return 1


@subroutine
def _order_categories(
    data: Training, rules: Rules, root: Node, work: Scratch, grown: Grown, seed: Any
) -> None:
    """Begin a forest's tree with a recipe for each category."""
    columns = data.ranks.columns
    n_recipes = 0 if rules.exact else columns[data.n_features - 1].recipe + 1
    grown.ends[POOL_END] = RECIPE_SIZE * n_recipes
    for feature in range(data.n_features if n_recipes else 0):
        if columns[feature].n_levels:
            read_ranks(data, work.rows, root.n_rows, feature, work.keys)
            own_seed = int64(random_bits(seed, ~feature))
            order_for_tree(root, work, work.keys, feature, columns[feature], own_seed, grown)
