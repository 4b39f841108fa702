"""bagwood's own trees as members, grown from one ranked table."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .._memory import available_memory
from .._messages import message
from ..bagging import (
    Aggregator,
    Draws,
    OutOfBag,
    Outputs,
    RowLists,
    Threads,
    count_threads,
    fit_ensemble,
    map_row_blocks,
)
from ..bagging.aggregators import Mean, Vote
from ..data import Schema, hash_rows
from ..data.sparse import take_rows
from ..tasks import MultiClassification, Task, TrainingData
from ..tasks.class_weights import balance
from ..trees import Forest, Growth, TrainingSet, TreeLearner
from .base import Floats, Inputs, Members, Plan, count_features
from .constraints import read_directions
from .pruning import PruningPath

_BYTES_PER_TREE = 96  # A root, and the bookkeeping of any tree.
_SECONDS_PER_THREAD = 6e-4  # Its working space, and Python's part of the batches that it adds.


@dataclass(frozen=True, eq=False)
class Trees:
    """Fitted trees, and the pruning path of a single one that cross-validation pruned."""

    unit: ClassVar[str] = "trees"
    encodes: ClassVar[bool] = True
    learners: ClassVar[tuple[()]] = ()

    forest: Forest
    pruning_path: PruningPath | None = None

    def __len__(self) -> int:
        return len(self.forest)

    def __getitem__(self, members: slice) -> Trees:
        return Trees(self.forest[members])

    @staticmethod
    def read(X: Any, schema: Schema | None, categorical: Any = "auto") -> Inputs:
        if schema is None:
            schema, matrix = Schema.learn_and_encode(X, categorical)
        elif not (matrix := schema.encode(X)).shape[0]:
            raise ValueError("X has no rows. Check the filter or selection that made it.")
        return schema, matrix, hash_rows(matrix)

    @staticmethod
    def encode(X: Any, schema: Schema) -> Any:
        return schema.encode(X)

    def predict(
        self, table: Any, aggregator: Aggregator, n_jobs: int | None, **params: Any
    ) -> Floats:
        if params:
            raise TypeError(f"Trees take no argument {next(iter(params))!r} when they predict.")
        if type(aggregator) is Mean:
            return self.forest.predict(table, n_jobs)
        if type(aggregator) is Vote:
            return self.forest.predict(table, n_jobs, votes=True)
        shape = len(self), table.shape[0], self.forest.n_outputs
        return map_row_blocks(
            lambda rows: aggregator(self.predict_each(table, rows)), shape, n_jobs
        )

    def features_read(self, n_features: int) -> list[NDArray[np.intp]]:
        return [np.arange(n_features)] * len(self)

    def predict_lists(self, table: Any, lists: RowLists) -> Outputs:
        return self.forest.predict_lists(table, lists)

    def predict_each(self, table: Any, rows: slice, n_jobs: int | None = 1) -> Floats:
        return self.forest.predict_members(take_rows(table, rows), n_jobs)


@dataclass(frozen=True)
class TreeRecipe:
    """How the trees of a forest are grown.

    Attributes
    ----------
    growth : Growth
        As the user gave it: sizes may still be shares of the rows or of the inputs.
    balances_bags : bool
        Whether each class gets the same weight in each bag.
    """

    kind: ClassVar[type[Members]] = Trees

    growth: Growth
    balances_bags: bool = False

    def fit(self, data: TrainingData, plan: Plan) -> tuple[Members, OutOfBag | None]:
        check_memory(plan.n_members - len(plan.earlier or ()), _BYTES_PER_TREE)
        learner = self.learner(data, count_threads(plan.n_jobs))
        seconds = plan.n_members * _seconds_per_tree(learner)
        threads = Threads.for_work(plan.n_jobs, seconds, _SECONDS_PER_THREAD)
        learner.size_batches(threads.n_workers)
        largest = data.n_rows * (40 + 8 * data.task.n_outputs)

        def check_room(n_new: int) -> None:
            if not _fits(n_new * largest):  # Only a tree can tell how large they will really be.
                tree = next(Threads(1).map(learner.fit, [plan.resampling.draws(range(1))]))
                check_memory(n_new, tree.nbytes)

        forest, oob = fit_ensemble(
            learner,
            plan.resampling,
            plan.n_members,
            executor=threads,
            truth=plan.truth,
            aggregator=plan.aggregator,
            fitted=plan.earlier and plan.earlier.forest,
            unit=Trees.unit,
            check_room=check_room,
        )
        return Trees(forest), oob

    def learner(self, data: TrainingData, n_threads: int = 1) -> TreeLearner:
        growth, truth = self._growth_on(data), data.truth
        if "ranked" not in data.cache:  # Once for all fits that share the data.
            levels = data.schema.n_levels
            data.cache["ranked"] = TrainingSet(data.X, levels, truth.y, truth.n_classes, n_threads)
        if self.balances_bags:
            return _BalancingLearner(data.cache["ranked"], growth, data.target)
        return TreeLearner(data.cache["ranked"], growth)

    def members(self, joined: Forest, task: Task) -> Members:
        return Trees(joined)

    def _growth_on(self, data: TrainingData) -> Growth:
        """The options as the grower takes them: with counts in place of shares."""
        growth, n_features = self.growth, len(data.schema.kinds)
        directions = read_directions(growth.monotonic_cst, data.schema, data.task)
        if directions and growth.n_combined > 1:
            raise ValueError(
                "A split on a combination of inputs cannot keep monotonic_cst. Set n_combined=1."
            )
        if isinstance(data.task, MultiClassification):
            growth = self._on_indicators(data.task)
        return replace(
            growth,
            monotonic_cst=directions,
            max_features=count_features(growth.max_features, n_features),
            n_combined=min(growth.n_combined, n_features),
            min_samples_split=max(2, _count_rows(growth.min_samples_split, data.n_rows)),
            min_samples_leaf=_count_rows(growth.min_samples_leaf, data.n_rows),
        )

    def _on_indicators(self, task: Task) -> Growth:
        growth = self.growth
        if growth.output_noise:
            raise ValueError(
                "Several outputs of classes take no output_noise. For that, use scikit-learn's "
                "MultiOutputClassifier."
            )
        # The indicators' impurity is averaged over all classes, and the user's over the columns.
        scale = task.n_columns / task.n_outputs
        return replace(
            growth,
            criterion="squared_error" if growth.criterion == "gini" else "indicator_entropy",
            min_impurity_decrease=growth.min_impurity_decrease * scale,
            ccp_alpha=growth.ccp_alpha * scale,
        )


class _BalancingLearner(TreeLearner):
    """Gives each class the same weight in each bag."""

    def __init__(self, training: TrainingSet, growth: Growth, target: NDArray[Any]) -> None:
        super().__init__(training, growth)
        self.target = target

    def fit(self, draws: Draws) -> Forest:
        target = self.target[draws.drawn.rows]
        weights = np.ones(len(target)) if draws.weights is None else draws.weights.copy()
        for bag in map(draws.drawn.span, range(len(draws))):
            factors = [balance(codes, weights[bag])[codes] for codes in target[bag].T]
            weights[bag] *= np.prod(factors, axis=0)
        return super().fit(replace(draws, weights=weights))


def _seconds_per_tree(learner: TreeLearner) -> float:
    """A guess, which may be ten times off: the number of threads follows only its root."""
    growth, training = learner.growth, learner.training
    passes = (2 + growth.max_features * growth.n_combined) * (1 + training.n_targets)
    return 6e-9 * len(training.y) * passes


def check_memory(n_trees: int, bytes_each: int) -> None:
    """Refuse trees that this machine could not hold."""
    if not _fits(needed := int(n_trees) * bytes_each):
        template = (
            "{:,} trees would take {:,.1f} GB or more, and {:,.1f} GB are free. Lower "
            "{n_estimators} or {max_samples}, or raise {min_samples_leaf}."
        )
        raise MemoryError(message(template, n_trees, needed / 1e9, available_memory() / 1e9))


def _fits(n_bytes: int) -> bool:
    return n_bytes < 2**28 or n_bytes < available_memory()


def _count_rows(size: float, n_rows: int) -> int:
    """How many rows a count, or a share of `n_rows`, stands for."""
    return int(size) if isinstance(size, Integral) else math.ceil(size * n_rows)
