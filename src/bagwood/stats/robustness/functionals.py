"""The influence functions of the two estimators, on a standardised distribution."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..arguments import Floats
from ..beta_weights import median_shape
from .distributions import Standardised, SumDistribution
from .piecewise import approximate, integrate


class InfluenceFunction(NamedTuple):
    """An influence function, its largest size on the real line, and its variance."""

    curve: Callable[[Floats], Floats]
    bound: float
    variance: float


def bragged_mean_influence(distribution: Standardised, m: int) -> InfluenceFunction:
    """(1 - 2 F(s - x)) / (2 f(s)).

    Here s and f are the median and the density of a sum of m draws, and F is the distribution
    function of a sum of m - 1.
    """
    if m == 1:
        bound = float(0.5 / distribution.pdf(distribution.median))
        return InfluenceFunction(
            lambda z: bound * np.sign(z - distribution.median), bound, bound**2
        )
    one = SumDistribution.of(approximate(distribution.pdf, distribution.edges))
    others = one.of_copies(m - 1)
    total = others.plus(one)
    median = total.quantile(0.5)
    bound = float(0.5 / total.pdf(median))

    def curve(z: Floats) -> Floats:
        return bound * (1 - 2 * others.cdf(median - z))

    edges = np.union1d(one.pdf.edges, median - others.cdf.edges)
    return InfluenceFunction(curve, bound, integrate(lambda z: curve(z) ** 2 * one.pdf(z), edges))


def bagged_median_influence(distribution: Standardised, m: int) -> InfluenceFunction:
    """A curve with mean 0 and slope w(F(x)), for the beta density w that weighs the ranks."""
    weight = stats.beta(*median_shape(m))
    if m <= 2:
        mean, variance = distribution.mean_and_variance()
        _check_finite(mean, m)
        return InfluenceFunction(lambda z: z - mean, math.inf, variance)

    def slope(z: Floats) -> Floats:
        return np.asarray(weight.pdf(np.minimum(distribution.cdf(z), distribution.sf(z))))

    # A large m puts all the weight in a sliver around the median, which the edges must find.
    sliver = (
        distribution.median + np.outer([-1, 1], 2.0 ** np.arange(-0.5 * math.log2(m), 0)).ravel()
    )
    edges = np.union1d(
        distribution.edges, sliver.clip(distribution.edges[0], distribution.edges[-1])
    )
    slopes = approximate(slope, edges)
    edges = np.union1d(slopes.edges, approximate(distribution.pdf, distribution.edges).edges)
    halves = functools.partial(_half_integrals, distribution, edges)
    rise = slopes.antiderivative()
    at_median = float(rise(distribution.median))
    offset = (
        halves(lambda z: slope(z) * distribution.cdf(z))[0]
        - halves(lambda z: slope(z) * distribution.sf(z))[1]
    )
    _check_finite(offset, m)

    def curve(z: Floats) -> Floats:
        return rise(z) - at_median + offset

    fall, climb = halves(slope)
    variance = sum(halves(lambda z: curve(z) ** 2 * np.nan_to_num(distribution.pdf(z), posinf=0)))
    return InfluenceFunction(curve, max(fall - offset, climb + offset), variance)


def _half_integrals(
    distribution: Standardised, edges: Floats, function: Callable[[Floats], Floats]
) -> tuple[float, float]:
    """The integrals of a positive function below and above the median. They may be infinite."""

    def between(a: float, b: float) -> float:
        return integrate(function, edges[(edges >= min(a, b)) & (edges <= max(a, b))])

    def half(end: float, tail: Floats, bounded: bool) -> float:
        body = between(end, distribution.median)
        last, before = between(tail[0], tail[1]), between(tail[1], tail[2])
        if bounded or last < 1e-13 * body:
            return body
        # Each stretch of the tail holds 1/1000 of the mass of the one before, so under a power
        # law their integrals form a geometric series.
        return body + last**2 / (before - last) if last < 0.99 * before else math.inf

    below = half(edges[0], distribution.quantiles, distribution.bounded[0])
    return below, half(edges[-1], distribution.quantiles[::-1], distribution.bounded[1])


def _check_finite(value: float, m: int) -> None:
    if not math.isfinite(value):
        raise ValueError(
            f"The tails of dist are so heavy that the median of m = {m} draws has no mean, "
            "so the bagged median has no limit: use a larger m"
        )
