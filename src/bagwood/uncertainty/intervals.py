"""Prediction intervals, from the members' predictions and the out-of-bag errors."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .._messages import PythonOnly, message
from ..bagging import Aggregator, map_row_blocks
from .calibration import Calibration, unbiased
from .validation import Floats


def predict_interval(
    calibration: Calibration | None,
    predict_members: Callable[[slice], Floats],
    shape: tuple[int, int, int],
    aggregator: Aggregator,
    coverage: float,
    n_jobs: int | None,
) -> Floats:
    """Intervals, given blocks of rows of an array of this shape: members by rows by targets."""
    if calibration is None:
        raise ValueError(
            message(
                "Intervals come from out-of-bag errors, and this model has none. Fit it with {}a "
                "sampler that leaves rows out, such as {bootstrap=True}.",
                PythonOnly("oob_score='auto' and "),
            )
        )
    n_members, _, n_targets = shape
    multiples = calibration.multiples(coverage)
    models = [target.model for target in calibration.targets]

    def bounds(rows: slice) -> Floats:
        values = predict_members(rows)
        spread = np.zeros(values.shape[1])  # Out-of-bag results have none for several targets.
        if n_targets == 1:
            spread = unbiased(values[..., 0].std(axis=0), n_members)
        each = zip(models, aggregator(values).T, multiples, strict=True)
        return np.stack([model.bounds(line, spread, reach) for model, line, reach in each], axis=1)

    found = map_row_blocks(bounds, shape, n_jobs)
    return found[:, 0] if n_targets == 1 else found
