"""Choosing how many rows quantiles pool, and at which levels to read them, on held-out rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bagging import Resampling, samplers
from ..trees import Forest
from ..trees.explaining.leaf_index import LeafIndex
from ..trees.explaining.leaf_quantiles import quantile_rows
from .validation import Floats, Indices, assign_folds, effective_rows

_MOST_TREES = 256
_FEWEST_TREES = 32
_MOST_VISITS = 2**13  # Of a row's neighbours in all trees: large leaves need fewer trees.
_FOLDS = 10
_ENOUGH_ROWS = 2000
_FEWEST_ROWS = 10
_POOL_SIZES = (1, 2, 4, 8, 16, 32, 64)
_LEAST_GAIN = 0.005  # In loss, for a larger pool, which blurs and takes longer.
_MOST_OUTSIDE = 0.05  # Of targets, beyond all of their neighbours', before a pool is penalised.
_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 41))) / 2  # Denser toward the ends.
_JUDGED = np.array([0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975])


@dataclass(frozen=True, eq=False)
class Correction:
    """How quantiles are read from the leaves. The defaults are Meinshausen's method.

    Attributes
    ----------
    pool_size : int
        A leaf with fewer rows is filled up from the leaves beside it.
    levels, coverages : array
        Ascending levels, and the share of new targets expected below the leaves' quantile at each.
    """

    pool_size: int = 1
    levels: Floats = field(default_factory=lambda: np.array([0.0, 1.0]))
    coverages: Floats = field(default_factory=lambda: np.array([0.0, 1.0]))

    def levels_for(self, coverages: Floats) -> Floats:
        """Where to read the leaves, so that these shares of new targets lie below."""
        return np.asarray(np.interp(coverages, self.coverages, self.levels))


class Indexed(NamedTuple):
    """The training rows in the order of their targets."""

    rows: Indices
    targets: Floats
    weights: Floats  # Empty if all are equal.


def independent_groups(indexed: Indexed, resampling: Resampling) -> Indices:
    """For each indexed row, a number that it shares with the rows that would give it away."""
    groups = indexed.rows
    if resampling.group_of_row is not None:
        groups = resampling.group_of_row[groups]
    return groups // (1 + 2 * resampling.sampler.margin())  # Rows that are near in time, too.


def leaving_folds_out(indexed: Indexed, groups: Indices, like: Resampling) -> Resampling:
    """Resamples that hold all rows but those of one fold."""
    folds = np.zeros(like.n_rows, np.intp)
    folds[indexed.rows] = assign_folds(groups, _FOLDS)
    sampler, n_drawn = samplers.Subsample(), int(folds.max())
    return Resampling(
        sampler, like.n_rows, n_drawn, seed=like.seed, weights=like.weights, groups=folds
    )


def learn_correction(
    forest: Forest,
    index: LeafIndex,
    X: NDArray[Any],
    indexed: Indexed,
    groups: Indices,
    resampling: Resampling,
) -> Correction:
    """The pool size of least pinball loss, each with its levels set right."""
    places, by_pool_size = _held_out_quantiles(forest, index, X, indexed, resampling, groups)
    if len(places) < _FEWEST_ROWS:
        return Correction()
    y, groups = indexed.targets[places], groups[places]
    weights = indexed.weights[places] if len(indexed.weights) else np.ones(len(y))
    weights = weights / weights.max()
    best, least_loss = Correction(), np.inf
    for pool_size, quantiles in zip(_POOL_SIZES, by_pool_size, strict=True):
        correction = Correction(pool_size, _LEVELS, _coverages(quantiles, y, weights, groups))
        loss = weights @ _pinball_loss(quantiles, y, correction.levels_for(_JUDGED))
        # No choice of levels reaches a target that lies beyond all of its neighbours'.
        outside = np.average((y < quantiles[:, 0]) | (y > quantiles[:, -1]), weights=weights)
        loss *= 1 + 2 * max(outside - _MOST_OUTSIDE, 0)
        if loss < (1 - _LEAST_GAIN) * least_loss:
            best, least_loss = correction, loss
    return best


def _held_out_quantiles(
    forest: Forest,
    index: LeafIndex,
    X: NDArray[Any],
    indexed: Indexed,
    resampling: Resampling,
    groups: Indices,
) -> tuple[Indices, Floats]:
    """Some indexed rows, and their quantiles as if they were new: pool sizes by rows by levels.

    A row consults only the trees that were grown without it, and its fold is taken out of their
    leaves.
    """
    n_trees = int(np.clip(_MOST_VISITS / index.leaf_size, _FEWEST_TREES, _MOST_TREES))
    n_trees, n_rows = min(n_trees, len(forest)), len(groups)
    folds = assign_folds(groups, _FOLDS)
    shuffled = np.random.default_rng(0).permutation(n_rows)
    # Whole folds cost least, but all groups must be heard.
    if len(np.unique(groups)) == n_rows:
        shuffled = shuffled[folds[shuffled].argsort(kind="stable")]
    places = shuffled[: _ENOUGH_ROWS if folds.any() else 0]
    unseen = _out_of_bag(resampling, n_trees, indexed.rows[places])
    places, unseen = places[unseen.any(axis=0)], unseen[:, unseen.any(axis=0)]

    quantiles = np.empty((len(_POOL_SIZES), len(places), len(_LEVELS)))
    for fold in np.unique(folds[places]):
        asked, others = folds[places] == fold, index.subset(folds != fold, n_trees)
        leaves = forest[:n_trees].apply(X[indexed.rows[places[asked]]])
        leaves[~unseen[:, asked]] = -1
        n_pooled = -1
        for i, pool_size in enumerate(_POOL_SIZES):
            neighbours = others.neighbours(leaves, pool_size)
            n_before, n_pooled = n_pooled, (neighbours.stops - neighbours.starts).sum()
            if n_pooled > n_before:  # Else every leaf was large enough, and the answer stands.
                found = quantile_rows(neighbours, n_rows, indexed.weights, _LEVELS)
            quantiles[i, asked] = indexed.targets[found]
    return places, quantiles


def _out_of_bag(resampling: Resampling, n_trees: int, rows: Indices) -> NDArray[np.bool_]:
    """Trees by these rows."""
    step = max(1, 2**20 // resampling.n_rows)
    batches = (range(n_trees)[first : first + step] for first in range(0, n_trees, step))
    return np.concatenate([resampling.draws(batch).out_of_bag[:, rows] for batch in batches])


def _coverages(quantiles: Floats, y: Floats, weights: Floats, groups: Indices) -> Floats:
    """The share of targets below each level's quantiles, as far as it differs beyond chance."""
    # A target's level lies between these two, and is spread evenly there, which settles ties.
    n_below, n_up_to = (quantiles < y[:, None]).sum(axis=1), (quantiles <= y[:, None]).sum(axis=1)
    low, high = _LEVELS[(n_below - 1).clip(0)], _LEVELS[n_up_to.clip(max=len(_LEVELS) - 1)]
    is_below = ((_LEVELS - low[:, None]) / (high - low + 1e-12)[:, None]).clip(0, 1)
    is_below[n_up_to == 0] = 1
    gaps = weights @ is_below / weights.sum() - _LEVELS
    variances = _LEVELS * (1 - _LEVELS) / effective_rows(low + high, weights, groups)
    coverages = _LEVELS + gaps * gaps**2 / (gaps**2 + variances + 1e-300)
    return np.asarray(0.999 * np.sort(coverages) + 0.001 * _LEVELS)  # Strictly ascending.


def _pinball_loss(quantiles: Floats, y: Floats, levels: Floats) -> Floats:
    """Each row's loss when the judged quantiles are read at these levels. Tails count fully."""
    positions = np.interp(levels, _LEVELS, np.arange(len(_LEVELS)))
    left = np.minimum(positions.astype(np.intp), len(_LEVELS) - 2)
    share = positions - left
    errors = y[:, None] - (1 - share) * quantiles[:, left] - share * quantiles[:, left + 1]
    losses = np.maximum(_JUDGED * errors, (_JUDGED - 1) * errors)
    return np.asarray(losses @ (_JUDGED * (1 - _JUDGED)) ** -0.75)
