import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import bagwood as bw
from bagwood import robustness as rb

LAWS = {
    "normal": None,
    "laplace": stats.laplace(),
    "cauchy": stats.cauchy(),
    "exponential": stats.expon(),
}
ESTIMATORS = "bagged_median", "bragged_mean"


def test_reference_profiles(reference):
    for *arguments, value in reference("breakdown_probability"):
        assert rb.breakdown_probability(*arguments) == pytest.approx(value, rel=1e-12, abs=1e-300)


def test_the_papers_tables():
    first = [rb.breakdown_point("bagged_median", 50, m) for m in (2, 10, 20, 50, 100, math.inf)]
    assert first == [0, 0.02, 0.08, 0.18, 0.26, 0.48]
    second = [rb.breakdown_point("bragged_mean", 50, m) for m in (2, 3, 4, 5)]
    assert second == [0.24, 0.18, 0.12, 0.1]
    for m in 2, 3, 4, 5, 1000:
        assert rb.efficiency("bragged_mean", m) == pytest.approx(1 / (m * math.asin(1 / m)), 1e-10)


def test_reference_influence(reference):
    for law, m, sensitivity, variance, x, influence in reference("influence"):
        case = "bragged_mean", m, LAWS[law]
        assert rb.gross_error_sensitivity(*case) == pytest.approx(sensitivity, rel=1e-12)
        assert rb.asymptotic_variance(*case) == pytest.approx(variance, rel=1e-12)
        assert_allclose(rb.influence("bragged_mean", x, m, LAWS[law]), influence, 0, 1e-12)


@pytest.mark.parametrize("shape", [0.3, 4])
def test_a_skewed_law_with_a_known_sum(shape):
    x, total = np.array([0.1, 1, 5]), stats.gamma(3 * shape)
    expected = (0.5 - stats.gamma.cdf(total.median() - x, 2 * shape)) / total.pdf(total.median())
    assert_allclose(rb.influence("bragged_mean", x, 3, stats.gamma(shape)), expected, atol=1e-10)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("dist", [stats.norm(50, 3), stats.Normal(mu=50, sigma=3)])
def test_location_and_scale(estimator, dist):
    x = np.array([-9, -1, 0.5, 2])
    moved = rb.influence(estimator, 50 + 3 * x, 5, dist)
    assert_allclose(moved, 3 * rb.influence(estimator, x, 5))
    assert rb.efficiency(estimator, 5, dist) == pytest.approx(rb.efficiency(estimator, 5))


@pytest.mark.parametrize("dist", [stats.norm(), stats.expon(), stats.t(3)])
@pytest.mark.parametrize("m", [1, 4, 11])
def test_bagged_median_influence_is_the_effect_of_one_more_value(dist, m):
    n = 200_000  # the effect is off by about 25/n
    sample, x = dist.ppf((np.arange(n) + 0.5) / n), dist.ppf([0.02, 0.4, 0.999])
    moved = np.array([bw.bagged_median(np.append(sample, point), m) for point in x])
    effect = (n + 1) * (moved - bw.bagged_median(sample, m))
    assert_allclose(rb.influence("bagged_median", x, m, dist), effect, atol=3e-4)


def test_bagged_median_closed_forms():
    # On the unit interval the influence is a beta distribution function, less 1/2.
    expected = integrate.quad(lambda u: (stats.beta.cdf(u, 3, 3) - 0.5) ** 2, 0, 1)[0]
    assert rb.asymptotic_variance("bagged_median", 5, stats.uniform()) == pytest.approx(expected)
    assert rb.gross_error_sensitivity("bagged_median", 3) == pytest.approx(3 / math.sqrt(math.pi))
    assert rb.gross_error_sensitivity("bagged_median", 3, stats.pareto(1.5)) == pytest.approx(
        54 / 7
    )
    assert rb.efficiency("bagged_median", 10**6) == pytest.approx(2 / math.pi, rel=2e-3)
    assert rb.efficiency("bagged_median", 2) == 1


def test_heavy_tails():
    cauchy = LAWS["cauchy"]
    assert rb.gross_error_sensitivity("bagged_median", 2) == math.inf
    assert rb.gross_error_sensitivity("bagged_median", 3, cauchy) == math.inf
    assert rb.gross_error_sensitivity("bagged_median", 5, cauchy) < 4
    assert rb.efficiency("bragged_mean", 2, cauchy) == math.inf
    with pytest.raises(ValueError, match="has no mean"):
        rb.influence("bagged_median", 0, 1, cauchy)


@pytest.mark.parametrize(("estimator", "m"), [("bagged_median", 9), ("bragged_mean", 2)])
def test_simulated_efficiency(estimator, m):
    simulated = rb.efficiency(estimator, m, LAWS["laplace"], n=200)
    assert simulated == pytest.approx(rb.efficiency(estimator, m, LAWS["laplace"]), rel=0.07)
    few = {"n": 9, "n_repeats": 50, "dist": stats.Normal()}
    assert rb.efficiency(estimator, m, **few) == rb.efficiency(estimator, m, **few)


@pytest.mark.parametrize("dist", [stats.poisson(3), stats.t, stats.norm([0, 1]), "normal"])
def test_bad_dist(dist):
    with pytest.raises(TypeError, match="continuous SciPy distribution"):
        rb.efficiency("bragged_mean", 2, dist)


@pytest.mark.parametrize(
    ("estimator", "statistic", "aggregate", "m"),
    [("bagged_median", "median", "mean", 8), ("bragged_mean", "mean", "median", 3)],
)
def test_simulated_profile(estimator, statistic, aggregate, m):
    shares, plan = [0, 0.1, 0.2, 0.6], {"m": m, "n_resamples": 10}
    found = rb.simulate_breakdown(range(20), statistic, shares, aggregate=aggregate, **plan)
    assert_allclose(found, rb.breakdown_probability(estimator, shares, **plan), atol=0.1)


def test_sensitivity_curve_is_the_exact_one_but_for_monte_carlo_error():
    sample, x = stats.norm.ppf((np.arange(20) + 0.5) / 20), [-3, -1, 0.5, 3]
    plan = {"m": 5, "n_resamples": 1_000_000}
    moved = np.array([bw.bagged_median(np.append(sample, point), 5) for point in x])
    exact = 21 * (moved - bw.bagged_median(sample, 5))
    # The curve is n + 1 times the difference of two simulated estimates.
    error = 21 * math.sqrt(2) * bw.bag(sample, "median", random_state=0, **plan).mc_error
    assert 4 * error < 0.04 * np.abs(exact).max()
    assert_allclose(rb.sensitivity_curve(sample, "median", x, **plan), exact, 0, 4 * error)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("epsilon", [0.01, 0.1, 0.3])
def test_choose_m_beats_every_other_safe_size(estimator, epsilon):
    choice = rb.choose_m(estimator, epsilon, 0.01, n_resamples=500)
    safe = [
        m for m in range(1, 200) if rb.breakdown_probability(estimator, epsilon, m, 500) <= 0.01
    ]
    assert choice.m == (min if estimator == "bagged_median" else max)(safe)
    assert choice.efficiency == rb.efficiency(estimator, choice.m)
    assert choice.to_frame().loc[0, "m"] == choice.m


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_printed_call_survives(estimator):
    choice = rb.choose_m(estimator, 0.1, alpha=1e-9)
    assert choice.call in repr(choice)
    x = np.append(np.linspace(-1, 1, 45), [1e300] * 5)
    assert abs(eval(choice.call, {"bw": bw, "x": x}).estimate) < 1


@pytest.mark.parametrize(("estimator", "epsilon"), [("bagged_median", 0.5), ("bragged_mean", 0.47)])
def test_choose_m_says_when_none_will_do(estimator, epsilon):
    choice = rb.choose_m(estimator, epsilon)
    assert choice.m is choice.call is None
    assert repr(choice).startswith("No m")
