import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_classification, make_friedman1, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

import bagwood as bw


def test_bagging_helps_a_tree_and_not_a_line():
    X, y = make_friedman1(300, noise=1, random_state=0)
    tree = bw.bias_variance(bw.DecisionTreeRegressor(), X, y, random_state=0)
    line = bw.bias_variance(LinearRegression(), X, y, n_resamples=20, random_state=0)
    assert tree.helps
    assert "Bagging helps" in repr(tree)
    assert tree.variance > 0.4 * tree.member_error
    assert not line.helps
    assert line.variance < 0.1 * line.member_error
    assert line.to_frame().loc["LinearRegression", "gain"] == line.gain


def test_the_variance_of_a_mean_is_as_theory_says():
    y = np.random.default_rng(0).normal(size=100)
    result = bw.bias_variance(
        DummyRegressor(), y[:, None], y, n_resamples=400, n_folds=2, random_state=0
    )
    assert result.variance == pytest.approx(y.var() / 50, rel=0.15)


def test_an_exact_learner_gains_nothing():
    X, y = make_regression(100, 3, n_targets=2, random_state=0)
    result = bw.bias_variance(LinearRegression(), X, y, n_resamples=5, random_state=0)
    assert "little or no difference" in repr(result)


@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_classes_with_one_too_rare_for_every_fold(table):
    X, y = make_classification(600, n_informative=10, random_state=0)
    labels = np.array(["no", "yes", "rare"])[np.r_[2, y[1:]]]
    result = bw.bias_variance(bw.DecisionTreeClassifier(), table(X), labels, random_state=0)
    assert result.helps
    assert 0 < result.bagged_error < result.member_error < 0.4


def test_groups_keep_near_copies_out_of_the_held_out_rows():
    rng = np.random.default_rng(0)
    groups = np.arange(200).repeat(5)
    X, y = rng.random((200, 3))[groups] + 1e-6 * rng.random((1000, 3)), rng.integers(2, size=200)
    leaky, honest = (
        bw.bias_variance(bw.DecisionTreeClassifier(), X, y[groups], groups=each, random_state=0)
        for each in (None, groups)
    )
    assert leaky.bagged_error < 0.1
    assert min(honest.bagged_error, honest.single_error) > 0.38


def test_a_seed_repeats_and_the_learner_is_untouched():
    X, y = make_friedman1(60, random_state=0)
    learner = ExtraTreeRegressor()
    first, second = (
        bw.bias_variance(learner, X, y, n_resamples=4, random_state=1, n_jobs=n) for n in (1, 2)
    )
    assert vars(first) == vars(second)
    assert vars(learner) == vars(ExtraTreeRegressor())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimator": StandardScaler()}, "classifier or a regressor"),
        ({"estimator": LinearRegression}, "classifier or a regressor"),
        ({"n_resamples": 1}, "at least 2"),
        ({"y": [1, 2]}, "inconsistent"),
        ({"groups": [0] * 12}, "single group"),
        ({"groups": [0, 1, 2] * 4}, "at least 5 groups"),
    ],
)
def test_bad_input(changes, message):
    arguments = {"estimator": LinearRegression(), "X": np.eye(12), "y": np.arange(12)}
    with pytest.raises((ValueError, TypeError), match=message):
        bw.bias_variance(**arguments | changes)
