"""Out-of-bag error against the error on new rows, and robust forests against wild targets."""

import itertools
import statistics
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import bagwood as bw

from . import Promise

SAMPLERS = ["bootstrap", "subsample", bw.samplers.Block(5), bw.samplers.Stationary(5)]
CLASS_SAMPLERS = [*SAMPLERS, "stratified", "balanced"]
TRAINING_ROWS, TEST_ROWS, TREES = 600, 2000, 150


class Sample(NamedTuple):
    X: Any
    y: Any
    weights: Any = None
    groups: Any = None


def plain(n, rng, n_inputs=5):
    X = rng.normal(size=(n, n_inputs))
    return Sample(X, X[:, 0] + rng.normal(size=n))


def survey(n, rng):
    """The noisy half of a population is sampled one in ten, and weighs ten times as much."""
    X, noisy = rng.normal(size=(n, 5)), rng.random(n) < 1 / 11
    X[:, 1] = np.where(noisy, 1, -1) * abs(X[:, 1])
    y = X[:, 0] + rng.normal(size=n) * np.where(noisy, 2, 0.5)
    return Sample(X, y, np.where(noisy, 10.0, 1.0))


def patients(n, rng):
    """Six nearly equal rows for each patient."""
    X, y, *_ = plain(n // 6, rng)
    X, y = (each.repeat(6, axis=0) for each in (X, y))
    jitter = 0.1 * rng.normal(size=X.shape)
    return Sample(X + jitter, y + 0.2 * rng.normal(size=len(y)), groups=np.arange(len(y)) // 6)


def skewed(n, rng):
    X, y, *_ = plain(n, rng)
    return Sample(X, np.exp(y / 2))


CASES = {
    "plain": plain,
    "weights": survey,
    "groups": patients,
    "one input": lambda n, rng: plain(n, rng, 1),
    "two inputs": lambda n, rng: plain(n, rng, 2),
    "skew": skewed,
    "noise": lambda n, rng: Sample(rng.normal(size=(n, 5)), rng.normal(size=n)),
}


def rows(repeats_scale=1.0):
    repeats = range(max(2, round(12 * repeats_scale)))
    for sampler, aggregate, case in itertools.product(
        SAMPLERS, ["mean", "median", "trimmed"], CASES
    ):
        model = bw.RandomForestRegressor(TREES, sampler=sampler, aggregate=aggregate)
        ratio = error_ratio(model, CASES[case], repeats)
        name = f"{case}, {sampler}, {aggregate}"
        yield Promise("Out-of-bag over test error, numbers", name, (0.85, 1.15), ratio)
    for sampler, aggregate in itertools.product(CLASS_SAMPLERS, ["mean", "vote"]):
        model = bw.RandomForestClassifier(TREES, sampler=sampler, aggregate=aggregate)
        for case in (name for name in CASES if name != "skew"):
            ratio = error_ratio(model, as_classes(CASES[case], 0), repeats)
            name = f"{case}, {sampler}, {aggregate}"
            yield Promise("Out-of-bag over test error, classes", name, (0.85, 1.15), ratio)
        for class_weight in None, "balanced":
            # The default number of trees: a few would tie many rare rows at probability 0.
            rare = clone(model).set_params(n_estimators=500, class_weight=class_weight)
            gap = statistics.mean(auc_gap(rare, seed) for seed in repeats)
            name = f"{sampler}, {aggregate}, class_weight={class_weight}"
            yield Promise("Out-of-bag less test AUC, 5% events", name, (-0.03, 0.03), gap)
    for sampler, (aggregate, most), case in itertools.product(
        [*SAMPLERS, "bayesian"], [("median", 1.15), ("trimmed", 1.35)], CASES
    ):
        model = bw.RandomForestRegressor(TREES, sampler=sampler, aggregate=aggregate)
        ratio = statistics.geometric_mean(damage(model, CASES[case], seed) for seed in repeats[::3])
        promise = f"RMSE of the {aggregate} forest with 5% wild targets, over the clean forest's"
        yield Promise(promise, f"{case}, {sampler}", (0, most), ratio)


def as_classes(case, threshold):
    def draw(n, rng):
        sample = case(n, rng)
        return sample._replace(y=sample.y > threshold)

    return draw


def split(case, seed, n=TRAINING_ROWS):
    rng = np.random.default_rng(seed)
    return case(n, rng), case(TEST_ROWS, rng)


def error_ratio(model, case, repeats):
    errors = []
    for seed in repeats:
        training, test = split(case, seed)
        model.set_params(random_state=seed).fit(*training)
        found = bw.summary(model, test.X, test.y, sample_weight=test.weights)
        errors.append([found.oob_error, found.test_error])
    return float(np.divide(*np.mean(errors, axis=0)))


def auc_gap(model, seed):
    training, test = split(as_classes(plain, 2.3), seed, 2000)
    model.set_params(random_state=seed).fit(*training)
    # Each AUC less that of the best score there is, x0, which takes out the luck of the sample.
    out_of_bag, tested = (
        roc_auc_score(rows.y, probabilities[:, 1]) - roc_auc_score(rows.y, rows.X[:, 0])
        for rows, probabilities in [
            (training, model.oob_decision_function_),
            (test, model.predict_proba(test.X)),
        ]
    )
    return out_of_bag - tested


def damage(model, case, seed):
    training, test = split(case, seed)
    spoilt = np.random.default_rng([seed, 1]).permutation(TRAINING_ROWS) < 0.05 * TRAINING_ROWS
    wild = training._replace(y=training.y + 50 * training.y.std() * spoilt)
    clean = bw.RandomForestRegressor(TREES, random_state=seed).fit(*training)
    errors = [
        np.average((each.predict(test.X) - test.y) ** 2, weights=test.weights)
        for each in (model.set_params(random_state=seed).fit(*wild), clean)
    ]
    return float(errors[0] / errors[1]) ** 0.5
