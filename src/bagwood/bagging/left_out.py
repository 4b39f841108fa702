"""Which of some rows each of some members left out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.bits import lowest_bit
from .._compiled.jit import kernel
from .._compiled.lanes import LANES, as_bits, load
from .._compiled.scattered import gather
from .._compiled.spans import Span, spans
from .._compiled.words import WORD
from .draws import RowLists


class LeftOut(NamedTuple):
    """The same pairs of a member and a row, in two forms."""

    members: range
    rows: NDArray[np.int64]
    words: NDArray[np.int64]  # Words of 64 of those rows, by members: a bit for each row.
    lists: RowLists  # For each member, places among those rows. They ascend.


def find_left_out(masks: NDArray[np.uint8], members: range, rows: NDArray[np.int64]) -> LeftOut:
    """Pick these members and rows from masks that `np.packbits` made: members by all rows."""
    words = np.empty((-(-len(rows) // WORD), len(members)), np.int64)
    places, starts = np.empty(words.size * WORD, np.int32), np.zeros(len(members) + 1, np.int64)
    at, bits = np.zeros(len(words) * WORD, np.int32), np.zeros(len(words) * WORD, np.uint8)
    at[: len(rows)], bits[: len(rows)] = rows >> 3, 128 >> (rows & 7)
    _pick(masks[members.start : members.stop], at, bits, words, RowLists(places, starts))
    return LeftOut(members, rows, words, RowLists(places[: starts[-1]], starts))


@kernel
def _pick(masks: Any, at: Span, bits: Span, words: Span, lists: RowLists) -> None:
    (places, starts), end = spans(lists), 0
    for member in range(len(masks)):
        mask = spans(masks)[member * masks.shape[1] :]
        for first in range(0, len(at), WORD):
            word = 0
            for i in range(first, first + WORD, LANES):
                found = gather(mask, spans(at), i, 1) & load(spans(bits), i)
                word |= as_bits(found != 0) << (i - first)
            spans(words)[first // WORD * len(masks) + member] = word
            while word:
                places[end] = first + lowest_bit(word)
                word, end = word & (word - 1), end + 1
        starts[member + 1] = end
