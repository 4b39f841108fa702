"""Dividing a node's rows between its children."""

from typing import NamedTuple

import numpy as np

from ..._compiled.jit import inline, int64
from ..._compiled.lanes import (
    LANES,
    count,
    fill,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    store,
    total,
    where,
)
from ..._compiled.scattered import store_chosen
from ..._compiled.spans import Span
from .workspace import NO_KEY, Node, Scratch, Split


class Sides(NamedTuple):
    """How a cut divides a node."""

    row_below: int  # A row with the highest key left of the cut,
    row_above: int  # and one with the lowest right of it.
    key_below: int
    key_above: int  # ``NO_KEY`` if only missing values are there.
    missing_left: bool  # As learned or, if none is missing here, toward the heavier side.


@inline
def measure_sides(node: Node, work: Scratch, keys: Span, split: Split) -> Sides:
    """Find the cut's neighbours. Afterwards, the rows to go left have keys up to the cut."""
    below, above = fill(0, np.int32), fill(NO_KEY, np.int32)
    row_below = row_above = fill(0, np.int32)
    least, left_weights = above, fill(0, work.values)
    for at in range(0, node.n_rows, LANES):
        key, row = load(keys, at), load(work.rows, node.start + at)
        left_key, right_key = where(key > split.cut, 0, key), where(key > split.cut, key, NO_KEY)
        left_weights += where(key > split.cut, 0, load(work.values, node.start + at))
        below, row_below = maximum(left_key, below), where(left_key > below, row, row_below)
        above, row_above = minimum(right_key, above), where(right_key < above, row, row_above)
        least = minimum(key, least)
    missing_left = split.missing_left
    if not count(least == 0):
        missing_left = 2 * total(left_weights) > node.weight
    elif not missing_left:
        for at in range(0, node.n_rows, LANES):
            store(keys, at, where(load(keys, at) == 0, NO_KEY, load(keys, at)))
    key_below, key_above = largest(below), smallest(above)
    return Sides(
        int64(largest(where(below == key_below, row_below, 0))),
        int64(largest(where(above == key_above, row_above, 0))),
        int64(key_below),
        int64(key_above),
        missing_left,
    )


@inline
def with_nearest_numbers(node: Node, work: Scratch, keys: Span, sides: Sides) -> Sides:
    """Unequal numbers of a combination can share a key: take the rows truly nearest to the cut."""
    below, above, row_below, row_above = -np.inf, np.inf, sides.row_below, sides.row_above
    for i in range(node.n_rows):
        if keys[i] == sides.key_below and work.numbers[i] >= below:
            below, row_below = work.numbers[i], int64(work.rows[node.start + i])
        if keys[i] == sides.key_above and work.numbers[i] <= above:
            above, row_above = work.numbers[i], int64(work.rows[node.start + i])
    return Sides(row_below, row_above, sides.key_below, sides.key_above, sides.missing_left)


@inline
def other_half(work: Scratch, start: int) -> int:
    """Where the children of the node that starts here have their rows."""
    return start + work.capacity if start < work.capacity else start - work.capacity


@inline
def partition(node: Node, work: Scratch, keys: Span, cut: int) -> int:
    """Copy the rows and their weights to the other half, in order; how many went left."""
    start = to = other_half(work, node.start)
    rows, weights, stop = work.rows[node.start :], work.values[node.start :], start + node.n_rows
    # Whole lanes are written, so what follows the children is put back afterwards.
    next_rows, next_weights = load(work.rows, stop), load(work.values, stop)
    for at in range(0, node.n_rows, LANES):
        chosen, row, weight = load(keys, at) <= cut, load(rows, at), load(weights, at)
        store_chosen(work.values, to, weight, chosen)
        to = store_chosen(work.rows, to, row, chosen)
    n_left = to - start
    for at in range(0, node.n_rows, LANES):
        chosen, row, weight = load(keys, at) > cut, load(rows, at), load(weights, at)
        store_chosen(work.values, to, weight, chosen)
        to = store_chosen(work.rows, to, row, chosen)
    store(work.rows, stop, next_rows)
    store(work.values, stop, next_weights)
    return n_left
