"""All that a fitted model holds, in a few plain records. None of them holds the training table."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._messages import message
from ..bagging import Adjustments, Aggregator, OutOfBag, Resampling, Sampler
from ..data import Fingerprint, Schema
from ..members import Members
from ..tasks import Task
from ..trees import Forest
from ..uncertainty.calibration import Calibration
from ..uncertainty.quantiles import LeafTargets
from ..uncertainty.standard_errors import StandardErrors, check_method
from .oob_summary import OutOfBagSummary


@dataclass(frozen=True)
class TrainingFacts:
    """Facts about the training data and the draws from it.

    Attributes
    ----------
    fingerprint : Fingerprint
        The number of rows, and checksums of X and y.
    duplicate_share : float
        The share of rows whose inputs repeat an earlier row's.
    target_name : str or None
    n_groups : int or None
    seed : int
    m : int
        The resample size, in rows or groups.
    adjustments : Adjustments
    draws_checksum : int
        Of the weights and groups that the draws depend on; 0 if there are none.
    repeatable : bool
        False once a warm start has mixed members drawn from other data or in another way.
    n_partitions : int or None
        Those of a Dask collection. Members then come from samples of it, and are not `repeatable`.
    n_units : int or None
        The rows or groups on offer, unless they were drawn by weight.
    """

    fingerprint: Fingerprint
    duplicate_share: float
    target_name: str | None
    n_groups: int | None
    seed: int
    m: int
    adjustments: Adjustments
    draws_checksum: int
    repeatable: bool = True
    n_partitions: int | None = None
    n_units: int | None = field(default=None, compare=False)  # Older models may not know it.


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model's fitted state, from which all its fitted attributes are read.

    Attributes
    ----------
    schema : Schema
    task : Task
    members : Members
    max_features : int
    sampler : Sampler
    aggregator : Aggregator
    training : TrainingFacts
    oob_summary : OutOfBagSummary or None
    oob_rows : OutOfBag or None
        Out-of-bag results for each training row.
    resampling : Resampling or None
        It holds each row's weight, group and stratum, if there are any. `reread_training`
        rebuilds it for a model that was stored without.
    calibration : Calibration or None
        What a regression model with out-of-bag results needs for its intervals.
    leaf_targets : LeafTargets or None
        What ``quantiles=True`` keeps. It holds the training targets.
    leaks : tuple of int
        The inputs that give the target away.
    offset : float or None
        The score below which an isolation forest calls a row an outlier.
    """

    schema: Schema
    task: Task
    members: Members
    max_features: int
    sampler: Sampler
    aggregator: Aggregator
    training: TrainingFacts
    oob_summary: OutOfBagSummary | None = None
    oob_rows: OutOfBag | None = None
    resampling: Resampling | None = None
    calibration: Calibration | None = None
    leaf_targets: LeafTargets | None = None
    leaks: tuple[int, ...] = ()
    offset: float | None = None

    @property
    def forest(self) -> Forest:
        """The trees, for what only bagwood's own can give."""
        if self.members.forest is None:
            raise TypeError("The members of this model are not bagwood's own trees.")
        return self.members.forest

    @cached_property
    def standard_errors(self) -> StandardErrors:
        """What ``predict_std`` needs, which is worked out from the draws at first use."""
        check_method(self.sampler, self.aggregator)
        n_features = len(self.schema.kinds)
        return StandardErrors.of(self._units(), len(self.members), self.max_features, n_features)

    def _units(self) -> Resampling:
        """A resampling whose units are drawn as this model's were."""
        facts = self.training
        if not facts.repeatable:
            how = "fitted on partitions" if facts.n_partitions else "warm-started on other data"
            raise ValueError(
                "Standard errors need all members to be drawn alike from one table, and this "
                f"model was {how}. Fit it afresh, on a table in memory."
            )
        if self.resampling is not None:
            return self.resampling
        if facts.n_units is None or self.sampler.stratifies:
            raise ValueError(
                message(
                    "Standard errors repeat the draws, which depend on the training rows' weights "
                    "or classes, and this model was stored without. Store it with {per_row=True}."
                )
            )
        return Resampling(self.sampler, facts.n_units, facts.m, seed=facts.seed)

    def recognises(self, X: Any) -> bool:
        """Whether these are the training rows, in their order."""
        known = self.training.fingerprint
        if (X.shape[0] if hasattr(X, "shape") else len(X)) != known.n_rows:
            return False
        return (
            Fingerprint.of(self.members.read(X, self.schema)[2], np.empty(0)).inputs == known.inputs
        )

    def outputs(self, X: Any, n_jobs: int | None, **params: Any) -> NDArray[np.float64]:
        """Rows by outputs: the probabilities of all classes, or the predicted numbers."""
        table = self.members.encode(X, self.schema)
        return self.members.predict(table, self.aggregator, n_jobs, **params)


def supervised_state(model: Any) -> Fitted:
    """`fitted_state`, for what judges or explains the predictions of a target."""
    state = fitted_state(model)
    if not state.task.has_target:
        raise TypeError(
            f"This needs a model that predicts a target, and {type(model).__name__} has none. "
            "Fit a classifier or a regressor."
        )
    return state


def fitted_state(model: Any) -> Fitted:
    """The fitted state of a bagwood estimator: how the packages above read a model.

    Examples
    --------
    >>> import bagwood as bw
    >>> state = fitted_state(bw.RandomForestRegressor(5).fit([[0], [1], [2]], [0, 1, 2]))
    >>> len(state.members), state.training.fingerprint.n_rows
    (5, 3)
    """
    state: Fitted | None = getattr(model, "fitted_", None)
    if state is not None:
        return state
    name = type(model).__name__
    if not hasattr(type(model), "schema_"):
        raise TypeError(f"A bagwood estimator is needed here, and {name} is not one.")
    from sklearn.exceptions import NotFittedError

    raise NotFittedError(  # In scikit-learn's words, which programs match.
        f"This {name} instance is not fitted yet. Call 'fit' with appropriate arguments before "
        "using this estimator."
    )
