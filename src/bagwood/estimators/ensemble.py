"""What forests and bagged learners add to a model: resampling, and their members."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from ..bagging import AtLeast, Resampling, Sampler, as_aggregator, as_sampler, samplers
from ..fitting import Recipe, fitted_state
from ..members import MemberRecipe
from ..members.configuration import Configured
from ..tasks import Classification, Regression, Task
from ..uncertainty.intervals import Estimate, spread_of
from .base import Floats, lazy_on_dask
from .judged import Judged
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
class Ensemble(Resampled, Judged):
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
    def oob_curve_(self) -> Floats:
        """The out-of-bag error (misclassified share, or MSE) of the first 1, 2, ... members."""
        return self._oob_summary().curve

    def _estimates(self, X: Any) -> tuple[Callable[[slice], Estimate], tuple[int, int, int]]:
        (predict, shape), aggregator = self._by_blocks(X), fitted_state(self).aggregator
        return lambda rows: Estimate(aggregator(each := predict(rows)), spread_of(each)), shape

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
