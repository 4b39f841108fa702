"""What criteria and monotonic constraints cost, on one thread. About a minute.

- The Poisson criterion's time over squared error's, on the same counts.
- Absolute error beside scikit-learn's, with the same options, and its time at ten times the rows.
- A constrained forest's time and test error over a free one's. All the constraints are true.

python -m benchmarks.criteria

For a processor without AVX-512, put NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES= in front.
"""

import time
from functools import partial

import numpy as np
import sklearn.ensemble
import sklearn.tree
from sklearn.datasets import make_friedman1

import bagwood as bw

from .timing import print_table, race

MODELS = {
    "forest": partial(bw.RandomForestRegressor, 10, n_jobs=1),
    "forest, min_samples_leaf=5": partial(
        bw.RandomForestRegressor, 10, min_samples_leaf=5, n_jobs=1
    ),
    "extra trees": partial(bw.ExtraTreesRegressor, 10, n_jobs=1),
    "single tree": bw.DecisionTreeRegressor,
}


def poisson(n_rows=20_000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 12))
    rates = np.exp(0.5 * (np.sin(X[:, 0]) + X[:, 1] * X[:, 2].clip(-1, 1) + X[:, 3]))
    for mean in 0.2, 2, 50:
        y = rng.poisson(mean * rates / rates.mean())
        for name, model in MODELS.items():
            fits = {
                criterion: partial(model(criterion=criterion, random_state=0).fit, X, y)
                for criterion in ("squared_error", "poisson")
            }
            squares, deviance = race(fits, 9).values()
            yield name, f"{np.mean(y == 0):.0%}", squares, deviance, deviance / squares


def friedman(n_rows):
    """Ten inputs. The target rises with the fourth and fifth, and the last five are noise."""
    return make_friedman1(n_rows, noise=2, random_state=0)


def absolute_error(n_rows=20_000):
    X, y = friedman(n_rows)
    few = {"n_estimators": 2, "max_features": 3, "n_jobs": 1, "oob_score": False}
    for name, peer, options in (
        ("DecisionTreeRegressor", sklearn.tree, {}),
        ("RandomForestRegressor", sklearn.ensemble, few),
        ("ExtraTreesRegressor", sklearn.ensemble, few),
    ):
        options = options | {"criterion": "absolute_error", "random_state": 0}
        fits = {each: partial(getattr(each, name)(**options).fit, X, y) for each in (bw, peer)}
        ours, theirs = race(fits, clock=time.process_time).values()
        yield name, ours, theirs, theirs / ours


def absolute_error_growth(n_rows=10_000):
    X, y = friedman(10 * n_rows)
    noise = np.random.default_rng(0).normal(size=len(y))
    cases = {
        "Friedman 1": (y, None),
        "Noise": (noise, None),
        "95% zeros": (y * (noise > 1.645), None),
        "Light rows at the median": (y, (y - np.median(y)) ** 4),
    }
    fit = bw.DecisionTreeRegressor(criterion="absolute_error", max_features=3, random_state=0).fit
    for name, (target, weights) in cases.items():
        fits = {
            n: partial(fit, X[:n], target[:n], None if weights is None else weights[:n])
            for n in (n_rows, 10 * n_rows)
        }
        small, large = race(fits, 1, clock=time.process_time).values()
        yield name, small, large, large / small, 10 * (np.log(10 * n_rows) / np.log(n_rows)) ** 2


def constraints(n_rows=20_000):
    Z = np.random.default_rng(0).normal(size=(2 * n_rows, 5))
    linear = Z[:, :4].copy(), Z @ [1, 1, 0.5, 0.2, 1]
    for data, (X, y), directions in (
        ("Friedman 1, 2 of 10 inputs", friedman(2 * n_rows), {3: 1, 4: 1}),
        ("Linear, the weaker 2 of 4", linear, {2: 1, 3: 1}),
        ("Linear, all 4", linear, [1] * 4),
    ):
        for kind in bw.RandomForestRegressor, bw.ExtraTreesRegressor, bw.RandomForestClassifier:
            has_classes = kind is bw.RandomForestClassifier
            target = y > np.median(y) if has_classes else y
            models = [
                kind(12, monotonic_cst=c, n_jobs=1, random_state=0) for c in (None, directions)
            ]
            fits = {model: partial(model.fit, X[:n_rows], target[:n_rows]) for model in models}
            free, constrained = race(fits, 5, clock=time.process_time).values()
            predicted = (
                model.predict_proba(X[n_rows:])[:, 1] if has_classes else model.predict(X[n_rows:])
                for model in models
            )
            errors = [np.mean((each - target[n_rows:]) ** 2) for each in predicted]
            yield data, kind.__name__, free, constrained / free, errors[1] / errors[0]


if __name__ == "__main__":
    print_table(["Model", "Zeros", "Squared error, s", "Poisson, s", "Ratio"], poisson())
    print_table(["Absolute error", "bagwood, s", "scikit-learn, s", "Speed-up"], absolute_error())
    header = ["Target", "10,000 rows, s", "100,000 rows, s", "Ratio", "n log² n"]
    print_table(header, absolute_error_growth())
    print_table(["Constrained", "Model", "Free, s", "Time ratio", "Error ratio"], constraints())
