"""Any scikit-learn estimator as a learner for the engine."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from ..bagging import Draws, Outputs, RowLists
from ..data import no_input_warnings
from ..tasks import Classification, Task
from ..tasks.task import Floats
from .tables import take, take_parameters


class Member(NamedTuple):
    """A fitted estimator, and the positions of its inputs; None stands for all, in order."""

    estimator: Any
    features: NDArray[np.intp] | None

    @no_input_warnings()  # A bag lacks levels by chance.
    def outputs(self, X: Any, task: Task, params: Mapping[str, Any]) -> Floats:
        """Rows by targets, or rows by all the ensemble's classes."""
        model, X = self.estimator, take(X, columns=self.features)
        if not isinstance(task, Classification):
            return np.asarray(model.predict(X, **params), np.float64).reshape(X.shape[0], -1)
        if isinstance(model, DummyClassifier) and len(model.classes_) == 1:
            params = {}  # They are meant for the learner that this stands in for.
        soft = hasattr(model, "predict_proba")
        if soft and np.array_equal(model.classes_, np.arange(task.n_outputs)):
            return np.asarray(model.predict_proba(X, **params), np.float64)
        shares = np.zeros((X.shape[0], task.n_outputs))
        if soft:
            shares[:, np.asarray(model.classes_, np.intp)] = model.predict_proba(X, **params)
        else:
            shares[np.arange(len(shares)), np.asarray(model.predict(X, **params), np.intp)] = 1
        return shares


def predict_block(members: list[Member], task: Task, X: Any) -> Floats:
    """All members' predictions for the same rows: members by rows by outputs."""
    return np.stack([member.outputs(X, task, {}) for member in members])


def predict_lists(members: list[Member], task: Task, X: Any, lists: RowLists) -> Outputs:
    """Each member's predictions for its own list of rows."""
    values = [np.empty((0, task.n_outputs))]
    for i, member in enumerate(members):
        if len(rows := lists.of(i)):
            values.append(member.outputs(take(X, rows), task, {}))
    return Outputs(np.concatenate(values))


@dataclass(frozen=True, eq=False)
class OutsideLearner:
    """Fits copies of an estimator to resamples. It is a ``bagging.Learner`` of lists of members."""

    estimator: Any
    X: Any
    y: NDArray[Any]
    task: Task
    n_features: int
    replace_features: bool
    categorical: NDArray[np.bool_] | None  # The mask for the estimator's categorical_features.
    fit_params: Mapping[str, Any]
    takes_one_class: bool
    batch_size: int = 32
    config: dict[str, Any] = field(default_factory=get_config)  # Workers do not inherit it.

    def fit(self, draws: Draws) -> list[Member]:
        """One member for each draw."""
        with config_context(**self.config):
            habits = _Habits.of(self.estimator)
            first = self._fit_one(draws, 0, habits)
            with config_context(skip_parameter_validation=True):  # The copies have the same.
                others = [self._fit_one(draws, i, habits) for i in range(1, len(draws))]
        return [first, *others]

    def join(self, parts: Iterator[list[Member]]) -> list[Member]:
        """Consecutive batches as one list."""
        return list(itertools.chain.from_iterable(parts))

    def predict_held_out(self, members: list[Member], held_out: RowLists) -> Outputs:
        """Each member's predictions for its own list of training rows."""
        with config_context(**self.config):
            return predict_lists(members, self.task, self.X, held_out)

    def predict_training(self, members: list[Member], rows: slice) -> Floats:
        """All members' predictions for a block of training rows."""
        with config_context(**self.config):
            return predict_block(members, self.task, take(self.X, rows))

    def _fit_one(self, draws: Draws, i: int, habits: _Habits) -> Member:
        rng = np.random.default_rng(draws.seeds[i])
        model = clone(self.estimator)
        if habits.seeds:
            model.set_params(**{name: int(rng.integers(2**31)) for name in habits.seeds})
        features = None
        if self.replace_features or self.n_features < self.X.shape[1]:
            features = np.sort(rng.choice(self.X.shape[1], self.n_features, self.replace_features))
        if self.categorical is not None:
            mask = self.categorical if features is None else self.categorical[features]
            model.set_params(categorical_features=mask)
        rows, weights = _bag(draws, i, habits, rng)
        params = take_parameters(self.fit_params, rows, draws.n_rows)
        if weights is not None and habits.weight_argument:
            params[habits.weight_argument] = weights
        y, drawn = self.y[rows], self.y[draws.drawn.of(i) if habits.reads_shares else rows]
        one_class = isinstance(self.task, Classification) and (drawn == drawn[0]).all()
        if one_class and not self.takes_one_class:
            # Many learners refuse a single class.
            model, params, y = DummyClassifier(), {}, np.full_like(y, drawn[0])
        try:
            model.fit(take(self.X, rows, features), y, **params)
        except Exception as error:
            raise _naming_the_bag(error, self.estimator, draws.members[i], len(rows)) from error
        return Member(model, features)


class _Habits(NamedTuple):
    """What an estimator's parameters and signature say of how to fit it."""

    seeds: list[str]  # The names of its random states.
    weight_argument: str | None
    takes_counts: bool  # Whether weights can stand for repeated rows.
    reads_shares: bool  # Whether it takes counts, and sizes its nodes by shares of its rows.

    @classmethod
    def of(cls, estimator: Any) -> _Habits:
        parameters = estimator.get_params()
        seeds = [name for name in parameters if name.split("__")[-1] == "random_state"]
        has_shares = any(
            name.endswith(("min_samples_leaf", "min_samples_split"))
            and not isinstance(value, Integral)
            for name, value in parameters.items()
        )
        argument = _weight_argument(estimator)
        # A pipeline's earlier steps would not see the counts.
        takes_counts = argument is not None and has_fit_parameter(estimator, "sample_weight")
        return cls(seeds, argument, takes_counts, takes_counts and has_shares)


def _weight_argument(estimator: Any) -> str | None:
    """The name under which an estimator, or a pipeline's last step, takes weights."""
    if get_config()["enable_metadata_routing"] and isinstance(
        get_routing_for_object(estimator), MetadataRouter
    ):
        try:
            process_routing(estimator, "fit", sample_weight=[1.0])
        except (TypeError, ValueError):  # Nothing inside it has asked for them.
            return None
        return "sample_weight"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if (steps := getattr(estimator, "steps", None)) and (name := _weight_argument(steps[-1][1])):
        return f"{steps[-1][0]}__{name}"
    return None


def _bag(
    draws: Draws, i: int, habits: _Habits, rng: np.random.Generator
) -> tuple[NDArray[Any], Floats | None]:
    """The rows to fit on, and their weights if they need any."""
    # Counts as weights spare the learner a third of the rows, and keep a row's copies on one
    # side of any validation split that it makes.
    if habits.takes_counts:
        counts = draws.counts[i]
        # A share is of the whole table, so then the rows left out go along, with no weight.
        rows = np.arange(len(counts)) if habits.reads_shares else np.flatnonzero(counts)
        return rows, counts[rows].astype(np.float64) if (counts[rows] != 1).any() else None
    if draws.weights is None:
        return draws.drawn.of(i), None
    drawn, weights = draws.drawn.of(i), draws.weights[draws.drawn.span(i)]
    if habits.weight_argument:
        return drawn, weights
    # Systematic resampling: each row gets its weight's share of the bag, rounded up or down.
    order = rng.permutation(len(drawn))  # Or a pattern in the weights would be rounded one way.
    ends = np.cumsum(weights[order] / weights.max())
    points = (np.arange(len(drawn)) + rng.random()) * (ends[-1] / len(drawn))
    return drawn[np.sort(order[ends[:-1].searchsorted(points, side="right")])], None


def _naming_the_bag(error: Exception, estimator: Any, member: int, n_rows: int) -> Exception:
    message = (
        f"{type(estimator).__name__} failed on bag {member}, of {n_rows:,} rows: {error}\n"
        "If it fits the whole table, try larger bags (max_samples) or sampler='stratified'."
    )
    kinds = (kind for kind in (ValueError, TypeError, MemoryError) if isinstance(error, kind))
    return next(kinds, RuntimeError)(message)
