"""The two estimators as functionals of a law: their influence, in the law's standard units."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..arguments import Floats
from ..weights import median_shape
from .laws import Law, Sum
from .piecewise import approximate, integrate


class Influence(NamedTuple):
    """An influence function, its largest size on the real line, and its variance."""

    curve: Callable[[Floats], Floats]
    bound: float
    variance: float


def bragged_mean_influence(law: Law, m: int) -> Influence:
    """(1 - 2 F(s - x)) / (2 f(s)).

    Here s and f are the median and the density of a sum of m draws, and F is the distribution
    function of a sum of m - 1.
    """
    if m == 1:
        bound = float(0.5 / law.pdf(law.median))
        return Influence(lambda z: bound * np.sign(z - law.median), bound, bound**2)
    one = Sum.of(approximate(law.pdf, law.edges))
    others = one.times(m - 1)
    total = others.plus(one)
    median = total.quantile(0.5)
    bound = float(0.5 / total.pdf(median))

    def curve(z: Floats) -> Floats:
        return bound * (1 - 2 * others.cdf(median - z))

    edges = np.union1d(one.pdf.edges, median - others.cdf.edges)
    return Influence(curve, bound, integrate(lambda z: curve(z) ** 2 * one.pdf(z), edges))


def bagged_median_influence(law: Law, m: int) -> Influence:
    """That of an L-estimate: a curve with mean 0 and slope w(F(x)), for the beta weights w."""
    weight = stats.beta(*median_shape(m))
    if m <= 2:
        mean, variance = law.mean_and_variance()
        _check_finite(mean, m)
        return Influence(lambda z: z - mean, math.inf, variance)

    def slope(z: Floats) -> Floats:
        return np.asarray(weight.pdf(np.minimum(law.cdf(z), law.sf(z))))

    # A large m puts all the weight in a sliver around the median, which the edges must find.
    sliver = law.median + np.outer([-1, 1], 2.0 ** np.arange(-0.5 * math.log2(m), 0)).ravel()
    edges = np.union1d(law.edges, sliver.clip(law.edges[0], law.edges[-1]))
    slopes = approximate(slope, edges)
    edges = np.union1d(slopes.edges, approximate(law.pdf, law.edges).edges)
    halves = functools.partial(_half_integrals, law, edges)
    rise = slopes.antiderivative()
    at_median = float(rise(law.median))
    offset = halves(lambda z: slope(z) * law.cdf(z))[0] - halves(lambda z: slope(z) * law.sf(z))[1]
    _check_finite(offset, m)

    def curve(z: Floats) -> Floats:
        return rise(z) - at_median + offset

    fall, climb = halves(slope)
    variance = sum(halves(lambda z: curve(z) ** 2 * np.nan_to_num(law.pdf(z), posinf=0)))
    return Influence(curve, max(fall - offset, climb + offset), variance)


def _half_integrals(
    law: Law, edges: Floats, function: Callable[[Floats], Floats]
) -> tuple[float, float]:
    """The integrals of a positive function below and above the median. They may be infinite."""

    def between(a: float, b: float) -> float:
        return integrate(function, edges[(edges >= min(a, b)) & (edges <= max(a, b))])

    def half(end: float, tail: Floats, bounded: bool) -> float:
        body = between(end, law.median)
        last, before = between(tail[0], tail[1]), between(tail[1], tail[2])
        if bounded or last < 1e-13 * body:
            return body
        # Each stretch of the tail holds 1/1000 of the mass of the one before, so under a power
        # law their integrals form a geometric series.
        return body + last**2 / (before - last) if last < 0.99 * before else math.inf

    below = half(edges[0], law.quantiles, law.bounded[0])
    return below, half(edges[-1], law.quantiles[::-1], law.bounded[1])


def _check_finite(value: float, m: int) -> None:
    if not math.isfinite(value):
        raise ValueError(
            f"The tails of dist are so heavy that the median of m = {m} draws has no mean, "
            "so the bagged median has no limit: use a larger m"
        )
