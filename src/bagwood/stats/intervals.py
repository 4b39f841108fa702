"""Confidence intervals for a parameter, from replicates of a root-n statistic."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ..bagging import Resampling, samplers
from .arguments import Floats

_NORMAL = NormalDist()


class Interval(NamedTuple):
    """The two ends: numbers, or arrays shaped as the statistic."""

    low: Any
    high: Any


def deviation_scale(resampling: Resampling) -> float:
    """What turns a replicate's deviation from the statistic into one at the sample's own size."""
    m, n, sampler = resampling.m, resampling.population.size, resampling.sampler
    if isinstance(sampler, samplers.Balanced):
        raise ValueError(
            "Balanced resamples do not vary around the whole sample's statistic, so they give no "
            "interval for it. Use the stratified sampler."
        )
    if sampler.replaces:
        return math.sqrt(m / n)
    if m == n:
        raise ValueError(
            "Without replacement, every resample of size m = n is the sample itself, and tells "
            "nothing of its uncertainty. Use a smaller m."
        )
    return math.sqrt(m / (n - m))


def percentile_interval(
    replicates: Floats, statistic: float, level: float, scale: float
) -> tuple[float, float]:
    """The middle of the replicates, drawn in towards the statistic by the scale."""
    return _scaled_quantiles(replicates, statistic, [(1 - level) / 2, (1 + level) / 2], scale)


def bca_interval(
    replicates: Floats, statistic: float, level: float, scale: float, size_ratio: float, a: float
) -> tuple[float, float]:
    """Efron's interval, corrected for bias and, by the acceleration ``a``, for skewness."""
    # Ties count half, and no share is 0 or 1: so the bias term is finite on any data.
    below = np.count_nonzero(replicates < statistic) + np.count_nonzero(replicates <= statistic)
    halves = 2 * len(replicates)
    bias = _NORMAL.inv_cdf(min(max(int(below), 1), halves - 1) / halves) * math.sqrt(size_ratio)

    def adjusted(z: float) -> float:
        divisor = 1 - a * (bias + z)  # The level runs to 0 or 1 as this falls to 0.
        return _NORMAL.cdf(bias + (bias + z) / divisor) if divisor > 0 else float(bias + z > 0)

    z = _NORMAL.inv_cdf((1 - level) / 2)
    return _scaled_quantiles(replicates, statistic, [adjusted(z), adjusted(-z)], scale)


def _scaled_quantiles(
    replicates: Floats, statistic: float, levels: list[float], scale: float
) -> tuple[float, float]:
    ends = np.quantile(replicates, levels)
    # Even the identity would round the ends away beside a huge statistic.
    low, high = ends if scale == 1 else statistic + scale * (ends - statistic)
    return float(low), float(high)
