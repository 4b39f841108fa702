"""Putting nodes' rows side by side, and summing them up as ``channels`` does for one node."""

import numpy as np

from ...._compiled.jit import inline, int64
from ...._compiled.lanes import (
    LANES,
    Lanes,
    absolute,
    convert,
    count,
    fill,
    largest,
    load,
    maximum,
    minimum,
    store,
    where,
)
from ...._compiled.scattered import gather
from ...preparing.training_set import RankedData
from ..channels import set_channel
from ..workspace import Params, Scratch
from .room import SHEET, Bundle, BundleRoom, Taken


@inline
def load_bundle(
    data: RankedData, params: Params, work: Scratch, room: BundleRoom, nodes: Taken, end: int
) -> Bundle:
    """Fill the sheets of rows, targets and channels, as far as ``end``."""
    weight = _load_rows(data, work, room, nodes, end)
    first_scored, n_channels, mean, reach = 1, 2, fill(0, np.float64), fill(1, np.float64)
    if data.n_targets:
        mean, reach = _sum_up_target(work, room, end, weight)
    else:
        first_scored, n_channels = 0, _sum_up_classes(work, room, end, convert(weight, room.left))
    ones = set_channel(work, n_channels, 0, end, (1 + n_channels) * SHEET)
    for at in range(0, end * (params.min_rows_in_leaf > 1), LANES):
        store(
            room.values, ones.values + at, where(load(room.values, at) > 0, fill(1, room.left), 0)
        )
    centre = convert(minimum(mean / reach, 1e30), room.left)
    return Bundle(nodes, end, weight, first_scored, n_channels, mean, reach, centre)


@inline
def _load_rows(data: RankedData, work: Scratch, room: BundleRoom, nodes: Taken, end: int) -> Lanes:
    """Returns the nodes' weights. Each loop gathers by indices that the one before has stored."""
    places, weight = room.keys, fill(0, np.float64)
    for at in range(0, end, LANES):
        store(places, at, nodes.start + minimum(maximum(nodes.n_rows - 1, 0), at // LANES))
    for at in range(0, end, LANES):
        rows = gather(work.rows, places, at, 1)
        weights = where(nodes.n_rows * LANES > at, gather(work.values, places, at, 1), 0)
        store(room.rows, at, rows)
        store(room.row_starts, at, convert(rows, np.int64) * data.ranks.row_width)
        store(room.values, at, weights)
        weight += convert(weights, np.float64)
    for at in range(0, end, LANES):
        if data.n_targets:
            store(room.targets, at, gather(data.targets, room.rows, at, 1))
        else:
            store(room.targets, at, convert(gather(data.labels, room.rows, at, 1), np.float64))
    return weight


@inline
def _sum_up_target(work: Scratch, room: BundleRoom, end: int, weight: Lanes) -> tuple[Lanes, Lanes]:
    """Returns its mean, and the unit of its moments."""
    set_channel(work, 0, 0, end, 0)
    set_channel(work, 1, 0, end, SHEET)
    origin, sums, reach = load(room.targets, 0), fill(0, np.float64), fill(1e-300, np.float64)
    for at in range(LANES, end, LANES):
        deviation = load(room.targets, at) - origin
        sums += convert(load(room.values, at), np.float64) * deviation
        reach = maximum(absolute(deviation), reach)
    mean, scale = sums / weight, 1 / reach
    for at in range(0, end, LANES):
        deviation = convert((load(room.targets, at) - origin - mean) * scale, room.values)
        store(room.values, SHEET + at, load(room.values, at) * deviation)
    store(room.shares, LANES, fill(0, room.shares))  # Moments add up to 0.
    return origin + mean, reach


@inline
def _sum_up_classes(work: Scratch, room: BundleRoom, end: int, weight: Lanes) -> int:
    """Channel i is each node's i-th class, and spans the rows where any node has it; how many."""
    numbers, number, label = room.keys, fill(0, np.int32), load(room.targets, 0)
    for at in range(0, end, LANES):
        number = where(load(room.targets, at) != label, number + 1, number)
        label = load(room.targets, at)
        store(numbers, at, number)
    n_channels = int64(largest(number)) + 1
    for i in range(n_channels):
        start, stop, sums = end, 0, fill(0, room.values)
        for at in range(0, end, LANES):
            weights = where(load(numbers, at) == i, load(room.values, at), 0)
            store(room.values, (1 + i) * SHEET + at, weights)
            present = count(weights > 0)
            start, stop = min(start, at if present else end), at + LANES if present else stop
            sums += weights
        set_channel(work, i, start, stop, (1 + i) * SHEET)
        store(room.shares, i * LANES, sums / weight)
    return n_channels
