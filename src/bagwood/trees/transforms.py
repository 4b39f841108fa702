"""Transforms: how a split makes its number from a row, when it does not read a feature as it is.

A tree's transform ``t`` is the four floats from ``pool[TRANSFORM_SIZE * t]`` on: its kind, a
feature, a start and a size. Its items, if it has any, lie from ``pool[start]`` on.
"""

import math
from typing import Any

import numpy as np

from .._compiled.jit import inline, subroutine
from .._compiled.matrix import Matrix, cell
from .._compiled.spans import Span

TRANSFORM_SIZE = 4
KIND, FEATURE, START, SIZE = range(TRANSFORM_SIZE)

# The kinds. The first three give a category's level its place in some order.
ORDERED = 0  # The items are every level's place.
SHUFFLED = 1  # The place is a hash of the level and the seed ``start``: nothing is stored.
LISTED = 2  # ``size`` ascending levels, then their places. Other levels count as missing.
COMBINED = 3  # ``size`` terms of a linear combination.

TERM_SIZE = 3
TERM_FEATURE, TERM_CENTRE, TERM_COEFFICIENT = range(TERM_SIZE)
ITEMS_PER_SIZE = 1, 0, 2, TERM_SIZE  # For each kind.

MAX_LEVELS = 2**24


@inline
def apply_transform(pool: Span, transform: int, matrix: Matrix, row: int) -> Any:
    """What one of a tree's transforms makes of a row; NaN if it is missing."""
    kind, feature, start, size = read_transform(pool, transform)
    if kind == COMBINED:
        return _combine(pool[start:], size, matrix, row)
    return place_in_transform(pool, kind, start, size, cell(matrix, row, feature))


@inline
def place_in_transform(pool: Span, kind: int, start: int, size: int, level: float) -> Any:
    """A level's place in an order of any kind."""
    if kind == LISTED:
        return _listed_place(pool[start:], size, level)
    return place_in_order(pool, kind, start, size, level)


@inline
def read_transform(pool: Span, transform: int) -> tuple[int, int, int, int]:
    """A transform's kind, feature, start and size."""
    fields = pool[TRANSFORM_SIZE * transform :]
    return int(fields[KIND]), int(fields[FEATURE]), int(fields[START]), int(fields[SIZE])


@inline
def write_transform(
    pool: Span, transform: int, kind: int, feature: int, start: int, size: int
) -> None:
    """The inverse of ``read_transform``."""
    fields = pool[TRANSFORM_SIZE * transform :]
    fields[KIND], fields[FEATURE], fields[START], fields[SIZE] = kind, feature, start, size


@inline
def place_in_order(pool: Span, kind: int, start: int, size: int, level: float) -> Any:
    """A level's place in an order that holds for a whole tree."""
    if not 0 <= level < size:
        return np.nan
    code = int(level)
    return pool[start + code] if kind == ORDERED else np.float64(shuffled_place(code, start))


@inline
def shuffled_place(level: Any, seed: int) -> Any:
    """A level's place, from 1, in a random order. Each step can be undone, so none collide."""
    place = ((level ^ seed) * 0x9E3779) & (MAX_LEVELS - 1)
    place = ((place ^ (place >> 12)) * 0x85EBCB) & (MAX_LEVELS - 1)
    place = ((place ^ (place >> 11)) * 0xC2B2AF) & (MAX_LEVELS - 1)
    return place + 1


@subroutine
def _listed_place(levels: Span, size: int, level: float) -> Any:
    low, high = 0, size - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if levels[middle] < level else (low, middle)
    return levels[size + low] if levels[low] == level else np.nan


@subroutine
def _combine(terms: Span, size: int, matrix: Matrix, row: int) -> Any:
    combination = 0.0
    for i in range(size):
        term = terms[TERM_SIZE * i :]
        combination += term_value(term, cell(matrix, row, int(term[TERM_FEATURE])))
    return combination


@inline
def term_value(term: Span, value: float) -> Any:
    """What a term adds to its combination. A gap counts as the centre."""
    product = (value - term[TERM_CENTRE]) * term[TERM_COEFFICIENT]
    return 0.0 if math.isnan(product) else product
