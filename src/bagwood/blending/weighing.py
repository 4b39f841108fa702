"""The parts' weights, fitted to their out-of-bag scores by Newton's method.

Weights are never negative, and are pulled toward equal. They need not add up to 1, and come with
an offset for each score: for classes, that is what calibrates the probabilities.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from .problem import Problem
from .scales import Array, Standardised

_PULL = 4.0  # The precision of a weight's prior.
_OFFSET_PULL = 0.3
_MOST_OFFSETS = 100  # More classes than this keep their prior.
_MOST_GOALS = 2**20  # Rows by scores. A larger table is sampled.
_MOST_STEPS = 30
_N_FOLDS = 10


class Weights(NamedTuple):
    """A weight for each part, and an offset for each score."""

    of_parts: Array
    offsets: Array

    def apply(self, departures: Array) -> Array:
        """The blend's departures from the prior, given rows by scores by parts."""
        return np.asarray(np.einsum("ijk,k->ij", departures, self.of_parts) + self.offsets)


class _Rows(NamedTuple):
    departures: Array
    goal: Array
    weights: Array

    def take(self, rows: Array) -> _Rows:
        """These rows, still along the fastest axis."""
        return _Rows(*(array.T.take(rows, axis=-1).T for array in self))


class Weighing:
    """Fits weights to the parts' departures from the prior: for each, rows by scores."""

    def __init__(self, problem: Problem, departures: Sequence[Array]) -> None:
        self.problem, self.departures = problem, np.array([each.T for each in departures]).T
        if (gaps := np.isnan(self.departures)).any():  # Rows that no tree of a forest left out.
            known = np.nansum(self.departures, axis=2) / (~gaps).sum(axis=2).clip(1)
            np.copyto(self.departures, known[..., None], where=gaps)
        self.rows = problem.sample(_MOST_GOALS // len(problem.prior))
        self.sample = _Rows(self.departures, problem.goal, problem.weights).take(self.rows)
        self.n_parts, n_scores = len(departures), len(problem.prior)
        self.n_offsets = n_scores if n_scores <= _MOST_OFFSETS else 0
        self.centre = np.repeat([1 / self.n_parts, 0], [self.n_parts, self.n_offsets])
        self.pulls = np.repeat([_PULL, _OFFSET_PULL], [self.n_parts, self.n_offsets])
        self.pulls *= self._noise()
        self.best = self._minimise()

    @property
    def weights(self) -> Weights:
        """Those that fit all rows best."""
        return self._as_weights(self.best)

    @property
    def shares(self) -> Array:
        """Each part's share of their sum, or of 1 if they are too weak to add up to that."""
        return np.asarray(self.weights.of_parts / max(self.weights.of_parts.sum(), 1))

    @property
    def loss(self) -> float:
        """The mean loss under those weights."""
        return self.problem.loss(self.weights.apply(self.departures))

    def held_out(self) -> Array:
        """Each row's blend, by weights that one Newton step has freed of its own fold."""
        folds, blended = self.problem.folds % _N_FOLDS, np.empty(self.departures.shape[:2])
        each = [
            self._derivatives(self.best, self.sample.take(np.flatnonzero(folds[self.rows] == fold)))
            for fold in range(_N_FOLDS)
        ]
        gradient, hessian = map(sum, zip(*each, strict=True))
        for fold, (own_gradient, own_hessian) in enumerate(each):
            found = self._step(self.best, gradient - own_gradient, hessian - own_hessian)
            blended[folds == fold] = self._as_weights(found).apply(self.departures[folds == fold])
        return blended

    def _noise(self) -> float:
        """What puts the prior in the loss's units. Heavy tails leave fewer rows to go by."""
        problem, losses = self.problem, self._losses(self.centre)
        weights = self.sample.weights
        loss = float(np.average(losses, weights=weights))
        if not isinstance(problem.scale, Standardised) or not loss:
            return problem.scale.dispersion(loss)
        kurtosis = float(np.average(np.square(losses / loss), weights=weights))
        return problem.scale.dispersion(loss) * max(kurtosis / 3, 1)

    def _minimise(self) -> Array:
        point, value = self.centre, self._objective(self.centre)
        for _ in range(_MOST_STEPS):
            step = self._step(point, *self._derivatives(point, self.sample)) - point
            while (lower := self._objective(point + step)) > value and abs(step).max() > 1e-4:
                step /= 2
            point, gain, value = point + step, value - lower, lower
            if gain <= 1e-5 * value:
                break
        return point

    def _step(self, point: Array, gradient: Array, hessian: Array) -> Array:
        """The least of the quadratic about a point, with the prior, where no weight is negative."""
        gradient, hessian = (
            gradient + self.pulls * (point - self.centre),
            hessian + np.diag(self.pulls),
        )
        goal, n = hessian @ point - gradient, self.n_parts
        # The offsets are free, so they are solved for in terms of the weights.
        offsets = np.linalg.solve(hessian[n:, n:], np.column_stack([goal[n:], hessian[n:, :n]]))
        root = np.linalg.cholesky(hessian[:n, :n] - hessian[:n, n:] @ offsets[:, 1:])
        weights = nnls(root.T, np.linalg.solve(root, goal[:n] - hessian[:n, n:] @ offsets[:, 0]))[0]
        return np.append(weights, offsets[:, 0] - offsets[:, 1:] @ weights)

    def _derivatives(self, point: Array, rows: _Rows) -> tuple[Array, Array]:
        """The gradient and Hessian of these rows' summed loss."""
        problem, parts, n = self.problem, rows.departures, self.n_offsets
        weights, scale = rows.weights[:, None], problem.scale
        expected = scale.expected(problem.prior + self._as_weights(point).apply(parts))
        errors = weights * (expected - rows.goal)
        bent = weights[..., None] * scale.hessian_times(expected[..., None], parts)
        across = bent.sum(axis=0)[:n]
        hessian = np.block(
            [
                [np.einsum("ijk,ijl->kl", parts, bent), across.T],
                [across, scale.summed_hessian(expected[:, :n], weights)],
            ]
        )
        return np.append(np.einsum("ijk,ij->k", parts, errors), errors.sum(axis=0)[:n]), hessian

    def _objective(self, point: Array) -> float:
        loss = (self.sample.weights * self._losses(point)).sum()
        return float(loss + (self.pulls * np.square(point - self.centre)).sum() / 2)

    def _losses(self, point: Array) -> Array:
        scores = self.problem.prior + self._as_weights(point).apply(self.sample.departures)
        return self.problem.scale.losses(scores, self.sample.goal)

    def _as_weights(self, point: Array) -> Weights:
        offsets = point[self.n_parts :] if self.n_offsets else np.zeros_like(self.problem.prior)
        return Weights(point[: self.n_parts], offsets)
