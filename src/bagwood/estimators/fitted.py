"""All that a fitted model holds, in a few plain records. None of them holds the training table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from ..bagging import Aggregator, OutOfBag, Resampling, Sampler
from ..data import Fingerprint, Schema
from ..fitting.oob_summary import OutOfBagSummary
from ..uncertainty.calibration import Calibration
from ..uncertainty.quantiles import LeafTargets

if TYPE_CHECKING:
    from .pruning import PruningPath


@dataclass(frozen=True)
class Training:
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
    weighting : int
        A checksum of the weights and groups that the draws depend on; 0 if there are none.
    least_out_of_bag : float
    stratify_rows : bool
        As in `Resampling`.
    repeatable : bool
        False once a warm start has mixed members drawn from other data or in another way.
    n_partitions : int or None
        Those of a Dask collection. Members then come from samples of it, and are not `repeatable`.
    """

    fingerprint: Fingerprint
    duplicate_share: float
    target_name: str | None
    n_groups: int | None
    seed: int
    m: int
    weighting: int
    least_out_of_bag: float
    stratify_rows: bool
    repeatable: bool = True
    n_partitions: int | None = None


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model's fitted state, from which all its fitted attributes are read.

    Attributes
    ----------
    schema : Schema
    classes : tuple of arrays
        The sorted labels of each output; empty for regression.
    n_outputs : int
    members : trees.Forest, or a list of `learners.Member` for an outside learner
    max_features : int
    sampler : Sampler
    aggregator : Aggregator
    training : Training
    oob_summary : OutOfBagSummary or None
    oob_rows : OutOfBag or None
        Out-of-bag results for each training row.
    resampling : Resampling or None
        It holds each row's weight, group and stratum, if there are any. `recall_training`
        rebuilds it for a model that was stored without.
    pruning_path : PruningPath or None
        A single tree's, if it was pruned by cross-validation.
    calibration : Calibration or None
        What a regression model with out-of-bag results needs for its intervals.
    leaf_targets : LeafTargets or None
        What ``quantiles=True`` keeps. It holds the training targets.
    """

    schema: Schema
    classes: tuple[NDArray[Any], ...]
    n_outputs: int
    members: Any
    max_features: int
    sampler: Sampler
    aggregator: Aggregator
    training: Training
    oob_summary: OutOfBagSummary | None = None
    oob_rows: OutOfBag | None = None
    resampling: Resampling | None = None
    pruning_path: PruningPath | None = None
    calibration: Calibration | None = None
    leaf_targets: LeafTargets | None = None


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
    raise NotFittedError(f"This {name} instance is not fitted yet. Call fit(X, y) first.")
