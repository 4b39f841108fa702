"""Confidence intervals for the exact estimators, which draw no resamples of their own."""

import math
from functools import partial

import numpy as np
from scipy.special import stdtrit

from .arguments import Floats
from .bragged_means import bragged_mean, hodges_lehmann
from .intervals import Interval
from .monte_carlo import bag, brag
from .order_statistics import bagged_median, bagged_quantile
from .units import check_tail

_SECTIONS = 40
_FEWEST_IN_SECTION = 25  # rows on the far side of the estimate


def exact_estimate(name: str, sample: Floats, m: int, q: float = 0.5) -> float:
    """The estimate by the function of this name."""
    if name == "hodges_lehmann":
        return float(hodges_lehmann(sample))
    if name == "bagged_quantile":
        return float(bagged_quantile(sample, q, m))
    return float((bragged_mean if name == "bragged_mean" else bagged_median)(sample, m))


def exact_interval(
    name: str, sample: Floats, m: int, level: float, *, q: float = 0.5, seed: int
) -> Interval:
    """An interval for what :func:`exact_estimate` estimates. It holds the estimate."""
    estimator = partial(exact_estimate, name, m=m, q=q)
    estimate = estimator(sample)
    if len(sample) * min(q, 1 - q) >= _SECTIONS * _FEWEST_IN_SECTION:
        # Sectioning: random parts of a large sample show how its estimate varies, at the cost of
        # one more estimate where a bootstrap would take a thousand.
        sections = np.array_split(np.random.default_rng(seed).permutation(sample), _SECTIONS)
        spread = math.hypot(*(estimator(section) - estimate for section in sections))
        t = float(stdtrit(_SECTIONS - 1, (1 + level) / 2))
        margin = t * spread / math.sqrt(_SECTIONS * (_SECTIONS - 1))
        return Interval(estimate - margin, estimate + margin)
    if name in ("hodges_lehmann", "bragged_mean"):
        resampled = brag(sample, "mean", m=m, n_resamples=20_000, random_state=seed)
    else:
        check_tail(len(sample), q, level)
        resampled = bag(sample, estimator, random_state=seed)
    low, high = resampled.interval(level)
    return Interval(min(low, estimate), max(high, estimate))
