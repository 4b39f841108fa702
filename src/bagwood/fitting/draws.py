"""Which resamples a fit draws: their size, the rows' weights, and the adjustments."""

from __future__ import annotations

import math
import zlib

import numpy as np
from numpy.typing import NDArray

from ..bagging import Adjustments, Resampling
from ..tasks import TrainingData
from ..tasks.class_weights import weigh_classes
from .fitted import TrainingFacts
from .recipe import Recipe

# More would weaken class weights, and less would leave a heavy row few members to judge it.
_LEAST_OUT_OF_BAG = 0.2
_OF_BREAKDOWN = 0.6  # The share of a robust aggregator's breakdown point that one row may use.
_LEAST_BREAKDOWN = 0.2  # The bags for a lower one would be too small to learn from.
_FENCE = 3.0  # For normal targets, six standard deviations from the centre.


def plan_draws(
    recipe: Recipe, data: TrainingData, seed: int, like: TrainingFacts | None = None
) -> tuple[Resampling, TrainingFacts]:
    """The draws from this data, and the facts that a model keeps of both.

    What the recipe leaves open is settled as in the earlier fit that it is to be `like`.
    """
    m, adjustments = recipe.max_samples, Adjustments(_LEAST_OUT_OF_BAG)
    if recipe.robust:
        adjustments = Adjustments(1 - _most_in_bag(recipe), thin_outliers=True)
        m = m or (like.m if like else robust_share(recipe))
    adjustments = like.adjustments if like else adjustments
    weights = weigh_classes(recipe.class_weight, data.task, data.target, data.weights)
    outliers = _find_outliers(data) if adjustments.thin_outliers else None
    resampling = Resampling(
        recipe.sampler,
        data.n_rows,
        m,
        seed=seed,
        weights=weights,
        strata=data.task.strata(data.target) if recipe.sampler.stratifies else None,
        groups=data.groups,
        outliers=outliers,
        adjustments=adjustments,
    )
    checksum = 0
    for values in (weights, data.groups, outliers):
        if values is not None:
            checksum = zlib.crc32(values.astype("<f8").data, checksum) or 1
    return resampling, TrainingFacts(
        fingerprint=data.fingerprint,
        duplicate_share=data.duplicate_share,
        target_name=data.target_name,
        n_groups=None if data.groups is None else int(data.groups.max()) + 1,
        seed=seed,
        m=resampling.m,
        adjustments=adjustments,
        draws_checksum=checksum,
    )


def robust_share(recipe: Recipe) -> float | None:
    """The resample size, as a share of the rows, at which no row is in too many bags.

    At m = n a row is in 63% of them, so one wild target would carry even the median.
    """
    if not recipe.sampler.leaves_rows_out:
        return None
    in_bag = _most_in_bag(recipe)
    return -math.log1p(-in_bag) if recipe.sampler.replaces else in_bag


def _most_in_bag(recipe: Recipe) -> float:
    return _OF_BREAKDOWN * max(recipe.aggregator.breakdown, _LEAST_BREAKDOWN)


def _find_outliers(data: TrainingData) -> NDArray[np.bool_] | None:
    """Rows with a target far outside the central 60%; None if there is none.

    Small bags outvote one wild row, but not two neighbours, which few inputs make common.
    """
    counted = data.target if data.weights is None else data.target[data.weights > 0]
    low, high = np.quantile(counted, [0.2, 0.8], axis=0)
    reach = np.where(high > low, _FENCE * (high - low), np.inf)
    outliers = ((data.target < low - reach) | (data.target > high + reach)).any(axis=1)
    return outliers if outliers.any() else None
