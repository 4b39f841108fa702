from dataclasses import replace

import numpy as np
import pytest

from bagwood.blending import boosting
from bagwood.blending.boosting import N_CHAINS, boost
from bagwood.trees import TrainingSet


def chains_of(data, problem, rival=np.inf, n_threads=1):
    ranked = TrainingSet(data.X, problem.n_levels, data.truth.y, data.truth.n_classes)
    return boost(problem, ranked, np.zeros_like(problem.goal), rival, 1, n_threads)


def test_each_row_is_held_out_by_its_own_chain(posed):
    data, problem = posed
    forest, stretch, held_out = chains_of(data, problem)
    n_rounds = len(forest) // N_CHAINS
    for fold in range(N_CHAINS):
        rows = problem.folds % N_CHAINS == fold
        sums = stretch * forest[fold * n_rounds : (fold + 1) * n_rounds].predict(problem.X[rows])
        np.testing.assert_allclose(held_out[rows], sums, atol=1e-9)
    assert problem.loss(held_out) < 0.9 * problem.loss(0 * held_out)


def test_a_chain_learns_nothing_from_its_fold(posed):
    data, problem = posed
    goal, fold = problem.goal.copy(), problem.folds % N_CHAINS == 0
    goal[fold] = goal[fold][::-1]
    first, second = (chains_of(data, p).forest[:5] for p in (problem, replace(problem, goal=goal)))
    np.testing.assert_array_equal(first.predict(problem.X), second.predict(problem.X))


@pytest.mark.parametrize("n_threads", [2, 5])
def test_chains_that_run_ahead_change_nothing(posed, monkeypatch, n_threads):
    monkeypatch.setattr(boosting, "_CELLS_WORTH_THREADS", 0)
    alone, together = chains_of(*posed), chains_of(*posed, n_threads=n_threads)
    np.testing.assert_array_equal(together.forest.nodes, alone.forest.nodes)
    np.testing.assert_array_equal(together.held_out, alone.held_out)


def test_boosting_gives_up_far_behind_the_other_parts(posed):
    assert len(chains_of(*posed, rival=0).forest) < len(chains_of(*posed).forest)
