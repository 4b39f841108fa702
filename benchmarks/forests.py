"""The headline: random forests beside their peers. About ten minutes in all.

python -m benchmarks.forests [--peers Intel ...] [--sets banana ...] [--chart FILE.png]

Times are medians of 3 fits or 5 predictions; one row is a NumPy row through ``predict``, for 20
rows in turn. Peak memory is the growth of a fresh process's resident memory, the model included.
Sizes are of bagwood's arrays and of the peers' pickles. Errors are for one seed: ``accuracy``
averages over more. To leave AVX-512 out of bagwood, but not of Intel's forest, run it under

    NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=
    NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR"
"""

import argparse
import pickle
import statistics
from functools import partial

from . import datasets, peers
from .memory import MB, in_fresh_process, peak_growth, size_of_trees
from .peers import OURS
from .timing import print_table, race

TREES = {
    "banana": 500,
    "letter": 100,
    "adult": 100,
    "covertype_50k": 100,
    "mnist_10k": 100,
    "skin_segmentation": 100,
    "singh_prostate": 500,
    "california_housing": 100,
    "nyc_flights": 20,
    "make_classification": 20,
    "make_friedman1": 20,
}
SINGLE_ROWS = 20
PICKLED = "Intel", "scikit-learn"  # Whose pickles are their arrays as they lie in memory.
TABLES = {
    "fit": "Fit, seconds",
    "batch": "Prediction of the test rows, milliseconds",
    "row": "Prediction of one row, microseconds",
    "peak": "Peak memory of a fit, MB",
    "size": "Size of the fitted trees, MB",
    "error": "Test error",
}


def make(library, name, X):
    return peers.forest(library, name in datasets.REGRESSION, TREES[name], X.shape[1])


def peak_of_fit(library, name, X, y):
    few = slice(None, None, max(1, len(X) // 200))
    peers.forest(library, name in datasets.REGRESSION, 2, 2).fit(X[few, :2], y[few])  # Loads code.
    return peak_growth(lambda: make(library, name, X).fit(X, y))


def one_by_one(predict, rows):
    for row in rows:
        predict(row)


def measure(name, libraries):
    """For each table, each library's figure on one set."""
    X, X_test, y, y_test = datasets.split(name, arrays=True)
    models = {library: make(library, name, X) for library in libraries}
    models[OURS].fit(X, y)
    fit = race({key: partial(model.fit, X, y) for key, model in models.items()}, warm_up=False)
    assert all(map(peers.ran_natively, models.values())), "Intel's forest did not run its own code"
    predictors = {key: model.predict for key, model in models.items()}
    sizes = {key: len(pickle.dumps(model)) for key, model in models.items() if key in PICKLED}
    if "scikit-learn" in models:
        predictors["onnxruntime"] = peers.as_onnx(models["scikit-learn"], X)
    batch = race({key: partial(predict, X_test) for key, predict in predictors.items()}, 5)
    rows = [X_test[i : i + 1] for i in range(SINGLE_ROWS)]
    row = {  # Not in turns: a server's one model stays in the cache, and each should have that.
        key: race({key: partial(one_by_one, predict, rows)}, 5)[key]
        for key, predict in predictors.items()
    }
    regression = name in datasets.REGRESSION
    return {
        "fit": fit,
        "batch": {key: 1e3 * seconds for key, seconds in batch.items()},
        "row": {key: 1e6 * seconds / SINGLE_ROWS for key, seconds in row.items()},
        "peak": {key: in_fresh_process(peak_of_fit, key, name, X, y) / MB for key in libraries},
        "size": {key: n / MB for key, n in ({OURS: size_of_trees(models[OURS])} | sizes).items()},
        "error": {key: peers.error(m, X_test, y_test, regression) for key, m in models.items()},
    }


def lead(figures):
    """The best peer's figure over bagwood's."""
    return min(figure for key, figure in figures.items() if key != OURS) / max(figures[OURS], 1e-9)


def draw_chart(results, path):
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 2, figsize=(8, 3.6), sharey=True, layout="constrained")
    for panel, table, title in zip(panels, ("fit", "batch"), ("Fit", "Predict"), strict=True):
        bars = panel.barh(list(results), [lead(each[table]) for each in results.values()])
        panel.bar_label(bars, fmt="%.1fx", padding=2)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set(title=title, xlabel="times as fast as the fastest peer", xmargin=0.12)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="+", default=peers.PEERS)
    parser.add_argument("--sets", nargs="+", default=list(TREES), choices=list(TREES))
    parser.add_argument("--chart")
    options = parser.parse_args()
    results = {
        name: measure(name, [OURS, *peers.installed(options.peers)]) for name in options.sets
    }
    for table, title in TABLES.items():
        figures = {name: each[table] for name, each in results.items()}
        rows = [[name, *each.values(), lead(each)] for name, each in figures.items()]
        mean = statistics.geometric_mean(max(row[-1], 1e-9) for row in rows)
        header = [title, *figures[options.sets[0]], "best peer / bagwood"]
        print_table(header, [*rows, ["geometric mean", *[""] * (len(header) - 2), mean]])
    if options.chart:
        draw_chart(results, options.chart)


if __name__ == "__main__":
    main()
