import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bagwood as bw
from tests.survival import naive
from tests.survival.naive import make_lives


@pytest.mark.parametrize("sampler", ["bootstrap", "subsample", "balanced", "bayesian"])
def test_without_a_split_the_curves_are_kaplan_meiers_and_nelson_aalens(sampler):
    oracle = pytest.importorskip("sksurv.nonparametric")
    _, y = make_lives(decimals=1)
    X, counts = np.zeros((len(y), 1)), np.arange(len(y)) % 4
    forest = bw.RandomSurvivalForest(7, sampler=sampler).fit(X, y, counts / 3)
    cases = y.repeat(counts)
    times, survival = oracle.kaplan_meier_estimator(cases["event"], cases["time"])
    hazard = oracle.nelson_aalen_estimator(cases["event"], cases["time"])[1]
    assert forest.unique_times_.tolist() == times.tolist()
    assert forest.is_event_time_.tolist() == (np.diff(hazard, prepend=0) > 0).tolist()
    np.testing.assert_allclose(forest.predict_survival(X[:1], times)[0], survival, atol=1e-13)
    np.testing.assert_allclose(forest.predict_cumulative_hazard(X[:1], times)[0], hazard, 1e-12)
    assert forest.predict_median(X[:1]) == times[survival <= 0.5][0]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.sampled_from([9, 70, 300]), st.sampled_from([0, 1, 9]), st.booleans())
def test_curves_are_those_of_the_rows_that_share_leaves(seed, n_rows, decimals, weighted):
    X, y = make_lives(n_rows, seed, decimals=decimals)
    weights = 1 + weighted * np.random.default_rng(seed).exponential(5, n_rows)
    forest = bw.RandomSurvivalForest(5, random_state=seed).fit(X, y, weights if weighted else None)
    new, times = X[:3] + 0.3, np.r_[y["time"], 0, 0.123, 99]
    for row, leaves in zip(new[:, None], forest.apply(new), strict=True):
        shared = (forest.apply(X) == leaves) * weights[:, None]
        survival, hazard = naive.curves(y, (shared / shared.sum(axis=0)).sum(axis=1), times)
        np.testing.assert_allclose(forest.predict_survival(row, times)[0], survival, atol=1e-12)
        np.testing.assert_allclose(forest.predict_cumulative_hazard(row, times)[0], hazard)
        risk = np.average(1 - survival[:n_rows], weights=weights * y["event"])
        assert forest.predict(row)[0] == pytest.approx(risk)
        assert forest.predict_median(row) == times[survival <= 0.5 + 1e-10].min(initial=np.inf)


def test_thousands_of_distinct_times_are_kept_apart():
    oracle = pytest.importorskip("sksurv.nonparametric")
    _, y = make_lives(9000)
    forest = bw.RandomSurvivalForest(2).fit(np.zeros((9000, 1)), y)
    times, survival = oracle.kaplan_meier_estimator(y["event"], y["time"])
    np.testing.assert_allclose(forest.predict_survival([[0]], times)[0], survival, atol=1e-12)


def test_every_form_of_the_curves_agrees():
    X, y = make_lives()
    forest = bw.RandomSurvivalForest(10).fit(X, y)
    for name in "predict_survival", "predict_cumulative_hazard":
        at, as_functions = getattr(forest, name), getattr(forest, f"{name}_function")
        whole, functions = as_functions(X, return_array=True), as_functions(X)
        assert np.array_equal(whole, at(X, forest.unique_times_))
        assert np.array_equal(whole, [each.y for each in functions])
        assert np.array_equal(at(X, [2, 0, 2, 99]), [each([2, 0, 2, 99]) for each in functions])
        assert np.array_equal(at(X, 0.5), [each(0.5) for each in functions])
        assert at(X[:0], [1, 2]).shape == (0, 2)


@pytest.mark.parametrize("times", [-1, [1, np.nan], "a year", [[1, 2]], None])
def test_bad_times_are_refused(times):
    X, y = make_lives(30)
    with pytest.raises(ValueError, match="times must be a number from 0 up"):
        bw.RandomSurvivalForest(2).fit(X, y).predict_survival(X, times)


def test_curves_that_would_not_fit_in_memory_are_refused():
    forest = bw.RandomSurvivalForest(2).fit(*make_lives(30))
    with pytest.raises(MemoryError, match="fewer times"):
        forest.predict_survival(np.zeros((10**6, 4)), np.arange(10**6))


def test_hazards_that_cross_are_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6))
    shape = np.where(X[:, 0] > 0, 3, 0.6)
    forest = bw.RandomSurvivalForest(60, random_state=0)
    forest.fit(X, bw.survival(rng.weibull(shape), np.ones(1500)))
    new, times = rng.normal(size=(400, 6)), np.array([0.4, 1.6])
    found = forest.predict_survival(new, times)
    for side, power in (new[:, 0] > 0, 3), (new[:, 0] <= 0, 0.6):
        np.testing.assert_allclose(found[side].mean(axis=0), np.exp(-(times**power)), atol=0.05)
