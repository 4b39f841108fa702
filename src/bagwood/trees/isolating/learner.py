"""Isolation trees as a learner for the bagging engine."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._compiled.matrix import as_matrix
from ...bagging import Draws, Outputs, RowLists
from ...data.sparse import take_rows
from ..forest import Forest
from ..layout import NODE
from ..leaf_notes import LeafNotes
from ..statistics import leaves_in_order
from ..transforms import TRANSFORM_SIZE
from .cutting import CUT, ENTRY, Output, Scratch, Table, cut_trees
from .rarity import Rarity

_ITEMS_PER_BATCH = 2**17  # Rows, features and levels: enough that Python's share is small.


class IsolationLearner:
    """Grows isolation trees, reading only the rows that are drawn and the columns of categories.

    Parameters
    ----------
    X, n_levels
        As for ``TrainingSet``.
    rows : slice or mask
        Those that can be drawn, and so count towards a level's frequency.
    m : int
        The resample size.
    max_features : int
        How many features each tree is given.
    unused : collection of int
        Features that are not to be cut.
    """

    def __init__(
        self,
        X: NDArray[Any],
        n_levels: NDArray[Any],
        rows: Any,
        m: int,
        max_features: int,
        unused: Collection[int] = (),
    ) -> None:
        self.X, self.m, self.max_features = X, m, max_features
        used = ~np.isin(np.arange(len(n_levels)), list(unused))
        self._rarity = rarity = Rarity.of(X, n_levels * used, rows)
        self._sources = np.where(used, np.arange(len(used)), -1)
        self._sources[rarity.features] = len(used) + np.arange(len(rarity.features))
        self.batch_size = max(1, _ITEMS_PER_BATCH // (m + max_features + len(rarity.tails)))

    def fit(self, draws: Draws) -> Forest:
        """One tree for each draw, on its distinct rows."""
        bags = RowLists.join([np.unique(draws.drawn.of(i)) for i in range(len(draws))])
        features = draw_features(draws.seeds, self.X.shape[1], self.max_features)
        return with_path_lengths(self._grow(bags, features, draws.seeds), self.m)

    def join(self, parts: Iterator[Forest]) -> Forest:
        """Consecutive batches as one forest."""
        return Forest.join(parts)

    def predict_held_out(self, members: Forest, held_out: RowLists) -> Outputs:
        """Each tree's path lengths for its own list of training rows."""
        return members.predict_lists(self.X, held_out)

    def predict_training(self, members: Forest, rows: slice) -> NDArray[np.float64]:
        """All trees' path lengths for a block of training rows."""
        return members.predict_members(take_rows(self.X, rows))

    def _grow(self, bags: RowLists, features: NDArray[np.int32], seeds: Any) -> Forest:
        n_trees, n_features, rarity = len(seeds), self.X.shape[1], self._rarity
        n_categories, depth = len(rarity.features), depth_limit(self.m)
        # So screened, a unique level shortens a path about as much as a wild number does.
        screen_chance = depth / (2 * self.max_features)
        table = Table(as_matrix(self.X), n_features, self._sources, rarity, depth, screen_chance)
        work = Scratch(
            np.empty(self.m),
            np.empty(depth + n_categories + 2, ENTRY),
            np.empty(n_categories + 1, CUT),
        )
        most_leaves = n_trees * (self.m + n_categories)
        out = Output(
            np.empty(2 * most_leaves, NODE),
            np.empty(n_trees * (TRANSFORM_SIZE * n_categories + len(rarity.tails))),
            np.empty(most_leaves, np.int32),
            *np.zeros((2, n_trees + 1), np.int64),
        )
        cut_trees(table, bags, features, seeds, work, out)
        rows = out.leaf_rows[: (out.node_starts[-1] + n_trees) // 2]
        return Forest(
            nodes=out.nodes[: out.node_starts[-1]],
            node_starts=out.node_starts,
            pool=out.pool[: out.pool_starts[-1]],
            pool_starts=out.pool_starts,
            notes=LeafNotes.compact(rows, rows.astype(np.float64), np.zeros(len(rows), np.float32)),
            n_features=n_features,
            n_classes=0,
            n_outputs=1,
            n_orders=n_categories,
            criterion="squared_error",
        )


def depth_limit(m: int) -> int:
    """The depth of a balanced tree on m rows. Rows that get further are not odd."""
    return max(1, math.ceil(math.log2(m)))


def draw_features(seeds: NDArray[np.uint64], n_features: int, size: int) -> NDArray[np.int32]:
    """Trees by `size`: the features that the trees with these seeds are given."""
    if size == n_features:
        return np.tile(np.arange(size, dtype=np.int32), (len(seeds), 1))
    drawn = [np.random.default_rng(seed).choice(n_features, size, replace=False) for seed in seeds]
    return np.sort(np.array(drawn, np.int32))


def with_path_lengths(forest: Forest, m: int) -> Forest:
    """The leaf rule: a leaf's depth, plus the cuts that its rows would still need.

    The unit is the average path among m rows, so that trees on bags of any size can be averaged.
    """
    nodes, leaves = forest.nodes.copy(), leaves_in_order(forest)
    lengths = average_path_length(np.append(forest.notes.rows, m))
    nodes["value"][leaves] = (nodes["value"][leaves] + lengths[:-1]) / lengths[-1] if m > 1 else 1
    return replace(forest, nodes=nodes)


def average_path_length(n_rows: NDArray[Any]) -> NDArray[np.float64]:
    """How many random cuts it takes, on average, to isolate one of so many rows."""
    others = np.maximum(n_rows - 1.0, 0)
    many = 2 * (np.log(others.clip(min=1)) + np.euler_gamma - others / (others + 1))
    return np.asarray(np.where(others > 1, many, others))
