"""The notes of a summary: reasons to doubt a model's figures, or to fit it again."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._messages import PythonOnly, message
from .._wording import format_list
from ..bagging import samplers
from ..fitting import fitted_state
from ..fitting.repeats import MANY_REPEATS

_LIMITS = (
    "max_depth",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "min_samples_leaf",
    "min_samples_split",
    "min_weight_fraction_leaf",
)
_NOTABLE_SHIFT = 1.25  # The factor by which weights must change the odds between two classes.


def out_of_bag_notes(model: Any) -> list[str]:
    """Where an ensemble's out-of-bag figures are incomplete, or may be too good."""
    state = fitted_state(model)
    facts, found, notes = state.training, state.oob_summary, []
    if found is None or not found.scores.n_rows:
        or_off = PythonOnly(", or oob_score was off")
        return [message("There are no out-of-bag results: no row was left out{}.", or_off)]
    if leaks := [repr(name) for j, name in enumerate(state.schema.labels) if j in found.leaks]:
        gives, it = ("gives", "it") if len(leaks) == 1 else ("each give", "them")
        notes.append(
            f"{format_list(leaks)} {gives} the answer away: the target can be read off {it}. "
            f"Unless that is known when predictions are needed, the figures are far too good: "
            f"leave {it} out."
        )
    unscored = facts.fingerprint.n_rows - found.scores.n_rows - found.n_weightless
    if unscored and facts.n_partitions:
        notes.append(
            f"The out-of-bag figures are for a sample of {found.scores.n_rows:,} rows from all "
            "partitions."
        )
    elif unscored:
        notes.append(
            message(
                "The out-of-bag figures lack {:,} of the rows, which no member could judge. "
                "Raise {n_estimators}, or lower {max_samples}.",
                unscored,
            )
        )
    if facts.n_groups or isinstance(state.sampler, samplers.Block):
        return notes
    if facts.duplicate_share >= MANY_REPEATS and not (found.repeats_by_chance or has_counts(model)):
        notes.append(
            message(
                "{:.0%} of the training rows repeat the inputs of another. If they are copies of "
                "one case, the out-of-bag error is too low: fit with {groups}, so that copies "
                "are held out together.",
                facts.duplicate_share,
            )
        )
    schema = state.schema
    if dates := np.compress(np.array(schema.kinds) == "datetime", schema.labels).tolist():
        notes.append(
            message(
                "The inputs hold dates ({}). If rows close in time are alike, the out-of-bag "
                "error is too low: sort the rows by time and use {bw.samplers.Block}, or fit "
                "with {groups}.",
                format_list(dates, 3),
            )
        )
    return notes


def has_counts(model: Any) -> bool:
    """Whether ``fit --counts`` repeated the training rows, so that repeats are separate cases."""
    metadata = getattr(model, "metadata_", None)
    return isinstance(metadata, dict) and "counts" in metadata


def pruning_notes(model: Any) -> list[str]:
    """Where a limit may have kept a single tree too small."""
    path = fitted_state(model).members.pruning_path
    limits = [name for name in _LIMITS if getattr(model, name) != getattr(type(model), name)]
    if path is None or not path.picked_largest or not limits:
        return []
    return [
        "Cross-validation picked the largest tree on offer. If a limit stopped its growth, a "
        "larger tree may do better."
    ]


def probability_notes(model: Any) -> list[str]:
    """Where the members saw the classes in other shares than the training rows have them."""
    state = fitted_state(model)
    if not state.task.classes:
        return []
    oob = state.oob_summary.scores if state.oob_summary else None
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
            f"The row weights shift the probabilities: class {state.task.classes[0][k]} has "
            f"{rows[k] / rows.sum():.1%} of the rows and {weights[k] / weights.sum():.1%} of the "
            "weight. Probabilities and out-of-bag figures are for the weighted population."
        ]
    elif state.training.draws_checksum and not state.training.n_groups:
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
