import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

import bagwood as bw
from benchmarks import datasets


def fan(n, seed=0):
    """Noise that grows with the first input."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    return X, 5 * X[:, 1] + (0.1 + X[:, 0]) * rng.normal(size=n)


def covered(bounds, y):
    return (bounds[..., 0] <= y) & (y <= bounds[..., 1])


@pytest.mark.parametrize(
    "model",
    [
        bw.RandomForestRegressor(100),
        bw.RandomForestRegressor(100, aggregate="median"),
        bw.RandomForestRegressor(1),
        bw.ExtraTreesRegressor(100, bootstrap=True),
        bw.BaggingRegressor(LinearRegression(), 60, n_jobs=1),
    ],
)
def test_intervals_cover_what_they_promise(model):
    X_new, y_new = fan(12_000, seed=1)
    model.set_params(random_state=0).fit(*fan(4000))
    for coverage in 0.5, 0.9:
        bounds = model.predict_interval(X_new, coverage)
        assert covered(bounds, y_new).mean() == pytest.approx(coverage, abs=0.03)
    np.testing.assert_allclose(bounds.mean(axis=1), model.predict(X_new), atol=1e-12)
    assert len(model.fitted_.calibration.scores) <= 2000


def test_intervals_follow_the_conformal_rank_of_the_scaled_errors():
    X, y = fan(99)
    model = bw.RandomForestRegressor(60, random_state=0).fit(X, y)
    members, floor = model.predict_members(X), model.fitted_.calibration.floor
    left_out = np.array([~np.isin(range(99), bag) for bag in model.estimators_samples_])
    spread = np.maximum(members.std(axis=0, ddof=1, where=left_out), floor)
    multiple = np.sort(np.abs(y - model.oob_prediction_) / spread)[89]
    reach = multiple * np.maximum(members.std(axis=0, ddof=1), floor)
    np.testing.assert_allclose(model.predict_interval(X, 0.9)[:, 1], members.mean(0) + reach)


@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize("name", ["abalone", "california_housing", "house_16h"])
def test_intervals_on_public_data(name):
    X, X_new, y, y_new = datasets.split(name)
    bounds = bw.RandomForestRegressor(150, random_state=0).fit(X, y).predict_interval(X_new)
    inside = covered(bounds, y_new.to_numpy())
    assert 0.88 <= inside.mean() <= 0.93
    if name == "california_housing":
        fifths = np.array_split(inside[np.argsort(bounds.mean(axis=1))], 5)
        assert min(map(np.mean, fifths)) >= 0.85


def test_intervals_for_several_targets_and_by_weight():
    (X, y), (X_new, y_new) = fan(3000), fan(3000, seed=1)
    model = bw.RandomForestRegressor(60, random_state=0).fit(X, np.c_[y, 100 * y])
    inside = covered(model.predict_interval(X_new), np.c_[y_new, 100 * y_new])
    assert inside.mean(axis=0) == pytest.approx([0.9, 0.9], abs=0.03)
    wild = np.arange(3000) % 3 == 0
    model.fit(X, y + 1000 * wild, sample_weight=~wild)
    assert covered(model.predict_interval(X_new), y_new).mean() == pytest.approx(0.9, abs=0.03)


def test_intervals_where_all_trees_agree():
    X = pd.DataFrame({"wood": ["ash", "oak"] * 50})
    model = bw.RandomForestRegressor(30, random_state=0).fit(X, [1, 5] * 50)
    assert model.predict_interval(X[:2]).tolist() == [[1, 1], [5, 5]]
    assert model.predict_interval(X[:0]).shape == (0, 2)


def test_intervals_name_the_cause_of_a_refusal():
    X, y = fan(15)
    with pytest.raises(NotFittedError):
        bw.RandomForestRegressor().predict_interval(X)
    with pytest.raises(ValueError, match="out-of-bag errors"):
        bw.ExtraTreesRegressor(5).fit(X, y).predict_interval(X)
    with pytest.raises(ValueError, match="this model has 0"):
        bw.RandomForestRegressor(5).fit(X[:1], y[:1]).predict_interval(X)
    model = bw.RandomForestRegressor(50, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match=r"at least 19 training rows.*has 15"):
        model.predict_interval(X, 0.95)
    for coverage in 0, 1, 90, np.nan, "0.9":
        with pytest.raises(ValueError, match="between 0 and 1"):
            model.predict_interval(X, coverage)


@given(
    n=st.integers(2, 400),
    leaf=st.sampled_from([1, 5, 40]),
    weighted=st.booleans(),
    q=st.lists(st.sampled_from([0, 0.05, 0.25, 1 / 3, 0.5, 0.9, 1]), min_size=1),
)
def test_quantiles_are_meinshausens(n, leaf, weighted, q):
    (X, y), (X_new, _) = fan(n, seed=n), fan(70)
    y, weights = y.round(1), np.arange(n) % 3 if weighted else np.ones(n)
    model = bw.RandomForestRegressor(7, min_samples_leaf=leaf, quantiles=True, random_state=n)
    model.fit(X, y, weights if weighted else None)
    together = (model.apply(X_new)[:, None] == model.apply(X)) * weights[:, None]
    mass = (together / together.sum(axis=1, keepdims=True)).mean(axis=2)
    targets = np.unique(y)
    below = mass @ (y[:, None] <= targets)
    expected = [targets[(below >= max(level - 1e-9, 1e-12)).argmax(axis=1)] for level in q]
    np.testing.assert_array_equal(model.predict_quantiles(X_new, q).T, expected)


def test_quantiles_never_cross_and_survive_a_warm_start_and_a_file(tmp_path):
    X, y = fan(500)
    levels = np.linspace(0, 1, 41)
    model = bw.ExtraTreesRegressor(20, quantiles=True, random_state=0).fit(X, y)
    found = model.predict_quantiles(X + 0.01, levels)
    assert (np.diff(found) >= 0).all()
    np.testing.assert_array_equal(model.predict_quantiles(X + 0.01, 0.5), found[:, 20])
    model.set_params(n_estimators=5).fit(X, y)
    model.set_params(n_estimators=20, warm_start=True, n_jobs=3).fit(X, y)
    bw.save(model, tmp_path / "model")
    loaded = bw.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_quantiles(X + 0.01, levels), found)


def test_quantiles_name_the_cause_of_a_refusal():
    X, y = fan(30)
    with pytest.raises(NotFittedError):
        bw.RandomForestRegressor(quantiles=True).predict_quantiles(X)
    with pytest.raises(ValueError, match="quantiles=True"):
        bw.RandomForestRegressor(3).fit(X, y).predict_quantiles(X)
    model = bw.RandomForestRegressor(3, quantiles=True)
    with pytest.raises(ValueError, match="single target"):
        model.fit(X, np.c_[y, y])
    for q in 50, [0.5, -0.1], np.nan, "median", [[0.5]]:
        with pytest.raises(ValueError, match="from 0 to 1"):
            model.fit(X, y).predict_quantiles(X, q)
    with pytest.raises(ValueError, match="warm start"):
        model.set_params(n_estimators=5, warm_start=True).fit(X[:20], y[:20])


def test_coverage_is_even_where_the_spread_cannot_tell():
    """Bagged lines agree as well on the noisy side as on the quiet one."""
    rng = np.random.default_rng(0)
    X = rng.random((16_000, 1))
    y = 10 * X[:, 0] + (1 + X[:, 0]) * rng.normal(size=len(X))
    model = bw.BaggingRegressor(LinearRegression(), 30, random_state=0, n_jobs=1)
    inside = covered(model.fit(X[:8000], y[:8000]).predict_interval(X[8000:]), y[8000:])
    fifths = np.array_split(inside[X[8000:, 0].argsort()], 5)
    assert [*map(np.mean, fifths)] == pytest.approx([0.9] * 5, abs=0.03)
