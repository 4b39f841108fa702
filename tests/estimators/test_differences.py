"""Corners in which programs for scikit-learn count on its behaviour, and the listed differences."""

import gc
import warnings
import weakref
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification, make_regression
from sklearn.feature_selection import RFE
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bagwood as bw
from bagwood.bagging import count_threads

X, Y = make_regression(1000, 5, noise=5, random_state=0)
X = X.astype(np.float32)


@pytest.mark.parametrize(
    "learner",
    [
        tree.DecisionTreeRegressor(min_samples_leaf=0.1),
        bw.DecisionTreeRegressor(min_samples_leaf=0.1),
        ensemble.ExtraTreesRegressor(1, min_samples_leaf=0.1),
    ],
)
def test_a_members_share_of_rows_is_of_the_whole_table(learner):
    bagged = bw.BaggingRegressor(learner, 5, max_features=4, random_state=0, n_jobs=1).fit(X, Y)
    for member, bag in zip(bagged.estimators_, bagged.estimators_samples_, strict=True):
        nodes = getattr(member, "estimators_", [member])[0].tree_
        assert nodes.n_node_samples.min() >= 100
        assert nodes.n_node_samples[0] == len(set(bag))


def test_a_bag_of_one_class_is_known_though_all_rows_go_along():
    y, learner = np.arange(40) == 0, ensemble.GradientBoostingClassifier(min_samples_leaf=0.01)
    bagged = bw.BaggingClassifier(learner.set_params(n_estimators=2), 9, random_state=0)
    shares = bagged.fit(X[:40], y).predict_members(X[:1])[:, 0, 1]
    assert_array_equal(shares > 0, [0 in bag for bag in bagged.estimators_samples_])


@pytest.mark.parametrize("weights", [None, np.arange(200) % 3 + 1.0])
@pytest.mark.parametrize("bootstrap", [True, False])
@sklearn.config_context(enable_metadata_routing=True)
def test_routing_sends_no_counts_that_nobody_asked_for(bootstrap, weights):
    options = {"n_estimators": 3, "bootstrap": bootstrap, "random_state": 0, "n_jobs": 1}
    x, y, both = X[:200], Y[:200], np.c_[Y, -Y][:200]
    for model, target in (
        (bw.BaggingClassifier(CalibratedClassifierCV(LogisticRegression()), **options), y > 0),
        (bw.BaggingRegressor(MultiOutputRegressor(Ridge()), **options), both),
        (bw.BaggingRegressor(make_pipeline(StandardScaler(), Ridge()), **options), y),
    ):
        assert model.fit(x, target, weights).score(x, target) > 0.9


class Shifted(LogisticRegression):
    def predict_proba(self, X, shift=0):
        return super().predict_proba(X + shift)


@sklearn.config_context(enable_metadata_routing=True)
def test_metadata_passes_a_bag_of_one_class_by():
    learner, y = Shifted().set_predict_proba_request(shift=True), np.arange(20) == 0
    bagged = bw.BaggingClassifier(learner, 10, random_state=0, n_jobs=1).fit(X[:20], y)
    assert {len(member.classes_) for member in bagged.estimators_} == {1, 2}
    assert_allclose(bagged.predict_proba(X[:5], shift=1), bagged.predict_proba(X[:5] + 1))


@pytest.mark.parametrize("options", [{"max_features": 4}, {"n_combined": 3}])
def test_a_selector_may_leave_fewer_inputs_than_a_split_tries(options):
    selector = RFE(bw.RandomForestRegressor(5, **options), n_features_to_select=2).fit(X, Y)
    assert selector.estimator_.n_features_in_ == 2
    assert selector.estimator_.max_features_ <= 2


def test_balanced_classes_count_a_weight_as_so_many_rows():
    model, y = bw.DecisionTreeClassifier(class_weight="balanced"), np.array([0, 0, 1, 1])
    weighted = model.fit(np.zeros((4, 1)), y, [9, 9, 1, 1]).predict_proba([[0]])
    repeated = model.fit(np.zeros((20, 1)), y.repeat([9, 9, 1, 1])).predict_proba([[0]])
    assert_allclose([weighted, repeated], 0.5)


def test_several_outputs_are_balanced_in_each_bag():
    y = np.c_[Y > 100, Y > 100]
    options = {"class_weight": "balanced_subsample", "min_samples_split": 2000}
    forest = bw.RandomForestClassifier(1, **options).fit(X, y)
    # As in scikit-learn, the outputs' factors multiply, which here turns the shares round.
    share = y[forest.estimators_samples_[0], 0].mean()
    assert_allclose(forest.predict_proba(X[:1])[0], [[share, 1 - share]], rtol=1e-5)


@pytest.mark.parametrize("share", [0.5, 0.29, 0.999, 0.001])
@pytest.mark.parametrize("name", ["RandomForestRegressor", "BaggingRegressor"])
@pytest.mark.filterwarnings("ignore:Using the fractional value")
def test_a_share_of_the_rows_is_rounded_down(name, share):
    sizes = {
        len(kind(n_estimators=1, max_samples=share).fit(X[:107], Y[:107]).estimators_samples_[0])
        for kind in (getattr(bw, name), getattr(ensemble, name))
    }
    assert len(sizes) == 1


def test_a_stored_size_that_was_rounded_up_lasts_through_a_warm_start():
    forest = bw.RandomForestRegressor(20, max_samples=54, warm_start=True).fit(X[:107], Y[:107])
    forest.fitted_ = replace(forest.fitted_, resampling=None)
    forest.set_params(max_samples=0.5, n_estimators=30).fit(X[:107], Y[:107])
    assert {*map(len, forest.estimators_samples_)} == {54}


def test_a_row_without_weight_is_as_good_as_deleted():
    weights, forest = np.arange(1000) < 271, bw.RandomForestRegressor(3)
    assert len(forest.fit(X, Y, weights).estimators_samples_[0]) == 271


@pytest.mark.parametrize(
    "options",
    [{"bootstrap": False}, {"bootstrap": False, "max_samples": 0.5}, {"sampler": "bayesian"}, {}],
)
@pytest.mark.parametrize("groups", [None, np.arange(200) // 4])
def test_a_learner_that_takes_no_weights_gets_them_as_copies(options, groups):
    y = np.arange(200) % 2
    learner = KNeighborsRegressor(100 if "max_samples" in options else 200)
    bagged = bw.BaggingRegressor(learner, 30, **options, random_state=0, n_jobs=1)
    bagged.fit(X[:200], y, 1 + 8 * y, groups)
    assert bagged.predict(X[:1]) == pytest.approx(0.9, abs=0.02)


def test_equal_weights_make_no_copies():
    bagged = bw.BaggingRegressor(KNeighborsRegressor(1), 3, bootstrap=False, n_jobs=1)
    assert_allclose(bagged.fit(X, Y, np.full(1000, 0.1)).predict(X), Y)


def test_joblib_sets_the_default_number_of_threads():
    for n_jobs in 1, 3, -2:
        expected = count_threads(n_jobs)
        with joblib.parallel_config(n_jobs=n_jobs):
            assert (count_threads(None), count_threads(5)) == (expected, 5)
    with joblib.parallel_config(backend="threading"):
        assert count_threads(None) == count_threads(-1)


def test_partial_dependence_walks_a_forest_on_request():
    forest = bw.RandomForestRegressor(3, max_depth=3).fit(X, Y)

    def means(model, method):
        return partial_dependence(model, X, [0, 3], grid_resolution=4, method=method)["average"]

    each = [means(member, "recursion") for member in forest.estimators_]
    assert_allclose(means(forest, "recursion"), np.mean(each, axis=0))
    assert_array_equal(means(forest, "auto"), means(forest, "brute"))
    for options in {"aggregate": "median"}, {"n_combined": 2}:
        other = bw.RandomForestRegressor(3, **options).fit(X, Y)
        assert_array_equal(means(other, "auto"), means(other, "brute"))
        with pytest.raises(ValueError, match="Pass method='brute'"):
            means(other, "recursion")


def test_unscored_rows_are_a_warning_only_to_one_who_asked_for_the_score():
    with pytest.warns(UserWarning, match="do not have OOB scores") as caught:
        bw.RandomForestRegressor(2, oob_score=True).fit(X, Y)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        bw.RandomForestRegressor(2).fit(X, Y)
        bw.RandomForestRegressor(50, oob_score=True, random_state=0).fit(X, Y)


class Recorder(Ridge):
    def fit(self, X, y):
        self.format_ = X.format
        return super().fit(X, y)


@pytest.mark.parametrize(("given", "passed"), [("csc", "csc"), ("csr", "csr"), ("coo", "csr")])
def test_a_learner_gets_the_sparse_format_that_was_chosen_for_it(given, passed):
    matrix = sparse.csr_array(X).asformat(given)
    bagged = bw.BaggingRegressor(Recorder(), 2, max_features=4, n_jobs=1).fit(matrix, Y)
    assert bagged.estimators_[0].format_ == passed


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_the_tree_view_has_scikit_learns_methods(name, n_outputs):
    y = np.c_[Y, X[:, 0] * 90][:, :n_outputs].squeeze()
    y, weights = y > 0 if "Classifier" in name else y, np.arange(1000) % 3 + 1.0
    ours, peer = (getattr(each, name)(max_depth=2).fit(X, y, weights).tree_ for each in (bw, tree))
    assert {key for key in dir(peer) if key[0] != "_"} <= set(dir(ours))
    assert_allclose(ours.predict(X), peer.predict(X), atol=1e-6)
    assert_array_equal(ours.compute_node_depths()[ours.apply(X)], 3)
    assert_allclose(weights @ ours.decision_path(X), ours.weighted_n_node_samples)
    for normalize in True, False:
        found, expected = (each.compute_feature_importances(normalize) for each in (ours, peer))
        assert_allclose(found, expected, rtol=1e-5)
    if name == "DecisionTreeRegressor" and n_outputs == 1:
        sums, features = np.ones((2, 9)), ours.feature[:1].copy()
        for each, out in zip((ours, peer), sums, strict=True):
            each.compute_partial_dependence(X[:9, :1].copy(), features, out)
        assert_allclose(*sums)


def test_the_tree_view_refuses_changes_and_lets_its_model_go():
    x, y = make_classification(50, random_state=0)
    model = bw.DecisionTreeClassifier().fit(pd.DataFrame(x).add_prefix("c"), y)
    with pytest.raises(ValueError, match="read-only"):
        model.tree_.children_left[0] = -1
    with warnings.catch_warnings(action="error"):
        assert_array_equal(model.tree_.predict(x).argmax(axis=1), y)
    state = weakref.ref(model.fitted_)
    del model
    gc.collect()
    assert state() is None
