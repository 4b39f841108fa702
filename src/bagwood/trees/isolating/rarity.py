"""How rare each level of a category is, and the splits that set the rare ones apart.

Most rare levels are not in a small bag, and a random cut would send them along with a common one.
So a tree may begin with *screens*, each of which sends one category's rare levels to the right.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline
from ..._compiled.random import random_below, random_unit
from ..._compiled.spans import Span
from ...data.sparse import as_dense
from ..transforms import MAX_LEVELS, ORDERED, SHUFFLED, shuffled_place, write_transform

LAST_COMMON_PLACE = float(MAX_LEVELS)
_RARE = 0.05  # Levels that together hold more of the rows are never rare.


class Rarity(NamedTuple):
    """For each level, its *tail*: the share of the rows whose own level is no more frequent.

    An identifier's levels all have a tail of 1. A gap, which is also what an unseen level
    becomes, counts as one more level, after the category's own.
    """

    features: Span
    starts: Span  # Where each category's tails start, and then the end.
    tails: Span
    one_row: float  # The tail of a level that alone is unique.

    @classmethod
    def of(cls, X: NDArray[Any], n_levels: NDArray[Any], rows: Any) -> "Rarity":
        """Among these rows, for the columns that have levels."""
        features = np.flatnonzero(n_levels)
        tails = [_tails(as_dense(X[:, [j]])[rows, 0], n_levels[j]) for j in features]
        starts = np.cumsum([0, *map(len, tails)])
        return cls(features, starts, np.concatenate([np.empty(0), *tails]), 1 / X.shape[0])


def _tails(codes: NDArray[Any], n_levels: int) -> NDArray[Any]:
    levels = np.where(np.isnan(codes), n_levels, codes).astype(np.intp)
    counts = np.bincount(levels, minlength=n_levels + 1)
    ascending = np.sort(counts)
    shares = np.append(0, ascending.cumsum()) / ascending.sum()
    # A level that was never seen is no odder than those that were seen once.
    return np.asarray(shares[ascending.searchsorted(counts.clip(min=1), side="right")])


@inline
def draw_bar(rarity: Rarity, seed: Any) -> Any:
    """The tail up to which a screen calls a level rare: the rarer, the more trees agree."""
    return _RARE * min(rarity.one_row / _RARE, 1.0) ** random_unit(seed, 1)


@inline
def write_order(
    rarity: Rarity, category: int, bar: float, seed: Any, pool: Span, end: int
) -> tuple[int, bool]:
    """Write a random order with the rare levels last; the pool's end, and whether gaps are rare."""
    feature, tails = rarity.features[category], rarity.tails[rarity.starts[category] :]
    n_levels = rarity.starts[category + 1] - rarity.starts[category] - 1
    shuffle, any_rare = random_below(seed, 2, MAX_LEVELS), False
    for level in range(n_levels if bar >= 0 else 0):
        rare = tails[level] <= bar
        pool[end + level] = LAST_COMMON_PLACE + 1 if rare else shuffled_place(level, shuffle)
        any_rare |= rare
    if any_rare:
        write_transform(pool, category, ORDERED, feature, end, n_levels)
    else:
        write_transform(pool, category, SHUFFLED, feature, shuffle, n_levels)
    return end + n_levels * any_rare, tails[n_levels] <= bar
