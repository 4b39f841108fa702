"""Influence and efficiency under a continuous distribution."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import as_count, as_floats, unwrap_scalar
from ..bragged_means import bragged_mean
from ..order_statistics import bagged_median
from .breakdown import Estimator, check_estimator
from .distributions import Standardised
from .functionals import InfluenceFunction, bagged_median_influence, bragged_mean_influence


def influence(estimator: Estimator, x: ArrayLike, m: int, dist: Any = None) -> Any:
    """The influence function: how far an estimate moves, per share of contamination at x.

    Parameters
    ----------
    estimator : {"bagged_median", "bragged_mean"}
        The exact estimator.
    x : float or array_like
        Where the contamination lies.
    m : int
        The resample size.
    dist : continuous SciPy distribution, optional
        Such as ``scipy.stats.t(3)``. By default the standard normal.

    Returns
    -------
    float or ndarray
        The influence at each x.

    Examples
    --------
    >>> from bagwood import robustness
    >>> robustness.influence("bragged_mean", [-1, 2, 100], m=2).round(3)
    array([-1.21 ,  1.692,  1.772])
    """
    distribution, found = _analyse(estimator, m, dist)
    return unwrap_scalar(
        distribution.scale * found.curve(distribution.standardise(as_floats(x, "x")))
    )


def gross_error_sensitivity(estimator: Estimator, m: int, dist: Any = None) -> float:
    """The largest size of the :func:`influence` function on the real line. It may be infinite.

    Examples
    --------
    >>> from bagwood import robustness
    >>> round(robustness.gross_error_sensitivity("bragged_mean", m=2), 2)
    1.77
    """
    distribution, found = _analyse(estimator, m, dist)
    return distribution.scale * found.bound


def asymptotic_variance(estimator: Estimator, m: int, dist: Any = None) -> float:
    """The limit of n times an estimate's variance: the mean square of its :func:`influence`.

    Examples
    --------
    >>> from bagwood import robustness
    >>> from scipy import stats
    >>> round(robustness.asymptotic_variance("bragged_mean", m=2, dist=stats.cauchy()), 2)
    3.29
    """
    distribution, found = _analyse(estimator, m, dist)
    return distribution.scale**2 * found.variance


def efficiency(
    estimator: Estimator,
    m: int | None,
    dist: Any = None,
    n: int | None = None,
    *,
    n_repeats: int = 2000,
    random_state: Any = 0,
) -> float:
    """The variance of the sample mean over that of the estimator.

    Parameters
    ----------
    estimator, m, dist
        As in :func:`influence`. An m of None means n.
    n : int, optional
        A sample size at which to simulate both. By default the limit is computed.
    n_repeats : int
        The number of simulated samples. The default gives an error of 1 to 3%.
    random_state : int, Generator or None
        The seed of the simulation.

    Returns
    -------
    float
        Above 1 where the estimator beats the mean. It is infinite if ``dist`` has no variance:
        compare :func:`asymptotic_variance` then.

    Examples
    --------
    >>> from bagwood import robustness
    >>> round(robustness.efficiency("bragged_mean", m=2), 3)
    0.955
    """
    check_estimator(estimator)
    size = as_count(n if m is None else m, "m")
    distribution = Standardised(dist)
    if estimator == "bagged_median" and size <= 2:
        return 1.0  # it is the sample mean
    variance = distribution.mean_and_variance()[1]
    if math.isinf(variance):
        return math.inf
    if n is None:
        return variance / _analyse(estimator, size, dist)[1].variance
    n, rng = as_count(n, "n"), np.random.default_rng(random_state)
    if as_count(n_repeats, "n_repeats") < 2:
        raise ValueError("n_repeats must be at least 2, to give a variance")
    estimate = bagged_median if estimator == "bagged_median" else bragged_mean
    samples = (distribution.sample(n, rng) for _ in range(int(n_repeats)))
    # Both on the same samples, so that most of the noise cancels in the ratio.
    of_mean, of_estimate = np.var([(x.mean(), estimate(x, size)) for x in samples], axis=0)
    return float(of_mean / of_estimate)


@functools.lru_cache(maxsize=32)
def _analyse(estimator: Estimator, m: int, dist: Any) -> tuple[Standardised, InfluenceFunction]:
    check_estimator(estimator)
    distribution = Standardised(dist)
    derive = bagged_median_influence if estimator == "bagged_median" else bragged_mean_influence
    return distribution, derive(distribution, as_count(m, "m"))
