import numpy as np
import pytest

import bagwood as bw
from bagwood.bagging import RowLists
from bagwood.inspection.risk_sets import draw_donors_at_risk
from tests.survival.naive import make_lives


def importance(X, y, seed, **fit_params):
    forest = bw.RandomSurvivalForest(60, random_state=seed).fit(X, y, **fit_params)
    return bw.oob_importance(forest, X, y)


def test_it_finds_the_one_input_and_no_noise():
    assert importance(*make_lives(400), 0).significant.tolist() == [True, False, False, False]
    p_values = [importance(*make_lives(150, seed, effect=0), seed).p_value for seed in range(25)]
    assert np.mean(np.array(p_values) < 0.05) <= 0.08


@pytest.mark.parametrize("extra", [None, "sample_weight", "groups"])
def test_an_input_that_only_sets_the_follow_up_is_noise(extra):
    p_values, rises = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        strong, weak, entry = (X := rng.normal(size=(1200, 3))).T
        lives, ends = rng.exponential(np.exp(-1.5 * strong - weak / 2)), np.exp(2 * entry - 1)
        extras = {"sample_weight": rng.integers(4, size=1200), "groups": np.arange(1200) // 3}
        y = bw.survival(np.minimum(lives, ends), lives <= ends)
        found = importance(X, y, seed, **({extra: extras[extra]} if extra else {}))
        p_values.append(found.p_value)
        rises.append(found.forest_mean)
    n_found = (np.array(p_values) < 0.05).sum(axis=0)
    assert n_found[:2].min() >= 7
    assert n_found[2] <= 1
    _, of_weak, of_entry = np.mean(rises, axis=0)
    assert abs(of_entry) < of_weak / 5


def test_events_borrow_from_the_rows_at_risk_by_weight():
    time, event = np.array([1, 2, 2, 3, 4, 9.0]), np.array([0, 1, 0, 0, 0, 0]) > 0
    lists, keys = RowLists.join([np.arange(5, dtype=np.int32)] * 1000), np.arange(1000)
    donors = draw_donors_at_risk(time, event, np.array([5, 1, 1, 0, 2, 5.0]), lists, keys)
    donors = donors.reshape(-1, 5)
    assert (donors[:, [0, 2, 3, 4]] == [0, 2, 3, 4]).all()
    shares = np.bincount(donors[:, 1]) / 1000
    assert shares == pytest.approx([0, 0.25, 0.25, 0, 0.5], rel=0.15)
