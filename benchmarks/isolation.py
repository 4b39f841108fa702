"""The isolation forest beside scikit-learn's, at the defaults and on one thread. Three minutes.

python -m benchmarks.isolation [speed] [auc] [planted]
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.metrics import roc_auc_score

import bagwood as bw

from .datasets import as_array, load
from .timing import print_table, race

FORESTS = {"bagwood": bw.IsolationForest, "scikit-learn": ensemble.IsolationForest}
SHAPES = [(200, 5), (2_000, 10), (20_000, 10), (10_000, 500), (200_000, 20), (1_000_000, 20)]
SETS = [
    *("shuttle", "satimage", "breast_cancer", "ionosphere", "pima_diabetes", "glass", "ecoli"),
    *("letter", "covertype_50k", "adult", "bank_marketing", "german_credit", "votes", "soybean"),
]


def speed():
    timed = partial(race, clock=time.process_time)
    for shape in SHAPES:
        X = np.random.default_rng(0).standard_normal(shape, np.float32)
        models = {name: forest(n_jobs=1, random_state=0) for name, forest in FORESTS.items()}
        fits = timed({name: partial(model.fit, X) for name, model in models.items()})
        scores = timed({name: partial(model.score_samples, X) for name, model in models.items()})
        (our_fit, their_fit), (our_score, their_score) = fits.values(), scores.values()
        both = (their_fit + their_score) / (our_fit + our_score)
        ratios = their_fit / our_fit, their_score / our_score, both
        yield "{:,} x {}".format(*shape), 1000 * our_fit, 1000 * our_score, *ratios


def with_rare_class(name, rng):
    """Up to 5,000 rows of the commonest class, and 5% as many of the others as the anomalies."""
    X, y = load(name)
    usual = (y == y.mode()[0]).to_numpy()
    normal = rng.permutation(np.flatnonzero(usual))[:5_000]
    odd = rng.permutation(np.flatnonzero(~usual))[: max(5, len(normal) // 20)]
    return X.iloc[np.append(normal, odd)], np.arange(len(normal) + len(odd)) >= len(normal)


def simulated(name, rng, n_rows=2_000):
    X, odd = rng.normal(size=(n_rows, 6)), np.arange(n_rows) < n_rows // 50
    if name == "between clusters":
        X[~odd] += rng.choice([-4, 4], (np.sum(~odd), 1))
    else:
        X[odd] = rng.uniform(-4, 4, (odd.sum(), 6))
    if name == "scattered, with values of 1e30":
        X[rng.integers(n_rows, size=60), np.arange(60) % 6] = 1e30
    if name == "scattered, with 10% gaps":
        X[rng.random(X.shape) < 0.1] = np.nan
    return pd.DataFrame(X), odd


def auc(n_seeds=5):
    """scikit-learn gets levels as codes, and a shared set's gaps filled."""
    simulations = "scattered", "scattered, with values of 1e30", "scattered, with 10% gaps"
    for name in *simulations, "between clusters", *SETS:
        found = []
        for seed in range(n_seeds):
            rng = np.random.default_rng(seed)
            X, odd = (with_rare_class if name in SETS else simulated)(name, rng)
            tables = X, as_array(X) if name in SETS else X
            models = [forest(n_jobs=1, random_state=seed) for forest in FORESTS.values()]
            scores = [m.fit(t).score_samples(t) for m, t in zip(models, tables, strict=True)]
            found.append([roc_auc_score(odd, -each) for each in scores])
        yield name, *np.mean(found, axis=0)


def with_planted_faults(n_rows, n_normal, rng):
    """A mixed table whose first rows have one fault each, and the inputs that hold those."""
    X = pd.DataFrame(rng.normal(100, 10, (n_rows, n_normal)).round(1)).add_prefix("x")
    X["income"] = rng.lognormal(10, 0.5, n_rows).round()
    X["colour"] = rng.choice(["red", "green", "blue"], n_rows)
    X["member"] = rng.random(n_rows) < 0.1
    X["optional"] = np.where(rng.random(n_rows) < 0.3, np.nan, rng.normal(size=n_rows))
    X["day"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(700, size=n_rows), "D")
    X["remark"] = [f"remark {i}" if rng.random() < 0.3 else "ok" for i in range(n_rows)]
    faults = {"x0": 1000, "x1": np.nan, "x2": 10, "income": 2e6, "colour": "bleu"}
    faults["day"] = pd.Timestamp("1920")
    for row, (name, value) in enumerate(faults.items()):
        X.loc[row, name] = value
    return X, list(faults)


def planted(n_seeds=3):
    for n_rows, n_normal in (200, 3), (2_000, 3), (2_000, 20), (2_000, 200), (50_000, 3):
        listed = named = total = 0
        for seed in range(n_seeds):
            X, inputs = with_planted_faults(n_rows, n_normal, np.random.default_rng(seed))
            found = bw.outliers(X, n_jobs=1, random_state=seed)
            reasons = dict(zip(found.rows, found.reasons, strict=True))
            right = [reasons[i][0].input == name for i, name in enumerate(inputs) if i in reasons]
            listed, named, total = listed + len(right), named + sum(right), total + len(inputs)
        yield "{:,} x {}".format(*X.shape), total, listed, named


TABLES = {
    speed: ["Table", "Fit, ms", "Score, ms", "Times as fast: fit", "Score", "Both"],
    auc: ["AUC", *FORESTS],
    planted: ["Table", "Faults", "Among the ten oddest", "With the right input first"],
}

if __name__ == "__main__":
    for rows, header in TABLES.items():
        if rows.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print_table(header, rows())
