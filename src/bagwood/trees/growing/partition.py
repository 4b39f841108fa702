"""Dividing a node's rows between its children."""

from typing import Any, NamedTuple

import numpy as np

from ..._compiled.jit import inline, int64
from ..._compiled.lanes import (
    CAN_COMPRESS,
    LANES,
    Lanes,
    count,
    fill,
    lane_numbers,
    largest,
    load,
    smallest,
    store_chosen,
    total,
    where,
)
from ..._compiled.spans import Span
from .workspace import NO_KEY, Node, Scratch, Split, within


class Sides(NamedTuple):
    """How a cut divides a node."""

    n_left: int
    below: int  # Which of the node's rows has the highest key left of the cut,
    above: int  # and the lowest right of it; -1 if only missing values are there.
    missing_left: bool  # As learned or, if none is missing here, toward the heavier side.


@inline
def _goes_left(key: Any, split: Split) -> Any:
    return (key <= split.cut) & (key >= 1 - split.missing_left)


@inline
def measure_sides(node: Node, work: Scratch, keys: Span, split: Split) -> Sides:
    """Count the rows that go left, and find the cut's neighbours."""
    below, above = fill(0, np.int32), fill(NO_KEY, np.int32)
    at_below = at_above = fill(-1, np.int32)
    n_left, n_missing, left_weights = 0, 0, fill(0, work.values)
    for at in range(0, node.n_rows, LANES):
        key, position = load(keys, at), lane_numbers() + at
        n_left += count(_goes_left(key, split))
        left_weights += where(key <= split.cut, load(work.values, node.start + at), 0)
        n_missing += count(key == 0)
        nearer = (key <= split.cut) & (key > below)
        below, at_below = where(nearer, key, below), where(nearer, position, at_below)
        nearer = (key > split.cut) & (key < above)
        above, at_above = where(nearer, key, above), where(nearer, position, at_above)
    return Sides(
        n_left,
        _position_of(below == largest(below), at_below),
        _position_of(above == smallest(above), at_above),
        split.missing_left if n_missing else 2 * total(left_weights) > node.weight,
    )


@inline
def _position_of(mask: Lanes, positions: Lanes) -> Any:
    return int64(largest(where(mask, positions, -1)))


@inline
def other_half(work: Scratch, start: int) -> int:
    """Where the children of the node that starts here have their rows."""
    return start + work.capacity if start < work.capacity else start - work.capacity


@inline
def partition(node: Node, work: Scratch, keys: Span, split: Split, n_left: int) -> None:
    """Copy the rows and their weights to the other half, the left child's first, in order."""
    left = other_half(work, node.start)
    right = left + n_left
    rows, weights = work.rows[node.start :], work.values[node.start :]
    if CAN_COMPRESS:
        for at in range(0, node.n_rows, LANES):
            row, weight = load(rows, at), load(weights, at)
            to_left = _goes_left(load(keys, at), split)
            to_right = within(at, node.n_rows) ^ to_left
            store_chosen(work.rows, left, row, to_left)
            store_chosen(work.values, left, weight, to_left)
            store_chosen(work.rows, right, row, to_right)
            store_chosen(work.values, right, weight, to_right)
            left, right = left + count(to_left), right + count(to_right)
    else:
        for i in range(node.n_rows):
            goes_left = int64(_goes_left(keys[i], split))
            to = right + ((left - right) & -goes_left)  # Arithmetic, so that it is no branch.
            work.rows[to], work.values[to] = rows[i], weights[i]
            left, right = left + goes_left, right + 1 - goes_left
