"""What a sampler draws from, and drawing from it with replacement."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import inline, kernel
from .._compiled.random import fill_below, random_below, random_unit
from .._compiled.spans import spans

Floats = NDArray[np.float64]


class _Strata(NamedTuple):
    """The units and their weights, one stratum after another."""

    starts: NDArray[np.int64]
    units: NDArray[np.int64]
    weights: Floats
    presence: Floats  # Empty if every unit is always on offer.


class _AliasTable(NamedTuple):
    """Walker's alias tables, one after another for each stratum."""

    units: NDArray[np.int64]
    keep: Floats  # The chance that a position yields its own unit, not its alias.
    alias: NDArray[np.int64]

    @classmethod
    def empty(cls, size: int) -> "_AliasTable":
        return cls(np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64))


@dataclass(frozen=True)
class Population:
    """The units on offer, numbered from 0: the rows of positive weight, or whole groups.

    Attributes
    ----------
    size : int
        How many there are.
    weights : array or None
        Their weights, for a sampler that draws in proportion to them.
    strata : array of int or None
        Their strata, numbered from 0 with none empty, for a sampler that needs them.
    presence : array or None
        The chance that each is on offer to a member, if some sit out: see `with_sit_outs`.
    """

    size: int
    weights: Floats | None = None
    strata: NDArray[np.intp] | None = None
    presence: Floats | None = None

    def with_sit_outs(self, sizes: NDArray[np.int64], least_out_of_bag: float) -> "Population":
        """The same, but with every unit out of at least this share of the resamples.

        A heavy unit would be in every bag, so that no member could judge it. Instead it sits some
        members out, and weighs so much more in the others that its expected count stays. Nothing
        changes where all units are equally likely.
        """
        if self.weights is None and self.strata is None:
            return self
        weights, strata = self._weights_and_strata()
        expected = weights / np.bincount(strata, weights)[strata] * sizes[strata]
        most_in_bag = 1 - min(least_out_of_bag, np.exp(-sizes.sum() / self.size))
        heavy = np.flatnonzero(-np.expm1(-expected) > most_in_bag + 1e-9)
        if not len(heavy):
            return self
        # Solve presence * (1 - exp(-expected / presence)) = most_in_bag by iteration.
        presence = np.ones(self.size)
        for _ in range(16):
            presence[heavy] = most_in_bag / -np.expm1(-expected[heavy] / presence[heavy])
        # A stored model repeats its draws on other machines, whose exp may round otherwise.
        return replace(self, presence=presence.round(6))

    def draw(self, sizes: NDArray[np.int64], keys: NDArray[np.uint64]) -> NDArray[np.int32]:
        """For each key, ``sizes[s]`` units of each stratum, with replacement and by weight."""
        units = np.empty((len(keys), sizes.sum()), np.int32)
        if self.weights is None and self.strata is None:
            _draw_uniformly(self.size, keys, units)
        elif self.presence is None:
            _draw_by_weight(self._by_stratum.starts, self._table, sizes, keys, units)
        else:
            table, offered = _AliasTable.empty(self.size), np.empty(self.size)
            _draw_with_sit_outs(self._by_stratum, offered, table, sizes, keys, units)
        return units

    def _weights_and_strata(self) -> tuple[Floats, NDArray[np.intp]]:
        return (
            np.ones(self.size) if self.weights is None else self.weights,
            np.zeros(self.size, np.intp) if self.strata is None else self.strata,
        )

    @cached_property
    def _by_stratum(self) -> _Strata:
        weights, strata = self._weights_and_strata()
        units = np.argsort(strata, kind="stable")
        presence = np.empty(0) if self.presence is None else self.presence[units]
        return _Strata(np.cumsum([0, *np.bincount(strata)]), units, weights[units], presence)

    @cached_property
    def _table(self) -> _AliasTable:
        table = _AliasTable.empty(self.size)
        _fill_table(self._by_stratum, self._by_stratum.weights, table)
        return table


@kernel
def _draw_uniformly(n: int, keys: NDArray[np.uint64], units: NDArray[np.int32]) -> None:
    for member in range(len(keys)):
        fill_below(keys[member], n, spans(units[member]))


@kernel
def _draw_by_weight(starts: Any, table: _AliasTable, sizes: Any, keys: Any, units: Any) -> None:
    m = units.shape[1]
    for member in range(len(keys)):
        key, drawn, end = keys[member], units[member], 0
        for stratum in range(len(sizes)):
            first, last = starts[stratum], starts[stratum + 1]
            for i in range(end, end + sizes[stratum]):
                at = np.uint64(first + random_below(key, i, last - first))
                own, alias = table.units[at], table.alias[at]
                drawn[i] = own if random_unit(key, m + i) < table.keep[at] else alias
            end += sizes[stratum]
        if len(sizes) > 1:  # Shuffle, because a statistic may look at the first few rows only.
            for i in range(1, m):
                other = random_below(key, 2 * m + i, i + 1)
                drawn[i], drawn[other] = drawn[other], drawn[i]


@kernel
def _draw_with_sit_outs(
    strata: _Strata, offered: Floats, table: _AliasTable, sizes: Any, keys: Any, units: Any
) -> None:
    """Each member draws from a table of its own, in which those that sit out weigh nothing."""
    unused = 3 * units.shape[1]  # The first of a key's random numbers that the draw leaves.
    for member in range(len(keys)):
        for stratum in range(len(sizes)):
            first, last = strata.starts[stratum], strata.starts[stratum + 1]
            anyone = False
            for i in range(first, last):
                present = random_unit(keys[member], unused + i) < strata.presence[i]
                offered[i] = present * strata.weights[i] / strata.presence[i]
                anyone |= present
            for i in range(first, first if anyone else last):  # A stratum cannot be left empty.
                offered[i] = strata.weights[i]
        _fill_table(strata, offered, table)
        one = slice(member, member + 1)
        _draw_by_weight(strata.starts, table, sizes, keys[one], units[one])


@kernel
def _fill_table(strata: _Strata, weights: Floats, table: _AliasTable) -> None:
    """List each stratum's light units and then its heavy ones, and pair them up."""
    for stratum in range(len(strata.starts) - 1):
        first, last = strata.starts[stratum], strata.starts[stratum + 1]
        total = 0.0
        for i in range(first, last):
            total += weights[i]
        scale, light, heavy = (last - first) / total, first, first
        for i in range(first, last):
            heavy += weights[i] * scale < 1
        for i in range(first, last):
            is_light = weights[i] * scale < 1
            at = light if is_light else heavy
            table.units[at] = table.alias[at] = strata.units[i]
            table.keep[at] = weights[i] * scale
            light, heavy = light + is_light, heavy + (not is_light)
        _pair_up(table, first, last - 1)


@inline
def _pair_up(table: _AliasTable, light: int, heavy: int) -> None:
    """Top up each light position from a heavy one."""
    while light < heavy:
        if table.keep[heavy] < 1:  # It has given away so much that it is light itself.
            taker = heavy
            heavy -= 1
        else:
            taker = light
            light += 1
        table.alias[taker] = table.units[heavy]
        table.keep[heavy] -= 1 - table.keep[taker]
