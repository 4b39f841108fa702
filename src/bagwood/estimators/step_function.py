"""A curve over time that can be called, as scikit-survival's scorers expect."""

from __future__ import annotations

from typing import Any

import numpy as np

from .base import Floats


class StepFunction:
    """One row's survival or cumulative hazard. Call it with a time, or with an array of times.

    It keeps only its own steps, which are few among a large table's distinct times.

    Attributes
    ----------
    x : array
        The distinct training times.
    y : array
        The values at those.

    Examples
    --------
    >>> StepFunction(np.array([2, 5]), np.array([0.75, 0.5]), start=1)([0, 2, 4, 9]).tolist()
    [1.0, 0.75, 0.75, 0.5]
    """

    def __init__(self, x: Floats, y: Floats, start: float) -> None:
        values = np.concatenate([[start], y])
        steps = values[1:] != values[:-1]
        self.x, self._times, self._values = x, x[steps], np.concatenate([[start], y[steps]])

    @property
    def y(self) -> Floats:
        """The values at `x`."""
        return np.asarray(self(self.x))

    def __call__(self, times: Any) -> Any:
        """The values at these times."""
        return self._values[np.searchsorted(self._times, check_times(times), "right")]

    def __repr__(self) -> str:
        first, last = self._values[[0, -1]]
        return f"StepFunction({len(self._times):,} steps from {first:g} to {last:.4g})"


def check_times(times: Any) -> Floats:
    """One time or a list of them, as floats."""
    given = np.asarray(times)
    if given.dtype.kind not in "fiu" or given.ndim > 1 or not (given >= 0).all():
        raise ValueError(
            "times must be a number from 0 up, or a list of such, in the unit of the training "
            f"times. Got {times!r:.60} instead."
        )
    return given.astype(np.float64)
