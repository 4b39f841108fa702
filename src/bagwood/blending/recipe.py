"""The steps of a blend's fit."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.sparse import issparse

from .._messages import message
from ..bagging import OutOfBag, count_threads
from ..members import Plan, TreeRecipe, Trees
from ..tasks import TrainingData
from ..uncertainty.calibration import unbiased
from .blend import ADDITIVE, BOOSTED, Blend, Part, not_one_by_one
from .boosting import boost
from .forests import forest_draws, forest_recipes
from .problem import Problem
from .ridge import fit_additive
from .scales import Array
from .weighing import Weighing

_PILOT_TREES = 24
_TREES = 150, 1000  # The fewest and most to share out among the forests, by their weights.
_ROWS_OF_ALL_TREES = 2_500_000  # Within those, a smaller table affords more.
_HEAD_START = 1 / 3  # The share of the additive model's scores that boosting starts from.
_LEAST_SHARE = 0.02  # Of the weight, for a part to be kept.
_MOST_SCORES = 100  # With more classes, only forests are tried.


class _Trial(NamedTuple):
    """A fitted part that has no weight yet, and what it gives each row out of bag."""

    part: Part
    departures: Array  # From the prior.
    spread: Array | None = None


@dataclass(frozen=True)
class BlendRecipe:
    """How a blend is fitted. `effort` multiplies the number of trees."""

    kind: ClassVar[Any] = Blend
    learner = members = not_one_by_one

    effort: float

    def fit(self, data: TrainingData, plan: Plan) -> tuple[Blend, OutOfBag]:
        """Try every part, grow the forests that earn weight, and weigh all out of bag."""
        problem, recipes = Problem.of(data, plan.resampling), forest_recipes(data)

        def grow(name: str, n_trees: float, earlier: Any = None) -> _Trial:
            draws, kept = forest_draws(name, plan.resampling), earlier and Trees(earlier)
            own = replace(plan, resampling=draws, n_members=math.ceil(n_trees), earlier=kept)
            return _try_forest(problem, name, recipes[name], data, own)

        trials = [grow(name, _PILOT_TREES) for name in recipes]
        if len(problem.prior) <= _MOST_SCORES and not problem.is_constant:
            trials += [] if issparse(data.X) else [_try_additive(problem, plan.n_jobs)]
            trials += self._try_boosting(problem, trials, data, count_threads(plan.n_jobs))

        n_trees = self.effort * np.clip(_ROWS_OF_ALL_TREES / data.n_rows, *_TREES)
        n_trees *= np.clip(len(problem.prior) / 8, 1, 4)  # Many classes leave each few votes.
        for total in n_trees / 3, n_trees:  # Few trees are judged too harshly, so in two steps.
            for i, share in enumerate(_weigh(problem, trials).shares[: len(recipes)]):
                if total * share > (part := trials[i].part).n_trees:
                    trials[i] = grow(part.name, total * share, part.model)

        # Rows are judged by weights that they had no say in, and before any part is dropped.
        weighing = _weigh(problem, trials)
        outputs = problem.scale.outputs(problem.prior + weighing.held_out())
        blend = _assemble(problem, trials, weighing.shares >= _LEAST_SHARE)
        lead = blend.leading_forest
        spread = next((t.spread for t in trials if lead and t.part.name == lead.name), None)
        error = np.divide(*data.truth.error_terms(outputs, slice(None)))
        return blend, OutOfBag(outputs, np.ones(len(outputs), np.int32), np.array([error]), spread)

    def _try_boosting(
        self, problem: Problem, others: list[_Trial], data: TrainingData, n_threads: int
    ) -> list[_Trial]:
        """The boosted trees, unless they learn nothing."""
        start = np.zeros_like(problem.goal)
        if others[-1].part.name == ADDITIVE:
            start = _HEAD_START * others[-1].departures
        rival = _weigh(problem, others).loss
        chains = boost(problem, data.cache["ranked"], start, rival, self.effort, n_threads)
        if chains is None:
            return []
        return [_Trial(Part(BOOSTED, model=chains.forest, stretch=chains.stretch), chains.held_out)]


def _try_forest(
    problem: Problem, name: str, recipe: TreeRecipe, data: TrainingData, plan: Plan
) -> _Trial:
    try:
        members, oob = recipe.fit(data, plan)
    except MemoryError as error:  # Its advice is for a forest's parameters.
        advice = "The blend's trees would not fit in memory. Lower {effort}, or use fewer rows."
        raise MemoryError(message(advice)) from error
    assert oob is not None
    departures = problem.scale.scores(oob.predictions) - problem.prior_of_forests
    spread = None if oob.spread is None else np.nan_to_num(unbiased(oob.spread, oob.counts))
    return _Trial(Part(name, model=members.forest), departures, spread)


def _try_additive(problem: Problem, n_jobs: int | None) -> _Trial:
    models = fit_additive(problem, n_jobs)
    return _Trial(Part(ADDITIVE, model=models.mean), models.held_out(problem.X, problem.folds))


def _weigh(problem: Problem, trials: list[_Trial]) -> Weighing:
    return Weighing(problem, [trial.departures for trial in trials])


def _assemble(problem: Problem, trials: list[_Trial], earned: Array) -> Blend:
    """The blend of the parts that have earned their place, weighed again without the others."""
    kept = [trial for trial, keeps in zip(trials, earned, strict=True) if keeps]
    weights = {trial.part.name: 0.0 for trial in trials}
    offset = problem.prior.copy()
    if kept:
        found = _weigh(problem, kept).weights
        weights |= {t.part.name: float(w) for t, w in zip(kept, found.of_parts, strict=True)}
        offset += found.offsets
    # The boosted trees hold only what they added to their start.
    if BOOSTED in weights and ADDITIVE in weights:
        weights[ADDITIVE] += _HEAD_START * weights[BOOSTED]
    parts = []
    for part, departures, _ in trials:
        weight, loss = weights[part.name], problem.scale.in_units(problem.loss(departures))
        parts.append(replace(part, loss=loss, weight=weight, model=part.model if weight else None))
        offset -= weight * part.is_bagged * problem.prior_of_forests
    return Blend(problem.scale, offset, tuple(parts))
