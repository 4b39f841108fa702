"""How much of the members' variance the draws explain, which gives a prediction's own variance.

Wager, Hastie and Efron (2014) give two estimates. Each is a sum of squared influences over the
units, and each influence is the covariance, over the members, of the prediction with a *score*:

- The infinitesimal jackknife scores how often the unit was drawn. It is too low for deep trees, to
  which a row's second copy means little.
- The jackknife after the bootstrap scores whether it was drawn at all, and is too high for them.

For a smooth learner they agree. Their mean is used here. It is a quadratic form in the members'
predictions, so its matrix is members by members, however many rows there are.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._memory import available_memory
from .._messages import message
from ..bagging import Resampling
from .validation import Floats

_CELLS_AT_ONCE = 2**22  # Members by units.


@dataclass(frozen=True, eq=False)
class Jackknife:
    """What the draws of a model contribute to its standard errors.

    Attributes
    ----------
    matrix : array
        The Gram matrix of the members' scores. If it would be larger, the scores themselves, with
        a column for each member.
    chance : float
        What the quadratic form comes to for members that ignore their draws.
    noise : float
        The standard deviation of `share`, for such members.
    presence : float
        The expected count in a bag of a typical drawn unit: m / n, if all are equally likely.
    """

    matrix: Floats
    chance: float
    noise: float
    presence: float

    @classmethod
    def of(cls, resampling: Resampling, n_members: int) -> Jackknife:
        """From the draws of so many first members."""
        counts = _count_units(resampling, n_members)
        blocks = _score_units(counts, resampling.leaves_rows_out)
        if 2 * resampling.population.size < n_members:
            matrix = np.vstack([block.T for block in blocks], dtype=np.float64)
            gram, diagonal = matrix @ matrix.T, (matrix**2).sum(axis=0)
        else:
            matrix = gram = np.zeros((n_members, n_members))
            for block in blocks:
                gram += block @ block.T
            diagonal = gram.diagonal()
        off_diagonal = np.vdot(gram, gram) - diagonal @ diagonal
        means = sum(batch.sum(axis=0, dtype=np.float64) for batch in counts) / n_members
        return cls(
            matrix,
            chance=diagonal.sum() / (n_members - 1),
            noise=math.sqrt(2 * max(off_diagonal, 0)) / n_members**2,
            presence=float(np.vdot(means, means) / np.sum(means)),
        )

    def share(self, deviations: Floats) -> Floats:
        """The variance of endless members' mean, over that of one member. It can be negative.

        Each column of `deviations` holds the members' predictions, with mean 0 and length 1.
        """
        n_members, product = len(deviations), self.matrix @ deviations
        other = deviations if len(self.matrix) == n_members else product
        explained: Floats = np.einsum("ij,ij->j", product, other) - self.chance
        return explained * (n_members - 1) / n_members**2


def score_variance(resampling: Resampling) -> float:
    """The root mean square eigenvalue of a unit's scores, if units are equally likely.

    `Jackknife.noise` is this, times the root of twice the units, over the members. So it tells how
    many members are needed before anything is drawn.
    """
    count = resampling.m / resampling.population.size
    if not resampling.sampler.replaces:
        return count / (1 - count)
    if not resampling.leaves_rows_out:
        return count
    odds_of_drawing = math.expm1(min(count, 30))
    return math.sqrt(3 * count**2 + odds_of_drawing**2) / 2


def _count_units(resampling: Resampling, n_members: int) -> list[NDArray[Any]]:
    """Members by units, a batch of members at a time, and in a byte each if that holds them."""
    n_units = resampling.population.size
    cell = 1 if resampling.leaves_rows_out else 8
    needed = n_members * (cell * n_units + 12 * min(n_members, 2 * n_units))
    if needed > 2**28 and needed > (free := available_memory()):
        template = (
            "Standard errors from {:,} members would take {:,.1f} GB, and {:,.1f} GB are free. "
            "Fit on fewer rows."
        )
        raise MemoryError(message(template, n_members, needed / 1e9, free / 1e9))
    size, batches = max(1, _CELLS_AT_ONCE // n_units), []
    for start in range(0, n_members, size):
        draws = resampling.unit_draws(range(start, min(start + size, n_members)))
        whole = np.min_scalar_type(int(draws.counts.max()))
        batches.append(draws.counts.astype(whole) if draws.weights is None else draws.counts)
    return batches


def _score_units(counts: list[NDArray[Any]], leaves_out: bool) -> Iterator[NDArray[np.float32]]:
    """Members by scores, for a block of units at a time. Their squares add up to the estimate."""
    n_members, n_units = sum(map(len, counts)), counts[0].shape[1]
    width = max(1, _CELLS_AT_ONCE // n_members)
    for start in range(0, n_units, width):
        block = np.vstack([batch[:, start : start + width] for batch in counts])
        kinds = [block, block > 0] if leaves_out else [block]
        for kind in kinds:
            scores = kind.astype(np.float32)
            scores -= (mean := scores.mean(axis=0))
            variance = np.einsum("ij,ij->j", scores, scores) / n_members
            # An influence is the slope on the count, times the mean count. That is the plain
            # covariance under the bootstrap, and also holds for subsamples and heavy rows.
            scale = np.divide(mean, variance, out=np.zeros_like(mean), where=variance > 0)
            scores *= scale * math.sqrt((1 - 1 / n_units) / len(kinds))
            yield scores
