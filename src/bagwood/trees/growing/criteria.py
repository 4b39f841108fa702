"""Split criteria: a node's impurity, and how much of it a cut removes.

Both are sums over channels. To add a criterion, name it in ``CRITERIA`` and give its term in
``class_impurity`` and in ``_gain``.
"""

import math
from typing import Any

import numpy as np

from ..._compiled.jit import inline
from ..._compiled.lanes import LANES, Lanes, fill, load, log, maximum, where
from .state import MAX_CUTS, NO_KEY, Node, Rules, Scratch

SQUARES, ENTROPY = 0, 1  # Gini impurity is the squared error of the classes' indicators.
CRITERIA = {
    "gini": SQUARES,
    "squared_error": SQUARES,
    "friedman_mse": SQUARES,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
}
_BITS = 1 / math.log(2)


@inline
def class_impurity(criterion: int, share: float) -> float:
    """One class's part of a node's impurity."""
    if criterion == ENTROPY:
        return -share * math.log(share) * _BITS if share > 0 else 0.0
    return share * (1 - share)


@inline
def _gain(criterion: int, node: Node, work: Scratch, at: int, left: Lanes, right: Lanes) -> Lanes:
    """The fall in impurity at sixteen cuts, given the shares of weight on either side."""
    gain, per_weight = fill(0, work.left), 1 / node.weight
    for channel in range(node.first_signal, node.n_channels):
        inside = load(work.left, channel * MAX_CUTS + at) * per_weight
        whole = 0.0 if node.first_signal else work.channels[channel].mean  # Moments are centred.
        if criterion == ENTROPY:
            gain += _surprise(inside, left * whole) + _surprise(whole - inside, right * whole)
        else:  # The excess over an even spread: unlike sums of squares, it does not cancel.
            excess = inside - left * whole
            gain += excess * excess
    return gain * _BITS if criterion == ENTROPY else gain / (left * right)


@inline
def _surprise(share: Lanes, expected: Lanes) -> Lanes:
    return where(share > 0, share * log(share / expected), 0)


@inline
def score_cuts(
    rules: Rules, node: Node, work: Scratch, n_cuts: int, highest: int, least_weight: float
) -> tuple[Lanes, Lanes]:
    """In each lane, the best gain among ``work.cuts`` and its cut; -1 if none is allowed."""
    best_gain, best_cut = fill(-1, work.left), fill(NO_KEY, np.int32)
    per_weight, tiny = 1 / node.weight, precision(work)
    for at in range(0, n_cuts, LANES):
        cut, weight = load(work.cuts, at), load(work.left, at)
        for channel in range(1, node.n_weighing):
            weight += load(work.left, channel * MAX_CUTS + at)
        rest = node.weight - weight  # Rounding may take all of a very light side: hence `tiny`.
        left, right = maximum(weight * per_weight, tiny), maximum(rest * per_weight, tiny)
        gain = _gain(rules.criterion, node, work, at, left, right)
        better = (cut < highest) & (gain > best_gain)
        if least_weight > 0:
            better &= (weight >= least_weight) & (rest >= least_weight)
        if rules.min_rows_in_leaf > 1:
            n_left, least = load(work.left, node.n_channels * MAX_CUTS + at), rules.min_rows_in_leaf
            better &= (n_left >= least) & (node.n_rows - n_left >= least)
        best_gain, best_cut = where(better, gain, best_gain), where(better, cut, best_cut)
    return best_gain, best_cut


@inline
def precision(work: Scratch) -> Any:
    """The relative rounding error of the search's sums."""
    return np.finfo(type(work.left[0])).eps
