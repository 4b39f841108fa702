"""What a sampler draws from, and drawing from it with replacement."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from .._compiled.random import random_below, random_unit


class _Urn(NamedTuple):
    """Walker's alias tables, one after another for each stratum."""

    starts: NDArray[np.int64]
    units: NDArray[np.int64]
    keep: NDArray[np.float64]  # The chance that a position yields its own unit, not its alias.
    alias: NDArray[np.int64]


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
    """

    size: int
    weights: NDArray[np.float64] | None = None
    strata: NDArray[np.intp] | None = None

    def draw(self, sizes: NDArray[np.int64], keys: NDArray[np.uint64]) -> NDArray[np.int32]:
        """For each key, ``sizes[s]`` units of each stratum, with replacement and by weight."""
        units = np.empty((len(keys), sizes.sum()), np.int32)
        if self.weights is None and self.strata is None:
            _draw_uniformly(self.size, keys, units)
        else:
            _draw_from_urn(self._urn, sizes, keys, units)
        return units

    @cached_property
    def _urn(self) -> _Urn:
        strata = np.zeros(self.size, np.intp) if self.strata is None else self.strata
        weights = np.ones(self.size) if self.weights is None else self.weights
        sizes = np.bincount(strata)
        relative = weights * (sizes / np.bincount(strata, weights))[strata]
        units = np.lexsort((relative >= 1, strata))
        urn = _Urn(np.cumsum([0, *sizes]), units, relative[units], units.copy())
        _pair_up(urn)
        return urn


@kernel
def _draw_uniformly(n: int, keys: NDArray[np.uint64], units: NDArray[np.int32]) -> None:
    for member in range(len(keys)):
        key = keys[member]
        for i in range(units.shape[1]):
            units[member, i] = random_below(key, i, n)


@kernel
def _pair_up(urn: _Urn) -> None:
    """Top up each light position from a heavy one. A stratum lists its light units first."""
    for stratum in range(len(urn.starts) - 1):
        light, heavy = urn.starts[stratum], urn.starts[stratum + 1] - 1
        while light < heavy:
            if urn.keep[heavy] < 1:  # It has given away so much that it is light itself.
                taker = heavy
                heavy -= 1
            else:
                taker = light
                light += 1
            urn.alias[taker] = urn.units[heavy]
            urn.keep[heavy] -= 1 - urn.keep[taker]


@kernel
def _draw_from_urn(urn: _Urn, sizes: Any, keys: NDArray[np.uint64], units: Any) -> None:
    m = units.shape[1]
    for member in range(len(keys)):
        key, drawn, end = keys[member], units[member], 0
        for stratum in range(len(sizes)):
            first, last = urn.starts[stratum], urn.starts[stratum + 1]
            for i in range(end, end + sizes[stratum]):
                at = np.uint64(first + random_below(key, i, last - first))
                own, alias = urn.units[at], urn.alias[at]
                drawn[i] = own if random_unit(key, m + i) < urn.keep[at] else alias
            end += sizes[stratum]
        if len(sizes) > 1:  # Shuffle, because a statistic may look at the first few rows only.
            for i in range(1, m):
                other = random_below(key, 2 * m + i, i + 1)
                drawn[i], drawn[other] = drawn[other], drawn[i]
