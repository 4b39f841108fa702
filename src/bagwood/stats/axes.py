"""SciPy's ``axis`` and ``nan_policy``, for estimators of one sample."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from .arguments import Floats, as_floats, check_choice

Axis = int | tuple[int, ...] | None
NanPolicy = Literal["propagate", "omit", "raise"]


def along_axis(
    estimator: Callable[[Floats], float], x: ArrayLike, axis: Axis, nan_policy: NanPolicy
) -> Any:
    """Estimate each sample along an axis. The estimator gets finite values, to reorder at will."""
    check_choice(nan_policy, "nan_policy", ("propagate", "omit", "raise"))
    values = as_floats(x, "x")
    if values.size == 0:
        raise ValueError("x is empty: an estimate needs at least one value")
    if axis is None or (values.ndim <= 1 and axis in (0, -1)):
        return _estimate(estimator, values, nan_policy)
    axes = normalize_axis_tuple(axis, values.ndim)
    values = np.moveaxis(values, axes, range(-len(axes), 0))
    shape = values.shape[: -len(axes)]
    samples = values.reshape(math.prod(shape), -1)
    return np.reshape([_estimate(estimator, sample, nan_policy) for sample in samples], shape)[()]


def _estimate(estimator: Callable[[Floats], float], values: Floats, nan_policy: NanPolicy) -> float:
    sample = values.flatten()
    lowest = float(sample.min())
    if math.isnan(lowest):
        sample = sample[~np.isnan(sample)]
        if nan_policy == "raise":
            raise ValueError("x has missing values (NaN): pass nan_policy='omit' to leave them out")
        if nan_policy == "propagate":
            return math.nan
        if len(sample) == 0:
            warnings.warn("A sample has only missing values: its estimate is NaN", stacklevel=4)
            return math.nan
        lowest = float(sample.min())
    highest = float(sample.max())
    if math.isinf(lowest) or math.isinf(highest):
        raise ValueError("x has infinite values: remove them, or replace them with large numbers")
    # Rounding must not carry an estimate outside the data, nor away from a constant.
    return min(max(float(estimator(sample)), lowest), highest)
