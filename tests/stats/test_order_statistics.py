from fractions import Fraction
from itertools import product
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.stats.mstats import hdquantiles

import bagwood as bw
from bagwood import robustness

samples = st.lists(st.floats(-100, 100), min_size=1, max_size=5)


def test_reference_weights(reference):
    for n, k, m, weights in reference("order_statistic_weights"):
        assert_allclose(robustness.order_statistic_weights(n, k, m), weights, rtol=1e-12)
    for n, m, weights in reference("median_weights"):
        assert_allclose(robustness.median_weights(n, m), weights, rtol=1e-12)


def test_reference_estimates(reference):
    for name in "bagged_order_statistic", "bagged_median", "bagged_quantile":
        for *arguments, value in reference(name):
            assert getattr(bw, name)(*arguments) == pytest.approx(value, rel=1e-12, abs=0)


def test_kernel_approximation(reference):
    for n, m, distance in reference("kernel"):
        gaps = robustness.median_weights(n, m, method="kernel") - robustness.median_weights(n, m)
        assert abs(gaps).sum() == pytest.approx(distance, abs=1e-12)
    assert bw.bagged_median(range(1, 52), method="kernel") == pytest.approx(26)
    assert bw.bagged_median([1, 2, 4, 8], m=10**9, method="kernel") == 3


@given(samples, st.integers(1, 5))
def test_equals_enumeration(x, m):
    resamples = np.sort(list(product(x, repeat=m)), axis=1)
    exact = [bw.bagged_order_statistic(x, k + 1, m) for k in range(m)]
    assert_allclose(exact, resamples.mean(axis=0), atol=1e-10)
    assert bw.bagged_median(x, m) == pytest.approx(np.median(resamples, axis=1).mean(), abs=1e-10)


@given(samples, st.integers(1, 99), st.floats(0.01, 0.99), st.floats(0.1, 9), st.floats(-99, 99))
def test_affine_equivariance(x, m, q, scale, shift):
    mirrored = bw.bagged_quantile(shift - scale * np.array(x), 1 - q, m)
    assert mirrored == pytest.approx(shift - scale * bw.bagged_quantile(x, q, m), abs=1e-9)


@pytest.mark.filterwarnings("ignore:overflow")  # in SciPy's variance, which is not used
@pytest.mark.parametrize(("n", "outlier"), [(2, 9), (101, 9), (30_000, 1e300)])
def test_harrell_davis(n, outlier):
    x = np.append(np.random.default_rng(0).normal(size=n - 1), outlier)
    levels = [0, 0.001, 0.3, 0.5, 0.9, 1]
    assert_allclose(bw.bagged_quantile(x, levels), hdquantiles(x, levels), rtol=0, atol=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_tiny_weight_counts_beside_a_huge_outlier(sign):
    t = Fraction(1, 101)
    weight = sum(comb(101, j) * t**j * (1 - t) ** (101 - j) for j in range(51, 102))
    x = [0] * 100 + [sign * 1e300]
    assert bw.bagged_median(x) == pytest.approx(sign * float(weight) * 1e300, rel=1e-12)


@given(st.integers(1, 60_000), st.floats(1e-4, 1 - 1e-4), st.integers(1, 10**6))
def test_every_weight_keeps_its_digits(n, q, m):
    law, edges = stats.beta(q * (m + 1), (1 - q) * (m + 1)), np.arange(n + 1) / n
    expected = np.where(edges[1:] < q, np.diff(law.cdf(edges)), -np.diff(law.sf(edges)))
    assert_allclose(robustness.quantile_weights(n, q, m), expected, rtol=1e-8, atol=1e-250)


def test_quantile_weights_give_the_quantile():
    x = np.sort(np.random.default_rng(0).normal(size=20_000))
    assert robustness.quantile_weights(len(x), 0.2) @ x == pytest.approx(bw.bagged_quantile(x, 0.2))


@pytest.mark.parametrize("k", [0, 4, 1.5, "1"])
def test_bad_k(k):
    with pytest.raises(ValueError, match="k must"):
        bw.bagged_order_statistic([1, 2], k, m=3)


@pytest.mark.parametrize("q", [-0.1, 50, np.nan, [0.5, 2]])
def test_bad_q(q):
    with pytest.raises(ValueError, match="q must lie between 0 and 1"):
        bw.bagged_quantile([1, 2], q)
