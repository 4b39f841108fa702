"""Out-of-bag permutation importance, of the whole forest and of its members."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from ..bagging import Draws, Labels, Outputs, RowLists, Threads, Truth, aggregators, count_threads
from ..bagging.ensemble import run_batches
from ..bagging.out_of_bag import RunningTally
from ..blending import Blend
from ..blending.contributions import features_read
from ..blending.shuffling import HeldOutBlend
from ..data.sparse import densify
from ..estimators.auto_forests import AutoForestModel
from ..estimators.ensemble import Ensemble
from ..fitting import as_seed, reread_training, reread_weights, supervised_state
from ..members import Members
from ..members.configuration import Configured
from ..tasks import Survival
from ..trees import combines_inputs, features_split_on
from ..trees.explaining.permutation import N_SUMS
from .blend_rise import blend_rise
from .forest_rise import Bins, fit_line, forest_rise, row_terms
from .importance_result import Importance
from .losses import SQUARED_LOSS, squared_loss
from .permuting import MemberMeans, Permuter
from .pipelines import last_step
from .risk_sets import lesser, rise_within_risk_sets
from .significance import p_values
from .sparse_means import sparse_means

__all__ = ["Importance", "oob_importance"]

T = TypeVar("T")

_ROWS_PER_BATCH = 2**17
_MOST_IN_A_BATCH = 128
_MANY_CLASSES = 100
_MOST_DENSE_CELLS = 2**22
_SUMS_PER_ROW = 32  # Adding up so many costs about what one row's walk does.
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
    model : fitted forest, blended forest or bagged learner
        Or a Pipeline that ends in one. The inputs are then what its other steps put out.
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
    model, X = last_step(model, X, y, must_be_training=True)
    state = supervised_state(model)
    if not isinstance(model, Ensemble | AutoForestModel):
        raise ValueError(
            "A single tree has no out-of-bag rows. Read its feature_importances_, or use a forest."
        )
    names, group_of_feature = _group_features(state.schema.labels, feature_groups or {})
    data, resampling = reread_training(model, X, y, sample_weight, groups)
    if not resampling.leaves_rows_out:
        raise ValueError(_NO_ROWS_LEFT_OUT)
    members, seed = state.members, 0 if random_state is None else as_seed(random_state)
    loss = squared_loss(model, data, reread_weights(model, data, resampling))
    loss = loss.winsorized() if state.aggregator.breakdown else loss
    threads = Threads(count_threads(model.n_jobs if n_jobs is None else n_jobs))
    table, tried_as = data.X, np.arange(len(names))
    if isinstance(members, Blend):
        if issparse(table):
            tried_as = _merge_unread(features_read(members), group_of_feature)
        blend, tried = HeldOutBlend(members, data, resampling), tried_as[group_of_feature]
        rise = blend_rise(blend, resampling, loss, tried, seed, threads)
        mean, std_error = rise.mean[tried_as], rise.std_error[tried_as]
        p_value = p_values(rise, table, tried)[tried_as]
        return Importance(
            names, mean, std_error, p_value, loss.name, loss.name, mean, std_error, blended=True
        )
    if issparse(table) and members.forest:
        if combines_inputs(members.forest):
            table = densify(table)
        else:
            tried_as = _merge_unread(features_split_on(members.forest), group_of_feature)
    group_of_feature, n_tried = tried_as[group_of_feature], int(tried_as.max()) + 1
    bins = Bins.of(resampling, n_tried)
    bin_sums = np.zeros((len(bins.units), n_tried, N_SUMS))

    def run(task: Callable[[Draws], T], least_size: int = 1) -> Iterator[T]:
        batches = _batches(members, data.n_rows, least_size)
        return run_batches(Configured(task), resampling, batches, threads)

    # The mean prediction of each row's out-of-bag members: the fit's own, if it kept that.
    oob = state.oob_rows
    if oob is None or type(state.aggregator) is not aggregators.Mean or not data.task.aggregates:
        predict = partial(_predict_held_out, members, table, loss.bounds)
        if _has_many_classes(members, data.truth):
            one_by_one = [range(i, i + 1) for i in range(len(members))]
            predicted = run_batches(Configured(predict), resampling, one_by_one, threads)
            oob = sparse_means(predicted, data.truth)
        else:
            tally = RunningTally(data.truth, votes=False)
            for lists, outputs in run(predict):
                tally.add(lists, outputs)
            oob = tally.finish()
    if not loss.weights @ oob.counts:
        raise ValueError(_NO_ROWS_LEFT_OUT)

    line = fit_line(loss, oob)
    terms = row_terms(loss, oob, line, bins, seed)
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)
    permuter = Permuter(members, table, loss, terms, len(bins.units), group_of_feature, salt)
    per_member, gains = MemberMeans(n_tried, data.truth.n_classes), np.zeros(n_tried)
    # Each batch fills sums of its own, which in a wide table takes many members to pay for.
    shuffle = partial(run, least_size=bin_sums.size // (_SUMS_PER_ROW * data.n_rows))
    for batch in shuffle(permuter):
        per_member.add(batch.rises, batch.held_out_weights)
        bin_sums += batch.bin_sums
        gains += np.bincount(group_of_feature, batch.impurity_decrease)

    by_class = isinstance(data.truth, Labels)
    rise = forest_rise(bin_sums, bins, loss, oob, line)
    p_value = p_values(rise, table, group_of_feature)
    if isinstance(data.task, Survival):
        at_events = rise_within_risk_sets(permuter, shuffle, data.target, bins, oob, seed)
        p_value = np.maximum(p_value, p_values(at_events, table, group_of_feature))
        rise = lesser(rise, at_events)
    mean, std_error = (each[tried_as] for each in per_member.mean_and_error())
    criterion = state.forest.criterion if members.forest else None
    return Importance(
        features=names,
        forest_mean=rise.mean[tried_as],
        forest_std_error=rise.std_error[tried_as],
        p_value=p_value[tried_as],
        forest_loss=loss.name,
        loss="error rate" if by_class else SQUARED_LOSS[data.task.name],
        mean=mean[:, 0],
        std_error=std_error[:, 0],
        classes=data.task.classes[0] if by_class else None,
        class_mean=mean[:, 1:] if by_class else None,
        class_std_error=std_error[:, 1:] if by_class else None,
        impurity=gains[tried_as] / len(members) if criterion else None,
        criterion=criterion and criterion.replace("_", " ").replace("gini", "the Gini index"),
        n_members=int(per_member.n_members[0]),
    )


def _has_many_classes(members: Members, truth: Truth) -> bool:
    """Whether a table of rows by classes would be large, mostly zeros, and not needed."""
    large = truth.n_classes > _MANY_CLASSES and truth.n_classes * len(truth.y) > _MOST_DENSE_CELLS
    return large and members.forest is not None and not combines_inputs(members.forest)


def _merge_unread(read: NDArray[Any], group_of_feature: NDArray[np.intp]) -> NDArray[np.intp]:
    """New numbers for the groups. Those that nothing reads share 0, as all have no effect."""
    is_read = np.zeros(group_of_feature.max() + 1, np.bool_)
    is_read[group_of_feature[read]] = True
    return np.asarray(is_read.cumsum() * is_read)


def _batches(members: Members, n_rows: int, least_size: int) -> list[range]:
    """Small enough to keep several threads busy, and large enough to spare calls.

    They do not depend on the number of threads, which therefore changes no bit of their sums.
    """
    most = math.ceil(len(members) / (4 if members.forest else 32))
    size = max(1, least_size, min(_ROWS_PER_BATCH // n_rows, _MOST_IN_A_BATCH, most))
    return [range(len(members))[i : i + size] for i in range(0, len(members), size)]


def _predict_held_out(
    members: Members, X: Any, bounds: NDArray[np.float64], draws: Draws
) -> tuple[RowLists, Outputs]:
    """These draws' out-of-bag rows, and their members' predictions, clipped to the bounds."""
    outputs = members[draws.members.start : draws.members.stop].predict_lists(X, draws.held_out)
    return draws.held_out, outputs._replace(values=outputs.values.clip(*bounds))


def _group_features(
    labels: Sequence[str], groups: Mapping[str, Sequence[str | int]]
) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """The names of the groups and of the columns left alone, and each column's place in them."""
    if not isinstance(groups, Mapping):
        raise TypeError("feature_groups must be a dict from each group's name to its columns.")
    if not groups:
        return tuple(labels), np.arange(len(labels))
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
