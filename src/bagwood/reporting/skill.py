"""Whether a model predicts better than luck would on so many rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..inspection.importance import Importance
from ..tasks.scores import Scores

_Z = 2.0
# Two rows that share leaves each predict the other, which doubles the variance out of bag.
_OUT_OF_BAG_VARIANCE = 2
_FEWEST_GROUPS = 20  # Counted as fewer, a handful of large groups could never show any skill.


def out_of_bag_skill(
    scores: Scores,
    importance: Importance,
    target: NDArray[Any],
    weights: NDArray[np.float64] | None,
    groups: NDArray[np.intp] | None,
) -> bool | None:
    """`beats_luck`, helped by a significant input where the scores alone are too blunt."""
    if importance.significant.any():
        if importance.forest_loss.startswith("winsorized"):
            return True  # Wild targets swamp the R² of a robust forest, but not its importance.
        groups = None  # That test allowed for them, without counting each as a single row.
    return beats_luck(scores, target, weights, groups, out_of_bag=True)


def beats_luck(
    scores: Scores,
    target: NDArray[Any],
    weights: NDArray[np.float64] | None = None,
    groups: NDArray[np.intp] | None = None,
    *,
    out_of_bag: bool,
) -> bool | None:
    """Whether R², the AUC or the accuracy is beyond what predictions unrelated to the target reach.

    Accuracy alone would miss a model that ranks a rare class well but never names it. None means
    that there is no figure to judge by, as for several targets of classes.
    """
    weights = np.ones(len(target)) if weights is None else weights / weights.max()
    z_squared = _Z**2 * (_OUT_OF_BAG_VARIANCE if out_of_bag else 1)
    if scores.variance_explained is not None:
        # R² is at most the squared correlation, whose null variance is 1 / n.
        return scores.variance_explained * _effective_size(weights, groups) > z_squared
    if scores.auc is None:
        return None
    # A class of a row or two makes the mean AUC too uncertain, so right answers count as well.
    codes = target[:, 0]
    guess = np.bincount(codes, weights).max() / weights.sum()
    luck = np.sqrt(z_squared * guess * (1 - guess) / _effective_size(weights, groups))
    if 1 - scores.error > guess + luck:
        return True
    sizes = [
        [_effective_size(weights * rows, groups) for rows in (codes == k, codes != k)]
        for k in np.unique(codes[weights > 0])
    ]
    # Mann and Whitney's null variance for each class against the rest, and then for their mean.
    variance = np.sum(1 / np.array(sizes)) / 12 / (len(sizes) * (len(sizes) - 1))
    return bool(scores.auc - 0.5 > np.sqrt(z_squared * variance))


def _effective_size(weights: NDArray[Any], groups: NDArray[np.intp] | None) -> float:
    """Kish's number of independent rows, or of groups."""
    n_rows = float(weights.sum() ** 2 / (weights**2).sum())
    if groups is None:
        return n_rows
    return max(_effective_size(np.bincount(groups, weights), None), min(n_rows, _FEWEST_GROUPS))
