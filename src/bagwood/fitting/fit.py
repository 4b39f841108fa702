"""The fit of every estimator, and the steps that a fit on partitions shares with it."""

from __future__ import annotations

import inspect
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from .._messages import message
from ..bagging import Aggregator, AtLeast, OutOfBag, Resampling
from ..members import Members, Plan
from ..members.base import count_features
from ..tasks import Regression, TrainingData
from ..tasks.scores import Scores, scored_rows
from ..trees import Forest
from ..uncertainty.calibration import Calibration
from ..uncertainty.quantiles import LeafTargets
from .draws import plan_draws
from .fitted import Fitted, TrainingFacts
from .leaks import find_leaks
from .oob_summary import OutOfBagSummary
from .recipe import Recipe, as_seed

_SOME_UNSCORED = (  # The first two sentences are those that programs for scikit-learn filter.
    "Some inputs do not have OOB scores. This probably means too few estimators were used to "
    "compute any reliable oob estimates. Those rows are left out of oob_score_."
)


def fit(recipe: Recipe, data: TrainingData, earlier: Fitted | None = None) -> Fitted:
    """Draw resamples, fit a member to each, and judge them. A warm start adds to `earlier`."""
    aggregator = data.task.adapt(recipe.aggregator)
    if earlier is None:
        resampling, facts = plan_draws(recipe, data, as_seed(recipe.random_state))
    else:
        resampling, facts = _continue_draws(recipe, data, earlier)
    judged = wants_out_of_bag(recipe, resampling.leaves_rows_out, facts.repeatable)
    if chooses_count := isinstance(recipe.n_members, AtLeast):
        _check_auto(resampling, facts)
    if recipe.quantiles:
        _check_quantiles(data, facts)

    truth = data.truth if judged or chooses_count else None
    kept = earlier.members if earlier else None
    plan = Plan(resampling, recipe.n_members, aggregator, truth, kept, recipe.n_jobs)
    members, oob = recipe.members.fit(data, plan)
    oob = oob if judged else None
    if oob is not None and recipe.oob_score != "auto" and not oob.counts.all():
        warnings.warn(_SOME_UNSCORED, stacklevel=4)

    state = make_state(recipe, data, members, aggregator, facts, oob)
    leaf_targets = _leaf_targets(state, data, resampling, recipe) if recipe.quantiles else None
    return replace(state, oob_rows=oob, resampling=resampling, leaf_targets=leaf_targets)


def wants_out_of_bag(recipe: Recipe, leaves_rows_out: bool, repeatable: bool = True) -> bool:
    """Whether to judge the members. It is an error to insist where that cannot be done."""
    possible = leaves_rows_out and repeatable
    if recipe.oob_score == "auto" or not recipe.oob_score or possible:
        return bool(recipe.oob_score) and possible
    if not repeatable:
        raise ValueError(
            "oob_score needs all members to be drawn alike from the same data, but this warm "
            "start changes the data or the sampling. Set oob_score=False or warm_start=False."
        )
    raise ValueError(
        "Out of bag estimation only available if bootstrap=True or the sampler leaves rows "
        "out, but here every member sees every row. Change that, or set oob_score=False."
    )


def make_state(
    recipe: Recipe,
    data: TrainingData,
    members: Members,
    aggregator: Aggregator,
    facts: TrainingFacts,
    oob: OutOfBag | None,
) -> Fitted:
    """The fitted state, with out-of-bag scores on `data`, but no results for single rows."""
    summary = calibration = None
    if oob is not None:
        scores = data.task.score(data.target, oob.predictions, data.weights)
        score = _headline_score(recipe.oob_score, data, oob, scores)
        summary = OutOfBagSummary.of(data, oob, score, scores)
        if isinstance(data.task, Regression):
            calibration = Calibration.of(data.target, oob, data.weights, data.groups)
    return Fitted(
        schema=data.schema,
        task=data.task,
        members=members,
        max_features=count_features(recipe.max_features, len(data.schema.kinds)),
        sampler=recipe.sampler,
        aggregator=aggregator,
        training=facts,
        oob_summary=summary,
        calibration=calibration,
        leaks=find_leaks(data),
    )


def _headline_score(metric: Any, data: TrainingData, oob: OutOfBag, scores: Scores) -> Any:
    """``oob_score_``: accuracy or R², unless the user gave a function."""
    if not (callable(metric) and scores.n_rows):
        return 1 - scores.error if scores.variance_explained is None else scores.variance_explained
    target, outputs, weights = scored_rows(data.target, oob.predictions, data.weights)
    weighs = weights is not None and "sample_weight" in inspect.signature(metric).parameters
    options = {"sample_weight": weights} if weighs else {}
    return metric(data.task.as_given(target), data.task.decode(outputs), **options)


def _continue_draws(
    recipe: Recipe, data: TrainingData, earlier: Fitted
) -> tuple[Resampling, TrainingFacts]:
    """The draws of a warm start, with a note of whether old and new members share them."""
    before, n_fitted = earlier.training, len(earlier.members)
    given = not isinstance(recipe.n_members, AtLeast)
    if given and recipe.n_members < n_fitted:
        raise ValueError(
            f"n_estimators={recipe.n_members} must be larger or equal to "
            f"len(estimators_)={n_fitted} when warm_start==True. Raise it, or set "
            "warm_start=False to start afresh."
        )
    if given and recipe.n_members == n_fitted:
        warning = "Warm-start fitting without increasing n_estimators does not fit new trees."
        warnings.warn(warning, stacklevel=5)
    like = before if before.fingerprint == data.fingerprint else None
    resampling, facts = plan_draws(recipe, data, before.seed, like)
    same_data = replace(facts, target_name=before.target_name) == before
    same_sampler = type(recipe.sampler) is type(earlier.sampler) and all(
        np.array_equal(value, vars(earlier.sampler).get(name, ()))
        for name, value in vars(recipe.sampler).items()
    )
    return resampling, replace(facts, repeatable=same_data and same_sampler)


def _check_auto(resampling: Resampling, facts: TrainingFacts) -> None:
    needs = message("{n_estimators='auto'} judges the members out of bag")
    if not resampling.leaves_rows_out:
        template = "{}, but here every member sees every row. Give a number, or {bootstrap=True}."
        raise ValueError(message(template, needs))
    if not facts.repeatable:
        raise ValueError(
            f"{needs}, but this warm start changes the data or the sampling. Give a number, or "
            "set warm_start=False."
        )


def _check_quantiles(data: TrainingData, facts: TrainingFacts) -> None:
    if data.task.n_columns > 1:
        raise ValueError("quantiles=True needs a single target. Fit one forest for each.")
    if not facts.repeatable:
        raise ValueError(
            "quantiles=True needs all trees to be drawn alike from the same data, but this "
            "warm start changes the data or the sampling. Set warm_start=False."
        )


def _leaf_targets(
    state: Fitted, data: TrainingData, resampling: Resampling, recipe: Recipe
) -> LeafTargets:
    def grow_pilot(resampling: Resampling, n_trees: int) -> Forest:
        plan = Plan(resampling, n_trees, state.aggregator, None, None, recipe.n_jobs)
        return replace(state, members=recipe.members.fit(data, plan)[0]).forest

    y, weights = data.target[:, 0], data.weights
    return LeafTargets.of(state.forest, data.X, y, weights, resampling, recipe.n_jobs, grow_pilot)
