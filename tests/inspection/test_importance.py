import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import bagwood as bw
from bagwood.trees.explaining.permutation import draw_donors


def table(seed=0, n=150):
    """Numbers, gaps and a category; the last column is noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    X[:, 2] = rng.integers(6, size=n)
    y = 3 * X[:, 0] + X[:, 1] * X[:, 3] + 2 * (X[:, 2] % 2) + rng.normal(size=n) / 2
    X[rng.random(n) < 0.1, 1] = np.nan
    return X, y


def rises_by_definition(model, X, y, column_lists, weights=None, among=None):
    """Members by groups, from predictions on really shuffled tables."""
    draws = model.fitted_.resampling.draws(range(len(model)))
    salt = np.random.SeedSequence(0).generate_state(1, np.uint64)
    donors = draw_donors(draws.held_out, draws.seeds ^ salt)
    weights = (np.ones(len(X)) if weights is None else weights) * (1 if among is None else among)
    rises = []
    for b in range(len(model)):
        rows, lent = draws.held_out.of(b), donors[draws.held_out.span(b)]
        assert sorted(lent) == list(rows)

        def loss(columns, b=b, rows=rows, lent=lent):
            mixed = X[rows]
            mixed[:, columns] = X[lent][:, columns]
            out = model.predict_members(mixed)[b]
            if hasattr(model, "classes_"):
                return np.average(out.argmax(1) != y[rows], weights=weights[rows])
            squares = ((out - y[rows]) ** 2).reshape(len(rows), -1)
            return np.average(squares.mean(1), weights=weights[rows])

        if weights[rows].any():
            rises.append([loss(columns) - loss([]) for columns in column_lists])
    return np.array(rises)


def assert_summarises(mean, std_error, rises):
    np.testing.assert_allclose(mean, rises.mean(0), atol=1e-10)
    np.testing.assert_allclose(std_error, rises.std(0, ddof=1) / len(rises) ** 0.5, atol=1e-9)


@given(
    seed=st.integers(0, 99),
    task=st.sampled_from(["number", "numbers", "classes"]),
    leaf=st.sampled_from([1, 7]),
    n_combined=st.sampled_from([1, 1, 2]),
    weighted=st.booleans(),
    n_extra=st.sampled_from([0, 3]),
)
def test_forests_match_the_definition(seed, task, leaf, n_combined, weighted, n_extra):
    X, y = table(seed, 400)
    X = np.c_[X, np.random.default_rng(seed).random((400, n_extra))]
    y = {"number": y, "numbers": np.c_[y, X[:, 3]], "classes": np.digitize(y, [-1, 2])}[task]
    weights = np.random.default_rng(seed).integers(3, size=len(X)) if weighted else None
    kind = bw.RandomForestClassifier if task == "classes" else bw.RandomForestRegressor
    model = kind(
        4, min_samples_leaf=leaf, n_combined=n_combined, categorical_features=[2], random_state=seed
    ).fit(X, y, weights)
    found = bw.oob_importance(model, X, y, feature_groups={"pair": [3, "x1"]})
    assert found.features[:4] == ("x0", "pair", "x2", "x4")
    lists = [[0], [1, 3], [2], *([j] for j in range(4, X.shape[1]))]
    assert_summarises(found.mean, found.std_error, rises_by_definition(model, X, y, lists, weights))
    if task == "classes":
        rises = rises_by_definition(model, X, y, lists, weights, among=y == 2)
        assert_summarises(found.class_mean[:, 2], found.class_std_error[:, 2], rises)


@pytest.mark.parametrize("categories", [[], [2]])
def test_a_wide_table_matches_the_definition(categories):
    X, y = table(n=500)
    X = np.c_[X, np.random.default_rng(0).normal(size=(500, 200))]
    model = bw.RandomForestRegressor(3, categorical_features=categories, random_state=0).fit(X, y)
    found = bw.oob_importance(model, X, y)
    rises = rises_by_definition(model, X, y, [[j] for j in range(8)])
    assert_summarises(found.mean[:8], found.std_error[:8], rises)


def test_any_learner_matches_the_definition_in_any_kind_of_table():
    X, y = table()
    X = np.nan_to_num(X)
    model = bw.BaggingRegressor(LinearRegression(), 6, max_features=3, random_state=0, n_jobs=1)
    rises = rises_by_definition(model.fit(X, y), X, y, [[j] for j in range(5)])
    for given_as in np.array, pd.DataFrame, pl.DataFrame:
        found = bw.oob_importance(model.fit(given_as(X), y), given_as(X), y)
        assert_summarises(found.mean, found.std_error, rises)
    assert found.impurity is None
    found = bw.oob_importance(model.fit(sparse.csr_array(X), y), sparse.csr_array(X), y)
    np.testing.assert_allclose(found.mean, rises.mean(0), atol=1e-3)  # An iterative solver.


def test_a_pipeline_is_explained_by_its_own_columns():
    X = pd.DataFrame({"wood": ["ash", "oak", "elm"] * 30, "noise": np.sin(range(90))})
    X.index = X.index[::-1]
    y = (X.wood == "oak") * 1.0
    encode = make_column_transformer((OneHotEncoder(), ["wood"]), remainder="passthrough")
    model = bw.BaggingRegressor(make_pipeline(encode, LinearRegression()), 5, random_state=0)
    found = bw.oob_importance(model.fit(X, y), X, y)
    assert found.mean == pytest.approx([4 / 9, 0], abs=0.1)


@pytest.mark.parametrize(
    ("max_features", "weight", "acidity", "sweetness_gini", "acidity_gini"),
    [(None, 0.1345, 0.0515, 391.5, 125.5), ("sqrt", 0.1285, 0.0535, 328.5, 173)],
)
def test_banana_agrees_with_r(banana, max_features, weight, acidity, sweetness_gini, acidity_gini):
    X, _, y, _ = banana
    model = bw.RandomForestClassifier(max_features=max_features, random_state=1).fit(X, y)
    frame = bw.oob_importance(model, X, y).to_frame()
    found = [
        *frame.permutation_mean[["Weight", "Acidity"]],
        *frame.impurity_decrease[["Sweetness", "Acidity"]],
    ]
    assert found == pytest.approx([weight, acidity, sweetness_gini, acidity_gini], rel=0.05)


def test_noise_has_impurity_but_no_permutation_importance(banana):
    X, _, y, _ = banana
    rng = np.random.default_rng(0)
    X = X.assign(noise=rng.normal(size=len(X)), code=rng.integers(1000, size=len(X)).astype(str))
    model = bw.RandomForestClassifier(random_state=0).fit(X, y)
    noise = bw.oob_importance(model, X, y).to_frame().loc[["noise", "code"]]
    assert (noise.permutation_scaled.abs() < 3).all()
    assert (noise.permutation_mean.abs() < 5e-4).all()
    assert (noise.impurity_decrease > 20).all()


@pytest.mark.parametrize("n_combined", [1, 2])
def test_impurity_adds_up_to_the_bags_sums_of_squares(n_combined):
    X, y = table()
    model = bw.RandomForestRegressor(5, n_combined=n_combined, random_state=0).fit(X, y)
    squares = np.mean([len(bag) * y[bag].var() for bag in model.estimators_samples_])
    assert bw.oob_importance(model, X, y).impurity.sum() == pytest.approx(squares, rel=1e-5)


def test_only_the_seed_changes_the_result():
    X, y = table()
    model = bw.RandomForestRegressor(50, random_state=0).fit(X, y)
    one, three = (bw.oob_importance(model, X, y, n_jobs=n).to_frame() for n in (1, 3))
    assert one.equals(three)
    assert not one.equals(bw.oob_importance(model, X, y, random_state=1).to_frame())


def test_a_stored_model_asks_for_its_weights(tmp_path):
    X, y = table()
    weights = np.arange(len(X)) % 3
    model = bw.RandomForestRegressor(9, random_state=0).fit(X, y, weights)
    bw.save(model, tmp_path / "model")
    loaded = bw.load(tmp_path / "model")
    with pytest.raises(ValueError, match="same sample_weight"):
        bw.oob_importance(loaded, X, y)
    again = bw.oob_importance(loaded, X, y, sample_weight=weights)
    assert again.to_frame().equals(bw.oob_importance(model, X, y).to_frame())


def test_class_weights_never_enter_the_errors():
    X, y = table(n=400)
    y, weights = (y > 0) * 1, np.arange(len(X)) % 3
    model = bw.RandomForestClassifier(4, class_weight={0: 1, 1: 5}, random_state=0)
    for given_weights in None, weights:
        found = bw.oob_importance(model.fit(X, y, given_weights), X, y, sample_weight=given_weights)
        rises = rises_by_definition(model, X, y, [[j] for j in range(5)], given_weights)
        assert_summarises(found.mean, found.std_error, rises)
    with pytest.raises(ValueError, match="same sample_weight"):
        bw.oob_importance(model, X, y)


def test_missingness_can_be_the_signal():
    X, y = [[9, np.nan, 1], [np.nan, np.nan, 1]] * 10, [0, 1] * 10
    found = bw.oob_importance(bw.RandomForestClassifier(50, random_state=0).fit(X, y), X, y)
    assert found.mean[0] > 0.3
    assert found.scaled[1:].tolist() == found.impurity[1:].tolist() == [0, 0]


def test_tables_name_their_measures_and_keep_names_as_text():
    X, y = table()
    X, y = pd.DataFrame(X, columns=["<b>", *"abcd"]), np.where(y > 0, "high", "low")
    found = bw.oob_importance(bw.RandomForestClassifier(20, random_state=0).fit(X, y), X, y)
    for words in "Brier score", "error rate", "the Gini index", "each class", "high":
        assert words in repr(found)
    assert "<b>" not in found._repr_html_()
    assert found.to_frame().index[0] == "<b>"
    assert "permutation_class_low" in found.to_frame()
    np.testing.assert_array_equal(found.class_scaled, found.class_mean / found.class_std_error)


def test_bad_input_names_its_cause():
    X, y = table()
    model = bw.RandomForestRegressor(5).fit(X, y)
    with pytest.raises(NotFittedError):
        bw.oob_importance(bw.RandomForestRegressor(), X, y)
    for arguments, cause in [
        ((model, X[::-1], y), "X differs"),
        ((model, X, -y), "y differs"),
        ((model, X[:9], y[:9]), "150 rows, not 9"),
        ((bw.ExtraTreesRegressor(5).fit(X, y), X, y), "no out-of-bag rows"),
        ((bw.RandomForestRegressor(5).fit(X[:1], y[:1]), X[:1], y[:1]), "no out-of-bag rows"),
        ((bw.DecisionTreeRegressor().fit(X, y), X, y), "single tree"),
    ]:
        with pytest.raises(ValueError, match=cause):
            bw.oob_importance(*arguments)
    for groups, cause in [
        ({"a": ["x9"]}, "neither the name"),
        ({"a": []}, "empty"),
        ({"a": [0], "b": [0, 1]}, "'a' and 'b'"),
        ({"x0": [1, 2]}, "names both"),
    ]:
        with pytest.raises(ValueError, match=cause):
            bw.oob_importance(model, X, y, feature_groups=groups)
