"""The experiment behind permutation importance, on a batch of members of any kind."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import narwhals.dependencies as libraries
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import diags_array, issparse

from ..bagging import Draws, Truth, stop_flag
from ..estimators.learners import take
from ..trees import Forest, impurity_decrease
from ..trees.explaining.inputs import combines_inputs
from ..trees.explaining.permutation import draw_donors, loss_rises

Floats = NDArray[np.float64]

_ROWS_PER_BATCH = 2**17
_CELLS_PER_BATCH = 2**20


@dataclass(frozen=True, eq=False)
class Trial:
    """Permutes each group of features among each member's out-of-bag rows.

    All groups share one permutation for each member, which lets trees try them in one pass.
    """

    members: Any
    X: Any
    truth: Truth
    group_of_feature: NDArray[np.intp]
    salt: NDArray[np.uint64]

    @property
    def batch_size(self) -> int:
        """The most members worth trying in one call."""
        cells = len(self.group_of_feature) * (self.truth.n_classes + 1)
        return max(1, min(_ROWS_PER_BATCH // len(self.truth.y), _CELLS_PER_BATCH // cells))

    def __call__(self, draws: Draws) -> tuple[Floats, Floats]:
        """The rises in mean loss, and the trees' falls in impurity (members by features).

        The rises are members by groups by all rows and then each class; NaN without such rows.
        """
        members, truth = self.members[draws.members.start : draws.members.stop], self.truth
        held_out = draws.held_out
        donors = draw_donors(held_out, draws.seeds ^ self.salt)
        lists = [(held_out.of(i), donors[held_out.span(i)]) for i in range(len(draws))]
        if isinstance(members, Forest):
            trees = [members[i : i + 1] for i in range(len(members))]
            gains = np.array([impurity_decrease(tree) for tree in trees])
            if combines_inputs(members):
                pairs = zip(trees, lists, strict=True)
                sums = np.array([self._try_tree(tree, *rows) for tree, rows in pairs])
            else:
                sums = loss_rises(members, self.X, truth, held_out, donors, self.group_of_feature)
        else:
            pairs = zip(members, lists, strict=True)
            sums = np.array([self._try_learner(member, *rows) for member, rows in pairs])
            gains = np.zeros((len(members), len(self.group_of_feature)))
        sizes = np.array([self._by_class(rows, 1.0) for rows, _ in lists])[:, None]
        if truth.n_classes:
            sums, sizes = (np.dstack([each.sum(axis=2), each]) for each in (sums, sizes))
        return sums / np.where(sizes > 0, sizes, np.nan), gains

    def _try_tree(self, tree: Forest, rows: NDArray[Any], donors: NDArray[Any]) -> Floats:
        return self._try(lambda X: tree.predict(np.ascontiguousarray(X)), None, rows, donors)

    def _try_learner(self, member: Any, rows: NDArray[Any], donors: NDArray[Any]) -> Floats:
        n_classes = self.truth.n_classes
        return self._try(lambda X: member.outputs(X, n_classes, {}), member.features, rows, donors)

    def _try(
        self, predict: Callable[[Any], Floats], used: Any, rows: NDArray[Any], donors: NDArray[Any]
    ) -> Floats:
        """Summed rises, groups by classes, the plain way: one prediction for each group used."""
        groups, truth = self.group_of_feature, self.truth
        sums = np.zeros((groups.max() + 1, truth.n_classes or 1))
        if not len(rows):
            return sums
        own, borrowed, y = take(self.X, rows), take(self.X, donors), truth.y[rows]

        def losses(X: Any) -> Floats:
            if truth.n_classes:
                return np.asarray(predict(X).argmax(axis=1) != y, np.float64)
            return np.asarray(((predict(X) - y) ** 2).mean(axis=1))

        before = losses(own)
        for group in np.unique(groups if used is None else groups[used]):
            if stop_flag()[0]:
                break
            mixed = _mix(own, borrowed, groups == group)
            sums[group] = self._by_class(rows, losses(mixed) - before)
        return sums

    def _by_class(self, rows: NDArray[Any], values: Floats | float) -> Floats:
        """The weighted sum of these rows' values for each class, or the one sum for regression."""
        truth = self.truth
        weighted = values * (np.ones(len(rows)) if truth.weights is None else truth.weights[rows])
        if truth.n_classes:
            return np.asarray(np.bincount(truth.y[rows], weighted, truth.n_classes), np.float64)
        return np.asarray(weighted.sum(keepdims=True))


def _mix(own: Any, borrowed: Any, chosen: NDArray[np.bool_]) -> Any:
    """A table like ``own``, with the chosen columns from ``borrowed``."""
    if isinstance(own, np.ndarray):
        mixed = own.copy()
        mixed[:, chosen] = borrowed[:, chosen]
        return mixed
    if issparse(own):
        keep, swap = (diags_array(mask, dtype=own.dtype).tocsr() for mask in (~chosen, chosen))
        return own @ keep + borrowed @ swap
    if libraries.is_pandas_dataframe(own):
        mixed = own.copy(deep=False)
        for j in np.flatnonzero(chosen):
            mixed.isetitem(j, borrowed.iloc[:, j].array)
        return mixed
    columns = nw.from_native(borrowed, eager_only=True)[:, np.flatnonzero(chosen).tolist()]
    return nw.from_native(own, eager_only=True).with_columns(*columns.iter_columns()).to_native()


class Moments:
    """A running mean and variance (Welford's) of arrays, which skips NaN."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.counts = np.zeros(shape[1])  # A column is missing as a whole.
        self._mean, self._squares = np.zeros((2, *shape))

    def add(self, values: Floats) -> None:
        """Take in one more array."""
        present = ~np.isnan(values[0])
        self.counts += present
        step = np.where(present, values - self._mean, 0.0)
        share = 1 / np.maximum(self.counts, 1)
        self._mean += step * share
        self._squares += step**2 * (1 - share)

    def mean_and_error(self) -> tuple[Floats, Floats]:
        """The mean, and its standard error; NaN where there were too few values."""
        with np.errstate(invalid="ignore"):
            error = np.sqrt(self._squares / (self.counts * (self.counts - 1)))
        return np.where(self.counts > 0, self._mean, np.nan), error
