"""Blended forests: out-of-bag loss against test loss, calibration, intervals and plain forests."""

import numpy as np

import bagwood as bw

from ..boosters import loss
from . import Promise
from .out_of_bag import CASES as FOREST_CASES
from .out_of_bag import Sample, as_classes, patients, plain, split


def friedman(n, rng):
    X = rng.random((n, 10))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]
    return Sample(X, (y - 14) / 5 + 0.2 * rng.normal(size=n))


def heavy_tails(n, rng):
    X = rng.normal(size=(n, 5))
    return Sample(X, X[:, 0] + abs(X[:, 1]) - 0.8 + rng.standard_t(3, n))


def noise_by_patient(n, rng):
    """A forest that sees one row of a patient knows the others, but nothing of new patients."""
    X, _, _, groups = patients(n, rng)
    return Sample(X, rng.normal(size=n // 6)[groups], groups=groups)


def noise_with_levels(n, rng):
    """A category of two rows a level, which lets residuals leak most."""
    X = np.column_stack([rng.normal(size=n), rng.integers(50, size=n)]).astype(object)
    X[:, 1] = X[:, 1].astype(str)
    return Sample(X, rng.normal(size=n))


NOISE = {
    "noise": FOREST_CASES["noise"],
    "noise by group": noise_by_patient,
    "noise with levels": noise_with_levels,
}
CASES = FOREST_CASES | NOISE | {"Friedman 1": friedman, "heavy tails": heavy_tails}
TASKS = {
    "Regressor": CASES,
    "Classifier": {name: as_classes(case, 0) for name, case in CASES.items() if name != "skew"}
    | {"5% events": as_classes(plain, 2.3)},
}
REPEATS = {100: 20, 600: 6}  # By the number of training rows.


def rows(repeats_scale=1.0):
    for task, cases in TASKS.items():
        for name, case in cases.items():
            for n, repeats in REPEATS.items():
                seeds = range(max(2, round(repeats * repeats_scale)))
                found = [measure(task, case, seed, n) for seed in seeds]
                mean = {key: np.mean([each[key] for each in found]) for key in found[0]}
                yield from promises(f"{name}, {n} rows, {task}", mean, name in NOISE)


def promises(case, mean, is_noise):
    yield Promise(
        "Blend: out-of-bag over test loss", case, (0.85, 1.15), mean["oob"] / mean["test"]
    )
    yield Promise(
        "Blend: test loss over a forest's", case, (0, 1.02), mean["test"] / mean["forest"]
    )
    if is_noise:
        ratio = mean["oob"] / mean["constant"]
        yield Promise("Blend: out-of-bag loss on noise over a constant's", case, (0.99, 2), ratio)
    if "covered" in mean:
        yield Promise("Blend: a 90% interval covers", case, (0.86, 0.95), mean["covered"])
    else:
        yield Promise(
            "Blend: confidence less accuracy", case, (-0.05, 0.05), mean["overconfidence"]
        )


def measure(task, case, seed, n):
    training, test = split(case, seed, n)
    while task == "Classifier" and training.y.sum() < 2:  # Too rare for this sample.
        training, test = split(case, seed := seed + 1000, n)
    model, forest = (
        getattr(bw, family + task)(random_state=seed, n_jobs=1).fit(*training)
        for family in ("AutoForest", "RandomForest")
    )
    typical = np.average(training.y, weights=training.weights)
    if task == "Regressor":
        low, high = model.predict_interval(test.X).T
        found = {"covered": np.average((low <= test.y) & (test.y <= high), weights=test.weights)}
        oob, outputs, plain = model.oob_prediction_, model.predict(test.X), forest.predict(test.X)
    else:
        oob, outputs = model.oob_decision_function_, model.predict_proba(test.X)
        plain, typical = forest.predict_proba(test.X), [1 - typical, typical]
        gaps = outputs.max(axis=1) - (outputs.argmax(axis=1) == test.y)
        found = {"overconfidence": np.average(gaps, weights=test.weights)}
    return found | {
        "oob": loss(oob, training.y, training.weights),
        "constant": loss(np.broadcast_to(typical, oob.shape), training.y, training.weights),
        "test": loss(outputs, test.y, test.weights),
        "forest": loss(plain, test.y, test.weights),
    }
