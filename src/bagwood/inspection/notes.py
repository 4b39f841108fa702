"""The notes of a summary: reasons to doubt a model's figures, or to fit it again."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._messages import PythonOnly, message
from .._wording import format_list
from ..bagging import samplers
from ..estimators.ensemble import Ensemble
from ..estimators.judged import Judged
from ..fitting import Fitted, fitted_state
from ..fitting.repeats import MANY_REPEATS
from ..tasks import Classification
from ..tasks.class_weights import look_up
from .losses import class_weights_of

_NOTABLE_SHIFT = 1.25  # The factor by which weights must change the odds between two classes.


def model_notes(model: Any) -> Iterator[str]:
    """The notes that need no test rows, gravest first."""
    state = fitted_state(model)
    inputs = range(len(state.schema.kinds))
    if leaks := [repr(state.schema.labels[j]) for j in state.leaks if j in inputs]:
        gives, it = ("gives", "it") if len(leaks) == 1 else ("each give", "them")
        yield (
            f"{format_list(leaks)} {gives} the answer away: the target can be read off {it}. "
            f"Unless that is known when predictions are needed, the figures are far too good: "
            f"leave {it} out."
        )
    if state.oob_summary and (doubt := getattr(model, "steps_doubt_", None)):
        yield doubt
    if isinstance(model, Judged):
        yield from _out_of_bag_notes(model, state)
    if (path := state.members.pruning_path) and path.picked_largest and _limits_growth(model):
        yield (
            "Cross-validation picked the largest tree on offer. If a limit stopped its growth, a "
            "larger tree may do better."
        )
    if isinstance(state.task, Classification):
        yield from _probability_notes(model, state)


def takes_rows_as_independent(state: Fitted) -> bool:
    """Whether rows were held out one by one, and not in groups or blocks."""
    return not (state.training.n_groups or isinstance(state.sampler, samplers.Block))


def has_counts(model: Any) -> bool:
    """Whether ``fit --counts`` repeated the training rows, so that repeats are separate cases."""
    metadata = getattr(model, "metadata_", None)
    return isinstance(metadata, dict) and "counts" in metadata


def _out_of_bag_notes(model: Any, state: Fitted) -> Iterator[str]:
    """Where an ensemble's out-of-bag figures are incomplete, or may be too good."""
    facts, found, schema = state.training, state.oob_summary, state.schema
    if found is None or not (n_scored := found.scores.n_rows):
        or_off = PythonOnly(", or oob_score was off")
        yield message("There are no out-of-bag results: no row was left out{}.", or_off)
        return
    unscored = facts.fingerprint.n_rows - n_scored - found.n_weightless
    if unscored and facts.n_partitions:
        yield f"The out-of-bag figures are for a sample of {n_scored:,} rows from all partitions."
    elif unscored:
        yield message(
            "The out-of-bag figures lack {:,} of the rows, which no member could judge. "
            "Raise {n_estimators}, or lower {max_samples}.",
            unscored,
        )
    if not takes_rows_as_independent(state):
        return
    if facts.duplicate_share >= MANY_REPEATS and not (found.repeats_by_chance or has_counts(model)):
        yield message(
            "{:.0%} of the training rows repeat the inputs of another. If they are copies of one "
            "case, the out-of-bag error is too low: fit with {groups}, so that copies are held "
            "out together.",
            facts.duplicate_share,
        )
    if dates := [schema.labels[j] for j, kind in enumerate(schema.kinds) if kind == "datetime"]:
        blocks = message("sort the rows by time and use {bw.samplers.Block}, or fit with {groups}")
        periods = message("fit with {groups} that each hold a period, such as a month")
        yield message(
            "The inputs hold dates ({}). If rows close in time are alike, the out-of-bag error is "
            "too low: {}.",
            format_list(dates, 3),
            blocks if isinstance(model, Ensemble) else periods,
        )


def _limits_growth(tree: Any) -> bool:
    """Whether a limit such as ``max_depth`` or ``min_samples_leaf`` is set."""
    limits = {name for name in tree.get_params() if name.startswith(("min_", "max_"))}
    return any(
        getattr(tree, each) != getattr(type(tree), each) for each in limits - {"max_features"}
    )


def _probability_notes(model: Any, state: Fitted) -> Iterator[str]:
    """Where the members saw the classes in other shares than the training rows have them."""
    oob, sampler = state.oob_summary and state.oob_summary.scores, state.sampler
    rows = oob.class_rows if oob else None
    weights = oob.confusion.sum(axis=1) if oob and oob.confusion is not None else None
    uneven = weights is None or _differ(weights)  # Balancing even classes shifts nothing.
    shifted = (
        "the probabilities away from the shares of the classes in the data. Rank rows by them, "
        "but do not read them as chances."
    )
    if isinstance(sampler, samplers.Balanced) and (uneven or sampler.strata is not None):
        yield f"The balanced sampler shifts {shifted}"
    elif any(_shifts(each, state, uneven) for each in class_weights_of(model)):
        yield f"The class weights shift {shifted}"
    elif rows is None or weights is None:
        if state.training.draws_checksum and not state.training.n_groups:
            yield "The row weights shift the probabilities to those of the weighted population."
    elif _differ(per_row := weights / np.maximum(rows, 1)):
        k = per_row.argmax()
        yield (
            f"The row weights shift the probabilities: class {state.task.classes[0][k]} has "
            f"{rows[k] / rows.sum():.1%} of the rows and {weights[k] / weights.sum():.1%} of the "
            "weight. Probabilities and out-of-bag figures are for the weighted population."
        )


def _shifts(class_weight: Any, state: Fitted, uneven: bool) -> bool:
    """Whether class weights change the odds, given whether the classes are of uneven sizes."""
    if isinstance(class_weight, dict):
        factors = look_up(class_weight, state.task.classes[0])
        return not factors.all() or _differ(factors)
    return uneven or not isinstance(class_weight, str)


def _differ(amounts: Any) -> bool:
    """Whether the classes that are present have notably different amounts."""
    return bool(amounts.max() > _NOTABLE_SHIFT * amounts[amounts > 0].min())
