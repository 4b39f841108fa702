"""The chance that outliers can carry a simulated estimate off to infinity."""

import bisect
import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from ..arguments import as_count, as_proportions, check_choice, unwrap_scalar

Estimator = Literal["bagged_median", "bragged_mean"]


def check_estimator(estimator: str) -> None:
    """Refuse an estimator that has no formulas here."""
    check_choice(estimator, "estimator", ("bagged_median", "bragged_mean"))


def breakdown_probability(
    estimator: Estimator, epsilon: ArrayLike, m: float, n_resamples: int = 1000
) -> Any:
    """The breakdown probability profile of an estimate from random resamples.

    The bagged median breaks if the median of any resample does. The bragged mean breaks if half
    of the resamples hold an outlier.

    Parameters
    ----------
    estimator : {"bagged_median", "bragged_mean"}
        The estimate of ``bag(x, "median")`` or of ``brag(x, "mean")``.
    epsilon : float or array_like
        The share of outliers in the sample.
    m : int or math.inf
        The resample size. Infinity gives the limit: the sample median, or the sample mean.
    n_resamples : int
        The number of resamples.

    Returns
    -------
    float or ndarray
        The chance of breakdown at each epsilon.

    Examples
    --------
    >>> from bagwood import robustness
    >>> robustness.breakdown_probability("bragged_mean", [0.18, 0.2], m=3).round(4)
    array([0.0006, 0.2334])
    """
    check_estimator(estimator)
    share, n_resamples = as_proportions(epsilon, "epsilon"), as_count(n_resamples, "n_resamples")
    if m == math.inf:
        chance = 1.0 * (share >= 0.5 if estimator == "bagged_median" else share > 0)
    elif estimator == "bagged_median":
        chance = _any_of(n_resamples, _half_of(as_count(m, "m"), share))
    else:
        chance = _half_of(n_resamples, _any_of(as_count(m, "m"), share))
    return unwrap_scalar(np.asarray(chance))


def breakdown_point(
    estimator: Estimator, n: int, m: float | None, n_resamples: int = 1000, alpha: float = 0.001
) -> float:
    """The α resampling breakdown point: the most outliers that are survived but for a risk α.

    Parameters
    ----------
    estimator, m, n_resamples
        As in :func:`breakdown_probability`. An m of None means n.
    n : int
        The sample size.
    alpha : float
        The accepted chance of breakdown.

    Returns
    -------
    float
        The largest share j/n whose breakdown probability is at most alpha.

    Examples
    --------
    >>> from bagwood import robustness
    >>> robustness.breakdown_point("bagged_median", n=50, m=100)
    0.26
    """
    n, risk = as_count(n, "n"), float(as_proportions(alpha, "alpha"))

    def chance(outliers: int) -> Any:
        return breakdown_probability(estimator, outliers / n, n if m is None else m, n_resamples)

    return (bisect.bisect(range(n + 1), risk, key=chance) - 1) / n


def _any_of(trials: int, chance: Any) -> Any:
    """The chance that at least one of so many independent trials goes wrong."""
    with np.errstate(divide="ignore"):
        return -np.expm1(trials * np.log1p(-chance))


def _half_of(trials: int, chance: Any) -> Any:
    """The chance of enough bad values to spoil a median of so many."""
    enough = (trials + 1) // 2
    return betainc(enough, trials - enough + 1, chance)
