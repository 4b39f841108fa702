"""One tree on all rows, which cross-validation may prune."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..bagging import Draws, RowLists, Threads, count_threads
from ..tasks import MultiClassification, Task, TrainingData
from ..trees import Forest
from .base import Floats, Members, Plan
from .pruning import prune_by_cross_validation
from .trees import TreeRecipe, Trees


@dataclass(frozen=True)
class SingleTreeRecipe(TreeRecipe):
    """A forest of one. Given a `pruning_loss`, it is the subtree with the least of that."""

    pruning_loss: str | None = None

    def fit(self, data: TrainingData, plan: Plan) -> tuple[Members, None]:
        resampling, threads = plan.resampling, Threads(count_threads(plan.n_jobs))
        learner, seeds = self.learner(data, threads.n_workers), resampling.draws(range(1)).seeds
        weights = np.ones(data.n_rows) if resampling.weights is None else resampling.weights
        if not 1e-15 < weights.max() < 1e15:  # In such a unit, pruning's sums could overflow.
            weights = weights / weights.max()

        def grow(weights: Floats) -> Forest:
            rows = np.flatnonzero(weights)
            drawn = RowLists.join([rows])
            return learner.fit(Draws(range(1), seeds, data.n_rows, drawn, weights[rows]))

        if self.pruning_loss is None:
            return Trees(next(threads.map(grow, [weights]))), None
        loss, seed = pruning_loss(self.pruning_loss, data.task), resampling.seed
        return Trees(*prune_by_cross_validation(grow, data, weights, loss, seed, threads)), None


def pruning_loss(chosen: str, task: Task) -> str:
    """The loss that was chosen, unless the tree learns indicators of classes."""
    return "squared_error" if isinstance(task, MultiClassification) else chosen
