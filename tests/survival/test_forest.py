import dask.array as da
import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bagwood as bw
from tests.survival.naive import make_lives

X, y = make_lives()


@pytest.fixture(scope="module")
def forest():
    return bw.RandomSurvivalForest(20, random_state=0).fit(X, y)


def test_threads_and_warm_starts_change_no_bit(forest):
    threaded = clone(forest).set_params(n_jobs=3).fit(X, y)
    warm = clone(forest).set_params(n_estimators=7, n_jobs=1, warm_start=True).fit(X, y)
    for other in threaded, warm.set_params(n_estimators=20).fit(X, y):
        assert np.array_equal(other.predict(X), forest.predict(X))
        assert np.array_equal(other.oob_prediction_, forest.oob_prediction_, equal_nan=True)
    with pytest.raises(ValueError, match="warm_start=False"):
        warm.set_params(n_estimators=21).fit(X[1:], y[1:])
    assert len(warm) == 20


def test_it_works_in_searches_and_pipelines(forest):
    search = GridSearchCV(
        make_pipeline(StandardScaler(), clone(forest)),
        {"randomsurvivalforest__min_samples_leaf": [200, 10]},
        cv=2,
    ).fit(X, y)
    assert search.best_index_ == 1
    assert permutation_importance(forest, X, y, n_repeats=1).importances_mean.argmax() == 0


def test_it_works_in_scikit_survivals_scorers(forest):
    metrics = pytest.importorskip("sksurv.metrics")
    X_test, y_test = make_lives(seed=1)
    X_test, y_test = X_test[y_test["time"] < 3], y_test[y_test["time"] < 3]
    for scorer, least in [
        (metrics.as_concordance_index_ipcw_scorer(clone(forest), tau=2), 0.6),
        (metrics.as_cumulative_dynamic_auc_scorer(clone(forest), [0.3, 1]), 0.65),
        (metrics.as_integrated_brier_score_scorer(clone(forest), [0.3, 1]), -0.22),
    ]:
        assert scorer.fit(X, y).score(X_test, y_test) > least


def test_blocks_of_rows_get_the_same_curves_in_any_layout(forest):
    many = np.asfortranarray(np.tile(X, (40, 1)))
    expected = np.tile(forest.predict_survival(X, [0.5, 1]), (40, 1))
    assert np.array_equal(forest.predict_survival(many, [0.5, 1]), expected)


def test_a_sparse_table_gives_the_curves_of_the_dense_one():
    dense = X * (X > 0.5)
    sparse = csr_array(dense)
    forest = bw.RandomSurvivalForest(20, random_state=0).fit(sparse, y)
    assert forest.oob_score_ > 0.55
    assert np.array_equal(forest.predict_survival(sparse, [1]), forest.predict_survival(dense, [1]))


@pytest.mark.parametrize("table", [X, csr_array(X * (X > 0.5))])
def test_an_automatic_count_gives_the_forest_of_that_count(table):
    found = bw.RandomSurvivalForest("auto", random_state=0).fit(table, y)
    given = bw.RandomSurvivalForest(found.n_estimators_, random_state=0).fit(table, y)
    assert np.array_equal(found.predict(table), given.predict(table))
    assert found.oob_brier_score_ == given.oob_brier_score_


def test_its_trees_are_regressors_of_log_rank_scores(forest):
    assert forest.estimators_[0].predict(X).shape == (len(X), 3)
    assert forest.trees_to_frame()["tree"].nunique() == 20
    assert forest.feature_importances_.argmax() == 0


def test_dask_collections_are_predicted_but_not_fitted(forest):
    lazy = da.from_array(X, chunks=(50, 4))
    found = forest.predict_survival(lazy, [1, 2]).compute(scheduler="sync")
    assert np.array_equal(found, forest.predict_survival(X, [1, 2]))
    with pytest.raises(ValueError, match="partitions"):
        clone(forest).fit(lazy, y)


@pytest.mark.parametrize("function", [bw.shap_values, bw.RandomSurvivalForest.predict_members])
def test_what_needs_a_mean_of_trees_refuses(forest, function):
    with pytest.raises(ValueError, match="survival forest"):
        function(forest, X)


def test_it_is_not_exported(forest):
    with pytest.raises(TypeError, match="cannot be exported"):
        bw.to_sklearn(forest)


@pytest.mark.parametrize(
    ("time", "event"), [([1], [1]), ([2] * 9, [1] * 9), ([0] * 9, [1, 0, 0] * 3), ([1, 2], [0, 1])]
)
def test_degenerate_targets_give_curves(time, event):
    target, rows = bw.survival(time, event), X[: len(time)]
    forest = bw.RandomSurvivalForest(5, min_samples_split=99).fit(rows, target)
    at_risk = target["time"] == 2 if time == [1, 2] else slice(None)
    assert forest.predict_survival(rows, 5) == pytest.approx(1 - target["event"][at_risk].mean())
    assert "survival" in str(bw.summary(forest))
