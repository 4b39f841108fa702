import os

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_friedman1
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeRegressor

import bagwood as bw

X_IRIS, Y_IRIS = load_iris(return_X_y=True)
X, Y = make_friedman1(120, 6, random_state=0)


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y, tag=None):
        self.X_, self.y_, self.tag_, self.process_ = X, y, tag, os.getpid()
        return self

    def predict(self, X, shift=0):
        return np.zeros(X.shape[0]) + shift


@pytest.mark.parametrize("learner", [LinearRegression(), KNeighborsRegressor()])
@pytest.mark.parametrize("aggregate", [np.mean, np.median])
def test_against_a_plain_loop(learner, aggregate):
    params = {"max_features": 0.5, "aggregate": aggregate.__name__, "random_state": 0}
    model = bw.BaggingRegressor(learner, 25, **params).fit(X, Y)
    bags = list(zip(model.estimators_samples_, model.estimators_features_, strict=True))
    assert len({tuple(columns) for _, columns in bags}) > 5
    each = np.array([learner.fit(X[r][:, c], Y[r]).predict(X[:, c]) for r, c in bags])
    assert_allclose(model.predict(X), aggregate(each, axis=0))
    oob = [aggregate(each[[i not in rows for rows, _ in bags], i]) for i in range(len(X))]
    assert_allclose(model.oob_prediction_, oob)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_reach_a_pipeline_as_frames(frame):
    table = frame({"wood": ["ash", "oak", "teak"] * 20, "size": np.arange(60.0)})
    y = np.tile([10, 20, 30], 20)
    encode = make_column_transformer((OneHotEncoder(), ["wood"]), remainder="passthrough")
    model = bw.BaggingRegressor(make_pipeline(encode, LinearRegression()), 4, random_state=0)
    assert_allclose(model.fit(table, y).predict(table[["size", "wood"]]), y)
    twice = bw.BaggingRegressor(Recorder(), 9, bootstrap_features=True, random_state=0)
    seen = {tuple(member.X_.columns) for member in twice.fit(table, y)}
    assert seen == {("wood", "size"), ("wood", "wood.1"), ("size", "size.1")}


def test_sparse_stays_sparse():
    model = bw.BaggingRegressor(Recorder(), 2).fit(sparse.coo_array(X), Y)
    assert sparse.issparse(model[0].X_)


def test_members_get_their_own_seeds():
    pipeline = make_pipeline(StandardScaler(), ExtraTreeRegressor(random_state=0))
    model = bw.BaggingRegressor(pipeline, 5).fit(X, Y)
    assert len({member[-1].random_state for member in model}) == 5


def test_processes_and_warm_starts_change_nothing():
    def model(n, **params):
        pipeline = make_pipeline(ExtraTreeRegressor())
        return bw.BaggingRegressor(pipeline, n, max_features=4, random_state=0, **params).fit(X, Y)

    warm = model(3, warm_start=True).set_params(n_estimators=8).fit(X, Y)
    for other in (model(8, n_jobs=2), warm):
        assert_array_equal(other.predict(X), model(8, n_jobs=1).predict(X))
        assert_array_equal(other.oob_prediction_, model(8).oob_prediction_)
    assert bw.BaggingRegressor(Recorder(), 2, n_jobs=2).fit(X, Y)[0].process_ != os.getpid()


@pytest.mark.parametrize("routing", [False, True])
def test_metadata_reaches_the_members_row_for_row(routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        learner = Recorder()
        if routing:
            learner.set_fit_request(tag=True).set_predict_request(shift=True)
        model = bw.BaggingRegressor(learner, 3).fit(X, Y, tag=-Y)
        assert_array_equal(model[1].tag_, -model[1].y_)
        assert_allclose(model.predict(X, shift=Y), Y)


@pytest.mark.parametrize("aggregate", ["mean", "vote", "median", "trimmed"])
@pytest.mark.parametrize("learner", [KNeighborsClassifier(1), LinearSVC(), None])
def test_probabilities_sum_to_one(learner, aggregate):
    y = np.random.default_rng(0).integers(5, size=len(X))
    model = bw.BaggingClassifier(learner, 25, aggregate=aggregate, max_samples=30, random_state=0)
    assert_allclose(model.fit(X, y).predict_proba(X).sum(axis=1), 1)
    assert_allclose(model.oob_decision_function_.sum(axis=1), 1)


def test_decision_function():
    model = bw.BaggingClassifier(LinearSVC(), 3).fit(X_IRIS, Y_IRIS)
    each = [member.decision_function(X_IRIS) for member in model]
    assert_allclose(model.decision_function(X_IRIS), np.mean(each, axis=0))
    assert not hasattr(bw.BaggingClassifier(), "decision_function")


def test_a_learners_class_weights_keep_their_meaning():
    model = bw.BaggingClassifier(LogisticRegression(class_weight={1: 1, 2: 100}), 3)
    assert model.fit(np.zeros((40, 1)), [1, 2] * 20).predict([[0]]) == 2


def test_own_trees_are_grown_as_a_forest():
    bagged = bw.BaggingRegressor(bw.DecisionTreeRegressor(max_depth=4), 9, random_state=0)
    forest = bw.RandomForestRegressor(9, max_depth=4, max_features=None, random_state=0)
    assert_array_equal(bagged.fit(X, Y).predict(X), forest.fit(X, Y).predict(X))
    assert [member.get_depth() for member in bagged] == [4] * 9


def test_own_trees_on_subsets_of_columns_keep_their_categories():
    table = pd.DataFrame({"x": X[:, 0], "code": [3, 1, 2] * 40, "wood": ["ash", "oak"] * 60})
    model = bw.BaggingRegressor(max_features=2, categorical_features=["code"], n_estimators=6)
    for member, columns in zip(model.fit(table, Y), model.estimators_features_, strict=True):
        assert member.schema_.kinds == tuple(np.array(["number", "category", "category"])[columns])


def test_bayesian_weights_reach_the_end_of_a_pipeline():
    model = bw.BaggingRegressor(make_pipeline(StandardScaler(), Ridge()), 2, sampler="bayesian")
    first, second = model.fit(X, Y).predict_members(X)
    assert not np.allclose(first, second)


@pytest.mark.parametrize(
    ("learner", "params", "message"),
    [
        (Ridge(alpha=-1), {}, "Ridge failed on bag 0.*alpha"),
        (LogisticRegression(), {}, "Use BaggingClassifier"),
        (Ridge, {}, "an estimator object"),
        (Ridge(), {"categorical_features": [0]}, "means nothing to Ridge"),
        (Ridge(), {"max_features": 7}, "more than X has"),
        (Ridge(), {"aggregate": "vote"}, "for classes"),
    ],
)
def test_errors_name_the_cause(learner, params, message):
    with pytest.raises(ValueError, match=message):
        bw.BaggingRegressor(learner, 3, **params).fit(X, Y)


@pytest.mark.parametrize("weights", [{"c": 50}, {"a": 1, "b": 1, "c": 50, "absent": 2}])
def test_a_learners_class_weights_survive_bags_and_folds_that_lack_a_class(weights):
    X, y = np.arange(13.0)[:, None], list("aaaaaabbbbbbc")
    model = bw.BaggingClassifier(LogisticRegression(class_weight=weights), 9, random_state=0)
    members = model.fit(X, y).estimators_
    assert {len(member.classes_) for member in members} == {2, 3}
    assert all(member.class_weight == {0: 1, 1: 1, 2: 50} for member in members)


def test_precomputed_distances_are_refused():
    model = bw.BaggingClassifier(KNeighborsClassifier(metric="precomputed"))
    with pytest.raises(ValueError, match="precomputed"):
        model.fit(1 - np.eye(8), [0, 1] * 4)


@pytest.mark.parametrize(("aggregate", "n_jobs"), [("mean", 1), ("median", 2)])
def test_workers_follow_scikit_learns_configuration(aggregate, n_jobs):
    frame = pd.DataFrame(X).add_prefix("x")
    by_name = make_column_transformer(("passthrough", ["x3"]))  # It needs a frame from the scaler.
    learner = make_pipeline(StandardScaler(), by_name, Ridge())
    model = bw.BaggingRegressor(learner, 12, aggregate=aggregate, n_jobs=n_jobs, random_state=0)
    with sklearn.config_context(transform_output="pandas"):
        assert model.fit(frame, Y).oob_score_ > 0
        assert bw.oob_importance(model, frame, Y).mean.argmax() == 3
        low, high = model.predict_interval(frame, 0.5).T
        assert (low < high).all()


def test_members_on_some_columns_read_every_kind_of_table_alike():
    def fit(table):
        return bw.BaggingRegressor(max_features=0.5, n_estimators=4, random_state=0).fit(table, Y)

    gappy, named = np.where(X > 0.7, np.nan, X), pd.DataFrame(X).add_prefix("x")
    assert_array_equal(fit(np.ma.masked_greater(X, 0.7)).predict(X), fit(gappy).predict(X))
    expected = fit(X).predict(X)
    assert_array_equal(fit(named.to_records(index=False)).predict(named), expected)
    assert_array_equal(fit(pd.DataFrame(X)).predict(named), expected)
