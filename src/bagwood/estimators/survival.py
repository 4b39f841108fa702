"""Random survival forests."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .._memory import available_memory
from ..data import check_weights, is_dask
from ..fitting import Fitted, Recipe, fitted_state
from ..members import SurvivalRecipe, SurvivalTrees
from ..tasks import Regression, Survival, Task
from ..uncertainty.leaf_curves import CURVE, MEDIAN, RISK
from . import nodes, parameters
from .base import Floats, lazy_on_dask
from .forests import ForestModel
from .single_trees import as_single_trees
from .step_function import StepFunction, check_times

if TYPE_CHECKING:
    import pandas as pd

_CELLS_PER_BLOCK = 2**22
_NO_TIMES = np.empty(0)


@dataclass(eq=False, repr=False, kw_only=True)
class RandomSurvivalForest(ForestModel):
    """A random forest for right-censored times, fitted to a table as it is.

    Its y is ``bw.survival(time, event)``. It has the parameters of `RandomForestClassifier`, less
    `criterion`, `class_weight`, `aggregate`, `leaf_value`, `output_noise` and `monotonic_cst`.
    These differ:

    Parameters
    ----------
    min_samples_leaf : int or float, default 3
    sampler : str, Sampler or callable, optional
        "stratified" and "balanced" take the events and the censored rows as their strata.
    oob_score : "auto", bool or callable, default "auto"
        A function ``metric(y, risk)`` takes the place of the concordance.

    Attributes
    ----------
    unique_times_, is_event_time_, n_features_in_, feature_names_in_, max_features_, schema_
    feature_importances_, estimator_, estimators_, estimators_samples_
    oob_score_, oob_brier_score_, oob_prediction_, oob_curve_

    Examples
    --------
    >>> import bagwood as bw
    >>> X = [["old"]] * 20 + [["new"]] * 20
    >>> y = bw.survival([1, 2, 3, 4] * 5 + [3, 6, 9, 9] * 5, [1, 1, 1, 1] * 5 + [1, 1, 1, 0] * 5)
    >>> forest = bw.RandomSurvivalForest(random_state=0).fit(X, y)
    >>> forest.predict_survival([["old"], ["new"]], times=[2, 3]).round(2)
    array([[0.5 , 0.25],
           [1.  , 0.75]])
    >>> forest.predict_median([["old"], ["new"]])
    array([2., 6.])
    """

    task: ClassVar[type[Task]] = Survival
    # These are no parameters here.
    criterion: ClassVar[str] = "squared_error"  # type: ignore[misc]
    aggregate: ClassVar[str] = "mean"  # type: ignore[misc]
    leaf_value: ClassVar[str] = "mean"  # type: ignore[misc]
    output_noise: ClassVar[float] = 0.0  # type: ignore[misc]
    monotonic_cst: ClassVar[None] = None  # type: ignore[misc]

    max_features: Any = "sqrt"
    min_samples_leaf: float = 3

    def recipe(self) -> Recipe:
        """The parameters, checked, as the parts that a fit puts together."""
        parameters.check_parameters(self, parameters.SHARED)
        return self._recipe_for(SurvivalRecipe(self._growth(n_combined=self.n_combined)))

    @lazy_on_dask
    def predict(self, X: Any) -> Floats:
        """Each row's risk: its chance of the event by the time of a random training event."""
        return self._column(X, RISK)

    @lazy_on_dask
    def predict_median(self, X: Any) -> Floats:
        """The first time at which each row's survival is a half or less; infinite if none is."""
        return self._column(X, MEDIAN)

    @lazy_on_dask
    def predict_survival(self, X: Any, times: Any) -> Floats:
        """Each row's chance of no event up to and at these times.

        Past the last training time nothing is known, and the curves stay level.

        Returns
        -------
        array
            Rows by `times`; just rows, if that is one number.
        """
        return self._at(X, times, hazard=False)

    @lazy_on_dask
    def predict_cumulative_hazard(self, X: Any, times: Any) -> Floats:
        """Each row's cumulative hazard at these times, laid out as by `predict_survival`."""
        return self._at(X, times, hazard=True)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> NDArray[Any]:
        """Each row's survival as a function to call with times, or as rows by `unique_times_`."""
        return self._functions(X, return_array, hazard=False)

    def predict_cumulative_hazard_function(
        self, X: Any, return_array: bool = False
    ) -> NDArray[Any]:
        """The same for the cumulative hazard."""
        return self._functions(X, return_array, hazard=True)

    def predict_members(self, X: Any) -> Any:
        """Not offered: the curves come from all trees' leaves together."""
        raise ValueError(
            "A survival forest pools the rows in its trees' leaves, so no tree has a prediction "
            "of its own. Use predict_survival, or apply for the leaves."
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance of the risks; NaN if no two rows can be compared."""
        state = fitted_state(self)
        outputs = state.outputs(X, self.n_jobs)
        target = state.task.read_more(y, len(outputs))[1]
        weights = check_weights(sample_weight, len(outputs))
        return state.task.score(target, outputs, weights).concordance  # type: ignore[return-value]

    def trees_to_frame(self) -> pd.DataFrame:
        """All nodes, as for a regressor. Their values are the mean log-rank score in each span."""
        return nodes.to_frame(self._on_scores())

    @property
    def estimators_(self) -> list[Any]:
        """The trees, as read-only regressors of the log-rank scores."""
        return as_single_trees(self, self._on_scores())

    @property
    def unique_times_(self) -> Floats:
        """The distinct training times, ascending."""
        return self._trees().leaf_times.table.times.copy()

    @property
    def is_event_time_(self) -> NDArray[np.bool_]:
        """Which of those saw an event."""
        return self._trees().leaf_times.table.events > 0

    @property
    def oob_brier_score_(self) -> float:
        """The out-of-bag integrated Brier score, over the middle 80% of the events' times."""
        found = self._oob_summary().scores.integrated_brier_score
        return np.nan if found is None else found

    @property
    def oob_prediction_(self) -> Any:
        """The out-of-bag risks; NaN for a row that no tree left out, or that has no weight."""
        return self._oob_outputs(Survival)

    def _fit(self, recipe: Recipe, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        if is_dask(X):
            raise ValueError(
                "A survival forest keeps every training row's time, so it cannot be fitted on "
                "partitions. Pass X.compute(), within bw.distributed to use the cluster."
            )
        return super()._fit(recipe, X, y, sample_weight, groups)

    def _keep(self, state: Fitted, started: float) -> Self:
        if not state.training.repeatable:
            raise ValueError(
                "A survival forest needs all trees to be drawn alike from the same data, but this "
                "warm start changes the data or the sampling. Set warm_start=False."
            )
        return super()._keep(state, started)

    def _trees(self) -> SurvivalTrees:
        trees = fitted_state(self).members
        assert isinstance(trees, SurvivalTrees)
        return trees

    def _on_scores(self) -> Fitted:
        """The state of the regression forest that the trees are."""
        state = fitted_state(self)
        return replace(state, task=Regression(state.task.n_learnt), members=state.members[:])

    def _column(self, X: Any, column: int) -> Floats:
        found = self._trees().curves(self.schema_.encode(X), _NO_TIMES, self.n_jobs)
        return found[:, column].copy()

    def _at(self, X: Any, times: Any, hazard: bool) -> Floats:
        matrix, times = self.schema_.encode(X), check_times(times)
        if (needed := 16 * matrix.shape[0] * times.size) > 2**28 and needed > available_memory():
            raise MemoryError(
                f"{matrix.shape[0]:,} rows at {times.size:,} times would take {needed / 1e9:,.1f} "
                "GB, more than is free. Ask predict_survival for fewer times or rows."
            )
        trees = self._trees()
        if times.ndim and (times[1:] >= times[:-1]).all():
            return trees.curves(matrix, times, self.n_jobs, hazard)[:, CURVE:]
        ascending, asked = np.unique(times, return_inverse=True)
        return trees.curves(matrix, ascending, self.n_jobs, hazard).take(CURVE + asked, axis=1)

    def _functions(self, X: Any, return_array: bool, hazard: bool) -> NDArray[Any]:
        times = self.unique_times_
        if return_array:
            return self._at(X, times, hazard)
        matrix, functions = self.schema_.encode(X), []
        size = max(1, _CELLS_PER_BLOCK // len(times))  # Only a block is held at all the times.
        for start in range(0, matrix.shape[0], size):
            block = self._trees().curves(matrix[start : start + size], times, self.n_jobs, hazard)
            functions += [StepFunction(times, y, float(not hazard)) for y in block[:, CURVE:]]
        return np.fromiter(functions, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.target_tags.multi_output = True, False
        return tags
