"""The bragged mean and the Hodges-Lehmann estimator: medians of means, with no simulation."""

from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Floats, as_count, check_choice
from .axes import Axis, NanPolicy, along_axis
from .grid_sums import approximate_median_of_tuple_means
from .pair_sums import median_of_pair_means, median_of_tuple_means

_DIAGONALS = {"distinct": -1, "all": 0, "walsh": 1}


def bragged_mean(
    x: ArrayLike,
    m: int | None = 2,
    *,
    method: Literal["auto", "exact", "skewness"] = "auto",
    axis: Axis = 0,
    nan_policy: NanPolicy = "propagate",
) -> Any:
    """The median of the means of all resamples of size m.

    It is the sample median at m = 1, and nears the sample mean as m grows. It withstands a
    share of 1 - 2^(-1/m) of outliers: 29% at m = 2.

    Parameters
    ----------
    x : array_like
        Finite numbers.
    m : int or None
        The resample size, which may exceed the sample size n. None means n.
    method : {"auto", "exact", "skewness"}
        "auto" is exact for m up to 2, and wherever the distinct sums of half a resample are few
        enough to list. Elsewhere it convolves on grids, which is as repeatable: see Notes.
        "exact" raises an error rather than do that. "skewness" is the expansion for large m,
        mean - μ₃ / (6 m s²), which is not robust.
    axis, nan_policy
        As in :func:`bagged_median`.

    Returns
    -------
    float or ndarray
        One estimate for each sample.

    Notes
    -----
    The grids round each resample only in proportion to its own farthest value, so the size of an
    outlier does not matter. The error is below 1e-5 of the interquartile range on smooth data,
    and 1e-4 on rounded data. It is larger where many outliers of opposite sign cancel.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.bragged_mean([1, 2, 4, 8, 1e300])
    5.0
    """
    check_choice(method, "method", ("auto", "exact", "skewness"))
    size = None if m is None else as_count(m, "m")
    return along_axis(partial(_bragged_mean, size, method), x, axis, nan_policy)


def hodges_lehmann(
    x: ArrayLike,
    pairs: Literal["distinct", "walsh", "all"] = "distinct",
    *,
    axis: Axis = 0,
    nan_policy: NanPolicy = "propagate",
) -> Any:
    """The median of the means of pairs of values, exactly.

    Parameters
    ----------
    x : array_like
        Finite numbers.
    pairs : {"distinct", "walsh", "all"}
        The pairs i < j; the Walsh averages i <= j, which go with the signed-rank test; or all n²
        pairs, which is the bragged mean at m = 2.
    axis, nan_policy
        As in :func:`bagged_median`.

    Returns
    -------
    float or ndarray
        One estimate for each sample.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.hodges_lehmann([2, 2, 9]), bw.hodges_lehmann([2, 2, 9], pairs="walsh")
    (5.5, 3.75)
    """
    check_choice(pairs, "pairs", _DIAGONALS)
    diagonal = _DIAGONALS[pairs]
    return along_axis(lambda v: median_of_pair_means(np.sort(v), diagonal), x, axis, nan_policy)


def _bragged_mean(m: int | None, method: str, sample: Floats) -> float:
    n = len(sample)
    m = m or n
    sample.sort()
    if sample[0] == sample[-1]:
        return float(sample[0])
    if method == "skewness":
        return _skewness_expansion(sample, m)
    if m == 1:
        return float(sample[(n - 1) // 2] / 2 + sample[n // 2] / 2)
    if m == 2:
        return median_of_pair_means(sample, diagonal=0)
    exact = median_of_tuple_means(sample, m)
    if exact is None and method == "exact":
        raise ValueError(
            f"{n:,} values have too many distinct sums at m = {m} to list: "
            "use method='auto', a smaller m, or rounded data"
        )
    return approximate_median_of_tuple_means(sample, m) if exact is None else exact


def _skewness_expansion(sample: Floats, m: int) -> float:
    scale = max(-sample[0], sample[-1])  # keeps the cubes finite
    scaled = sample / scale
    mean = scaled.mean()
    squares = (scaled - mean) ** 2
    return float(scale * (mean - (squares * (scaled - mean)).sum() / (6 * m * squares.sum())))
