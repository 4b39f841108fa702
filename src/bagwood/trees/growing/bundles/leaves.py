"""Making leaves of the nodes in a bundle that have no split."""

import math

import numpy as np

from ...._compiled.jit import inline, int64
from ...._compiled.lanes import LANES, Lanes, absolute, convert, fill, load, where
from ...._compiled.picking import as_span, marked
from ...criteria import half_deviance
from ...preparing.training_set import RankedData
from ..leaves import add_outputs, write_leaf
from ..workspace import Output, Params, Scratch
from .room import SHEET, Bundle, BundleRoom


@inline
def make_leaves(
    data: RankedData,
    params: Params,
    work: Scratch,
    room: BundleRoom,
    tree: Output,
    bundle: Bundle,
    chosen: Lanes,
) -> None:
    """Make the chosen nodes leaves. Each must have several classes, if it has any."""
    nodes, weights, means = as_span(bundle.nodes), as_span(bundle.weight), as_span(bundle.mean)
    impurities = as_span(_impurity(params, room, bundle) if data.n_targets else bundle.mean)
    for lane in marked(chosen):
        value, n_rows, weight = means[lane], int64(nodes.n_rows[lane]), weights[lane]
        if not data.n_targets:
            value, shares = add_outputs(data, tree)
            for at in range(lane, n_rows * LANES, LANES):
                shares[int(room.targets[at])] += room.values[at]
            for label in range(len(data.class_ends)):
                shares[label] /= weight
        node, start = int64(nodes.node[lane]), int64(nodes.start[lane])
        write_leaf(work, tree, node, value, start, n_rows, weight, math.sqrt(impurities[lane]))


@inline
def _impurity(params: Params, room: BundleRoom, bundle: Bundle) -> Lanes:
    sums = fill(0, np.float64)
    for at in range(0, bundle.end, LANES):
        weights, moments = load(room.values, at), load(room.values, SHEET + at)
        if params.poisson:
            terms = where(weights > 0, half_deviance(moments, weights * bundle.centre), 0)
            sums += convert(terms, np.float64)
        else:
            sums += convert(moments, np.float64) * (load(room.targets, at) - bundle.mean)
    return absolute(sums) * bundle.reach / bundle.weight
