"""A tile of rows, copied column by column so that a step needs no test of type, kind or gaps.

The columns are: minus infinity, which keeps a leaf in place; the features; and the current tree's
category orders. Each has NaN in its gaps, which goes right. If there are any gaps, a *twin*
follows it with minus infinity there, which goes left. A node's ``input`` is the column to read.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._compiled.jit import inline, subroutine
from ..._compiled.matrix import Matrix, cell, prefetch_cell
from ..._compiled.spans import Span
from ..layout import RawTrees
from ..transforms import place_in_order, read_transform

_ROWS_AHEAD = 8


class Tile(NamedTuple):
    """The rows in hand."""

    matrix: Matrix
    rows: Span
    n_rows: int
    shift: int  # A tree's walks of these rows take ``1 << shift`` slots.
    cells: Span
    height: int  # The room for each column; 0 if the rows are not copied.
    no_twins: int  # 1 or 0.


@inline
def column_start(tile: Tile, inputs: Any) -> Any:
    """Where the numbers lie that a node reads, given its ``input``; or lanes of them."""
    return (inputs >> tile.no_twins) * np.uint32(tile.height << tile.no_twins)


@inline
def copied_step(trees: RawTrees, at: int, tile: Tile, row: int) -> Any:
    """``next_node`` for a row that has been copied, in a tree whose only transforms are orders."""
    node = trees.nodes[at]
    value = tile.cells[column_start(tile, np.int64(node.input)) + row]
    return at + np.int64(node.skip) + np.int64(not value <= node.value)


@inline
def column_of(cells: Span, height: int, source: int) -> Span:
    """The column of a feature or an order."""
    return cells[2 * (1 + source) * height :]


@subroutine
def copy_rows(
    matrix: Matrix, n_features: int, rows: Span, n_rows: int, cells: Span, height: int
) -> bool:
    """Copy rows into columns of this height, unless it is 0; whether there are gaps."""
    gaps = False
    for i in range(n_rows if height else 0):
        cells[i], row = -np.inf, rows[i]
        for feature in (0, n_features - 1):  # Sorted rows lie anywhere in the table.
            prefetch_cell(matrix, rows[min(i + _ROWS_AHEAD, n_rows - 1)], feature)
        for feature in range(n_features):
            value = column_of(cells, height, feature)[i] = cell(matrix, row, feature)
            gaps |= math.isnan(value)
    for feature in range(n_features if gaps else 0):
        _fill_twin(column_of(cells, height, feature), height, n_rows)
    return gaps


@inline
def copy_orders(trees: RawTrees, tree: int, tile: Tile) -> None:
    """Fill in the rows' places in this tree's orders."""
    pool = trees.pool[trees.pool_starts[tree] :]
    for transform in range(trees.n_orders if tile.height else 0):
        kind, feature, start, size = read_transform(pool, transform)
        levels = column_of(tile.cells, tile.height, feature)
        places = column_of(tile.cells, tile.height, trees.n_features + transform)
        for i in range(tile.n_rows):
            places[i] = place_in_order(pool, kind, start, size, levels[i])
        if not tile.no_twins:
            _fill_twin(places, tile.height, tile.n_rows)


@subroutine
def _fill_twin(column: Span, height: int, n_rows: int) -> None:
    for i in range(n_rows):
        column[height + i] = -np.inf if math.isnan(column[i]) else column[i]
