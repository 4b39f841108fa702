"""Summing up a node's rows as *channels*, so that one search serves every kind of target.

A channel is a run of the node's rows and a value for each; a search totals it left of each cut.

- Classes: rows stay grouped by class, so each class present is a run, valued by weight.
- Regression: one channel of weights, then for each target one of moments: the weight times the
  deviation from the node's mean, as a share of the node's range. So float32 is enough.
  For absolute error they are moments of ranks: see ``absolute``.
- After those comes a channel of ones, which is searched only to enforce a leaf size.
"""

from typing import Any

import numpy as np

from ..._compiled.jit import inline
from ..._compiled.lanes import (
    LANES,
    Lanes,
    absolute,
    convert,
    count,
    fill,
    largest,
    load,
    maximum,
    store,
    total,
    where,
)
from ..._compiled.scattered import gather
from ..criteria import class_impurity, deviance_unit
from ..preparing.training_set import RankedData
from .absolute import sum_up_medians
from .poisson import sum_up_counts
from .workspace import MOMENTS, ONES, Node, Params, Scratch, within


@inline
def target_at(data: RankedData, work: Scratch, at: int) -> Any:
    """The first target, or the class, of the row ``work.rows[at]``."""
    row = work.rows[at]
    return data.targets[row] if data.n_targets else np.float64(data.labels[row])


@inline
def _weights(work: Scratch, at: int, mask: Lanes) -> Lanes:
    return convert(where(mask, load(work.values, at), 0), np.float64)


@inline
def set_channel(work: Scratch, channel: int, start: int, stop: int, values: int) -> Any:
    """Say which rows count in a channel and where their values are; returns its record."""
    record = work.channels[channel]
    record.start, record.stop, record.values = start, stop, values
    return record


@inline
def sum_up_node(data: RankedData, params: Params, work: Scratch, start: int, n_rows: int) -> Node:
    """Set up the channels of the node with these rows."""
    if work.medians is not None:
        set_channel(work, 0, 0, n_rows, start)
        for target in range(data.n_targets):
            set_channel(work, 1 + target, 0, n_rows, (MOMENTS + target) * work.capacity)
        node = sum_up_medians(work.medians, data, work, start, n_rows)
    elif data.n_targets:
        node = _sum_up_targets(data, params, work, start, n_rows)
    else:
        node = _sum_up_classes(data, params, work, start, n_rows)
    set_channel(work, node.n_channels, 0, n_rows, ONES * work.capacity)
    return node


@inline
def _sum_up_classes(
    data: RankedData, params: Params, work: Scratch, start: int, n_rows: int
) -> Node:
    rows, at, n_channels, weight = work.rows[start:], 0, 0, 0.0
    while at < n_rows:
        first, label = at, data.labels[rows[at]]
        sums, end = fill(0, np.float64), data.class_ends[label]
        while at + LANES < n_rows and rows[at + LANES] < end:
            sums, at = sums + convert(load(work.values, start + at), np.float64), at + LANES
        alike = (load(rows, at) < end) & within(at, n_rows)
        sums, at = sums + _weights(work, start + at, alike), at + count(alike)
        channel = set_channel(work, n_channels, first, at, start)
        channel.label, channel.mean = label, total(sums)
        weight += channel.mean
        n_channels += 1
    impurity = 0.0
    for i in range(n_channels):
        work.channels[i].mean /= weight
        impurity += class_impurity(params.formula, work.channels[i].mean)
    return Node(start, n_rows, weight, 0, n_channels, n_channels, impurity, 1.0)


@inline
def _sum_up_targets(
    data: RankedData, params: Params, work: Scratch, start: int, n_rows: int
) -> Node:
    rows, weight, reach = work.rows[start:], 0.0, 0.0
    set_channel(work, 0, 0, n_rows, start)
    for target in range(data.n_targets):
        y = data.targets[target * len(data.ranks.source_rows) :]
        numbers = work.numbers[target * work.capacity :]
        origin = y[rows[0]]  # Sums of deviations lose nothing to an offset.
        weights = sums = farthest = fill(0, np.float64)
        for at in range(0, n_rows, LANES):
            store(numbers, at, gather(y, rows, at, 1) - origin)
        store(numbers, n_rows, fill(0, np.float64))
        for at in range(0, n_rows, LANES):
            deviation, row_weights = (
                load(numbers, at),
                _weights(work, start + at, within(at, n_rows)),
            )
            weights, sums = weights + row_weights, sums + row_weights * deviation
            farthest = maximum(absolute(deviation), farthest)
        weight, reach = total(weights), max(reach, largest(farthest))
        channel = set_channel(work, 1 + target, 0, n_rows, (MOMENTS + target) * work.capacity)
        channel.mean = total(sums) / weight
    scale, squares = min(1 / reach, 1e300), fill(0, np.float64)
    for target in range(data.n_targets):
        channel, numbers = work.channels[1 + target], work.numbers[target * work.capacity :]
        for at in range(0, n_rows, LANES):
            deviation = (load(numbers, at) - channel.mean) * scale
            moments = _weights(work, start + at, within(at, n_rows)) * deviation
            store(work.values, channel.values + at, convert(moments, work.values))
            squares += moments * deviation
        channel.mean += data.targets[target * len(data.ranks.source_rows) + rows[0]]
        channel.scale = scale
    impurity, unit = total(squares), reach * reach / data.n_targets
    if params.deviance:
        impurity = sum_up_counts(work, start, n_rows, data.n_targets, scale, impurity)
        unit = reach / data.n_targets * deviance_unit(params.formula)
    return Node(start, n_rows, weight, 1, 1 + data.n_targets, 1, impurity / weight, unit)
