from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bagwood as bw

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
    folded = [bw.bag(x, "std", n_resamples=2, random_state=s)._acceleration for s in range(50)]
    assert np.mean(folded) == pytest.approx(exact, rel=0.03)
    assert np.std(folded) < 0.07 * exact


@pytest.mark.parametrize("name", ["mean", "median"])
@pytest.mark.parametrize("m", [200, 50])
def test_coverage(name, m):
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


@pytest.mark.parametrize("method", METHODS)
def test_ties(method):
    for seed in range(20):
        ratings = RNG(seed).integers(1, 6, 21)
        low, high = bw.bag(ratings, "median", random_state=seed).interval(method=method)
        assert -np.inf < low <= np.median(ratings) <= high < np.inf
    assert bw.bag([6] * 9, "median").interval(method=method) == (6, 6)


def test_replicates_all_on_one_side():
    result = bw.bag(range(30), lambda x: len(set(x)), random_state=0)
    assert np.isfinite(result.interval(0.999999)).all()


def test_a_vector_gets_an_interval_for_each_element():
    table = RNG(0).exponential(size=(40, 3))
    each = [bw.bag(column, "mean", random_state=0).interval() for column in table.T]
    assert_allclose(bw.bag(table, "mean", random_state=0).interval(), np.transpose(each))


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
        ({"sampler": bw.samplers.Balanced([0, 0, 0, 1])}, {}, "stratified"),
    ],
)
def test_refusals(plan, request_, message):
    with pytest.raises(ValueError, match=message):
        bw.bag([1, 2, 4, 8], "mean", **plan).interval(**request_)
