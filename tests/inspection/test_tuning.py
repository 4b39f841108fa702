from unittest import mock

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge

import bagwood as bw
from bagwood.estimators import tree_models

X, Y = make_friedman1(300, 12, noise=1, random_state=0)


def test_the_data_are_ranked_once_and_the_winner_is_a_plain_fit():
    forest = bw.RandomForestRegressor(30, random_state=0)
    with mock.patch.object(tree_models, "TrainingSet", wraps=tree_models.TrainingSet) as ranking:
        tuned = bw.tune(forest, X, Y)
    assert ranking.call_count == 1
    assert len(tuned.to_frame()) == 36
    assert tuned.search_errors == sorted(tuned.search_errors)
    assert not hasattr(forest, "oob_score_")
    plain = clone(forest).set_params(**tuned.best_params).fit(X, Y)
    np.testing.assert_array_equal(tuned.best_estimator.predict(X), plain.predict(X))
    assert plain.oob_curve_[-1] != tuned.search_errors[0]
    assert "optimistic" in repr(tuned)


def test_noise_wants_large_leaves_and_signal_small_ones():
    noise = np.random.default_rng(0).normal(size=len(Y))
    for y, best in ((noise, 50), (Y, 1)):
        grid = {"min_samples_leaf": [1, 50], "max_features": 1.0, "max_samples": [None]}
        tuned = bw.tune(bw.RandomForestRegressor(40), X, y, **grid, random_state=0)
        assert tuned.best_params["min_samples_leaf"] == best


def test_with_groups_no_setting_profits_from_near_copies():
    groups = np.arange(300).repeat(4)
    y = np.random.default_rng(0).integers(2, size=300)[groups]
    forest = bw.RandomForestClassifier(30, random_state=0)
    assert bw.tune(forest, X[groups], y, max_features=3).search_errors[0] < 0.1
    assert bw.tune(forest, X[groups], y, max_features=3, groups=groups).search_errors[0] > 0.38


@pytest.mark.parametrize("learner", [None, Ridge()])
def test_a_bagged_learner(learner):
    model = bw.BaggingRegressor(learner, 15, random_state=0)
    tuned = bw.tune(model, X, Y, max_features=[1, 1.0], max_samples=[200])
    assert repr(tuned.best_params) == "{'max_features': 1.0, 'max_samples': 200}"


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (bw.DecisionTreeRegressor(), {}, "forests or bagged learners"),
        (bw.ExtraTreesRegressor(5), {}, "bootstrap=True"),
        (bw.RandomForestRegressor(5, sampler="bayesian"), {}, "leaves rows out"),
        (bw.RandomForestRegressor(5), {"max_features": []}, "is empty"),
        (bw.RandomForestRegressor(5), {"min_samples_leaf": [1, -1]}, "min_samples_leaf"),
    ],
)
def test_bad_input(model, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bw.tune(model, X, Y, **options)


@pytest.mark.parametrize(("own", "tried"), [(None, {None, 0.5, 0.25}), (80, {80, 40, 20})])
def test_resample_sizes_are_shares_unless_the_estimator_counts_rows(own, tried):
    tuned = bw.tune(bw.RandomForestRegressor(3, max_samples=own), X, Y, max_features=3)
    assert {settings["max_samples"] for settings in tuned.candidates} == tried
