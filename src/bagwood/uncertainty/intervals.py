"""Prediction intervals, from the members' predictions and the out-of-bag errors."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._messages import PythonOnly, message
from ..bagging import map_row_blocks
from .calibration import Calibration, unbiased
from .validation import Floats


class Estimate(NamedTuple):
    """Predictions, as rows by targets, and how far the members behind them disagree."""

    predictions: Floats
    spread: Floats


def spread_of(each: Floats) -> Floats:
    """Of members by rows by targets. It is 0 for several targets, as it is out of bag."""
    if each.shape[2] > 1:
        return np.zeros(each.shape[1])
    return unbiased(each[..., 0].std(axis=0), len(each))


def predict_interval(
    calibration: Calibration | None,
    estimate: Callable[[slice], Estimate],
    shape: tuple[int, int, int],
    coverage: float,
    n_jobs: int | None,
) -> Floats:
    """Intervals, given estimates for blocks of rows. The shape is members by rows by targets."""
    if calibration is None:
        raise ValueError(
            message(
                "Intervals come from out-of-bag errors, and this model has none. Fit it with {}a "
                "sampler that leaves rows out, such as {bootstrap=True}.",
                PythonOnly("oob_score='auto' and "),
            )
        )
    multiples = calibration.multiples(coverage)
    models = [target.model for target in calibration.targets]

    def bounds(rows: slice) -> Floats:
        predictions, spread = estimate(rows)
        each = zip(models, predictions.T, multiples, strict=True)
        return np.stack([model.bounds(line, spread, reach) for model, line, reach in each], axis=1)

    found = map_row_blocks(bounds, shape, n_jobs)
    return found[:, 0] if shape[2] == 1 else found
