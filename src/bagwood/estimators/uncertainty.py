"""How sure a regression model is: prediction intervals, and conditional quantiles."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Threads, count_threads
from ..trees import Forest
from ..trees.explaining.neighbours import Residents, quantile_places, settle
from .calibration import unbiased
from .fitted import Fitted, fitted_state
from .learners import as_indexable, take
from .settings import Configured
from .training import TrainingData

Floats = NDArray[np.float64]

_CELLS_PER_BLOCK = 2**20  # Members by rows by targets that a thread holds at once.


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
    def of(cls, forest: Forest, data: TrainingData, n_jobs: int | None) -> LeafTargets:
        """Send all training rows, in bag or not, down every tree."""
        y, weights = data.y[:, 0], data.weights
        rows = np.argsort(y, kind="stable")
        rows = rows if weights is None else rows[weights[rows] > 0]
        residents = settle(forest, data.X, rows, Threads(count_threads(n_jobs)))
        return cls(y[rows], np.empty(0) if weights is None else weights[rows], residents)


def predict_interval(model: Any, X: Any, coverage: float) -> Floats:
    """The work of the estimators' method of this name."""
    state = fitted_state(model)
    if state.calibration is None:
        raise ValueError(
            "Intervals come from out-of-bag errors, and this model has none. Fit it with "
            "oob_score='auto' and a sampler that leaves rows out, such as bootstrap=True."
        )
    multiples, units = state.calibration.multiples(coverage), state.calibration.units
    if own_trees := isinstance(state.members, Forest):
        X = state.schema.encode(X)
    else:
        X = as_indexable(X)

    def bounds(rows: slice) -> Floats:
        if own_trees:
            values = state.members.predict_members(np.ascontiguousarray(X[rows]))
        else:
            values = model._member_outputs(take(X, rows))
        spread = unbiased(values.std(axis=0), len(values)) if state.n_outputs == 1 else 0.0
        centre = state.aggregator(values)
        reach = multiples * units(centre, spread)
        return np.stack([centre - reach, centre + reach], axis=-1)

    size = max(256, _CELLS_PER_BLOCK // (len(state.members) * state.n_outputs))
    threads = Threads(count_threads(model.n_jobs))
    blocks = threads.map_blocks(
        bounds if own_trees else Configured(bounds), max(X.shape[0], 1), size
    )
    return np.concatenate(blocks)[:, 0] if state.n_outputs == 1 else np.concatenate(blocks)


def predict_quantiles(state: Fitted, X: Any, q: Any, n_jobs: int | None) -> Floats:
    """The work of the forests' method of this name."""
    if (kept := state.leaf_targets) is None:
        raise ValueError(
            "This forest did not keep its leaves' targets. Fit it with quantiles=True, or use "
            "predict_interval, which needs none."
        )
    levels = np.asarray(q)
    numeric = levels.dtype.kind in "fiu" and levels.ndim < 2
    if not numeric or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(f"q must be a number from 0 to 1, or a list of such, not {q!r}.")
    ascending, asked = np.unique(levels.astype(np.float64), return_inverse=True)
    matrix, threads = state.schema.encode(X), Threads(count_threads(n_jobs))
    places = quantile_places(
        state.members, kept.residents, kept.weights, matrix, ascending, threads
    )
    return np.asarray(kept.targets[places[:, asked.reshape(levels.shape)]])
