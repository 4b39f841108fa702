"""The isolation forest: scikit-learn's scores, and what it adds for categories and gaps."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import ensemble
from sklearn.utils.estimator_checks import parametrize_with_checks

import bagwood as bw
from bagwood.bagging import Resampling
from bagwood.trees import Nodes


def forest(**params):
    return bw.IsolationForest(**{"random_state": 0, "n_jobs": 1} | params)


def mixed(n_rows=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["size", "age"])
    X["wood"] = rng.choice(["ash", "oak", "teak"], n_rows)
    X["depth"] = np.where(rng.random(n_rows) < 0.4, np.nan, rng.normal(size=n_rows))
    return X


def weighted_draws(estimator):
    reason = "weights are chances of being drawn, as in scikit-learn"
    return {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}


@parametrize_with_checks(
    [bw.IsolationForest(n_estimators=10)], expected_failed_checks=weighted_draws
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_has_scikit_learns_parameters_and_attributes():
    ours, theirs = forest().fit([[0], [1]]), ensemble.IsolationForest().fit([[0], [1]])
    parameters = inspect.signature(bw.IsolationForest).parameters
    for name, expected in inspect.signature(ensemble.IsolationForest).parameters.items():
        assert (parameters[name].kind, parameters[name].default) == (
            expected.kind,
            expected.default,
        )
    names = [name for name in dir(theirs) if not name.startswith("_")]
    assert {name for name in names if not hasattr(ours, name)} <= {
        *("bootstrap_features", "estimator", "estimator_params", "oob_score")
    }


@pytest.mark.parametrize(
    "params", [{}, {"bootstrap": True}, {"max_features": 1, "max_samples": 30}]
)
@pytest.mark.parametrize("wild", [3, 1e30])
def test_scores_are_scikit_learns(params, wild):
    X = np.random.default_rng(0).lognormal(size=(100, 2))
    X[0, 0], X[1, 1] = wild, -wild
    ours = forest(n_estimators=3000, **params).fit(X).score_samples(X)
    theirs = ensemble.IsolationForest(n_estimators=400, random_state=0, **params).fit(X)
    differences = ours - theirs.score_samples(X)
    assert np.abs(differences).max() < 0.03
    assert abs(differences.mean()) < 0.005


def test_cuts_are_uniform_over_the_nodes_values_beside_a_wild_one():
    x = np.append(np.linspace(0, 1, 50) ** 4, 1e300)
    nodes = Nodes(forest(n_estimators=1000).fit(x[:, None]).fitted_.forest)
    assert stats.kstest(nodes.threshold[nodes.roots] / 1e300, "uniform").pvalue > 0.01
    assert stats.kstest(nodes.threshold[nodes.left[nodes.roots]], "uniform").pvalue > 0.01


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(float, st.tuples(st.integers(2, 30), st.just(2)), elements=st.floats()),
    st.lists(st.sampled_from(["a", "a", "b", "c", "d", None]), min_size=30, max_size=30),
)
def test_leaves_hold_the_rows_that_reach_them_and_their_path_lengths(numbers, labels):
    X = pd.DataFrame(numbers, columns=["a", "b"]).assign(c=labels[: len(numbers)])
    model = forest(n_estimators=5).fit(X)
    trees, matrix = model.fitted_.forest, model.schema_.encode(X)
    nodes = Nodes(trees)
    reached = (trees.apply(matrix) + nodes.roots[:, None]).ravel()
    rows, depth = nodes.statistics.rows[nodes.is_leaf], nodes.statistics.depth[nodes.is_leaf]
    assert_array_equal(np.bincount(reached, minlength=len(nodes))[nodes.is_leaf], rows)
    average = ensemble._iforest._average_path_length
    steps = nodes.statistics.value[nodes.is_leaf, 0] * average([len(X)]) - average(rows)
    assert np.isin(np.round(depth - steps, 9), [0, 1]).all()  # Passing the screen is no step.
    many = pd.concat([X] * 70)
    expected = -np.exp2(-trees.predict(model.schema_.encode(many))[:, 0])
    assert_array_equal(model.score_samples(many), expected)


@pytest.mark.parametrize("seen", [True, False])
@pytest.mark.parametrize(("name", "value"), [("wood", "elm"), ("wood", None), ("size", np.nan)])
def test_a_rare_level_or_a_rare_gap_is_odd(name, value, seen):
    X = mixed()
    X.loc[0] = 0.0, 0.0, "oak", 0.0
    odd = X.copy()
    odd.loc[0, name] = value
    model = forest().fit(odd if seen else X)
    assert model.score_samples(X)[0] > np.median(model.score_samples(X))
    assert model.score_samples(odd)[0] < np.quantile(model.score_samples(X), 0.1)


def test_a_rarer_level_is_odder():
    X = pd.DataFrame({"level": np.repeat(list("abcde"), [1, 20, 200, 4000, 4000])})
    scores = forest(n_estimators=500).fit(X).score_samples(X.drop_duplicates())
    assert scores[0] < scores[1] < scores[2] < -0.5 < scores[3] + 0.05


def test_common_gaps_are_not_odd():
    X = mixed()
    scores, gaps = forest().fit(X).score_samples(X), X["depth"].isna()
    assert scores[gaps].mean() > scores[~gaps].mean() - 0.005


def test_identifiers_and_free_text_change_no_score():
    X = mixed()
    X["id"] = [f"r{i}" for i in X.index]
    X["note"] = np.where(X.index % 3, "fine", X["id"])
    with pytest.warns(bw.InputWarning, match="identifier"):
        model = forest().fit(X)
    assert not bw.shap_values(model, X[:50]).values[:, -2:].any()


def test_shap_values_add_up_to_the_path_length():
    X = mixed()
    X.loc[0, "wood"] = "elm"
    model = forest().fit(X)
    found = bw.shap_values(model, X[:20])
    lengths = found.base_values + found.values.sum(axis=1)
    assert_allclose(-(2.0**-lengths), model.score_samples(X[:20]))
    assert found.to_frame().iloc[0].idxmin() == "wood"


def test_threads_warm_starts_and_storage_change_no_bit(tmp_path):
    X, params = mixed(20_000), {"contamination": 0.02, "max_features": 3}
    X.loc[0, "wood"] = "elm"
    model = forest(**params).fit(X)
    warm = forest(n_estimators=30, warm_start=True, **params).fit(X)
    bw.save(model, tmp_path / "odd.bagwood")
    for other in (
        forest(n_jobs=3, **params).fit(X),
        warm.set_params(n_estimators=100).fit(X),
        pickle.loads(pickle.dumps(model)),
        bw.load(tmp_path / "odd.bagwood"),
    ):
        assert_array_equal(other.decision_function(X), model.decision_function(X))
    assert np.mean(model.predict(X) == -1) == pytest.approx(0.02, abs=1e-4)


def test_sparse_input_gives_the_same_scores():
    X = sparse.random(300, 20, 0.1, "csc", random_state=0)
    dense = forest().fit(X.toarray()).score_samples(X.toarray())
    assert_array_equal(forest().fit(X).score_samples(X), dense)


def test_each_tree_cuts_only_its_own_inputs_and_rows():
    X = np.random.default_rng(0).normal(size=(500, 6))
    model = forest(n_estimators=5, max_features=0.5, max_samples=0.1).fit(X)
    for tree, features, rows in zip(
        model.estimators_, model.estimators_features_, model.estimators_samples_, strict=True
    ):
        leaves = tree.tree_.children_left < 0
        assert set(tree.tree_.feature[~leaves]) == set(features)
        assert_array_equal(np.unique(tree.apply(X[rows])), np.flatnonzero(leaves))
        assert (len(features), len(set(rows))) == (3, 50)


@pytest.mark.parametrize("weights", [[1, 2, 3, 4, 0], [50, 1, 2, 3, 0]])
def test_weighted_rows_are_drawn_as_numpy_draws_them(weights):
    weights, rng = np.array(weights, float), np.random.default_rng(0)
    drawn = Resampling(bw.samplers.WeightedSubsample(), 5, 2, seed=0, weights=weights)
    ours = drawn.draws(range(3000)).counts
    theirs = [rng.choice(5, 2, replace=False, p=weights / weights.sum()) for _ in range(3000)]
    assert ours.max() == 1
    assert_allclose(ours.mean(0), np.bincount(np.ravel(theirs), minlength=5) / 3000, atol=0.04)


def test_rows_without_weight_are_not_learnt_from():
    X = mixed(200)
    X.loc[:49, "wood"] = "elm"
    model = forest().fit(X, sample_weight=X.index >= 50)
    assert model.max_samples_ == 150
    assert (model.predict(X[:50]) == -1).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda model, X: bw.summary(model),
        lambda model, X: bw.oob_importance(model, X, X["age"]),
        lambda model, X: bw.report(model, X, X["age"], "page.html"),
        lambda model, X: bw.plot.effect(model, X, "age"),
        lambda model, X: bw.plot.importance(model),
    ],
)
def test_what_needs_a_target_says_so(call):
    with pytest.raises(TypeError, match="predicts a target, and IsolationForest has none"):
        call(forest(n_estimators=2).fit(X := mixed(50)), X)


@pytest.mark.parametrize(
    "params", [{"contamination": 0.6}, {"max_samples": 1.5}, {"max_features": "sqrt"}]
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        forest(**params).fit([[0], [1]])
