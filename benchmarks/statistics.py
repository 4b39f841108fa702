"""Bagged statistics beside SciPy and NumPy: python -m benchmarks.statistics [section ...]."""

import sys
import timeit
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import stats

import bagwood as bw
from bagwood.stats import beta_weights

from .timing import print_table, race

RNG = np.random.default_rng(0)
SHAPES = {
    "normal": RNG.standard_normal,
    "Cauchy": RNG.standard_cauchy,
    "lognormal": lambda n: RNG.lognormal(0, 2, n),
    "whole numbers to 1,000": lambda n: RNG.integers(0, 1000, n).astype(float),
    "70% zeros": lambda n: RNG.exponential(size=n) * (RNG.random(n) < 0.3),
    "normal, and 1e300": lambda n: np.append(RNG.standard_normal(n - 1), 1e300),
}


def bagwood_interval(x, statistic, n_resamples, method="BCa", **options):
    return bw.bag(x, statistic, n_resamples=n_resamples, **options).interval(method=method)


def scipy_interval(x, statistic, n_resamples, batch, method="BCa"):
    return stats.bootstrap((x,), statistic, n_resamples=n_resamples, batch=batch, method=method)


def best_batch(x, statistic):
    """The batch size at which SciPy resamples fastest."""
    count = min(10_000, 10**7 // len(x))
    sizes = {min(max(2**power // len(x), 1), count) for power in (14, 16, 18, 20, 23)}
    runs = {b: partial(scipy_interval, x, statistic, count, b, "percentile") for b in sizes}
    seconds = race(runs, repeats=1, warm_up=False)
    return min(seconds, key=seconds.get)


def peak_megabytes(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def plain_mean(x):
    """A function with no `axis`, which both libraries must call once for each resample."""
    return x.mean()


def bootstrap():
    """10,000 resamples of 10,000 values, with a BCa interval."""
    x = RNG.standard_normal(10_000)
    cases = {
        '"mean"': ("mean", np.mean),
        '"median"': ("median", np.median),
        "np.mean": (np.mean, np.mean),
        "a plain function": (plain_mean, plain_mean),
    }
    yield "statistic", "SciPy ms", "bagwood ms", "ratio", "ratio on one thread", "bagwood MB"
    for name, (ours, theirs) in cases.items():
        run = partial(bagwood_interval, x, ours, 10_000)
        peer = partial(scipy_interval, x, theirs, 10_000, best_batch(x, theirs))
        memory = (run(), peak_megabytes(run))[1]
        s = race({"peer": peer, "all": run, "one": partial(run, n_jobs=1)}, warm_up=False)
        ratios = s["peer"] / s["all"], s["peer"] / s["one"]
        yield name, 1e3 * s["peer"], 1e3 * s["all"], *ratios, memory


def quantiles():
    """The Harrell-Davis quantile of a million values, beside the faster of SciPy's two."""
    yield "data", "q", "SciPy ms", "bagwood ms", "ratio", "difference"
    for name, q in (
        ("normal", 0.5),
        ("normal", 0.3),
        ("lognormal", 0.99),
        ("normal, and 1e300", 0.9),
    ):
        x = SHAPES[name](10**6)
        runs = {
            "ours": partial(bw.bagged_quantile, x, q),
            "quantile": partial(stats.quantile, x, q, method="harrell-davis"),
            "hdquantiles": partial(stats.mstats.hdquantiles, x, [q]),
        }
        seconds = race(runs, 5)
        ours, peer = seconds.pop("ours"), min(seconds.values())
        difference = abs(runs["ours"]() - runs["hdquantiles"]()[0])
        yield name, q, 1e3 * peer, 1e3 * ours, peer / ours, f"{difference:.0e}"


def bragged_means():
    """The bragged mean of a million values, in times that np.sort takes on them."""
    sizes = range(2, 11)
    yield "data", "np.sort ms", *(f"m = {m}" for m in sizes)
    for name, draw in SHAPES.items():
        x = draw(10**6)
        s = race({0: partial(np.sort, x)} | {m: partial(bw.bragged_mean, x, m) for m in sizes})
        yield name, 1e3 * s[0], *(round(s[m] / s[0]) for m in sizes)


def without_cached_weights(run):
    beta_weights._cached_window.cache_clear()
    return run()


def small_samples():
    """The exact estimates of 100 values, in calls of np.median."""
    x = RNG.standard_normal(100)
    calls = {
        "bagged_median(x)": partial(bw.bagged_median, x),
        "bagged_median(x, 2)": partial(bw.bagged_median, x, 2),
        "bagged_order_statistic(x, 2, 2)": partial(bw.bagged_order_statistic, x, 2, 2),
        "bagged_quantile(x, 0.3, 2)": partial(bw.bagged_quantile, x, 0.3, 2),
        "bragged_mean(x, 1)": partial(bw.bragged_mean, x, 1),
        "bragged_mean(x, 2)": partial(bw.bragged_mean, x, 2),
        "hodges_lehmann(x)": partial(bw.hodges_lehmann, x),
    }
    yield "call", "µs", "calls of np.median", "the same, first call at this n and m"
    for name, run in calls.items():
        runs = partial(np.median, x), run, partial(without_cached_weights, run)
        s = race({i: partial(timeit.timeit, f, number=1000) for i, f in enumerate(runs)}, 5)
        yield f"`{name}`", 1e3 * s[1], s[1] / s[0], s[2] / s[0]


def pairwise_median(x):
    """Hodges-Lehmann as NumPy users write it."""
    x = np.asarray(x)
    first, second = np.triu_indices(len(x), 1)
    return np.median(x[first] + x[second]) / 2


def interfaces():
    """The peer's time over bagwood's, through NumPy / pandas / Polars."""
    sizes = {100: 1000, 10_000: 500, 1_000_000: 10}  # and the resamples for each

    def exact(ours, q):
        return lambda x, count: (
            partial(ours, x),
            partial(stats.mstats.hdquantiles, np.asarray(x), [q]),
        )

    def simulated(ours, theirs):
        def pair(x, count):
            method = "BCa" if len(x) <= 1000 else "percentile"  # SciPy's BCa is quadratic
            batch = max(2**16 // len(x), 1)
            return (
                partial(bagwood_interval, x, ours, count, method),
                partial(scipy_interval, np.asarray(x), theirs, count, batch, method),
            )

        return pair

    jobs = {
        "bagged_median": exact(bw.bagged_median, 0.5),
        "bagged_median, m = 21": exact(partial(bw.bagged_median, m=21), 0.5),
        "bagged_quantile": exact(partial(bw.bagged_quantile, q=0.9), 0.9),
        "bagged_order_statistic": exact(partial(bw.bagged_order_statistic, k=9, m=9), 0.9),
        "hodges_lehmann (the peer gets 3,000 values at most)": lambda x, count: (
            (partial(bw.hodges_lehmann, x), partial(pairwise_median, x[:3000]))
            if len(x) <= 10_000
            else None
        ),
        'bag "mean"': simulated("mean", np.mean),
        'bag "median"': simulated("median", np.median),
        'bag "std"': simulated("std", np.std),
        'bag "mad"': simulated("mad", stats.median_abs_deviation),
        'bag "trimmed_mean"': simulated(
            "trimmed_mean", partial(stats.trim_mean, proportiontocut=0.2)
        ),
        "bag np.mean": simulated(np.mean, np.mean),
        "bag, a plain function": simulated(plain_mean, plain_mean),
    }
    yield "job", *(f"{n:,} values" for n in sizes)
    for name, job in jobs.items():
        yield name, *(interface_ratios(job, RNG.standard_normal(n), b) for n, b in sizes.items())


def interface_ratios(job, x, count):
    if job(x, count) is None:
        return "no peer"
    runs = [
        job(x, count)[1],
        *(job(kind(x), count)[0] for kind in (np.array, pd.Series, pl.Series)),
    ]
    peer, *ours = race(dict(enumerate(runs)), 21 if len(x) <= 100 else 3).values()
    return " / ".join(f"{peer / seconds:.1f}" for seconds in ours)


SECTIONS = bootstrap, quantiles, bragged_means, small_samples, interfaces

if __name__ == "__main__":
    np.seterr(over="ignore")  # hdquantiles squares the outlier, for a variance that it discards
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(section.__doc__, end="\n\n")
            rows = section()
            print_table(next(rows), rows)
