"""Finding wild targets, which a robust ensemble keeps in few of its bags.

Small bags outvote one wild row, but not two neighbours, which few inputs make common.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..bagging import Resampling, aggregators, samplers
from ..data import Schema
from ..data.sparse import take_rows
from ..members import Plan, TreeRecipe
from ..tasks import Regression, TrainingData
from ..trees import Growth

_FENCE = 3.0  # For normal targets, six standard deviations from the centre.
_PILOT_TREES = 40
_PILOT_GROWTH = Growth(max_features=None, min_samples_leaf=3)  # type: ignore[arg-type]
_EXPECTED = 0.45  # A chance of being far out that a few wild neighbours do not reach.


def find_outliers(data: TrainingData, seed: int, n_jobs: int | None) -> tuple[int, ...]:
    """The rows whose target is far out, although their inputs give no reason to expect that."""
    counted = data.target if data.weights is None else data.target[data.weights > 0]
    low, high = np.quantile(counted, [0.2, 0.8], axis=0)
    reach = np.where(high > low, _FENCE * (high - low), np.inf)
    far_out = ((data.target < low - reach) | (data.target > high + reach)).any(axis=1)
    if not far_out.any() or (X := data.matrix) is None:
        return ()
    unexpected = ~(_chances(far_out, X, data, seed, n_jobs) >= _EXPECTED)
    return tuple(np.flatnonzero(far_out & unexpected).tolist())


def _chances(
    far_out: NDArray[np.bool_],
    X: NDArray[np.floating],
    data: TrainingData,
    seed: int,
    n_jobs: int | None,
) -> NDArray[np.float64]:
    """Each row's chance of being far out, from a small forest's trees that never saw it."""
    schema = data.schema
    if not data.encoded:
        schema, X = Schema(None, ("number",) * X.shape[1]), take_rows(X, slice(None))
    target = far_out[:, None].astype(np.float64)
    pilot = replace(data, schema=schema, X=X, task=Regression(1), target=target, cache={})
    counted = None if data.weights is None else np.sign(data.weights)
    halves = Resampling(
        samplers.Subsample(), data.n_rows, 0.5, seed=seed, weights=counted, groups=data.groups
    )
    plan = Plan(halves, _PILOT_TREES, aggregators.Mean(), pilot.truth, None, n_jobs)
    oob = TreeRecipe(_PILOT_GROWTH).fit(pilot, plan)[1]
    assert oob is not None
    return oob.predictions[:, 0]
