"""Checking a correction on rows that it was not fitted to, when rows may have weights or groups."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


def assign_folds(groups: Indices, n_folds: int) -> Indices:
    """Each row's fold. Groups stay whole, and are shuffled since tables are often sorted."""
    numbers = np.unique(groups, return_inverse=True)[1]
    shuffled: Indices = np.random.default_rng(0).permutation(numbers.max() + 1)
    return shuffled[numbers] % n_folds


def effective_rows(values: Floats, weights: Floats, groups: Indices) -> float:
    """How many independent rows of equal weight would give as precise a mean of these values."""
    shares = weights / weights.sum()
    deviations = shares * (values - shares @ values)
    alone, together = np.square(deviations).sum(), np.square(np.bincount(groups, deviations)).sum()
    design_effect = together / alone if together > alone else 1.0
    return float(1 / np.square(shares).sum() / design_effect)


def weighted_quantiles(values: Floats, weights: Floats, levels: Floats) -> Floats:
    """Quantiles that are linear between the middles of the values' weights."""
    order = values.argsort()
    totals = weights[order].cumsum()
    return np.asarray(np.interp(levels * totals[-1], totals - weights[order] / 2, values[order]))
