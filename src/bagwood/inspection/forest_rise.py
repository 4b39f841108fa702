"""The rise in the whole forest's out-of-bag loss when an input is shuffled.

Take a row with target y, whose B out-of-bag members predict p on average. Each member shuffles in
its own way, which changes its prediction by d. With S the sum of d / B and Q that of (d / B)²,
the row's squared error rises by

    2 (p - y) S + S² + (S² - Q).

The first two terms are the rise at p + S. But there the members' different donors average out,
while one shuffled table would move all members together; the third term adds that part. So for an
input that is independent of everything else the expected rise is 0, however few the members.

A forest that has learnt only noise still predicts worse where shuffling takes correlated inputs.
So p is first calibrated, by a line of slope b. The rise in that forest's loss, over b, is the same
on average for an independent input; for a forest without skill it is 0 whatever the inputs.

Only S² needs a sum for each row and input. To bound memory, rows (and outputs) share a *bin*, each
with a random sign: the square of the bin's sum, its *shift*, then is on average the sum of their
squares. The terms in S and Q go into its *linear* sum. In a small table each row has its own bin.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..bagging import OutOfBag, Resampling
from ..stats.units import number_units
from ..tasks.task import Floats
from ..trees.explaining.permutation import RowTerms
from .losses import SquaredLoss
from .significance import ForestRise

_LEAST_CELLS = 2**17  # Bins by feature groups. A long table gets as many cells as it has rows.
_LEAST_BINS = 256  # Shared bins add a standard error of about 2 / sqrt(bins) of the rise.
_MOST_CELLS, _FEWEST_BINS = 2**23, 64  # For tens of thousands of groups, memory comes first.


@dataclass(frozen=True, eq=False)
class Bins:
    """Rows in bins, and bins in the units that count as independent of each other."""

    of_row: NDArray[np.intp]
    units: NDArray[np.intp]

    @classmethod
    def of(cls, resampling: Resampling, n_feature_groups: int) -> "Bins":
        """As many bins as memory allows for so many groups of inputs."""
        rows, sampler = np.arange(resampling.n_rows), resampling.sampler
        # Runs of two blocks outlast the dependence between rows.
        units = number_units(sampler, len(rows), resampling.group_of_row, blocks_each=2)
        least = min(_LEAST_BINS, max(_MOST_CELLS // n_feature_groups, _FEWEST_BINS))
        n_bins = max(max(_LEAST_CELLS, len(rows)) // n_feature_groups, least)
        if len(rows) <= n_bins:
            return cls(rows, units)
        units = units % n_bins
        n_units = units.max() + 1
        per_unit = n_bins // n_units
        return cls(units * per_unit + rows % per_unit, np.arange(n_units).repeat(per_unit))


class Line(NamedTuple):
    """The line that calibrates out-of-bag predictions."""

    slope: float
    intercepts: Floats
    variance: float  # Of a row's error about the line, in the direction of its shift.


def fit_line(loss: SquaredLoss, oob: OutOfBag) -> Line:
    """The least-squares line from predictions to targets, with a slope from 0 to 1."""
    total = loss.weights @ (oob.counts > 0)
    mean, mean_target = sum(np.array([w @ p, w @ y]) for w, p, y in loss.blocks(oob)) / total
    moments = np.zeros(3)
    for w, p, y in loss.blocks(oob):
        p, y = p - mean, y - mean_target
        moments += [np.einsum("i,ij,ij->", w, a, b) for a, b in [(p, p), (p, y), (y, y)]]
    of_predictions, covariance, of_targets = moments / total
    slope = float(np.clip(covariance / of_predictions, 0, 1)) if of_predictions else 0.0
    left = max(of_targets - 2 * slope * covariance + slope**2 * of_predictions, 0)
    return Line(slope, mean_target - slope * mean, left * loss.per_output / loss.n_free_outputs)


def row_terms(loss: SquaredLoss, oob: OutOfBag, line: Line, bins: Bins, seed: int) -> RowTerms:
    """What the members' changes of prediction are multiplied by."""
    rng, n_rows, n_outputs = np.random.default_rng(seed), len(oob.counts), loss.truth.n_outputs
    signs, first_sign = rng.choice([-1.0, 1.0], n_rows + n_outputs), rng.permutation(n_rows)
    per_shift, counts = loss.per_output, np.maximum(oob.counts, 1.0)
    if loss.truth.n_classes == 2:
        # One class's share says it all. Opposite signs count its change twice, with no chance.
        signs, first_sign = np.array([1.0, -1.0, 1.0]), rng.integers(2, size=n_rows)
        per_shift /= 2
    predictions, listed, listed_starts = oob.predictions, *np.empty((2, 0), np.int64)
    if isinstance(table := oob.predictions, csr_array):
        predictions, listed, listed_starts = table.data, table.indices, table.indptr
    return RowTerms(
        y=np.require(loss.truth.y.reshape(n_rows, -1), np.float64, ["C", "W"]),
        weights=np.require(loss.truth.weights, np.float64, ["C", "W"]),
        predictions=np.require(predictions, np.float64, ["C", "W"]),
        listed=listed.astype(np.int64),
        listed_starts=listed_starts.astype(np.int64),
        slope=line.slope,
        intercepts=line.intercepts,
        low=loss.bounds[0],
        high=loss.bounds[1],
        counts=counts,
        linear_scale=2 * loss.per_output * loss.weights / counts,
        shift_scale=np.sqrt(per_shift * loss.weights) / counts,
        signs=signs,
        first_sign=first_sign,
        bins=bins.of_row,
    )


def add_changes(
    terms: RowTerms, rows: NDArray[Any], groups: Any, errors: Floats, changes: Floats, sums: Floats
) -> None:
    """Add one member's changes of prediction to their feature groups' sums, as the kernel does."""
    signs = terms.signs[terms.first_sign[rows, None] + np.arange(changes.shape[1])]
    linear = terms.linear_scale[rows] * np.einsum("ij,ij->i", changes, errors)
    shift = terms.shift_scale[rows] * np.einsum("ij,ij->i", changes, signs)
    parts = linear - terms.slope * shift**2, shift, terms.counts[rows] * shift**2
    cells = terms.bins[rows] * sums.shape[1] + groups
    for column, part in zip(sums.reshape(-1, len(parts)).T, parts, strict=True):
        np.add.at(column, cells, part)


def forest_rise(
    bin_sums: Floats, bins: Bins, loss: SquaredLoss, oob: OutOfBag, line: Line
) -> ForestRise:
    """The mean rise for each feature group, with its standard error over the units."""
    linear, shifts, changes = np.moveaxis(bin_sums, 2, 0)
    weights = loss.weights * (oob.counts > 0)
    total, n_scored, squares = weights.sum(), np.count_nonzero(weights), shifts**2
    rises = (linear + 2 * line.slope * squares) / total
    mean = rises.sum(axis=0)
    # Members stray on unlikely rows. That counts as far as the forest is trusted, and the more
    # the fewer of them there are to average it out. The 2 was set by simulation.
    unaveraged = weights @ (2 / np.maximum(oob.counts, 1)) / total
    extrapolation = (line.slope + unaveraged) * changes.sum(axis=0) / total
    shares = np.bincount(bins.units[bins.of_row], weights, bins.units.max() + 1) / total
    if np.count_nonzero(shares) < 2:
        return ForestRise(mean, np.full_like(mean, np.nan), extrapolation, 1)
    bin_numbers = np.arange(len(rises))
    by_unit = csr_array((np.ones(len(rises)), (bins.units, bin_numbers))) @ rises
    residuals = by_unit - shares[:, None] * mean
    unit = abs(residuals).max(initial=0) or 1  # Squares of squared errors could overflow.
    observed = unit * np.linalg.norm(residuals / unit, axis=0)
    # The spread observed is too small when the few rows of a rare class happened not to move.
    # It counts as at least what errors of the usual size would give.
    expected = 2 * np.sqrt(line.variance) * np.sqrt(squares.sum(axis=0) / total / n_scored)
    freedom = max(1 / (shares**2).sum() - 1, 1)  # From Kish's effective number of units.
    # Two rows that share leaves each predict the other, so the luck of one pair turns up in two
    # units' rises. That doubles the variance of their mean.
    std_error = np.maximum(observed, expected) * np.sqrt(2 * (freedom + 1) / freedom)
    return ForestRise(mean, std_error, extrapolation, freedom)
