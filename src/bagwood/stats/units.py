"""How much a sample and its resamples can tell of an estimate's uncertainty.

A unit is what is drawn independently of the rest: a row, a group of rows, or a block of either.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bagging import Resampling, samplers

_FEWEST_BLOCKS = 5
_DRAWS_TRIED = 20
_MOST_LONE_DRAWS = 0.1  # the share of a resample that may come from strata of one unit


class NoIntervalError(ValueError):
    """The estimate stands, but its resamples cannot show how far it may be from the truth."""


class Units(NamedTuple):
    """What a way of resampling implies for an interval.

    Attributes
    ----------
    size : float
        The independent units in the sample. Groups of unequal size count for less.
    degrees_of_freedom : float
        That number, less one for each stratum.
    variance_ratio : float
        The variance of a mean of the whole sample over that of a mean of one resample.
    """

    size: float
    degrees_of_freedom: float
    variance_ratio: float


def number_units(
    sampler: samplers.Sampler, n_rows: int, groups: NDArray[np.intp] | None, blocks_each: int = 1
) -> NDArray[np.intp]:
    """Each row's unit: itself, its group or, under a block sampler, a run of so many blocks."""
    units = np.arange(n_rows) if groups is None else groups
    return units // (blocks_each * sampler.length) if isinstance(sampler, samplers.Block) else units


def count_units(resampling: Resampling) -> Units:
    """The sample's units. Refuses resamples that cannot show how an estimate varies."""
    m, n, sampler = resampling.m, resampling.population.size, resampling.sampler
    if n == 1:
        raise NoIntervalError(
            "One row gives no interval. If that row is your sample, pass it as one column: "
            "bag(np.ravel(data), ...)."
        )
    if isinstance(sampler, samplers.Block):
        return _count_blocks(sampler, m, n)
    if isinstance(sampler, samplers.Stratified):
        return _count_within_strata(sampler, resampling)
    count = n if resampling.group_of_row is None else _effective_groups(resampling.group_of_row)
    if _draws_with_replacement(resampling):
        # Dirichlet weights that sum to m vary as much as m + 1 draws do.
        return Units(count, count - 1, (m + isinstance(sampler, samplers.Bayesian)) / n)
    if m == n:
        raise NoIntervalError(
            "Without replacement, every resample of size m = n is the sample itself, and tells "
            "nothing of its uncertainty. Use a smaller m."
        )
    return Units(count, count - 1, m / n * (n - 1) / (n - m))


def _draws_with_replacement(resampling: Resampling) -> bool:
    """A user's sampler need not say so, but then some of its first draws repeat a row."""
    if isinstance(resampling.sampler, samplers.Bootstrap | samplers.Everything):
        return resampling.sampler.replaces
    return any(resampling.draws(range(i, i + 1)).counts.max() > 1 for i in range(_DRAWS_TRIED))


def _effective_groups(group_of_row: NDArray[np.intp]) -> float:
    """Kish's count: unequal groups tell as much as this many equal ones."""
    shares = np.bincount(group_of_row) / len(group_of_row)
    return max(1 / float((shares**2).sum()), 2)


def _count_blocks(sampler: samplers.Block, m: int, n: int) -> Units:
    if n < _FEWEST_BLOCKS * sampler.length:
        raise NoIntervalError(
            f"{n:,} rows or groups hold fewer than {_FEWEST_BLOCKS} blocks of {sampler.length:,}, "
            f"too few for an interval. Use blocks of at most {max(n // _FEWEST_BLOCKS, 1):,} if "
            "the dependence is over by then, or else a longer series."
        )
    if m < sampler.length:
        raise NoIntervalError(
            f"A resample of m = {m:,} is shorter than a block of {sampler.length:,}, so it hides "
            f"dependence that an interval must allow for. Use an m of at least {sampler.length:,}."
        )
    # A row of the stationary bootstrap lies in a block of twice the mean length, on average.
    count = n / (sampler.length * (2 if isinstance(sampler, samplers.Stationary) else 1))
    return Units(count, count - 1, m / n)


def _count_within_strata(sampler: samplers.Stratified, resampling: Resampling) -> Units:
    sizes = np.bincount(np.asarray(resampling.population.strata))
    # Each stratum's part in a resample. Groups are drawn in proportion, and rows balanced after.
    parts = drawn = sampler.sizes(resampling.population, resampling.m)
    if resampling.group_of_row is not None:
        drawn = samplers.Stratified().sizes(resampling.population, resampling.m)
    varies = sizes > 1
    if parts[~varies].sum() > _MOST_LONE_DRAWS * parts.sum():
        raise NoIntervalError(
            "A stratum of one row or group never varies, so the interval would be too narrow. "
            "Merge such strata, or draw resamples that are not stratified."
        )
    variances, freedoms = (parts**2 / sizes)[varies], sizes[varies] - 1  # of the parts of a mean
    shares = variances / variances.sum()
    freedom = 1 / float((shares**2 / freedoms).sum())  # Welch and Satterthwaite's
    size = freedom * float((shares * (1 + 1 / freedoms)).sum())
    return Units(size, freedom, float((parts**2 / sizes).sum() / (parts**2 / drawn).sum()))


def check_tail(n: int, q: float, level: float) -> None:
    """Refuse an outer quantile that may well lie beyond every row, where no resample reaches."""
    outer = max(q, 1 - q)
    if outer > 0.75 and outer**n > 1 - level:
        remedy = "Use a q between 0 and 1"
        if outer < 1:
            remedy = f"That takes at least {math.ceil(math.log(1 - level, outer)):,} rows"
        raise NoIntervalError(
            f"{n:,} rows are too few for a {100 * level:g}% interval of the {q:g} quantile, "
            f"which may lie beyond them all. {remedy}."
        )
