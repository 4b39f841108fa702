"""Model files against scikit-learn's pickles: size, and seconds to load and to save.

Run as ``python -m benchmarks.model_files [CASE ...]``. Both libraries grow the same number of trees
with the same ``max_features``. Inputs are float64, whose thresholds cost bagwood most. Files
are in the page cache. Saving a model file includes an ``fsync``; pickling does not.

Full-depth forests gain most, since their leaves repeat the training targets. In a single
regression tree, or with leaves that average several rows, each threshold and each leaf value is a
float64 of its own, and keeping the same bits costs about 14 bytes for the pair.
"""

import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn.ensemble

import bagwood as bw

from . import datasets
from .timing import print_table, race

CASES = {  # The data set, the most rows, and the parameters.
    "banana": ("banana", None, {"n_estimators": 500}),
    "letter": ("letter", None, {"n_estimators": 100}),
    "adult": ("adult", None, {"n_estimators": 100}),
    "classes": ("make_classification", 20_000, {"n_estimators": 100}),
    "california": ("california_housing", None, {"n_estimators": 100}),
    "friedman": ("make_friedman1", 10_000, {"n_estimators": 100}),
    "friedman_large": ("make_friedman1", 100_000, {"n_estimators": 20}),
    "friedman_small": ("make_friedman1", 200, {"n_estimators": 10}),
    "one_tree": ("make_friedman1", 10_000, {"n_estimators": 1}),
    "friedman_leaf_5": ("make_friedman1", 10_000, {"n_estimators": 100, "min_samples_leaf": 5}),
}


def fit_both(name, n_rows, parameters):
    X, y = (part[:n_rows] for part in datasets.load(name))
    numbers = name in datasets.REGRESSION
    kind = "RandomForestRegressor" if numbers else "RandomForestClassifier"
    ours = getattr(bw, kind)(**parameters, random_state=0).fit(X, y)
    peer = getattr(sklearn.ensemble, kind)(**parameters, max_features=ours.max_features_, n_jobs=-1)
    peer.set_params(random_state=0).fit(datasets.as_array(X), y if numbers else pd.factorize(y)[0])
    return ours, peer, X


def dump(model, path):
    with path.open("wb") as file:
        pickle.dump(model, file, pickle.HIGHEST_PROTOCOL)


def unpickle(path):
    with path.open("rb") as file:
        return pickle.load(file)


def measure(case, folder):
    name, _, parameters = CASES[case]
    ours, peer, X = fit_both(*CASES[case])
    file, pickled = folder / "model.bagwood", folder / "model.pickle"
    saving = race({"ours": partial(bw.save, ours, file), "peer": partial(dump, peer, pickled)})
    loading = race({"ours": partial(bw.load, file), "peer": partial(unpickle, pickled)}, 7)
    assert np.array_equal(bw.load(file).predict(X[:1000]), ours.predict(X[:1000]))
    size, peer_size = file.stat().st_size, pickled.stat().st_size
    leaf = f", leaves of {n}" if (n := parameters.get("min_samples_leaf")) else ""
    return [
        f"{name}, {len(X):,} rows{leaf}",
        parameters["n_estimators"],
        *(size / 1e6, peer_size / 1e6, peer_size / size),
        *(1e3 * loading["ours"], 1e3 * loading["peer"], loading["peer"] / loading["ours"]),
        *(1e3 * saving["ours"], 1e3 * saving["peer"]),
    ]


def measure_processes(case, folder):
    """A new process that opens the model and predicts a row: imports and compiled code count."""
    ours, peer, X = fit_both(*CASES[case])
    bw.save(ours, folder / "model.bagwood")
    dump(peer.set_params(n_jobs=1), folder / "model.pickle")
    openers = {
        "ours": "import bagwood; model = bagwood.load('model.bagwood')",
        "peer": "import pickle; model = pickle.load(open('model.pickle', 'rb'))",
    }
    predict = f"; model.predict([[0.5] * {X.shape[1]}])"
    run = partial(subprocess.run, cwd=folder, check=True)
    seconds = race(
        {k: partial(run, [sys.executable, "-c", v + predict]) for k, v in openers.items()}
    )
    return [f"{CASES[case][0]}, {len(X):,} rows", seconds["ours"], seconds["peer"]]


def main(cases):
    header = ["data", "trees", "file, MB", "pickle, MB", "times smaller"]
    header += ["load, ms", "unpickle, ms", "times faster", "save, ms", "pickle, ms"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (measure(case, Path(folder)) for case in cases))
        if whole := [case for case in ("banana", "friedman") if case in cases]:
            header = ["new process: load, predict a row", "bagwood, s", "scikit-learn, s"]
            print_table(header, (measure_processes(case, Path(folder)) for case in whole))


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
