"""Whether a model predicts better than luck would on so many rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Sampler
from ..inspection.importance import Importance
from ..stats.units import number_units
from ..tasks.scores import Scores

_Z = 2.0
# Two rows that share leaves each predict the other, which doubles the variance out of bag.
_OUT_OF_BAG_VARIANCE = 2
_FEWEST_UNITS = 20  # Counted as fewer, a handful of large groups could never show any skill.


def independent_units(
    sampler: Sampler, n_rows: int, groups: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """A number for each row, shared by rows that depend on each other: in a group, or in time."""
    return number_units(sampler, n_rows, groups, blocks_each=2)  # Neighbouring blocks touch.


def beats_luck(
    scores: Scores,
    target: NDArray[Any],
    weights: NDArray[np.float64] | None = None,
    units: NDArray[np.intp] | None = None,
    importance: Importance | None = None,
    *,
    out_of_bag: bool,
) -> bool | None:
    """Whether R², AUC, accuracy or concordance is beyond what unrelated predictions reach.

    Accuracy alone would miss a model that ranks a rare class well but never names it. None means
    that there is no figure to judge by, as for several targets of classes.
    """
    if importance is not None and importance.significant.any():
        if out_of_bag and importance.forest_loss.startswith("winsorized"):
            return True  # Wild targets swamp the R² of a robust forest, but not its importance.
        units = None  # That test allowed for them, without counting each as a single row.
    weights = np.ones(len(target)) if weights is None else weights / weights.max()
    z_squared = _Z**2 * (_OUT_OF_BAG_VARIANCE if out_of_bag else 1)
    if scores.variance_explained is not None:
        # R² is at most the squared correlation, whose null variance is 1 / n.
        return scores.variance_explained * _effective_size(weights, units) > z_squared
    if scores.concordance is not None:
        if not (of_events := weights * target[:, 1]).any():
            return None
        # Curves that cross can be right although their risks rank nothing. Otherwise this is
        # Kendall's test, in which only the events count.
        n_events, brier = _effective_size(of_events, units), scores.integrated_brier_score
        baseline = scores.baseline_brier_score
        if brier and baseline and (1 - brier / baseline) * n_events > z_squared:
            return True
        return bool(scores.concordance - 0.5 > np.sqrt(z_squared / (9 * n_events)))
    if scores.auc is None:
        return None
    # A class of a row or two makes the mean AUC too uncertain, so right answers count as well.
    codes = target[:, 0]
    guess = np.bincount(codes, weights).max() / weights.sum()
    luck = np.sqrt(z_squared * guess * (1 - guess) / _effective_size(weights, units))
    if 1 - scores.error > guess + luck:
        return True
    sizes = [
        [_effective_size(weights * rows, units) for rows in (codes == k, codes != k)]
        for k in np.unique(codes[weights > 0])
    ]
    # Mann and Whitney's null variance for each class against the rest, and then for their mean.
    variance = np.sum(1 / np.array(sizes)) / 12 / (len(sizes) * (len(sizes) - 1))
    return bool(scores.auc - 0.5 > np.sqrt(z_squared * variance))


def _effective_size(weights: NDArray[Any], units: NDArray[np.intp] | None) -> float:
    """Kish's number of independent rows, or of the units that they fall into."""
    n_rows = float(weights.sum() ** 2 / (weights**2).sum())
    if units is None:
        return n_rows
    return max(_effective_size(np.bincount(units, weights), None), min(n_rows, _FEWEST_UNITS))
