"""Shuffling inputs among the out-of-bag rows of a batch of members of any kind."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import narwhals.dependencies as libraries
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import diags_array, issparse

from ..bagging import Draws, RowLists, stop_flag
from ..members import Members
from ..members.tables import take
from ..tasks.task import Floats
from ..trees import combines_inputs, impurity_decrease
from ..trees.explaining.permutation import N_SUMS, MemberRises, RowTerms, draw_donors, loss_rises
from .forest_rise import add_changes
from .losses import SquaredLoss


class BatchRises(NamedTuple):
    """What shuffling does to a batch of members."""

    rises: MemberRises
    held_out_weights: Floats  # Members by classes.
    bin_sums: Floats  # As `forest_rise` describes them.
    impurity_decrease: Floats  # By feature, over the batch.


@dataclass(frozen=True, eq=False)
class Permuter:
    """Shuffles each group of features among each member's out-of-bag rows.

    All groups share one permutation for each member, which lets trees try them in one pass.
    """

    members: Members
    X: Any
    loss: SquaredLoss
    terms: RowTerms
    n_bins: int
    group_of_feature: NDArray[np.intp]
    salt: NDArray[np.uint64]
    donors_of: Callable[[RowLists, NDArray[np.uint64]], NDArray[np.int32]] = draw_donors

    def __call__(self, draws: Draws) -> BatchRises:
        """Shuffle for these draws' members."""
        members, held_out = self.members[draws.members.start : draws.members.stop], draws.held_out
        donors, groups = self.donors_of(held_out, draws.seeds ^ self.salt), self.group_of_feature
        bin_sums = np.zeros((self.n_bins, groups.max() + 1, N_SUMS))
        forest = members.forest
        # On a combination of inputs, a mixed row's turn is neither its own nor the donor's.
        if forest is None or combines_inputs(forest):
            rises = self._predict_shuffled(members, held_out, donors, bin_sums)
        else:
            rises = loss_rises(forest, self.X, self.terms, held_out, donors, groups, bin_sums)
        gains = np.zeros(len(groups)) if forest is None else impurity_decrease(forest)
        return BatchRises(rises, self._sum_by_class(held_out, 1.0), bin_sums, gains)

    def _predict_shuffled(
        self, members: Members, held_out: RowLists, donors: NDArray[Any], bin_sums: Floats
    ) -> MemberRises:
        """The plain way: one prediction for each member and group."""
        numbers, groups, sums = [], [], []
        for i in range(len(members)):
            if len(rows := held_out.of(i)):
                member = members[i : i + 1]
                for group, rises in self._rises(member, rows, donors[held_out.span(i)], bin_sums):
                    numbers.append(i)
                    groups.append(group)
                    sums.append(self._sum_by_class(RowLists.join([rows]), rises))
        by_class = np.reshape(sums, (-1, self.loss.truth.n_classes or 1))
        return MemberRises(np.array(numbers, np.int64), np.array(groups, np.int64), by_class)

    def _rises(
        self, member: Members, rows: NDArray[Any], donors: NDArray[Any], bin_sums: Floats
    ) -> Iterator[tuple[int, Floats]]:
        """Each group that this one member reads, with the rise in its loss on each row."""
        groups, terms = self.group_of_feature, self.terms
        own, borrowed = take(self.X, rows), take(self.X, donors)
        errors = terms.intercepts + terms.slope * terms.predictions[rows] - self.loss.targets(rows)

        def judge(X: Any) -> tuple[Floats, Floats]:
            outputs = member.predict_each(X, slice(None))[0]
            return self.loss.truth.loss(outputs, rows) * 1.0, outputs.clip(*self.loss.bounds)

        own_losses, own_outputs = judge(own)
        for group in np.unique(groups[member.features_read(len(groups))[0]]):
            if stop_flag()[0]:
                return
            losses, outputs = judge(_mix(own, borrowed, groups == group))
            add_changes(terms, rows, group, errors, outputs - own_outputs, bin_sums)
            yield group, losses - own_losses

    def _sum_by_class(self, lists: RowLists, values: Floats | float) -> Floats:
        """Weighted sums of the rows' values: lists by classes, or one column for regression."""
        sizes, width = np.diff(lists.starts), self.loss.truth.n_classes or 1
        cells = np.repeat(width * np.arange(len(sizes)), sizes)
        if width > 1:
            cells += self.terms.y.take(lists.rows).astype(np.intp)
        sums = np.bincount(cells, self.terms.weights.take(lists.rows) * values, len(sizes) * width)
        return sums.astype(np.float64).reshape(-1, width)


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


class MemberMeans:
    """Breiman's measure: the mean over members of the rise in each one's own loss.

    Columns are all rows, and then each class.
    """

    def __init__(self, n_feature_groups: int, n_classes: int) -> None:
        self.n_members = np.zeros(n_classes + 1)  # Those that had such rows out of bag.
        self._sums, self._squares = np.zeros((2, n_feature_groups, n_classes + 1))

    def add(self, rises: MemberRises, held_out_weights: Floats) -> None:
        """Take in the next members."""
        sizes, sums = held_out_weights, rises.sums
        if len(self.n_members) > 1:
            sizes, sums = (np.column_stack([each.sum(axis=1), each]) for each in (sizes, sums))
        means = (sums / np.where(sizes > 0, sizes, 1)[rises.members]).ravel()
        cells = (rises.groups[:, None] * sums.shape[1] + np.arange(sums.shape[1])).ravel()
        np.add.at(self._sums.reshape(-1), cells, means)
        np.add.at(self._squares.reshape(-1), cells, means**2)
        self.n_members += np.count_nonzero(sizes, axis=0)

    def mean_and_error(self) -> tuple[Floats, Floats]:
        """The members' mean rise, and its standard error; NaN where they were too few."""
        with np.errstate(invalid="ignore"):
            mean, square = self._sums / self.n_members, self._squares / self.n_members
            variance = square - mean**2
            variance[variance < 1e-12 * square] = 0  # Mere rounding: the members agree.
            return mean, np.sqrt(variance / (self.n_members - 1))
