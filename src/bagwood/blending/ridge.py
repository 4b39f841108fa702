"""Fitting the additive model by ridge regression, with sixteen folds side by side in lanes.

The penalty is loosened step by step until the held-out loss stops falling. After each step it is
shared out anew among the terms, by MacKay's rule, so that an input that matters bends more freely.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._compiled.lanes import LANES
from ..bagging import stop_flag
from .additive import Additive
from .design import BEND, PAIRS, Design
from .knots import choose_knots
from .problem import Problem
from .scales import Array, Scale

_MOST_GOALS = 2**20  # Rows by scores. A larger table is sampled.
_GOALS_OF_MANY = 2**17
_FIRST_VARIANCE = 0.02  # Of all terms together, in units of the noise.
_LOOSENING = 2.5
_MOST_STEPS = 20
_LEAST_GAIN = 1e-3  # The share of the loss that a step must remove.
_ITERATIONS = 24  # Of conjugate gradients, in each step.
_TOLERANCE = 1e-4  # They end sooner if one removes less than this share of the loss.
_POOLING = 2.0  # Degrees of freedom by which a term's variance is pulled to that of its kind.


class FoldModels(NamedTuple):
    """The mean of the folds' models, and those models."""

    mean: Additive
    of_fold: list[Additive]

    def held_out(self, X: Array, folds: Array) -> Array:
        """Each training row's scores by the model that never saw it."""
        scores = np.empty((len(X), len(self.mean.intercept)))
        for lane, model in enumerate(self.of_fold):
            rows = np.flatnonzero(folds % LANES == lane)
            scores[rows] = model.predict(X[rows])
        return scores


def fit_additive(problem: Problem) -> FoldModels:
    """Additive models of the departures from the prior."""
    rows, scale = (
        problem.sample(
            max(_MOST_GOALS // len(problem.prior) ** 3, _GOALS_OF_MANY // len(problem.prior))
        ),
        problem.scale,
    )
    weights, goal, lanes = problem.weights[rows], problem.goal[rows], problem.folds[rows] % LANES
    X = problem.X[rows]
    design = Design(X, choose_knots(X, problem.n_levels, len(problem.prior)), weights)
    in_fold = weights[:, None] * (lanes[:, None] != np.arange(LANES))
    fits = _Fits(design, scale, goal, in_fold, problem.prior)

    shares = np.where(np.isin(design.kinds[:, None], [BEND, PAIRS]), 0.3, np.ones(LANES))
    best, loss = fits.coefficients, np.average(scale.losses(fits.scores[..., 0], goal), 0, weights)
    noise = np.average(scale.curvature(scale.expected(fits.scores[..., 0])).mean(1), 0, weights)
    variance = _FIRST_VARIANCE / max(noise, 0.25) / len(problem.n_levels)
    for step in range(_MOST_STEPS if len(shares) else 0):
        penalties = scale.dispersion(loss) / (variance * _LOOSENING**step * shares)
        freedom = fits.descend(
            np.vstack([penalties, np.full(LANES, 0.01)])[design.term_of],
            _TOLERANCE * loss * weights.sum(),
        )
        held_out = fits.scores[np.arange(len(rows)), :, lanes].astype(np.float64)
        before, loss = loss, np.average(scale.losses(held_out, goal), 0, weights)
        if loss < before:
            best = fits.coefficients
        if not loss < before * (1 - _LEAST_GAIN * (step > 1)) or stop_flag()[0]:
            break
        shares = _share_variance(design, np.square(fits.coefficients).sum(axis=1), freedom)
    of_fold = [design.model(best[..., lane]) for lane in range(LANES)]
    return FoldModels(design.model(best.mean(axis=2)), of_fold)


class _Fits:
    """Sixteen fits that differ in their rows' weights. No lane reads another."""

    def __init__(
        self, design: Design, scale: Scale, goal: Array, weights: Array, prior: Array
    ) -> None:
        self.design, self.scale = design, scale
        self.goal, self.weights = (
            goal[..., None].astype(np.float32, "F"),
            weights[:, None].astype(np.float32),
        )
        self.coefficients = np.zeros((len(design.masses), len(prior), LANES), np.float32)
        self.scores = design.forward(self.coefficients)
        self.scores += prior[:, None]

    def descend(self, penalties: Array, tolerance: float) -> Array:
        """Go on toward the optimum. Returns the degrees of freedom that each coefficient uses."""
        design, scale, weights = self.design, self.scale, self.weights
        penalties = penalties[:, None].astype(np.float32)
        curvature = (weights * scale.curvature(scale.expected(self.scores))).sum(axis=0)
        diagonal = (design.masses / design.masses[-1]).astype(np.float32)[:, None, None] * curvature
        conditioner = 1 / (diagonal + penalties)
        direction = last_gradient = np.zeros_like(self.coefficients)
        last_size = np.ones(LANES, np.float32)
        for _ in range(_ITERATIONS):  # Polak and Ribière's, with a Newton step along each line.
            expected = scale.expected(self.scores)
            gradient = design.backward(weights * (expected - self.goal))
            gradient += penalties * self.coefficients
            steepest = conditioner * gradient
            size = _dot(gradient, steepest)
            carried = _ratio(size - _dot(last_gradient, steepest), last_size).clip(0)
            direction, last_gradient, last_size = carried * direction - steepest, gradient, size
            change = design.forward(direction)
            bending = _dot(weights * change, scale.hessian_times(expected, change))
            length = _ratio(
                -_dot(gradient, direction), bending + _dot(penalties * direction, direction)
            )
            self.coefficients = self.coefficients + length * direction
            self.scores += length * change
            if (length * size).mean() < tolerance:
                break
        return np.asarray((diagonal * conditioner).sum(axis=1))


def _share_variance(design: Design, squares: Array, freedom: Array) -> Array:
    """Terms by lanes: each one's variance as its coefficients show it, with a mean of 1."""
    firsts = np.flatnonzero(np.diff(design.term_of, prepend=-1))
    squares, freedom = (
        np.add.reduceat(a, firsts, dtype=float)[:-1] + 1e-30 for a in (squares, freedom)
    )
    overall, variances = squares.sum(axis=0) / freedom.sum(axis=0), np.empty_like(squares)
    for kind in np.unique(design.kinds):
        own = design.kinds == kind
        of_kind = (squares[own].sum(axis=0) + 0.3 * overall) / (freedom[own].sum(axis=0) + 0.3)
        variances[own] = (squares[own] + _POOLING * of_kind) / (freedom[own] + _POOLING)
    return np.asarray(variances / variances.mean(axis=0))


def _dot(a: Array, b: Array) -> Array:
    """For each lane. Unlike BLAS, einsum adds in one order on any number of threads."""
    return np.asarray(np.einsum("ijl,ijl->l", a, b))


def _ratio(a: Array, b: Array) -> Array:
    return np.asarray(np.divide(a, b, out=np.zeros_like(a), where=b > 1e-25))
