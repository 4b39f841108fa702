"""A batch of resamples, seen as ordered rows, as counts, or by the rows that it leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from .._compiled.spans import Span, spans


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
        _count(self.drawn, self.weights, self.n_rows, counts)
        return counts

    @property
    def out_of_bag(self) -> NDArray[np.bool_]:
        """Members by rows: whether the member may be judged on the row."""
        return np.asarray(self.counts == 0) if self.barred is None else ~self.barred

    @cached_property
    def held_out(self) -> RowLists:
        """Each member's out-of-bag rows, ascending."""
        seen = self.counts if self.barred is None else np.ascontiguousarray(self.barred)
        rows, starts = np.empty(seen.size + 1, np.int32), np.zeros(len(self) + 1, np.int64)
        _list_zeros(seen, self.n_rows, RowLists(rows, starts))
        rows.resize(starts[-1], refcheck=False)
        return RowLists(rows, starts)


@kernel
def _count(drawn: RowLists, weights: Span | None, n_rows: int, counts: Span) -> None:
    rows, starts = spans(drawn)
    for member in range(len(starts) - 1):
        own = spans(counts)[member * n_rows :]
        for i in range(starts[member], starts[member + 1]):
            if weights is None:
                own[rows[i]] += np.float32(1)
            else:
                own[rows[i]] += spans(weights)[i]


@kernel
def _list_zeros(table: Span, n_rows: int, lists: RowLists) -> None:
    (rows, starts), end = spans(lists), 0
    for member in range(len(starts) - 1):
        own = spans(table)[member * n_rows :]
        for row in range(n_rows):
            rows[end] = row  # Always written, and kept by moving on: no branch.
            end += own[row] == 0
        starts[member + 1] = end
