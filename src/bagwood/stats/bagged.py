"""The result of bagging a statistic."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._results import Result, Table
from ..bagging import Aggregator, Resampling, aggregators, samplers
from .arguments import Floats, as_proportions, check_choice, unwrap_scalar
from .callables import CallableStatistic
from .intervals import Interval, aggregate_ends, bca_ends, expanded_bca_ends, percentile_ends
from .jackknife import leave_out_influence
from .named import NamedStatistic
from .units import NoIntervalError, Units, check_tail, count_units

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
_AVERAGES = aggregators.Mean | aggregators.Median | aggregators.Trimmed


@dataclass(frozen=True, repr=False, eq=False)
class BaggedStatistic(Result):
    """What :func:`bagwood.bag` returns. Each figure is a number, or an array for a vector.

    Attributes
    ----------
    name : str
        The statistic's name.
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
    _compute: NamedStatistic | CallableStatistic
    _threads: int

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
        """The aggregate of the replicates: their mean if bagged, their median if bragged."""
        combined = self._aggregator(self.replicates)
        if isinstance(self._aggregator, aggregators.Mean | aggregators.Trimmed):
            # A sum's rounding must not move the mean of a constant.
            first = self.replicates[0]
            combined = np.where((self.replicates == first).all(axis=0), first, combined)
        return unwrap_scalar(combined)

    @property
    def bias(self) -> Any:
        """The estimate less the whole sample's statistic."""
        return self.estimate - self.statistic

    @cached_property
    def replicate_std(self) -> Any:
        """The standard deviation of the replicates. More resamples do not shrink it."""
        return _standard_deviation(self.replicates)

    @cached_property
    def mc_error(self) -> Any:
        """The estimate's standard deviation from seed to seed. More resamples shrink it."""
        count = len(self.replicates)
        if count == 1 or isinstance(self._aggregator, aggregators.Mean):
            return self.replicate_std / math.sqrt(count)
        # No formula serves every aggregator, so the replicates are resampled in their turn.
        again = Resampling(samplers.Bootstrap(), count, seed=self._resampling.seed + 1)
        picks = (again.draws(range(i, i + 1)).drawn.rows for i in range(_MC_REPEATS))
        return _standard_deviation(
            np.array([self._aggregator(self.replicates[rows]) for rows in picks])
        )

    def interval(self, level: float = 0.95, method: str = "auto") -> Interval:
        """A confidence interval for what ``estimate`` estimates.

        At the default m that is the statistic of the population, such as its median. At a smaller
        m it is the aggregate over resamples of the population: for ``brag(x, "mean", m=2)``, the
        median of the means of pairs. The interval holds the estimate, and widens when there are
        few rows, groups or blocks.

        Parameters
        ----------
        level : float
            The share of such intervals that should cover the true value.
        method : {"auto", "bca", "percentile", "basic"}
            The last three are the textbook intervals, as in SciPy. They are for the whole
            sample's ``statistic``, whatever the aggregate, and too narrow on few units.

        Returns
        -------
        Interval
            ``low`` and ``high``.

        Examples
        --------
        >>> import bagwood as bw
        >>> x = [*range(10, 40), 1e6]
        >>> [round(end) for end in bw.brag(x, "mean", m=2, random_state=0).interval()]
        [22, 29]
        """
        method = str(method).lower()
        check_choice(method, "method", ("auto", "bca", "percentile", "basic"))
        if not 0 < (level := float(as_proportions(level, "level"))) < 1:
            raise ValueError(f"level must be above 0 and under 1, such as 0.95: got {level}")
        units = count_units(self._resampling)
        if len(self.replicates) == 1:
            raise NoIntervalError(
                "One resample gives no interval: raise n_resamples to 1000 or more"
            )
        if method == "auto":
            self._check_auto(level)
        elif isinstance(self._resampling.sampler, samplers.Balanced):
            raise NoIntervalError(
                "Balanced resamples do not vary around the whole sample's statistic, so they give "
                "no interval for it. Leave out method, or use the stratified sampler."
            )
        ends = np.empty((*np.shape(self.statistic), 2))
        for at in np.ndindex(ends.shape[:-1]):
            ends[at] = self._ends(at, level, method, units)
        return Interval(unwrap_scalar(ends[..., 0]), unwrap_scalar(ends[..., 1]))

    def _check_auto(self, level: float) -> None:
        """Refuse what the default interval cannot cover."""
        if not isinstance(self._aggregator, _AVERAGES):
            steps = np.linspace(1, 2, len(self.replicates))
            if not 1.05 <= self._aggregator(steps) <= 1.95:
                raise NoIntervalError(
                    "This aggregate is not a kind of average, so its estimate has no interval. "
                    "For one of the whole sample's statistic, pass method='bca'."
                )
        elif self._estimates_the_statistic:
            for q in self._compute.quantile_levels:
                check_tail(self._resampling.n_rows, q, level)

    def _ends(self, at: tuple[Any, ...], level: float, method: str, units: Units) -> Floats:
        """The interval of one element of the statistic."""
        replicates, statistic = self.replicates[:, *at], float(np.asarray(self.statistic)[at])
        if method == "bca":
            return bca_ends(replicates, statistic, level, units, self._influence[:, *at])
        if method != "auto":
            ends = percentile_ends(replicates, statistic, level, units)
            return ends if method == "percentile" else 2 * statistic - ends[::-1]
        if self._estimates_the_statistic:
            ends = expanded_bca_ends(replicates, statistic, level, units, self._influence[:, *at])
        else:
            ends = aggregate_ends(replicates, self._aggregator, level, units, self._resampling)
        estimate = np.asarray(self.estimate)[at]
        return ends.clip([self._compute.lower_bound, estimate], [estimate, np.inf])

    @cached_property
    def _estimates_the_statistic(self) -> bool:
        """Whether the estimate and the whole sample's statistic aim at the same true value."""
        sampler = self._resampling.sampler
        if isinstance(sampler, samplers.Balanced) or not isinstance(self._aggregator, _AVERAGES):
            return False
        if self.m < sampler.default_size(self._resampling.population):
            return False
        lowest, highest = self.replicates.min(axis=0), self.replicates.max(axis=0)
        if np.any((self.statistic < lowest) | (self.statistic > highest)):
            return False  # Resampling changes what it measures, as for a count of distinct values.
        shuffles = isinstance(sampler, samplers.Bootstrap | samplers.Subsample)
        if isinstance(self._compute, NamedStatistic) or not shuffles:
            return True
        # A function of the rows' order, such as the mean of the first three, or a random one, has
        # no one value on the whole sample.
        n_rows, groups = self._resampling.n_rows, self._resampling.group_of_row
        orders = Resampling(samplers.Subsample(), n_rows, self.n, seed=0, groups=groups)
        shuffled = self._compute(orders.draws(range(5)))
        return not np.any(_standard_deviation(shuffled) > 0.1 * self.replicate_std)

    @cached_property
    def _influence(self) -> Floats:
        return leave_out_influence(self._compute, self._threads, self._resampling)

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


def _standard_deviation(values: Floats) -> Any:
    if len(values) == 1:
        return unwrap_scalar(np.full(values.shape[1:], np.nan))
    with np.errstate(invalid="ignore"):
        deviations = values - values[0]
        scale = np.abs(deviations).max(axis=0)  # keeps the squares finite
        return unwrap_scalar(scale * (deviations / np.where(scale, scale, 1)).std(axis=0, ddof=1))
