"""Ways to combine members' results: the mean is bagging, and the median is bragging."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._compiled.jit import kernel

Floats = NDArray[np.float64]


class Aggregator(ABC):
    """Base of all aggregators. To write your own, define ``combine``.

    A plain function ``f(values, axis)``, such as ``np.max``, is accepted as an aggregator too.

    Attributes
    ----------
    breakdown : float
        The share of members that can be wildly wrong without moving the result far. Above 0, a
        regression ensemble draws smaller bags by default, so that no row is in that many.

    Examples
    --------
    >>> import bagwood as bw
    >>> class Midrange(bw.aggregators.Aggregator):
    ...     def combine(self, values):
    ...         return (values.min(axis=0) + values.max(axis=0)) / 2
    >>> Midrange()([[1.0], [2.0], [9.0]])
    array([5.])
    """

    @property
    def breakdown(self) -> float:  # noqa: D102
        return 0.0

    @abstractmethod
    def combine(self, values: Floats) -> ArrayLike:
        """Reduce the first axis, which runs over one or more members."""

    def __call__(self, values: ArrayLike, mask: NDArray[np.bool_] | None = None) -> Floats:
        """Combine members by rows (by outputs), using only those that a mask marks for each row.

        A row with no marked member gets NaN.
        """
        values = np.asarray(values, np.float64)
        if mask is not None:
            return next(self.stages(values, mask, [len(values)]))
        combined = np.asarray(self.combine(values), np.float64)
        if combined.shape != values.shape[1:]:
            raise ValueError(
                f"The aggregator {self!r} turned shape {values.shape} into {combined.shape}. "
                "It must reduce the first axis only."
            )
        return combined

    def stages(
        self, values: Floats, mask: NDArray[np.bool_], sizes: Iterable[int]
    ) -> Iterator[Floats]:
        """For each size, the masked result of that many first members."""
        # With each row's marked members moved to the front, rows that have equally many form a
        # plain array. So no aggregator needs to know of masks.
        front = np.argsort(~mask.T, axis=1, kind="stable")[:, : mask.sum(axis=0).max()]
        by_row = values[front, np.arange(len(front))[:, None]]
        for size in sizes:
            counts = np.count_nonzero(mask[:size], axis=0)
            combined = np.full(values.shape[1:], np.nan)
            for count in np.unique(counts[counts > 0]):
                rows = np.flatnonzero(counts == count)
                combined[rows] = self(by_row[rows, :count].swapaxes(0, 1))
            yield combined


@dataclass(frozen=True)
class Mean(Aggregator):
    """The mean, summed in the members' order so that its bits never depend on the batch.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.aggregators.Mean()([[1.0], [2.0], [9.0]])
    array([4.])
    """

    def combine(self, values: Floats) -> Floats:  # noqa: D102
        total = np.zeros(values.shape[1:])
        _add_in_order(
            np.require(values.reshape(len(values), -1), None, ["C", "W"]), total.reshape(-1)
        )
        return total / len(values)


@dataclass(frozen=True)
class Vote(Aggregator):
    """Each class's share of the members' votes; a member votes for its likeliest class.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.aggregators.Vote()([[0.6, 0.4], [0.6, 0.4], [0.7, 0.3], [0.0, 1.0]])
    array([0.75, 0.25])
    """

    def combine(self, values: Floats) -> Floats:  # noqa: D102
        if values.ndim < 2 or values.shape[-1] < 1:
            raise ValueError("A vote needs a score for each class. For numbers, use 'median'.")
        votes = values.argmax(axis=-1)[..., None] == np.arange(values.shape[-1])
        return np.asarray(votes.mean(axis=0))


@dataclass(frozen=True)
class Median(Aggregator):
    """The median: the middle value, or midway between the middle two.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.aggregators.Median()([[1.0], [2.0], [9.0]])
    array([2.])
    """

    breakdown = 0.5

    def combine(self, values: Floats) -> Floats:  # noqa: D102
        return _middle_mean(values, (len(values) - 1) // 2)


@dataclass(frozen=True)
class Trimmed(Aggregator):
    """The mean of what is left when the extremes are cut off.

    Parameters
    ----------
    share : float, default 0.2
        The share of members cut from each end, rounded down.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.aggregators.Trimmed(0.25)([[1.0], [2.0], [4.0], [900.0]])
    array([3.])
    """

    share: float = 0.2

    def __post_init__(self) -> None:
        if not 0 <= self.share < 0.5:
            raise ValueError(f"share must be at least 0 and under 0.5, not {self.share!r}.")

    @property
    def breakdown(self) -> float:  # noqa: D102
        return self.share

    def combine(self, values: Floats) -> Floats:  # noqa: D102
        return _middle_mean(values, int(self.share * len(values)))


@dataclass(frozen=True)
class Normalised(Aggregator):
    """Another aggregator of probabilities, scaled so that they sum to 1 again.

    Where it leaves every class at 0, as a median of divided votes can, the mean stands in.
    """

    inner: Aggregator

    def combine(self, values: Floats) -> Floats:  # noqa: D102
        shares = self.inner(values)
        empty = ~shares.any(axis=-1)
        shares[empty] = Mean()(values[:, empty])
        return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


@dataclass(frozen=True)
class _Function(Aggregator):
    function: Callable[..., ArrayLike]

    def combine(self, values: Floats) -> ArrayLike:
        return self.function(values, axis=0)


BY_NAME: dict[str, type[Aggregator]] = {
    "mean": Mean,
    "vote": Vote,
    "median": Median,
    "trimmed": Trimmed,
}


def as_aggregator(aggregate: Any) -> Aggregator:
    """The aggregator that a name, an object or a function ``f(values, axis)`` stands for."""
    if isinstance(aggregate, Aggregator):
        return aggregate
    if isinstance(aggregate, str) and aggregate in BY_NAME:
        return BY_NAME[aggregate]()
    if aggregate is np.median:
        return Median()
    if callable(aggregate) and not isinstance(aggregate, type):
        return _Function(aggregate)
    raise ValueError(
        f"aggregate={aggregate!r} is not known. Use one of {list(BY_NAME)}, an object such as "
        "bw.aggregators.Trimmed(0.1), or a function f(values, axis)."
    )


def _middle_mean(values: Floats, cut: int) -> Floats:
    ordered = np.sort(values, axis=0)  # NumPy's vectorised sort beats its selection.
    return np.where(np.isnan(ordered[-1]), np.nan, Mean().combine(ordered[cut : len(values) - cut]))


@kernel
def _add_in_order(values: Floats, total: Floats) -> None:
    for member in range(len(values)):
        for i in range(len(total)):
            total[i] += values[member, i]
