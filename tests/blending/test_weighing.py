from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from bagwood.blending.weighing import Weighing


def parts_of(problem):
    """Two that know something, and one that is wrong on purpose."""
    rng, signal = np.random.default_rng(1), problem.goal - problem.goal.mean(axis=0)
    return [size * signal + rng.normal(size=signal.shape) for size in (1.5, 0.7, -1)]


def test_weights_are_the_best_that_are_not_negative(posed):
    problem = posed[1]
    parts, weighing = np.stack(parts_of(problem), axis=2), Weighing(problem, parts_of(problem))

    def objective(point):
        losses = problem.scale.losses(problem.prior + parts @ point[:3] + point[3:], problem.goal)
        return problem.weights @ losses + weighing.pulls @ (point - weighing.centre) ** 2 / 2

    bounds = [(0, None)] * 3 + [(None, None)] * len(problem.prior)
    best = minimize(objective, weighing.centre, bounds=bounds, tol=1e-12).x
    np.testing.assert_allclose(np.concatenate(weighing.weights), best, atol=2e-3)
    assert weighing.weights.of_parts[2] == 0


def test_a_row_is_judged_by_the_weights_of_the_other_folds(posed):
    problem = posed[1]
    weighing, fold = Weighing(problem, parts_of(problem)), problem.folds % 10 == 3
    without = Weighing(replace(problem, weights=problem.weights * ~fold), parts_of(problem))
    held_out, expected, fitted = (
        each[fold]
        for each in (
            weighing.held_out(),
            without.weights.apply(without.departures),
            weighing.weights.apply(weighing.departures),
        )
    )
    assert abs(held_out - expected).max() < 0.2 * abs(fitted - expected).max()


def test_a_row_that_a_forest_never_left_out_takes_the_other_parts_mean(posed):
    problem, parts = posed[1], parts_of(posed[1])
    parts[0][5] = np.nan
    filled = Weighing(problem, parts).departures[5, :, 0]
    assert filled == pytest.approx((parts[1][5] + parts[2][5]) / 2)
