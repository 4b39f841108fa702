"""The rise in a blend's out-of-bag loss when an input is shuffled.

The parts are not simply averaged, so the whole blend is shuffled several times, and each shuffle
counts as one member in the sums of ``forest_rise``. Within a shuffle the trees have different
donors, which average out. So the square of a change is too small by an unknown amount, and only
the products of two shuffles' changes are used. With B shuffles, a row's squared error rises by

    2 (p - y) S + 2 (S² - Q) B / (B - 1).
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..bagging import OutOfBag, Resampling, Threads
from ..bagging.ensemble import with_progress
from ..blending.shuffling import HeldOutBlend
from ..trees.explaining.permutation import N_SUMS
from .forest_rise import Bins, add_changes, fit_line, forest_rise, row_terms
from .losses import SquaredLoss
from .significance import ForestRise

_MOST_SHUFFLES = 8
_CELLS_WORTH_SHUFFLING = 2**17  # Rows by groups. In a larger table, the donors' luck evens out.


def blend_rise(
    blend: HeldOutBlend,
    resampling: Resampling,
    loss: SquaredLoss,
    group_of_feature: NDArray[np.intp],
    seed: int,
    threads: Threads,
) -> ForestRise:
    """The mean rise for each feature group, with its standard error."""
    n_rows, n_groups = resampling.n_rows, int(group_of_feature.max()) + 1
    n_shuffles = int(np.clip(_CELLS_WORTH_SHUFFLING // (n_rows * n_groups), 2, _MOST_SHUFFLES))
    oob = OutOfBag(blend.outputs, np.full(n_rows, n_shuffles, np.int32), np.empty(0), None)
    bins, line = Bins.of(resampling, n_groups), fit_line(loss, oob)
    terms = row_terms(loss, oob, line, bins, seed)
    errors = line.intercepts + line.slope * blend.outputs - loss.targets(np.arange(n_rows))
    bin_sums, shuffles = np.zeros((len(bins.units), n_groups, N_SUMS)), range(n_shuffles)
    for i in with_progress(iter(shuffles), [range(1)] * n_shuffles, "shuffles"):
        for rows, groups, changes in blend.shuffle(
            group_of_feature, [resampling.seed, seed, i], threads
        ):
            add_changes(terms, rows, groups, errors[rows], changes, bin_sums)
    # What the formula above has more than that of a forest.
    linear, shifts, squares = np.moveaxis(bin_sums, 2, 0)
    linear += line.slope * (2 * shifts**2 - squares * (1 + 1 / n_shuffles)) / (n_shuffles - 1)
    # A shuffle's change is already a mean over many trees, so more of it is straying than of one
    # tree's. The factor was set by simulation.
    straying = (4 * line.slope + 1) * squares.sum(axis=0) / loss.weights.sum()
    return forest_rise(bin_sums, bins, loss, oob, line)._replace(extrapolation=straying)
