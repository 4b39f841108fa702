"""Monotonic constraints in a bundle, by the rules of the grower's ``constraints``."""

from typing import NamedTuple

import numpy as np

from ...._compiled.jit import inline
from ...._compiled.lanes import LANES, Lanes, convert, fill, load, where
from ...._compiled.picking import as_span
from ...._compiled.scattered import gather
from ..constraints import are_in_order, handicap
from ..workspace import Monotony, Params, Scratch, precision
from .room import SHEET, Bundle, BundleRoom


class Limits(NamedTuple):
    """What each node's cuts of the feature on trial must keep to."""

    direction: Lanes
    lower: Lanes  # In the unit of the moments, or as the second class's share.
    upper: Lanes


@inline
def limits_of(monotony: Monotony, room: BundleRoom, bundle: Bundle, features: Lanes) -> Limits:
    """For these features."""
    starts = as_span(bundle.nodes.start)
    lower, upper = as_span(fill(0, np.float64)), as_span(fill(0, np.float64))
    for lane in range(LANES):
        bounds = monotony.bounds[starts[lane]]
        lower[lane], upper[lane] = bounds.lower, bounds.upper
    return Limits(
        convert(gather(monotony.directions, features, 0, 1), np.int32),
        convert((load(lower, 0) - bundle.mean) / bundle.reach, room.left),
        convert((load(upper, 0) - bundle.mean) / bundle.reach, room.left),
    )


@inline
def constrain(
    params: Params,
    work: Scratch,
    room: BundleRoom,
    bundle: Bundle,
    limits: Limits,
    at: int,
    gain: Lanes,
) -> Lanes:
    """The gains of a line of cuts, handicapped if they are constrained; -1 if not allowed."""
    whole, left_sum = convert(bundle.weight, room.left), load(room.left, SHEET + at)
    weight = load(room.left, at) if bundle.first_scored else load(room.left, at) + left_sum
    left = left_sum / weight
    right = (load(room.shares, LANES) * whole - left_sum) / (whole - weight)
    rises, rounding = limits.direction > 0, 4 * precision(work)
    low, high = where(rises, left, right), where(rises, right, left)
    allowed = are_in_order(params, low, high, limits.lower, limits.upper, rounding)
    return where(limits.direction == 0, gain, where(allowed, gain * handicap(params), -1))
