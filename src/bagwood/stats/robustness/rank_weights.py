"""The weights of the bagged order statistics, for users to look at."""

import numpy as np

from ..arguments import Floats, as_count, as_proportions
from ..beta_weights import (
    BetaShape,
    WeightMethod,
    median_shape,
    order_statistic_shape,
    quantile_shape,
    weight_window,
)


def _all_weights(n: int, shape: BetaShape, method: WeightMethod) -> Floats:
    first, window = weight_window(as_count(n, "n"), shape, method)
    return np.pad(window, (first, int(n) - first - len(window)))


def median_weights(n: int, m: int | None = None, *, method: WeightMethod = "exact") -> Floats:
    """The weight of each of n sorted values in :func:`bagwood.bagged_median`.

    Examples
    --------
    >>> from bagwood import robustness
    >>> robustness.median_weights(4, m=3)
    array([0.15625, 0.34375, 0.34375, 0.15625])
    """
    return _all_weights(n, median_shape(n if m is None else m), method)


def order_statistic_weights(
    n: int, k: int, m: int | None = None, *, method: WeightMethod = "exact"
) -> Floats:
    """The weight of each of n sorted values in :func:`bagwood.bagged_order_statistic`.

    Examples
    --------
    >>> from bagwood import robustness
    >>> robustness.order_statistic_weights(2, k=3, m=3)
    array([0.125, 0.875])
    """
    return _all_weights(n, order_statistic_shape(k, n if m is None else m), method)


def quantile_weights(
    n: int, q: float, m: int | None = None, *, method: WeightMethod = "exact"
) -> Floats:
    """The weight of each of n sorted values in :func:`bagwood.bagged_quantile`.

    Examples
    --------
    >>> from bagwood import robustness
    >>> robustness.quantile_weights(2, q=0.25, m=3)
    array([0.875, 0.125])
    """
    return _all_weights(
        n, quantile_shape(float(as_proportions(q, "q")), n if m is None else m), method
    )
