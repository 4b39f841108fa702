"""What all estimators share: ``fit``, ``predict`` and the fitted attributes."""

from __future__ import annotations

import functools
import sys
import time
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ..data import Schema, is_dask, warn_of_false_categories
from ..fitting import Fitted, Recipe, fit, fitted_state, read_training
from ..tasks import Classification, Regression, Task, TrainingData
from . import parameters

Floats = NDArray[np.float64]
Method = TypeVar("Method", bound=Callable[..., Any])


def lazy_on_dask(method: Method) -> Method:
    """Let a method with a result for each row answer a Dask collection with another."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *args, **options)
        from ..cluster.predicting import predict_lazily

        return predict_lazily(self, method.__name__, X, args, options)

    return cast(Method, dispatch)


class Model(BaseEstimator):  # type: ignore[misc]
    """Base of the estimators. Each is a dataclass of its parameters, which it turns into a recipe.

    Fitting sets one attribute, ``fitted_``, and the other fitted attributes are views of it, so a
    fit that fails leaves the model as it was.
    """

    # Routed groups are often meant for the splitter alone, so they are used only on request.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": False}

    task: ClassVar[type[Task]]
    fitted_: Fitted

    def recipe(self) -> Recipe:
        """The parameters, checked, as the parts that a fit puts together."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model. With `groups`, whole groups of rows are drawn, and held out."""
        return self._fit(self.recipe(), X, y, sample_weight, groups)

    def prepare(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> TrainingData:
        """The first half of ``fit``: read and check the data.

        The result suits ``fit_prepared`` of any estimator of this class that has the same
        ``categorical_features``, and those fits rank the inputs only once between them.
        """
        return self._read(self.recipe(), X, y, sample_weight, groups)

    def fit_prepared(self, data: TrainingData, **fit_params: Any) -> Self:
        """The second half of ``fit``: fit to what ``prepare`` returned."""
        started = time.perf_counter()
        return self._keep(fit(self.recipe(**fit_params), data, self._earlier()), started)

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's number, or its likeliest class: in a tie, the first in ``classes_``.

        If y had several columns, so has the result.
        """
        state = fitted_state(self)
        return state.task.decode(state.outputs(X, getattr(self, "n_jobs", None)))

    @property
    def schema_(self) -> Schema:
        """The inputs' names and kinds, and the levels of categories."""
        return fitted_state(self).schema

    @property
    def n_features_in_(self) -> int:
        """The number of inputs."""
        return len(self.schema_.kinds)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The inputs' names, if the training table had names."""
        if self.schema_.names is None:
            raise AttributeError("feature_names_in_ is not set: the training table had no names.")
        return np.array(self.schema_.names, object)

    @property
    def n_outputs_(self) -> int:
        """The number of columns of y."""
        return fitted_state(self).task.n_columns

    @property
    def max_features_(self) -> int:
        """The number of inputs that ``max_features`` came to."""
        return fitted_state(self).max_features

    def _fit(self, recipe: Recipe, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        started, earlier = time.perf_counter(), self._earlier()
        if is_dask(X):
            from ..cluster.fitting import fit_partitions

            return self._keep(fit_partitions(recipe, X, y, sample_weight, groups, earlier), started)
        data = self._read(recipe, X, y, sample_weight, groups)
        return self._keep(fit(recipe, data, earlier), started)

    def _read(self, recipe: Recipe, X: Any, *beside: Any) -> TrainingData:
        if (earlier := self._earlier()) is None:
            data = read_training(recipe, X, *beside)
            warn_of_false_categories(data.schema, recipe.categorical_features)
            return data
        if not isinstance(earlier.members, recipe.members.kind):
            raise ValueError(
                "A warm start cannot mix trees on all inputs with members of another kind. "
                "Set warm_start=False."
            )
        earlier.schema.refuse_new_levels(X)
        return read_training(recipe, X, *beside, schema=earlier.schema, task=earlier.task)

    def _earlier(self) -> Fitted | None:
        """The state that a warm start adds to."""
        return getattr(self, "fitted_", None) if getattr(self, "warm_start", False) else None

    def _keep(self, state: Fitted, started: float) -> Self:
        self.fitted_ = state
        if getattr(self, "verbose", 0):
            score = f", out-of-bag score {self.oob_score_:.4f}" if state.oob_summary else ""
            seconds, n_rows = time.perf_counter() - started, state.training.fingerprint.n_rows
            message = f"{len(state.members):,} members on {n_rows:,} rows in {seconds:.2f} s{score}"
            print(f"[{type(self).__name__}] {message}", file=sys.stderr)
        return self

    def __getstate__(self) -> dict[str, Any]:
        from ..persistence.state import for_pickle

        state = dict(vars(self))
        return state | {"fitted_": for_pickle(self.fitted_)} if "fitted_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        from ..persistence.state import from_pickle

        super().__setstate__(state)
        if "fitted_" in state:
            self.fitted_ = from_pickle(state["fitted_"])

    def __sklearn_is_fitted__(self) -> bool:
        return "fitted_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin):  # type: ignore[misc]
    """What a model adds if it predicts classes."""

    task: ClassVar[type[Task]] = Classification
    _rules = parameters.CLASSIFICATION

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Any:
        """Rows by classes, in the order of ``classes_``; for several outputs, a list of those."""
        state = fitted_state(self)
        return state.task.by_column(state.outputs(X, getattr(self, "n_jobs", None)))

    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of ``predict_proba``."""
        proba = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(each) for each in proba] if isinstance(proba, list) else np.log(proba)

    @property
    def classes_(self) -> Any:
        """The sorted labels; for several outputs, a list of those."""
        classes = fitted_state(self).task.classes
        return classes[0] if len(classes) == 1 else list(classes)

    @property
    def n_classes_(self) -> Any:
        """The number of classes; for several outputs, a list of those."""
        counts = [len(each) for each in fitted_state(self).task.classes]
        return counts[0] if len(counts) == 1 else counts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags


class Regressor(RegressorMixin):  # type: ignore[misc]
    """What a model adds if it predicts numbers."""

    task: ClassVar[type[Task]] = Regression
    _rules = parameters.REGRESSION
