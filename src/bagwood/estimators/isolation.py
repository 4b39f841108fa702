"""The isolation forest."""

from __future__ import annotations

import time
import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin

from .._messages import Parameter, message
from ..bagging import Resampling, samplers
from ..fitting import Fitted, Recipe, fit, fitted_state
from ..members.isolation import IsolationRecipe, weighed_rows
from ..tasks import NoTarget, Task, TrainingData
from ..trees.isolating import depth_limit, draw_features
from . import parameters
from .base import Floats, Model, lazy_on_dask
from .ensemble import Resampled
from .forests import ExtraTreesRegressor
from .single_trees import as_single_trees, tree_like

_USUAL_SIZE = 256
_USUAL_OFFSET = -0.5  # The score of a row whose paths are of average length.


@dataclass(eq=False, repr=False, kw_only=True)
class IsolationForest(OutlierMixin, Resampled, Model):  # type: ignore[misc]
    """Finds odd rows in a table as it is: those that few random cuts set apart from the rest.

    A rare or unseen level is odd, and so is a gap in a column that has few. Identifiers and free
    text are not used. ``bw.shap_values`` tells which inputs make a row odd.

    Parameters
    ----------
    n_estimators : int, default 100
        The number of trees.
    max_samples : "auto", int or float, default "auto"
        How many rows, or what share of them, each tree is grown on: by default up to 256.
    contamination : "auto" or float, default "auto"
        The share of the training rows, up to 0.5, that ``predict`` is to call outliers. By default
        it calls so those whose paths are shorter than the average.
    max_features : int or float, default 1.0
        How many inputs, or what share of them, each tree is given.
    bootstrap : bool, default False
        Whether rows are drawn with replacement.
    categorical_features, warm_start, n_jobs, random_state, verbose
        As for `RandomForestClassifier`.

    Attributes
    ----------
    offset_, max_samples_, n_features_in_, feature_names_in_, max_features_, schema_
    estimator_, estimators_, estimators_features_, estimators_samples_

    Examples
    --------
    >>> import bagwood as bw
    >>> X = [["oak", 7 + i % 5] for i in range(99)] + [["ash", 70]]
    >>> forest = bw.IsolationForest(contamination=0.01, random_state=0).fit(X)
    >>> forest.predict(X[-3:])
    array([ 1,  1, -1])
    """

    task: ClassVar[type[Task]] = NoTarget

    n_estimators: int = 100
    max_samples: Any = "auto"
    contamination: Any = "auto"
    max_features: float = 1.0
    bootstrap: bool = False
    categorical_features: Any = "auto"
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    def recipe(self, m: int = _USUAL_SIZE) -> Recipe:
        """The parameters, checked, as the parts that a fit with bags of m rows puts together."""
        parameters.check_parameters(self, parameters.ISOLATION)
        return Recipe(
            task=self.task,
            members=IsolationRecipe(m, self.max_features),
            n_members=self.n_estimators,
            sampler=samplers.Bootstrap() if self.bootstrap else samplers.WeightedSubsample(),
            max_samples=m,
            max_features=self.max_features,
            categorical_features=self.categorical_features,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
        )

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:  # type: ignore[override]
        """Grow the trees. Rows are drawn in proportion to their weights, and y is ignored."""
        return self.fit_prepared(self.prepare(X, None, sample_weight))

    def fit_prepared(self, data: TrainingData, **fit_params: Any) -> Self:
        """The second half of ``fit``: fit to what ``prepare`` returned."""
        started, offset = time.perf_counter(), _USUAL_OFFSET
        state = fit(self.recipe(self._bag_size(data), **fit_params), data, self._earlier())
        if self.contamination != "auto":
            scores = _scores(state, data.X, self.n_jobs)[weighed_rows(data)]
            offset = float(np.percentile(scores, 100 * self.contamination))
        return self._keep(replace(state, offset=offset), started)

    @lazy_on_dask
    def score_samples(self, X: Any) -> Floats:
        """Each row's score: near -1 for the oddest, and above -0.5 for the most ordinary."""
        state = fitted_state(self)
        return _scores(state, state.schema.encode(X), self.n_jobs)

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        """``score_samples`` less ``offset_``: negative for outliers."""
        return self.score_samples(X) - self.offset_

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[np.int_]:
        """-1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    @property
    def offset_(self) -> float:
        """The score below which a row is an outlier."""
        return cast(float, fitted_state(self).offset)

    @property
    def max_samples_(self) -> int:
        """The number of rows that ``max_samples`` came to."""
        return fitted_state(self).training.m

    @property
    def estimator_(self) -> Any:
        """An unfitted single tree with the settings nearest to those of the forest's."""
        return tree_like(self._as_extra_trees())

    @property
    def estimators_(self) -> list[Any]:
        """The trees, read-only. Each takes all inputs, and predicts a path over the average one."""
        return as_single_trees(self._as_extra_trees(), fitted_state(self))

    @property
    def estimators_features_(self) -> list[NDArray[np.int32]]:
        """The positions of the inputs that each tree was given."""
        seed = fitted_state(self).training.seed
        seeds = Resampling(samplers.Everything(), 1, seed=seed).draws(range(len(self))).seeds
        return list(draw_features(seeds, self.n_features_in_, self.max_features_))

    def _as_extra_trees(self) -> ExtraTreesRegressor:
        return ExtraTreesRegressor(max_depth=depth_limit(self.max_samples_), max_features=1)

    def _bag_size(self, data: TrainingData) -> int:
        n_rows = data.n_rows if data.weights is None else int(np.count_nonzero(data.weights))
        if self.max_samples == "auto":
            return min(_USUAL_SIZE, n_rows)
        if not parameters.is_count(self.max_samples):
            return max(1, int(self.max_samples * n_rows))
        if self.max_samples > n_rows:
            template = (
                "{} is more than the {:,} rows, so max_samples will be set to n_samples for "
                "estimation."
            )
            given = Parameter("max_samples", int(self.max_samples))
            warnings.warn(message(template, given, n_rows), stacklevel=4)
        return min(int(self.max_samples), n_rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


def _scores(state: Fitted, matrix: Any, n_jobs: int | None) -> Floats:
    """``score_samples`` of an encoded table."""
    return np.asarray(-np.exp2(-state.forest.predict(matrix, n_jobs)[:, 0]))
