"""Choosing an additive model's functions and their knots, from the inputs alone."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np

from .additive import NUMERIC, PAIR_BASE, Knots
from .scales import Array

_MOST_KNOTS = 64
_KNOTS_OF_ALL_NUMBERS = 4096  # A wide table gets fewer for each input,
_FEWEST_KNOTS = 4  # down to these.
_MOST_KEYS = 2**17  # Times the scores: of all categories, and again of all pairs.
_MOST_PAIRED = 10
_MANY_LEVELS = 30  # With fewer in both categories, trees find what a pair does.


def choose_knots(X: Array, n_levels: Array, n_scores: int) -> Knots:
    """A function for each input, and one for each pair among the categories of most levels."""
    numbers, categories = np.flatnonzero(n_levels == 0), np.flatnonzero(n_levels)
    largest = categories[np.argsort(-n_levels[categories], kind="stable")[:_MOST_PAIRED]]
    pairs = [pair for pair in combinations(largest, 2) if n_levels[pair[0]] >= _MANY_LEVELS]
    n_knots = min(len(X) ** 0.5 / 2, _MOST_KNOTS, _KNOTS_OF_ALL_NUMBERS / max(len(numbers), 1))
    each: dict[tuple[Any, Any], Array]
    each = {(j, NUMERIC): _spread(X[:, j], max(int(n_knots), _FEWEST_KNOTS)) for j in numbers}
    for keyed, least_rows in ([(j, j) for j in categories], 1), (pairs, 2):
        for first, second in keyed:
            keys = X[:, first] * np.float64(PAIR_BASE) + X[:, second]
            each[first, second] = _commonest(keys, least_rows, _MOST_KEYS // n_scores // len(keyed))
    return Knots(
        np.array(list(each), np.int64),
        np.cumsum([0, *(len(knots) + 1 for knots in each.values())]),
        np.concatenate([np.append(knots, np.nan) for knots in each.values()]),
    )


def _spread(values: Array, n_knots: int) -> Array:
    """Evenly among both the rows and the distinct values, so that ties do not use them all up."""
    distinct, counts = np.unique(values[np.isfinite(values)].astype(np.float64), return_counts=True)
    if len(distinct) <= n_knots:
        return distinct
    along = (counts.cumsum() - counts) / counts.sum() + np.arange(len(distinct)) / len(distinct)
    return np.unique(distinct[along.searchsorted(np.linspace(0, along[-1], n_knots))])


def _commonest(keys: Array, least_rows: int, most_keys: int) -> Array:
    distinct, counts = np.unique(keys[~np.isnan(keys)], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: max(most_keys, _MOST_KNOTS)]
    return np.sort(distinct[commonest[counts[commonest] >= least_rows]])
