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
from ..trees.explaining.mixed_rows import MixedRows, Pairs
from ..trees.explaining.permutation import N_SUMS, MemberRises, RowTerms, draw_donors, loss_rises
from .forest_rise import add_changes
from .losses import SquaredLoss

_CELLS_PER_BLOCK = 2**20  # Rows by groups by outputs.


class BatchRises(NamedTuple):
    """What shuffling does to a batch of members."""

    rises: MemberRises
    held_out_weights: Floats  # Members by classes.
    bin_sums: Floats  # As `forest_rise` describes them.
    impurity_decrease: Floats  # By feature, over the batch.


class _Mixed(NamedTuple):
    """A member's outputs for some of its out-of-bag rows, each with one group from its donor."""

    places: NDArray[np.intp]  # Among those rows.
    groups: NDArray[np.intp]
    outputs: Floats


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
            rises = self._rises_one_by_one(members, held_out, donors, bin_sums)
        else:
            rises = loss_rises(forest, self.X, self.terms, held_out, donors, groups, bin_sums)
        gains = np.zeros(len(groups)) if forest is None else impurity_decrease(forest)
        return BatchRises(rises, self._weights_by_class(held_out), bin_sums, gains)

    def _rises_one_by_one(
        self, members: Members, held_out: RowLists, donors: NDArray[Any], bin_sums: Floats
    ) -> MemberRises:
        """The plain way, from each member's predictions for the mixed rows."""
        truth, terms, n_groups = self.loss.truth, self.terms, bin_sums.shape[1]
        sums = np.zeros((len(members), n_groups, truth.n_classes or 1))
        for i in np.flatnonzero(np.diff(held_out.starts)).tolist():
            member, rows = members[i : i + 1], held_out.of(i)
            own = member.predict_each(take(self.X, rows), slice(None))[0]
            errors = terms.intercepts + terms.slope * terms.predictions[rows]
            errors -= self.loss.targets(rows)
            own_losses, clipped = truth.loss(own, rows) * 1.0, own.clip(*self.loss.bounds)
            mix = self._predict_mixed if member.forest is None else self._follow_detours
            for places, groups, outputs in mix(member, rows, donors[held_out.span(i)], own):
                if stop_flag()[0]:
                    break
                moved, changes = rows[places], outputs.clip(*self.loss.bounds) - clipped[places]
                add_changes(terms, moved, groups, errors[places], changes, bin_sums)
                rises = terms.weights[moved] * (truth.loss(outputs, moved) - own_losses[places])
                cells = groups * truth.n_classes + truth.y[moved] if truth.n_classes else groups
                np.add.at(sums[i].reshape(-1), cells, rises)
        numbers, groups = np.nonzero(sums.any(axis=2))
        return MemberRises(numbers, groups, sums[numbers, groups])

    def _predict_mixed(
        self, member: Members, rows: NDArray[Any], donors: NDArray[Any], _: Floats
    ) -> Iterator[_Mixed]:
        """One prediction for each group that this member reads."""
        groups, places = self.group_of_feature, np.arange(len(rows))
        own, borrowed = take(self.X, rows), take(self.X, donors)
        for group in np.unique(groups[member.features_read(len(groups))[0]]):
            outputs = member.predict_each(_mix(own, borrowed, groups == group), slice(None))[0]
            yield _Mixed(places, np.full(len(rows), group), outputs)

    def _follow_detours(
        self, tree: Members, rows: NDArray[Any], donors: NDArray[Any], own: Floats
    ) -> Iterator[_Mixed]:
        """Only the mixed rows that leave their own paths, which in a wide table are few."""
        assert tree.forest is not None
        width = (self.group_of_feature.max() + 1) * own.shape[1]
        height = max(1, _CELLS_PER_BLOCK // width)
        for first in range(0, rows[-1] + 1, height):
            block = slice(first, min(first + height, int(rows[-1]) + 1))
            start, stop = rows.searchsorted([[block.start], [block.stop]])
            mixed = MixedRows(block, self.group_of_feature, list_all=False)
            changes = mixed.changes(tree.forest, self.X, Pairs(rows, donors, start, stop))
            moved, groups = mixed.listed()
            outputs = own[places := rows.searchsorted(moved)] + changes
            # Going by way of a change must not break a tie between classes.
            yield _Mixed(places, groups, outputs.round(14) if tree.forest.n_classes else outputs)

    def _weights_by_class(self, lists: RowLists) -> Floats:
        """The rows' summed weights: lists by classes, or one column for regression."""
        sizes, width = np.diff(lists.starts), self.loss.truth.n_classes or 1
        cells = np.repeat(width * np.arange(len(sizes)), sizes)
        if width > 1:
            cells += self.terms.y.take(lists.rows).astype(np.intp)
        sums = np.bincount(cells, self.terms.weights.take(lists.rows), len(sizes) * width)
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
