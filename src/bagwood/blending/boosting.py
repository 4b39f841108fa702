"""Boosted trees: a chain for each of five folds, so that every row is left out by one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product
from threading import Lock
from typing import NamedTuple

import numpy as np

from ..bagging import Threads
from ..bagging.ensemble import with_progress
from ..trees import Forest, Growth, TrainingSet, TreeLearner
from .problem import Problem
from .scales import Array

N_CHAINS = 5

_RATE = 0.2
_MOST_ROUNDS = 200
_ROUNDS_PER_CHECK = 5
_LEAST_GAIN = 2e-4  # The share of the held-out loss that more rounds must remove.
_FAR_BEHIND = 1.1  # Times the other parts' loss.
_IN_A_TREE = 0.8  # The share of a chain's rows.
_DAMPING = 0.3  # The share of the mean curvature that is added to each row's, to bound its step.
_CELLS_PER_SPLIT = 2**18  # A short table can try more inputs, and so find a few among thousands.
_CELLS_WORTH_THREADS = 2**13


class Chains(NamedTuple):
    """The trees, chain by chain; what their mean is multiplied by; and held-out departures."""

    forest: Forest
    stretch: float
    held_out: Array


def boost(
    problem: Problem, ranked: TrainingSet, start: Array, rival: float, effort: float, n_threads: int
) -> Chains | None:
    """Boost from these departures until the held-out loss stops falling; None if it never does.

    It also gives up once it cannot hope to come near the `rival` loss, that of the other parts.
    """
    rate = _RATE / math.sqrt(max(effort, 1))
    chains = [_Chain(problem, ranked, start, rate, fold) for fold in range(N_CHAINS)]
    least, n_rounds, best = problem.loss(start), 0, start
    checks = range(math.ceil(math.ceil(_MOST_ROUNDS * effort) / _ROUNDS_PER_CHECK))
    n_threads = min(n_threads, N_CHAINS) if problem.X.size >= _CELLS_WORTH_THREADS else 1

    def advance() -> Iterator[Array]:
        # A thread that is free goes on to the next check, since five chains seldom divide evenly.
        run = Threads(n_threads).map if n_threads > 1 else map
        found = run(lambda task: task[1].held_out_at(task[0]), list(product(checks, chains)))
        for _ in checks:
            held_out = np.empty_like(start, order="F")
            for chain in chains:
                held_out[chain.left_out] = next(found)
            yield held_out

    batches = [range(N_CHAINS * _ROUNDS_PER_CHECK)] * len(checks)
    losses = [least]
    for held_out in with_progress(advance(), batches, "boosted trees"):
        losses.append(loss := problem.loss(held_out))
        n_done = _ROUNDS_PER_CHECK * (len(losses) - 1)
        if loss < least * (1 - _LEAST_GAIN):
            least, n_rounds, best = loss, n_done, held_out
        stalled = n_done >= 1.2 * n_rounds + 2 * _ROUNDS_PER_CHECK
        # The last doubling of the rounds shows what the next two could gain at best.
        if stalled or loss - 2 * (losses[(len(losses) - 1) // 2] - loss) > _FAR_BEHIND * rival:
            break
    if not n_rounds:
        return None
    forest = Forest.join(tree for chain in chains for tree in chain.trees[:n_rounds])
    return Chains(forest, rate * n_rounds, best)


class _Chain:
    """Trees that each take a Newton step on all rows but one fold's."""

    def __init__(
        self, problem: Problem, ranked: TrainingSet, start: Array, rate: float, fold: int
    ) -> None:
        self.problem, self.rate = problem, rate
        self.left_out = np.flatnonzero(problem.folds % N_CHAINS == fold)
        self.weights = problem.weights.copy()
        self.weights[self.left_out] = 0
        self.scores, self.trees = np.add(problem.prior, start, order="F"), list[Forest]()
        self.rng = np.random.default_rng([problem.seed, fold])
        self.learner = TreeLearner(ranked.with_targets(start), _growth(*problem.X.shape))
        self._lock, self._unread = Lock(), dict[int, Array]()

    def held_out_at(self, check: int) -> Array:
        """Its fold's departures at this check. Threads may ask for checks in any order."""
        with self._lock:
            while check not in self._unread:
                reached = len(self.trees) // _ROUNDS_PER_CHECK
                self._advance()
                self._unread[reached] = self.scores[self.left_out] - self.problem.prior
            return self._unread.pop(check)

    def _advance(self) -> None:
        problem, scale = self.problem, self.problem.scale
        for _ in range(_ROUNDS_PER_CHECK):
            expected = scale.expected(self.scores)
            curvature = scale.shared_curvature(expected)
            curvature += _DAMPING * curvature.mean() + 1e-12
            drawn = self.weights * (self.rng.random(len(curvature)) < _IN_A_TREE)
            steps = (problem.goal - expected) / curvature[:, None]
            weights = (drawn if drawn.any() else self.weights) * curvature
            tree = self.learner.grow(steps, weights, self.rng.bit_generator.random_raw(1))
            self.scores += self.rate * tree.predict(problem.X)
            self.trees.append(tree)


def _growth(n_rows: int, n_features: int) -> Growth:
    affordable = max(3 * math.sqrt(n_features), _CELLS_PER_SPLIT / n_rows)
    return Growth(
        max_features=math.ceil(min(0.75 * n_features, affordable)),
        max_leaf_nodes=int(np.clip(math.sqrt(n_rows) / 3, 8, 256)),
        max_depth=10,
        min_samples_leaf=int(np.clip(n_rows / 200, 1, 5)),
    )
