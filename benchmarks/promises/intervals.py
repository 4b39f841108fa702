"""How often 90% intervals, and bands from the 5% to the 95% quantile, hold new targets."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import bagwood as bw

from . import Promise

N_NEW = 500
N_TREES = 100
TARGETS = {"90% interval": (0.86, 0.95), "5% to 95% band": (0.85, 0.94)}


class Data(NamedTuple):
    X: Any
    y: Any
    weights: Any = None
    groups: Any = None


# A case draws n rows: to train on or, if they are new, from the population that weights stand for.


def steep(rng, n, new):
    X = rng.random((n, 10))
    return Data(X, 30 * X[:, 0] + rng.normal(size=n))


def one_input(rng, n, new):
    X = rng.random((n, 1))
    return Data(X, 5 * X[:, 0] + (0.2 + X[:, 0]) * rng.normal(size=n))


def two_inputs(rng, n, new):
    X = rng.normal(size=(n, 2))
    return Data(X, X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(size=n))


def skew(rng, n, new):
    X = rng.normal(size=(n, 4))
    return Data(X, np.exp(0.7 * X[:, 0] + 0.8 * rng.normal(size=n)))


def counts(rng, n, new):
    X = rng.normal(size=(n, 4))
    return Data(X, rng.poisson(rng.gamma(2, np.exp(0.5 + X[:, 0]) / 2)))


def tied_inputs(rng, n, new):
    X = rng.integers(0, 3, (n, 2))
    return Data(X, X[:, 0] + rng.normal(size=n))


def ratings(rng, n, new):
    X, y, *_ = tied_inputs(rng, n, new)
    return Data(X, (2 + y).round().clip(1, 5))


def noise(rng, n, new):
    return Data(rng.normal(size=(n, 7)), rng.normal(size=n))


def survey(rng, n, new):
    """The noisy half of a population is sampled 1 in 20, at weight 20."""
    is_noisy = rng.random(n) < (1 / 2 if new else 1 / 21)
    X = np.column_stack([is_noisy, rng.normal(size=(n, 4))])
    y = 2 * X[:, 1] + np.where(is_noisy, 4, 0.5) * rng.normal(size=n)
    return Data(X, y, np.where(is_noisy, 20.0, 1.0))


def groups(rng, n, new):
    """Ten visits of each patient, whom the inputs give away. New rows are of new patients."""
    patient = np.arange(n) // (1 if new else 10)
    X = rng.normal(size=(n, 4))[patient] + 0.1 * rng.normal(size=(n, 4))
    y = X[:, 0] + rng.normal(size=n)[patient] + 0.4 * rng.normal(size=n)
    return Data(X, y, groups=patient)


def several_targets(rng, n, new):
    X, y, *_ = skew(rng, n, new)
    return Data(X, np.column_stack([y, 100 * X[:, 1] + 50 * rng.normal(size=n)]))


CASES = {
    "a steep input among ten": (steep, 500),
    "one input": (one_input, 300),
    "two inputs": (two_inputs, 300),
    "skew": (skew, 400),
    "counts": (counts, 400),
    "tied inputs": (tied_inputs, 300),
    "tied inputs and targets": (ratings, 300),
    "pure noise": (noise, 300),
    "survey weights": (survey, 1000),
    "groups": (groups, 400),
    "40 rows": (two_inputs, 40),
    "several targets": (several_targets, 300),
}
UNSTEADY = {"40 rows", "groups", "survey weights"}  # Few independent rows decide the width.
WHOLE_NUMBERS = {"counts", "tied inputs and targets"}  # A bound on a tie covers all of it.


def forest(**settings):
    return lambda data: bw.RandomForestRegressor(**{"n_estimators": N_TREES} | settings)


def by_strata(sampler):
    return lambda data: forest(sampler=sampler(data.X[:, -1] > 0.5))(data)


MODELS = {
    "bootstrap": forest(),
    "subsample": forest(sampler="subsample"),
    "stratified": by_strata(bw.samplers.Stratified),
    "balanced": by_strata(bw.samplers.Balanced),
    "block": forest(sampler=bw.samplers.Block(2)),
    "stationary": forest(sampler=bw.samplers.Stationary(2)),
    "bayesian": forest(sampler="bayesian"),
    "median": forest(aggregate="median"),
    "trimmed": forest(aggregate="trimmed"),
    "10 trees": forest(n_estimators=10),
    "extra trees": lambda data: bw.ExtraTreesRegressor(N_TREES),
    "bagged lines": lambda data: bw.BaggingRegressor(LinearRegression(), 20),
    "bagged neighbours": lambda data: bw.BaggingRegressor(KNeighborsRegressor(), 20),
}
WITHOUT_INTERVALS = {"bayesian", "extra trees"}  # They leave no row out.


def simulate(case: str, model_name: str, repeats: int) -> dict[str, tuple[Any, Any]]:
    """For intervals and for bands: the new rows' first input, and whether each row was covered."""
    (draw, n), found = CASES[case], {}
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        data, new = draw(rng, n, False), draw(rng, N_NEW, True)
        model = MODELS[model_name](data).set_params(random_state=seed, n_jobs=1)
        has_quantiles = hasattr(model, "quantiles") and data.y.ndim == 1
        model.set_params(**{"quantiles": True} if has_quantiles else {})
        model.fit(data.X, data.y, sample_weight=data.weights, groups=data.groups)
        bounds = {}
        if model_name not in WITHOUT_INTERVALS:
            bounds["90% interval"] = model.predict_interval(new.X, 0.9)
        if has_quantiles:
            bounds["5% to 95% band"] = model.predict_quantiles(new.X, [0.05, 0.95])
        for name, ends in bounds.items():
            covered = (ends[..., 0] <= new.y) & (new.y <= ends[..., 1])
            found.setdefault(name, []).append((new.X[:, 0], covered))
    return {
        name: tuple(map(np.concatenate, zip(*runs, strict=True))) for name, runs in found.items()
    }


def promises(case: str, model_name: str, repeats: int) -> Iterator[Promise]:
    label = f"{case}; {model_name}"
    for name, (first_input, covered) in simulate(case, model_name, repeats).items():
        least, most = TARGETS[name]
        target = least, 1.0 if case in WHOLE_NUMBERS else most
        shares = np.atleast_1d(covered.mean(axis=0))
        yield Promise(f"{name} covers", label, target, shares[np.abs(shares - 0.9).argmax()])
        if case == "a steep input among ten" and name == "90% interval":
            tenths = np.array_split(covered[first_input.argsort()], 10)
            yield Promise(
                f"{name} covers in its worst tenth", label, (0.8, 1), min(map(np.mean, tenths))
            )


def rows(repeats_scale: float = 1.0) -> Iterator[Promise]:
    """Every case under every sampler, aggregator and kind of member."""
    for case in CASES:
        repeats = 24 if case in UNSTEADY else 8
        for model_name in MODELS:
            yield from promises(case, model_name, max(1, round(repeats * repeats_scale)))
