"""Listing the rows of a bag, each once, with how often it was drawn as its weight.

Duplicates can be *merged*: the first of a set stands for all of it that is in the bag, with their
total weight and their mean target. That changes no cut's gain in squared error, Gini or entropy.
"""

import math
from typing import Any

from ..._compiled.jit import inline, subroutine
from ..._compiled.lanes import LANES, lane_numbers
from ..._compiled.scattered import gather, store_chosen
from ..._compiled.spans import Span
from ..preparing.training_set import RankedData
from .workspace import Scratch


@inline
def list_bag(data: RankedData, work: Scratch, counts: Span) -> int:
    """Fill ``work.rows`` and their weights; how many rows there are."""
    if len(work.merging.totals):
        return _list_merged(data, work, counts)
    n_rows, source_rows = 0, data.ranks.source_rows
    whole = len(source_rows) & -LANES
    for at in range(0, whole, LANES):
        weights = gather(counts, source_rows, at, 1)
        store_chosen(work.values, n_rows, weights, weights > 0)
        n_rows = store_chosen(work.rows, n_rows, lane_numbers() + at, weights > 0)
    for row in range(whole, len(source_rows)):
        work.rows[n_rows], work.values[n_rows] = row, counts[source_rows[row]]
        n_rows += counts[source_rows[row]] > 0
    return n_rows


@subroutine
def _list_merged(data: RankedData, work: Scratch, counts: Span) -> int:
    sets, firsts, y, totals, _ = work.merging
    n_rows = 0
    for i in range(len(totals)):
        totals[i].n_rows, totals[i].weight, totals[i].mean, totals[i].squares = 0, 0.0, 0.0, 0.0
    for row in range(len(sets)):
        total, weight = totals[sets[row]], counts[data.ranks.source_rows[row]]
        total.n_rows += weight > 0
        earlier, total.weight = total.weight, total.weight + weight
        if len(y):  # West's update: equal targets keep their bits, and no square is negative.
            deviation = y[row] - total.mean
            step = deviation * (weight / max(total.weight, 1e-300))
            total.mean += step
            total.squares += earlier * step * deviation
    for i in range(len(totals)):
        work.rows[n_rows], work.values[n_rows] = firsts[i], totals[i].weight
        n_rows += totals[i].n_rows > 0
        if len(y):
            data.targets[firsts[i]] = totals[i].mean
    return n_rows


@inline
def merged_into(work: Scratch, at: int) -> Any:
    """The totals of the rows that ``work.rows[at]`` stands for."""
    return work.merging.totals[work.merging.sets[work.rows[at]]]


@inline
def unmerge(
    work: Scratch, start: int, n_rows: int, weight: float, deviation: float
) -> tuple[int, Any]:
    """A leaf's number of rows and its deviation, from those of its merged rows."""
    n_merged, squares = 0, 0.0
    for at in range(start, start + n_rows):
        total = merged_into(work, at)
        n_merged, squares = n_merged + total.n_rows, squares + total.squares
    return n_merged, math.sqrt(deviation * deviation + squares / weight)
