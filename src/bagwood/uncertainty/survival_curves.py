"""Survival curves, from the training rows that share a leaf with a row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Resampling, Threads
from ..data.sparse import take_rows
from ..tasks.life_table import LifeTable
from ..trees import Forest
from ..trees.explaining.leaf_index import LeafIndex
from .leaf_curves import CURVE, Exclusion, Floats, Lives, read_curves

_FOLDS = 10
_NEIGHBOURS_SAMPLED = 2**13  # Over all trees: enough that sampling hardly adds to a Brier score.
_FEWEST_OF_LEAF = 32
_LARGE_LEAF = 32
_WALKS_PER_BLOCK = 2**17


@dataclass(frozen=True, eq=False)
class LeafTimes:
    """The training times in each leaf: what a survival forest keeps beside its trees.

    Attributes
    ----------
    target : array
        Rows by their time and event, earliest first; those of weight 0 are left out.
    weights : array or None
        Beside the target.
    index : LeafIndex
        Each leaf's places in those arrays.
    """

    target: Floats
    weights: Floats | None
    index: LeafIndex

    @classmethod
    def of(
        cls, forest: Forest, X: Any, target: Floats, weights: Floats | None, threads: Threads
    ) -> tuple[LeafTimes, NDArray[np.intp]]:
        """Send all training rows, in bag or not, down every tree. Also returns their order."""
        rows = np.argsort(target[:, 0], kind="stable")
        rows = rows if weights is None else rows[weights[rows] > 0]
        index = LeafIndex.of(forest, X, rows, threads)
        return cls(target[rows], None if weights is None else weights[rows], index), rows

    @staticmethod
    def bytes_per_tree(forest: Forest, n_rows: int) -> int:
        """What the index would take."""
        return 4 * n_rows + 12 * forest.n_nodes // len(forest)

    @cached_property
    def table(self) -> LifeTable:
        """Of all the training rows."""
        return LifeTable.of(self.target, self.weights)

    @cached_property
    def _lives(self) -> Lives:
        table, later = self.table, self.table.events[::-1].cumsum()[::-1]
        turns = 2 * table.step_of_row + (self.target[:, 1] == 0)
        weights = np.array([] if self.weights is None else self.weights)
        return Lives(turns, weights, table.times, later / later[0])

    def curves(
        self, forest: Forest, X: Any, times: Floats, threads: Threads, hazard: bool = False
    ) -> Floats:
        """What `read_curves` gives for new rows."""
        read = partial(read_curves, lives=self._lives, times=times, hazard=hazard)
        if self.index.leaf_size >= _LARGE_LEAF:  # Many rows may then share one answer.
            return self.index.map_neighbours(read, forest, X, threads)
        found = np.empty((X.shape[0], CURVE + len(times)))  # Filled in place: it may be wide.

        def run(block: slice) -> None:
            read(self.index.neighbours(forest.apply(take_rows(X, block))), found=found[block])

        threads.map_blocks(run, len(found), _block_size(len(found), len(forest), threads))
        return found

    def curves_out_of_bag(
        self,
        forest: Forest,
        X: Any,
        rows: NDArray[np.intp],
        times: Floats,
        resampling: Resampling,
        threads: Threads,
    ) -> Floats:
        """The same for the training rows, by the trees that left each out. `of` gives `rows`."""
        lives, exclusion = self._lives, _exclusion(resampling, rows, len(forest))
        left_out = _packed_out_of_bag(resampling, rows, len(forest), threads)
        found = np.full((resampling.n_rows, CURVE + len(times)), np.nan)

        def run(block: slice) -> None:
            own = np.arange(block.start, block.stop)
            bits = left_out[:, block.start // 8 : -(-block.stop // 8)]
            is_out = np.unpackbits(bits, axis=1, count=len(own))
            leaves = forest.apply(take_rows(X, rows[block]))
            neighbours = self.index.neighbours(np.where(is_out, leaves, -1))
            found[rows[block]] = read_curves(neighbours, lives, times, exclusion._replace(own=own))

        threads.map_blocks(run, len(rows), _block_size(len(rows), len(forest), threads))
        return found


def _block_size(n_rows: int, n_trees: int, threads: Threads) -> int:
    """The rows that a thread takes at once: a multiple of 8, as their bits are packed."""
    walks = np.clip(n_rows * n_trees // threads.n_workers, _WALKS_PER_BLOCK // 16, _WALKS_PER_BLOCK)
    return 8 * int(walks // n_trees // 8 + 1)


def _exclusion(resampling: Resampling, rows: NDArray[np.intp], n_trees: int) -> Exclusion:
    """A row's own time must not count, nor its group's, nor those of its neighbours in a series.

    Were only those left out, then among rows that are alike the longest lived would always get the
    highest risk. So a random fold of the rows goes with them.
    """
    positions = rows if resampling.group_of_row is None else resampling.group_of_row[rows]
    folds = np.random.default_rng(resampling.seed).permutation(positions.max() + 1) % _FOLDS
    return Exclusion(
        folds=folds.astype(np.int8)[positions],
        positions=positions.astype(np.int64),
        margin=int(resampling.sampler.margin()),
        most_of_leaf=max(_NEIGHBOURS_SAMPLED // n_trees, _FEWEST_OF_LEAF),
    )


def _packed_out_of_bag(
    resampling: Resampling, rows: NDArray[np.intp], n_trees: int, threads: Threads
) -> NDArray[np.uint8]:
    """Trees by these rows, a bit each: whether the tree left the row out."""

    def pack(trees: slice) -> NDArray[np.uint8]:
        mask = resampling.draws(range(n_trees)[trees]).out_of_bag
        return np.packbits(mask.take(rows, axis=1), axis=1)

    size = max(1, _WALKS_PER_BLOCK // resampling.n_rows)
    return np.concatenate(threads.map_blocks(pack, n_trees, size))
