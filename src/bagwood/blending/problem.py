"""The training data as all parts of a blend see it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..bagging import Resampling
from ..tasks import TrainingData
from ..uncertainty.validation import effective_rows
from .scales import Array, Logits, Scale, Standardised

N_FOLDS = 80  # The additive model joins them into 16, the weights into 10, and boosting into 5.


@dataclass(frozen=True, eq=False)
class Problem:
    """What the parts are to predict, and which rows they hold out together.

    Attributes
    ----------
    X : array
        The encoded table.
    n_levels : array of int
        For each input the number of levels, or 0 if it is numeric.
    scale : Scale
    goal : array
        Rows by scores, in the order in which NumPy sums over few scores fastest.
    weights : array
        They add up to the number of independent rows of equal weight that would tell as much.
    prior : array
        The best constant scores. Parts predict departures from them.
    folds : array of int
        Each row's, below `N_FOLDS`.
    seed : int
    """

    X: Array
    n_levels: Array
    scale: Scale
    goal: Array
    weights: Array
    prior: Array
    folds: Array
    seed: int

    @classmethod
    def of(cls, data: TrainingData, resampling: Resampling) -> Problem:
        """For this data, with the weights, groups and seed of these draws."""
        weights = np.ones(data.n_rows) if resampling.weights is None else resampling.weights
        weights = weights / weights.max()
        units = (
            np.arange(data.n_rows) if resampling.group_of_row is None else resampling.group_of_row
        )
        values = data.target[:, 0] / (np.abs(data.target[:, 0]).max() or 1)
        weights *= effective_rows(values, weights, units) / weights.sum()
        n_classes = data.truth.n_classes
        scale = Logits(n_classes) if n_classes else Standardised.of(data.target, weights)
        goal, seed = np.asfortranarray(scale.goal(data.target)), resampling.seed
        folds = _deal_folds(values, weights, units, seed)
        levels = np.array(data.schema.n_levels)
        return cls(data.X, levels, scale, goal, weights, scale.constant(goal, weights), folds, seed)

    @property
    def is_constant(self) -> bool:
        """Whether all rows that count have one target, so that there is nothing to learn."""
        return not np.ptp(self.goal[self.weights > 0], axis=0).any()

    @property
    def prior_of_forests(self) -> Array:
        """The scores of a forest that predicts the prior's outputs."""
        return np.asarray(self.scale.scores(self.scale.outputs(self.prior[None]))[0])

    def loss(self, departures: Array) -> float:
        """The mean loss of the rows that have scores, given those less the prior."""
        losses = self.scale.losses(np.add(self.prior, departures, order="F"), self.goal)
        weights = np.where(np.isnan(losses), 0, self.weights)
        return float(np.nansum(losses * weights) / weights.sum()) if weights.any() else np.nan

    def sample(self, most_rows: int) -> Array:
        """The rows that have weight, or so many of them at random."""
        rows = np.flatnonzero(self.weights)
        if len(rows) <= most_rows:
            return rows
        return np.sort(np.random.default_rng(self.seed).choice(rows, most_rows, replace=False))


def _deal_folds(target: Array, weights: Array, units: Array, seed: int) -> Array:
    """Deal rows or groups out in the order of their targets, so that folds are alike.

    A stored blend's importances deal them again, so they must never change.
    """
    means = np.bincount(units, target) / np.bincount(units)
    ties = np.random.default_rng(seed).random(len(means))
    order = np.lexsort((ties, means, np.bincount(units, weights) == 0))
    return np.asarray(np.argsort(order)[units] % N_FOLDS, np.int8)
