"""``predict_std`` against the paper's formulas, textbook standard errors, and simulation."""

import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression

import bagwood as bw
from bagwood.bagging import Resampling, samplers
from bagwood.uncertainty import jackknife

X, y = make_friedman1(120, noise=1.0, random_state=0)
GROUPS, WEIGHTS = np.arange(120) // 4, np.random.default_rng(0).lognormal(size=120)


def forest(n_trees=200, **options):
    return bw.RandomForestRegressor(n_trees, random_state=0, n_jobs=1, **options)


@pytest.mark.parametrize("n_members", [60, 400], ids=["Gram matrix", "scores"])
def test_the_share_is_the_mean_of_the_two_jackknives(n_members, monkeypatch):
    monkeypatch.setattr(jackknife, "_CELLS_AT_ONCE", 2000)
    resampling = Resampling(samplers.Bootstrap(), 40, seed=0)
    counts = resampling.draws(range(n_members)).counts.astype(float)
    rng = np.random.default_rng(0)
    values = np.minimum(counts, 2) @ rng.normal(size=40) + rng.normal(size=n_members)
    variance, estimate = values.var(ddof=1), 0
    for count in counts.T:
        infinitesimal = np.polyfit(count, values, 1)[0] * count.mean()
        left_out = values[count == 0].mean() - values.mean()
        by_chance = count.mean() ** 2 / count.var() + (count > 0).mean() / (count == 0).mean()
        estimate += (infinitesimal**2 + left_out**2 - by_chance * variance / n_members) / 2
    deviations = (values - values.mean())[:, None] / np.sqrt(variance * (n_members - 1))
    found = jackknife.Jackknife.of(resampling, n_members).share(deviations)
    np.testing.assert_allclose(found * variance, estimate * 39 / 40, rtol=1e-4)


@pytest.mark.parametrize(
    ("sampler", "m"),
    [(samplers.Bootstrap(), 0.3), (samplers.Bootstrap(), 2.0), (samplers.Subsample(), 0.7),
     (samplers.Bayesian(), 1.0)],
)  # fmt: skip
def test_the_noise_is_that_of_members_that_ignore_their_draws(sampler, m):
    resampling = Resampling(sampler, 100, m, seed=0)
    found = jackknife.Jackknife.of(resampling, 400)
    deviations = np.random.default_rng(0).normal(size=(400, 2000))
    deviations -= deviations.mean(axis=0)
    shares = found.share(deviations / np.linalg.norm(deviations, axis=0))
    assert abs(shares.mean()) < 0.1 * found.noise
    assert shares.std() == pytest.approx(found.noise, rel=0.06)
    foreseen = np.sqrt(200) * jackknife.score_variance(resampling) / 400
    assert foreseen == pytest.approx(found.noise, rel=0.1)


@pytest.mark.parametrize(
    ("options", "extras"),
    [
        ({}, {}),
        ({"max_samples": 0.2}, {}),
        ({"max_samples": 2.0}, {}),
        ({"sampler": "subsample"}, {}),
        ({"sampler": "subsample", "max_samples": 0.2}, {}),
        ({"sampler": "bayesian"}, {}),
        ({}, {"sample_weight": WEIGHTS}),
        ({"sampler": "subsample"}, {"sample_weight": WEIGHTS}),
        ({}, {"sample_weight": np.arange(120) % 2}),
        ({}, {"groups": GROUPS}),
        ({}, {"groups": GROUPS, "sample_weight": WEIGHTS}),
    ],
)
def test_a_bagged_mean_has_the_sandwich_standard_error(options, extras):
    weights, units = extras.get("sample_weight", np.ones(120)), extras.get("groups", np.arange(120))
    target = y + 5 * np.sin(GROUPS)
    influences = np.bincount(units, weights * (target - np.average(target, weights=weights)))
    stumps = forest(6000, oob_score=False, **options).fit(np.zeros((120, 1)), target, **extras)
    expected = np.linalg.norm(influences) / weights.sum()
    assert stumps.predict_std([[0]])[0] == pytest.approx(expected, rel=0.1)


def test_a_bagged_linear_model_has_the_sandwich_standard_error():
    model = bw.BaggingRegressor(LinearRegression(), 400, random_state=0, n_jobs=1).fit(X[:, :2], y)
    design = np.c_[np.ones(120), X[:, :2]]
    hat = design @ np.linalg.pinv(design)
    expected = np.linalg.norm(hat * (y - hat @ y), axis=1)
    np.testing.assert_allclose(model.predict_std(X[:, :2]), expected, rtol=0.2)


@pytest.mark.parametrize("kind", ["numbers", "classes", "vote"])
def test_it_is_near_the_spread_over_training_sets(kind):
    predictions, errors = [], []
    for seed in range(1, 26):
        inputs, target = make_friedman1(200, noise=1.0, random_state=seed)
        if kind == "numbers":
            model = bw.RandomForestRegressor(random_state=seed, n_jobs=1).fit(inputs, target)
        else:
            options = {"aggregate": "vote", "min_samples_leaf": 5} if kind == "vote" else {}
            model = bw.RandomForestClassifier(random_state=seed, n_jobs=1, **options)
            model.fit(inputs, target > 14)
        predictions.append(getattr(model, "predict_proba", model.predict)(X))
        errors.append(model.predict_std(X))
    assert 0.8 < np.mean(errors) / np.std(predictions, axis=0, ddof=1).mean() < 1.35


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(2, 60), st.sampled_from([2.0**-600, 1, 2.0**400]), st.integers(0, 9))
def test_it_is_never_negative_and_follows_the_unit(n_rows, unit, first):
    plain, scaled = (forest(oob_score=False).fit(X[:n_rows], k * y[:n_rows]) for k in (1, unit))
    errors = plain.predict_std(X[:10])
    assert (errors > 0).all()
    np.testing.assert_allclose(scaled.predict_std(X[:10]) / unit, errors, rtol=1e-9)
    np.testing.assert_allclose(plain.predict_std(X[[first]]), errors[[first]], rtol=1e-9)


def test_it_has_the_shape_of_the_prediction():
    assert forest().fit(X, np.c_[y, y]).predict_std(X[:3]).shape == (3, 2)
    assert forest().fit(X, y).predict_std(X[:0]).shape == (0,)
    classifier = bw.RandomForestClassifier(200, random_state=0)
    assert classifier.fit(X, y // 10).predict_std(X[:5]).shape == (5, 3)
    several = classifier.fit(X, np.c_[y > 14, y // 10]).predict_std(X[:5])
    assert [each.shape for each in several] == [(5, 2), (5, 3)]


def test_members_that_agree_have_no_error():
    assert not forest().fit(X, np.ones(120)).predict_std(X).any()
    alike = bw.RandomForestClassifier(sampler="stratified", random_state=0).fit(X[:2], [0, 1])
    assert np.isfinite(alike.predict_std(X)).all()


@pytest.mark.parametrize("options", [{}, {"max_samples": 0.1}, {"sampler": "subsample"}])
def test_too_few_members_are_told_how_many_are_needed(options):
    with pytest.raises(ValueError, match="this model has 10") as refusal:
        forest(10, **options).fit(X, y).predict_std(X)
    needed = int(re.search(r"n_estimators=(\d+)", str(refusal.value))[1])
    assert forest(needed, **options).fit(X, y).predict_std(X).all()
    with pytest.raises(ValueError, match=f"at least {needed} members"):
        forest(needed - 1, **options).fit(X, y).predict_std(X)


def test_a_default_forest_answers_for_a_thousand_rows():
    assert forest(500).fit(*make_friedman1(1000, random_state=0)).predict_std(X).all()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"bootstrap": False}, "every member sees every row"),
        ({"sampler": "subsample", "max_samples": 1.0}, "every member sees every row"),
        ({"aggregate": "median"}, "a mean or a vote"),
        ({"sampler": samplers.Block(5)}, "drawn one by one"),
        ({"sampler": lambda n, m, rng: rng.integers(n, size=m)}, "drawn one by one"),
    ],
)
def test_what_the_jackknife_does_not_suit_is_refused(options, reason):
    with pytest.raises(ValueError, match=reason):
        forest(**options).fit(X, y).predict_std(X)


def test_one_row_and_too_little_memory_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="at least two training rows"):
        forest().fit(X[:1], y[:1]).predict_std(X)
    monkeypatch.setattr(jackknife, "available_memory", lambda: 10**9)
    with pytest.raises(MemoryError, match="Fit on fewer rows"):
        jackknife.Jackknife.of(Resampling(samplers.Bootstrap(), 10**6, seed=0), 10**5)


def test_a_warm_start_must_keep_its_data():
    grown = forest(100, warm_start=True).fit(X[:99], y[:99])
    grown.predict_std(X)
    grown.set_params(n_estimators=200).fit(X[:99], y[:99])
    fresh = clone(grown).fit(X[:99], y[:99])
    np.testing.assert_array_equal(grown.predict_std(X), fresh.predict_std(X))
    with pytest.raises(ValueError, match="warm-started on other data"):
        grown.set_params(n_estimators=300).fit(X, y).predict_std(X)


@pytest.mark.parametrize(
    ("options", "extras", "needs_rows"),
    [
        ({}, {}, False),
        ({}, {"groups": GROUPS}, False),
        ({}, {"groups": GROUPS, "sample_weight": WEIGHTS * (GROUPS > 2)}, False),
        ({"sampler": "subsample"}, {"sample_weight": WEIGHTS * (GROUPS > 2)}, False),
        ({}, {"sample_weight": WEIGHTS}, True),
        ({"sampler": "balanced"}, {}, True),
        ({"sampler": "stratified"}, {"groups": GROUPS}, True),
    ],
)
def test_a_stored_model_repeats_its_draws(options, extras, needs_rows, tmp_path):
    model = bw.RandomForestClassifier(200, random_state=0, **options).fit(X, y > 14, **extras)
    expected, path = model.predict_std(X), tmp_path / "m.bagwood"
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_std(X), expected)
    bw.save(model, path)
    if needs_rows:
        with pytest.raises(ValueError, match="per_row=True"):
            bw.load(path).predict_std(X)
        bw.save(model, path, per_row=True)
    np.testing.assert_array_equal(bw.load(path).predict_std(X), expected)


@pytest.mark.parametrize("learner", [None, LinearRegression()])
def test_a_dask_collection_is_answered_with_another(learner):
    da = pytest.importorskip("dask.array")
    model = bw.BaggingRegressor(learner, 150, random_state=0, n_jobs=1).fit(X, y, WEIGHTS)
    lazy = model.predict_std(da.from_array(X, chunks=(70, 10)))
    np.testing.assert_allclose(lazy.compute(), model.predict_std(X))
