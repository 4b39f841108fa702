"""Reading a feature as *keys*: for each row of a node a whole number from 1, or 0 if missing."""

from typing import Any

import numpy as np

from ..._compiled.jit import inline, int64, subroutine
from ..._compiled.lanes import (
    LANES,
    Lanes,
    convert,
    fill,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    store,
    where,
)
from ..._compiled.matrix import cell
from ..._compiled.random import random_below, random_unit
from ..._compiled.scattered import gather, gather_words
from ..._compiled.spans import Span
from ..._compiled.variants import inline_unless
from ..preparing.sparse_ranks import SparseRanks
from ..preparing.training_set import RankedData
from ..transforms import (
    COMBINED,
    ORDERED,
    TERM_CENTRE,
    TERM_COEFFICIENT,
    TERM_FEATURE,
    TERM_SIZE,
    TRANSFORM_SIZE,
    read_transform,
    shuffled_place,
    term_value,
    write_transform,
)
from .categories import next_transform, order_for_node
from .whole_rows import find_in_words, words_at
from .workspace import NO_KEY, Node, Output, Params, Scratch, within

_ROW_WISE_SHARE = 8  # Nodes with under 1/8 of the rows read the row-by-row copy.
_SHORT = 128  # Unless a whole column has so few rows that it takes a cache line or two.
_STEPS = 2**24  # Keys over the range of a combination.
_LARGEST = np.finfo(np.float64).max


@inline
def read_keys(
    data: RankedData,
    params: Params,
    node: Node,
    work: Scratch,
    tree: Output,
    feature: int,
    seed: int,
    keys: Span,
) -> tuple[int, int]:
    """Fill ``keys``, with whole lanes of valid ones; returns the lowest and the highest."""
    column = data.ranks.columns[feature]
    if params.n_combined and not column.n_levels:
        _combine(data, params, node, work, tree, feature, seed)
        _key_numbers(work.numbers, node.n_rows, keys)
        return range_of(keys, node.n_rows)
    lowest, highest = read_ranks(data, node, work, feature, keys, node.n_rows <= work.word_rows)
    if not column.n_levels or lowest == highest:
        return lowest, highest
    if params.exact:
        order_for_node(node, work, keys, feature, column, tree)
    else:
        _place_levels(tree.pool, int64(column.transform), keys, node.n_rows)
    return range_of(keys, node.n_rows)


read_keys_apart = subroutine(read_keys.py_func)  # type: ignore[attr-defined]


def _read_codes(
    data: RankedData, node: Node, work: Scratch, feature: int, keys: Span, from_words: bool
) -> tuple[int, int]:
    """Of a sparse table, only categories are read row by row. See ``sparse_keys`` for the rest."""
    for i in range(node.n_rows):
        code = cell(data.matrix, data.ranks.source_rows[work.rows[node.start + i]], feature)
        keys[i] = code + 1 if code >= 0 else 0
    return range_of(keys, node.n_rows)


@inline_unless(SparseRanks, _read_codes)
def read_ranks(
    data: RankedData, node: Node, work: Scratch, feature: int, keys: Span, from_words: bool
) -> tuple[int, int]:
    """The keys are the feature's ranks, from the table or from the node's ``words``."""
    table, column, n_rows = data.ranks, data.ranks.columns[feature], node.n_rows
    row_wise, rows = (
        n_rows * _ROW_WISE_SHARE + _SHORT < len(table.source_rows),
        work.rows[node.start :],
    )
    ranks = table.data[column.by_row if row_wise else column.by_column :]
    stride, size = table.row_width if row_wise else column.width, (n_rows + LANES - 1) & -LANES
    runs, bit, mask = find_in_words(data, feature, work.words, size)
    at = size - LANES  # The last lanes, which may not be full, are read first.
    key = words_at(runs, size, bit, at) if from_words else gather_words(ranks, rows, at, stride)
    inside = within(at, n_rows)
    lowest, highest = where(inside, key & mask, NO_KEY), where(inside, key & mask, 0)
    store(keys, at, lowest)
    for at in range(0, size - LANES, LANES):
        key = words_at(runs, size, bit, at) if from_words else gather_words(ranks, rows, at, stride)
        store(keys, at, key & mask)
        lowest, highest = minimum(key & mask, lowest), maximum(key & mask, highest)
    return int64(smallest(lowest)), int64(largest(highest))


@inline
def range_of(keys: Span, n_rows: int) -> tuple[Any, Any]:
    """The lowest and the highest key. The last lanes are filled up with ``NO_KEY``."""
    lowest, highest = fill(NO_KEY, np.int32), fill(0, np.int32)
    for at in range(0, n_rows, LANES):
        key, inside = load(keys, at), within(at, n_rows)
        store(keys, at, where(inside, key, NO_KEY))
        lowest = minimum(where(inside, key, NO_KEY), lowest)
        highest = maximum(where(inside, key, 0), highest)
    return int64(smallest(lowest)), int64(largest(highest))


@inline
def move_missing(keys: Span, n_rows: int, highest: int, left: bool, moved: Span) -> tuple[Any, Any]:
    """Copy keys with the missing ones among the lowest, or else in a bin of their own on top."""
    least = fill(NO_KEY, np.int32)
    for at in range(0, n_rows, LANES):
        least = minimum(where(load(keys, at) == 0, NO_KEY, load(keys, at)), least)
    lowest = int64(smallest(least))
    place = (
        lowest if left else int64(largest(key_above_all(fill(lowest, keys), fill(highest, keys))))
    )
    for at in range(0, n_rows, LANES):
        store(moved, at, where(load(keys, at) == 0, place, load(keys, at)))
    return lowest, max(highest, place)


@inline
def key_above_all(lowest: Lanes, highest: Lanes) -> Lanes:
    """The key for missing values that go right: an eighth of the range above the others."""
    return highest + 1 + minimum((highest - lowest) >> 3, NO_KEY - 2 - highest)


@inline
def _place_levels(pool: Span, transform: int, keys: Span, n_rows: int) -> None:
    """Turn codes plus one into their places in the tree's order."""
    kind, _, start, _ = read_transform(pool, transform)
    for at in range(0, n_rows, LANES):
        key = where(within(at, n_rows), load(keys, at), 0)
        if kind == ORDERED:
            store(keys, at, key)
            places = gather(pool[start - 1 :], keys, at, 1)
            store(keys, at, convert(where(key == 0, 0, places), np.int32))
        else:
            store(keys, at, where(key == 0, 0, shuffled_place(key - 1, start)))


@subroutine
def _combine(
    data: RankedData,
    params: Params,
    node: Node,
    work: Scratch,
    tree: Output,
    feature: int,
    seed: int,
) -> None:
    """Fill ``work.numbers`` by the next transform: the feature in a random sum with others."""
    rows, source_rows = work.rows[node.start :], data.ranks.source_rows
    transform, n_terms = next_transform(tree), min(int64(params.n_combined), len(data.numeric))
    start = TRANSFORM_SIZE * (transform + 1)
    write_transform(tree.pool, transform, COMBINED, feature, start, n_terms)
    terms, n_chosen, attempt = tree.pool[start:], 0, 1
    while n_chosen < n_terms:
        fresh = True
        for i in range(n_chosen):
            fresh &= terms[TERM_SIZE * i + TERM_FEATURE] != feature
        if fresh:
            term, coefficient = terms[TERM_SIZE * n_chosen :], 2 * random_unit(seed, attempt) - 1
            term[TERM_FEATURE], term[TERM_CENTRE] = feature, data.centres[feature]
            term[TERM_COEFFICIENT] = coefficient / data.scales[feature]
            n_chosen += 1
        feature = data.numeric[random_below(seed, attempt + 1, len(data.numeric))]
        attempt += 2
    numbers = work.numbers
    for i in range(node.n_rows):
        numbers[i] = 0
    for j in range(n_terms):  # The sum of ``apply_transform``, but a term at a time.
        term = terms[TERM_SIZE * j :]
        feature = int(term[TERM_FEATURE])
        for i in range(node.n_rows):
            numbers[i] += term_value(term, cell(data.matrix, source_rows[rows[i]], feature))


@subroutine
def _key_numbers(numbers: Span, n_rows: int, keys: Span) -> None:
    """Key numbers by even steps over their range."""
    low, high = fill(np.inf, np.float64), fill(-np.inf, np.float64)
    for at in range(0, n_rows, LANES):
        halves = where(within(at, n_rows), load(numbers, at) * 0.5, np.nan)
        low, high = minimum(halves, low), maximum(halves, high)
    lowest, highest = max(smallest(low), -_LARGEST / 2), min(largest(high), _LARGEST / 2)
    for at in range(0, n_rows, LANES):
        halves = load(numbers, at) * 0.5
        steps = minimum(maximum((halves - lowest) * (_STEPS / (highest - lowest)), 0), _STEPS)
        store(keys, at, where(halves == halves, convert(steps, np.int32) + 1, 0))
