"""What forests and bagged learners add to a model: resampling, and out-of-bag results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor
from sklearn.utils.metaestimators import available_if

from ..bagging import AtLeast, Resampling, Sampler, as_aggregator, as_sampler, samplers
from ..fitting import Recipe, fitted_state
from ..fitting.oob_summary import OutOfBagSummary
from ..members import MemberRecipe
from ..members.configuration import Configured
from ..tasks import Classification, Regression, Task
from ..uncertainty.intervals import predict_interval
from .base import Floats, lazy_on_dask
from .read_only import ReadOnlyList

_AUTO = AtLeast(50)
_IN_RECIPE = (
    "max_samples",
    "max_features",
    "categorical_features",
    "oob_score",
    "n_jobs",
    "random_state",
)


class Resampled:
    """A model as the sequence of its members, each fitted to a resample."""

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """The rows that each member was fitted on, with repeats."""
        state = fitted_state(self)
        facts, resampling = state.training, state.resampling
        if resampling is None and not (facts.draws_checksum or state.sampler.stratifies):
            n_rows = facts.fingerprint.n_rows
            resampling = Resampling(
                state.sampler, n_rows, facts.m, seed=facts.seed, adjustments=facts.adjustments
            )
        if resampling is None or not facts.repeatable:
            raise AttributeError(
                "estimators_samples_ is not known: the model was stored without per_row=True, was "
                "warm-started on other data, or was fitted on partitions."
            )
        return ReadOnlyList(resampling.draws(range(b, b + 1)).drawn.rows for b in range(len(self)))

    def __len__(self) -> int:
        return len(fitted_state(self).members)

    def __bool__(self) -> bool:
        return True  # Else Python would ask for the length, which an unfitted model lacks.

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]  # type: ignore[attr-defined]


@dataclass(eq=False, repr=False)
class Ensemble(Resampled):
    """The parameters and attributes of a bagged model that predicts a target."""

    if TYPE_CHECKING:  # Each estimator declares these, as their defaults and places differ.
        task: ClassVar[type[Task]]
        n_estimators: int | Literal["auto"]
        max_features: Any

    _: KW_ONLY
    max_samples: float | None = None
    bootstrap: bool = True
    sampler: Any = None
    aggregate: Any = "mean"
    oob_score: Any = "auto"
    categorical_features: Any = "auto"
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    def predict_members(self, X: Any) -> Any:
        """Each member's prediction: members by rows, then by classes or targets if several."""
        state = fitted_state(self)
        table = state.members.encode(X, state.schema)
        return state.task.by_column(state.members.predict_each(table, slice(None), self.n_jobs))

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
        state = fitted_state(self)
        predict, shape = self._by_blocks(X)
        return predict_interval(
            state.calibration, predict, shape, state.aggregator, coverage, self.n_jobs
        )

    @available_if(lambda self: self.task in (Regression, Classification))  # type: ignore[untyped-decorator]
    @lazy_on_dask
    def predict_std(self, X: Any) -> Any:
        """The standard error of each prediction: how far another training set would move it.

        It is the mean of the infinitesimal and the ordinary jackknife of Wager, Hastie and Efron
        (2014), over whole groups if there are any. It leaves out the model's bias and the noise in
        new targets, which ``predict_interval`` takes in.

        Returns
        -------
        array
            In the shape of ``predict`` for numbers, and of ``predict_proba`` for classes.

        Raises
        ------
        ValueError
            If the members are too few. It says how many are needed: 500 serve 1,000 rows.

        Examples
        --------
        >>> import bagwood as bw
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> forest = bw.RandomForestRegressor(random_state=0).fit(X[:300], y[:300])
        >>> bool(10 < forest.predict_std(X[300:]).mean() < 20)
        True
        """
        state = fitted_state(self)
        errors = state.standard_errors.predict(*self._by_blocks(X), state.aggregator, self.n_jobs)
        return state.task.by_column(errors)

    @property
    def n_estimators_(self) -> int:
        """The number of members: what ``n_estimators="auto"`` came to."""
        return len(self)

    @property
    def oob_score_(self) -> float:
        """Out-of-bag accuracy or R², or what a callable ``oob_score`` returned."""
        return self._oob_summary().score

    @property
    def oob_curve_(self) -> Floats:
        """The out-of-bag error (misclassified share, or MSE) of the first 1, 2, ... members."""
        return self._oob_summary().curve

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

    def _by_blocks(self, X: Any) -> tuple[Callable[[slice], Floats], tuple[int, int, int]]:
        """The members' predictions for any block of X, and the shape of all of them."""
        state = fitted_state(self)
        table = state.members.encode(X, state.schema)
        shape = len(state.members), table.shape[0], state.task.n_outputs
        return Configured(partial(state.members.predict_each, table)), shape

    def _recipe_for(self, members: MemberRecipe, **others: Any) -> Recipe:
        aggregator = as_aggregator(self.aggregate)
        # A max_samples that is given is followed to the letter.
        robust = self.task is Regression and aggregator.breakdown > 0 and self.max_samples is None
        shared = {name: getattr(self, name) for name in _IN_RECIPE}
        return Recipe(
            task=self.task,
            members=members,
            n_members=_AUTO if self.n_estimators == "auto" else self.n_estimators,
            sampler=self._sampler(all_rows=self.max_samples is None and not robust),
            aggregator=aggregator,
            robust=robust,
            **shared | others,
        )

    def _sampler(self, all_rows: bool) -> Sampler:
        if self.sampler is None:
            without_replacement = samplers.Everything() if all_rows else samplers.Subsample()
            return samplers.Bootstrap() if self.bootstrap else without_replacement
        sampler = as_sampler(self.sampler)
        # Where False is the class's default, a sampler simply takes its place.
        if type(self).bootstrap and not self.bootstrap and isinstance(sampler, samplers.Bootstrap):
            raise ValueError(
                f"bootstrap=False contradicts sampler={self.sampler!r}, which draws with "
                "replacement. Leave one of them out."
            )
        return sampler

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
