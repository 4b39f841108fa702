"""Conditional quantiles, from the training targets that share a leaf with a new row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Resampling, Threads, count_threads
from ..trees import Forest
from ..trees.explaining.leaf_index import LeafIndex
from ..trees.explaining.leaf_quantiles import quantile_rows
from .quantile_correction import (
    Correction,
    Indexed,
    independent_groups,
    learn_correction,
    leaving_folds_out,
)
from .validation import Floats

Grow = Callable[[Resampling, int], Forest]

_FEW_TREES = 48
_MOST_PILOT_TREES = 128
_MOST_TREES_ON_FOLDS = 256


@dataclass(frozen=True, eq=False)
class LeafTargets:
    """The training targets in each leaf: what ``quantiles=True`` keeps.

    Attributes
    ----------
    targets : array
        Ascending; those of weight 0 are left out.
    weights : array
        Beside the targets; empty if all are equal.
    index : LeafIndex
        Each leaf's places in those arrays.
    correction : Correction
    """

    targets: Floats
    weights: Floats
    index: LeafIndex
    correction: Correction

    @classmethod
    def of(
        cls,
        forest: Forest,
        X: NDArray[Any],
        y: Floats,
        weights: Floats | None,
        resampling: Resampling,
        n_jobs: int | None,
        grow: Grow,
    ) -> LeafTargets:
        """Send all training rows, in bag or not, down every tree, and tune on out-of-bag rows.

        ``grow`` makes so many trees of the forest's kind on some resamples. They are tuned on, and
        then dropped, if the forest leaves no rows out or has few trees.
        """
        rows, threads = np.argsort(y, kind="stable"), Threads(count_threads(n_jobs))
        rows = rows if weights is None else rows[weights[rows] > 0]
        indexed = Indexed(rows, y[rows], np.empty(0) if weights is None else weights[rows])
        index, groups = (
            LeafIndex.of(forest, X, rows, threads),
            independent_groups(indexed, resampling),
        )
        if len(np.unique(groups)) < 2:
            return cls(indexed.targets, indexed.weights, index, Correction())
        pilot = forest
        if not resampling.leaves_rows_out:
            # Not subsamples: rows that a tree never saw would make its leaves more varied.
            resampling = leaving_folds_out(indexed, groups, resampling)
            pilot = grow(resampling, min(10 * len(forest), _MOST_TREES_ON_FOLDS))
        elif len(forest) <= _FEW_TREES:  # As many must leave each row out as will predict.
            left_out = max(resampling.draws(range(4)).out_of_bag.mean(), 0.1)
            pilot = grow(resampling, min(round(len(forest) / left_out), _MOST_PILOT_TREES))
        pilot_index = index if pilot is forest else LeafIndex.of(pilot, X, rows, threads)
        correction = learn_correction(pilot, pilot_index, X, indexed, groups, resampling)
        return cls(indexed.targets, indexed.weights, index, correction)


def predict_quantiles(
    forest: Forest, kept: LeafTargets | None, matrix: NDArray[Any], q: Any, n_jobs: int | None
) -> Floats:
    """The work of the forests' method of this name."""
    if kept is None:
        raise ValueError(
            "This forest did not keep its leaves' targets. Fit it with quantiles=True, or use "
            "predict_interval, which needs none."
        )
    levels = np.asarray(q)
    numeric = levels.dtype.kind in "fiu" and levels.ndim < 2
    if not numeric or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(f"q must be a number from 0 to 1, or a list of such, not {q!r}.")
    ascending, asked = np.unique(levels.astype(np.float64), return_inverse=True)
    read = partial(
        quantile_rows,
        n_indexed=len(kept.targets),
        weights=kept.weights,
        levels=kept.correction.levels_for(ascending),
    )
    threads = Threads(count_threads(n_jobs))
    places = kept.index.map_neighbours(read, forest, matrix, threads, kept.correction.pool_size)
    return np.asarray(kept.targets[places[:, asked.reshape(levels.shape)]])
