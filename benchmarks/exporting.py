"""Exports: the time to make them, the size of ONNX files, and onnxruntime's speed on one thread.

python -m benchmarks.exporting
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1

import bagwood as bw

from .timing import print_table

OPTIONS = {"random_state": 0, "n_jobs": 1, "oob_score": False}
N_ROWS = 5000


def seconds(function, *arguments, repeats=1):
    """The processor time of one call."""
    started = time.process_time()
    for _ in range(repeats):
        function(*arguments)
    return (time.process_time() - started) / repeats


def cases():
    X, y = make_classification(5000, n_informative=10, n_classes=3, random_state=0)
    X = pd.DataFrame(X).add_prefix("x")
    yield "500 trees, 5,000 x 20, 3 classes", bw.RandomForestClassifier(**OPTIONS), X, y
    yield (
        "100 of those, n_combined=3",
        bw.RandomForestClassifier(100, n_combined=3, **OPTIONS),
        X,
        y,
    )
    X, y = make_friedman1(50_000, noise=1, random_state=0)
    X = pd.DataFrame(X).add_prefix("x")
    levels = X[:20_000].assign(x9=np.random.default_rng(0).integers(5000, size=20_000).astype(str))
    name = "50 trees, 20,000 x 10, 5,000 levels"
    yield name, bw.RandomForestRegressor(50, **OPTIONS), levels, y[:20_000]
    for n_trees in 50, 500:
        yield f"{n_trees} trees, 50,000 x 10", bw.RandomForestRegressor(n_trees, **OPTIONS), X, y


def measure(name, model, X, y, path):
    model.fit(X, y).predict(X[:100])
    plain = model.n_combined == 1 and model.is_categorical_ is None
    to_sklearn = seconds(bw.to_sklearn, model) if plain else "refused"
    to_onnx, options = seconds(bw.to_onnx, model, path), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    run = onnxruntime.InferenceSession(path, options).run
    many, one = ({name: X[[name]][:n].to_numpy() for name in X} for n in (N_ROWS, 1))
    return (
        name,
        f"{model.fitted_.forest.n_nodes:,}",
        to_sklearn,
        to_onnx,
        path.stat().st_size / 1e6,
        1000 * seconds(run, None, one, repeats=50),
        seconds(run, None, many),
        seconds(model.predict, X[:N_ROWS]),
    )


if __name__ == "__main__":
    bw.to_sklearn(warm := bw.RandomForestRegressor(2).fit([[0], [1]], [0, 1]))
    header = ["model", "nodes", "to_sklearn, s", "to_onnx, s", "MB", "one row, ms"]
    with tempfile.TemporaryDirectory() as folder:
        bw.to_onnx(warm, path := Path(folder, "model.onnx"))
        rows = (measure(*case, path) for case in cases())
        print_table([*header, f"{N_ROWS:,} rows, s", "predict, s"], rows)
