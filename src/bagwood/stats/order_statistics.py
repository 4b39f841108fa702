"""Bagged order statistics: weighted sums of the sorted sample, with no simulation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Floats, as_proportions
from .axes import Axis, NanPolicy, along_axis
from .beta_weights import (
    BetaShape,
    WeightMethod,
    median_shape,
    order_statistic_shape,
    quantile_shape,
    weight_window,
)


def bagged_median(
    x: ArrayLike,
    m: int | None = None,
    *,
    method: WeightMethod = "exact",
    axis: Axis = 0,
    nan_policy: NanPolicy = "propagate",
) -> Any:
    """The mean of the medians of all resamples of size m.

    It is the sample mean at m = 1 or 2, and nears the sample median as m grows. Every value has
    some weight, so one outlier that is large enough moves it anywhere: see
    :func:`bagwood.robustness.choose_m`.

    Parameters
    ----------
    x : array_like
        Finite numbers.
    m : int, optional
        The resample size, which may exceed the sample size n. By default n.
    method : {"exact", "kernel"}
        Beta weights, or their Gaussian approximation, which needs 1 ≪ m ≪ n².
    axis : int, tuple of int or None
        The axis that holds a sample. None takes all values as one.
    nan_policy : {"propagate", "omit", "raise"}
        Whether a missing value makes the estimate NaN, is left out, or is an error.

    Returns
    -------
    float or ndarray
        One estimate for each sample.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.bagged_median([1, 2, 4, 8])
    3.46875
    """
    return along_axis(partial(_weighted_sum, median_shape, m, method), x, axis, nan_policy)


def bagged_order_statistic(
    x: ArrayLike,
    k: int,
    m: int | None = None,
    *,
    method: WeightMethod = "exact",
    axis: Axis = 0,
    nan_policy: NanPolicy = "propagate",
) -> Any:
    """The mean of the k-th smallest value of all resamples of size m.

    Parameters
    ----------
    x : array_like
        Finite numbers.
    k : int
        From 1, for the expected minimum of m draws, to m, for their expected maximum.
    m, method, axis, nan_policy
        As in :func:`bagged_median`.

    Returns
    -------
    float or ndarray
        One estimate for each sample.

    Examples
    --------
    The best of two throws of a four-sided die:

    >>> import bagwood as bw
    >>> bw.bagged_order_statistic([1, 2, 3, 4], k=2, m=2)
    3.125
    """
    shape = partial(order_statistic_shape, k)
    return along_axis(partial(_weighted_sum, shape, m, method), x, axis, nan_policy)


def bagged_quantile(
    x: ArrayLike,
    q: ArrayLike,
    m: int | None = None,
    *,
    method: WeightMethod = "exact",
    axis: Axis = 0,
    nan_policy: NanPolicy = "propagate",
) -> Any:
    """The bagged order statistic at k = q(m + 1): at m = n, the Harrell-Davis quantile.

    Parameters
    ----------
    x : array_like
        Finite numbers.
    q : float or array_like
        Levels from 0, the minimum, to 1, the maximum.
    m, method, axis, nan_policy
        As in :func:`bagged_median`.

    Returns
    -------
    float or ndarray
        One estimate for each level and sample, the levels first.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.bagged_quantile([1, 2, 4, 8], [0.25, 0.5]).round(3)
    array([1.672, 3.38 ])
    """
    levels = as_proportions(q, "q")
    estimates = [
        along_axis(
            partial(_weighted_sum, partial(quantile_shape, p), m, method), x, axis, nan_policy
        )
        for p in levels.ravel().tolist()
    ]
    if levels.ndim == 0:
        return estimates[0]
    return np.reshape(estimates, levels.shape + np.shape(estimates)[1:])


def _weighted_sum(
    shape: Callable[[int], BetaShape], m: int | None, method: WeightMethod, sample: Floats
) -> float:
    n = len(sample)
    first, weights = weight_window(n, shape(n if m is None else m), method)
    if 2 * len(weights) < n:  # Only the ranks that have weight need sorting.
        sample.partition(first)
        sample[first:].partition(len(weights) - 1)
        sample[first : first + len(weights)].sort()
    else:
        sample.sort()
    # Not a BLAS product, whose threads would make the last digit depend on the machine.
    return float((weights * sample[first : first + len(weights)]).sum())
