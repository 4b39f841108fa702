"""Fitting the additive model by ridge regression, with sixteen folds side by side in lanes.

The penalty is loosened step by step until the held-out loss stops falling. After each step it is
shared out anew among the terms, by MacKay's rule, so that an input that matters bends more freely.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._compiled.lanes import LANES
from ..bagging import Threads
from .additive import Additive
from .design import BEND, PAIRS, Design
from .knots import choose_knots
from .problem import Problem
from .scales import Array

_MOST_ROWS = 2**20  # A larger table is sampled.
_MOST_GOALS = 2**17  # With several scores, the limit is on rows by scores.
_GOALS_PER_BLOCK = 2**12  # They stay in the cache through all the steps of a pass.
_SECONDS_PER_GOAL = 5e-8  # In one pass.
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


def fit_additive(problem: Problem, n_jobs: int | None = 1) -> FoldModels:
    """Additive models of the departures from the prior."""
    n_scores, scale = len(problem.prior), problem.scale
    rows = problem.sample(_MOST_ROWS if n_scores == 1 else _MOST_GOALS // n_scores)
    X, weights = problem.X[rows], problem.weights[rows]
    design = Design(X, choose_knots(X, problem.n_levels, n_scores), weights)
    # Each block sums at all knots, so it has at least as many rows. Threads do not change it.
    height = max(_GOALS_PER_BLOCK // n_scores, design.n_knots)
    firsts = range(0, len(rows), height)
    blocks = [_Block(design, problem, rows, slice(first, first + height)) for first in firsts]
    fits = _Fits(design, blocks, Threads.for_work(n_jobs, _SECONDS_PER_GOAL * len(rows) * n_scores))

    def held_out_loss() -> float:
        return float(fits.total(_Block.held_out_loss) / weights.sum())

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


class _Block:
    """Some rows, and their scores in sixteen fits. Each fit leaves out the rows of its lane."""

    def __init__(self, design: Design, problem: Problem, sample: Array, rows: slice) -> None:
        self.design, self.scale, self.rows = design, problem.scale, rows
        own, prior = sample[rows], problem.prior
        self.goal, self.weights = problem.goal[own], problem.weights[own]
        self.lanes = problem.folds[own] % LANES
        self.narrow_goal = self.goal[..., None].astype(np.float32, "F")
        in_lanes = self.weights[:, None] * (self.lanes[:, None] != np.arange(LANES))
        self.in_lanes = in_lanes[:, None].astype(np.float32)
        self.scores = np.empty((len(prior), len(own), LANES), np.float32).swapaxes(0, 1)
        self.scores[:] = prior[:, None]
        self.expected, self.change = self.scale.expected(self.scores), np.zeros_like(self.scores)

    def held_out_loss(self) -> Any:
        scores = self.scores[np.arange(len(self.lanes)), :, self.lanes].astype(np.float64)
        return (self.scale.losses(scores, self.goal) * self.weights).sum()

    def curvature(self) -> Any:
        return (self.in_lanes * self.scale.curvature(self.expected)).sum(axis=0)

    def gradient(self) -> Array:
        """At the knots."""
        return self.design.backward(self.in_lanes * (self.expected - self.narrow_goal), self.rows)

    def bending(self, values: Array, intercept: Array) -> Array:
        """The loss's second derivative in a direction, which is kept for `move`."""
        self.change = change = self.design.forward(values, intercept, self.rows)
        return _dot(self.in_lanes * change, self.scale.hessian_times(self.expected, change))

    def move(self, length: Array) -> Array:
        """Go so far in that direction. Returns the gradient there."""
        self.scores += length * self.change
        self.expected = self.scale.expected(self.scores)
        return self.gradient()


class _Fits:
    """Sixteen fits that differ in their rows' weights."""

    def __init__(self, design: Design, blocks: list[_Block], threads: Threads) -> None:
        self.design, self.blocks, self.threads = design, blocks, threads
        self.at_knots = self.total(_Block.gradient)
        self.coefficients = np.zeros_like(design.gradient(self.at_knots))

    def total(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """The sum of what a method gives for each block, in the blocks' order."""

        def run(one: slice) -> Any:
            return method(self.blocks[one.start], *arguments)

        return sum(self.threads.map_blocks(run, len(self.blocks), 1))

    def descend(self, penalties: Array, tolerance: float) -> Array:
        """Go on toward the optimum. Returns the degrees of freedom that each coefficient uses."""
        design, penalties = self.design, penalties[:, None].astype(np.float32)
        masses = (design.masses / design.masses[-1]).astype(np.float32)[:, None, None]
        diagonal = masses * self.total(_Block.curvature)
        conditioner = 1 / (diagonal + penalties)
        direction = last_gradient = np.zeros_like(self.coefficients)
        last_size = np.ones(LANES, np.float32)
        for _ in range(_ITERATIONS):  # Polak and Ribière's, with a Newton step along each line.
            gradient = design.gradient(self.at_knots) + penalties * self.coefficients
            steepest = conditioner * gradient
            size = _dot(gradient, steepest)
            carried = _ratio(size - _dot(last_gradient, steepest), last_size).clip(0)
            direction, last_gradient, last_size = carried * direction - steepest, gradient, size
            bending = self.total(_Block.bending, design.values(direction), direction[-1])
            bending += _dot(penalties * direction, direction)
            length = _ratio(-_dot(gradient, direction), bending)
            self.coefficients = self.coefficients + length * direction
            self.at_knots = self.total(_Block.move, length)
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
