"""Isolation trees as members."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from ..bagging import Threads, count_threads, fit_ensemble
from ..data import Schema
from ..tasks import Task, TrainingData
from ..trees import Forest
from ..trees.isolating import IsolationLearner
from .base import Members, Plan, count_features
from .trees import Trees, check_memory

_BYTES_PER_ROW = 34  # At most: a leaf, a split, and the leaf's notes.
_FEW_ROWS, _FEW_OF_THE_ROWS = 20, 0.05


@dataclass(frozen=True)
class IsolationRecipe:
    """Trees that are each given `m` rows and `max_features` of the inputs, and cut at random."""

    kind: ClassVar[type[Members]] = Trees

    m: int
    max_features: Any

    def fit(self, data: TrainingData, plan: Plan) -> tuple[Members, None]:
        check_memory(plan.n_members - len(plan.earlier or ()), _BYTES_PER_ROW * self.m)
        forest, _ = fit_ensemble(
            self.learner(data),
            plan.resampling,
            plan.n_members,
            executor=Threads(count_threads(plan.n_jobs)),
            fitted=plan.earlier and plan.earlier.forest,
            unit=Trees.unit,
        )
        return Trees(forest), None

    def learner(self, data: TrainingData, n_threads: int = 1) -> IsolationLearner:
        schema = data.schema
        size = count_features(self.max_features, len(schema.kinds))
        rows, unused = weighed_rows(data), free_text_inputs(schema)
        return IsolationLearner(data.X, schema.n_levels, rows, self.m, size, unused)

    def members(self, joined: Forest, task: Task) -> Members:
        return Trees(joined)


def weighed_rows(data: TrainingData) -> Any:
    """An index of the rows that have any weight."""
    return slice(None) if data.weights is None else data.weights > 0


def free_text_inputs(schema: Schema) -> list[int]:
    """The categories in which it is ordinary to be unique, such as identifiers and remarks."""

    def is_free(counts: tuple[int, ...]) -> bool:
        return counts.count(1) >= max(_FEW_ROWS, len(counts) / 2, _FEW_OF_THE_ROWS * sum(counts))

    return [
        j for j, counts in schema.level_counts.items() if schema.n_levels[j] and is_free(counts)
    ]
