import pickle
import tracemalloc
from functools import partial, wraps

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bagwood as bw
from bagwood.bagging import use_executor

X = np.random.default_rng(0).lognormal(size=150)
NAMES = [
    ("mean", {}, np.mean),
    ("median", {}, np.median),
    ("quantile", {"q": [0, 0.37, 1]}, partial(np.quantile, q=[0, 0.37, 1])),
    ("var", {}, np.var),
    ("std", {}, np.std),
    ("mad", {}, stats.median_abs_deviation),
    ("trimmed_mean", {"share": 0.3}, partial(stats.trim_mean, proportiontocut=0.3)),
]
bag = partial(bw.bag, random_state=0)


def assert_same(first, second):
    assert_allclose(first.replicates, second.replicates, rtol=1e-12, atol=1e-12)
    assert_allclose(first.statistic, second.statistic, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(("name", "options", "naive"), NAMES)
@pytest.mark.parametrize(
    "plan",
    [{}, {"m": 1}, {"m": 4}, {"m": 401}, {"sampler": "subsample"}, {"groups": X.round(1), "m": 2}],
)
def test_names_equal_numpy(name, options, naive, plan):
    compiled = bag(X, name, statistic_kwargs=options, n_resamples=30, **plan)
    assert_same(compiled, bag(X, lambda x: naive(x), n_resamples=30, **plan))
    assert_same(compiled, bag(X, naive, n_resamples=30, **plan))


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=40), st.integers(1, 12))
def test_names_equal_numpy_on_ties(x, m):
    for name, options, naive in NAMES:
        compiled = bag(x, name, statistic_kwargs=options, m=m, n_resamples=8)
        assert_same(compiled, bag(x, naive, m=m, n_resamples=8))


def test_ddof_and_offsets():
    found = bag(X + 1e9, "var", statistic_kwargs={"ddof": 1}).replicates
    assert_allclose(found, bag(X, np.var, statistic_kwargs={"ddof": 1}).replicates, rtol=1e-6)


def test_nears_the_exact_estimates():
    bagged = bag(X, "median", m=5, n_resamples=20_000)
    assert abs(bagged.estimate - bw.bagged_median(X, 5)) < 4 * bagged.mc_error < 0.03
    bragged = bw.brag(X, "mean", m=3, n_resamples=20_000, random_state=0)
    assert abs(bragged.estimate - bw.bragged_mean(X, 3)) < 4 * bragged.mc_error < 0.04
    assert bragged.bias == bragged.estimate - bragged.statistic


def test_mean_of_the_first_three_draws():
    result = bag(X, lambda x: x[:3].mean(), n_resamples=20_000)
    assert result.replicate_std == pytest.approx(X.std() / 3**0.5, rel=0.03)
    assert abs(result.estimate - X.mean()) < 4 * result.mc_error < 0.03


@pytest.mark.parametrize("aggregate", ["mean", "median", "trimmed"])
def test_mc_error_is_the_spread_over_seeds(aggregate):
    runs = [bag(X, "mean", m=3, aggregate=aggregate, random_state=seed) for seed in range(200)]
    claimed = np.mean([run.mc_error for run in runs[:20]])
    assert claimed == pytest.approx(np.std([run.estimate for run in runs]), rel=0.2)


def test_bayesian_weights():
    assert_same(bag(X, "mean", sampler="bayesian"), bag(X, np.average, sampler="bayesian"))
    median = bag(X, "median", sampler="bayesian")
    assert median.replicate_std == pytest.approx(bag(X, "median").replicate_std, rel=0.2)
    with pytest.raises(TypeError, match="must take `weights`"):
        bag(X, np.mean, sampler="bayesian")


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_and_series(library):
    table = np.column_stack([X, X**2])
    frame = library.DataFrame({"a": X, "b": X**2})
    plan = {"n_resamples": 20}
    ratio = bag(frame, lambda rows: rows["a"].sum() / rows["b"].sum(), **plan)
    assert_same(ratio, bag(table, lambda rows: rows[:, 0].sum() / rows[:, 1].sum(), **plan))
    assert_same(bag(frame, "median"), bag(table, np.median, statistic_kwargs={"axis": 0}))
    assert list(bag(frame, "median").to_frame().index) == ["a", "b"]
    assert_same(bag(frame["a"], lambda s: s.median(), **plan), bag(X, "median", **plan))
    assert_same(bag(frame["a"], np.mean, **plan), bag(X, "mean", **plan))
    # A series' std divides by n - 1, so an array must not stand in for it.
    sample_std = bag(X, "std", statistic_kwargs={"ddof": 1}, **plan)
    assert_same(bag(frame["a"], lambda s: s.std(), **plan), sample_std)
    rounded = bag(frame["a"], lambda s: round(s.std(), 1), n_resamples=200)
    assert_same(rounded, bag(X, lambda x: round(x.std(ddof=1), 1), n_resamples=200))
    assert round(X.std(), 1) == round(X.std(ddof=1), 1)


@pytest.mark.parametrize(
    "dtype", ["f4", "Int64", object, "str", "category", "datetime64[s, Asia/Tokyo]"]
)
def test_a_series_keeps_its_type_and_name(dtype):
    series, seen = pd.Series([3, 1, 4], index=[*"abc"], name="n").astype(dtype), []
    bag(series, lambda s: seen.append(s) or 0, n_resamples=1)
    pd.testing.assert_series_equal(seen[0], series.reset_index(drop=True))


def test_labelled_results_are_aligned():
    answers = pd.Series(["yes"] * 26 + ["no"] * 24)
    shares = bag(answers, lambda s: s.value_counts(normalize=True), n_resamples=30)
    direct = bag(answers, lambda s: np.mean(s == "yes"), n_resamples=30)
    assert shares.labels == ["yes", "no"]
    assert_allclose(shares.replicates[:, 0], direct.replicates)
    with pytest.raises(ValueError, match="has labels"):
        bag(answers, lambda s: s.value_counts().head(1))


def test_a_statistic_may_change_its_input():
    def smallest(x):
        x.sort()
        return x[0]

    data = X.copy()
    assert_same(bag(data, smallest), bag(X, np.min))
    assert_array_equal(data, X)


def test_a_list_of_rows_is_a_table():
    for shape in (3, 2), (15, 10), (10, 15):
        table = X[: shape[0] * shape[1]].reshape(shape)
        assert_same(bag(table.tolist(), "mean"), bag(table, "mean"))


def test_a_single_value_has_an_estimate():
    assert bag([0.1], "mean").estimate == 0.1


@pytest.mark.parametrize("index", [None, list("abcabc" * 25)])
def test_resamples_have_a_fresh_index(index):
    frame = pd.DataFrame({"before": X[::-1], "after": X - 0.5}, index=index)
    rises = bag(frame, lambda r: ((r.after[r.after > 0] - r.before) > 0).sum(), n_resamples=20)
    assert_same(rises, bag(frame.to_numpy(), lambda r: (r[:, 1] > r[:, 0]).sum(), n_resamples=20))
    excess = bag(frame["after"], lambda s: (s[s > 0] - s / 2).sum(), n_resamples=20)
    assert_same(excess, bag(X - 0.5, lambda x: x[x > 0].sum() / 2, n_resamples=20))


def test_a_statistic_that_needs_the_index_is_told_how_to_get_it():
    frame = pd.DataFrame({"x": X}, index=pd.Index(X > 1, name="site"))
    with pytest.raises(ValueError, match=r"data.reset_index\(\)"):
        bag(frame, lambda rows: rows.groupby("site").x.mean())


def test_a_parameter_named_axis_is_no_promise_to_keep_resamples_apart():
    def deviation(x, axis=None):
        return np.mean(abs(x - np.median(x)), axis=axis)

    powers = 2.0 ** np.arange(7)
    naive = bag(powers, lambda x: deviation(x))
    assert naive.estimate == pytest.approx(13.42, abs=3 * naive.mc_error)
    assert_same(bag(powers, deviation), naive)
    assert_same(bag(powers, wraps(np.mean)(deviation)), naive)


def test_a_series_is_never_swapped_for_an_array():
    # No root is NaN on the whole sample. On some resamples one is, and only a series skips it.
    powers = pd.Series(2.0 ** np.arange(7))
    with np.errstate(invalid="ignore"):
        found = bag(powers, lambda s: np.sqrt(s - s.mean() + 18).mean(), n_resamples=50)
        naive = bag(powers.values, lambda x: np.nanmean((x - x.mean() + 18) ** 0.5), n_resamples=50)
    assert_same(found, naive)


def test_a_vectorized_function_gets_batches():
    shapes = []

    def midrange(x, axis):
        shapes.append(x.shape)
        return (x.min(axis) + x.max(axis)) / 2

    found = bag(pd.Series(X), midrange, vectorized=True, n_resamples=50)
    assert shapes == [(150,), (50, 150)]
    assert_same(found, bag(X, lambda x: midrange(x, 0), n_resamples=50))


def test_a_batch_is_used_only_where_its_axes_are_clear():
    assert_same(bag(X[:5], np.sort, n_resamples=20), bag(X[:5], sorted, n_resamples=20))


@pytest.mark.parametrize("statistic", ["mean", "trimmed_mean", np.std])
@pytest.mark.parametrize("plan", [{"m": 2000}, {"groups": X.round(1), "m": 1}])
def test_threads_do_not_change_the_bits(statistic, plan, monkeypatch):
    monkeypatch.setattr("bagwood.stats.replicates._ROWS_PER_BATCH", 3000)
    one, *more = (bag(X, statistic, n_jobs=n, **plan).replicates for n in (1, 2, 5))
    assert_array_equal(more, [one, one])


@pytest.mark.parametrize("statistic", ["mad", np.mean])
def test_tasks_and_results_can_be_pickled(statistic):
    class Elsewhere:
        n_workers = 3

        def map(self, task, items):
            return map(pickle.loads(pickle.dumps(task)), items)

    expected = bag(X, statistic)
    with use_executor(Elsewhere()):
        result = pickle.loads(pickle.dumps(bag(X, statistic)))
        assert result.interval() == expected.interval()
    assert_array_equal(result.replicates, expected.replicates)


def test_resamples_are_streamed():
    bag(X, "median")
    tracemalloc.start()
    bag(np.arange(10_000), "median", n_resamples=4000, n_jobs=2)  # 160 MB of row numbers
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("name", ["mean", "median", "trimmed_mean"])
@pytest.mark.parametrize("n", [2, 9])
def test_constant_data(name, n):
    result = bag([0.1] * n, name)
    assert (result.estimate, result.statistic, *result.interval()) == (0.1,) * 4
    assert result.replicate_std == result.mc_error == 0


def test_display():
    result = bw.brag(X, "quantile", statistic_kwargs={"q": [0.25, 0.75]}, m=50, random_state=0)
    assert "Bragged quantile: 1,000 resamples of 50 from 150 rows" in repr(result)
    assert result.to_frame().loc["0.75", "estimate"] == result.estimate[1]


def test_a_failing_statistic_names_the_resample():
    first = np.flatnonzero(bag([0, 1, 2], "mean", m=2).replicates == 0)[0]

    def fussy(x, axis=-1):
        if (x.max(axis) == 0).any():
            raise ZeroDivisionError("all zero")
        return x.mean(axis)

    with pytest.raises(ValueError, match=f"ZeroDivisionError on resample {first}: all zero"):
        bag([0, 1, 2], fussy, m=2, vectorized=True)
    with pytest.raises(ValueError, match=rf"shape \(2,\) on resample {first}, but \(\)"):
        bag([0, 1, 2], lambda x: x.sum() or x, m=2)
    with pytest.raises(TypeError, match=f"resample {first} must hold real numbers"):
        bag([0, 1, 2], lambda x: x.sum() or None, m=2)
    with pytest.warns(RuntimeWarning, match=f"first on resample {first},"):
        bag([0, 1, 2], lambda x: x.sum() or np.nan, m=2)


@pytest.mark.parametrize(
    ("data", "statistic", "options", "message"),
    [
        ([], "mean", {}, "empty"),
        (3, "mean", {}, "must be a list"),
        ((X, X), "mean", {}, "tuple of samples"),
        ([X], np.mean, {}, r"list of samples.*bag\(x, .*column_stack"),
        ([X, X], "mean", {}, "list of samples"),
        ([X, X[:9]], np.mean, {}, "list of samples"),
        ([[1, 2, 3], [4, 5, 6]], np.mean, {}, "list of samples"),
        ([pd.Series(X)] * 3, np.mean, {}, "list of samples"),
        (X, lambda x: 1, {"vectorized": True}, "parameter `axis`"),
        (["a"], "mean", {}, "real numbers"),
        ([1, None], "median", {}, "missing or infinite in row 1"),
        (X, "mode", {}, "one of 'mean'"),
        (X, "mean", {"m": 0.5}, "m must be"),
        (X, "mean", {"n_resamples": 0}, "n_resamples must be"),
        (X, "quantile", {}, "needs its level"),
        (X, "mad", {"statistic_kwargs": {"scale": 2}}, "takes nothing"),
        (X, "trimmed_mean", {"statistic_kwargs": {"share": 0.5}}, "under 0.5"),
        (X, "mean", {"aggregate": "vote"}, "A vote needs"),
        (X, str, {}, "real numbers"),
    ],
)
def test_bad_input(data, statistic, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bag(data, statistic, **options)
