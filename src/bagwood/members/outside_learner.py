"""Any scikit-learn estimator as a learner for the engine."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.base import clone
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
        seeded = [k for k in self.estimator.get_params() if k.split("__")[-1] == "random_state"]
        weighs = has_fit_parameter(self.estimator, "sample_weight")
        with config_context(**self.config):
            first = self._fit_one(draws, 0, seeded, weighs)
            with config_context(skip_parameter_validation=True):  # The copies have the same.
                others = [self._fit_one(draws, i, seeded, weighs) for i in range(1, len(draws))]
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

    def _fit_one(self, draws: Draws, i: int, seeded: list[str], weighs: bool) -> Member:
        rng = np.random.default_rng(draws.seeds[i])
        model = clone(self.estimator)
        if seeded:
            model.set_params(**{name: int(rng.integers(2**31)) for name in seeded})
        features = None
        if self.replace_features or self.n_features < self.X.shape[1]:
            features = np.sort(rng.choice(self.X.shape[1], self.n_features, self.replace_features))
        if self.categorical is not None:
            mask = self.categorical if features is None else self.categorical[features]
            model.set_params(categorical_features=mask)
        rows, params = self._bag(draws, i, weighs)
        y = self.y[rows]
        one_class = isinstance(self.task, Classification) and (y == y[0]).all()
        if one_class and not self.takes_one_class:
            from sklearn.dummy import DummyClassifier

            model, params = DummyClassifier(), {}  # Many learners refuse a single class.
        try:
            model.fit(take(self.X, rows, features), y, **params)
        except Exception as error:
            raise _naming_the_bag(error, self.estimator, draws.members[i], len(rows)) from error
        return Member(model, features)

    def _bag(self, draws: Draws, i: int, weighs: bool) -> tuple[NDArray[Any], dict[str, Any]]:
        """The rows to fit on, and the arguments of ``fit`` that go with them."""
        rows: NDArray[Any] = draws.drawn.of(i)
        params = {}
        # Counts as weights spare the learner a third of the rows, and keep a row's copies on one
        # side of any validation split that it makes.
        if weighs:
            counts = draws.counts[i]
            rows = np.flatnonzero(counts)
            if (counts[rows] != 1).any():
                params["sample_weight"] = counts[rows].astype(np.float64)
        elif draws.weights is not None:
            params[_weight_argument(self.estimator)] = draws.weights[draws.drawn.span(i)]
        return rows, params | take_parameters(self.fit_params, rows, draws.n_rows)


def _weight_argument(estimator: Any) -> str:
    """The name under which an estimator, or a pipeline's last step, takes weights."""
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if steps := getattr(estimator, "steps", None):
        name = _weight_argument(steps[-1][1])
        return name if get_config()["enable_metadata_routing"] else f"{steps[-1][0]}__{name}"
    raise ValueError(
        f"This sampler hands weights to the learner, but {type(estimator).__name__}.fit takes no "
        "sample_weight. Use sampler='bootstrap' without groups, which draws rows by weight."
    )


def _naming_the_bag(error: Exception, estimator: Any, member: int, n_rows: int) -> Exception:
    message = (
        f"{type(estimator).__name__} failed on bag {member}, of {n_rows:,} rows: {error}\n"
        "If it fits the whole table, try larger bags (max_samples) or sampler='stratified'."
    )
    kinds = (kind for kind in (ValueError, TypeError, MemoryError) if isinstance(error, kind))
    return next(kinds, RuntimeError)(message)
