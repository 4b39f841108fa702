"""Forests on tables and through interfaces that the headline leaves out. Ten minutes.

python -m benchmarks.shapes [words that the wanted cases contain]

Peers get float32 arrays with levels as codes wherever they cannot take the table itself, and
their time leaves out that conversion. bagwood gets the table as it is, and its time includes
encoding it. Each case predicts its own training rows.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.datasets import make_blobs

from . import datasets, peers
from .peers import OURS
from .timing import print_table, race

LIBRARIES = peers.installed([OURS, "Intel", "scikit-learn"])
INTERFACES = {
    "float32, C order": lambda X: X.astype(np.float32),
    "float64, Fortran order": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "Polars": pl.DataFrame,
}


def signal(X, rng):
    return np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + 0.3 * rng.normal(size=len(X))


def shapes():
    """Name, X, y, trees and options of each case."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(50_000, 20))
    y = signal(X, rng)
    classes = np.digitize(y, [0, 1, 2])
    yield "300 classes", *make_blobs(30_000, 20, centers=300, cluster_std=4, random_state=0), 20, {}
    yield "mostly binary", np.c_[X[:, :2], rng.random((len(X), 200)) < 0.05], classes, 20, {}
    yield "half missing", np.where(rng.random(X.shape) < 0.5, np.nan, X), classes, 20, {}
    yield "heavy tails", rng.standard_cauchy(X.shape) + X, np.exp(y), 20, {}
    yield "sorted rows", X[np.argsort(y)], np.sort(y), 20, {}
    wide = rng.normal(size=(500, 50_000))
    yield "500 x 50,000", wide, (signal(wide, rng) > 1).astype(int), 100, {}
    tall = rng.normal(size=(300_000, 6))
    text = (
        pd.DataFrame(tall)
        .add_prefix("x")
        .assign(id=rng.integers(100_000, size=len(tall)).astype(str))
    )
    yield "text of 100,000 levels", text, signal(tall, rng), 10, {}
    yield "sample weights", X, classes, 30, {"sample_weight": rng.lognormal(size=len(X))}
    yield "entropy", X, classes, 30, {"criterion": "entropy"}
    yield "max_features=None", X, y, 10, {"max_features": None}
    yield "max_depth=6", X, classes, 100, {"max_depth": 6}
    yield "min_samples_leaf=5", X, y, 30, {"min_samples_leaf": 5}
    yield "three targets", X, np.c_[y, X[:, 4], y * y], 10, {}
    yield "defaults, with OOB", X[:10_000], classes[:10_000], 500, {"oob_score": True}
    for name in "amazon_access", "bank_marketing", "dna", "higgs_7500", "house_16h", "shuttle":
        table, target = datasets.load(name)
        target = target * 1.0 if name in datasets.REGRESSION else pd.factorize(target)[0]
        yield f"{name}, as a frame", table, np.asarray(target), 50, {}
    for n_rows, n_trees in (100, 100), (10_000, 100), (1_000_000, 4):
        X = rng.normal(size=(n_rows, 10))
        for interface, convert in INTERFACES.items():
            yield f"{n_rows:,} rows, {interface}", convert(X), (signal(X, rng) > 1) * 1, n_trees, {}


def measure(name, X, y, n_trees, options):
    weights, regression = options.pop("sample_weight", None), y.dtype.kind == "f"
    has_text = isinstance(X, pd.DataFrame) and X.select_dtypes(exclude="number").size
    tables = dict.fromkeys(LIBRARIES, datasets.as_array(X) if has_text else X) | {OURS: X}
    models = {key: peers.forest(key, regression, n_trees, X.shape[1], **options) for key in tables}
    fits = {key: partial(models[key].fit, tables[key], y, weights) for key in tables}
    fits[OURS]()
    first = race(fits, 1, warm_up=False)
    # Only a peer that might be the fastest is timed again. Intel's fallback is scikit-learn.
    rivals = [key for key in LIBRARIES[1:] if peers.ran_natively(models[key])]
    close = [key for key in rivals if first[key] < 1.5 * min(first[rival] for rival in rivals)]
    fit = race({key: fits[key] for key in (OURS, *close)}, warm_up=False)
    predict = race({key: partial(models[key].predict, tables[key]) for key in (OURS, *rivals)})
    row = [name]
    for seconds in fit, predict:
        ours, best = seconds.pop(OURS), min(seconds, key=seconds.get)
        row += [1e3 * ours, best, seconds[best] / ours]
    return row


def main():
    wanted = (case for case in shapes() if any(word in case[0] for word in sys.argv[1:] or [""]))
    header = ["Case", "fit, ms", "fastest peer", "lead", "predict, ms", "fastest peer", "lead"]
    print_table(header, (measure(*case) for case in wanted))


if __name__ == "__main__":
    main()
