"""Bagging any scikit-learn estimator."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if

from ..bagging import aggregators
from ..fitting import Recipe, fitted_state
from ..members import MemberRecipe, TreeRecipe
from ..members.learners import LearnerRecipe, Learners
from ..members.outside_learner import Member
from ..members.tables import take
from ..tasks import TrainingData
from .base import Classifier, Floats, Model, Regressor, lazy_on_dask
from .ensemble import Ensemble
from .parameters import check_parameters
from .read_only import ReadOnlyList
from .single_trees import (
    SINGLE_TREES,
    DecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    as_single_trees,
)


@dataclass(eq=False, repr=False)
class Bagging(Ensemble, Model):
    """Copies of one estimator, each fitted to a resample of rows and perhaps of columns."""

    estimator: Any = None
    n_estimators: int | Literal["auto"] = 100
    _: KW_ONLY
    max_features: float = 1.0
    bootstrap_features: bool = False

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members. With `groups`, whole groups are drawn. `fit_params` go to each."""
        if isinstance(self, Classifier) and getattr(y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        recipe = self.recipe(**self._routed("fit", fit_params))
        return self._fit(recipe, X, y, sample_weight, groups)

    @lazy_on_dask
    def predict(self, X: Any, **params: Any) -> NDArray[Any]:
        """Each row's number, or its likeliest class: in a tie, the first in ``classes_``."""
        return fitted_state(self).task.decode(self._outputs(X, "predict", params))

    def recipe(self, **fit_params: Any) -> Recipe:
        """The parameters, checked, as the parts that a fit puts together."""
        check_parameters(self, self._rules)
        self._check_estimator()
        categorical = self.categorical_features
        if isinstance(categorical, str):  # Columns may be named on the estimator instead.
            named = getattr(self._template(), "categorical_features", None)
            categorical = "auto" if named is None or isinstance(named, str) else named
        members = self._member_recipe(categorical, fit_params)
        return self._recipe_for(members, categorical_features=categorical)

    @property
    def estimator_(self) -> Any:
        """The estimator that the members are copies of."""
        fitted_state(self)
        return clone(self._template())

    @property
    def estimators_(self) -> list[Any]:
        """The members. Each takes its ``estimators_features_``."""
        state = fitted_state(self)
        if state.members.forest is None:
            return ReadOnlyList(member.estimator for member in state.members.learners)
        return as_single_trees(self._template(), state)

    @property
    def estimators_features_(self) -> list[NDArray[np.intp]]:
        """The positions of each member's inputs."""
        return ReadOnlyList(fitted_state(self).members.features_read(self.n_features_in_))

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

    def _outputs(self, X: Any, method: str, params: dict[str, Any]) -> Floats:
        return fitted_state(self).outputs(X, self.n_jobs, **self._routed(method, params))

    def _member_recipe(self, categorical: Any, fit_params: dict[str, Any]) -> MemberRecipe:
        """A forest, if the members can be grown together from one ranked table."""
        template = self._template()
        if (
            type(template) in SINGLE_TREES.values()
            and template.prune is None
            and getattr(template, "class_weight", None) is None
            and isinstance(self.max_features, float)
            and self.max_features == 1
            and not self.bootstrap_features
        ):
            if fit_params:
                raise TypeError(f"Trees take no argument {next(iter(fit_params))!r} in fit.")
            return TreeRecipe(template._growth())
        # scikit-learn's trees release the GIL for most of a fit, so threads are their default.
        theirs = type(template).__module__.startswith("sklearn.tree") and self.n_jobs is None
        return LearnerRecipe(
            template,
            self.max_features,
            self.bootstrap_features,
            categorical,
            takes_one_class=isinstance(template, Model),
            suits_threads=isinstance(template, DecisionTree) or theirs,
            fit_params=fit_params,
        )

    def _check_estimator(self) -> None:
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
            template.recipe()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator)
            tags.input_tags.sparse = inner.input_tags.sparse
            tags.input_tags.allow_nan = inner.input_tags.allow_nan
            tags.target_tags.multi_output = inner.target_tags.multi_output
        tags.target_tags.multi_output &= not isinstance(self, Classifier)
        return tags


class BaggingClassifier(Classifier, Bagging):
    """Bagging for any classifier or Pipeline.

    Parameters
    ----------
    estimator : object, optional
        What to bag. It gets data frames as data frames, classes as their positions in
        ``classes_``, and a seed of its own. By default, or given a ``DecisionTreeClassifier``,
        the members are grown as fast as a forest's.
    n_estimators : int or "auto", default 100
        The number of members. "auto" chooses it as for `RandomForestClassifier`.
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
    estimator_, estimators_, estimators_features_, estimators_samples_, n_estimators_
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
    def predict_proba(self, X: Any, **params: Any) -> Floats:
        """Rows by classes, in the order of ``classes_``."""
        return self._outputs(X, "predict_proba", params)

    @lazy_on_dask
    def predict_log_proba(self, X: Any, **params: Any) -> Floats:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self._outputs(X, "predict_log_proba", params))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any, **params: Any) -> Floats:
        """The aggregated decision functions of the members whose bags held every class."""
        state = fitted_state(self)
        assert isinstance(state.members, Learners)  # Trees have no decision function.
        complete = [
            m for m in state.members.learners if len(m.estimator.classes_) == self.n_classes_
        ]
        if not complete or self.n_classes_ < 2:
            raise ValueError(
                "No bag held every class, so the members' decision functions do not line up. "
                "Use predict_proba, or fit with sampler='stratified'."
            )

        def ask(member: Member, X: Any, params: Any) -> Floats:
            X = take(X, columns=member.features)
            return np.asarray(member.estimator.decision_function(X, **params))

        aggregator = getattr(state.aggregator, "inner", state.aggregator)
        if isinstance(aggregator, aggregators.Vote):
            aggregator = aggregators.Mean()
        members, params = (
            replace(state.members, learners=complete),
            self._routed("decision_function", params),
        )
        table = members.encode(X, state.schema)
        return members.aggregate(ask, table, aggregator, self.n_jobs, params)

    def _read(self, recipe: Recipe, X: Any, *beside: Any) -> TrainingData:
        data = super()._read(recipe, X, *beside)
        if data.task.n_columns > 1:
            raise ValueError(
                f"y should be a 1d array, but has {data.task.n_columns} columns. Use a forest, or "
                "wrap this model in scikit-learn's MultiOutputClassifier."
            )
        return data


class BaggingRegressor(Regressor, Bagging):
    """Bagging for any regressor or Pipeline.

    Parameters
    ----------
    estimator : object, optional
        What to bag; a ``DecisionTreeRegressor`` by default.
    n_estimators : int or "auto", default 100
        The number of members. "auto" chooses it as for `RandomForestClassifier`.
    aggregate : {"mean", "median", "trimmed"}, Aggregator or callable, default "mean"
        The median is bragging: it ignores members that outliers have led astray.
    max_samples, max_features, bootstrap, bootstrap_features, sampler, oob_score, \
categorical_features, warm_start, n_jobs, random_state, verbose
        As for `BaggingClassifier`.

    Attributes
    ----------
    estimator_, estimators_, estimators_features_, estimators_samples_, n_estimators_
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
