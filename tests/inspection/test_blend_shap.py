"""SHAP values of blended forests, and the path credits of their oblique trees."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import bagwood as bw
from bagwood.bagging import Threads
from bagwood.blending import Blend, Part
from bagwood.blending.contributions import contributions
from bagwood.blending.scales import Logits, Standardised
from bagwood.trees import Nodes, condition
from bagwood.trees.explaining.path_credits import path_credits


def table(seed=0, n=200):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    X["kind"], X["constant"] = rng.choice(list("uvwxyz"), n), 1.0
    y = 2 * np.sin(X.a + X.b) + X.a * X.c + (X.kind < "x") + rng.normal(size=n) / 4
    X.loc[rng.random(n) < 0.1, "c"] = np.nan
    return X, y.to_numpy()


TARGETS = {
    "number": (bw.AutoForestRegressor, lambda y: y),
    "far from 0": (bw.AutoForestRegressor, lambda y: 1e6 + y),
    "two numbers": (bw.AutoForestRegressor, lambda y: np.c_[y, 10 * abs(y)]),
    "constant": (bw.AutoForestRegressor, lambda y: 0 * y + 3),
    "one class": (bw.AutoForestClassifier, lambda y: y > 100),
    "two classes": (bw.AutoForestClassifier, lambda y: y > 1),
    "four classes": (bw.AutoForestClassifier, lambda y: np.digitize(y, [-1, 0.5, 2])),
}


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def test_a_blend_that_kept_no_trees_is_explained():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = bw.AutoForestRegressor(effort=0.1, n_jobs=1, random_state=0).fit(X, X @ [1, 2])
    blend = model.fitted_.members
    additive = tuple(part for part in blend.parts if part.name == "additive model")
    model.fitted_ = replace(model.fitted_, members=replace(blend, parts=additive))
    found = bw.shap_values(model, X)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(X))


@pytest.mark.parametrize("target", TARGETS)
def test_values_add_up_and_spare_an_input_that_is_not_read(target):
    (X, y), (kind, of) = table(), TARGETS[target]
    model, new = kind(effort=0.2, n_jobs=1, random_state=0).fit(X, of(y)), table(1, 40)[0]
    new.loc[:9, ["a", "b"]] *= 50
    found = bw.shap_values(model, new)
    total = found.base_values + found.values.sum(axis=1)
    np.testing.assert_allclose(total, outputs(model, new), rtol=1e-13, atol=1e-11)
    np.testing.assert_allclose(found.values[:, -1], 0, atol=1e-12)
    np.testing.assert_array_equal(bw.shap_values(model, new, n_jobs=3).values, found.values)
    np.testing.assert_allclose(bw.shap_values(model, new[:1]).values, found.values[:1], atol=1e-12)
    assert bw.shap_values(model, new[:0]).values.shape == (0, *found.values.shape[1:])
    if kind is bw.AutoForestClassifier:
        np.testing.assert_allclose(found.values.sum(axis=2), 0, atol=1e-12)


def test_a_line_is_credited_to_its_input():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4))
    model = bw.AutoForestRegressor(effort=0.3, random_state=0)
    found = bw.shap_values(model.fit(X, 3 * X[:, 0] + rng.normal(size=500)), X[:100])
    expected = np.zeros((100, 4))
    expected[:, 0] = 3 * (X[:100, 0] - X[:, 0].mean())
    assert (abs(found.values - expected).mean(axis=0) < 0.2).all()


def test_a_very_wide_sparse_table_gets_sparse_values():
    rng = np.random.default_rng(0)
    narrow = rng.poisson(0.5, (80, 5)).astype(float)
    X = sparse.hstack([sparse.csr_array((80, 2**16)), sparse.csr_array(narrow)], "csr")
    model = bw.AutoForestClassifier(effort=0.05, random_state=0).fit(X, narrow[:, 2] > 0)
    found = bw.shap_values(model, X[:5])
    assert sparse.issparse(found.values)
    total = found.base_values + found.values.toarray().sum(axis=1)
    np.testing.assert_allclose(total, model.predict_proba(X[:5]), atol=1e-12)


def small_forest(kind, X, y, **options):
    return kind(3, random_state=0, n_jobs=1, **options).fit(X, y).fitted_.forest


@given(st.integers(0, 99), st.integers(2, 4), st.sampled_from([1e-14, 1e-7, 1, 30, 3000]))
def test_probabilities_add_up_however_far_the_scores_move(seed, n_classes, weight):
    rng = np.random.default_rng(seed)
    X, scale = rng.normal(size=(20, 3)), Logits(n_classes)
    part = Part(
        "forest", 0, weight, small_forest(bw.RandomForestClassifier, X, np.arange(20) % n_classes)
    )
    blend = Blend(scale, rng.normal(size=1 if n_classes == 2 else n_classes), (part,))
    values, base = contributions(blend, X, Threads(1), np.arange(3))
    np.testing.assert_allclose(base + values.sum(axis=1), blend.predict(X, None, 1), atol=1e-10)


@given(st.integers(0, 99), st.floats(-9, 9), st.floats(0.1, 9))
def test_clipping_shrinks_a_row_s_values_alike(seed, offset, weight):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(20, 3)), rng.normal(size=(20, 1))
    scale, forest = (
        Standardised.of(y, np.ones(20)),
        small_forest(bw.RandomForestRegressor, X, y[:, 0]),
    )
    blend = Blend(scale, np.array([offset]), (Part("forest", 0, weight, forest),))
    values, base = contributions(blend, X, Threads(1), np.arange(3))
    np.testing.assert_allclose(base + values.sum(axis=1), blend.predict(X, None, 1), atol=1e-10)
    unlimited = replace(blend, scale=replace(scale, low=scale.low - 1e3, high=scale.high + 1e3))
    whole = contributions(unlimited, X, Threads(1), np.arange(3))[0]
    shares = (values * whole).sum(axis=1, keepdims=True) / (whole**2).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(values, shares * whole, atol=1e-10)
    assert ((shares >= 0) & (shares <= 1 + 1e-12)).all()


def naive_credits(forest, X):
    nodes, values = Nodes(forest), np.zeros((*X.shape, forest.n_outputs))
    means = nodes.statistics.value
    for leaves in forest.apply(X) + nodes.roots[:, None]:
        for row, at in enumerate(leaves):
            while (above := nodes.parent[at]) >= 0:
                ask, pushes = condition(forest, above), np.ones(1)
                if ask.coefficients is not None:
                    terms = np.nan_to_num((X[row, ask.features] - ask.centres) * ask.coefficients)
                    pushes = np.maximum(terms if at == nodes.right[above] else -terms, 0) ** 2
                    pushes = pushes if pushes.any() else terms**2
                shares = pushes / pushes.sum() if pushes.any() else 1 / len(pushes) + pushes
                values[row, ask.features] += np.outer(shares, means[at] - means[above])
                at = above
    return values / len(forest)


@given(st.integers(0, 99), st.booleans())
def test_path_credits_are_those_of_a_naive_walk(seed, by_class):
    X, y = table(seed, 25)
    kind = bw.RandomForestClassifier if by_class else bw.RandomForestRegressor
    model = kind(2, n_combined=3, random_state=seed, n_jobs=1).fit(
        X, y.round() % 3 if by_class else y
    )
    forest, X = model.fitted_.forest, model.schema_.encode(X[:8])
    values, base = path_credits(forest, X, Threads(1), np.arange(5))
    np.testing.assert_allclose(values, naive_credits(forest, X), atol=1e-7)
    np.testing.assert_allclose(base + values.sum(axis=1), forest.predict(X), atol=1e-12)
