"""Which resamples a fit draws: their size, the rows' weights, and the adjustments."""

from __future__ import annotations

import math
import zlib

from ..bagging import Adjustments, Resampling
from ..tasks import TrainingData
from ..tasks.class_weights import weigh_classes
from .fitted import TrainingFacts
from .outliers import find_outliers
from .recipe import Recipe

# More would weaken class weights, and less would leave a heavy row few members to judge it.
_LEAST_OUT_OF_BAG = 0.2
_OF_BREAKDOWN = 0.6  # The share of a robust aggregator's breakdown point that one row may use.
_LEAST_BREAKDOWN = 0.2  # The bags for a lower one would be too small to learn from.
_FEWEST_DRAWS = 10  # So would those of a tiny table.
_IN_A_BOOTSTRAP = 1 - math.exp(-1)


def plan_draws(
    recipe: Recipe, data: TrainingData, seed: int, like: TrainingFacts | None = None
) -> tuple[Resampling, TrainingFacts]:
    """The draws from this data, and the facts that a model keeps of both.

    What the recipe leaves open is settled as in the earlier fit that it is to be `like`.
    """
    m, adjustments = recipe.max_samples, Adjustments(_LEAST_OUT_OF_BAG)
    if recipe.robust:
        m = m or (like.m if like else robust_share(recipe, data.n_rows))
    if like:
        adjustments = like.adjustments
    elif recipe.robust:
        outliers = find_outliers(data, seed, recipe.n_jobs)
        adjustments = Adjustments(1 - _most_in_bag(recipe), outliers=outliers)
    weights = weigh_classes(recipe.class_weight, data.task, data.target, data.weights)

    def round_down(size: float) -> int:
        """As scikit-learn does, but a stored model keeps the size that it rounded up to."""
        return like.m if like and like.m == round(size) else int(size)

    resampling = Resampling(
        recipe.sampler,
        data.n_rows,
        m,
        seed=seed,
        weights=weights,
        strata=data.task.strata(data.target) if recipe.sampler.stratifies else None,
        groups=data.groups,
        adjustments=adjustments,
        rounding=round if recipe.max_samples is None else round_down,
    )
    checksum = 0
    for values in (weights, data.groups):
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
        n_units=resampling.population.size if resampling.population.weights is None else None,
    )


def robust_share(recipe: Recipe, n_rows: int) -> float | None:
    """The resample size, as a share of the rows, at which no row is in too many bags.

    At m = n a row is in 63% of them, so one wild target would carry even the median.
    """
    if not recipe.sampler.leaves_rows_out:
        return None
    in_bag = min(max(_most_in_bag(recipe), -math.expm1(-_FEWEST_DRAWS / n_rows)), _IN_A_BOOTSTRAP)
    return -math.log1p(-in_bag) if recipe.sampler.replaces else in_bag


def _most_in_bag(recipe: Recipe) -> float:
    return _OF_BREAKDOWN * max(recipe.aggregator.breakdown, _LEAST_BREAKDOWN)
