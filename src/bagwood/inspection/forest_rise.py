"""The rise in the whole forest's out-of-bag loss when an input is shuffled, and a test of it.

Take a row with target y, whose B out-of-bag members predict p on average. Each member shuffles in
its own way, which changes its prediction by d. With S the sum of d / B and Q that of (d / B)²,
the row's squared error rises by

    2 (p - y) S + S² + (S² - Q).

The first two terms are the rise at p + S. But there the members' different donors average out,
while one shuffled table would move all members together; the third term adds that part. So for an
input that is independent of everything else the expected rise is 0, however few the members.

Only S² needs a sum for each row and input. To bound memory, rows (and outputs) share a *bin*, each
with a random sign: the square of the bin's sum, its *shift*, then is on average the sum of their
squares. All else goes into the bin's *linear* sum. In a small table each row has its own bin.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from ..bagging import Resampling, samplers
from ..trees.explaining.permutation import RowTerms

Floats = NDArray[np.float64]

_LEAST_CELLS = 2**17  # Bins by groups. A long table gets as many cells as it has rows.
_LEAST_BINS = 64


@dataclass(frozen=True, eq=False)
class Bins:
    """Rows in bins, and bins in the units that count as independent of each other."""

    of_row: NDArray[np.intp]
    units: NDArray[np.intp]

    @classmethod
    def of(cls, resampling: Resampling, n_groups: int) -> "Bins":
        """As many bins as memory allows for so many groups of inputs."""
        rows, units = np.arange(resampling.n_rows), _independent_units(resampling)
        n_bins = max(max(_LEAST_CELLS, len(rows)) // n_groups, _LEAST_BINS)
        if len(rows) <= n_bins:
            return cls(rows, units)
        units = units % n_bins
        n_units = units.max() + 1
        per_unit = n_bins // n_units
        return cls(units * per_unit + rows % per_unit, np.arange(n_units).repeat(per_unit))


def _independent_units(resampling: Resampling) -> NDArray[np.intp]:
    """Rows or groups; under a block sampler, runs of them that outlast their dependence."""
    groups, sampler = resampling.group_of_row, resampling.sampler
    units = np.arange(resampling.n_rows) if groups is None else groups
    return units // (2 * sampler.length) if isinstance(sampler, samplers.Block) else units


def row_factors(
    weights: Floats, counts: NDArray[Any], n_classes: int, n_outputs: int, seed: int
) -> dict[str, NDArray[Any]]:
    """The scales and signs of `RowTerms`, for rows that so many members left out."""
    rng, n_rows = np.random.default_rng(seed), len(weights)
    signs, first_sign = rng.choice([-1.0, 1.0], n_rows + n_outputs), rng.permutation(n_rows)
    # The Brier score sums over classes, and the squared error averages over targets.
    per_output = per_shift = 1 if n_classes else 1 / n_outputs
    if n_classes == 2:
        # One class's share says it all. Opposite signs count its change twice, with no chance.
        signs, first_sign = np.array([1.0, -1.0, 1.0]), rng.integers(2, size=n_rows)
        per_output, per_shift = 1 / 2, 1 / 4
    counts = np.maximum(counts, 1)
    return {
        "linear_scale": 2 * per_output * weights / counts,
        "shift_scale": np.sqrt(per_shift * weights) / counts,
        "signs": signs,
        "first_sign": first_sign,
    }


def add_changes(
    terms: RowTerms, rows: NDArray[Any], errors: Floats, changes: Floats, pairs: Floats
) -> None:
    """Add one member's changes of prediction to one group's sums, as the trees' kernel does."""
    signs = terms.signs[terms.first_sign[rows, None] + np.arange(changes.shape[1])]
    linear = terms.linear_scale[rows] * np.einsum("ij,ij->i", changes, errors)
    shift = terms.shift_scale[rows] * np.einsum("ij,ij->i", changes, signs)
    np.add.at(pairs[:, 0], terms.bins[rows], linear - shift**2)
    np.add.at(pairs[:, 1], terms.bins[rows], shift)


def summarise(bin_sums: Floats, bins: Bins, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """For each group the mean rise, its standard error, and the p-value against no rise."""
    rises = np.zeros((bins.units.max() + 1, bin_sums.shape[1]))
    np.add.at(rises, bins.units, bin_sums[..., 0] + 2 * bin_sums[..., 1] ** 2)
    shares = np.bincount(bins.units[bins.of_row], weights, len(rises)) / weights.sum()
    mean = rises.sum(axis=0) / weights.sum()
    if np.count_nonzero(shares) < 2:
        return mean, np.full_like(mean, np.nan), np.ones_like(mean)
    n_units = 1 / (shares**2).sum()  # Kish's effective number.
    # Two rows that share leaves each predict the other, so the luck of one pair turns up in two
    # units' rises. That doubles the variance of their mean.
    residuals = rises / weights.sum() - shares[:, None] * mean
    freedom = max(n_units - 1, 1)
    std_error = np.hypot.reduce(residuals) * np.sqrt(2 * (freedom + 1) / freedom)
    with np.errstate(invalid="ignore", divide="ignore"):
        p_value = stdtr(freedom, -mean / std_error)
    return mean, std_error, np.nan_to_num(p_value, nan=1)  # No member reads the input.


def passes_holm(p_values: Floats, level: float) -> NDArray[np.bool_]:
    """Holm's test: the chance that any input passes by luck is at most ``level``."""
    order = np.argsort(p_values, kind="stable")
    passes = np.empty(len(order), np.bool_)
    passes[order] = np.logical_and.accumulate(
        p_values[order] * np.arange(len(order), 0, -1) < level
    )
    return passes
