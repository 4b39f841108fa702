from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import bagwood as bw
from bagwood.bagging import Resampling
from bagwood.stats.jackknife import acceleration, infinitesimal_jackknife
from benchmarks.promises.statistics import CASES

METHODS = "percentile", "basic", "BCa"
RNG = np.random.default_rng


def width(result):
    low, high = result.interval()
    return high - low


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [60, 1000])
def test_equals_scipy_on_the_same_replicates(method, n):
    x = RNG(0).exponential(size=n)
    ours = bw.bag(x, "std", random_state=0)
    earlier = SimpleNamespace(bootstrap_distribution=ours.replicates)
    options = {"n_resamples": 0, "bootstrap_result": earlier, "confidence_level": 0.9}
    theirs = stats.bootstrap((x,), np.std, method=method, **options).confidence_interval
    assert_allclose(ours.interval(0.9, method), theirs, rtol=1e-12)


def test_random_folds_estimate_the_full_jackknife():
    x = RNG(0).exponential(size=1500)
    left_out = np.array([np.delete(x, i).std() for i in range(len(x))])
    exact = -stats.skew(left_out) / (6 * len(x) ** 0.5)
    results = (bw.bag(x, "std", n_resamples=2, random_state=seed) for seed in range(50))
    folded = [acceleration(result._influence) for result in results]
    assert np.mean(folded) == pytest.approx(exact, rel=0.03)
    assert np.std(folded) < 0.07 * exact


@pytest.mark.parametrize("name", ["mean", "median"])
@pytest.mark.parametrize("m", [200, 50])
def test_textbook_coverage(name, m):
    samples = RNG(0).standard_normal((2000, 200))
    results = (bw.bag(x, name, m=m, random_state=seed) for seed, x in enumerate(samples))
    ends = np.array([[r.interval(method="percentile"), r.interval(method="bca")] for r in results])
    assert_allclose((ends.prod(axis=2) <= 0).mean(axis=0), 0.95, atol=0.02)


@pytest.mark.parametrize(
    "plan",
    [
        {"m": 40},
        {"m": 1600},
        {"sampler": "subsample", "m": 300},
        {"sampler": lambda n, m, rng: rng.permutation(n)[:m], "m": 300},
        {"sampler": lambda n, m, rng: rng.integers(n, size=m), "m": 300},
        {"sampler": "bayesian"},
        {"sampler": "bayesian", "m": 100},
        {"sampler": bw.samplers.Block(3)},
    ],
)
def test_width_does_not_depend_on_the_plan(plan):
    x = RNG(0).normal(size=400)
    result = bw.bag(x, "mean", n_resamples=3000, random_state=0, **plan)
    assert width(result) == pytest.approx(2 * 1.96 * x.std() / 20, rel=0.1)


def test_copies_within_a_group_add_no_certainty():
    x = RNG(0).exponential(size=50)
    copied = bw.bag(x.repeat(4), "mean", groups=np.arange(50).repeat(4), m=20, random_state=0)
    assert_allclose(copied.interval(), bw.bag(x, "mean", m=20, random_state=0).interval())


@pytest.mark.parametrize("method", [*METHODS, "auto"])
def test_ties(method):
    for seed in range(20):
        ratings = RNG(seed).integers(1, 6, 21)
        low, high = bw.bag(ratings, "median", random_state=seed).interval(method=method)
        assert -np.inf < low <= np.median(ratings) <= high < np.inf
    assert bw.bag([6] * 9, "median").interval(method=method) == (6, 6)


def test_replicates_all_on_one_side():
    result = bw.bag(range(30), lambda x: len(set(x)), random_state=0)
    assert np.isfinite(result.interval(0.999999, "bca")).all()
    low, high = result.interval()
    assert low < 30 * (1 - (29 / 30) ** 30) < high < 23


def test_a_vector_gets_an_interval_for_each_element():
    table = RNG(0).exponential(size=(40, 3))
    each = [bw.bag(column, "mean", random_state=0).interval() for column in table.T]
    assert_allclose(bw.bag(table, "mean", random_state=0).interval(), np.transpose(each))
    each = [bw.brag(column, "mean", m=2, random_state=0).interval() for column in table.T]
    assert_allclose(bw.brag(table, "mean", m=2, random_state=0).interval(), np.transpose(each))


@pytest.mark.parametrize("statistic", ["mean", np.mean])
def test_later_changes_to_the_data_do_not_reach_the_interval(statistic):
    x = RNG(0).exponential(size=40)
    first, second = (bw.bag(x, statistic, random_state=0) for _ in range(2))
    expected = first.interval()
    x *= -1
    assert second.interval() == expected


@pytest.mark.parametrize(
    ("plan", "request_", "message"),
    [
        ({}, {"level": 95}, "between 0 and 1"),
        ({}, {"level": 1}, "under 1"),
        ({}, {"method": "t"}, "one of"),
        ({"n_resamples": 1}, {}, "raise n_resamples"),
        ({"sampler": "subsample", "m": 4}, {}, "smaller m"),
        ({"sampler": bw.samplers.Balanced([0, 0, 0, 1])}, {}, "stratum of one row"),
        ({"sampler": bw.samplers.Balanced([0, 0, 1, 1])}, {"method": "bca"}, "stratified"),
        ({"aggregate": np.max}, {}, "not a kind of average"),
        ({"aggregate": np.std}, {}, "not a kind of average"),
    ],
)
def test_refusals(plan, request_, message):
    with pytest.raises(ValueError, match=message):
        bw.bag([1, 2, 4, 8], "mean", **plan).interval(**request_)


@pytest.mark.parametrize("method", [*METHODS, "auto"])
@pytest.mark.parametrize(
    ("data", "plan", "message"),
    [
        ([3], {}, "One row"),
        (np.arange(9)[None], {}, "as one column"),
        (range(200), {"sampler": bw.samplers.Block(100)}, "blocks of at most 40"),
        (range(200), {"sampler": bw.samplers.Stationary(100)}, "blocks of at most 40"),
        (range(200), {"sampler": bw.samplers.Block(10), "m": 2}, "m of at least 10"),
    ],
)
def test_too_few_units(data, plan, message, method):
    with pytest.raises(ValueError, match=message):
        bw.bag(data, "mean", n_resamples=9, **plan).interval(method=method)


def test_a_quantile_beyond_the_rows():
    def interval(n):
        return bw.bag(range(n), "quantile", statistic_kwargs={"q": 0.99}, random_state=0).interval()

    with pytest.raises(ValueError, match="at least 299 rows"):
        interval(298)
    assert 280 < interval(299).low < interval(299).high == 298


def test_outliers_move_the_interval_no_more_than_the_estimate():
    x = RNG(0).normal(10, 2, size=50)
    x[:3] = 1e6
    result = bw.brag(x, "mean", m=2, random_state=0)
    low, high = result.interval()
    assert 9.5 < low < result.estimate < high < 11.7


@given(
    st.lists(st.sampled_from([0, 1, 2, 3.5, -7, 1e9]), min_size=2, max_size=30),
    st.sampled_from(["mean", "median", "std", "mad"]),
    st.sampled_from(["mean", "median", "trimmed"]),
    st.sampled_from([None, 1, 2, 5, 60]),
)
def test_intervals_hold_the_estimate_and_nest(x, name, aggregate, m):
    result = bw.bag(x, name, m=m, aggregate=aggregate, n_resamples=200, random_state=0)
    (low, high), (lower, higher) = result.interval(0.8), result.interval(0.99)
    slack = 1e-9 * (higher - lower)
    assert -np.inf < lower - slack <= low <= result.estimate <= high <= higher + slack < np.inf
    assert lower >= 0 or name in ("mean", "median")


@pytest.mark.parametrize("m", [None, 10])
@pytest.mark.parametrize("events", [1, 2, 5])
def test_a_share_is_never_negative(events, m):
    assert bw.bag(np.arange(20) < events, "mean", m=m, random_state=0).interval().low >= 0


@pytest.mark.parametrize(
    ("sampler", "ratio"), [("bootstrap", 1 / 2), ("subsample", 1), ("bayesian", 1 / 2)]
)
def test_the_infinitesimal_jackknife_finds_the_variance_of_a_mean(sampler, ratio):
    x = RNG(0).exponential(size=300)
    result = bw.bag(x, "mean", m=150, sampler=sampler, n_resamples=12_000, random_state=0)
    found = infinitesimal_jackknife(result._resampling, stats.zscore(result.replicates))
    # The scores have variance 1, so this is the mean's variance over that of one replicate.
    assert found.variance == pytest.approx(ratio, rel=4 * (2 / 12_000) ** 0.5)
    assert np.corrcoef(found.influence, x)[0, 1] > 0.93


def test_the_infinitesimal_jackknife_finds_nothing_in_noise():
    draws = Resampling(bw.samplers.Bootstrap(), 2000, 50, seed=0)
    noise = (stats.zscore(RNG(seed).normal(size=500)) for seed in range(100))
    _, variances, errors = zip(*(infinitesimal_jackknife(draws, s) for s in noise), strict=True)
    assert abs(np.mean(variances)) < 4 * errors[0] / 10
    assert np.std(variances) == pytest.approx(errors[0], rel=0.25)


@pytest.mark.parametrize(
    "name",
    [
        "bag mean, 3 rows",
        "bag mean of the first three",
        "bag mean, 50 lognormal rows",
        "bag median, m = 5, exponential",
        "brag mean, m = 2, outliers",
        "brag mean, m = 2, 5,000 rows",
        "5 groups",
    ],
)
def test_default_coverage(name):
    (case,) = (case for case in CASES if case.name == name)
    assert 0.92 <= case.coverage(1000) <= 0.98
