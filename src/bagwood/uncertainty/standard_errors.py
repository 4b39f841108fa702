"""Standard errors of predictions: how far they would move under another training set.

The variance of a prediction is a share of the variance among the members. `Jackknife` estimates
that share without bias, but for a forest it is a few percent, and the noise of the estimate is as
large. So each estimate is weighed against what is typical. Nothing is pooled over the rows that
are predicted, so a row gets the same answer in any company.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._messages import Parameter, message
from ..bagging import Aggregator, Resampling, Sampler, aggregators, map_row_blocks, samplers
from .jackknife import Jackknife, score_variance
from .validation import Floats

_SAMPLERS = (
    samplers.Bootstrap,
    samplers.Stratified,
    samplers.Balanced,
    samplers.Subsample,
    samplers.Bayesian,
    samplers.Everything,  # Refused later, for a better reason.
)
_FEWEST_MEMBERS = 50
_MOST_NOISE = 3.1  # In typical shares.
_LEAST_SHARE = 0.2  # The prior starts at this much of the typical share, or of the noise.
_PRIOR_TAIL = 1 / 3  # It is Pareto's distribution with this index: wide, as a linear model has 1.
_GRID = (np.arange(32)[:, None] + 0.5) / 32


def check_method(sampler: Sampler, aggregator: Aggregator) -> None:
    """Refuse a model for which the jackknife does not hold."""
    if type(aggregator) not in (aggregators.Mean, aggregators.Vote):
        raise ValueError(
            message(
                "Standard errors hold for a mean or a vote of the members, and this model "
                "combines them in another way. Fit it with {aggregate='mean'}."
            )
        )
    if type(sampler) not in _SAMPLERS:
        raise ValueError(
            message(
                "Standard errors need rows that are drawn one by one, and that vary between "
                "bags. This sampler does not promise that. Fit with "
                "{sampler='bootstrap'}, and tie related rows together with {groups}."
            )
        )


@dataclass(frozen=True, eq=False)
class StandardErrors:
    """What a model needs for its standard errors: the jackknife, and where the prior starts."""

    jackknife: Jackknife
    least_share: float

    @classmethod
    def of(
        cls, resampling: Resampling, n_members: int, max_features: int, n_features: int
    ) -> StandardErrors:
        """For members that choose among `max_features` of the inputs."""
        _check_draws(resampling, n_members)
        jackknife = Jackknife.of(resampling, n_members)
        # The more of the members' variance is down to the inputs drawn, the less is to the rows.
        by_inputs = np.clip(7 * math.sqrt(max_features) / n_features, 1 / 3, 3)
        typical = _typical_share(resampling, jackknife.presence) * by_inputs
        return cls(jackknife, _LEAST_SHARE * min(typical, jackknife.noise * by_inputs))

    def predict(
        self,
        predict_members: Callable[[slice], Floats],
        shape: tuple[int, int, int],
        aggregator: Aggregator,
        n_jobs: int | None,
    ) -> Floats:
        """Rows by outputs, given blocks of rows of an array of members by rows by outputs."""

        def on_block(rows: slice) -> Floats:
            values = predict_members(rows)
            if isinstance(aggregator, aggregators.Vote):
                values = 1.0 * (values.argmax(axis=2)[..., None] == np.arange(shape[2]))
            return self._of_mean(values.reshape(len(values), -1)).reshape(values.shape[1:])

        return map_row_blocks(on_block, shape, n_jobs)

    def _of_mean(self, values: Floats) -> Floats:
        """The standard error of each column's mean."""
        n_members, errors = len(values), np.ptp(values, axis=0)
        varies = errors > 0
        # In units of their range, so that no square leaves the range of floats.
        deviations = np.compress(varies, values, axis=1) / errors[varies]
        deviations -= deviations.mean(axis=0)
        squares = np.einsum("ij,ij->j", deviations, deviations)
        share = self._expected(self.jackknife.share(deviations / np.sqrt(squares)))
        # Another fit would also draw other members, which adds the variance of their mean.
        errors[varies] *= np.sqrt((share + 1 / n_members) * squares / (n_members - 1))
        return np.asarray(errors)

    def _expected(self, estimates: Floats) -> Floats:
        """The posterior mean of each share, which is positive whatever its estimate."""
        noise = self.jackknife.noise
        if not noise:  # Every bag is the same, as when each stratum has one row.
            return np.zeros_like(estimates)
        nearest = np.maximum(estimates, self.least_share)
        low, high = np.maximum(nearest - 4 * noise, self.least_share), nearest + 4 * noise
        shares = low * (high / low) ** _GRID
        surprise = ((shares - estimates) ** 2 - (nearest - estimates) ** 2) / (2 * noise**2)
        weights = np.exp(-surprise) / shares**_PRIOR_TAIL
        return np.asarray(np.average(shares, 0, weights))


def _check_draws(resampling: Resampling, n_members: int) -> None:
    """Refuse draws that say too little of how the rows matter."""
    if not (resampling.sampler.replaces or resampling.leaves_rows_out):
        raise ValueError(
            message(
                "Standard errors come from how the members' rows differ, but here every member "
                "sees every row. Fit with {bootstrap=True}."
            )
        )
    n_units = resampling.population.size
    if n_units < 2:
        raise ValueError("Standard errors need at least two training rows of positive weight.")
    typical = _typical_share(resampling, resampling.m / n_units)
    needed = math.sqrt(2 * n_units) * score_variance(resampling) / (_MOST_NOISE * typical)
    needed = _FEWEST_MEMBERS * math.ceil(needed / _FEWEST_MEMBERS)
    if n_members < needed:
        template = (
            "Standard errors need at least {:,} members for these training data, and this model "
            "has {:,}. With fewer, chance in the draws hides how the rows matter. Fit it with {}."
        )
        raise ValueError(message(template, needed, n_members, Parameter("n_estimators", needed)))


def _typical_share(resampling: Resampling, presence: float) -> float:
    """What simulations show for a forest on ten inputs. It falls slowly as the bags grow."""
    return 0.2 * min(presence, 1) / math.pow(min(resampling.m, resampling.population.size), 0.25)
