"""Fitting the additive model by ridge regression, with sixteen folds side by side in lanes.

The penalty is loosened step by step until the held-out loss stops falling. After each step it is
shared out anew among the terms, by MacKay's rule, so that an input that matters bends more freely.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._compiled.lanes import LANES
from .additive import Additive
from .design import BEND, PAIRS, Design
from .knots import choose_knots
from .problem import Problem
from .scales import Array, Scale

_MOST_ROWS = 2**20  # A larger table is sampled.
_MOST_GOALS = 2**17  # With several scores, the limit is on rows by scores.
_FIRST_VARIANCE = 0.04  # Of the scores, from all inputs together.
_LOOSENING = 2.5
_MOST_STEPS = 20
_LEAST_GAIN = 1e-3  # The share of the loss that a step must remove.
_ITERATIONS = 24  # Of conjugate gradients, in each step.
_TOLERANCE = 1e-4  # They end sooner if one removes less than this share of the loss.
_POOLING = 2.0  # Degrees of freedom by which a term's variance is pulled to that of its kind,
_POOLING_OF_KINDS = 0.3  # and that to the variance of all.
_DOUBT = 0.3  # The variance that bends and pairs start with, beside the others' 1.
_INTERCEPT_PENALTY = 0.01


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
    n_scores, scale = len(problem.prior), problem.scale
    rows = problem.sample(_MOST_ROWS if n_scores == 1 else _MOST_GOALS // n_scores)
    X, goal, weights = problem.X[rows], problem.goal[rows], problem.weights[rows]
    design = Design(X, choose_knots(X, problem.n_levels, n_scores), weights)
    lanes = problem.folds[rows] % LANES
    in_lanes = weights[:, None] * (lanes[:, None] != np.arange(LANES))
    fits = _Fits(design, scale, goal, in_lanes, problem.prior)

    def held_out_loss() -> float:
        scores = fits.scores[np.arange(len(rows)), :, lanes].astype(np.float64)
        return float(np.average(scale.losses(scores, goal), weights=weights))

    best, loss = fits.coefficients, held_out_loss()
    shares = np.where(np.isin(design.kinds[:, None], [BEND, PAIRS]), _DOUBT, np.ones(LANES))
    for step in range(_MOST_STEPS if len(shares) else 0):
        variances = shares * _FIRST_VARIANCE * _LOOSENING**step / X.shape[1]
        penalties = np.vstack([scale.dispersion(loss) / variances, [_INTERCEPT_PENALTY] * LANES])
        freedom = fits.descend(penalties[design.term_of], _TOLERANCE * loss * weights.sum())
        before, loss = loss, held_out_loss()
        best = fits.coefficients if loss < before else best
        # The first steps are too small to show whether more would pay.
        if not loss < before * (1 - _LEAST_GAIN * (step > 2)):
            break
        shares = _share_variance(design, np.square(fits.coefficients).sum(axis=1), freedom)
    of_fold = [design.model(best[..., lane]) for lane in range(LANES)]
    return FoldModels(design.model(best.mean(axis=2)), of_fold)


class _Fits:
    """Sixteen fits that differ in their rows' weights."""

    def __init__(
        self, design: Design, scale: Scale, goal: Array, weights: Array, prior: Array
    ) -> None:
        self.design, self.scale = design, scale
        self.goal = goal[..., None].astype(np.float32, "F")
        self.weights = weights[:, None].astype(np.float32)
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
            bending += _dot(penalties * direction, direction)
            length = _ratio(-_dot(gradient, direction), bending)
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
        of_kind = squares[own].sum(axis=0) + _POOLING_OF_KINDS * overall
        of_kind /= freedom[own].sum(axis=0) + _POOLING_OF_KINDS
        variances[own] = (squares[own] + _POOLING * of_kind) / (freedom[own] + _POOLING)
    return np.asarray(variances / variances.mean(axis=0))


def _dot(a: Array, b: Array) -> Array:
    """For each lane. Unlike BLAS, einsum adds in one order on any number of threads."""
    return np.asarray(np.einsum("ijl,ijl->l", a, b))


def _ratio(a: Array, b: Array) -> Array:
    return np.asarray(np.divide(a, b, out=np.zeros_like(a), where=b > 1e-25))
