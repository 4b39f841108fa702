import dataclasses
import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import trim_mean
from sklearn import metrics
from sklearn.datasets import load_wine, make_classification, make_friedman1
from sklearn.exceptions import NotFittedError

import bagwood as bw
from bagwood.fitting import fitted_state, reread_training
from benchmarks import datasets

X_WINE, Y_WINE = load_wine(return_X_y=True)
X_NUMBERS, Y_NUMBERS = make_friedman1(300, 6, noise=1, random_state=0)


def left_out(model, n_rows):
    return np.array([~np.isin(range(n_rows), rows) for rows in model.estimators_samples_])


def test_banana(banana):
    X, X_test, y, y_test = banana
    forest = bw.RandomForestClassifier(random_state=0).fit(X, y)
    assert 0.028 < 1 - forest.oob_score_ < 0.038
    assert 0.026 < 1 - forest.score(X_test, y_test) < 0.036


@pytest.mark.parametrize(
    ("aggregate", "combine"),
    [
        ("mean", np.mean),
        ("median", np.median),
        ("trimmed", lambda v: trim_mean(v, 0.2)),
        (np.max,) * 2,
    ],
)
def test_regression_aggregates_its_members(aggregate, combine):
    X, y = X_NUMBERS, Y_NUMBERS
    forest = bw.RandomForestRegressor(30, aggregate=aggregate, random_state=0).fit(X, y)
    members, mask = forest.predict_members(X).T, left_out(forest, len(y)).T
    assert_allclose(forest.predict(X), [combine(row) for row in members])
    oob = [combine(row[out]) for row, out in zip(members, mask, strict=True)]
    assert_allclose(forest.oob_prediction_, oob)
    assert forest.oob_score_ == pytest.approx(metrics.r2_score(y, oob))
    assert forest.oob_curve_[-1] == pytest.approx(metrics.mean_squared_error(y, oob))


def test_votes_are_shares_of_members():
    forest = bw.RandomForestClassifier(30, aggregate="vote", max_depth=2).fit(X_WINE, Y_WINE)
    votes = forest.predict_members(X_WINE).argmax(axis=2)[..., None] == range(3)
    assert_allclose(forest.predict_proba(X_WINE), votes.mean(axis=0))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_out_of_bag_scores_use_sample_weights_but_not_class_weights(n_classes, weighted):
    X, y = make_classification(300, n_informative=4, n_classes=n_classes, random_state=0)
    w = np.random.default_rng(0).integers(0, 3, 300) if weighted else None
    forest = bw.RandomForestClassifier(90, class_weight={0: 1.5}, random_state=0).fit(X, y, w)
    proba, scores = forest.oob_decision_function_, fitted_state(forest).oob_summary.scores
    predicted, weigh = proba.argmax(axis=1), {"sample_weight": w}
    assert forest.oob_score_ == pytest.approx(metrics.accuracy_score(y, predicted, **weigh))
    assert_allclose(scores.confusion, metrics.confusion_matrix(y, predicted, **weigh))
    assert scores.log_loss == pytest.approx(metrics.log_loss(y, proba, **weigh))
    ranked = proba[:, 1] if n_classes == 2 else proba
    assert scores.auc == pytest.approx(metrics.roc_auc_score(y, ranked, multi_class="ovr", **weigh))


def test_a_callable_oob_score_sees_the_labels():
    y = np.array(["a", "b", "c"])[Y_WINE]
    forest = bw.RandomForestClassifier(40, oob_score=lambda t, p: np.mean(p[t == "b"] == "b"))
    predicted = forest.fit(X_WINE, y).oob_decision_function_.argmax(axis=1)
    assert forest.oob_score_ == np.mean(predicted[Y_WINE == 1] == 1)


@pytest.mark.parametrize(
    "params", [{"oob_score": False}, {"bootstrap": False}, {"sampler": "bayesian"}]
)
def test_no_out_of_bag_results(params):
    forest = bw.RandomForestRegressor(3).fit(X_NUMBERS, Y_NUMBERS)
    forest.set_params(**params).fit(X_NUMBERS, Y_NUMBERS)
    assert not any(hasattr(forest, key) for key in ("oob_score_", "oob_prediction_", "oob_curve_"))


@pytest.mark.parametrize("aggregate", ["mean", "median"])
def test_a_warm_start_equals_one_fit(aggregate):
    X, y = pd.DataFrame(X_NUMBERS).assign(c=list("abcde") * 60), Y_NUMBERS
    whole = bw.RandomForestRegressor(500, aggregate=aggregate, random_state=0).fit(X, y)
    grown = bw.RandomForestRegressor(200, aggregate=aggregate, random_state=0, warm_start=True)
    grown.fit(X, y).set_params(n_estimators=500).fit(X, y)
    assert_array_equal(grown.predict(X), whole.predict(X))
    assert_array_equal(grown.oob_prediction_, whole.oob_prediction_)
    assert_array_equal(grown.oob_curve_, whole.oob_curve_)
    with pytest.raises(ValueError, match="n_estimators=9 must be larger"):
        grown.set_params(n_estimators=9).fit(X, y)
    assert len(grown) == 500


def test_a_warm_start_on_other_data_claims_no_out_of_bag_results():
    forest = bw.RandomForestClassifier(5, warm_start=True).fit(X_WINE, Y_WINE)
    before = forest.predict_members(X_WINE)
    forest.set_params(n_estimators=8).fit(X_WINE[Y_WINE > 0], Y_WINE[Y_WINE > 0])
    assert_array_equal(forest.predict_members(X_WINE)[:5], before)
    assert not forest.predict_members(X_WINE)[5:, :, 0].any()
    assert not hasattr(forest, "oob_score_")
    with pytest.raises(ValueError, match="class 3, which"):
        forest.set_params(n_estimators=9).fit(X_WINE, Y_WINE + 1)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {1: 9}])
def test_class_weights_even_out_the_classes(class_weight):
    X, y = np.zeros((500, 1)), np.arange(500) % 10 == 0
    forest = bw.RandomForestClassifier(100, class_weight=class_weight, random_state=0).fit(X, y)
    assert_allclose(forest.predict_proba(X[:1]), 0.5, atol=0.01)


def test_several_targets():
    Y = np.column_stack([Y_NUMBERS, 10 * X_NUMBERS[:, 5]])
    forest = bw.RandomForestRegressor(40, random_state=0).fit(X_NUMBERS, Y)
    assert forest.predict_members(X_NUMBERS).shape == (40, 300, 2)
    assert forest.oob_score_ == pytest.approx(metrics.r2_score(Y, forest.oob_prediction_))
    assert forest.oob_score_ > 0.5


def test_the_median_forest_shrugs_off_corrupted_targets(data_folder):
    X, X_test, y, y_test = datasets.split("california_housing", arrays=True)
    corrupted = np.where(np.random.default_rng(0).random(len(y)) < 0.05, 20 * y, y)

    def rmse(y, aggregate):
        forest = bw.RandomForestRegressor(100, aggregate=aggregate, oob_score=False, random_state=0)
        return metrics.root_mean_squared_error(y_test, forest.fit(X, y).predict(X_test))

    clean = rmse(y, "mean")
    assert rmse(corrupted, "median") < 1.1 * clean
    assert rmse(corrupted, "mean") > 4 * clean


def test_median_leaves():
    forest = bw.RandomForestRegressor(1, bootstrap=False, leaf_value="median")
    assert forest.fit(np.zeros((5, 1)), [1, 2, 3, 4, 900]).predict([[0]]) == 3


def test_combined_inputs_follow_a_rotated_boundary():
    X = np.random.default_rng(0).normal(size=(4600, 4))
    y = X.sum(axis=1) > 0
    plain, combined = (
        1
        - bw.RandomForestClassifier(100, n_combined=n, random_state=0)
        .fit(X[:600], y[:600])
        .score(X[600:], y[600:])
        for n in (1, 3)
    )
    assert combined < 0.75 * plain


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_output_noise_makes_members_differ(task):
    forest = getattr(bw, f"RandomForest{task}")(40, bootstrap=False, max_features=None)
    assert not np.ptp(forest.fit(X_WINE, Y_WINE).predict_members(X_WINE), axis=0).any()
    forest.set_params(output_noise=0.2, random_state=0).fit(X_WINE, Y_WINE)
    assert np.ptp(forest.predict_members(X_WINE), axis=0).mean() > 0.1
    assert forest.score(X_WINE, Y_WINE) > 0.95


def test_groups_keep_out_of_bag_honest():
    rng = np.random.default_rng(0)
    groups = np.arange(2400) // 4
    X = rng.normal(size=(600, 4))[groups] + rng.normal(scale=1e-3, size=(2400, 4))
    y = rng.integers(2, size=600)[groups]
    forest = bw.RandomForestClassifier(50, random_state=0)
    assert forest.fit(X, y).oob_score_ > 0.95
    assert forest.fit(X, y, groups=groups).oob_score_ == pytest.approx(0.5, abs=0.06)


def test_prepared_data_serves_many_fits():
    data = bw.RandomForestRegressor().prepare(X_NUMBERS, Y_NUMBERS)
    for params in ({"max_features": 1}, {"min_samples_leaf": 5, "max_samples": 0.3}):
        forest = bw.RandomForestRegressor(9, random_state=0, **params)
        shared = forest.fit_prepared(data).predict(X_NUMBERS)
        assert_array_equal(shared, forest.fit(X_NUMBERS, Y_NUMBERS).predict(X_NUMBERS))


def test_a_model_recognises_its_training_data_but_does_not_keep_it():
    X, y, w = X_NUMBERS.copy(), Y_NUMBERS, np.arange(300.0)
    forest, alive = bw.RandomForestRegressor(3).fit(X, y, w), weakref.ref(X)
    del X
    gc.collect()
    assert alive() is None
    X, bag = X_NUMBERS, forest.estimators_samples_[0]
    for wrong in [(X[::-1], y, "X differs"), (X, y + 1, "y differs"), (X[1:], y[1:], "300 rows")]:
        with pytest.raises(ValueError, match=wrong[2]):
            reread_training(forest, *wrong[:2])
    forest.fitted_ = dataclasses.replace(forest.fitted_, resampling=None)
    with pytest.raises(ValueError, match="same sample_weight"):
        reread_training(forest, X, y)
    _, resampling = reread_training(forest, pd.DataFrame(X), y, w)
    assert_array_equal(resampling.draws(range(1)).drawn.rows, bag)


def test_verbose_reports_on_standard_error(capsys):
    bw.RandomForestRegressor(3, verbose=1).fit(X_NUMBERS, Y_NUMBERS)
    assert "3 members on 300 rows" in capsys.readouterr().err


def test_no_rows_give_no_predictions():
    forest = bw.RandomForestClassifier(3).fit(X_WINE, Y_WINE)
    assert forest.predict_proba(X_WINE[:0]).shape == (0, 3)


def test_unfitted():
    with pytest.raises(NotFittedError, match="Call 'fit'"):
        bw.RandomForestClassifier().predict(X_WINE)


@pytest.mark.parametrize(
    ("task", "params", "message"),
    [
        ("Classifier", {"n_estimators": 0}, "'n_estimators'.*from 1 up"),
        ("Classifier", {"max_depth": 2.5}, "'max_depth'.*whole number"),
        ("Classifier", {"max_samples": -1}, "max_samples"),
        ("Classifier", {"aggregate": "median"}, "'vote'"),
        ("Classifier", {"leaf_value": "median"}, "no median"),
        ("Classifier", {"class_weight": {"oak": 2}}, "'oak', which is not among"),
        ("Classifier", {"bootstrap": False, "oob_score": True}, "every member sees every row"),
        ("Classifier", {"bootstrap": False, "sampler": "bootstrap"}, "contradicts"),
        ("Classifier", {"bootstrap": False, "max_samples": 500}, "too large"),
        ("Classifier", {"monotonic_cst": [1] * 13}, "multiclass"),
        ("Classifier", {"n_jobs": 0}, "n_jobs"),
        ("Regressor", {"criterion": "huber"}, "absolute_error"),
        ("Regressor", {"aggregate": "vote"}, "for classes"),
        ("Regressor", {"sampler": "balanced"}, "needs classes"),
    ],
    ids=str,
)
def test_bad_parameters(task, params, message):
    with pytest.raises(ValueError, match=message):
        getattr(bw, f"RandomForest{task}")(**params).fit(X_WINE, Y_WINE)


def test_a_forest_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="n_estimators"):
        bw.RandomForestRegressor(10**10).fit(X_NUMBERS, Y_NUMBERS)
