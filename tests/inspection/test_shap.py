import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

import bagwood as bw
from bagwood.trees import Nodes, condition


def table(seed=0, n=60):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    X[:, 2] = rng.integers(5, size=n)
    y = X[:, 0] * X[:, 1] + X[:, 2] % 2 + X[:, 3] ** 2
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, y


def shapley_by_subsets(tree, row, votes):
    """Features by outputs, and the base: Shapley's formula on every subset of features."""
    links, n = Nodes(tree), tree.n_features
    nodes = links.statistics
    asks = {at: condition(tree, at) for at in np.flatnonzero(~links.is_leaf)}

    def expect(known, at=0):
        if at not in asks:
            value = nodes.value[at]
            return np.eye(len(value))[value.argmax()] if votes else value
        ask, left = asks[at], links.left[at]
        if ask.features[0] not in known:
            parts = (nodes.weight[child] * expect(known, child) for child in (left, left + 1))
            return sum(parts) / nodes.weight[at]
        x = row[ask.features[0]]
        if ask.left_levels is None:
            goes_left = ask.missing_left if np.isnan(x) else x <= ask.threshold
        else:
            goes_left = x in ask.left_levels or (ask.missing_left and x not in ask.right_levels)
        return expect(known, left + (not goes_left))

    subsets = [frozenset(s) for k in range(n + 1) for s in itertools.combinations(range(n), k)]
    worth = {known: expect(known) for known in subsets}
    values = [
        sum(
            (worth[s | {j}] - worth[s]) / n / math.comb(n - 1, len(s))
            for s in subsets
            if j not in s
        )
        for j in range(n)
    ]
    return np.array(values), worth[frozenset()]


MODELS = [
    bw.DecisionTreeRegressor(),
    bw.DecisionTreeClassifier(min_samples_leaf=3),
    bw.RandomForestRegressor(2, leaf_value="median", min_samples_leaf=2),
    bw.RandomForestClassifier(2),
    bw.RandomForestClassifier(2, aggregate="vote", min_samples_leaf=4),
    bw.ExtraTreesRegressor(2),
    bw.BaggingRegressor(n_estimators=2),
]


@given(seed=st.integers(0, 999), model=st.sampled_from(MODELS), several=st.booleans())
def test_values_are_shapley_values(seed, model, several):
    X, y = table(seed)
    if hasattr(model, "predict_proba"):
        y = np.digitize(y, [0.5, 2] if several else [1])
    elif several:
        y = np.c_[y, y**2]
    weights = np.random.default_rng(seed).exponential(size=len(X))
    model.set_params(categorical_features=[2], random_state=seed).fit(X, y, weights)
    found = bw.shap_values(model, table(seed + 1, 19)[0])
    forest, votes = model.fitted_.forest, getattr(model, "aggregate", None) == "vote"
    for i in 0, 7, 18:
        trees = (forest[b : b + 1] for b in range(len(forest)))
        values, bases = zip(
            *(shapley_by_subsets(t, found.data[i], votes) for t in trees), strict=True
        )
        np.testing.assert_allclose(found.values[i].reshape(4, -1), np.mean(values, 0), atol=1e-11)
        np.testing.assert_allclose(found.base_values[i], np.mean(bases, 0).squeeze(), atol=1e-11)


def test_agrees_with_the_shap_package_on_a_path_of_many_features():
    shap = pytest.importorskip("shap")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 30)).astype(np.float32)
    model = bw.DecisionTreeRegressor().fit(X, rng.normal(size=500))
    nodes = model.trees_to_frame()
    tree = {
        "children_left": nodes.left.to_numpy(),
        "children_right": nodes.right.to_numpy(),
        "children_default": nodes.left.to_numpy(),
        "features": model.tree_.feature,
        "thresholds": model.tree_.threshold,
        "values": nodes[["prediction"]].to_numpy(),
        "node_sample_weight": nodes.weight.to_numpy(float),
    }
    expected = shap.TreeExplainer({"trees": [tree]}).shap_values(X[:20])
    np.testing.assert_allclose(bw.shap_values(model, X[:20]).values, expected, atol=1e-8)


@pytest.mark.parametrize("shape", ["one input each", "one input for all"])
def test_adds_up_in_very_deep_trees(shape):
    n = 200
    if shape == "one input each":
        X, y = np.eye(n), np.random.default_rng(0).normal(size=n)
    else:
        X, y = np.c_[np.arange(n), np.zeros(n)], np.arange(n) % 2
    tree = bw.DecisionTreeRegressor().fit(X, y)
    assert tree.get_depth() > 150
    rows = np.r_[X, np.ones_like(X[:1]), np.zeros_like(X[:1])]
    found = bw.shap_values(tree, rows)
    np.testing.assert_allclose(
        found.base_values + found.values.sum(1), tree.predict(rows), atol=1e-11, rtol=0
    )


def test_a_large_offset_changes_no_contribution():
    X, y = table()
    y = np.round(8 * y)
    near, far = (
        bw.DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, y + shift)
        for shift in (0, 2.0**30)
    )
    expected = bw.shap_values(near, X).values
    np.testing.assert_allclose(bw.shap_values(far, X).values, expected, atol=1e-6)


def test_banana_adds_up_whatever_the_threads_and_the_other_rows(banana):
    X, X_new, y, _ = banana
    model, X_new = bw.RandomForestClassifier(600, random_state=0).fit(X, y), X_new[:50]
    found = bw.shap_values(model, X_new, n_jobs=1)
    assert (found.values.shape, found.base_values.shape) == ((50, 7, 2), (50, 2))
    total = found.base_values + found.values.sum(1)
    np.testing.assert_allclose(total, model.predict_proba(X_new), atol=1e-11)
    np.testing.assert_array_equal(
        bw.shap_values(model, X_new[3:], n_jobs=3).values, found.values[3:]
    )
    np.testing.assert_array_equal(found.to_frame()["Good"], found.values[..., 1])
    assert "mean |SHAP value|" in repr(found)


def test_a_lone_leaf_and_no_rows():
    X, _ = table()
    model = bw.RandomForestRegressor(3).fit(X, np.full(len(X), 4.0))
    found = bw.shap_values(model, X)
    assert not found.values.any()
    assert found.base_values == pytest.approx(4)
    assert bw.shap_values(model, X[:0]).to_frame().shape == (0, 4)


@pytest.mark.filterwarnings("ignore")
def test_the_shap_package_plots_them():
    shap = pytest.importorskip("shap")
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    X = pd.DataFrame({"wood": ["ash", "oak", None] * 10, "size": range(30)})
    model = bw.RandomForestClassifier(9, random_state=0).fit(X, np.where(X.wood == "oak", "y", "n"))
    explanation = bw.shap_values(model, X).to_explanation()[..., 1]
    plt.figure()  # shap draws on the current one, which another test may have left open.
    shap.plots.waterfall(explanation[1], show=False)
    assert any("oak" in label.get_text() for label in plt.gcf().axes[0].get_yticklabels())
    for plot in shap.plots.beeswarm, shap.plots.bar:
        plt.close("all")
        axes = plot(explanation, show=False)
        assert "wood" in [label.get_text() for label in axes.get_yticklabels()]
    plt.close("all")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("levels", "ordered"), [(["ash", "oak", None], False), ([7, 8, 9], False), ([*"SML"], True)]
)
def test_the_beeswarm_colours_only_what_has_an_order(levels, ordered):
    shap = pytest.importorskip("shap")
    import matplotlib.pyplot as plt

    kind = pd.Categorical(levels * 10, [level for level in levels if level], ordered)
    X = pd.DataFrame({"kind": kind, "size": range(30)})
    model = bw.RandomForestRegressor(9, random_state=0).fit(X, 50 * kind.codes + X["size"])
    explanation = bw.shap_values(model, X).to_explanation()
    plt.close("all")
    dots = shap.plots.beeswarm(explanation, show=False).collections
    assert sum(each.get_array() is not None for each in dots) == 1 + ordered
    shap.plots.scatter(explanation[:, "kind"], show=False)
    assert str(levels[1]) in [label.get_text() for label in plt.gca().get_xticklabels()]
    shap.plots.scatter(explanation[:, "size"], color=explanation, show=False)
    plt.close("all")


def test_refuses_where_values_cannot_add_up():
    X, y = table()
    X = np.nan_to_num(X)
    with pytest.raises(NotFittedError):
        bw.shap_values(bw.RandomForestRegressor(), X)
    for model, cause in [
        (bw.RandomForestRegressor(3, aggregate="median"), "aggregate='median'"),
        (bw.RandomForestRegressor(3, n_combined=2), "combinations of inputs"),
        (bw.BaggingRegressor(LinearRegression(), 3), "own trees"),
    ]:
        with pytest.raises(ValueError, match=cause):
            bw.shap_values(model.fit(X, y), X)
