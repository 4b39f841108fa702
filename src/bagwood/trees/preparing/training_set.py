"""A training table made ready for the grower."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.matrix import as_matrix
from ..._compiled.spans import Span
from ..._messages import message
from ...bagging import Threads
from ...data.sparse import densify
from ..transforms import MAX_LEVELS
from .duplicates import Duplicates, find_duplicates
from .ranks import RankTable, rank_table, reorder
from .sparse_ranks import SparseRanks, rank_sparse, reorder_sparse

_LARGEST_TARGET = 1e150  # Squared errors must not overflow.


class RankedData(NamedTuple):
    """A ``TrainingSet`` as kernels take it, with rows in the order that keeps classes together."""

    ranks: Any  # A RankTable, or SparseRanks.
    matrix: Any  # A Matrix, or a SparseMatrix.
    labels: Span  # Empty for regression.
    class_ends: Span
    targets: Span  # One target after another.
    n_targets: int  # 0 for classes.
    n_features: int
    numeric: Span  # Only to combine features: which are numeric, and all centres and scales.
    centres: Span
    scales: Span


class TrainingSet:
    """Inputs and targets, ranked once. Any number of learners can share it.

    Parameters
    ----------
    X : array
        Contiguous or CSR, float32 or float64, with NaN for missing and categories as codes from
        0. It is not copied.
    n_levels : array of int
        For each column the number of levels, or 0 if it is numeric.
    y : array
        Class numbers from 0, or finite targets as rows or as rows by targets.
    n_classes : int
        0 for regression.
    n_threads : int
    """

    def __init__(
        self,
        X: Any,
        n_levels: NDArray[Any],
        y: NDArray[Any],
        n_classes: int,
        n_threads: int = 1,
    ) -> None:
        self.X, self.n_classes = X, n_classes
        self.n_levels = np.asarray(n_levels)
        self.n_targets = 0 if n_classes else y.size // len(y)
        if self.n_levels.max() >= MAX_LEVELS:
            raise ValueError(
                f"Column {self.n_levels.argmax()} has more than {MAX_LEVELS - 1:,} levels. It is "
                "probably an identifier: leave it out."
            )
        if not n_classes and max(y.max(), -y.min()) > _LARGEST_TARGET:
            template = "{y} goes beyond {:g}. Rescale it, or take logarithms."
            raise ValueError(message(template, _LARGEST_TARGET))
        self._take_targets(y)
        self._threads = Threads(n_threads)
        self._tables: dict[bool, Any] = {}

    @property
    def is_sparse(self) -> bool:
        """Whether X is CSR."""
        return not isinstance(self.X, np.ndarray)

    def dense(self) -> "TrainingSet":
        """The same data with X as an array."""
        if not self.is_sparse:
            return self
        X, n_threads = densify(self.X), self._threads.n_workers
        return TrainingSet(X, self.n_levels, self.y, self.n_classes, n_threads)

    def ranks(self, *, stretched: bool) -> RankTable | SparseRanks:
        """The ranks of either kind, worked out once."""
        if stretched not in self._tables:
            rank = rank_sparse if self.is_sparse else rank_table
            table = rank(self.X, self.n_levels, self._order, self._threads, stretched=stretched)
            self._tables[stretched] = table
        return self._tables[stretched]  # type: ignore[no-any-return]

    def duplicates(self, *, stretched: bool) -> Duplicates:
        """The rows of a dense table that are alike, found by either kind of ranks."""
        return find_duplicates(self.ranks(stretched=stretched), self._labels)  # type: ignore[arg-type]

    def _take_targets(self, y: NDArray[Any]) -> None:
        """Set the targets, and the order of rows that keeps classes together."""
        self.y, self._targets, self._labels = y, np.empty(0), np.empty(0, np.int32)
        if self.n_classes:
            labels = y.astype(np.min_scalar_type(self.n_classes))  # Narrow ones sort by radix.
            self._order = np.argsort(labels, kind="stable").astype(np.int32)
            self._labels = labels[self._order].astype(np.int32)
        else:
            self._order = np.arange(len(y), dtype=np.int32)
            self._targets = np.require(y.T.ravel(), np.float64, ["C", "W"])
        self._class_ends = np.bincount(self._labels, minlength=self.n_classes).cumsum()

    def with_targets(self, y: NDArray[Any]) -> "TrainingSet":
        """The same ranks with other numbers to learn: rows by targets."""
        other = copy(self)
        other.y, other.n_classes, other.n_targets = y, 0, y.shape[1]
        other._labels, other._class_ends = self._labels[:0], self._class_ends[:0]
        other._targets = np.require(y[self._order].T.ravel(), np.float64, ["C", "W"])
        return other

    def with_noise(self, amount: float, seed: Any) -> "TrainingSet":
        """A copy with randomised targets, as ``Growth.output_noise`` describes."""
        noisy, y, rng = copy(self), self.y, np.random.default_rng(seed)
        if self.n_classes:
            noisy._take_targets(np.where(rng.random(len(y)) < amount, rng.choice(y, len(y)), y))
            move = reorder_sparse if self.is_sparse else reorder
            noisy._tables = {kind: move(t, noisy._order) for kind, t in self._tables.items()}
        else:
            noisy._take_targets(y + amount * y.std(axis=0) * rng.standard_normal(y.shape))
        return noisy

    def for_kernels(self, scales: tuple[NDArray[Any], ...], *, stretched: bool) -> RankedData:
        """The data as the grower takes it."""
        return RankedData(
            self.ranks(stretched=stretched),
            as_matrix(self.X),
            self._labels,
            self._class_ends,
            self._targets,
            self.n_targets,
            self.X.shape[1],
            *scales,
        )

    def scales(self, *, needed: bool) -> tuple[NDArray[Any], ...]:
        """The numeric features that vary, and every feature's mean and standard deviation."""
        numeric = np.flatnonzero(self.n_levels <= 2) if needed else np.empty(0, np.intp)
        centres, scales = np.zeros(self.X.shape[1] * needed), np.ones(self.X.shape[1] * needed)
        varies = np.zeros(len(centres), np.bool_)
        for feature in numeric:
            values = self.X[:, feature].astype(np.float64)
            if (values := values[np.isfinite(values)]).any():
                size = np.abs(values).max()  # Divided out first, so that squares stay in range.
                centres[feature] = (values / size).mean() * size
                scales[feature] = (values / size).std() * size or 1.0
                varies[feature] = values.min() < values.max()
        return numeric[varies[numeric]], centres, scales
