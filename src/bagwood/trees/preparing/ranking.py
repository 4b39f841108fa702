"""Ranking a block of a dense table's columns. Rank 0 means missing."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, int64, kernel
from ..._compiled.matrix import Matrix, cell
from ..._compiled.spans import Span, spans

STRIP = 256  # Rows that are transposed together, while their cache lines are at hand.
_BYTE_STEPS = 255  # Whole numbers within so many steps are their own ranks, less an offset.
_STRETCH, _HIGHEST_RANK = 2**30, 2**31 - 2**9
_NOT_WHOLE = 2**30  # Stands for a value that is missing, has a fraction, or is too large.
_MOVES_PER_ROW = 2  # That repairing a sort may take. Beyond, ranking afresh is as fast.
# The top of a column that is not ranked yet: its keys have all the values' bits, or lack some.
_EXACT, _ROUNDED = -1, -2


class Block(NamedTuple):
    """Room to rank some columns in, one column after another."""

    values: Span
    bits: Span  # The same memory, as integers.
    packed: Span  # For the columns that need a sort: each value's key, and its row.
    ranks: Span
    tops: Span  # Each column's highest rank.


def allocate_block(n_columns: int, n_rows: int) -> Block:
    """Room for up to so many columns."""
    values = np.empty((n_columns, n_rows))
    packed, ranks = np.empty_like(values, np.int64), np.empty_like(values, np.int32)
    return Block(values, values.view(np.int64), packed, ranks, np.empty(n_columns, np.int64))


def rank_columns(
    matrix: Matrix,
    places: NDArray[np.int32],
    first: int,
    n_levels: NDArray[np.int64],
    room: Block,
    stretched: bool,
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The ranks of the columns from ``first`` on, and each one's highest. Both lie in ``room``.

    ``places`` says where each row goes.
    """
    block = Block._make(array[: len(n_levels)] for array in room)
    # Sorting numbers is three times as fast as sorting indices. So the row number rides in the
    # low bits of its value. They are free in a float32, and seldom decide in a float64.
    row_mask = (1 << (len(places) - 1).bit_length()) - 1
    # Counting keeps no distances, and a stretched rank needs them.
    most_steps = _BYTE_STEPS if stretched else max(_BYTE_STEPS, len(places) - 1)
    if n_packed := _read_columns(matrix, places, first, n_levels, most_steps, row_mask, block):
        by_sorting = block.tops < 0
        block.packed[:n_packed].sort(axis=1)
        if not _rank_sorted(block, len(places), row_mask):
            for j in np.flatnonzero(block.tops < 0):
                steps = np.unique(block.values[j], return_inverse=True)[1]
                block.ranks[j] = np.where(np.isnan(block.values[j]), 0, steps + 1)
                block.tops[j] = block.ranks[j].max()
        if stretched:
            _stretch(block, len(places), np.flatnonzero(by_sorting))
    return block.ranks, block.tops


@kernel
def _read_columns(
    matrix: Matrix,
    places: Span,
    first: int,
    n_levels: Span,
    most_steps: int,
    row_mask: int,
    block: Block,
) -> int:
    """Rank the columns of codes or close whole numbers, and pack the rest; how many those are."""
    table, place, levels, work = spans(matrix), spans(places), spans(n_levels), spans(block)
    n_rows, n_packed = len(place), 0
    for start in range(0, n_rows, STRIP):
        for j in range(len(levels)):
            column = work.values[j * n_rows :]
            for row in range(start, min(start + STRIP, n_rows)):
                column[place[row]] = cell(table, row, first + j)
    for j in range(len(levels)):
        at, free = j * n_rows, work.packed[n_packed * n_rows :]
        top = _rank_by_steps(work.values[at:], n_rows, levels[j], most_steps, work.ranks[at:])
        if top < 0:
            top = _EXACT if _pack(work.bits[at:], n_rows, row_mask, free) else _ROUNDED
            n_packed += 1
        elif top > _BYTE_STEPS and not levels[j]:
            top = _close_gaps(work.ranks[at:], n_rows, top, free)
        work.tops[j] = top
    return n_packed


@inline
def _rank_by_steps(column: Span, n_rows: int, n_levels: int, most_steps: int, ranks: Span) -> int:
    """Count from the lowest value, or from code 0; the top rank, or -1 unless whole and close."""
    lowest, highest, whole = np.int32(_NOT_WHOLE), np.int32(-_NOT_WHOLE), True
    for start in range(0, n_rows, STRIP):
        for row in range(start, min(start + STRIP, n_rows)):
            value = column[row]
            number = np.int32(value if abs(value) < _NOT_WHOLE else 0.0)
            whole &= (value != value) | (number == value)
            ranks[row] = low = number if number == value else np.int32(_NOT_WHOLE)
            high = number if number == value else np.int32(-_NOT_WHOLE)
            lowest, highest = low if low < lowest else lowest, high if high > highest else highest
        if not n_levels and (not whole or highest - lowest >= most_steps):
            return -1
    below = -1 if n_levels else lowest - 1
    for row in range(n_rows):
        ranks[row] = 0 if ranks[row] == _NOT_WHOLE else ranks[row] - below
    return n_levels if n_levels else max(int64(highest - below), 0)


@inline
def _close_gaps(ranks: Span, n_rows: int, top: int, renumbered: Span) -> int:
    """Leave out the ranks that no row has; the new top."""
    for rank in range(top + 1):
        renumbered[rank] = 0
    for row in range(n_rows):
        renumbered[ranks[row]] = 1
    renumbered[0] = 0
    for rank in range(top):
        renumbered[rank + 1] += renumbered[rank]
    for row in range(n_rows):
        ranks[row] = renumbered[ranks[row]]
    return int64(renumbered[top])


@inline
def _pack(bits: Span, n_rows: int, row_mask: int, packed: Span) -> bool:
    """Integers in the floats' order with NaN first, each with its row; whether all fitted."""
    lost, infinity = 0, 0x7FF << 52
    for row in range(n_rows):
        size = bits[row] & (2**63 - 1)
        key = -(2**63) if size > infinity else -size if bits[row] < 0 else size
        lost |= key & row_mask
        packed[row] = key & ~row_mask | row
    return lost == 0


@kernel
def _rank_sorted(block: Block, n_rows: int, row_mask: int) -> bool:
    """Rank the columns that were packed and sorted; False if some are left, as too crowded."""
    work, ranked_all = spans(block), True
    packed = work.packed
    for j in range(len(work.tops)):
        if work.tops[j] >= 0:
            continue
        column, ranks = work.values[j * n_rows :], work.ranks[j * n_rows :]
        ordered, packed, rounded = packed, packed[n_rows:], work.tops[j] == _ROUNDED
        if rounded and not _repair(ordered, n_rows, row_mask, column):
            ranked_all = False
            continue
        previous = ordered[0]
        rank = int64(column[previous & row_mask] == column[previous & row_mask])
        for i in range(n_rows):
            row, step = ordered[i] & row_mask, (ordered[i] ^ previous) & ~row_mask != 0
            if rounded and not step:
                step = column[row] > column[previous & row_mask]
            rank += step
            ranks[row], previous = rank, ordered[i]
        work.tops[j] = rank
    return ranked_all


@inline
def _repair(ordered: Span, n_rows: int, row_mask: int, column: Span) -> bool:
    """Sort by insertion the values that only their lost bits tell apart, unless they are many."""
    n_moves = 0
    for i in range(1, n_rows):
        item, at = ordered[i], i
        while at and (item ^ ordered[at - 1]) & ~row_mask == 0:
            if not column[item & row_mask] < column[ordered[at - 1] & row_mask]:
                break
            ordered[at], ordered[at - 1] = ordered[at - 1], item
            at, n_moves = at - 1, n_moves + 1
        if n_moves > _MOVES_PER_ROW * n_rows:
            return False
    return True


@kernel
def _stretch(block: Block, n_rows: int, chosen: Span) -> None:
    """Add each value's place in the column's range. The rank keeps close values apart."""
    work = spans(block)
    for j in chosen:
        column, ranks = work.values[j * n_rows :], work.ranks[j * n_rows :]
        lowest, highest, top = np.inf, -np.inf, work.tops[j]
        for row in range(n_rows):
            if math.isfinite(column[row]):
                lowest, highest = min(lowest, column[row] / 2), max(highest, column[row] / 2)
        for row in range(n_rows):
            ranks[row] += stretch_offset(column[row], lowest, highest, top)
        work.tops[j] += min(_STRETCH, _HIGHEST_RANK - top)


@inline
def stretch_offset(value: float, lowest: float, highest: float, top: int) -> Any:
    """What stretching adds to a rank, given the halves of its column's ends and its top rank."""
    share, room = (value / 2 - lowest) / (highest - lowest), min(_STRETCH, _HIGHEST_RANK - top)
    return np.int32(min(share, 1.0) * room if share > 0 else 0.0)
