"""Ways to draw a resample, shared by statistics, learners and forests.

A sampler picks units from a ``Population``. Units are rows or, when ``groups`` is given, whole
groups; rows of weight zero are never on offer. So no sampler deals with either.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._messages import message
from .draws import RowLists
from .population import Population

Keys = NDArray[np.uint64]
Picks = tuple[RowLists, NDArray[np.float64] | None]


class Sampler:
    """Base of all samplers. To write your own, override ``draw``.

    A plain function ``f(n, m, rng)`` that returns row numbers is accepted as a sampler too.

    Attributes
    ----------
    replaces : bool
        Whether a unit can be drawn twice, so that m may exceed n.
    leaves_rows_out : bool
        Whether there are out-of-bag rows.
    draws_by_weight : bool
        Whether it draws in proportion to ``population.weights``. If not, drawn rows carry
        their weights to the learner.
    stratifies : bool
        Whether it needs ``population.strata``.

    Examples
    --------
    >>> import bagwood as bw
    >>> class Recent(bw.samplers.Sampler):
    ...     def draw(self, population, m, rng):
    ...         return rng.integers(population.size // 2, population.size, m)
    >>> from bagwood.bagging import Resampling
    >>> bool(Resampling(Recent(), 10, seed=0).draws(range(1)).drawn.rows.min() >= 5)
    True
    """

    replaces: ClassVar[bool] = True
    leaves_rows_out: ClassVar[bool] = True
    draws_by_weight: ClassVar[bool] = False
    stratifies: ClassVar[bool] = False

    def default_size(self, population: Population) -> int:
        """The resample size when the user gives none."""
        return population.size

    def margin(self) -> int:
        """How many neighbours on each side of a drawn unit do not count as out of bag."""
        return 0

    def draw(self, population: Population, m: int, rng: np.random.Generator) -> ArrayLike:
        """The units of one resample of size ``m``, using no randomness but ``rng``."""
        raise NotImplementedError(f"{type(self).__name__} must define draw(population, m, rng).")

    def draw_batch(self, population: Population, m: int, keys: Keys) -> Picks:
        """One resample for each key, and the weights of the drawn units if they have any."""
        lists = [np.asarray(self.draw(population, m, np.random.default_rng(k))) for k in keys]
        for units in lists:
            listed = units.ndim == 1 and units.size > 0 and units.dtype.kind in "iu"
            if not (listed and 0 <= units.min() <= units.max() < population.size):
                raise ValueError(
                    f"The sampler {self!r} must return a non-empty list of whole numbers from 0 "
                    f"to {population.size - 1}, but returned {units!r}."
                )
        return RowLists.join(lists), None


@dataclass(frozen=True)
class Bootstrap(Sampler):
    """Draw m units with replacement, in proportion to their weights.

    Examples
    --------
    >>> import bagwood as bw
    >>> forest = bw.RandomForestRegressor(sampler=bw.samplers.Bootstrap(), max_samples=2.0)
    """

    draws_by_weight = True

    def sizes(self, population: Population, m: int) -> NDArray[np.int64]:
        """How many units to draw from each stratum."""
        return np.array([m])

    def draw_batch(self, population: Population, m: int, keys: Keys) -> Picks:  # noqa: D102
        return RowLists.join(population.draw(self.sizes(population, m), keys)), None


@dataclass(frozen=True, eq=False)
class Stratified(Bootstrap):
    """Bootstrap each stratum apart, so that every resample has the data's class shares.

    Parameters
    ----------
    strata : array-like, optional
        A label for each row. A classifier's default is its classes.

    Examples
    --------
    >>> import bagwood as bw
    >>> sampler = bw.samplers.Stratified(["a", "a", "b", "b"])
    >>> float(bw.bag([1, 1, 3, 3], "mean", sampler=sampler).replicate_std)
    0.0
    """

    strata: ArrayLike | None = None
    stratifies = True

    def sizes(self, population: Population, m: int) -> NDArray[np.int64]:  # noqa: D102
        mass = np.cumsum(np.bincount(np.asarray(population.strata), population.weights))
        return np.array(np.diff(np.rint(mass / mass[-1] * m), prepend=0).clip(min=1), np.int64)


class Balanced(Stratified):
    """Draw equally many units from each stratum: by default as many as the smallest has.

    Drawing more would put all of a rare class in every bag, and leave none to judge it by.

    Examples
    --------
    >>> import bagwood as bw
    >>> sampler = bw.samplers.Balanced(["a", "a", "a", "b"])
    >>> float(bw.bag([1, 1, 1, 3], "mean", sampler=sampler).estimate)
    2.0
    """

    def default_size(self, population: Population) -> int:  # noqa: D102
        counts = np.bincount(np.asarray(population.strata))
        return int(counts.min()) * len(counts)

    def sizes(self, population: Population, m: int) -> NDArray[np.int64]:  # noqa: D102
        n_strata = int(np.asarray(population.strata).max()) + 1
        return np.full(n_strata, max(1, round(m / n_strata)))


@dataclass(frozen=True)
class Subsample(Sampler):
    """Draw m units without replacement: by default 63.2%, as many as a bootstrap touches.

    Examples
    --------
    >>> import bagwood as bw
    >>> forest = bw.RandomForestRegressor(sampler=bw.samplers.Subsample(), max_samples=0.5)
    """

    replaces = False

    def default_size(self, population: Population) -> int:  # noqa: D102
        return max(1, min(math.ceil(0.632 * population.size), population.size - 1))

    def draw(self, population: Population, m: int, rng: np.random.Generator) -> ArrayLike:  # noqa: D102
        return rng.choice(population.size, m, replace=False)


class WeightedSubsample(Subsample):
    """Like ``Subsample``, but each unit in turn is drawn in proportion to its weight.

    Examples
    --------
    >>> import bagwood as bw
    >>> forest = bw.RandomForestRegressor(sampler=bw.samplers.WeightedSubsample(), max_samples=0.1)
    """

    draws_by_weight = True

    def draw(self, population: Population, m: int, rng: np.random.Generator) -> ArrayLike:  # noqa: D102
        if population.weights is None:
            return super().draw(population, m, rng)
        # Dropping the repeats of a draw with replacement spares a pass over all units.
        drawn = population.draw(np.array([2 * m]), rng.integers(2**64, size=1, dtype=np.uint64))[0]
        drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        if len(drawn) >= m:
            return np.asarray(drawn[:m])
        priority = np.log(population.weights) + rng.gumbel(size=population.size)
        priority[drawn] = np.inf
        return np.argpartition(-priority, m - 1)[:m]


@dataclass(frozen=True)
class Everything(Sampler):
    """Give every member all rows, in order: what ``bootstrap=False`` means for a forest.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.samplers.Everything().leaves_rows_out
    False
    """

    replaces = False
    leaves_rows_out = False

    def draw_batch(self, population: Population, m: int, keys: Keys) -> Picks:  # noqa: D102
        return RowLists.join(np.tile(np.arange(population.size), (len(keys), 1))), None


@dataclass(frozen=True)
class Bayesian(Everything):
    """Rubin's Bayesian bootstrap: every unit, with Dirichlet weights that sum to m.

    No row is ever left out, so there are no out-of-bag results.

    Examples
    --------
    >>> import bagwood as bw
    >>> forest = bw.RandomForestRegressor(sampler=bw.samplers.Bayesian())
    """

    replaces = True

    def draw_batch(self, population: Population, m: int, keys: Keys) -> Picks:  # noqa: D102
        concentration = np.full(population.size, m / population.size)
        shares = [np.random.default_rng(key).dirichlet(concentration) for key in keys]
        return super().draw_batch(population, m, keys)[0], m * np.concatenate(shares)


@dataclass(frozen=True)
class Block(Sampler):
    """The moving block bootstrap, for rows in time order: draw runs of consecutive rows.

    Parameters
    ----------
    length : int
        Rows in a block. Make it longer than the dependence between rows lasts.
    gap : int, optional
        Rows this near a drawn one are not out of bag, since their neighbours give them away.
        The default, half a block, leaves about one row in seven out of each bag.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.samplers.Block(24).margin()
    12
    """

    length: int
    gap: int | None = None

    def __post_init__(self) -> None:
        for name, value, least in ("length", self.length, 1), ("gap", self.gap or 0, 0):
            if not isinstance(value, Integral) or value < least:
                raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}.")

    def margin(self) -> int:  # noqa: D102
        return math.ceil(self.length / 2) if self.gap is None else self.gap

    def draw(self, population: Population, m: int, rng: np.random.Generator) -> ArrayLike:  # noqa: D102
        if self.length >= population.size:
            cause = (
                f"Blocks of length {self.length} cannot vary in {population.size} rows or groups"
            )
            raise ValueError(message("{}. Lower {length}, for shorter blocks.", cause))
        starts = rng.integers(population.size - self.length + 1, size=math.ceil(m / self.length))
        return (starts[:, None] + np.arange(self.length)).ravel()[:m]


class Stationary(Block):
    """The stationary bootstrap: like ``Block``, with geometric lengths of mean ``length``.

    A block that reaches the last row goes on at the first.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.samplers.Stationary(24, gap=6).margin()
    6
    """

    def draw(self, population: Population, m: int, rng: np.random.Generator) -> ArrayLike:  # noqa: D102
        block = np.cumsum(rng.random(m) < 1 / self.length)
        shifts = rng.integers(population.size, size=block[-1] + 1)
        return np.asarray((shifts[block] + np.arange(m)) % population.size)


@dataclass(frozen=True)
class _Function(Sampler):
    function: Callable[[int, int, np.random.Generator], ArrayLike]

    def draw(self, population: Population, m: int, rng: np.random.Generator) -> ArrayLike:
        return self.function(population.size, m, rng)


BY_NAME: dict[str, type[Sampler]] = {
    "bootstrap": Bootstrap,
    "subsample": Subsample,
    "stratified": Stratified,
    "balanced": Balanced,
    "bayesian": Bayesian,
}


def as_sampler(sampler: Any) -> Sampler:
    """The sampler that a name, an object or a function ``f(n, m, rng)`` stands for."""
    if isinstance(sampler, Sampler):
        return sampler
    if isinstance(sampler, str) and sampler in BY_NAME:
        return BY_NAME[sampler]()
    if callable(sampler) and not isinstance(sampler, type):
        return _Function(sampler)
    raise ValueError(
        f"sampler={sampler!r} is not known. Use one of {list(BY_NAME)}, an object such as "
        "bw.samplers.Block(10), or a function f(n, m, rng) that returns row numbers."
    )
