"""Trees of sums over some of a node's rows, by their places in the order of a target.

A tree has sixteen branches to a block. A block holds, for each branch, the weight in the branches
before it, and then the same sums of weighted deviations. The top block comes first, level by level.
"""

from typing import Any

from ..._compiled.bits import bit_length
from ..._compiled.jit import inline
from ..._compiled.lanes import LANES, count, fill, lane_numbers, load, store, where
from ..._compiled.spans import Span

_BITS = 4  # Of a place, for each level.
_BLOCK = 2 * LANES
_MOST_LEVELS = 8


@inline
def tree_room(n_rows: int) -> int:
    """Enough floats for a tree of so many places."""
    return _BLOCK * (n_rows // (LANES - 1) + _MOST_LEVELS)


@inline
def _top_shift(n_rows: int) -> int:
    return (bit_length(n_rows - 1) - 1) // _BITS * _BITS


@inline
def clear(tree: Span, room: int) -> None:
    """Take out all rows."""
    for at in range(0, room, LANES):
        store(tree, at, fill(0, tree))


@inline
def insert(tree: Span, n_rows: int, place: int, row: Any, centre: float) -> None:
    """Add a row at its place."""
    level, moment = 0, row.weight * (row.value - centre)
    for shift in range(_top_shift(n_rows), -1, -_BITS):
        at = _BLOCK * (level + (place >> shift >> _BITS))
        later = lane_numbers() > (place >> shift & LANES - 1)
        weights, moments = load(tree, at), load(tree, at + LANES)
        store(tree, at, where(later, weights + row.weight, weights))
        store(tree, at + LANES, where(later, moments + moment, moments))
        level += (n_rows - 1 >> shift >> _BITS) + 1


@inline
def lowest_rows(
    ordered: Span, n_rows: int, centre: float, weight: float, tree: Span, less: Span | None
) -> tuple[Any, Any]:
    """The sum of deviations in this much of the lowest weight, and the value at which it ends.

    It is of the rows that are in ``tree`` and not in ``less``.
    """
    level, place, moment = 0, 0, 0.0
    for shift in range(_top_shift(n_rows), -1, -_BITS):
        at = _BLOCK * (level + place)
        before = load(tree, at)
        if less is not None:
            before -= load(less, at)
        # The limits matter only where rounding has lost a light side's weight.
        branch = min(max(count(before < weight) - 1, 0), (n_rows - 1 >> shift) - LANES * place)
        at += branch
        if less is None:
            weight, moment = weight - tree[at], moment + tree[at + LANES]
        else:
            weight -= tree[at] - less[at]
            moment += tree[at + LANES] - less[at + LANES]
        level, place = level + (n_rows - 1 >> shift >> _BITS) + 1, LANES * place + branch
    value = ordered[place].value
    return moment + weight * (value - centre), value
