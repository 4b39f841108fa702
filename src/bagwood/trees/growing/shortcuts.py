"""Nodes of one or two rows, which are most of a full tree and need no search.

Whatever is unusual is left to the general code, and free trees are the same either way.
"""

from typing import Any

from ..._compiled.jit import inline, int64
from ..criteria import POISSON
from ..layout import input_of
from ..preparing.training_set import RankedData
from .channels import target_at
from .constraints import allows_pair
from .keys import read_ranks
from .leaves import write_leaf
from .partition import Sides
from .splitting import draw_feature
from .thresholds import defer_threshold, threshold_share
from .workspace import N_NODES, Monotony, Output, Params, Scratch


@inline
def grow_tiny_node(
    data: RankedData,
    params: Params,
    work: Scratch,
    tree: Output,
    entry: Any,
    seed: int,
    monotony: Monotony | None,
) -> bool:
    """Make the node a leaf, or a split with two; False if that is not straightforward."""
    if data.n_targets > 1 or entry.depth == 0:
        return False
    start, weights = entry.start, work.values[entry.start :]
    if entry.n_rows == 1:
        write_leaf(work, tree, entry.node, target_at(data, work, start), start, 1, weights[0], 0.0)
        return True
    features, drawn = work.features, draw_feature(data.n_features, seed, entry.n_constant, 0)
    feature, last = int64(features[drawn]), data.n_features - 1
    usual = _has_no_limits(params, entry.depth) and not data.ranks.columns[feature].n_levels
    first, second = target_at(data, work, start), target_at(data, work, start + 1)
    if not usual or first == second or (params.formula == POISSON and min(first, second) == 0):
        return False
    lowest, highest = read_ranks(data, work.rows[start:], 2, feature, work.keys)
    if lowest == 0 or lowest == highest:
        return False
    low = int(work.keys[0] != lowest)
    if monotony is not None:
        left_value, right_value = (second, first) if low else (first, second)
        if not allows_pair(monotony, start, feature, left_value, right_value):
            return False
    features[drawn], features[last] = features[last], feature
    sides, left = (
        Sides(
            int64(work.rows[start + low]),
            int64(work.rows[start + 1 - low]),
            lowest,
            highest,
            weights[low] > weights[1 - low],
        ),
        tree.ends[N_NODES],
    )
    tree.ends[N_NODES] += 2
    record = tree.nodes[entry.node]
    record.input, record.skip = input_of(feature, sides.missing_left), left - entry.node
    defer_threshold(data, work, tree, entry.node, feature, sides, threshold_share(params, seed))
    for side in range(2):
        value = target_at(data, work, start + (side ^ low))
        write_leaf(work, tree, left + side, value, start + side, 1, weights[side ^ low], 0.0)
    return True


@inline
def _has_no_limits(params: Params, depth: int) -> bool:
    """Whether any two rows that differ are split, on a feature as it is."""
    by_size = params.min_rows_to_split > 2 or params.min_weight_share > 0 or params.max_leaves > 0
    otherwise = params.n_combined > 1 or params.min_impurity_decrease > 0
    return depth < params.max_depth and not (by_size or otherwise)
