"""A sampler bound to one data set and one seed."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._compiled.random import random_bits
from .._messages import PythonOnly, message
from .adjustments import Adjustments, meet_shares, thin
from .draws import Draws, RowLists
from .population import Population
from .samplers import Bootstrap, Sampler, Stratified

MAX_ROWS = 2**31 - 2**10  # Row numbers are 32-bit, and vector code reads a little past the end.


class Resampling:
    """All the resamples of a fit. Draw ``b`` depends only on these arguments and on ``b``.

    Parameters
    ----------
    sampler : Sampler
    n_rows : int
    m : int, float or None
        The resample size, or as a float its share of the units: rows of positive weight or,
        with ``groups``, groups.
    seed : int
    weights : array, optional
        Finite, non-negative and not all zero.
    strata : array, optional
        Labels for a stratifying sampler that has none of its own.
    groups : array-like, optional
        Labels of rows that are drawn, and held out, together.
    adjustments : Adjustments, optional
    rounding : callable, optional
        What makes a share of the units a whole number.

    Attributes
    ----------
    population : Population
        The units on offer.
    m : int
        The resample size, in units.
    weights, strata : array or None
        As given.
    outliers : array of bool or None
        Which rows are among the adjustments' outliers, if any is.
    group_of_row : array of int or None
        Groups numbered by first appearance, so that blocks of groups follow the rows' order.
    carries_weights : bool
        Whether drawn rows carry the user's weights, not being drawn in proportion to them.
    """

    def __init__(
        self,
        sampler: Sampler,
        n_rows: int,
        m: float | None = None,
        *,
        seed: int,
        weights: NDArray[np.float64] | None = None,
        strata: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        adjustments: Adjustments = Adjustments(),  # noqa: B008
        rounding: Callable[[float], int] = round,
    ) -> None:
        if n_rows > MAX_ROWS:
            raise ValueError(f"{n_rows:,} rows are more than the limit, {MAX_ROWS:,}. Use Dask.")
        self.sampler, self.n_rows, self.seed = sampler, n_rows, seed
        self.group_of_row = None if groups is None else _number(groups, n_rows, "groups")
        self._root = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        self.weights, self.strata, self._adjustments = weights, strata, adjustments
        self.outliers = None
        if adjustments.outliers:
            self.outliers = np.isin(np.arange(n_rows), adjustments.outliers)
        self.carries_weights = weights is not None and not (
            sampler.draws_by_weight and groups is None
        )
        # The rows on offer, group by group; None for all, in order.
        self._rows = None if weights is None else np.flatnonzero(weights)
        if self.group_of_row is not None:
            self._rows, self._group_starts = _sort_by_group(self._rows, self.group_of_row)
        self._row_population = rows = self._describe_rows()
        self.population = rows if groups is None else self._describe_groups()
        if groups is None and self.carries_weights:
            self.population = replace(rows, weights=None)
        # Whole groups only come near the strata's shares, which `meet_shares` then makes exact.
        self._meets_shares = (
            groups is not None and isinstance(sampler, Stratified) and adjustments.stratify_rows
        )
        self._unit_sampler = Stratified() if self._meets_shares else sampler
        self.m = self._resample_size(m, rounding)
        if adjustments.least_out_of_bag and groups is None and isinstance(sampler, Bootstrap):
            sizes = sampler.sizes(rows, self.m)
            self.population = rows.with_sit_outs(sizes, adjustments.least_out_of_bag)

    @property
    def leaves_rows_out(self) -> bool:
        """Whether there can be out-of-bag rows."""
        takes_all = not self.sampler.replaces and self.m == self.population.size
        return self.sampler.leaves_rows_out and not takes_all

    def unit_draws(self, members: range) -> Draws:
        """What the sampler drew for these members, with the units on offer in place of rows."""
        draw_keys, seeds = self._keys(members)
        units, weights = self._unit_sampler.draw_batch(self.population, self.m, draw_keys)
        return Draws(members, seeds, self.population.size, units, weights)

    def redrawn(self, seed: int) -> "Resampling":
        """Other resamples of the same rows, weights and groups."""
        shared: Any = {"weights": self.weights, "strata": self.strata, "groups": self.group_of_row}
        return Resampling(
            self.sampler, self.n_rows, self.m, seed=seed, adjustments=self._adjustments, **shared
        )

    def draws(self, members: range) -> Draws:
        """The resamples of these consecutive members."""
        draw_keys, seeds = self._keys(members)
        units, weights = self._unit_sampler.draw_batch(self.population, self.m, draw_keys)
        drawn = units
        if self.group_of_row is not None:
            drawn, sizes = self._spread_groups(units)
            weights = None if weights is None else weights.repeat(sizes)
        if self._meets_shares:
            drawn, weights = meet_shares(self.sampler, self._row_population, drawn, draw_keys)
        if self._rows is not None:
            drawn = RowLists(self._rows[drawn.rows].astype(np.int32), drawn.starts)
        if self.outliers is not None:
            drawn, weights = thin((drawn, weights), self.outliers, draw_keys)
        if self.weights is not None and self.carries_weights:
            weights = self.weights[drawn.rows] * (1 if weights is None else weights)
        return Draws(members, seeds, self.n_rows, drawn, weights, self._barred(drawn))

    def _keys(self, members: range) -> NDArray[np.uint64]:
        """For each member a key for its draw, and in the second line one for itself."""
        positions = 2 * np.arange(members.start, members.stop) + [[0], [1]]
        return random_bits.py_func(self._root, positions)  # type: ignore[attr-defined,no-any-return]

    def _spread_groups(self, groups: RowLists) -> tuple[RowLists, NDArray[np.intp]]:
        """The positions of the drawn groups' rows among the rows on offer, and their sizes."""
        firsts = self._group_starts[groups.rows]
        sizes = self._group_starts[groups.rows + 1] - firsts
        ends = np.append(0, np.cumsum(sizes))
        positions = np.arange(ends[-1]) + (firsts - ends[:-1]).repeat(sizes)
        return RowLists(positions, ends[groups.starts]), sizes

    def _barred(self, drawn: RowLists) -> NDArray[np.bool_] | None:
        """Rows that share a group with a drawn row, or lie within the sampler's margin of one."""
        margin, group = self.sampler.margin(), self.group_of_row
        if group is None and not margin and not self.carries_weights:
            return None
        barred = np.zeros((len(drawn.starts) - 1, self.n_rows), np.bool_)
        for member, touched in enumerate(barred):
            touched[drawn.of(member) if group is None else group[drawn.of(member)]] = True
        if margin:
            from scipy.ndimage import maximum_filter1d

            barred = maximum_filter1d(barred, 2 * margin + 1, mode="constant")
        return barred if group is None else np.take(barred, group, axis=1)

    def _describe_rows(self) -> Population:
        on_offer = slice(None) if self._rows is None else self._rows
        strata = None
        if self.sampler.stratifies:
            strata = np.unique(self._number_strata()[on_offer], return_inverse=True)[1]
        size = self.n_rows if self._rows is None else len(self._rows)
        return Population(size, None if self.weights is None else self.weights[on_offer], strata)

    def _describe_groups(self) -> Population:
        """A mixed group counts as its rarest stratum, so that no bag lacks the rarest of all."""
        strata, starts = self._row_population.strata, self._group_starts[:-1]
        if strata is not None:
            rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
            strata = np.unique(np.minimum.reduceat(rarity[strata], starts), return_inverse=True)[1]
        return Population(len(starts), None, strata)

    def _number_strata(self) -> NDArray[np.intp]:
        own = self.sampler.strata if isinstance(self.sampler, Stratified) else None
        if (strata := self.strata if own is None else own) is None:
            name = type(self.sampler).__name__
            cause = f"The {name.lower()} sampler needs classes, and there are none here"
            labels = PythonOnly(f", or give a label for each row: bw.samplers.{name}(labels)")
            raise ValueError(message("{}. Choose another {sampler}{}.", cause, labels))
        return _number(strata, self.n_rows, "strata")

    def _resample_size(self, m: Any, rounding: Callable[[float], int]) -> int:
        n, name = self.population.size, type(self.sampler).__name__
        if m is None:
            return self._unit_sampler.default_size(self.population)
        size = resample_size(m, n, rounding)
        if size > (MAX_ROWS if self.sampler.replaces else n):
            limit = f"at most {MAX_ROWS:,}" if self.sampler.replaces else f"each of {n:,} once"
            cause = f"A resample of {size:,} is too large: {name} draws {limit}"
            raise ValueError(message("{}. Lower {m}{}.", cause, PythonOnly(" (max_samples)")))
        return size


def resample_size(m: Any, n: int, rounding: Callable[[float], int] = round) -> int:
    """How many of n units a count, or a share, stands for."""
    if isinstance(m, bool) or not isinstance(m, Real) or not 0 < float(m) < np.inf:
        raise ValueError(
            message(
                "The resample size ({m}{}) must be a count of at least 1 or a positive share of "
                "the rows, not {!r}.",
                PythonOnly(", or max_samples"),
                m,
            )
        )
    return int(m) if isinstance(m, Integral) else max(1, rounding(float(m) * n))


def _sort_by_group(
    rows: NDArray[np.intp] | None, group_of_row: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """These rows (None for all) group by group, and where each group starts and the last ends."""
    rows = np.arange(len(group_of_row)) if rows is None else rows
    rows = rows[np.argsort(group_of_row[rows], kind="stable")]
    _, starts = np.unique(group_of_row[rows], return_index=True)
    if len(starts) < 2:
        raise ValueError(
            "All rows are in a single group, so every resample would be the same and none would "
            "leave rows out. Give at least two groups, or none."
        )
    return rows, np.append(starts, len(rows))


def _number(labels: ArrayLike, n_rows: int, name: str) -> NDArray[np.intp]:
    from ..data import number_labels  # It loads table libraries, which plain rows do without.

    return number_labels(labels, n_rows, name)
