"""A batch of resamples, seen as ordered rows, as counts, or by the rows that it leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel


class RowLists(NamedTuple):
    """Several lists of row numbers, end to end: list ``i`` is ``rows[starts[i]:starts[i + 1]]``."""

    rows: NDArray[np.int32]
    starts: NDArray[np.int64]

    @classmethod
    def join(cls, lists: Sequence[NDArray[Any]] | NDArray[Any]) -> "RowLists":
        """From separate lists, or from the lines of a matrix."""
        if isinstance(lists, np.ndarray):
            starts = np.arange(len(lists) + 1) * lists.shape[1]
            return cls(lists.astype(np.int32, copy=False).ravel(), starts)
        return cls(np.concatenate(lists, dtype=np.int32), np.cumsum([0, *map(len, lists)]))

    def span(self, i: int) -> slice:
        """Where list ``i`` lies in ``rows``."""
        return slice(self.starts[i], self.starts[i + 1])

    def of(self, i: int) -> NDArray[np.int32]:
        """List ``i``."""
        return self.rows[self.span(i)]


@dataclass(frozen=True)
class Draws:
    """The resamples of consecutive members. Kernels take a whole batch, to spare calls.

    Attributes
    ----------
    members : range
        Which members these are.
    seeds : array of uint64
        For each member, a key for its own randomness, independent of its draw.
    n_rows : int
        The rows of the data.
    drawn : RowLists
        Each member's rows in the order drawn, with repeats.
    weights : array or None
        Beside ``drawn.rows``, the weight that each carries, where the sampler needs any.
    barred : array of bool or None
        Members by rows: what must not count as held out. None means the drawn rows only.
    """

    members: range
    seeds: NDArray[np.uint64]
    n_rows: int
    drawn: RowLists
    weights: NDArray[np.float64] | None = None
    barred: NDArray[np.bool_] | None = None

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def counts(self) -> NDArray[np.floating]:
        """Members by rows: how often each row was drawn, times the weight that it carries."""
        counts = np.zeros((len(self), self.n_rows), "f4" if self.weights is None else "f8")
        _count(self.drawn, np.empty(0) if self.weights is None else self.weights, counts)
        return counts

    @property
    def out_of_bag(self) -> NDArray[np.bool_]:
        """Members by rows: whether the member may be judged on the row."""
        return np.asarray(self.counts == 0) if self.barred is None else ~self.barred

    @cached_property
    def held_out(self) -> RowLists:
        """Each member's out-of-bag rows, ascending."""
        mask = self.out_of_bag
        rows = np.empty(np.count_nonzero(mask) + 1, np.int32)
        starts = np.zeros(len(self) + 1, np.int64)
        _list_rows(mask, rows, starts)
        return RowLists(rows[:-1], starts)


@kernel
def _count(drawn: RowLists, weights: NDArray[np.float64], counts: Any) -> None:
    for member in range(len(counts)):
        for i in range(drawn.starts[member], drawn.starts[member + 1]):
            row = np.uint32(drawn.rows[np.uint64(i)])
            counts[member, row] += weights[i] if len(weights) else counts.dtype.type(1)


@kernel
def _list_rows(mask: NDArray[np.bool_], rows: NDArray[np.int32], starts: NDArray[np.int64]) -> None:
    end = 0
    for member in range(len(mask)):
        for row in range(mask.shape[1]):
            rows[np.uint64(end)] = row  # Always written, and kept by moving on: no branch.
            end += mask[member, row]
        starts[member + 1] = end
