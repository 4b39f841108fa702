"""Carrying out the splits of a bundle."""

from typing import Any, NamedTuple

import numpy as np

from ...._compiled.jit import inline, int64
from ...._compiled.lanes import LANES, Lanes, fill, load, maximum, minimum, store, where
from ...._compiled.picking import as_span, marked
from ...preparing.training_set import RankedData
from ..constraints import bound_children
from ..leaves import write_leaf
from ..partition import Sides, other_half
from ..thresholds import record_split, threshold_share
from ..workspace import N_NODES, NO_KEY, Output, Params, Scratch, Split
from .room import Bundle, BundleRoom, Taken
from .search import BEST
from .waiting import wait


class _Side(NamedTuple):
    n_rows: Lanes
    weight: Lanes
    target: Lanes  # The one that all its rows have, or NaN if they differ.
    row: Lanes  # The one nearest to the cut,
    key: Lanes  # and its key.


@inline
def divide(
    data: RankedData,
    params: Params,
    work: Scratch,
    room: BundleRoom,
    tree: Output,
    bundle: Bundle,
    splits: Split,
    seed: int,
) -> None:
    """Split the nodes that have a split. Each child becomes a leaf if it is pure, or else waits."""
    is_split, keys, least = splits.gain > -1, room.keys[BEST:], fill(NO_KEY, np.int32)
    gap_key = where(splits.missing_left == 0, least, 0)
    for at in range(0, bundle.end, LANES):  # Then the rows to go left have keys up to the cut.
        least = minimum(load(keys, at), least)
        store(keys, at, where(load(keys, at) == 0, gap_key, load(keys, at)))
    left = _measure(room, bundle.end, splits.cut, True)
    right = _measure(room, bundle.end, splits.cut, False)
    heavier_left = where(left.weight > right.weight, fill(1, np.int32), 0)
    missing_left = where(least == 0, splits.missing_left, heavier_left)
    sides = as_span(Sides(left.row, right.row, left.key, right.key, missing_left))
    nodes, features, child = as_span(bundle.nodes), as_span(splits.feature), tree.ends[N_NODES]
    for lane in marked(is_split):
        index, feature = int64(nodes.node[lane]), int64(features[lane])
        share = threshold_share(params, seed + lane)
        record_split(data, params, work, tree, index, feature, _at(sides, lane), share)
        tree.nodes[index].skip = child - index
        # From here on, ``nodes`` are the left children.
        nodes.node[lane], nodes.start[lane] = child, other_half(work, int64(nodes.start[lane]))
        child += 2
    tree.ends[N_NODES] = child
    _move_rows(work, room, bundle.end, nodes, is_split, splits.cut, left.n_rows)
    if work.monotony is not None:
        starts = as_span(bundle.nodes.start)
        n_left, n_right = as_span(left.n_rows), as_span(right.n_rows)
        for lane in marked(is_split):
            start, sizes = int64(starts[lane]), (int64(n_left[lane]), int64(n_right[lane]))
            bound_children(work.monotony, data, params, work, start, sizes, int64(features[lane]))
    _add_children(work, room, tree, nodes, is_split, left, 0, fill(0, np.int32))
    _add_children(work, room, tree, nodes, is_split, right, 1, left.n_rows)


@inline
def _at(sides: Any, lane: int) -> Sides:
    row_below, row_above, key_below, key_above, missing_left = sides
    return Sides(
        int64(row_below[lane]),
        int64(row_above[lane]),
        int64(key_below[lane]),
        int64(key_above[lane]),
        missing_left[lane] != 0,
    )


@inline
def _measure(room: BundleRoom, end: int, cut: Lanes, on_left: bool) -> _Side:
    keys, n_rows, weight = room.keys[BEST:], fill(0, np.int32), fill(0, room.values)
    row, nearest = n_rows, fill(0 if on_left else NO_KEY, np.int32)
    for at in range(0, end, LANES):
        inside = load(keys, at) <= cut if on_left else load(keys, at) > cut
        weights = where(inside, load(room.values, at), 0)
        key = where(inside, load(keys, at), nearest)
        n_rows, weight = where(weights > 0, n_rows + 1, n_rows), weight + weights
        nearer = key > nearest if on_left else key < nearest
        row, nearest = where(nearer, load(room.rows, at), row), where(nearer, key, nearest)
    lowest, highest = fill(np.inf, np.float64), fill(-np.inf, np.float64)
    for at in range(0, end, LANES):  # Apart, so that AVX2 has registers enough.
        inside = load(keys, at) <= cut if on_left else load(keys, at) > cut
        target = where(inside, load(room.targets, at), np.nan)
        lowest, highest = minimum(target, lowest), maximum(target, highest)
    return _Side(n_rows, weight, where(lowest == highest, lowest, np.nan), row, nearest)


@inline
def _move_rows(
    work: Scratch,
    room: BundleRoom,
    end: int,
    children: Taken,
    is_split: Lanes,
    cut: Lanes,
    n_left: Lanes,
) -> None:
    """Copy the rows and their weights to where the children start, in order."""
    places, to_left, to_right = room.keys, fill(0, np.int32), n_left
    for at in range(0, end, LANES):
        goes_right = load(room.keys, BEST + at) > cut
        store(places, at, where(goes_right, to_right, to_left))
        to_left = where(goes_right, to_left, to_left + 1)
        to_right = where(goes_right, to_right + 1, to_right)
    for lane in marked(is_split):
        rows, weights = work.rows[children.start[lane] :], work.values[children.start[lane] :]
        for at in range(lane, children.n_rows[lane] * LANES, LANES):
            place = places[at]
            rows[place], weights[place] = room.rows[at], room.values[at]


@inline
def _add_children(
    work: Scratch,
    room: BundleRoom,
    tree: Output,
    lefts: Taken,
    is_split: Lanes,
    side: _Side,
    nodes_on: int,
    rows_on: Lanes,
) -> None:
    """Add one side's children, which lie so many nodes and rows on from the left ones."""
    child, offsets = as_span(side), as_span(rows_on)
    for lane in marked(is_split & (side.target == side.target)):
        node, start = lefts.node[lane] + nodes_on, lefts.start[lane] + offsets[lane]
        n_rows, weight = int64(child.n_rows[lane]), np.float64(child.weight[lane])
        write_leaf(work, tree, node, child.target[lane], start, n_rows, weight, 0.0)
    for lane in marked(is_split & (side.target != side.target)):
        node, start = lefts.node[lane] + nodes_on, lefts.start[lane] + offsets[lane]
        wait(room, node, start, int64(child.n_rows[lane]), lefts.depth[lane] + 1)
