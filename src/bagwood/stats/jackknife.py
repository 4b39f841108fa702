"""Each unit's influence on a statistic or on its aggregate, and what intervals learn from it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..bagging import Draws, Resampling, RowLists, samplers
from .arguments import Floats
from .replicates import BatchStatistic, batch_size, replicate
from .units import number_units

# More units than this are left out in random folds, which keeps the cost linear.
_MOST_FOLDS = 1000


class LeaveOut(Resampling):
    """Draw ``b`` is the sample without fold ``b`` of the units: rows, groups or blocks."""

    def __init__(self, original: Resampling) -> None:
        super().__init__(samplers.Everything(), original.n_rows, seed=original.seed)
        units = number_units(original.sampler, self.n_rows, original.group_of_row)
        n_units = int(units.max()) + 1
        self.n_folds = min(n_units, _MOST_FOLDS)
        if n_units > _MOST_FOLDS:
            units = (np.random.default_rng(self.seed).permutation(n_units) % _MOST_FOLDS)[units]
        self._fold_of_row = units.astype(np.int16)

    def draws(self, members: range) -> Draws:
        """All rows, in order, but for one fold each."""
        in_fold = self._fold_of_row == np.array(members, np.int16)[:, None]
        nothing = RowLists.join(np.empty((len(members), 0)))
        folds = Draws(
            members, np.zeros(len(members), np.uint64), self.n_rows, nothing, barred=in_fold
        )
        return replace(folds, drawn=folds.held_out, barred=None)


def leave_out_influence(statistic: BatchStatistic, threads: int, original: Resampling) -> Floats:
    """How far each fold of units pulls the statistic: folds by the statistic's own shape."""
    folds = LeaveOut(original)
    try:
        values = replicate(statistic, threads, folds, folds.n_folds)
    except ValueError as error:
        error.add_note("That resample is one of the jackknife's: the sample less one part of it.")
        raise
    with np.errstate(invalid="ignore"):
        return np.asarray((values - values[0]).mean(axis=0) - (values - values[0]))


class InfinitesimalJackknife(NamedTuple):
    """How the mean of some terms, one for each resample, depends on the sample.

    Attributes
    ----------
    influence : array
        How far each unit pulls it.
    variance : float
        Its variance from sample to sample, if there were no end of resamples.
    variance_error : float
        The standard error of that variance, from seed to seed.
    """

    influence: Floats
    variance: float
    variance_error: float


def has_plain_counts(resampling: Resampling) -> bool:
    """Whether units are drawn whole and one by one, as the infinitesimal jackknife needs."""
    if isinstance(resampling.sampler, samplers.Stratified):
        return resampling.group_of_row is None  # It drops and repeats rows within groups.
    return isinstance(
        resampling.sampler, samplers.Bootstrap | samplers.Subsample | samplers.Bayesian
    )


def infinitesimal_jackknife(resampling: Resampling, terms: Floats) -> InfinitesimalJackknife:
    """A unit's influence is the covariance of its count in a resample with the resample's term.

    The terms have mean 0 and variance 1. The draws are made again, but no statistic is computed.
    """
    n_resamples, n_rows = len(terms), resampling.n_rows
    totals, step = np.zeros(n_rows), batch_size(resampling)
    for start in range(0, n_resamples, step):
        draws = resampling.draws(range(start, min(start + step, n_resamples)))
        of_draws = terms[start : start + step].repeat(np.diff(draws.drawn.starts))
        if draws.weights is not None:
            of_draws *= draws.weights
        np.add.at(totals, draws.drawn.rows, of_draws)
    if resampling.group_of_row is not None:  # Each row of a group has the group's total.
        totals = totals[np.unique(resampling.group_of_row, return_index=True)[1]]
    count_variances, dispersion = _count_variances(resampling)
    influence = totals / (n_resamples * dispersion)
    # Chance alone gives each covariance this variance, which the sum of squares must lose.
    noise = count_variances / (n_resamples * dispersion**2)
    variance = float((influence**2).sum() - noise.sum())
    return InfinitesimalJackknife(influence, variance, math.sqrt(2 * (noise**2).sum()))


def _count_variances(resampling: Resampling) -> tuple[Floats, float]:
    """The variance of each unit's count, and its ratio to what drawing with replacement gives."""
    sampler, population, m = resampling.sampler, resampling.population, resampling.m
    n, drawn, dispersion = np.full(population.size, population.size), np.array(m), 1.0
    if isinstance(sampler, samplers.Stratified):
        strata = np.asarray(population.strata)
        n, drawn = np.bincount(strata)[strata], sampler.sizes(population, m)[strata]
    elif isinstance(sampler, samplers.Subsample):
        dispersion = (population.size - m) / (population.size - 1)
    elif isinstance(sampler, samplers.Bayesian):
        dispersion = m / (m + 1)
    return dispersion * drawn / n * (1 - 1 / n), dispersion


def acceleration(influence: Floats) -> float:
    """BCa's measure of skewness: a sixth of that of the sum of the units' influence."""
    return _power_ratio(influence, 3) / 6


def tail_degrees_of_freedom(influence: Floats) -> float:
    """Satterthwaite's: as many as the units if their influence is normal, 2 if one has it all.

    A variance that rests on a few large groups, or a few far values, is that much less sure.
    """
    unevenness = _power_ratio(influence, 4) - 1 / len(influence)
    return 2 / unevenness if unevenness > 0 else math.inf


def _power_ratio(values: Floats, power: int) -> float:
    """The sum of a power of the values, scaled to unit length; 0 if they have none, as on ties."""
    with np.errstate(all="ignore"):
        scaled = values / np.abs(values).max()
        ratio = float((scaled**power).sum() / (scaled**2).sum() ** (power / 2))
    return ratio if math.isfinite(ratio) else 0.0
