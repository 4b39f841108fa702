"""Finding rows that no split can tell apart. In a narrow table with ties, they are often most."""

from typing import NamedTuple

import numpy as np

from ..._compiled.jit import inline, int64, kernel
from ..._compiled.random import random_index
from ..._compiled.spans import Span, spans
from .ranks import RankTable

_WIDEST_ROW = 32  # In bytes of ranks. Wider rows are seldom alike.
_FEWEST_ROWS = 512
_MOST_DISTINCT = 0.8  # As a share of the rows. Above it, merging costs more than it saves.


class Duplicates(NamedTuple):
    """Sets of rows with the same ranks and, if there are classes, the same class."""

    sets: Span  # The number of each row's set, in the rank table's order.
    firsts: Span  # Each set's first row. They ascend.


NO_DUPLICATES = Duplicates(np.empty(0, np.int32), np.empty(0, np.int32))


def find_duplicates(table: RankTable, labels: Span) -> Duplicates:
    """The sets, if they are few enough to be of use. ``labels`` are empty for regression."""
    n_rows = len(table.source_rows)
    if table.row_width > _WIDEST_ROW or n_rows < _FEWEST_ROWS:
        return NO_DUPLICATES
    found = Duplicates(np.empty(n_rows, np.int32), np.empty(int(_MOST_DISTINCT * n_rows), np.int32))
    n_sets = _number_sets(table, labels, np.full(2 * n_rows, -1, np.int32), found)
    return found._replace(firsts=found.firsts[:n_sets]) if n_sets else NO_DUPLICATES


@kernel
def _number_sets(ranks: RankTable, labels: Span, hash_table: Span, duplicates: Duplicates) -> int:
    """Fill in the sets; how many, or 0 if they are too many."""
    table, classes, slots, found = spans(ranks), spans(labels), spans(hash_table), spans(duplicates)
    by_row, width, n_sets = table.data[table.columns[0].by_row :], table.row_width, 0
    for row in range(len(table.source_rows)):
        code = int64(classes[row]) if len(classes) else 0
        for at in range(row * width, (row + 1) * width):
            code = code * 1_000_003 + by_row[at]
        slot = random_index(code, 0, len(slots))
        while slots[slot] >= 0 and not _alike(
            by_row, width, classes, found.firsts[slots[slot]], row
        ):
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if slots[slot] < 0:
            if n_sets == len(found.firsts):
                return 0
            slots[slot], found.firsts[n_sets], n_sets = n_sets, row, n_sets + 1
        found.sets[row] = slots[slot]
    return n_sets


@inline
def _alike(by_row: Span, width: int, classes: Span, a: int, b: int) -> bool:
    alike = not len(classes) or classes[a] == classes[b]
    for byte in range(width):
        alike &= by_row[a * width + byte] == by_row[b * width + byte]
    return bool(alike)
