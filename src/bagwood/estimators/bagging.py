"""Bagging any scikit-learn estimator."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if

from ..bagging import (
    Aggregator,
    OutOfBag,
    aggregators,
    as_aggregator,
    count_threads,
)
from ..data import Schema, Target, is_dask, pick_columns, read_any
from .base import Floats
from .class_weights import look_up
from .dask_inputs import fit_partitions, lazy_on_dask
from .ensemble import Ensemble, EnsembleClassifier, EnsembleRegressor, Plan
from .fitted import Fitted, fitted_state
from .learners import Member, OutsideLearner, as_indexable, describe, take
from .members import aligned, ask_outputs, fit_members, over_members
from .parameters import count_features
from .single_trees import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor, split_off
from .training import TrainingData
from .tree_models import predict_forest, predict_trees


@dataclass(eq=False, repr=False)
class Bagging(Ensemble):
    """Copies of one estimator, each fitted to a resample of rows and perhaps of columns."""

    estimator: Any = None
    n_estimators: int = 100
    _: KW_ONLY
    max_features: float = 1.0
    bootstrap_features: bool = False

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members. With `groups`, whole groups are drawn. `fit_params` go to each."""
        fit_params = self._routed("fit", fit_params)
        if is_dask(X):
            return fit_partitions(self, X, y, sample_weight, groups, **fit_params)  # type: ignore[no-any-return]
        return self.fit_prepared(self.prepare(X, y, sample_weight, groups), **fit_params)

    @property
    def estimator_(self) -> Any:
        """The estimator that the members are copies of."""
        fitted_state(self)
        return clone(self._template())

    @property
    def estimators_(self) -> list[Any]:
        """The members. Each takes its ``estimators_features_``."""
        state = fitted_state(self)
        if isinstance(state.members, list):
            return [member.estimator for member in state.members]
        return split_off(self._template(), state)

    @property
    def estimators_features_(self) -> list[NDArray[np.intp]]:
        """The positions of each member's inputs."""
        members, everything = fitted_state(self).members, np.arange(self.n_features_in_)
        if not isinstance(members, list):
            return [everything] * len(members)
        return [everything if each.features is None else each.features for each in members]

    def get_metadata_routing(self) -> Any:
        """Weights and groups shape the draws; other metadata goes to the members."""
        callee = self._member_method()
        mapping = MethodMapping().add(caller="fit", callee="fit")
        mapping.add(caller="decision_function", callee="decision_function")
        for caller in ("predict", "predict_proba", "predict_log_proba"):
            mapping.add(caller=caller, callee=callee)
        router = MetadataRouter(owner=self).add_self_request(self)
        if isinstance(self._template(), DecisionTree):
            return router
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def _template(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        return DecisionTreeClassifier() if is_classifier(self) else DecisionTreeRegressor()

    def _member_method(self) -> str:
        soft = is_classifier(self) and hasattr(self._template(), "predict_proba")
        return "predict_proba" if soft else "predict"

    def _routed(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if not params or not get_config()["enable_metadata_routing"]:
            return params
        callee = self._member_method() if method.startswith("predict") else method
        return dict(process_routing(self, method, **params)["estimator"][callee])

    def _grows_forest(self) -> bool:
        """Whether the members can be grown together from one ranked table."""
        tree = self._template()
        if type(tree) not in (DecisionTreeClassifier, DecisionTreeRegressor):
            return False
        all_columns = isinstance(self.max_features, float) and self.max_features == 1
        plain = tree.prune is None and getattr(tree, "class_weight", None) is None
        return plain and all_columns and not self.bootstrap_features

    def _check_parameters(self) -> None:
        super()._check_parameters()
        template = self._template()
        if hasattr(template, "__sklearn_tags__") and (
            is_regressor(template) if is_classifier(self) else is_classifier(template)
        ):
            other = "BaggingRegressor" if is_classifier(self) else "BaggingClassifier"
            raise ValueError(
                f"{type(self).__name__} cannot bag {type(template).__name__}. Use {other}."
            )
        if hasattr(template, "__sklearn_tags__") and get_tags(template).input_tags.pairwise:
            raise ValueError(
                "Bagging resamples rows, which would scramble a precomputed kernel or distance "
                f"matrix. Let {type(template).__name__} work it out from the inputs."
            )
        if isinstance(template, DecisionTree):
            template._check_parameters()
        earlier = self._continued()
        if earlier and isinstance(earlier.members, list) == self._grows_forest():
            raise ValueError(
                "A warm start cannot mix trees on all inputs with members of another kind. "
                "Set warm_start=False."
            )

    def _categorical(self) -> Any:
        """The columns named as categories, here or else on the estimator."""
        if not isinstance(self.categorical_features, str):
            return self.categorical_features
        inherited = getattr(self._template(), "categorical_features", None)
        return "auto" if inherited is None or isinstance(inherited, str) else inherited

    def _read_inputs(self, X: Any, earlier: Fitted | None) -> tuple[Schema, Any, NDArray[Any]]:
        if self._grows_forest() if earlier is None else not isinstance(earlier.members, list):
            return super()._read_inputs(X, earlier)
        X = as_indexable(X) if earlier is None else aligned(earlier.schema, X)
        schema, hashes = describe(X)
        return schema if earlier is None else earlier.schema, X, hashes

    def _count_features(self, n_features: int) -> int:
        return count_features(self.max_features, n_features)

    def _check_aggregator(self, aggregator: Aggregator, data: TrainingData) -> None:
        if isinstance(aggregator, aggregators.Vote) and not data.n_classes:
            raise ValueError("aggregate='vote' is for classes. For numbers, use 'median'.")

    def _learner(self, data: TrainingData, n_threads: int, **fit_params: Any) -> Any:
        if self._grows_forest():
            return self._template()._learner(data, n_threads, **fit_params)
        return OutsideLearner(
            _with_class_numbers(self._template(), data.target),
            data.X,
            data.y if data.y.shape[1:] != (1,) else data.y[:, 0],
            data.n_classes,
            self._count_features(data.X.shape[1]),
            self.bootstrap_features,
            self._categorical_mask(data.X),
            fit_params,
        )

    def _fit_members(
        self, data: TrainingData, plan: Plan, **fit_params: Any
    ) -> tuple[Any, OutOfBag | None]:
        template, n_workers = self._template(), count_threads(self.n_jobs)
        if self._grows_forest():
            return template._grow(data, plan, n_workers, **fit_params)  # type: ignore[no-any-return]
        learner = self._learner(data, n_workers, **fit_params)
        return fit_members(learner, plan, self.n_jobs)

    def _categorical_mask(self, X: Any) -> NDArray[np.bool_] | None:
        if isinstance(chosen := self._categorical(), str):
            return None
        if not hasattr(self._template(), "categorical_features"):
            raise ValueError(
                f"categorical_features means nothing to {type(self.estimator).__name__}. Leave it "
                "at 'auto', and encode those columns in a Pipeline."
            )
        table = read_any(take(X, slice(1)))
        return np.isin(np.arange(X.shape[1]), list(pick_columns(chosen, table)))

    def _outputs(self, X: Any, **params: Any) -> Floats:
        state = fitted_state(self)
        if not isinstance(state.members, list):
            return predict_forest(state, X, self.n_jobs, **params)
        return over_members(state, X, ask_outputs(state), params, self.n_jobs)

    def _member_outputs(self, X: Any) -> Floats:
        state = fitted_state(self)
        if not isinstance(state.members, list):
            return predict_trees(state, X, self.n_jobs)
        X, ask = aligned(state.schema, X), ask_outputs(state)
        return np.stack([ask(member, X, {}) for member in state.members])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator)
            tags.input_tags.sparse = inner.input_tags.sparse
            tags.input_tags.allow_nan = inner.input_tags.allow_nan
            tags.target_tags.multi_output = inner.target_tags.multi_output
        return tags


class BaggingClassifier(EnsembleClassifier, Bagging):
    """Bagging for any classifier or Pipeline.

    Parameters
    ----------
    estimator : object, optional
        What to bag. It gets data frames as data frames, classes as their positions in
        ``classes_``, and a seed of its own. By default, or given a ``DecisionTreeClassifier``,
        the members are grown as fast as a forest's.
    n_estimators : int, default 100
    max_features : int or float, default 1.0
        The number, or the share, of the inputs that each member gets.
    bootstrap_features : bool, default False
        Whether those are drawn with replacement.
    aggregate : {"mean", "vote", "median", "trimmed"}, Aggregator or callable, default "mean"
        How the members' probabilities are combined. The result is scaled to sum to 1.
    n_jobs : int, optional
        The number of workers; all cores by default. Learners that hold the GIL are fitted in
        processes: by default only if the fit is long enough to pay for starting them.
    max_samples, bootstrap, sampler, oob_score, categorical_features, warm_start, \
random_state, verbose
        As for `RandomForestClassifier`.

    Attributes
    ----------
    estimator_, estimators_, estimators_features_, estimators_samples_
    classes_, n_classes_, n_features_in_, feature_names_in_
    oob_score_, oob_decision_function_, oob_curve_

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> bw.BaggingClassifier(GaussianNB(), 20, random_state=0).fit(X, y).oob_score_ > 0.9
    True
    """

    @lazy_on_dask
    def predict(self, X: Any, **params: Any) -> NDArray[Any]:
        """The likeliest class of each row; in a tie, the first in ``classes_``."""
        shares = self._outputs(X, **self._routed("predict", params))
        return self._predictions(shares, self.fitted_.classes)

    @lazy_on_dask
    def predict_proba(self, X: Any, **params: Any) -> Floats:
        """Rows by classes, in the order of ``classes_``."""
        return self._outputs(X, **self._routed("predict_proba", params))

    @lazy_on_dask
    def predict_log_proba(self, X: Any, **params: Any) -> Floats:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self._outputs(X, **self._routed("predict_log_proba", params)))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any, **params: Any) -> Floats:
        """The aggregated decision functions of the members whose bags held every class."""
        state = fitted_state(self)
        complete = [m for m in state.members if len(m.estimator.classes_) == self.n_classes_]
        if not complete or self.n_classes_ < 2:
            raise ValueError(
                "No bag held every class, so the members' decision functions do not line up. "
                "Use predict_proba, or fit with sampler='stratified'."
            )

        def ask(member: Member, X: Any, params: Any) -> Floats:
            X = take(X, columns=member.features)
            return np.asarray(member.estimator.decision_function(X, **params))

        aggregator = as_aggregator(self.aggregate)
        if isinstance(aggregator, aggregators.Vote):
            aggregator = aggregators.Mean()
        params = self._routed("decision_function", params)
        asked = replace(state, members=complete, aggregator=aggregator)
        return over_members(asked, X, ask, params, self.n_jobs)

    def _read_target(self, y: Any, n_rows: int) -> Target:
        target = super()._read_target(y, n_rows)
        if len(target.classes) > 1:
            raise ValueError(
                f"y should be a 1d array, but has {len(target.classes)} columns. Use a forest, or "
                "wrap this model in scikit-learn's MultiOutputClassifier."
            )
        if len(getattr(y, "shape", ())) == 2:
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=5)
        return target

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = False
        return tags


class BaggingRegressor(EnsembleRegressor, Bagging):
    """Bagging for any regressor or Pipeline.

    Parameters
    ----------
    estimator : object, optional
        What to bag; a ``DecisionTreeRegressor`` by default.
    n_estimators : int, default 100
    aggregate : {"mean", "median", "trimmed"}, Aggregator or callable, default "mean"
        The median is bragging: it ignores members that outliers have led astray.
    max_samples, max_features, bootstrap, bootstrap_features, sampler, oob_score, \
categorical_features, warm_start, n_jobs, random_state, verbose
        As for `BaggingClassifier`.

    Attributes
    ----------
    estimator_, estimators_, estimators_features_, estimators_samples_
    n_features_in_, feature_names_in_, oob_score_, oob_prediction_, oob_curve_

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = [[x] for x in range(40)], [*range(39), 5000]
    >>> model = bw.BaggingRegressor(LinearRegression(), max_samples=8, aggregate="median")
    >>> model.set_params(random_state=0).fit(X, y).predict([[20]]).round(6)
    array([20.])
    """

    @lazy_on_dask
    def predict(self, X: Any, **params: Any) -> Floats:
        """One value for each row; rows by targets, if there are several."""
        return self._predictions(self._outputs(X, **self._routed("predict", params)), ())


def _with_class_numbers(estimator: Any, target: Target) -> Any:
    """The estimator with any class weights keyed as its members will see the classes."""
    renamed = {
        name: dict(enumerate(look_up(value, target.classes[0]).tolist()))
        for name, value in estimator.get_params().items()
        if target.classes and name.endswith("class_weight") and isinstance(value, dict)
    }
    return clone(estimator).set_params(**renamed) if renamed else estimator
