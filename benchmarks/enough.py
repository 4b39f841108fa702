"""What ``n_estimators="auto"`` chooses, and its test loss beside that of 4,000 trees. 3 minutes.

The loss is the mean squared error or the Brier score. Public sets are cut to 4,000 rows.
"""

import statistics
import time

import numpy as np
from sklearn.base import clone, is_classifier

import bagwood as bw

from .datasets import REGRESSION, split
from .timing import print_table

MANY, MOST_ROWS, N_SEEDS = 4000, 4000, 5
SETS = """abalone adult banana boston_housing breast_cancer california_housing dna german_credit
glass letter ozone servo shuttle sonar soybean vowel""".split()  # noqa: SIM905


def public(name):
    X, X_test, y, y_test = (part[:MOST_ROWS] for part in split(name))
    forest = bw.RandomForestRegressor() if name in REGRESSION else bw.RandomForestClassifier()
    return forest, X, y, X_test, y_test, {}


def simulated():
    rng, n = np.random.default_rng(0), 500
    X, noise = rng.normal(size=(n + 4000, 6)), rng.normal(size=n + 4000)
    y, groups = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + noise, np.arange(len(X)) // 10
    numbers, classes = bw.RandomForestRegressor, bw.RandomForestClassifier

    def case(forest, target, inputs=X, n_rows=n, **extras):
        return forest, inputs[:n_rows], target[:n_rows], inputs[n:], target[n:], extras

    yield "20 rows", case(numbers(), y, n_rows=20)
    yield "One input", case(numbers(), y, X[:, :1])
    yield "Pure noise", case(numbers(), noise)
    yield "Separable classes", case(classes(), noise > 0, X + 5 * (noise > 0)[:, None])
    yield "3% events", case(classes(), y > 4.4)
    yield "Vote", case(classes(aggregate="vote", min_samples_leaf=5), y > 0)
    yield "Median", case(numbers(aggregate="median"), y)
    yield "Trimmed mean", case(numbers(aggregate="trimmed"), y)
    yield "Two targets", case(numbers(), np.c_[y, X[:, 2] + noise])
    yield "Weights", case(numbers(), y, sample_weight=rng.lognormal(size=n))
    by_group = X[groups] + X / 10
    yield "Groups", case(numbers(), by_group[:, 0] + noise[groups], by_group, groups=groups[:n])


def loss(model, X, y):
    if not is_classifier(model):
        return np.mean((model.predict(X) - np.asarray(y)) ** 2)
    return np.mean((model.predict_proba(X) - (np.asarray(y)[:, None] == model.classes_)) ** 2)


def compare(forest, X, y, X_test, y_test, extras):
    def fit(count, seed):
        model = clone(forest).set_params(n_estimators=count, random_state=seed, n_jobs=1)
        started = time.process_time()
        return model.fit(X, y, **extras), time.process_time() - started

    least = loss(fit(MANY, N_SEEDS)[0], X_test, y_test)
    autos = [fit("auto", seed) for seed in range(N_SEEDS)]
    counts = [len(model) for model, _ in autos]
    reached = statistics.mean(loss(model, X_test, y_test) for model, _ in autos)
    seconds = sum(fit(count, seed)[1] for seed, count in enumerate(counts))
    slowdown = sum(seconds for _, seconds in autos) / seconds
    return f"{min(counts)} to {max(counts)}", least, f"{reached / least - 1:+.2%}", slowdown


def main():
    header = ["Data", "Trees", f"Loss of {MANY:,}", "Auto's, over that", "Time over a given count"]
    print_table(header, ([name, *compare(*case)] for name, case in simulated()))
    print_table(header, ([name, *compare(*public(name))] for name in SETS))


if __name__ == "__main__":
    main()
