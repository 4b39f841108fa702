"""How often the 95% interval of a bagged or bragged statistic covers the true value."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy import signal, stats

import bagwood as bw
from bagwood.stats.exact_intervals import exact_interval

from . import Promise

# A case is repeated in rounds, until it is clear whether it meets its target.
REPEATS_EACH_ROUND, MOST_ROUNDS, CLEAR_STANDARD_ERRORS = 400, 10, 2
CLOSE = (0.92, 0.98)
FEW_UNITS = (0.90, 1.0)  # For fewer than ten rows or groups, and nothing else.


def normal(rng, n):
    return rng.standard_normal(n)


def exponential(rng, n):
    return rng.exponential(size=n)


def lognormal(rng, n):
    return rng.lognormal(size=n)


def cauchy(rng, n):
    return rng.standard_cauchy(n)


def outliers(rng, n):
    """The manual's data: 6% of gross errors."""
    return np.where(rng.random(n) < 0.06, 1e6, rng.normal(10, 2, n))


def events(rng, n):
    return (rng.random(n) < 0.1).astype(float)


def autoregressive(rng, n):
    """Each value keeps half of the one before."""
    return signal.lfilter([1], [1, -0.5], rng.standard_normal(n + 50))[50:]


def grouped(labels):
    """Rows that share half of their variance with their group."""
    return lambda rng, n: rng.standard_normal(labels.max() + 1)[labels] + normal(rng, n)


def stratified(labels):
    """Rows whose mean is their label."""
    return lambda rng, n: labels + normal(rng, n)


def surveyed(rng, n):
    """Values of mean 0, beside weights of 1 and, for one row in ten, 20."""
    return np.column_stack([normal(rng, n), np.where(rng.random(n) < 0.1, 20, 1)])


def correlated(rng, n):
    return rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], n)


class Case(NamedTuple):
    """An estimator on samples of n rows. With no ``truth``, a huge sample's estimate serves."""

    name: str
    draw: Callable[[np.random.Generator, int], np.ndarray]
    n: int
    estimator: Callable[..., Any]
    truth: float | None = None
    target: tuple[float, float] = CLOSE

    def covered(self) -> Iterator[bool]:
        """For one new sample after another, whether its interval holds the truth."""
        rng, truth = np.random.default_rng(0), self.truth
        if truth is None:
            truth = self.estimator(
                self.draw(rng, 10**6), n_resamples=10**6, random_state=0
            ).estimate
        while True:
            low, high = self.estimator(self.draw(rng, self.n), random_state=rng).interval()
            yield low <= truth <= high

    def coverage(self, repeats: int, most_rounds: int = 1) -> float:
        covered, hits = self.covered(), []
        for _ in range(most_rounds):
            hits += islice(covered, repeats)
            share, ends = float(np.mean(hits)), np.array(self.target)
            std_errors = np.sqrt(ends * (1 - ends) / len(hits))
            if (abs(share - ends) >= CLEAR_STANDARD_ERRORS * std_errors).all():
                break
        return share


def bag(statistic, **options):
    return partial(bw.bag, statistic=statistic, **options)


def brag(statistic, **options):
    return partial(bw.brag, statistic=statistic, **options)


def command(name, m=None, q=0.5):
    """An exact estimator of `bagwood estimate`."""

    def estimator(x, random_state):
        options = {"q": q, "seed": random_state.integers(2**32)}
        return SimpleNamespace(
            interval=partial(exact_interval, name, x, m or len(x), 0.95, **options)
        )

    return estimator


def in_groups(name, sizes, estimator=bag, statistic="mean", target=CLOSE, **options):
    labels = np.arange(len(sizes)).repeat(sizes)
    run = estimator(statistic, groups=labels, **options)
    return Case(name, grouped(labels), len(labels), run, 0, target)


def weighted_mean(rows):
    return rows[:, 0] @ rows[:, 1] / rows[:, 1].sum()


def correlation(rows):
    u, v = (rows - rows.mean(axis=0)).T
    return u @ v / np.sqrt((u @ u) * (v @ v))


def distinct(n, m, rng):
    return rng.permutation(n)[:m]


def first_three(x, axis):
    return x[..., :3].mean(axis)


RARE, PAIRS = (np.arange(100) < 10).astype(int), np.arange(40) // 2
Block, Stationary = bw.samplers.Block, bw.samplers.Stationary
Stratified, Balanced = bw.samplers.Stratified, bw.samplers.Balanced
TOP_TENTH = bag("quantile", statistic_kwargs={"q": 0.9})

CASES = [
    Case("bag mean, 100 rows", normal, 100, bag("mean"), 0),
    Case("bag median, 100 rows", normal, 100, bag("median"), 0),
    Case("brag mad, 100 rows", normal, 100, brag("mad"), stats.norm.ppf(0.75)),
    Case("bag 0.9 quantile, 100 rows", normal, 100, TOP_TENTH, stats.norm.ppf(0.9)),
    Case("bag correlation, 30 rows", correlated, 30, bag(correlation), 0.7),
    Case("bag mean of the first three", normal, 50, bag(first_three, vectorized=True), 0),
    # Few rows
    Case("bag mean, 3 rows", normal, 3, bag("mean"), 0, target=FEW_UNITS),
    Case("bag mean, 10 rows", normal, 10, bag("mean"), 0),
    Case("bag median, 5 rows", normal, 5, bag("median"), 0, target=FEW_UNITS),
    Case("bag std, 20 rows", normal, 20, bag("std"), 1),
    Case("brag mean, m = 2, 8 rows", normal, 8, brag("mean", m=2), 0, target=FEW_UNITS),
    # Skew
    Case("bag mean, 20 exponential rows", exponential, 20, bag("mean"), 1),
    Case("bag mean, 50 lognormal rows", lognormal, 50, bag("mean"), np.exp(0.5)),
    Case("bag std, 100 exponential rows", exponential, 100, bag("std"), 1),
    Case("bag mean, 10% events in 100 rows", events, 100, bag("mean"), 0.1),
    # Small m
    Case("brag mean, m = 1, exponential", exponential, 50, brag("mean", m=1), np.log(2)),
    Case("brag mean, m = 2, exponential", exponential, 50, brag("mean", m=2)),
    Case("brag mean, m = 5, lognormal", lognormal, 50, brag("mean", m=5)),
    Case("brag mean, m = 2, 5,000 rows", exponential, 5000, brag("mean", m=2)),
    Case("bag median, m = 5, exponential", exponential, 50, bag("median", m=5), 47 / 60),
    Case("bag median, m = 25, exponential", exponential, 50, bag("median", m=25)),
    Case("bag std, m = 3", normal, 50, bag("std", m=3)),
    Case("bag maximum, m = 5, exponential", exponential, 100, bag(np.max, m=5), 137 / 60),
    Case("bag mean, m = 500 of 2,000 rows", normal, 2000, bag("mean", m=500), 0),
    Case("trimmed aggregate, m = 3", lognormal, 50, bag("mean", m=3, aggregate="trimmed")),
    Case("own aggregate, m = 3", lognormal, 50, bag("mean", m=3, aggregate=np.median)),
    Case("bag mean, m = 4 n", exponential, 50, bag("mean", m=200), 1),
    # Outliers
    Case("brag mean, m = 2, outliers", outliers, 50, brag("mean", m=2)),
    Case("brag mean, m = 5, outliers", outliers, 200, brag("mean", m=5)),
    Case("brag mean, m = 2, Cauchy", cauchy, 50, brag("mean", m=2), 0),
    Case("bag median, outliers", outliers, 50, bag("median"), stats.norm.ppf(0.5 / 0.94, 10, 2)),
    Case("brag std, m = 5, outliers", outliers, 100, brag("std", m=5)),
    # Samplers and weights
    Case("subsample, mean", exponential, 50, bag("mean", sampler="subsample"), 1),
    Case("subsample, median", normal, 50, bag("median", sampler="subsample"), 0),
    Case("subsample, brag, m = 2", normal, 30, brag("mean", m=2, sampler="subsample"), 0),
    Case("own sampler, no replacement", normal, 50, bag("mean", m=40, sampler=distinct), 0),
    Case("Bayesian, mean", exponential, 30, bag("mean", sampler="bayesian"), 1),
    Case("Bayesian, brag, m = 5", normal, 30, brag("mean", m=5, sampler="bayesian"), 0),
    Case("stratified", stratified(RARE), 100, bag("mean", sampler=Stratified(RARE)), 0.1),
    Case("strata of 2 rows", stratified(PAIRS), 40, bag("mean", sampler=Stratified(PAIRS)), 9.5),
    Case("balanced", stratified(RARE), 100, bag("mean", sampler=Balanced(RARE)), 0.5),
    Case("weighted mean, weights of 1 and 20", surveyed, 100, bag(weighted_mean), 0),
    # Dependent rows
    Case("blocks of 10 in 200", autoregressive, 200, bag("mean", sampler=Block(10)), 0),
    Case("blocks of 40 in 200", autoregressive, 200, bag("mean", sampler=Block(40)), 0),
    Case("blocks, brag, m = 40", autoregressive, 200, brag("mean", m=40, sampler=Block(20)), 0),
    Case("stationary, 20 in 200", autoregressive, 200, bag("mean", sampler=Stationary(20)), 0),
    in_groups("2 groups", [10] * 2, target=FEW_UNITS),
    in_groups("5 groups", [10] * 5),
    in_groups("5 groups, median", [10] * 5, statistic="median", target=FEW_UNITS),
    in_groups("5 groups, brag, m = 2", [10] * 5, brag, m=2, target=FEW_UNITS),
    in_groups("30 groups", [4] * 30),
    in_groups("20 groups, stratified", [5] * 20, sampler=Stratified(RARE)),
    in_groups("20 groups, balanced", [5] * 20, sampler=Balanced(np.arange(100) < 25)),
    in_groups("10 groups of 2 to 40 rows", [2, 2, 3, 3, 5, 5, 10, 10, 20, 40]),
    # The command line's exact estimators
    Case("hodges-lehmann, 20 rows", normal, 20, command("hodges_lehmann", 2), 0),
    Case("hodges-lehmann, 2,000 rows", exponential, 2000, command("hodges_lehmann", 2), 0.83917),
    Case("bagged-median, 30 rows", exponential, 30, command("bagged_median"), np.log(2)),
    Case("bagged-median, 2,000 rows", exponential, 2000, command("bagged_median"), np.log(2)),
    Case(
        "bagged-quantile 0.9, 100 rows",
        exponential,
        100,
        command("bagged_quantile", q=0.9),
        np.log(10),
    ),
]


def rows(repeats_scale: float = 1.0) -> Iterator[Promise]:
    """The coverage of each case."""
    repeats = max(round(REPEATS_EACH_ROUND * repeats_scale), 1)
    for case in CASES:
        coverage = case.coverage(repeats, MOST_ROUNDS)
        yield Promise("95% interval of a statistic", case.name, case.target, coverage)
