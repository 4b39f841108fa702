"""The table of ranks that all trees are grown from.

Growing compares only ranks, which are small whatever the values' type, unit or offset. Rank 0
means missing. Each rank takes as few bytes as its column needs, and is stored twice: column by
column for large nodes, and row by row for small ones, whose rows then stay in the cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import kernel
from ..._compiled.matrix import as_matrix
from ..._compiled.spans import Span, spans
from ...bagging import Threads
from .ranking import STRIP, Block, allocate_block, rank_columns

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
_CELLS_PER_BLOCK, _MOST_CELLS = 2**16, 2**20
_OVERHANG = 16  # Ranks are read up to so many bytes at a time.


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
    data = np.empty(2 * room * n_features + _OVERHANG, np.uint8)
    matrix, places, levels = as_matrix(X), _places(source_rows), n_levels.astype(np.int64)
    block_size = _columns_per_block(X)
    idle: list[Block] = []  # Reused: fresh memory is slow to touch.

    def rank(block: slice) -> slice:
        try:
            work = idle.pop()
        except IndexError:
            work = allocate_block(block_size, n_rows)
        ranks, tops = rank_columns(matrix, places, block.start, levels[block], work, stretched)
        widths[block], start = _width_of(tops), block.start * room
        _narrow(ranks, n_rows, widths[block], data[start:])
        idle.append(work)
        return slice(start, start + n_rows * widths[block].sum())

    end = 0
    for part in threads.map_blocks(rank, n_features, block_size):
        start, end = end, end + part.stop - part.start
        data[start:end] = data[part]
    idle.clear()
    data.resize(2 * end + _OVERHANG, refcheck=False)
    offsets, row_width = np.cumsum(widths) - widths, int(widths.sum())
    columns = np.empty(n_features, COLUMN)
    columns["by_column"], columns["by_row"] = offsets * n_rows, offsets + row_width * n_rows
    columns["width"], columns["mask"] = widths, np.minimum(256**widths, 2**31) - 1
    columns["n_levels"] = np.where(n_levels > 2, n_levels, 0)  # Two levels have but one order.
    columns["transform"] = np.cumsum(n_levels > 2) - 1
    table = RankTable(data, columns, row_width, source_rows)
    rows_per_block = max(STRIP, _MOST_CELLS // n_features)
    threads.map_blocks(
        lambda rows: _transpose(table, rows.start, rows.stop), n_rows, rows_per_block
    )
    return table


def _columns_per_block(X: NDArray[Any]) -> int:
    """Few, since their room is slow to touch; but a block reads all rows' cache lines anew."""
    n_rows, n_features = X.shape
    sharing_lines = min(16, n_features // 6, _MOST_CELLS // n_rows) if X.flags.c_contiguous else 1
    return min(n_features, max(1, sharing_lines, _CELLS_PER_BLOCK // n_rows))


def _places(source_rows: NDArray[np.int32]) -> NDArray[np.int32]:
    """For each row of the original table, its number here."""
    places = np.empty_like(source_rows)
    places[source_rows] = np.arange(len(places), dtype=np.int32)
    return places


def _width_of(tops: Any) -> Any:
    """The bytes that ranks up to these need."""
    return 1 + np.searchsorted([2**8, 2**16, 2**24], tops, side="right")


def reorder(table: RankTable, source_rows: NDArray[np.int32]) -> RankTable:
    """The same ranks with the rows in another order."""
    n_rows, size = len(source_rows), len(source_rows) * table.row_width
    by_row = table.data[size : 2 * size].reshape(n_rows, -1)[
        _places(table.source_rows)[source_rows]
    ]
    columns = np.split(by_row, table.columns["width"].cumsum()[:-1], axis=1)
    data = np.concatenate([*columns, by_row, table.data[2 * size :]], axis=None)
    return table._replace(data=data, source_rows=source_rows)


@kernel
def _narrow(ranks: Span, n_rows: int, widths: Span, narrow: Span) -> None:
    """Write ranks column by column, in their widths."""
    column, out = spans(ranks), spans(narrow)
    for j in range(len(widths)):
        width = spans(widths)[j]
        for byte in range(width):
            for row in range(n_rows):
                out[row * width + byte] = column[row] >> 8 * byte
        column, out = column[n_rows:], out[n_rows * width :]


@kernel
def _transpose(ranks: RankTable, start: int, stop: int) -> None:
    """Fill rows of the row-by-row copy from the other."""
    table = spans(ranks)
    for first in range(start, stop, STRIP):
        for j in range(len(table.columns)):
            column, width = table.columns[j], table.columns[j].width
            for byte in range(width):
                by_column = table.data[column.by_column + byte :]
                by_row = table.data[column.by_row + byte :]
                for row in range(first, min(first + STRIP, stop)):
                    by_row[row * table.row_width] = by_column[row * width]
