"""Ranking the training table, once for all trees.

Growing compares only ranks, which are small whatever the values' type, unit or offset. Rank 0
means missing. Each rank takes as few bytes as its column needs, and is stored twice: column by
column for large nodes, and row by row for small ones, whose rows then stay in the cache.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, int64, kernel
from ..._compiled.matrix import Matrix, as_matrix, cell
from ..._compiled.spans import Span, spans
from ...bagging import Threads

COLUMN = np.dtype(
    [
        ("by_column", np.int64),  # Where its first rank is in either copy.
        ("by_row", np.int64),
        ("width", np.int32),  # Bytes for one rank.
        ("mask", np.int32),  # Keeps those bytes of a 32-bit word.
        ("n_levels", np.int32),  # Of a category that needs an order; else 0.
        ("transform", np.int32),  # Which of a tree's transforms holds that order.
    ],
    align=True,
)
_CELLS_PER_BLOCK = 2**17
_BYTE_RANGE = 255
_STRETCH, _HIGHEST_RANK = 2**30, 2**31 - 2**9
_STRIP = 256  # Rows that are transposed together, while their cache lines are at hand.


class RankTable(NamedTuple):
    """The ranks of a table whose rows have been put in another order."""

    data: Span
    columns: Span
    row_width: int
    source_rows: Span  # For each row here, its number in the original table.


def rank_table(
    X: NDArray[Any],
    n_levels: NDArray[Any],
    source_rows: NDArray[np.int32],
    threads: Threads,
    *,
    stretched: bool = False,
) -> RankTable:
    """Rank every column. A category's rank is its code plus one.

    ``stretched`` ranks lie as far apart as their values, so that a cut that is uniform among
    them is uniform among the values.
    """
    n_rows, n_features = X.shape
    widths = np.empty(n_features, np.int64)
    # Each block of columns writes where it would lie if all were as wide as they can be.
    room = n_rows * (4 if stretched else int(_width_of(max(n_rows, n_levels.max()))))
    data = np.empty(2 * room * n_features + 4, np.uint8)  # Ranks are read four bytes at a time.

    def rank(block: slice) -> slice:
        ranks, tops = _rank_columns(X, block.start, n_levels[block], stretched)
        widths[block], start = _width_of(tops), block.start * room
        _narrow(ranks, widths[block], source_rows, data[start:])
        return slice(start, start + n_rows * widths[block].sum())

    end = 0
    for part in threads.map_blocks(rank, n_features, max(1, _CELLS_PER_BLOCK // n_rows)):
        start, end = end, end + part.stop - part.start
        data[start:end] = data[part]
    data.resize(2 * end + 4, refcheck=False)
    offsets, row_width = np.cumsum(widths) - widths, int(widths.sum())
    columns = np.empty(n_features, COLUMN)
    columns["by_column"], columns["by_row"] = offsets * n_rows, offsets + row_width * n_rows
    columns["width"], columns["mask"] = widths, np.minimum(256**widths, 2**31) - 1
    columns["n_levels"] = np.where(n_levels > 2, n_levels, 0)  # Two levels have but one order.
    columns["transform"] = np.cumsum(n_levels > 2) - 1
    table = RankTable(data, columns, row_width, source_rows)
    rows_per_block = max(_STRIP, 8 * _CELLS_PER_BLOCK // n_features)
    threads.map_blocks(
        lambda rows: _transpose(table, rows.start, rows.stop), n_rows, rows_per_block
    )
    return table


def _width_of(tops: Any) -> Any:
    """The bytes that ranks up to these need."""
    return 1 + np.searchsorted([2**8, 2**16, 2**24], tops, side="right")


def reorder(table: RankTable, source_rows: NDArray[np.int32]) -> RankTable:
    """The same ranks with the rows in another order."""
    n_rows, size = len(source_rows), len(source_rows) * table.row_width
    place = np.empty(n_rows, np.intp)
    place[table.source_rows] = np.arange(n_rows)
    by_row = table.data[size : 2 * size].reshape(n_rows, -1)[place[source_rows]]
    columns = np.split(by_row, table.columns["width"].cumsum()[:-1], axis=1)
    data = np.concatenate([*columns, by_row, table.data[2 * size :]], axis=None)
    return table._replace(data=data, source_rows=source_rows)


def _rank_columns(X: NDArray[Any], first: int, n_levels: Span, stretched: bool) -> tuple[Any, Any]:
    """The ranks of some neighbouring columns, and each one's highest."""
    shape = len(n_levels), len(X)
    values, ranks, tops = np.empty(shape), np.empty(shape, np.int32), np.empty(shape[0], np.int64)
    _rank_whole_numbers(as_matrix(X), first, n_levels, values, ranks, tops)
    rest = np.flatnonzero(tops < 0)
    # Sorting numbers is three times as fast as sorting indices. So the row number rides in the
    # low bits of its value. They are free in a float32, and seldom decide among few rows.
    row_bits, packed = (len(X) - 1).bit_length(), np.empty((len(rest), len(X)), np.uint64)
    lossless = _pack(values, rest, row_bits, packed)
    if worth_trying := lossless or row_bits <= 16:
        packed.sort(axis=1)
    if not (worth_trying and (lossless or _is_in_order(packed, values, rest, row_bits))):
        keys = np.empty_like(packed)
        _pack(values, rest, 0, keys)
        _pack_in_order(keys, keys.argsort(axis=1), row_bits, packed)
    _unpack(packed, values, rest, row_bits, ranks, tops)
    if stretched:
        _stretch(values, rest, ranks, tops)
    return ranks, tops


@kernel
def _rank_whole_numbers(
    matrix: Matrix, first: int, n_levels: Span, values: Any, ranks: Any, tops: Span
) -> None:
    """Read columns, and rank without sorting those of codes or of few whole numbers."""
    table, n_rows = spans(matrix), values.shape[1]
    for start in range(0, n_rows, _STRIP):
        for j in range(len(values)):
            column = spans(values[j])
            for row in range(start, min(start + _STRIP, n_rows)):
                column[row] = cell(table, row, first + j) + 0.0  # Which turns -0.0 into 0.0.
    for j in range(len(values)):
        column, rank = spans(values[j]), spans(ranks[j])
        lowest, tops[j] = 0.0, n_levels[j]
        if not n_levels[j]:
            lowest, tops[j] = _whole_range(column, n_rows)
        for row in range(n_rows if tops[j] >= 0 else 0):
            offset = column[row] - lowest
            rank[row] = np.int32(offset + 1 if (offset >= 0) & (offset < tops[j]) else 0.0)


@inline
def _whole_range(column: Span, n_rows: int) -> tuple[float, int]:
    """The lowest value and the number of steps from it, or -1 unless they are few and whole."""
    lowest, highest, whole = np.int32(2**30), np.int32(-(2**30)), True
    for start in range(0, n_rows, 64):
        for row in range(start, min(start + 64, n_rows)):
            value = column[row]
            number = np.int32(value if abs(value) < 2**30 else 0.0)
            whole &= math.isnan(value) | (number == value)
            lowest = min(lowest, number) if number == value else lowest
            highest = max(highest, number) if number == value else highest
        if not whole or highest - lowest >= _BYTE_RANGE:
            return 0.0, -1
    return float(lowest), max(int64(highest) - int64(lowest) + 1, 0)


@kernel
def _pack(values: Any, chosen: Span, row_bits: int, packed: Any) -> bool:
    """Integers in the values' order with NaN first, each with its row; whether all fitted."""
    row_mask, clash = (1 << row_bits) - 1, 0
    for j in range(len(chosen)):
        column, out = spans(values[chosen[j]]), spans(packed[j])
        for row in range(len(column)):
            bits = int64(np.float64(column[row]).view(np.int64))
            # As unsigned integers, these keys are in the order of the floats.
            key = 0 if math.isnan(column[row]) else -bits if bits < 0 else bits | -(2**63)
            clash |= key & row_mask
            out[row] = key & ~row_mask | row & row_mask
    return clash == 0


@kernel
def _is_in_order(packed: Any, values: Any, chosen: Span, row_bits: int) -> bool:
    """Whether no two values became equal by giving up their low bits."""
    row_mask = (1 << row_bits) - 1
    for j in range(len(chosen)):
        ordered, column = spans(packed[j]), spans(values[chosen[j]])
        for i in range(1, len(ordered)):
            previous, current = int64(ordered[i - 1]), int64(ordered[i])
            if (previous ^ current) >> row_bits == 0:
                a, b = column[previous & row_mask], column[current & row_mask]
                if a < b or a > b:
                    return False
    return True


@kernel
def _pack_in_order(keys: Any, order: Any, row_bits: int, packed: Any) -> None:
    """What sorting would have made of packed values, from the order of their keys."""
    for j in range(len(keys)):
        key, previous, step = spans(keys[j]), keys[j, order[j, 0]], 0
        for i in range(len(key)):
            row = order[j, i]
            step += key[row] != previous
            packed[j, i], previous = step << row_bits | row, key[row]


@kernel
def _unpack(packed: Any, values: Any, chosen: Span, row_bits: int, ranks: Any, tops: Span) -> None:
    """Rank the rows of sorted, packed values, and note each column's top rank."""
    row_mask = (1 << row_bits) - 1
    for j in range(len(chosen)):
        ordered, out = spans(packed[j]), spans(ranks[chosen[j]])
        previous = np.int64(ordered[0])
        rank = 0 if math.isnan(values[chosen[j], previous & row_mask]) else 1
        for i in range(len(ordered)):
            current = np.int64(ordered[i])
            rank += (current ^ previous) >> row_bits != 0
            out[current & row_mask], previous = rank, current
        tops[chosen[j]] = rank


@kernel
def _stretch(values: Any, chosen: Span, ranks: Any, tops: Span) -> None:
    """Add each value's place in the column's range. The rank keeps close values apart."""
    for j in chosen:
        column, rank, lowest, highest = spans(values[j]), spans(ranks[j]), np.inf, -np.inf
        for row in range(len(column)):
            if math.isfinite(column[row]):
                lowest, highest = min(lowest, column[row] / 2), max(highest, column[row] / 2)
        top = tops[j]
        for row in range(len(column)):
            rank[row] += stretch_offset(column[row], lowest, highest, top)
        tops[j] += min(_STRETCH, _HIGHEST_RANK - top)


@inline
def stretch_offset(value: float, lowest: float, highest: float, top: int) -> Any:
    """What stretching adds to a rank, given the halves of its column's ends and its top rank."""
    share, room = (value / 2 - lowest) / (highest - lowest), min(_STRETCH, _HIGHEST_RANK - top)
    return np.int32(min(share, 1.0) * room if share > 0 else 0.0)


@kernel
def _narrow(ranks: Any, widths: Span, source_rows: Span, narrow: Span) -> None:
    """Write ranks column by column, in their widths and the table's order of rows."""
    out, order = spans(narrow), spans(source_rows)
    for j in range(len(ranks)):
        rank, width = spans(ranks[j]), widths[j]
        for row in range(len(order)):
            value = rank[order[row]]
            for byte in range(4):
                if byte < width:
                    out[row * width + byte] = value >> 8 * byte
        out = out[len(order) * width :]


@kernel
def _transpose(table: RankTable, start: int, stop: int) -> None:
    """Fill rows of the row-by-row copy from the other."""
    data = spans(table.data)
    for first in range(start, stop, _STRIP):
        for j in range(len(table.columns)):
            column, width = table.columns[j], table.columns[j].width
            for byte in range(width):
                by_column, by_row = data[column.by_column + byte :], data[column.by_row + byte :]
                for row in range(first, min(first + _STRIP, stop)):
                    by_row[row * table.row_width] = by_column[row * width]
