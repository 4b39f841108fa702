"""``predict_std`` over the true spread of the predictions, across simulated training sets.

Both are averaged over 100 new rows. A forest has its default 500 trees, or 1,000 for 2,000 rows,
which is little more than the fewest that it accepts.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.base import clone

import bagwood as bw

from . import Promise
from .intervals import Data, noise, one_input, skew, two_inputs

N_NEW = 100
TARGET = (0.8, 1.35)


def friedman(rng, n, new):
    X = rng.random((n, 10))
    mean = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return Data(X, mean + 10 * X[:, 3] + 5 * X[:, 4] + rng.normal(size=n))


def wide(rng, n, new):
    X = rng.normal(size=(n, 40))
    return Data(X, X[:, 0] + X[:, 1] + rng.normal(size=n) > 0)


def classes(rng, n, new):
    X, y, *_ = friedman(rng, n, new)
    return Data(X, y > 14)


def rare_class(rng, n, new):
    X = rng.normal(size=(n, 5))
    return Data(X, X[:, 0] + rng.normal(size=n) > 2.2)


def weights(rng, n, new):
    return friedman(rng, n, new)._replace(weights=rng.lognormal(size=n))


def groups(rng, n, new):
    """Five rows to a group, which shares most of their inputs and of their noise."""
    X, y, *_ = friedman(rng, n, new)
    group = np.arange(n) // (1 if new else 5)
    X, y = X[group] + rng.normal(0, 0.05, X.shape), y[group] + rng.normal(0, 0.5, n)
    return Data(X, y, groups=group)


NUMBERS, CLASSES = bw.RandomForestRegressor, bw.RandomForestClassifier
CASES = {
    "Friedman 1": (friedman, NUMBERS()),
    "one input": (one_input, NUMBERS()),
    "two inputs": (two_inputs, NUMBERS()),
    "skew": (skew, NUMBERS()),
    "pure noise": (noise, NUMBERS()),
    "weights": (weights, NUMBERS()),
    "groups": (groups, NUMBERS()),
    "classes": (classes, CLASSES()),
    "6% events": (rare_class, CLASSES()),
    "6% events, class weights": (rare_class, CLASSES(class_weight="balanced")),
    "6% events, balanced bags": (rare_class, CLASSES(sampler="balanced")),
    "40 inputs": (wide, CLASSES()),
}
ON_SMALL_TABLES = {
    "half subsamples": (friedman, NUMBERS(sampler="subsample", max_samples=0.5)),
    "small bags": (friedman, NUMBERS(max_samples=0.3)),
    "bagged trees": (friedman, bw.BaggingRegressor()),
    "extra trees": (friedman, bw.ExtraTreesRegressor(bootstrap=True)),
}


def ratio(case, model, n_rows, n_members, n_sets):
    new = case(np.random.default_rng(n_sets), N_NEW, True).X
    predictions, errors = [], []
    for seed in range(n_sets):
        fitted = clone(model).set_params(n_estimators=n_members, random_state=seed)
        fitted.set_params(oob_score=False, n_jobs=1)
        fitted.fit(*case(np.random.default_rng(seed), n_rows, False))
        predictions.append(getattr(fitted, "predict_proba", fitted.predict)(new))
        errors.append(fitted.predict_std(new))
    return np.mean(errors) / np.std(predictions, axis=0, ddof=1).mean()


def rows() -> Iterator[Promise]:
    promise = "predict_std over the true spread"
    sizes = (200, 500, 40, CASES | ON_SMALL_TABLES), (2000, 1000, 15, CASES)
    for n_rows, n_members, n_sets, cases in sizes:
        for name, (case, model) in cases.items():
            found = ratio(case, model, n_rows, n_members, 200 if name == "Friedman 1" else n_sets)
            yield Promise(promise, f"{name}, {n_rows:,} rows", TARGET, found)
