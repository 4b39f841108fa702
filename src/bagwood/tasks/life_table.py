"""Events and censorings of all rows together, time by time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .scores import Floats


class LifeTable(NamedTuple):
    """The weight of the rows that leave at each distinct time. In a tie, events come first."""

    times: Floats
    step_of_row: NDArray[np.intp]  # Each row's place among the times.
    events: Floats
    censored: Floats
    at_risk: Floats

    @classmethod
    def of(cls, target: Floats, weights: Floats | None) -> LifeTable:
        """From the columns of times and of events."""
        times, steps = np.unique(target[:, 0], return_inverse=True)
        shares = 1.0 if weights is None else weights / weights.max()
        by_fate = [np.bincount(steps, shares * (target[:, 1] == k)) for k in (1, 0)]
        events, censored = np.array(by_fate, np.float64)
        return cls(times, steps, events, censored, (events + censored)[::-1].cumsum()[::-1])

    @property
    def hazard(self) -> Floats:
        """The share of those at risk that have the event at each time."""
        return _share(self.events, self.at_risk)

    def spans(self, n_spans: int) -> NDArray[np.intp]:
        """The last step of each of so many spans of time with equally many events."""
        events = self.events.cumsum()
        return np.asarray(events.searchsorted(events[-1] * np.linspace(0, 1, n_spans + 1)[1:]))

    def survival(self, times: Floats) -> Floats:
        """Kaplan and Meier's chance of no event up to and at these times."""
        return _product_limit(self.hazard)[np.searchsorted(self.times, times, "right")]

    def uncensored(self) -> Floats:
        """The chance of not being censored before each of the table's times, and then at all."""
        at_risk = self.censored + np.append(self.at_risk[1:], 0)
        return _product_limit(_share(self.censored, at_risk))


def _share(part: Floats, whole: Floats) -> Floats:
    return np.asarray(np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0))


def _product_limit(hazard: Floats) -> Floats:
    return np.append(1, np.cumprod(1 - hazard))
