"""False alarms and power of ``oob_importance``, for each kind of model on each kind of table.

A false alarm is a noise input with a p-value under 0.05. Power is the share of real inputs that
have one. Each model meets every table that suits it, and a row pools one model or one table.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import bagwood as bw

from . import Promise

N = 400
TREES = 100


class Sample(NamedTuple):
    """A table whose first ``n_real`` inputs, or groups of inputs, bear on the target."""

    X: Any
    y: np.ndarray
    n_real: int = 0
    sample_weight: np.ndarray | None = None
    groups: np.ndarray | None = None
    feature_groups: dict[str, list[int]] | None = None


def noise(rng, n_inputs=7, n=N):
    return Sample(rng.normal(size=(n, n_inputs)), rng.normal(size=n))


def correlated_noise(rng, n=N):
    X = 0.9**0.5 * rng.normal(size=(n, 1)) + 0.1**0.5 * rng.normal(size=(n, 7))
    return Sample(X, rng.normal(size=n))


def linear(rng, n_inputs=6):
    X = rng.normal(size=(N, n_inputs))
    return Sample(X, X[:, 0] + rng.normal(size=N), 1)


def friedman(rng):
    X = rng.random((N, 10))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]
    return Sample(X, y + rng.normal(size=N), 5)


def skewed(rng):
    X = rng.lognormal(size=(N, 6))
    return Sample(X, 2 * np.log(X[:, 0]) + rng.lognormal(size=N), 1)


def weighted(rng):
    sample = linear(rng)
    return sample._replace(sample_weight=np.where(sample.X[:, 1] > 0.8, 10.0, 1.0))


def grouped(rng):
    """Fifty patients: half the noise inputs, and half of the target's noise, are the patient's."""
    sample, groups = linear(rng), np.arange(N) // 8
    sample.X[:, 3:] = rng.normal(size=(50, 3))[groups]
    return sample._replace(y=sample.y + rng.normal(size=50)[groups], groups=groups)


def identifiers(rng):
    """Sixteen patients whose errors differ. Two inputs name the patient and the row."""
    sample, groups = linear(rng, 2), np.arange(N) // 25
    X = pd.DataFrame(sample.X, columns=["real", "noise"])
    X["patient"], X["row"] = pd.Categorical(groups), pd.Categorical(rng.permutation(N))
    return Sample(X, sample.y + rng.normal(size=16)[groups], 1, groups=groups)


def few_groups(rng):
    groups = np.arange(N) // 50
    X = rng.normal(size=(8, 4))[groups] + rng.normal(size=(N, 4)) / 3
    return Sample(X, rng.normal(size=8)[groups] + rng.normal(size=N) / 3, groups=groups)


def inputs_in_groups(rng):
    return linear(rng, 9)._replace(feature_groups={"a": [0, 1], "b": [2, 3, 4], "c": [5, 6]})


def two_classes(rng):
    sample = linear(rng)
    return sample._replace(y=sample.y > 0)


def five_classes(rng):
    sample = linear(rng)
    return sample._replace(y=np.digitize(sample.y, [-1.2, -0.4, 0.4, 1.2]))


def rare_class(rng):
    X = rng.normal(size=(2 * N, 6))
    return Sample(X, X[:, 0] + rng.normal(size=2 * N) / 2 > 1.8, 1)


def rare_noise(rng):
    return correlated_noise(rng)._replace(y=rng.permutation(N) < 12)


def correlated_beside_signal(rng, n=N):
    X = np.c_[rng.normal(size=n), correlated_noise(rng, n).X]
    return Sample(X, X[:, 0] + rng.normal(size=n), 1)


def correlated_beside_rare_class(rng, n=N):
    sample = correlated_beside_signal(rng, n)
    return sample._replace(y=sample.y > 2.2)


def skewed_noise(rng):
    return correlated_noise(rng)._replace(y=rng.lognormal(size=N))


def time_series(rng):
    """Inputs and errors that each keep 0.8 of their last value."""
    series = rng.normal(size=(3 * N, 6))
    for t in range(1, len(series)):
        series[t] += 0.8 * series[t - 1]
    return Sample(series[:, :5], series[:, 0] + series[:, 5], 1)


def wild_targets(rng):
    sample = linear(rng)
    return sample._replace(y=sample.y + 70 * (rng.random(N) < 0.05))


TABLES: dict[str, Callable[[Any], Sample]] = {
    "noise": noise,
    "correlated noise": correlated_noise,
    "correlated noise and a signal": correlated_beside_signal,
    "skewed noise": skewed_noise,
    "one input": lambda rng: noise(rng, 1),
    "two inputs": lambda rng: linear(rng, 2),
    "Friedman 1": friedman,
    "skew": skewed,
    "weights": weighted,
    "groups": grouped,
    "eight groups": few_groups,
    "feature groups": inputs_in_groups,
    "two classes": two_classes,
    "five classes": five_classes,
    "a rare class": rare_class,
    "a rare class of noise": rare_noise,
    "correlated noise and a rare class": correlated_beside_rare_class,
}
LONG = "correlated noise and a rare class in 4,000 rows"
SMALL = {
    "noise in 100 rows": lambda rng: noise(rng, n=100),
    "correlated noise in 100 rows": lambda rng: correlated_noise(rng, 100),
    "correlated noise and a signal in 100 rows": lambda rng: correlated_beside_signal(rng, 100),
    "correlated noise and a rare class in 100 rows": lambda rng: correlated_beside_rare_class(
        rng, 100
    ),
}
SPECIAL_TABLES = {
    **SMALL,
    "identifiers": identifiers,
    "time series": time_series,
    "wild targets": wild_targets,
    LONG: lambda rng: correlated_beside_rare_class(rng, 4000),
}
CLASSES = [
    "two classes",
    "five classes",
    "a rare class",
    "a rare class of noise",
    "correlated noise and a rare class",
    "correlated noise and a rare class in 100 rows",
    LONG,
]
LARGER_CLASSES = [name for name in CLASSES if name not in SMALL]
NUMBERS = [name for name in TABLES if name not in CLASSES]
UNWEIGHTED = [name for name in TABLES if name not in ("weights", "groups", "eight groups")]


def forest(**options):
    kinds = bw.RandomForestRegressor, bw.RandomForestClassifier
    return [kind(**{"n_estimators": TREES} | options) for kind in kinds]


def bagged(regressor, classifier):
    return bw.BaggingRegressor(regressor, 10), bw.BaggingClassifier(classifier, 10)


WEIGHTED = None, bw.RandomForestClassifier(TREES, class_weight="balanced")
BLENDED = bw.AutoForestRegressor(), bw.AutoForestClassifier()
IN_TIME = ["time series", "noise", "correlated noise", "two inputs", "two classes"]

# A regressor and a classifier, the tables that they meet, and how many times.
MODELS = {
    "default forest": (forest(n_estimators=500), [*TABLES], 20),
    "blended forest": (BLENDED, [*TABLES, "identifiers", LONG], 20),
    "blended forest on 100 rows": (BLENDED, [*SMALL], 40),
    "10 trees": (forest(n_estimators=10), [*TABLES, LONG], 40),
    "leaves of 20": (forest(min_samples_leaf=20), [*TABLES], 16),
    "subsample": (forest(sampler="subsample"), [*TABLES], 16),
    "stratified": (forest(sampler="stratified"), LARGER_CLASSES, 24),
    "balanced": (forest(sampler="balanced"), LARGER_CLASSES, 24),
    "class weights": (WEIGHTED, LARGER_CLASSES, 24),
    "block": (forest(sampler=bw.samplers.Block(20)), IN_TIME, 24),
    "stationary": (forest(sampler=bw.samplers.Stationary(20)), IN_TIME, 24),
    "vote": (forest(aggregate="vote"), LARGER_CLASSES, 24),
    "median": (forest(aggregate="median"), ["wild targets", *NUMBERS], 10),
    "trimmed": (forest(aggregate="trimmed"), ["wild targets", *NUMBERS], 10),
    "bagged linear models": (bagged(Ridge(), LogisticRegression()), [*TABLES], 6),
    "bagged neighbours": (bagged(KNeighborsRegressor(), KNeighborsClassifier()), UNWEIGHTED, 4),
}
# Too few members or rows, or no member that can follow Friedman's curves: power is not promised.
WEAK = "10 trees", "blended forest on 100 rows", "bagged linear models", "bagged neighbours"


def simulate(model: str, table: str, repeats: int) -> Iterator[tuple[Any, int]]:
    """Each repeat's importance, and the number of real inputs."""
    estimator = MODELS[model][0][table in CLASSES]
    rng = np.random.default_rng(zlib.crc32(f"{model} on {table}".encode()))
    for seed in range(repeats):
        X, y, n_real, weights, groups, feature_groups = (TABLES | SPECIAL_TABLES)[table](rng)
        estimator.set_params(random_state=seed, n_jobs=1)
        estimator.fit(X, y, sample_weight=weights, groups=groups)
        yield bw.oob_importance(estimator, X, y, feature_groups=feature_groups), n_real


def rows(repeats_scale: float = 1.0) -> Iterator[Promise]:
    """The promises, each with the share measured."""
    alarms, power, named = defaultdict(list), defaultdict(list), []
    for model, (_, tables, repeats) in MODELS.items():
        for table in tables:
            for found, n_real in simulate(model, table, max(1, round(repeats * repeats_scale))):
                passed = (found.p_value < 0.05).tolist()
                named.append(found.significant[n_real:].any())
                for case in model, table:
                    alarms[case] += passed[n_real:]
                if model not in WEAK and n_real:
                    power[model] += passed[:n_real]
                if model in ("default forest", "blended forest") and table == "Friedman 1":
                    power[f"{model} on {table}"] += passed[:n_real]
    for case, passed in alarms.items():
        yield Promise("noise has p < 0.05", case, (0, 0.08), float(np.mean(passed)))
    yield Promise("any noise is significant", "all cases", (0, 0.05), float(np.mean(named)))
    for case, passed in power.items():
        least = 0.95 if case.endswith("Friedman 1") else 0.8
        yield Promise("a real input has p < 0.05", case, (least, 1), float(np.mean(passed)))
