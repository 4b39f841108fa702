"""Finding the rows of a table that repeat an earlier one, so that they need not walk."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._compiled.bits import bit_length
from ..._compiled.jit import inline, int64, kernel
from ..._compiled.matrix import Matrix, cell
from ..._compiled.spans import Span, spans

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MOST_PROBES = 4  # After so many other rows, a row passes for new: the time stays linear.


def distinct_rows(
    matrix: Matrix, n_features: int, rows: slice
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Rows that stand for all of these, and for each of these the place of an equal one there."""
    n_rows = rows.stop - rows.start
    firsts, places = np.empty((2, n_rows), np.int64)
    table = np.zeros(4 << n_rows.bit_length(), np.uint32)
    return firsts[: _find_distinct(matrix, n_features, rows.start, table, firsts, places)], places


@kernel
def _find_distinct(
    matrix: Matrix, n_features: int, start: int, table: Span, firsts: Span, places: Span
) -> int:
    cells, seen, found, n_found = spans(matrix), spans(table), spans(firsts), 0
    for row in range(start, start + len(places)):
        mixed = np.uint64(0)
        for feature in range(n_features):
            mixed = (mixed ^ mixed >> np.uint64(32) ^ _bits(cells, row, feature)) * _MIXER
        home, place = np.int64(mixed >> np.uint64(65 - bit_length(len(seen)))), n_found
        for probe in range(_MOST_PROBES):
            earlier = int64(seen[home ^ probe]) - 1
            if earlier < 0:
                seen[home ^ probe] = n_found + 1
                break
            differences = np.uint64(0)
            for feature in range(n_features):
                differences |= _bits(cells, row, feature) ^ _bits(cells, found[earlier], feature)
            if not differences:
                place = earlier
                break
        spans(places)[row - start], found[n_found] = place, row
        n_found += place == n_found
    return n_found


@inline
def _bits(matrix: Matrix, row: int, feature: int) -> Any:
    return np.float64(cell(matrix, row, feature)).view(np.uint64)
