"""Out-of-bag permutation importance, of the whole forest and of its members."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Labels, OutOfBag, Resampling, Threads, Truth, aggregators, count_threads
from ..bagging.out_of_bag import RunningTally
from ..fitting import Fitted, as_seed, fitted_state, recall_training, recall_weights
from ..tasks import TrainingData
from ..trees.explaining.permutation import N_SUMS
from .forest_rise import Bins, calibrate, row_terms, summarise
from .importance_result import Importance
from .loss_weights import loss_weights, weighted_name
from .permuting import HeldOutPredictor, MemberMeans, Permuter, run_fixed_batches
from .significance import p_values

__all__ = ["Importance", "oob_importance"]

Floats = NDArray[np.float64]

_ROWS_PER_BATCH = 2**17
_MOST_IN_A_BATCH = 128
_SUMS_PER_ROW = 32  # Adding up so many costs about what one row's walk does.
_WINSORIZED_SHARE = 0.1  # At each end.
_NO_ROWS_LEFT_OUT = (
    "No member left any row out, so there are no out-of-bag rows to permute. Fit with "
    "bootstrap=True, or use scikit-learn's permutation_importance on held-out rows."
)


def oob_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    feature_groups: Mapping[str, Sequence[str | int]] | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Importance:
    """How much worse a model predicts its out-of-bag rows when an input is shuffled.

    Parameters
    ----------
    model : fitted forest or bagged learner
    X, y
        The rows that it was fitted on, in the same order. That is checked.
    feature_groups : dict, optional
        Names for lists of columns (names or positions) that are shuffled together, such as
        ``{"place": ["latitude", "longitude"]}``. Other columns stand alone.
    sample_weight, groups : array-like, optional
        As given to ``fit``. A model that was loaded from a file needs them again.
    random_state : int, RandomState or Generator, optional
        By default the shuffles follow from the model's own seed.
    n_jobs : int, optional
        The number of threads; by default the model's. It never changes a result.

    Returns
    -------
    Importance

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> forest = bw.RandomForestRegressor(random_state=0).fit(X, y)
    >>> sorted(bw.oob_importance(forest, X, y).to_frame().index[:2])
    ['bmi', 's5']
    """
    state = fitted_state(model)
    if not hasattr(model, "n_estimators"):
        raise ValueError(
            "A single tree has no out-of-bag rows. Read its feature_importances_, or use a forest."
        )
    names, group_of_feature = _group_features(state.schema.labels, feature_groups or {})
    data, resampling = recall_training(model, X, y, sample_weight, groups)
    truth = replace(data.truth, weights=recall_weights(model, data, resampling))
    seed = 0 if random_state is None else as_seed(random_state)
    threads = Threads(count_threads(model.n_jobs if n_jobs is None else n_jobs))
    bounds = _winsorizing_bounds(state, truth)
    oob = _mean_out_of_bag(state, data, resampling, bounds, threads)

    forest_weights = loss_weights(resampling) * (oob.counts > 0)
    if not forest_weights.any():
        raise ValueError(_NO_ROWS_LEFT_OUT)
    bins = Bins.of(resampling, len(names))
    line = calibrate(truth, oob.predictions, forest_weights, bounds)
    terms = row_terms(truth, oob, forest_weights, bounds, line, bins, seed)
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)
    permuter = Permuter(
        state.members, data.X, truth, terms, len(bins.units), group_of_feature, salt
    )

    per_member = MemberMeans(len(names), truth.n_classes)
    bin_sums = np.zeros((len(bins.units), len(names), N_SUMS))
    gains = np.zeros(len(group_of_feature))
    # Each batch fills sums of its own, which in a wide table takes many members to pay for.
    size = max(_batch_size(state), bin_sums.size // (_SUMS_PER_ROW * data.n_rows))
    for batch in run_fixed_batches(permuter, resampling, len(state.members), size, threads):
        per_member.add(batch.rises, batch.held_out_weights)
        bin_sums += batch.bin_sums
        gains += batch.impurity_decrease

    by_class = isinstance(truth, Labels)
    rise = summarise(bin_sums, bins, forest_weights, line)
    mean, std_error = per_member.mean_and_error()
    criterion = state.forest.criterion if state.members.forest else None
    squared = "Brier score" if state.task.classes else "mean squared error"
    forest_loss = weighted_name(squared, loss_weights(resampling), truth.weights)
    return Importance(
        features=names,
        forest_mean=rise.mean,
        forest_std_error=rise.std_error,
        p_value=p_values(rise, data.X, group_of_feature),
        forest_loss=f"winsorized {forest_loss}" if np.isfinite(bounds).any() else forest_loss,
        loss="error rate" if by_class else squared,
        mean=mean[:, 0],
        std_error=std_error[:, 0],
        classes=state.task.classes[0] if by_class else None,
        class_mean=mean[:, 1:] if by_class else None,
        class_std_error=std_error[:, 1:] if by_class else None,
        impurity=np.bincount(group_of_feature, gains) / len(state.members) if criterion else None,
        criterion=criterion and criterion.replace("_", " ").replace("gini", "the Gini index"),
        n_members=int(per_member.n_members[0]),
    )


def _winsorizing_bounds(state: Fitted, truth: Truth) -> Floats:
    """Each output's lowest and highest value in the forest's loss.

    They are infinite unless the aggregator is robust: wild targets would swamp a squared error.
    """
    unbounded = np.repeat([[-np.inf], [np.inf]], truth.n_outputs, axis=1)
    if not state.aggregator.breakdown:
        return unbounded
    shares = [_WINSORIZED_SHARE, 1 - _WINSORIZED_SHARE]
    low, high = np.quantile(truth.y.reshape(len(truth.y), -1), shares, axis=0)
    return np.where(low < high, [low, high], unbounded)


def _mean_out_of_bag(
    state: Fitted,
    data: TrainingData,
    resampling: Resampling,
    bounds: Floats,
    threads: Threads,
) -> OutOfBag:
    """The mean prediction of each row's out-of-bag members: the fit's own, if it kept that."""
    if not resampling.leaves_rows_out:
        raise ValueError(_NO_ROWS_LEFT_OUT)
    if state.oob_rows is not None and type(state.aggregator) is aggregators.Mean:
        return state.oob_rows
    tally = RunningTally(data.truth, votes=False)
    task = HeldOutPredictor(state.members, data.X, bounds)
    for batch in run_fixed_batches(
        task, resampling, len(state.members), _batch_size(state), threads
    ):
        tally.add(*batch)
    return tally.finish()


def _batch_size(state: Fitted) -> int:
    """Small enough to keep several threads busy, and large enough to spare calls."""
    size = min(_ROWS_PER_BATCH // state.training.fingerprint.n_rows, _MOST_IN_A_BATCH)
    n_batches = 4 if state.members.forest else 32
    return max(1, min(size, math.ceil(len(state.members) / n_batches)))


def _group_features(
    labels: Sequence[str], groups: Mapping[str, Sequence[str | int]]
) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """The names of the groups and of the columns left alone, and each column's place in them."""
    if not isinstance(groups, Mapping):
        raise TypeError("feature_groups must be a dict from each group's name to its columns.")
    position: dict[Any, int] = {j: j for j in range(len(labels))}
    position |= {label: j for j, label in enumerate(labels)}
    named: dict[int, str] = {}
    for name, columns in groups.items():
        if not (listed := [columns] if isinstance(columns, str | int) else list(columns)):
            raise ValueError(f"The feature group {name!r} is empty. Give it columns, or drop it.")
        for column in listed:
            if column not in position or isinstance(column, bool):
                raise ValueError(
                    f"The feature group {name!r} holds {column!r}, which is neither the name nor "
                    f"the position of one of the model's {len(labels):,} inputs."
                )
            if (other := named.setdefault(position[column], str(name))) != str(name):
                raise ValueError(
                    f"Column {column!r} is in the feature groups {other!r} and {name!r}. Call "
                    "oob_importance once for each way of grouping."
                )
    if taken := {label for j, label in enumerate(labels) if j not in named} & {*named.values()}:
        raise ValueError(f"{taken.pop()!r} names both a feature group and a column outside it.")
    place: dict[str, int] = {}
    places = [place.setdefault(named.get(j, label), len(place)) for j, label in enumerate(labels)]
    return tuple(place), np.array(places, np.intp)
