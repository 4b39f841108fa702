"""Choosing the resample size from the contamination that is feared."""

from __future__ import annotations

import bisect
import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from ..._results import Result, Table
from ..arguments import LARGEST_COUNT, as_count, as_proportions
from .asymptotics import efficiency
from .breakdown import Estimator, breakdown_probability, check_estimator

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class SizeChoice(Result):
    """The outcome of :func:`choose_m`, with what was asked.

    Attributes
    ----------
    m : int or None
        The resample size, or None if no size is safe. Then the next two are NaN.
    breakdown_probability : float
        The chance of breakdown at that size.
    efficiency : float
        The asymptotic efficiency on normal data, without the noise of simulation.
    """

    estimator: Estimator
    epsilon: float
    alpha: float
    n_resamples: int
    m: int | None
    breakdown_probability: float
    efficiency: float

    @property
    def call(self) -> str | None:
        """The call that the guarantee covers."""
        start = 'bag(x, "median"' if self.estimator == "bagged_median" else 'brag(x, "mean"'
        return f"bw.{start}, m={self.m}, n_resamples={self.n_resamples})" if self.m else None

    def blocks(self) -> list[str | Table]:
        """The choice, its figures, and the call."""
        name = self.estimator.replace("_", " ")
        goal = (
            f"survive {100 * self.epsilon:.4g}% of outliers with a risk of at most {self.alpha:g}"
        )
        if self.m is None:
            more_or_fewer = "fewer" if self.estimator == "bagged_median" else "more"
            remedy = f"Accept a higher risk, or draw {more_or_fewer} resamples."
            hopeless = "No location estimate survives 50%."
            return [f"No m lets the {name} {goal}.", remedy if self.epsilon < 0.5 else hopeless]
        figures = [
            ["breakdown probability", f"{self.breakdown_probability:.2g}"],
            ["efficiency on normal data", f"{self.efficiency:.1%}"],
        ]
        caveat = "It does not hold for the exact bw.bagged_median, which one outlier can break."
        return [
            f"m = {self.m} is the most efficient size that lets the {name} {goal}.",
            Table([], figures),
            f"The guarantee holds for {self.call}",
            *([caveat] if self.estimator == "bagged_median" else []),
        ]

    def to_frame(self) -> pd.DataFrame:
        """One row with every attribute."""
        import pandas as pd

        return pd.DataFrame([asdict(self)])


def choose_m(
    estimator: Estimator, epsilon: float, alpha: float = 0.001, *, n_resamples: int = 1000
) -> SizeChoice:
    """The resample size, most efficient on normal data, that survives a given contamination.

    Parameters
    ----------
    estimator : {"bagged_median", "bragged_mean"}
        The first grows more robust and less efficient with m; the second the other way round.
    epsilon : float
        The largest share of outliers that you fear, above 0.
    alpha : float
        The chance of breakdown that you accept, between 0 and 1/2.
    n_resamples : int
        The number of resamples that you will draw.

    Returns
    -------
    SizeChoice
        Its ``m`` is None if no size will do. It prints the call that the guarantee covers.

    Examples
    --------
    >>> from bagwood import robustness
    >>> robustness.choose_m("bragged_mean", epsilon=0.1).call
    'bw.brag(x, "mean", m=5, n_resamples=1000)'
    """
    check_estimator(estimator)
    epsilon, alpha = (
        float(as_proportions(epsilon, "epsilon")),
        float(as_proportions(alpha, "alpha")),
    )
    n_resamples = as_count(n_resamples, "n_resamples")
    if epsilon == 0:
        raise ValueError("epsilon must be above 0: without outliers, use the sample mean")
    if not 0 < alpha < 0.5:
        raise ValueError(f"alpha, the accepted risk, must be above 0 and under 0.5: got {alpha}")

    def chance(m: int) -> float:
        return float(breakdown_probability(estimator, epsilon, m, n_resamples))

    # In order of falling efficiency. An even m makes a bagged median frailer for nothing.
    sizes = (
        range(1, LARGEST_COUNT, 2) if estimator == "bagged_median" else range(LARGEST_COUNT, 0, -1)
    )
    first_safe = bisect.bisect(sizes, False, key=lambda m: chance(m) <= alpha)
    if first_safe == len(sizes):
        return SizeChoice(estimator, epsilon, alpha, n_resamples, None, math.nan, math.nan)
    m = sizes[first_safe]
    return SizeChoice(
        estimator, epsilon, alpha, n_resamples, m, chance(m), efficiency(estimator, m)
    )
