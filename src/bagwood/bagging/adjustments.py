"""What is done to a sampler's draws, so that weights, groups and outliers do not defeat them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from .._compiled.random import random_unit
from .draws import RowLists
from .population import Population
from .samplers import Keys, Picks

_OUTLIER_PRESENCE = 0.15  # The share of its bags in which an outlier is kept.
_UNUSED = 2**40  # No sampler reads a key's random numbers this far.


@dataclass(frozen=True)
class Adjustments:
    """Which adjustments are made. A model stores this, so that its draws can be repeated.

    Attributes
    ----------
    least_out_of_bag : float
        The share of resamples that a row sits out, if it is too heavy to be left out by chance.
    stratify_rows : bool
        With groups, whether a stratifying sampler fixes the strata's shares of the drawn rows,
        and not merely of the drawn groups.
    outliers : tuple of int
        Rows with wild targets, which are dropped from most of the bags that drew them.
    """

    least_out_of_bag: float = 0.0
    stratify_rows: bool = True
    outliers: tuple[int, ...] = ()


def meet_shares(sampler: Any, rows: Population, drawn: RowLists, keys: Keys) -> Picks:
    """Drop or repeat rows of each bag, at random, until each stratum has the sampler's share."""
    strata, bags = np.asarray(rows.strata), []
    for member, key in enumerate(keys):
        bag = np.random.default_rng(key).permutation(drawn.of(member))
        present, numbers = np.unique(strata[bag], return_inverse=True)
        sizes = sampler.sizes(rows, sampler.default_size(Population(len(bag), strata=numbers)))
        parts = [np.resize(bag[numbers == i], sizes[s]) for i, s in enumerate(present)]
        bags.append(np.sort(np.concatenate(parts)))
    met = RowLists.join(bags)
    if rows.weights is None:
        return met, None
    # The sizes allow for the strata's weights, so rows carry only their weights within them.
    return met, (np.bincount(strata) / np.bincount(strata, rows.weights))[strata[met.rows]]


def thin(picks: Picks, outliers: NDArray[np.bool_], keys: Keys) -> Picks:
    """Drop each outlier from most of the bags that drew it."""
    (drawn, weights), kept = picks, np.empty(len(picks[0].rows), np.bool_)
    _mark_kept(drawn, outliers, keys, kept)
    starts = np.append(0, np.cumsum(kept))[drawn.starts]
    return RowLists(drawn.rows[kept], starts), None if weights is None else weights[kept]


@kernel
def _mark_kept(drawn: RowLists, outliers: Any, keys: Keys, kept: NDArray[np.bool_]) -> None:
    for member in range(len(keys)):
        any_kept = False
        for i in range(drawn.starts[member], drawn.starts[member + 1]):
            row = drawn.rows[i]
            spared = random_unit(keys[member], _UNUSED + row) < _OUTLIER_PRESENCE
            kept[i] = spared or not outliers[row]
            any_kept |= kept[i]
        kept[drawn.starts[member]] |= not any_kept  # No bag may be empty.
