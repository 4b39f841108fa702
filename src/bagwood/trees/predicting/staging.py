"""A shortcut for the routing rule, when many rows meet many trees.

A strip of rows is copied so that a step needs no test of type, kind or missingness. Each row
becomes: minus infinity, which keeps a leaf in place; its features; and the current tree's
category orders. If any value is missing, all stand twice, with NaN (which goes right) and with
minus infinity (which goes left) in the gaps. A node's ``input`` then is the index to read.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._compiled.jit import inline, subroutine
from ..._compiled.matrix import Matrix, cell
from ..._compiled.spans import Span
from ..layout import RawTrees
from ..transforms import place_in_order, read_transform

_SAVED_BY_A_WALK = 24  # Roughly, in units of the time to copy one value.


def stage_room(trees: RawTrees, n_trees: int) -> int:
    """The cells to set aside for a row that will meet so many trees; 0 if copying would not pay."""
    # Unstaged, a walk mispredicts at categories, so there staging saves more.
    saved = n_trees * (_SAVED_BY_A_WALK * (1 + 2 * (trees.n_orders > 0)) - 2 * trees.n_orders)
    pays = trees.n_orders >= 0 and trees.n_features < saved
    return 2 * (1 + trees.n_features + trees.n_orders) * pays


class Stage(NamedTuple):
    """Rows that have been copied."""

    cells: Span
    width: int  # Of a row; 0 if nothing is staged.
    halved: int  # 1 if every value stands only once.


@inline
def staged_step(trees: RawTrees, at: int, stage: Stage, place: int) -> Any:
    """``next_node`` for the row that starts at ``stage.cells[place]``."""
    node = trees.nodes[at]
    value = stage.cells[place + (np.int64(node.input) >> stage.halved)]
    return at + np.int64(node.skip) + np.int64(not value <= node.value)


@subroutine
def stage_rows(
    trees: RawTrees, matrix: Matrix, rows: Span, n_rows: int, cells: Span, room: int
) -> Stage:
    """Copy rows, given room for so many cells of each; none, if there is no room."""
    width, any_missing = room // 2, False
    for i in range(n_rows if room else 0):
        line, row = cells[i * width :], rows[i]
        line[0] = -np.inf
        for feature in range(trees.n_features):
            value = line[1 + feature] = cell(matrix, row, feature)
            any_missing |= math.isnan(value)
    stage = Stage(cells, room if any_missing else width, 1 - any_missing)
    for at in range(n_rows * width * any_missing - 1, -1, -1):
        _stage_value(stage, 0, at, cells[at])  # In place, and so from the end.
    return stage


@subroutine
def stage_orders(trees: RawTrees, tree: int, stage: Stage, first: int, n_rows: int) -> None:
    """Fill in the places in this tree's orders for ``n_rows`` staged rows, from ``first`` on."""
    pool = trees.pool[trees.pool_starts[tree] :]
    for transform in range(trees.n_orders if stage.width else 0):
        kind, feature, start, size = read_transform(pool, transform)
        levels = stage.cells[(2 + 2 * feature) >> stage.halved :]
        for place in range(first * stage.width, (first + n_rows) * stage.width, stage.width):
            value = place_in_order(pool, kind, start, size, levels[place])
            _stage_value(stage, place, 1 + trees.n_features + transform, value)


@inline
def _stage_value(stage: Stage, place: int, index: int, value: float) -> None:
    if stage.halved:
        stage.cells[place + index] = value
    else:
        stage.cells[place + 2 * index] = value
        stage.cells[place + 2 * index + 1] = -np.inf if math.isnan(value) else value
