"""How many members are enough: what ``n_estimators="auto"`` comes to.

The squared error of B members is that of endless ones plus V / B, where V / B is the Monte Carlo
variance of a prediction. Members are enough once that part is a small share of the rest. For
classes the error is the Brier score.

Members are fitted in stages. V shows in how far a stage moves the out-of-bag predictions, whatever
the aggregator. Unlike the slope of the error curve, that is a sum of squares, with little noise.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .aggregators import Floats
from .out_of_bag import MaskedPass, RunningTally

_STEP, _MOST = 50, 2000  # Counts are raised to multiples of the first, and no further than this.
_TOLERANCE = 0.005  # The Monte Carlo part, as a share of the loss of endless members.
_LEAST_LOSS = 0.02  # As a share of the target's variance. Below it, nothing is left to gain.
_MOST_GROWTH = 4  # Of the count in one stage, since an early estimate is rough.
_CELLS_WATCHED = 2**19  # Rows by outputs, where a running tally has them all at hand,
_CELLS_KEPT = 2**10  # and where each member's predictions must be made and kept.
_FEWEST_ROWS = 64


class AtLeast(int):
    """A count of members, from 2 up, that a fit raises until there are enough."""


class StoppingRule:
    """Watches evenly spaced rows while a tally fills, and says which members to fit next.

    It looks only at the ends of stages, so threads and batches cannot change the count.
    """

    def __init__(self, tally: RunningTally | MaskedPass, ignored: NDArray[np.bool_] | None) -> None:
        truth = tally.truth
        cells = _CELLS_WATCHED if isinstance(tally, RunningTally) else _CELLS_KEPT
        step = math.ceil(len(truth.y) / max(_FEWEST_ROWS, cells // truth.n_outputs))
        self.tally, self.rows = tally, slice(None, None, step)
        y = truth.y[self.rows]
        self.y = 1.0 * (y[:, None] == np.arange(truth.n_classes)) if truth.n_classes else y
        self.weights = np.ones(len(y))
        if truth.weights is not None:
            self.weights = truth.weights[self.rows] / truth.weights.max()
        if ignored is not None:
            self.weights[ignored[self.rows]] = 0
        self.kept: list[Floats] = []
        self.variances: list[Floats] = []  # Each stage's estimate of V, for each output.

    def watch(self, predict: Callable[[slice], Floats]) -> None:
        """Take in the members that the tally just did, given their predictions for any rows."""
        if isinstance(self.tally, MaskedPass):
            self.kept.append(predict(self.rows))

    def stages(self, fewest: int) -> Iterator[range]:
        """Consecutive members. The tally must have taken in each stage before the next is asked."""
        done, goal = fewest // 2, fewest
        yield range(done)
        looks = {done: self._look()}
        while goal > done:
            yield range(done, goal)
            looks[goal] = self._look()
            # A median moves in jumps, which over a short stretch would pass for a large V.
            half = max(count for count in looks if 2 * count <= goal)
            needed = min(self._needed(*looks[half], *looks[goal]), _MOST_GROWTH * goal, _MOST)
            done, goal = goal, _STEP * math.ceil(needed / _STEP)

    def _look(self) -> tuple[Floats, NDArray[Any]]:
        """The watched rows' out-of-bag predictions so far, and how many members made each."""
        if isinstance(self.tally, RunningTally):
            return self.tally.so_far(self.rows)
        return self.tally.so_far(self.rows, np.concatenate(self.kept))

    def _needed(self, before: Floats, n_before: Any, now: Floats, n_now: Any) -> float:
        """The members that are enough, as far as two looks at the rows can tell."""
        counted = self.weights > 0
        y = self.y[counted]
        varies = (y != y[:1]).any(axis=0)
        if not varies.any():
            return 0
        moved = counted & (n_before > 0) & (n_now > n_before)
        if not moved.any():
            return _MOST
        # Each output in a unit of its own, so that no square leaves the range of floats.
        unit = np.where(varies, np.ptp(y, axis=0), 1)
        deviations = (y - np.average(y, 0, self.weights[counted])) / unit
        least = _LEAST_LOSS * np.average(deviations**2, 0, self.weights[counted])
        now, weights, n_now = now[moved], self.weights[moved], n_now[moved]
        # From the first a members to the first b, a mean moves with variance V (1/a - 1/b).
        moves = ((now - before[moved]) / unit) ** 2
        self.variances.append(weights @ moves / (weights @ (1 / n_before[moved] - 1 / n_now)))
        variance = np.mean(self.variances, axis=0)
        loss = np.average(((now - self.y[moved]) / unit) ** 2, 0, weights)
        endless = loss - variance * np.average(1 / n_now, 0, weights)
        # Each class and each target counts alike, however rare or small.
        ratios = variance[varies] / np.maximum(endless, least)[varies]
        return float(np.nan_to_num(ratios.mean() / _TOLERANCE))
