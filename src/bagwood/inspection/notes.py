"""The notes of a summary: reasons to doubt a model's figures, or to fit it again."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._wording import format_list
from ..bagging import samplers
from ..estimators.fitted import Fitted, fitted_state

_MANY_DUPLICATES = 0.1
_NOTABLE_SHIFT = 1.25  # The factor by which weights must change the odds between two classes.


def out_of_bag_notes(state: Fitted) -> list[str]:
    """Where an ensemble's out-of-bag figures are incomplete, or may be too good."""
    facts, notes = state.training, []
    oob = state.oob_summary and state.oob_summary.scores
    if oob is None or not oob.n_rows:
        return ["There are no out-of-bag results: no row was left out, or oob_score was off."]
    unscored = facts.fingerprint.n_rows - oob.n_rows
    if unscored and facts.n_partitions:
        notes.append(
            f"The out-of-bag figures are for a sample of {oob.n_rows:,} rows from all partitions."
        )
    elif unscored:
        notes.append(
            f"The out-of-bag figures lack {unscored:,} of the rows, which were in every resample "
            "or have no weight."
        )
    if facts.n_groups or isinstance(state.sampler, samplers.Block):
        return notes
    if facts.duplicate_share >= _MANY_DUPLICATES:
        notes.append(
            f"{facts.duplicate_share:.0%} of the training rows repeat the inputs of another. If "
            "they are copies of one case, the out-of-bag error is too low: fit with groups, so "
            "that copies are held out together."
        )
    schema = state.schema
    if dates := np.compress(np.array(schema.kinds) == "datetime", schema.labels).tolist():
        notes.append(
            f"The inputs hold dates ({format_list(dates, 3)}). If rows close in time are alike, "
            "the out-of-bag error is too low: sort the rows by time and use the block sampler, "
            "or fit with groups."
        )
    return notes


def pruning_notes(state: Fitted) -> list[str]:
    """Where a single tree may have been kept too small."""
    if state.pruning_path is None or not state.pruning_path.picked_largest:
        return []
    return [
        "Cross-validation picked the largest tree on offer. If a limit stopped its growth, a "
        "larger tree may do better."
    ]


def probability_notes(model: Any) -> list[str]:
    """Where the members saw the classes in other shares than the training rows have them."""
    state = fitted_state(model)
    if not state.classes:
        return []
    oob = state.oob_summary and state.oob_summary.scores
    rows = None if oob is None else oob.class_rows
    weights = None if oob is None or oob.confusion is None else oob.confusion.sum(axis=1)
    class_weight = getattr(model, "class_weight", None)
    uneven = weights is None or _differ(weights)
    if isinstance(state.sampler, samplers.Balanced) and (
        uneven or state.sampler.strata is not None
    ):
        cause = "The balanced sampler shifts"
    elif class_weight is not None and (uneven if isinstance(class_weight, str) else True):
        cause = "The class weights shift"
    elif rows is not None and weights is not None:
        if not _differ(weights / np.maximum(rows, 1)):
            return []
        k = int(np.argmax(weights / np.maximum(rows, 1)))
        return [
            f"The row weights shift the probabilities: class {state.classes[0][k]} has "
            f"{rows[k] / rows.sum():.1%} of the rows and {weights[k] / weights.sum():.1%} of the "
            "weight. Probabilities and out-of-bag figures are for the weighted population."
        ]
    elif state.training.weighting and not state.training.n_groups:
        return ["The row weights shift the probabilities to those of the weighted population."]
    else:
        return []
    return [
        f"{cause} the probabilities away from the shares of the classes in the data. Rank rows "
        "by them, but do not read them as chances."
    ]


def _differ(amounts: Any) -> bool:
    """Whether the classes that are present have notably different amounts."""
    return bool(amounts.max() > _NOTABLE_SHIFT * amounts[amounts > 0].min())
