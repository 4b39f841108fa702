"""A blend's out-of-bag predictions for its training rows, as they are and with inputs shuffled.

Each tree, chain or additive model shuffles among the rows that it left out. A value from a row
that it has seen would recall that row's target, and so an identifier would seem to matter.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..bagging import Resampling, RowLists, Threads
from ..bagging.out_of_bag import RunningTally
from ..data.sparse import as_dense
from ..tasks import TrainingData
from ..trees import Forest
from ..trees.explaining.mixed_rows import MixedRows, Pairs
from ..trees.explaining.permutation import draw_donors
from .additive import NUMERIC, Additive
from .blend import Blend, Part
from .boosting import N_CHAINS
from .forests import forest_draws
from .problem import Problem
from .ridge import fit_additive
from .scales import Array

_CELLS_PER_BLOCK = 2**20  # Rows by groups by outputs,
_MOST_ROWS = 2**13  # and soon done, so that Ctrl-C is heard.


class Changes(NamedTuple):
    """How rows' outputs change when a group of inputs is shuffled. Those not listed do not."""

    rows: Array
    groups: Array
    of_outputs: Array


class _Judged(NamedTuple):
    """A part, and what it gives each row out of bag."""

    part: Part
    held_out: RowLists  # For each tree of a forest, or else for each fold.
    counts: Array  # By rows: how many of its trees left each out.
    own: Array  # Rows by a forest's outputs, or else by scores.


class HeldOutBlend:
    """A blend that predicts each training row only by what never saw it.

    Attributes
    ----------
    outputs : array
        Rows by outputs, with nothing shuffled.
    """

    def __init__(self, blend: Blend, data: TrainingData, resampling: Resampling) -> None:
        problem, self._scale, self._X = Problem.of(data, resampling), blend.scale, data.X
        folds = problem.folds % N_CHAINS
        by_fold = RowLists.join([np.flatnonzero(folds == fold) for fold in range(N_CHAINS)])
        self._parts, self._additives = list[_Judged](), list[Additive]()
        self._scores = np.tile(blend.offset, (data.n_rows, 1))
        for part in blend.parts:
            if isinstance(part.model, Additive):
                # A blend keeps only the mean of its folds' models, which has seen every row.
                self._X = as_dense(data.X)
                models = fit_additive(replace(problem, X=self._X, folds=folds))
                self._additives = models.of_fold
                found = _Judged(part, by_fold, np.empty(0), models.held_out(self._X, folds))
            elif part.model is None:
                continue
            elif part.is_bagged:
                prior = blend.scale.outputs(problem.prior[None])[0]
                found = _judge_forest(part, data, forest_draws(part.name, resampling), prior)
            else:
                found = _judge_chains(part, data.X, by_fold)
            self._parts.append(found)
            self._scores += part.weighted(blend.scale, found.own)
        self.outputs = blend.scale.outputs(self._scores)

    def shuffle(
        self, group_of_feature: Array, key: list[int], threads: Threads
    ) -> Iterator[Changes]:
        """Shuffle each group of features in turn, in the way that this random key says."""
        donors = []
        for judged in self._parts:
            # The boosted trees go on from the additive model, so these two share their donors.
            stream = [*key, *judged.part.name.encode() * judged.part.is_bagged]
            n_lists = len(judged.held_out.starts) - 1
            keys = np.random.SeedSequence(stream).generate_state(n_lists, np.uint64)
            donors.append(draw_donors(judged.held_out, keys.astype(np.uint64)))
        n_rows, width = len(self.outputs), (group_of_feature.max() + 1) * self.outputs.shape[1]
        height = int(np.clip(_CELLS_PER_BLOCK // width, 1, _MOST_ROWS))
        edges = np.append(np.arange(0, n_rows, height), n_rows).astype(np.int32)
        bounds = [_find_edges(judged.held_out, edges) for judged in self._parts]

        def run(i: int) -> Changes:
            pairs = [
                Pairs(judged.held_out.rows, own_donors, at[i], at[i + 1])
                for judged, own_donors, at in zip(self._parts, donors, bounds, strict=True)
            ]
            return self._changes(slice(int(edges[i]), int(edges[i + 1])), pairs, group_of_feature)

        return threads.map(run, range(len(edges) - 1))

    def _changes(self, block: slice, pairs: list[Pairs], group_of_feature: Array) -> Changes:
        scale = self._scale
        mixed = MixedRows(block, group_of_feature, list_all=bool(self._additives))
        shifts = np.zeros(((block.stop - block.start) * mixed.n_groups, self._scores.shape[1]))
        for (part, _, counts, own), own_pairs in zip(self._parts, pairs, strict=True):
            if isinstance(part.model, Forest):
                sums, (rows, _) = mixed.changes(part.model, self._X, own_pairs), mixed.listed()
                before, after = own[rows], own[rows] + sums / counts[rows, None]
                shifts[: len(rows)] += part.weighted(scale, after) - part.weighted(scale, before)
                continue
            by_row = shifts.reshape(-1, mixed.n_groups, shifts.shape[1])
            for model, start, stop in zip(
                self._additives, own_pairs.starts, own_pairs.stops, strict=False
            ):
                rows, donors = own_pairs.rows[start:stop], own_pairs.donors[start:stop]
                found = _additive_changes(model, self._X[rows], self._X[donors], group_of_feature)
                by_row[rows - block.start] += part.weight * found
        rows, groups = mixed.listed()
        moved = np.flatnonzero(shifts[: len(rows)].any(axis=1))
        outputs = scale.outputs(self._scores[rows[moved]] + shifts[moved])
        return Changes(rows[moved], groups[moved], outputs - self.outputs[rows[moved]])


def _judge_forest(part: Part, data: TrainingData, draws: Resampling, prior: Array) -> _Judged:
    """A row that no tree left out gets the `prior` outputs."""
    tally, lists = RunningTally(data.truth, votes=False), []
    size = max(1, _CELLS_PER_BLOCK // (data.n_rows * len(prior)))
    for first in range(0, part.n_trees, size):
        held_out = draws.draws(range(part.n_trees)[first : first + size]).held_out
        tally.add(held_out, part.forest[first : first + size].predict_lists(data.X, held_out))
        lists += np.split(held_out.rows, held_out.starts[1:-1])
    oob = tally.finish()
    own = np.where(oob.counts[:, None] > 0, oob.predictions, prior)
    return _Judged(part, RowLists.join(lists), oob.counts, own)


def _judge_chains(part: Part, X: Array, by_fold: RowLists) -> _Judged:
    own, n_rounds = np.empty((X.shape[0], part.forest.n_outputs)), part.n_trees // N_CHAINS
    for fold in range(N_CHAINS):
        rows = by_fold.of(fold)
        own[rows] = part.forest[fold * n_rounds : (fold + 1) * n_rounds].predict(X[rows])
    return _Judged(part, by_fold, np.full(len(own), n_rounds), own)


def _find_edges(lists: RowLists, edges: Array) -> Array:
    """Edges by lists: where each ascending list reaches each of these rows."""
    each = range(len(lists.starts) - 1)
    return np.column_stack([lists.starts[i] + lists.of(i).searchsorted(edges) for i in each])


def _additive_changes(model: Additive, own: Array, borrowed: Array, groups: Array) -> Array:
    """Rows by groups by scores: the change when a group of columns is the borrowed one."""
    by_feature = model.contributions(borrowed) - model.contributions(own)
    order = np.argsort(groups, kind="stable")
    firsts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    changes = np.zeros((len(own), groups.max() + 1, by_feature.shape[2]))
    changes[:, groups[order[firsts]]] = np.add.reduceat(by_feature[:, order], firsts, axis=1)
    first, second = model.knots.inputs.T
    paired = model.knots.inputs[(second != NUMERIC) & (second != first)]
    for group in np.unique(groups[paired]):
        mixed = np.where(groups == group, borrowed, own)
        changes[:, group] = model.predict(mixed) - model.predict(own)
    return changes
