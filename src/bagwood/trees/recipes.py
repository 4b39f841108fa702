"""The number that a split compares when it does not read a feature as it is."""

import math
from typing import Any

import numpy as np

from .._compiled.jit import inline, subroutine
from .._compiled.matrix import Matrix, cell
from .._compiled.spans import Span
from .layout import COMBINED, LISTED, MAX_LEVELS, ORDERED, RECIPE_SIZE


@inline
def follow_recipe(pool: Span, recipe: int, matrix: Matrix, row: int) -> Any:
    """What one of a tree's recipes makes of a row; NaN if it is missing."""
    kind, feature, start, size = read_recipe(pool, recipe)
    if kind == COMBINED:
        return _combine(pool[start:], size, matrix, row)
    if kind == LISTED:
        return _listed_place(pool[start:], size, cell(matrix, row, feature))
    return place_in_order(pool, kind, start, size, cell(matrix, row, feature))


@inline
def read_recipe(pool: Span, recipe: int) -> tuple[int, int, int, int]:
    """A recipe's kind, feature, start and size."""
    at = RECIPE_SIZE * recipe
    return int(pool[at]), int(pool[at + 1]), int(pool[at + 2]), int(pool[at + 3])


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
    for at in range(0, 3 * size, 3):
        term = (cell(matrix, row, int(terms[at])) - terms[at + 1]) * terms[at + 2]
        combination += 0.0 if math.isnan(term) else term  # A gap counts as the centre.
    return combination
