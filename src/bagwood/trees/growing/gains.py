"""Scoring candidate cuts by the criterion, within the limits on a leaf's size and value."""

import numpy as np

from ..._compiled.jit import inline
from ..._compiled.lanes import LANES, Lanes, count, fill, load, maximum, where
from ..criteria import gain_from_terms, gain_term
from .constraints import handicap, keeps_order
from .poisson import bound_gain, gain_of_one_cut
from .workspace import MAX_CUTS, NO_KEY, Node, Params, Scratch, precision

# Absolute error is the same at all cuts that move no median, and taking the first of those would
# peel off one row at a time. So this much of its formula's score is added.
_TIE_BREAK = 1e-9


@inline
def score_cuts(
    params: Params,
    node: Node,
    work: Scratch,
    n_cuts: int,
    allowed: tuple[int, int],
    least_weight: float,
    to_beat: float,
    feature: int,
) -> tuple[Lanes, Lanes]:
    """In each lane, the best gain among ``work.cuts`` and its cut; -1 if none is allowed.

    ``allowed`` is the first cut that may be taken, and the first that no longer may. Cuts that gain
    less than ``to_beat`` may be passed over.
    """
    best_gain, best_cut = fill(-1, work.left), fill(NO_KEY, np.int32)
    per_weight, tiny = 1 / node.weight, precision(work)
    for at in range(0, n_cuts, LANES):
        cut, weight = load(work.cuts, at), load(work.left, at)
        for channel in range(1, node.n_weight_channels):
            weight += load(work.left, channel * MAX_CUTS + at)
        rest = node.weight - weight  # Rounding may take all of a very light side: hence `tiny`.
        left, right = maximum(weight * per_weight, tiny), maximum(rest * per_weight, tiny)
        if params.deviance and params.random_cuts:
            gain = gain_of_one_cut(node, work, left, right)
        else:
            if params.deviance:
                beaten = bound_gain(node, work, at, left, right) < maximum(best_gain, to_beat)
                if count(beaten | (cut < allowed[0]) | (cut >= allowed[1])) == LANES:
                    continue
            gain = _gain(params.formula, node, work, at, left, right)
        if work.medians is not None:
            gain = load(work.medians.gains, at) * per_weight + gain * (_TIE_BREAK * node.impurity)
        if work.monotony is not None and work.monotony.directions[feature]:
            in_order = keeps_order(work.monotony, params, node, work, feature, at, weight)
            gain = where(in_order, gain * handicap(params), -1)
        better = (cut >= allowed[0]) & (cut < allowed[1]) & (gain > best_gain)
        if least_weight > 0:
            better &= (weight >= least_weight) & (rest >= least_weight)
        if params.min_rows_in_leaf > 1:
            n_left = load(work.left, node.n_channels * MAX_CUTS + at)
            least = params.min_rows_in_leaf
            better &= (n_left >= least) & (node.n_rows - n_left >= least)
        best_gain, best_cut = where(better, gain, best_gain), where(better, cut, best_cut)
    return best_gain, best_cut


@inline
def _gain(formula: int, node: Node, work: Scratch, at: int, left: Lanes, right: Lanes) -> Lanes:
    terms, per_weight = fill(0, work.left), 1 / node.weight
    for i in range(node.first_scored, node.n_channels):
        channel, left_sum = work.channels[i], load(work.left, i * MAX_CUTS + at) * per_weight
        whole_sum = 0.0 if node.first_scored else channel.mean  # Moments add up to 0.
        terms += gain_term(formula, left_sum, whole_sum, channel.centre, left, right)
    return gain_from_terms(formula, terms, left, right)
