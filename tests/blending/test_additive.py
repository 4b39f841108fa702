import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize

from bagwood._compiled.lanes import LANES
from bagwood.bagging import Threads
from bagwood.blending.additive import NUMERIC, PAIR_BASE, Additive
from bagwood.blending.design import Design
from bagwood.blending.knots import choose_knots
from bagwood.blending.ridge import _Block, _Fits, fit_additive

NUMBERS = st.sampled_from([np.nan, -np.inf, np.inf]) | st.integers(-20, 20).map(lambda i: i / 4)
LEVELS = st.sampled_from([np.nan, 0, 1, 2, 39])


def tables(n_rows):
    columns = [arrays(float, n_rows, elements=each) for each in (NUMBERS, LEVELS, LEVELS)]
    return st.tuples(*columns).map(np.column_stack)


def naive_contributions(model, X):
    found = np.zeros(X.shape)
    for (first, second), start, stop in zip(
        model.knots.inputs, model.knots.starts, model.knots.starts[1:], strict=False
    ):
        knots, values = model.knots.positions[start : stop - 1], model.values[start:stop, 0]
        for i, row in enumerate(X):
            if second != NUMERIC:
                key = row[first] * PAIR_BASE + row[second]
                value = dict(zip(knots, values, strict=False)).get(key, values[-1])
                np.add.at(found[i], [first, second], value / 2)
            elif np.isnan(row[first]) or not len(knots):
                found[i, first] += values[-1]
            else:
                found[i, first] += np.interp(row[first], knots, values[:-1])
    return found


@given(st.integers(1, 30).flatmap(tables), tables(10))
def test_predictions_are_those_of_interpolating_and_looking_up(training, X):
    knots = choose_knots(training, np.array([0, 40, 40]), 1)
    values = np.random.default_rng(0).normal(size=(len(knots.positions), 1))
    model = Additive(knots, values, np.array([3.0]))
    expected = naive_contributions(model, X)
    np.testing.assert_allclose(model.contributions(X)[..., 0], expected, atol=1e-12)
    np.testing.assert_allclose(model.predict(X)[:, 0], 3 + expected.sum(axis=1), atol=1e-12)


def design_of(problem):
    rows = problem.sample(np.inf)
    knots = choose_knots(problem.X[rows], problem.n_levels, len(problem.prior))
    design = Design(problem.X[rows], knots, problem.weights[rows])
    identity = np.eye(len(design.masses), dtype=np.float32)[..., None].repeat(LANES, axis=2)
    return (
        rows,
        design,
        design.forward(design.values(identity), identity[-1], slice(None))[..., 0].astype(float),
    )


def test_the_design_is_one_matrix_forward_backward_and_as_a_model(posed):
    problem = posed[1]
    rows, design, matrix = design_of(problem)
    rng = np.random.default_rng(0)
    gradients = rng.normal(size=(len(rows), 2, LANES)).astype(np.float32)
    expected = np.einsum("ij,ikl->jkl", matrix, gradients)
    at_knots = sum(design.backward(gradients[part], part) for part in (slice(50), slice(50, None)))
    np.testing.assert_allclose(design.gradient(at_knots), expected, atol=1e-3)
    np.testing.assert_allclose(design.masses, problem.weights[rows] @ matrix**2, 1e-3, 1e-4)
    coefficients = rng.normal(size=(len(design.masses), 2))
    model, X = design.model(coefficients), problem.X[rows]
    np.testing.assert_allclose(model.predict(X), matrix @ coefficients, atol=1e-4)
    means = np.average(model.contributions(X), 0, problem.weights[rows])
    np.testing.assert_allclose(means, 0, atol=1e-6)


def test_each_lane_reaches_its_own_penalised_optimum(posed):
    problem = posed[1]
    rows, design, matrix = design_of(problem)
    weights = problem.weights[rows, None] * (problem.folds[rows, None] % LANES != np.arange(LANES))
    goal, scale = problem.goal[rows], problem.scale
    blocks = [_Block(design, problem, rows, part) for part in (slice(50), slice(50, None))]
    fits = _Fits(design, blocks, Threads(2))
    for _ in range(3):
        fits.descend(np.full((len(design.masses), LANES), 5.0), tolerance=0)

    def objective(flat):
        scores = problem.prior + matrix @ flat.reshape(matrix.shape[1], -1)
        gradient = matrix.T @ (weights[:, [7]] * (scale.expected(scores) - goal))
        loss = weights[:, 7] @ scale.losses(scores, goal)
        return loss + 2.5 * flat @ flat, gradient.ravel() + 5 * flat

    best = minimize(objective, np.zeros(fits.coefficients[..., 7].size), jac=True, method="CG")
    np.testing.assert_allclose(fits.coefficients[..., 7].ravel(), best.x, atol=2e-3)


def test_held_out_scores_are_worse_than_fitted_ones_and_better_than_none(posed):
    problem = posed[1]
    models = fit_additive(problem)
    held_out = problem.loss(models.held_out(problem.X, problem.folds))
    assert (
        problem.loss(models.mean.predict(problem.X))
        < held_out
        < 0.9 * problem.loss(0 * problem.goal)
    )
