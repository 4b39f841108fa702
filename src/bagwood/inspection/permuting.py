"""The experiment behind permutation importance, on a batch of members of any kind."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import narwhals.dependencies as libraries
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import diags_array, issparse

from ..bagging import Draws, RowLists, Truth, stop_flag
from ..estimators.learners import take
from ..trees import Forest, impurity_decrease, node_statistics, split_features
from ..trees.explaining.inputs import combines_inputs
from ..trees.explaining.permutation import Rises, draw_donors, loss_rises

Floats = NDArray[np.float64]

_ROWS_PER_BATCH = 2**17
_MOST_IN_A_BATCH = 256


class Findings(NamedTuple):
    """What a batch of members shows. It is sparse: trees read little of a wide table."""

    rises: Rises
    sizes: Floats  # Members by classes: the weight of the out-of-bag rows.
    features: NDArray[np.int64]  # Beside the gains.
    gains: Floats  # Falls in impurity.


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
        return max(1, min(_ROWS_PER_BATCH // len(self.truth.y), _MOST_IN_A_BATCH))

    def __call__(self, draws: Draws) -> Findings:
        """Try these draws' members."""
        members, held_out = self.members[draws.members.start : draws.members.stop], draws.held_out
        donors = draw_donors(held_out, draws.seeds ^ self.salt)
        sizes = self._by_class(held_out, 1.0)
        if not isinstance(members, Forest):
            rises = self._try_plainly(members, held_out, donors)
            return Findings(rises, sizes, np.empty(0, np.int64), np.empty(0))
        if combines_inputs(members):  # A split on a mixed row is neither the row's nor the donor's.
            trees = [_Tree(members[i : i + 1]) for i in range(len(members))]
            gains = np.concatenate([impurity_decrease(tree.forest) for tree in trees])
            features = np.arange(len(gains)) % members.n_features
            return Findings(self._try_plainly(trees, held_out, donors), sizes, features, gains)
        rises = loss_rises(members, self.X, self.truth, held_out, donors, self.group_of_feature)
        features = np.maximum(split_features(members), 0)  # A leaf gains nothing.
        return Findings(rises, sizes, features, node_statistics(members).gain)

    def _try_plainly(self, members: list[Any], held_out: RowLists, donors: NDArray[Any]) -> Rises:
        lines = [
            (i, group, sums)
            for i, member in enumerate(members)
            if len(held_out.of(i))
            for group, sums in self._try(member, held_out.of(i), donors[held_out.span(i)])
        ]
        numbers = (np.array([line[k] for line in lines], np.int64) for k in range(2))
        sums = np.reshape([line[2] for line in lines], (-1, self.truth.n_classes or 1))
        return Rises(next(numbers), next(numbers), sums)

    def _try(
        self, member: Any, rows: NDArray[Any], donors: NDArray[Any]
    ) -> Iterator[tuple[int, Floats]]:
        """Each group that a member reads, with its rises by class: one prediction for each."""
        groups, truth = self.group_of_feature, self.truth
        own, borrowed, y = take(self.X, rows), take(self.X, donors), truth.y[rows]

        def losses(X: Any) -> Floats:
            outputs = member.outputs(X, truth.n_classes, {})
            if truth.n_classes:
                return np.asarray(outputs.argmax(axis=1) != y, np.float64)
            return np.asarray(((outputs - y) ** 2).mean(axis=1))

        before = losses(own)
        for group in np.unique(groups if member.features is None else groups[member.features]):
            if stop_flag()[0]:
                return
            rises = losses(_mix(own, borrowed, groups == group)) - before
            yield group, self._by_class(RowLists.join([rows]), rises)[0]

    def _by_class(self, lists: RowLists, values: Floats | float) -> Floats:
        """Weighted sums of the rows' values: lists by classes, or one column for regression."""
        truth, sizes = self.truth, np.diff(lists.starts)
        width = truth.n_classes or 1
        cells = np.repeat(width * np.arange(len(sizes)), sizes)
        if truth.n_classes:
            cells += truth.y.take(lists.rows)
        weights = np.ones(len(cells)) if truth.weights is None else truth.weights[lists.rows]
        sums = np.bincount(cells, weights * values, len(sizes) * width)
        return sums.astype(np.float64).reshape(-1, width)


class _Tree(NamedTuple):
    """One of bagwood's trees, used as an outside learner's ``Member`` is."""

    forest: Forest
    features: None = None

    def outputs(self, X: NDArray[Any], *_: Any) -> Floats:
        return self.forest.predict(np.ascontiguousarray(X))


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


class Tally:
    """Sums of the findings, member by member, so that batches never change a bit.

    Columns are all rows, and then each class.
    """

    def __init__(self, n_features: int, n_groups: int, n_classes: int) -> None:
        self.gains = np.zeros(n_features)
        self.n_members = np.zeros(n_classes + 1)  # Those that had such rows out of bag.
        self._sums, self._squares = np.zeros((2, n_groups, n_classes + 1))

    def add(self, findings: Findings) -> None:
        """Take in the next members."""
        rises, sizes, sums = findings.rises, findings.sizes, findings.rises.sums
        if len(self.n_members) > 1:
            sizes, sums = (np.column_stack([each.sum(axis=1), each]) for each in (sizes, sums))
        means = (sums / np.where(sizes > 0, sizes, 1)[rises.members]).ravel()
        cells = (rises.groups[:, None] * sums.shape[1] + np.arange(sums.shape[1])).ravel()
        np.add.at(self._sums.reshape(-1), cells, means)
        np.add.at(self._squares.reshape(-1), cells, means**2)
        np.add.at(self.gains, findings.features, findings.gains)
        self.n_members += np.count_nonzero(sizes, axis=0)

    def mean_and_error(self) -> tuple[Floats, Floats]:
        """The members' mean rise, and its standard error; NaN where they were too few."""
        with np.errstate(invalid="ignore"):
            mean, square = self._sums / self.n_members, self._squares / self.n_members
            variance = square - mean**2
            variance[variance < 1e-12 * square] = 0  # Mere rounding: the members agree.
            return mean, np.sqrt(variance / (self.n_members - 1))
