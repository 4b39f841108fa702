from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bagwood as bw
from bagwood.stats.grid_sums import approximate_median_of_tuple_means

values = st.one_of(st.floats(-100, 100), st.integers(0, 3).map(float))
SHAPES = {
    "normal": lambda rng, n: rng.normal(1e6, 1, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "lognormal": lambda rng, n: rng.lognormal(0, 2, n) * 1e-200,
    "outlier": lambda rng, n: np.append(rng.normal(size=n - 1), 1e300),
    "both tails": lambda rng, n: rng.normal(size=n) * rng.choice([1] * 18 + [1e6, 1e300], n),
}


def on_grids(x, m):
    return approximate_median_of_tuple_means(np.sort(x).astype(float), m)


def test_reference_values(reference):
    for x, m, value in reference("bragged_mean"):
        assert bw.bragged_mean(x, m) == pytest.approx(value, rel=1e-12, abs=0)
    for x, distinct, walsh, everything in reference("hodges_lehmann"):
        found = [bw.hodges_lehmann(x, pairs) for pairs in ("distinct", "walsh", "all")]
        assert found == [x[0] if len(x) == 1 else distinct, walsh, everything]
    for x, m, exact, expansion in reference("skewness"):
        assert bw.bragged_mean(x, m) == pytest.approx(exact, rel=1e-12)
        assert bw.bragged_mean(x, m, method="skewness") == pytest.approx(expansion, rel=1e-12)


def test_hodges_lehmann_with_ties():
    found = [bw.hodges_lehmann([2, 2, 9], pairs) for pairs in ("distinct", "walsh", "all")]
    assert found == [5.5, 3.75, 5.5]


@settings(max_examples=300)
@given(st.lists(values | st.floats(-1.7e308, 1.7e308), min_size=2, max_size=40))
def test_pairs_equal_enumeration(x):
    means = np.add.outer(np.array(x) / 2, np.array(x) / 2)
    for pairs, offset in ("distinct", 1), ("walsh", 0), ("all", -len(x)):
        expected = 2 * np.median(means[np.triu_indices(len(x), offset)] / 2)
        assert bw.hodges_lehmann(x, pairs) == pytest.approx(expected, rel=0, abs=1e-320)


@settings(max_examples=200)
@given(st.lists(values, min_size=1, max_size=6), st.integers(1, 5))
def test_tuples_equal_enumeration(x, m):
    expected = np.median(np.mean(list(product(x, repeat=m)), axis=1))
    assert bw.bragged_mean(x, m) == pytest.approx(expected, rel=0, abs=1e-12)


@given(st.lists(values, min_size=1, max_size=30), st.sampled_from([1, 2, 3, 4, 40, 5000]))
def test_bound_and_affine_equivariance(x, m):
    estimate, spread = bw.bragged_mean(x, m), np.std(x)
    assert abs(estimate - np.mean(x)) <= spread / m**0.5 + 1e-12
    moved = bw.bragged_mean(7 - 3 * np.array(x), m)
    assert moved == pytest.approx(7 - 3 * estimate, rel=0, abs=1e-12 + (m > 4) * 1e-3 * spread)


def test_an_exact_half_is_found_beyond_64_bits():
    assert bw.bragged_mean([0, 1], 201) == pytest.approx(0.5, abs=1e-15)
    nearly_even = np.repeat([0.0, 1.0], [50_000, 50_001])
    assert bw.bragged_mean(nearly_even, 9) == pytest.approx(5 / 9, abs=1e-15)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("n", "m"), [(600, 3), (600, 4), (60, 6)])
def test_grids_keep_their_stated_error(shape, n, m):
    x = SHAPES[shape](np.random.default_rng(0), n)
    assert abs(on_grids(x, m) - bw.bragged_mean(x, m, method="exact")) < 1e-5 * stats.iqr(x)


@pytest.mark.parametrize("m", [3, 10, 101])
def test_grids_on_a_lattice(m):
    x = np.random.default_rng(0).integers(1, 6, 1000)
    assert abs(on_grids(x, m) - bw.bragged_mean(x, m, method="exact")) < 1e-4 * 2
    assert on_grids([0, 1], 2 * m + 1) == pytest.approx(0.5, abs=1e-4)


def test_a_tie_that_holds_the_median_is_returned_exactly():
    x = np.append(np.zeros(45_000), np.random.default_rng(0).exponential(size=5000))
    assert bw.bragged_mean(x, 4) == 0


@pytest.mark.parametrize("m", [2, 3, 10, 200])
def test_the_size_of_an_outlier_changes_nothing(m):
    x = np.random.default_rng(0).exponential(size=5000)
    near, *far = (bw.bragged_mean([*x, 2 * big, -big], m) for big in (1e6, 1e300, 8e307))
    assert far == pytest.approx([near, near], abs=1e-7)


@pytest.mark.parametrize("m", [1000, None, 10**7])
def test_large_m_meets_the_expansion(m):
    x = np.random.default_rng(0).exponential(size=5000)
    expansion = bw.bragged_mean(x, m, method="skewness")
    assert bw.bragged_mean(x, m) - x.mean() == pytest.approx(expansion - x.mean(), rel=0.01)


def test_exact_refuses_what_it_cannot_list():
    with pytest.raises(ValueError, match="too many distinct sums"):
        bw.bragged_mean(np.random.default_rng(0).normal(size=5000), 3, method="exact")


def test_sums_near_the_largest_float():
    assert bw.bragged_mean([1.6e308, 1.7e308], 7) == pytest.approx(1.65e308)
