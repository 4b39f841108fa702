"""What a model offers if it was judged out of bag: scores, predictions and intervals."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils.metaestimators import available_if

from ..fitting import fitted_state
from ..fitting.oob_summary import OutOfBagSummary
from ..tasks import Classification, Regression, Task
from ..uncertainty.intervals import Estimate, predict_interval
from .base import Floats, lazy_on_dask


class Judged:
    """The attributes and methods that rest on out-of-bag results."""

    n_jobs: int | None

    @available_if(is_regressor)  # type: ignore[untyped-decorator]
    @lazy_on_dask
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Intervals that are expected to hold this share of new targets.

        They are set on the out-of-bag errors: wider where the members disagree, skewed where the
        errors are, and never negative if no training target was. They hold ``predict``, but need
        not be centred on it.

        Returns
        -------
        array
            Rows by the lower and the upper bound; rows by targets by those, for several targets.

        Examples
        --------
        >>> import bagwood as bw
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> forest = bw.RandomForestRegressor(random_state=0).fit(X[:300], y[:300])
        >>> low, high = forest.predict_interval(X[300:], coverage=0.9).T
        >>> bool(0.85 < ((low <= y[300:]) & (y[300:] <= high)).mean() < 0.95)
        True
        """
        calibration = fitted_state(self).calibration
        return predict_interval(calibration, *self._estimates(X), coverage, self.n_jobs)

    @property
    def oob_score_(self) -> float:
        """Out-of-bag accuracy or R², or what a callable ``oob_score`` returned."""
        return self._oob_summary().score

    @property
    def oob_prediction_(self) -> Any:
        """A regressor's out-of-bag predictions; NaN for a row that no member left out."""
        return self._oob_outputs(Regression)

    @property
    def oob_decision_function_(self) -> Any:
        """A classifier's out-of-bag probabilities: rows by classes (by outputs), with NaN alike."""
        found = self._oob_outputs(Classification)
        alike = isinstance(found, list) and len({each.shape for each in found}) == 1
        return np.stack(found, axis=2) if alike else found

    def _estimates(self, X: Any) -> tuple[Callable[[slice], Estimate], tuple[int, int, int]]:
        """The estimate for any block of X, and the shape of the members' predictions for all."""
        raise NotImplementedError

    def _oob_summary(self) -> OutOfBagSummary:
        summary = fitted_state(self).oob_summary
        if summary is None:
            raise AttributeError(
                "This model has no out-of-bag results. Fit it with oob_score='auto' and a "
                "sampler that leaves rows out, such as bootstrap=True."
            )
        return summary

    def _oob_outputs(self, task: type[Task]) -> Any:
        state = fitted_state(self)
        if not isinstance(state.task, task):
            raise AttributeError(f"That attribute is for {task.name}, not for {state.task.name}.")
        self._oob_summary()
        if state.training.n_partitions:
            raise AttributeError("A fit on partitions keeps no results for single rows.")
        if state.oob_rows is None:
            raise AttributeError("This model was stored without results for its training rows.")
        return state.task.by_column(state.oob_rows.predictions)
