"""Copies of an outside learner as members: the workers that fit them, and how they predict."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._messages import Parameter, message
from ..bagging import (
    Aggregator,
    Executor,
    OutOfBag,
    Outputs,
    Processes,
    RowLists,
    Threads,
    aggregators,
    count_threads,
    fit_ensemble,
    map_row_blocks,
)
from ..bagging.executors import plugged_in
from ..data import Schema, pick_columns, read_any
from ..tasks import Task, TrainingData
from ..tasks.class_weights import look_up
from .base import Floats, Inputs, Members, Plan, count_features
from .configuration import Configured
from .outside_learner import Member, OutsideLearner, predict_block, predict_lists
from .tables import aligned, as_indexable, schema_and_hashes, take, take_parameters

_SECONDS_WORTH_PROCESSES = 4.0  # Starting them takes about a second, mostly for imports.
_SECONDS_WORTH_THREADS = 3e-3  # Members that predict faster only contend for the GIL.
_CELLS_PER_BLOCK = 2**23  # Large, because each member is called once for each block.
_FEW_COLUMNS = 32  # Up to here, NumPy's loops along a row are too short to run at speed.


@dataclass(frozen=True, eq=False)
class Learners:
    """Fitted copies of an outside learner."""

    unit: ClassVar[str] = "members"
    encodes: ClassVar[bool] = False
    forest: ClassVar[None] = None
    pruning_path: ClassVar[None] = None

    learners: list[Member]
    task: Task

    def __len__(self) -> int:
        return len(self.learners)

    def __getitem__(self, members: slice) -> Learners:
        return Learners(self.learners[members], self.task)

    @staticmethod
    def read(X: Any, schema: Schema | None, categorical: Any = "auto") -> Inputs:
        table = as_indexable(X) if schema is None else aligned(schema, X)
        found, hashes = schema_and_hashes(table)
        return schema or found, table, hashes

    @staticmethod
    def encode(X: Any, schema: Schema) -> Any:
        return aligned(schema, X)

    def predict(
        self, table: Any, aggregator: Aggregator, n_jobs: int | None, **params: Any
    ) -> Floats:
        ask = partial(Member.outputs, task=self.task)
        return self.aggregate(ask, table, aggregator, n_jobs, params)

    def features_read(self, n_features: int) -> list[NDArray[np.intp]]:
        everything = np.arange(n_features)
        return [everything if each.features is None else each.features for each in self.learners]

    def predict_lists(self, table: Any, lists: RowLists) -> Outputs:
        return predict_lists(self.learners, self.task, table, lists)

    def predict_each(self, table: Any, rows: slice, n_jobs: int | None = 1) -> Floats:
        block = table if rows == slice(None) else take(table, rows)
        return predict_block(self.learners, self.task, block)

    def aggregate(
        self,
        ask: Callable[..., Floats],
        table: Any,
        aggregator: Aggregator,
        n_jobs: int | None,
        params: Mapping[str, Any],
    ) -> Floats:
        """Aggregate ``ask(member, X=rows, params=params)`` over the members."""
        n_rows = table.shape[0]

        def on_block(rows: slice) -> Floats:
            block = table if rows.stop - rows.start >= n_rows else take(table, rows)
            if isinstance(block, np.ndarray) and block.shape[1] <= _FEW_COLUMNS:
                block = np.asfortranarray(block)
            answer = partial(ask, X=block, params=take_parameters(params, rows, n_rows))
            started = time.perf_counter()
            first = answer(self.learners[0])
            if time.perf_counter() - started > _SECONDS_WORTH_THREADS:
                others = Threads(count_threads(n_jobs)).map(Configured(answer), self.learners[1:])
            else:
                others = map(answer, self.learners[1:])
            if type(aggregator) is aggregators.Mean:  # The same bits, without holding them all.
                return sum(others, first) / len(self)
            return aggregator([first, *others])

        shape = len(self), n_rows, self.task.n_outputs
        return map_row_blocks(on_block, shape, 1, _CELLS_PER_BLOCK)


@dataclass(frozen=True, eq=False)
class LearnerRecipe:
    """How copies of an outside learner are fitted.

    Attributes
    ----------
    estimator, max_features, bootstrap_features, categorical_features
        As `BaggingClassifier` describes them.
    takes_one_class : bool
        Whether the estimator can be fitted to a bag that holds one class only.
    suits_threads : bool
        Whether it releases the GIL for most of a fit.
    fit_params : dict
        Further arguments of its ``fit``.
    """

    kind: ClassVar[type[Members]] = Learners

    estimator: Any
    max_features: float
    bootstrap_features: bool
    categorical_features: Any
    takes_one_class: bool
    suits_threads: bool
    fit_params: Mapping[str, Any] = field(default_factory=dict)

    def fit(self, data: TrainingData, plan: Plan) -> tuple[Members, OutOfBag | None]:
        learner, fitted = self.learner(data), [*plan.earlier.learners] if plan.earlier else []
        n_workers = count_threads(plan.n_jobs)
        executor: Executor = Threads(1)
        if n_workers > 1 and self.suits_threads:
            executor = Threads(n_workers)
        elif n_workers > 1 and (plan.n_jobs is not None or plugged_in.get()):
            executor = Processes(n_workers)
        elif n_workers > 1 and len(fitted) < plan.n_members:
            # Nobody asked for processes, so the next member's time decides whether they pay.
            started = time.perf_counter()
            fitted += learner.fit(plan.resampling.draws(range(len(fitted), len(fitted) + 1)))
            seconds = (time.perf_counter() - started) * (plan.n_members - len(fitted))
            if seconds > _SECONDS_WORTH_PROCESSES:
                executor = Processes(n_workers)
        joined, oob = fit_ensemble(
            learner,
            plan.resampling,
            plan.n_members,
            executor=executor,
            truth=plan.truth,
            aggregator=plan.aggregator,
            fitted=fitted,
        )
        return self.members(joined, data.task), oob

    def learner(self, data: TrainingData, n_threads: int = 1) -> OutsideLearner:
        n_columns = data.X.shape[1]
        if isinstance(self.max_features, Integral) and self.max_features > n_columns:
            given = Parameter("max_features", self.max_features)
            template = "{} is more than {X} has ({:,}). Lower it."
            raise ValueError(message(template, given, n_columns))
        return OutsideLearner(
            estimator=_with_class_numbers(self.estimator, data.task),
            X=data.X,
            y=data.target[:, 0] if data.task.n_columns == 1 else data.target,
            task=data.task,
            n_features=count_features(self.max_features, n_columns),
            replace_features=self.bootstrap_features,
            categorical=self._categorical_mask(data.X),
            fit_params=self.fit_params,
            takes_one_class=self.takes_one_class,
        )

    def members(self, joined: list[Member], task: Task) -> Members:
        return Learners(joined, task)

    def _categorical_mask(self, X: Any) -> NDArray[np.bool_] | None:
        if isinstance(self.categorical_features, str):
            return None
        if not hasattr(self.estimator, "categorical_features"):
            raise ValueError(
                f"categorical_features means nothing to {type(self.estimator).__name__}. Leave it "
                "at 'auto', and encode those columns in a Pipeline."
            )
        chosen = pick_columns(self.categorical_features, read_any(take(X, slice(1))))
        return np.isin(np.arange(X.shape[1]), list(chosen))


def _with_class_numbers(estimator: Any, task: Task) -> Any:
    """The estimator with any class weights keyed as its members will see the classes."""
    renamed = {
        name: dict(enumerate(look_up(value, task.classes[0]).tolist()))
        for name, value in estimator.get_params().items()
        if task.classes and name.endswith("class_weight") and isinstance(value, dict)
    }
    return clone(estimator).set_params(**renamed) if renamed else estimator
