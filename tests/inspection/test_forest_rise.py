"""The forest's measure: against its definition, held-out rows, and noise."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge

import bagwood as bw
from bagwood.inspection import forest_rise, importance, permuting
from bagwood.inspection.significance import passes_holm
from bagwood.trees.explaining.permutation import draw_donors
from benchmarks.promises.importance import correlated_beside_signal, simulate


def rise_by_definition(model, X, y, column, weights, bounds=(None, None)):
    """From every member's predictions on a really shuffled table."""
    draws = model.fitted_.resampling.draws(range(len(model)))
    donors = draw_donors(
        draws.held_out, draws.seeds ^ np.random.SeedSequence(0).generate_state(1, "u8")
    )

    def predict(X):
        outputs = model.predict_members(X)
        return outputs[..., 1] if hasattr(model, "classes_") else outputs.clip(*bounds)

    own, left_out = predict(X), draws.out_of_bag
    changes = np.zeros_like(own)
    for b in range(len(model)):
        mixed = X.copy()
        mixed[draws.held_out.of(b), column] = X[donors[draws.held_out.span(b)], column]
        changes[b] = predict(mixed)[b] - own[b]
    kept = left_out.any(axis=0) & (weights > 0)
    y, weights, counts = (y * 1.0).clip(*bounds)[kept], weights[kept], left_out.sum(axis=0)[kept]
    p, changes = (own * left_out).sum(axis=0)[kept] / counts, changes[:, kept] / counts
    slope = np.polyfit(p, y, 1, w=weights**0.5)[0].clip(0, 1)
    q = slope * p + np.average(y - slope * p, weights=weights)
    S, Q = changes.sum(axis=0), (changes**2).sum(axis=0)
    return np.average(2 * (q - y) * S + slope * (2 * S**2 - Q), weights=weights)


@given(
    seed=st.integers(0, 99),
    kind=st.sampled_from(["forest", "median", "classes", "balanced", "ridge", "logistic"]),
    leaf=st.sampled_from([1, 7]),
    weighted=st.booleans(),
    n_inputs=st.sampled_from([5, 8]),
)
def test_the_rise_matches_its_definition(seed, kind, leaf, weighted, n_inputs):
    X, y = make_friedman1(120, n_inputs, noise=1, random_state=seed)
    weights = np.random.default_rng(seed).integers(3, size=120) if weighted else np.ones(120)
    model = {
        "forest": bw.RandomForestRegressor(6, min_samples_leaf=leaf),
        "median": bw.RandomForestRegressor(6, aggregate="median"),
        "classes": bw.RandomForestClassifier(6, min_samples_leaf=leaf),
        "balanced": bw.RandomForestClassifier(6, min_samples_leaf=leaf, class_weight="balanced"),
        "ridge": bw.BaggingRegressor(Ridge(), 3, max_features=4),
        "logistic": bw.BaggingClassifier(LogisticRegression(), 3),
    }[kind].set_params(random_state=seed, n_jobs=1)
    y = y > 17 if kind in ("classes", "balanced", "logistic") else y
    found = bw.oob_importance(model.fit(X, y, weights), X, y, sample_weight=weights)
    if kind == "balanced":
        weights = weights / np.where(y, weights @ y, weights @ ~y)
    bounds = np.quantile(y, [0.1, 0.9]) if kind == "median" else (-np.inf, np.inf)
    expected = [rise_by_definition(model, X, y, j, weights, bounds) for j in (0, 3, 4)]
    np.testing.assert_allclose(found.forest_mean[[0, 3, 4]], expected, atol=1e-9)
    assert ("class-weighted" in found.forest_loss) == (kind == "balanced")
    assert ("winsorized" in found.forest_loss) == (kind == "median")


@pytest.mark.parametrize("task", ["number", "numbers", "two classes", "four classes"])
# A bin for each row; and 300 shared ones, which by themselves add an error of 2 / sqrt(300).
@pytest.mark.parametrize(("n_cells", "precision"), [(2**17, 0.08), (1, 0.08 + 2 / 300**0.5)])
def test_the_rise_is_what_shuffling_does_on_held_out_rows(task, n_cells, precision):
    X, y = make_friedman1(6000, 10, noise=1, random_state=0)
    y = {
        "number": y,
        "numbers": np.c_[y, 10 * X[:, 0]],
        "two classes": y > 14,
        "four classes": np.digitize(y, [11, 14, 18]),
    }[task]
    classes = "classes" in task
    model = (bw.RandomForestClassifier if classes else bw.RandomForestRegressor)(30, random_state=0)
    with mock.patch.object(forest_rise, "_LEAST_CELLS", n_cells):
        found = bw.oob_importance(model.fit(X[:3000], y[:3000]), X[:3000], y[:3000])

    def score(model, X, y):
        if not classes:
            return -np.mean((model.predict(X) - y) ** 2)
        squares = (model.predict_proba(X) - (y[:, None] == model.classes_)) ** 2
        return -squares.sum(axis=1).mean() / (2 if task == "two classes" else 1)

    held_out = permutation_importance(model, X[3000:], y[3000:], scoring=score, random_state=0)
    assert (abs(found.forest_mean - held_out.importances_mean) < 3.5 * found.forest_std_error).all()
    assert (found.forest_std_error[[0, 3]] < precision * found.forest_mean[[0, 3]]).all()


def test_the_kernel_and_plain_prediction_agree_on_many_classes():
    X, y = make_friedman1(300, 8, random_state=0)
    y = np.digitize(y, [10, 13, 16, 19])
    model = bw.RandomForestClassifier(20, min_samples_leaf=2, random_state=0).fit(X, y)
    with mock.patch.object(permuting, "combines_inputs", return_value=True):
        plain = bw.oob_importance(model, X, y)
    found = bw.oob_importance(model, X, y)
    np.testing.assert_allclose(found.forest_mean, plain.forest_mean)
    np.testing.assert_allclose(found.p_value, plain.p_value)


@pytest.mark.parametrize("leaf", [1, 3])
def test_very_many_classes_need_no_dense_table_for_the_same_result(leaf):
    X, y = make_friedman1(400, 6, random_state=0)
    y = y.argsort().argsort() // 3
    model = bw.RandomForestClassifier(6, min_samples_leaf=leaf, oob_score=False, random_state=0)
    dense = bw.oob_importance(model.fit(X, y), X, y)
    with (
        mock.patch.object(importance, "_MOST_DENSE_CELLS", 0),
        mock.patch.object(importance, "RunningTally", None),
    ):
        found = bw.oob_importance(model, X, y)
    np.testing.assert_allclose(found.to_frame().astype(float), dense.to_frame().astype(float))


@pytest.mark.parametrize(
    ("model", "table"),
    [
        ("default forest", "correlated noise"),
        ("default forest", "a rare class of noise"),
        ("default forest", "Friedman 1"),
        ("subsample", "correlated noise and a rare class"),
        ("10 trees", "a rare class of noise"),
        ("10 trees", "groups"),
        ("class weights", "a rare class"),
        ("balanced", "a rare class"),
        ("block", "time series"),
        ("median", "wild targets"),
    ],
)
def test_noise_seldom_passes_and_real_inputs_do(model, table):
    results = list(simulate(model, table, 20))
    passed, n_real = np.array([found.p_value < 0.05 for found, _ in results]), results[0][1]
    assert passed[:, n_real:].mean() <= 0.08
    if table != "correlated noise and a rare class":  # Its two dozen positives are too few.
        assert passed[:, :n_real].sum() >= 0.95 * 20 * n_real


def test_correlated_noise_does_not_pass_in_a_long_table_but_correlated_signal_does():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(4000, 2)).repeat([2, 7], axis=1)
    X = 3 * shared + rng.normal(size=shared.shape)
    y = X[:, 0] + X[:, 1] + 6 * rng.normal(size=4000)
    found = bw.oob_importance(bw.RandomForestRegressor(50, random_state=0).fit(X, y), X, y)
    assert (found.p_value < 0.05).tolist() == [True] * 2 + [False] * 7


@pytest.mark.parametrize(("n_trees", "rare"), [(3, False), (10, True)])
def test_correlated_noise_does_not_pass_in_a_long_table_with_few_trees(n_trees, rare):
    passed, kind = [], bw.RandomForestClassifier if rare else bw.RandomForestRegressor
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y, *_ = correlated_beside_signal(rng, 4000)
        y = y > 2.3 if rare else y
        found = bw.oob_importance(kind(n_trees, random_state=seed).fit(X, y), X, y)
        passed.append(found.p_value < 0.05)
    assert np.mean(passed, axis=0)[0] >= 0.9
    assert np.mean(passed, axis=0)[1:].mean() <= 0.08


def test_a_rare_weighted_class_moves_its_input():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 10))
    y = X[:, 0] + rng.normal(size=2000) > 2.3
    model = bw.RandomForestClassifier(200, class_weight="balanced", random_state=0).fit(X, y)
    found = bw.oob_importance(model, X, y)
    assert found.to_frame().index[0] == "x0"
    assert found.significant.tolist() == [True] + [False] * 9


def test_tables_name_no_noise_however_many_inputs_there_are():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 500)), rng.normal(size=200)
    found = bw.oob_importance(bw.RandomForestRegressor(200, random_state=0).fit(X, y), X, y)
    assert repr(found).startswith("No input stands out from noise")


def test_a_strong_input_passes_among_thousands():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3000))
    y = X[:, 0] + rng.normal(size=1000) / 2
    found = bw.oob_importance(bw.RandomForestRegressor(20, random_state=0).fit(X, y), X, y)
    assert np.flatnonzero(found.significant).tolist() == [0]


def test_holm_steps_down_until_one_fails():
    assert passes_holm(np.array([0.04, 0.012, 0.03, 0.016])).tolist() == [False, True, False, True]


def test_holm_does_not_count_inputs_that_were_not_tried():
    assert np.flatnonzero(passes_holm(np.r_[0.06, np.ones(2**20), 0.02])).tolist() == [2**20 + 1]
    assert not passes_holm(np.ones(3)).any()


@pytest.mark.parametrize(("scale", "offset"), [(1e60, 0), (1e-60, 0), (1, 1e8)])
def test_the_target_s_unit_does_not_matter(scale, offset):
    X, y = make_friedman1(400, 7, noise=1, random_state=0)
    y = y * scale + offset
    found = bw.oob_importance(bw.RandomForestRegressor(100, random_state=0).fit(X, y), X, y)
    assert found.significant.tolist() == [True] * 5 + [False] * 2
