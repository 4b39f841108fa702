"""Monotonic constraints in the grower: which cuts they allow, and the bounds that splits set.

A single tree follows scikit-learn's rule: a cut of a constrained feature must give two values that
are in order and within the node's bounds. A forest needs more care. Its few drawn features can
force a weak split near the root, whose bounds then clip away what stronger features would add. So
it puts such splits off: their gains count for less, and in large nodes they face more rivals.
"""

from typing import Any

import numpy as np

from ..._compiled.jit import inline, subroutine
from ..._compiled.lanes import Lanes, load, maximum, minimum
from ..monotony import hand_down
from ..preparing.training_set import RankedData
from .channels import sum_up_node, target_at
from .partition import other_half
from .workspace import MAX_CUTS, Monotony, Node, Params, Scratch, precision

_HANDICAP = 0.5  # On simulated and real tables, better than both 1 and a quarter.
MORE_TRIALS = 3  # Times max_features.
_LARGE_SHARE = 16  # A node is large if it has 1/16 of the table's rows,
LEAFY_ROWS = 8  # and under so many rows it may as well be a leaf.


@inline
def free_root(monotony: Monotony) -> None:
    """Begin a tree."""
    monotony.bounds[0].lower, monotony.bounds[0].upper = -np.inf, np.inf


@inline
def is_constrained(monotony: Monotony | None, feature: int) -> bool:
    """Whether predictions must rise or fall with the feature."""
    if monotony is None:
        return False
    return bool(monotony.directions[feature])


@inline
def handicap(params: Params) -> float:
    """What a constrained feature's gain is multiplied by while it competes."""
    return 1.0 if params.exact else _HANDICAP


@inline
def count_trials(monotony: Monotony, params: Params, node: Node, leader: int) -> int:
    """How many features to try, while this one has the best cut; -1 if none has an allowed cut."""
    if leader < 0:
        wants_more = node.n_rows >= LEAFY_ROWS
    else:
        is_large = node.n_rows * _LARGE_SHARE >= len(monotony.bounds) // 2
        wants_more = is_large and is_constrained(monotony, leader)
    return params.max_features * (MORE_TRIALS if wants_more else 1)


@inline
def keeps_order(
    monotony: Monotony,
    params: Params,
    node: Node,
    work: Scratch,
    feature: int,
    at: int,
    left_weight: Lanes,
) -> Lanes:
    """Which of sixteen cuts of a constrained feature are allowed."""
    bounds, channel = monotony.bounds[node.start], work.channels[1]
    lower, upper, rounding = bounds.lower, bounds.upper, 4 * precision(work)
    if work.medians is not None:
        left, right = load(work.medians.sides, at), load(work.medians.sides, MAX_CUTS + at)
        rounding = 0.0
    else:
        left_sum, whole_sum = load(work.left, MAX_CUTS + at), channel.mean * node.weight
        if node.first_scored:  # The sums are of moments.
            lower = (lower - channel.mean) * channel.scale
            upper, whole_sum = (upper - channel.mean) * channel.scale, 0.0
        left, right = left_sum / left_weight, (whole_sum - left_sum) / (node.weight - left_weight)
    low, high = (left, right) if monotony.directions[feature] > 0 else (right, left)
    return are_in_order(params, low, high, lower, upper, rounding)


@inline
def are_in_order(
    params: Params, low: Lanes, high: Lanes, lower: Any, upper: Any, rounding: float
) -> Lanes:
    """Whether the values on the two sides of cuts suit a constraint, and the node's bounds."""
    if params.exact:
        return (low >= lower - rounding) & (low <= high + rounding) & (high <= upper + rounding)
    # In a forest it is enough that they still differ once they are clipped.
    return (low < high) & (maximum(low, lower) + rounding < minimum(high, upper))


@inline
def bound_children(
    monotony: Monotony,
    data: RankedData,
    params: Params,
    work: Scratch,
    start: int,
    sizes: tuple[int, int],
    feature: int,
) -> None:
    """Set the bounds of a node's children, whose rows are in place. It may change the channels."""
    bounds, direction = monotony.bounds, monotony.directions[feature]
    left = other_half(work, start)
    right, left_value, right_value = left + sizes[0], 0.0, 0.0
    if direction:
        left_value = _value(data, params, work, left, sizes[0])
        right_value = _value(data, params, work, right, sizes[1])
    hand_down(bounds[start], bounds[left], bounds[right], direction, left_value, right_value)


@inline
def _value(data: RankedData, params: Params, work: Scratch, start: int, n_rows: int) -> Any:
    """What these rows would predict without bounds: a number, or the second class's share."""
    if work.medians is not None:
        _sum_up_apart(data, params, work, start, n_rows)
        return work.channels[1].mean
    origin, weight, moment = target_at(data, work, start), 0.0, 0.0
    for at in range(start, start + n_rows):
        weight += work.values[at]
        moment += work.values[at] * (target_at(data, work, at) - origin)
    return origin + moment / weight


_sum_up_apart = subroutine(sum_up_node.py_func)  # type: ignore[attr-defined]
