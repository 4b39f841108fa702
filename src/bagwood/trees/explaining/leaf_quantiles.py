"""Quantiles over a new row's neighbours, where indexed rows are numbered by ascending target."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.bits import lowest_bit
from ..._compiled.jit import inline, kernel
from ..._compiled.lanes import LANES, fill, load, store, total
from ..._compiled.spans import Span, spans
from .leaf_index import Neighbours

Floats = NDArray[np.float64]

_BUCKET = LANES  # Consecutive rows, which are summed or skipped together.
_SMALL_LEAF = 2 * LANES
_LEAST_MASS = 1e-300  # So that quantile 0 is the first row that has any.


class _Scratch(NamedTuple):
    """One new row's distribution over the indexed rows."""

    mass: Span
    bits: Span  # One for each bucket that has any mass.
    used: Span  # The words of those that are not 0.
    queued_rows: Span  # Mass that is still to be added.
    queued_mass: Span


def quantile_rows(
    neighbours: Neighbours, n_indexed: int, weights: Floats, levels: Floats
) -> NDArray[np.int64]:
    """New rows by ascending levels: the first indexed row at which the mass adds up to the level.

    Each tree spreads an equal mass over its neighbours, in proportion to ``weights``, which may be
    empty.
    """
    n_words, queue = n_indexed // (64 * _BUCKET) + 1, _SMALL_LEAF * neighbours.n_trees
    scratch = _Scratch(
        mass=np.zeros(n_indexed + _BUCKET),
        bits=np.zeros(n_words, np.int64),
        used=np.empty(n_words, np.int64),
        queued_rows=np.empty(queue, np.int32),
        queued_mass=np.empty(queue),
    )
    found = np.zeros((len(neighbours.starts) // neighbours.n_trees, len(levels)), np.int64)
    _find_quantiles(neighbours, weights, levels, scratch, found)
    return found


@kernel
def _find_quantiles(
    neighbours: Neighbours, weights: Span, levels: Span, scratch: _Scratch, found: Any
) -> None:
    for row in range(len(found)):
        whole = _spread_mass(spans(neighbours), row, spans(weights), spans(scratch))
        _read_levels(spans(scratch), spans(levels), whole, spans(found[row]))


@inline
def _spread_mass(neighbours: Neighbours, row: int, weights: Span, scratch: _Scratch) -> int:
    """Share a mass of 1 among a row's neighbours in each tree that has any. Returns the sum."""
    n_queued, whole = 0, 0
    for at in range(row * neighbours.n_trees, (row + 1) * neighbours.n_trees):
        size = neighbours.stops[at] - neighbours.starts[at]
        if not size:
            continue
        rows, whole = neighbours.rows[neighbours.starts[at] :], whole + 1
        if len(weights):
            leaf_weight = 0.0
            for i in range(size):
                leaf_weight += weights[rows[i]]
            for i in range(size):
                _add_mass(scratch, rows[i], weights[rows[i]] / leaf_weight)
        elif size <= _SMALL_LEAF <= len(rows):
            # Copying too many, to be overwritten, spares a loop whose length is unpredictable.
            for i in range(0, _SMALL_LEAF, LANES):
                store(scratch.queued_rows, n_queued + i, load(rows, i))
                store(scratch.queued_mass, n_queued + i, fill(1 / size, scratch.queued_mass))
            n_queued += size
        else:
            for i in range(size):
                _add_mass(scratch, rows[i], 1 / size)
    for i in range(n_queued):
        _add_mass(scratch, scratch.queued_rows[i], scratch.queued_mass[i])
    return whole


@inline
def _add_mass(scratch: _Scratch, row: int, mass: float) -> None:
    scratch.mass[row] += mass
    bucket = np.int64(np.uint32(row)) // _BUCKET
    scratch.bits[bucket >> 6] |= 1 << (bucket & 63)


@inline
def _read_levels(scratch: _Scratch, levels: Span, whole: int, found: Span) -> None:
    """Find where the running sum of the mass reaches each level, and clear the mass."""
    n_used, n_found, running = 0, 0, 0.0
    scale = whole * (1 - 1e-10)  # Rounding must not carry a sum past a level that it meets.
    for word in range(len(scratch.bits)):
        scratch.used[n_used] = word  # Kept by moving on: no branch.
        n_used += scratch.bits[word] != 0
    for k in range(n_used):
        word = scratch.used[k]
        bits, scratch.bits[word] = scratch.bits[word], 0
        while bits:
            first, bits = _BUCKET * (64 * word + lowest_bit(bits)), bits & (bits - 1)
            mass = scratch.mass[first:]
            after_bucket, last = running + total(load(mass, 0)), -1
            while n_found < len(levels) and after_bucket >= levels[n_found] * scale:
                goal = max(levels[n_found] * scale, _LEAST_MASS)
                while running < goal and last < _BUCKET - 1:
                    last += 1
                    running += mass[last]
                found[n_found] = first + last
                n_found += 1
            running = after_bucket
            store(mass, 0, fill(0.0, mass))
