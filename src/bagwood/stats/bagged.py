"""The result of bagging a statistic."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._results import Result, Table
from ..bagging import Aggregator, Resampling, aggregators, samplers
from .arguments import Floats, as_shares, check_choice
from .intervals import Interval, bca_interval, deviation_scale, percentile_interval
from .jackknife import acceleration

if TYPE_CHECKING:
    import pandas as pd

_FIGURES = {
    "estimate": "estimate",
    "statistic": "on the whole sample",
    "bias": "bias",
    "replicate_std": "spread of one replicate",
    "mc_error": "Monte Carlo error",
}
_MC_REPEATS = 200


@dataclass(frozen=True, repr=False, eq=False)
class BaggedStatistic(Result):
    """What :func:`bagwood.bag` returns. Each figure is a number, or an array for a vector.

    Attributes
    ----------
    name : str
        The statistic's.
    statistic : float or ndarray
        Its value on the whole sample.
    replicates : ndarray
        Its value on each resample.
    labels : list of str
        A name for each element of the statistic.
    """

    name: str
    statistic: Any
    replicates: Floats
    labels: list[str]
    _aggregator: Aggregator
    _resampling: Resampling
    _jackknife: Callable[[Resampling, int], Floats]

    def __post_init__(self) -> None:
        _ = self.estimate  # An aggregator that cannot serve must fail at the call.

    @property
    def m(self) -> int:
        """The resample size, in rows or groups."""
        return self._resampling.m

    @property
    def n(self) -> int:
        """The sample size, in rows or groups."""
        return self._resampling.population.size

    @cached_property
    def estimate(self) -> Any:
        """The aggregate of the replicates."""
        combined = self._aggregator(self.replicates)
        if isinstance(self._aggregator, aggregators.Mean | aggregators.Trimmed):
            # A sum's rounding must not move the mean of a constant.
            first = self.replicates[0]
            combined = np.where((self.replicates == first).all(axis=0), first, combined)
        return plain(combined)

    @property
    def bias(self) -> Any:
        """The estimate less the whole sample's statistic."""
        return self.estimate - self.statistic

    @cached_property
    def replicate_std(self) -> Any:
        """The spread of one replicate. More resamples do not shrink it."""
        return _spread(self.replicates)

    @cached_property
    def mc_error(self) -> Any:
        """The spread of the estimate from seed to seed. More resamples shrink it."""
        count = len(self.replicates)
        if count == 1 or isinstance(self._aggregator, aggregators.Mean):
            return self.replicate_std / math.sqrt(count)
        # No formula serves every aggregator, so the replicates are resampled in their turn.
        again = Resampling(samplers.Bootstrap(), count, seed=self._resampling.seed + 1)
        picks = (again.draws(range(i, i + 1)).drawn.rows for i in range(_MC_REPEATS))
        return _spread(np.array([self._aggregator(self.replicates[rows]) for rows in picks]))

    def interval(self, level: float = 0.95, method: str = "bca") -> Interval:
        """A confidence interval for the parameter that the statistic estimates.

        It is built around the whole sample's statistic. When m is not n it assumes that the
        statistic's error shrinks as 1/√n, which holds for means and quantiles but not extremes.

        Parameters
        ----------
        level : float
            The share of such intervals that should cover the parameter.
        method : {"bca", "percentile", "basic"}
            BCa corrects for bias and skewness, with up to 1,000 more values of the statistic.

        Returns
        -------
        Interval
            ``low`` and ``high``.

        Examples
        --------
        >>> import bagwood as bw
        >>> bw.bag([6] * 9, "median").interval(0.9)
        Interval(low=6.0, high=6.0)
        """
        method = str(method).lower()
        check_choice(method, "method", ("bca", "percentile", "basic"))
        if not 0 < (level := float(as_shares(level, "level"))) < 1:
            raise ValueError(f"level must be above 0 and under 1, such as 0.95: got {level}")
        if self.n == 1:
            return Interval(self.statistic, self.statistic)
        if len(self.replicates) == 1:
            raise ValueError("One resample gives no interval: raise n_resamples to 1000 or more")
        scale, statistic = deviation_scale(self._resampling), np.asarray(self.statistic)
        ends = np.empty((*statistic.shape, 2))
        for at in np.ndindex(statistic.shape):
            inputs = self.replicates[:, *at], float(statistic[at]), level, scale
            if method == "bca":
                ends[at] = bca_interval(*inputs, self.m / self.n, float(self._acceleration[at]))
            else:
                ends[at] = percentile_interval(*inputs)
        if method == "basic":
            ends = 2 * statistic[..., None] - ends[..., ::-1]
        return Interval(plain(ends[..., 0]), plain(ends[..., 1]))

    @cached_property
    def _acceleration(self) -> Floats:
        return acceleration(self._jackknife, self._resampling)

    def blocks(self) -> list[str | Table]:
        """What was done, and the figures."""
        verb = "Bragged" if isinstance(self._aggregator, aggregators.Median) else "Bagged"
        units = "rows" if self._resampling.group_of_row is None else "groups"
        sizes = f"{len(self.replicates):,} resamples of {self.m:,} from {self.n:,} {units}"
        rows = [
            [caption, *(f"{value:.6g}" for value in np.ravel(getattr(self, figure)))]
            for figure, caption in _FIGURES.items()
        ]
        header = ["", *self.labels] if np.ndim(self.statistic) else []
        return [f"{verb} {self.name}: {sizes}", Table(header, rows)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each element of the statistic, and a column for each figure."""
        import pandas as pd

        return pd.DataFrame({f: np.ravel(getattr(self, f)) for f in _FIGURES}, index=self.labels)

    def __float__(self) -> float:
        return float(self.estimate)


def plain(values: Floats) -> Any:
    """A Python number in place of an array with no axes."""
    return values if values.ndim else float(values)


def _spread(values: Floats) -> Any:
    if len(values) == 1:
        return plain(np.full(values.shape[1:], np.nan))
    with np.errstate(invalid="ignore"):
        deviations = values - values[0]
        unit = np.abs(deviations).max(axis=0)  # keeps the squares finite
        return plain(unit * (deviations / np.where(unit, unit, 1)).std(axis=0, ddof=1))
