"""Conditional quantiles, from the training targets that share a leaf with a new row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Resampling, Threads, count_threads
from ..trees import Forest
from ..trees.explaining.neighbours import Residents, quantile_places, settle

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class LeafTargets:
    """The training targets in each leaf: what ``quantiles=True`` keeps.

    Attributes
    ----------
    targets : array
        Ascending; those of weight 0 are left out.
    weights : array
        Beside the targets; empty if all are equal.
    residents : Residents
        Each leaf's places in those arrays.
    """

    targets: Floats
    weights: Floats
    residents: Residents

    @classmethod
    def of(
        cls,
        forest: Forest,
        X: NDArray[Any],
        y: Floats,
        weights: Floats | None,
        resampling: Resampling,
        n_jobs: int | None,
    ) -> LeafTargets:
        """Send all training rows, in bag or not, down every tree."""
        rows = np.argsort(y, kind="stable")
        rows = rows if weights is None else rows[weights[rows] > 0]
        residents = settle(forest, X, rows, Threads(count_threads(n_jobs)))
        return cls(y[rows], np.empty(0) if weights is None else weights[rows], residents)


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
    threads = Threads(count_threads(n_jobs))
    places = quantile_places(forest, kept.residents, kept.weights, matrix, ascending, threads)
    return np.asarray(kept.targets[places[:, asked.reshape(levels.shape)]])
