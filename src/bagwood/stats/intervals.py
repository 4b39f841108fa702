"""Confidence intervals from the replicates of one number.

Positions among the replicates are normal scores: a score z stands for their quantile Φ(z).
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ..bagging import Aggregator, Resampling, aggregators
from .arguments import Floats
from .jackknife import (
    acceleration,
    has_plain_counts,
    infinitesimal_jackknife,
    tail_degrees_of_freedom,
)
from .units import Units

_NORMAL = NormalDist()
_SIDES = np.array([-1.0, 1.0])
_LONGEST_SHIFT = 1.5  # in normal scores; beyond it, too many replicates pile up on the last one
_PRIOR_SPREAD = 0.25  # how far the jackknife's variance usually is from that of a mean, relatively


class Interval(NamedTuple):
    """The two ends: numbers, or arrays shaped as the statistic."""

    low: Any
    high: Any


def percentile_ends(replicates: Floats, statistic: float, level: float, units: Units) -> Floats:
    """The middle of the replicates."""
    return _rescale(np.quantile(replicates, (1 + _SIDES * level) / 2), statistic, units)


def bca_ends(
    replicates: Floats, statistic: float, level: float, units: Units, influence: Floats
) -> Floats:
    """Efron's interval, corrected for bias and skewness."""
    bias, a = _bias_score(replicates, statistic, units), acceleration(influence)

    def adjusted(z: float) -> float:
        divisor = 1 - a * (bias + z)  # The level runs to 0 or 1 as this falls to 0.
        return _NORMAL.cdf(bias + (bias + z) / divisor) if divisor > 0 else float(bias + z > 0)

    z = _NORMAL.inv_cdf((1 - level) / 2)
    return _rescale(np.quantile(replicates, [adjusted(z), adjusted(-z)]), statistic, units)


def expanded_bca_ends(
    replicates: Floats, statistic: float, level: float, units: Units, influence: Floats
) -> Floats:
    """BCa with Student's t in place of the normal distribution, for when units are few."""
    bias = _bias_score(replicates, statistic, units)
    scores = bias + _skew(bias + _critical_scores(level, units, influence), influence)
    # Resamples of few units have short tails, and of any tail only a few are drawn.
    rarest = -_NORMAL.inv_cdf(min(2 / len(replicates), 0.2))
    reach = min(math.sqrt(0.6 * units.size), rarest)

    def quantile(z: float) -> float:
        return float(np.quantile(replicates, _NORMAL.cdf(z), method="weibull"))

    ends = _keep_within_bounds(_extrapolate(quantile, scores, reach), replicates, level, units)
    return _rescale(ends, statistic, units)


def aggregate_ends(
    replicates: Floats, aggregator: Aggregator, level: float, units: Units, resampling: Resampling
) -> Floats:
    """An interval for the aggregate of the statistic over resamples of the population itself.

    Another sample would shift the replicates along their own distribution. The jackknife says how
    far, and each end is the aggregate of the shifted replicates: as robust as the estimate is.
    """
    from scipy.special import ndtr, ndtri

    count, order = len(replicates), replicates.argsort(kind="stable")
    ordered, positions = replicates[order], (np.arange(count) + 0.5) / count
    normal_scores = ndtri(positions)
    terms = np.empty(count)
    terms[order] = _linearise(aggregator, ordered, normal_scores)
    slope = float(np.mean(terms[order] * normal_scores))  # how fast a shift moves the terms' mean

    # The variance of the shift: what it is for a mean, unless the jackknife can measure it.
    variance, influence = units.variance_ratio, np.zeros(1)
    if has_plain_counts(resampling):
        influence, measured, error = infinitesimal_jackknife(resampling, terms)
        # With far more units than resamples the jackknife is mostly noise, and counts for little.
        trust = 1 / (1 + (error / (_PRIOR_SPREAD * variance * slope**2)) ** 2)
        variance += trust * (max(measured, error) / slope**2 - variance)
    variance += 1 / (count * slope**2)  # the Monte Carlo error

    def shifted(z: float) -> float:
        return float(aggregator(np.interp(ndtr(normal_scores + z), positions, ordered)))

    critical = _critical_scores(level, units, influence)
    shifts = math.sqrt(variance) * (acceleration(influence) + _skew(critical, influence))
    ends = _extrapolate(shifted, shifts, _LONGEST_SHIFT)
    return _keep_within_bounds(ends, replicates, level, units)


def _linearise(aggregator: Aggregator, ordered: Floats, normal_scores: Floats) -> Floats:
    """Terms whose mean moves as the aggregate does, one for each of the sorted replicates.

    They are scaled to mean 0 and variance 1. Of a user's aggregator, only ranks are trusted.
    """
    if isinstance(aggregator, aggregators.Median):
        terms = np.sign(ordered - aggregator(ordered))
    elif isinstance(aggregator, aggregators.Trimmed):
        cut = int(aggregator.share * len(ordered))
        terms = ordered.clip(ordered[cut], ordered[-1 - cut])
    else:
        terms = ordered if isinstance(aggregator, aggregators.Mean) else normal_scores
    if not 0 < (spread := terms[-1] - terms[0]) < math.inf:
        return normal_scores
    terms = (terms - terms[0]) / spread  # keeps the squares finite
    return np.asarray((terms - terms.mean()) / terms.std())


def _critical_scores(level: float, units: Units, influence: Floats) -> Floats:
    """Student's t on either side, enlarged since resampling divides by n where it should n - 1."""
    from scipy.special import stdtrit

    freedom = min(units.degrees_of_freedom, tail_degrees_of_freedom(influence))
    t = float(stdtrit(freedom, (1 + level) / 2))
    inflation = max(units.size / units.degrees_of_freedom, 1 + 1 / freedom)
    return np.asarray(_SIDES * t * math.sqrt(inflation))


def _skew(scores: Floats, influence: Floats) -> Floats:
    """BCa's z / (1 - az) to second order, without the pole that a large t would run into."""
    a = acceleration(influence)
    return np.expm1(2 * a * scores) / (2 * a) if a else scores


def _bias_score(replicates: Floats, statistic: float, units: Units) -> float:
    """The normal score of the statistic among its replicates, at the sample's own size."""
    # Ties count half, and no share is 0 or 1: so it is finite on any data.
    below = np.count_nonzero(replicates < statistic) + np.count_nonzero(replicates <= statistic)
    halves = 2 * len(replicates)
    score = _NORMAL.inv_cdf(min(max(int(below), 1), halves - 1) / halves)
    return score * math.sqrt(units.variance_ratio)


def _extrapolate(curve: Callable[[float], float], scores: Floats, reach: float) -> Floats:
    """A curve at these scores. Beyond the reach of the replicates it goes on in a straight line."""

    def extended(z: float) -> float:
        if abs(z) <= reach:
            return curve(z)
        return curve(0) + (curve(math.copysign(reach, z)) - curve(0)) * abs(z) / reach

    return np.array([extended(z) for z in scores])


def _keep_within_bounds(ends: Floats, replicates: Floats, level: float, units: Units) -> Floats:
    """Where replicates pile up on their last value, such as a share of 0, it is a real bound."""
    if 2 ** (1 - units.size) > 1 - level:  # So few units may all lie to one side of the truth.
        return ends
    extremes = np.array([replicates.min(), replicates.max()])
    piled = (replicates == extremes[:, None]).sum(axis=1) > 1
    return ends.clip(*np.where(piled, extremes, _SIDES * np.inf))


def _rescale(ends: Floats, statistic: float, units: Units) -> Floats:
    """Ends for resamples of size m, as ends for a sample of size n."""
    if units.variance_ratio == 1:  # Even the identity would round them beside a huge statistic.
        return ends
    return statistic + math.sqrt(units.variance_ratio) * (ends - statistic)
