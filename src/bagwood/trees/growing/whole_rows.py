"""Reading all features of some rows at once: sixteen bytes cost little more than one feature.

The rows' ranks are taken as 32-bit *words*, and the same word of every row is put in one run.
"""

import math
from typing import Any

from ..._compiled.jit import inline
from ..._compiled.lanes import LANES, Lanes, load, store
from ..._compiled.scattered import gather_four_words
from ..._compiled.spans import Span
from ..preparing.ranks import RankTable
from ..preparing.training_set import RankedData

_CHUNK = 16  # The bytes of a row that are read at a time.
_MOST_WORDS = 2**15  # Of a node. More would leave the cache.


def count_words(table: RankTable) -> int:
    """The runs that need room: whole chunks, and the one more that ``words_at`` may read."""
    return 4 * math.ceil(table.row_width / _CHUNK) + 1


def rows_worth_words(table: Any, max_features: int) -> int:
    """The most rows of a node for which reading words is faster than reading what is drawn."""
    if not isinstance(table, RankTable):
        return 0
    if 3 * math.ceil(table.row_width / _CHUNK) > 2 * max_features:  # A chunk costs 1.5 features.
        return 0
    return min(_MOST_WORDS // count_words(table), len(table.source_rows) + LANES) & -LANES


@inline
def by_row(data: RankedData) -> Span:
    """The ranks that lie row by row."""
    return data.ranks.data[data.ranks.columns[0].by_row :]


@inline
def read_words(data: RankedData, rows: Span, n_rows: int, words: Span, step: int) -> None:
    """Fill a run of ``words`` for each word of a row. The runs start ``step`` apart."""
    width = data.ranks.row_width
    for byte in range(0, width, _CHUNK):
        ranks, runs = by_row(data)[byte:], words[byte // 4 * step :]
        for at in range(0, n_rows, LANES):
            first, second, third, fourth = gather_four_words(ranks, rows, at, width)
            store(runs, at, first)
            store(runs, step + at, second)
            store(runs, 2 * step + at, third)
            store(runs, 3 * step + at, fourth)


@inline
def find_in_words(data: RankedData, feature: int, words: Span, step: int) -> tuple[Span, int, int]:
    """Where a feature's ranks are: the runs from theirs on, their first bit, and their mask."""
    byte = data.ranks.columns[feature].by_row - data.ranks.columns[0].by_row
    return words[(byte >> 2) * step :], 8 * (byte & 3), data.ranks.columns[feature].mask


@inline
def words_at(runs: Span, step: int, bit: int, at: int) -> Lanes:
    """For sixteen rows, the 32 bits from this one on. They may reach into the next run."""
    return load(runs, at) >> bit | load(runs, step + at) << 1 << 31 - bit
