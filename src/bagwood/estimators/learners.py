"""Any scikit-learn estimator as a member of an ensemble."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import narwhals as nw
import narwhals.dependencies as libraries
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ..bagging import Draws, Outputs, RowLists
from ..data import Schema, hash_rows, read_any
from .base import Model

Floats = NDArray[np.float64]


class Member(NamedTuple):
    """A fitted estimator, and the positions of its inputs; None stands for all, in order."""

    estimator: Any
    features: NDArray[np.intp] | None

    def outputs(self, X: Any, n_classes: int, params: Mapping[str, Any]) -> Floats:
        """Rows by targets, or rows by all the ensemble's classes."""
        model, X = self.estimator, take(X, columns=self.features)
        if not n_classes:
            return np.asarray(model.predict(X, **params), np.float64).reshape(X.shape[0], -1)
        soft = hasattr(model, "predict_proba")
        if soft and np.array_equal(model.classes_, np.arange(n_classes)):
            return np.asarray(model.predict_proba(X, **params), np.float64)
        shares = np.zeros((X.shape[0], n_classes))
        if soft:
            shares[:, np.asarray(model.classes_, np.intp)] = model.predict_proba(X, **params)
        else:
            shares[np.arange(len(shares)), np.asarray(model.predict(X, **params), np.intp)] = 1
        return shares


@dataclass(frozen=True, eq=False)
class OutsideLearner:
    """Fits copies of an estimator to resamples. It is a ``bagging.Learner`` of lists of members."""

    estimator: Any
    X: Any
    y: NDArray[Any]
    n_classes: int
    n_features: int
    replace_features: bool
    categorical: NDArray[np.bool_] | None  # The mask for the estimator's categorical_features.
    fit_params: Mapping[str, Any]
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
        values = [np.empty((0, self.n_classes or self.y.size // len(self.y)))]
        with config_context(**self.config):
            for i, member in enumerate(members):
                if len(rows := held_out.of(i)):
                    values.append(member.outputs(take(self.X, rows), self.n_classes, {}))
        return Outputs(np.concatenate(values))

    def predict_training(self, members: list[Member], rows: slice) -> Floats:
        """All members' predictions for a block of training rows."""
        block = take(self.X, rows)
        with config_context(**self.config):
            return np.stack([member.outputs(block, self.n_classes, {}) for member in members])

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
        if self.n_classes and (y == y[0]).all() and not isinstance(model, Model):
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


def take(X: Any, rows: Any = None, columns: Any = None) -> Any:
    """Rows and columns of an array, a sparse matrix or a frame, in the same type."""
    if rows is not None:
        if libraries.is_pandas_dataframe(X) or libraries.is_pandas_series(X):
            X = X.iloc[rows]
        elif isinstance(X, np.ndarray) or issparse(X):
            X = X[rows]
        else:
            X = nw.from_native(X, allow_series=True)[rows].to_native()
    if columns is None:
        return X
    if isinstance(X, np.ndarray) or issparse(X):
        return X[:, columns]
    # A column that is drawn twice needs a second name.
    frame = nw.from_native(X, eager_only=True)
    if len(set(columns.tolist())) == len(columns):
        return frame[:, columns.tolist()].to_native()
    copies = np.arange(len(columns)) - np.searchsorted(columns, columns)
    picked = (frame[:, j] for j in columns.tolist())
    renamed = [
        c.alias(f"{c.name}.{n}" if n else str(c.name)) for c, n in zip(picked, copies, strict=True)
    ]
    return frame.select(renamed).to_native()


def take_parameters(params: Mapping[str, Any], rows: Any, n_rows: int) -> dict[str, Any]:
    """Arguments for some of the rows: those that hold a value for each row are cut down."""

    def cut(value: Any) -> Any:
        if isinstance(value, list) and len(value) == n_rows:
            value = np.asarray(value)
        return take(value, rows) if getattr(value, "shape", ())[:1] == (n_rows,) else value

    return {name: cut(value) for name, value in params.items()}


def as_indexable(X: Any) -> Any:
    """A table that `take` works on. Frames stay frames, and sparse matrices sparse."""
    if issparse(X):
        return X.tocsr()
    if libraries.is_into_dataframe(X):
        return X
    table = read_any(X)
    if table.names:  # A structured array.
        import pandas as pd

        return pd.DataFrame(X)
    if np.ma.is_masked(X):
        return np.where(X.mask, np.nan if X.dtype.kind in "biuf" else None, X.data)
    if isinstance(X, np.ndarray) or table.block is not None:
        return np.asarray(X if table.block is None else table.block)
    return np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)


def describe(X: Any) -> tuple[Schema, NDArray[np.uint64]]:
    """The names and kinds of a table that only the learner has to understand, and row hashes."""
    if issparse(X) and all(X.shape):
        sketch = X @ np.random.default_rng(0).random((X.shape[1], 1))
        return Schema(None, ("number",) * X.shape[1]), hash_rows(np.array(sketch.real, float))
    try:
        schema, matrix = Schema.learn_and_encode(X)
        if schema.ordered:  # No levels are kept, so hashes must depend on the values alone.
            schema, matrix = Schema.learn_and_encode(X, schema.ordered)
    except (ValueError, TypeError):
        if not all(X.shape):
            raise
        schema = Schema(read_any(X).names, ("category",) * X.shape[1])
        matrix = np.arange(float(X.shape[0]))[:, None]
    return Schema(schema.names, schema.kinds), hash_rows(matrix)
