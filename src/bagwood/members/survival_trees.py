"""Trees that are grown on log-rank scores, and predict curves from their leaves' training rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..bagging import Aggregator, OutOfBag, Threads, count_threads
from ..tasks import Survival, TrainingData
from ..uncertainty.leaf_curves import MEDIAN
from ..uncertainty.survival_curves import LeafTimes
from .base import Floats, Members, Plan
from .trees import TreeRecipe, Trees, check_memory


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalTrees(Trees):
    """Together they predict the task's outputs. One alone, or a slice, predicts log-rank scores."""

    task: Survival
    leaf_times: LeafTimes

    def predict(
        self, table: Any, aggregator: Aggregator, n_jobs: int | None, **params: Any
    ) -> Floats:
        return np.delete(self.curves(table, self.task.scored_times, n_jobs), MEDIAN, axis=1)

    def curves(self, table: Any, times: Floats, n_jobs: int | None, hazard: bool = False) -> Floats:
        """Each row's risk, median, and survival or cumulative hazard at the ascending times."""
        threads = Threads(count_threads(n_jobs))
        return self.leaf_times.curves(self.forest, table, times, threads, hazard)


@dataclass(frozen=True)
class SurvivalRecipe(TreeRecipe):
    """A regression forest on the task's log-rank scores, and an index of its leaves."""

    kind: ClassVar[type[Members]] = SurvivalTrees

    def fit(self, data: TrainingData, plan: Plan) -> tuple[Members, OutOfBag | None]:
        trees, oob = super().fit(data, plan)
        forest, task, threads = trees.forest, data.task, Threads(count_threads(plan.n_jobs))
        assert forest is not None
        assert isinstance(task, Survival)
        check_memory(len(forest), LeafTimes.bytes_per_tree(forest, data.n_rows))
        kept, rows = LeafTimes.of(forest, data.X, data.target, data.weights, threads)
        if oob is not None:
            times = task.scored_times
            found = kept.curves_out_of_bag(forest, data.X, rows, times, plan.resampling, threads)
            outputs = np.delete(found, MEDIAN, axis=1)  # The curve stays that of the scores.
            oob = replace(oob, predictions=outputs, counts=oob.counts * ~np.isnan(outputs[:, 0]))
        return SurvivalTrees(forest, task=task, leaf_times=kept), oob
