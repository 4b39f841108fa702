"""The headline: random forests beside their peers. About a quarter of an hour in all.

python -m benchmarks.forests [--peers Intel ...] [--sets banana ...] [--chart FILE.png]

Times are medians of 5 fits or 9 predictions; the peers that take seconds are fitted once. Beside
the fit without out-of-bag results, which is the peers' default, bagwood's is timed with them, which
is its own. One row is a NumPy row through ``predict``, for 20 rows in turn. Peak memory is the
growth of a fresh process's resident memory, the model included, and ``--no-memory`` skips it.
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
} | dict.fromkeys(datasets.R_TABLES, 100)
SLOW_TO_FIT = "scikit-learn", "YDF"
SINGLE_ROWS = 20
PICKLED = "Intel", "scikit-learn"  # Whose pickles are their arrays as they lie in memory.
TABLES = {
    "fit": "Fit, seconds",
    "default": "Fit with out-of-bag results, over that without",
    "batch": "Prediction of the test rows, milliseconds",
    "row": "Prediction of one row, microseconds",
    "peak": "Peak memory of a fit, MB",
    "size": "Size of the fitted trees, MB",
    "error": "Test error",
}


def make(library, name, X, **options):
    return peers.forest(library, name in datasets.REGRESSION, TREES[name], X.shape[1], **options)


def peak_of_fit(library, name, X, y):
    few = slice(None, None, max(1, len(X) // 200))
    peers.forest(library, name in datasets.REGRESSION, 2, 2).fit(X[few, :2], y[few])  # Loads code.
    return peak_growth(lambda: make(library, name, X).fit(X, y))


def one_by_one(predict, rows):
    for row in rows:
        predict(row)


def time_fits(name, models, X, y):
    """Each library's seconds, and what out-of-bag results multiply bagwood's by."""
    fits = {key: partial(model.fit, X, y) for key, model in models.items()}
    slow = {key: fits.pop(key) for key in SLOW_TO_FIT if key in fits}
    seconds = race(fits | {"default": partial(make(OURS, name, X, oob_score="auto").fit, X, y)}, 5)
    with_oob = seconds.pop("default") / seconds[OURS]
    return seconds | race(slow, 1, warm_up=False), with_oob


def measure(name, libraries, memory):
    """For each table, each library's figure on one set."""
    X, X_test, y, y_test = datasets.split(name, arrays=True)
    models = {library: make(library, name, X) for library in libraries}
    fit, with_oob = time_fits(name, models, X, y)
    assert all(map(peers.ran_natively, models.values())), "Intel's forest did not run its own code"
    predictors = {key: model.predict for key, model in models.items()}
    sizes = {key: len(pickle.dumps(model)) for key, model in models.items() if key in PICKLED}
    if "scikit-learn" in models:
        predictors["onnxruntime"] = peers.as_onnx(models["scikit-learn"], X)
    batch = race({key: partial(predict, X_test) for key, predict in predictors.items()}, 9)
    rows = [X_test[i : i + 1] for i in range(SINGLE_ROWS)]
    row = {  # Not in turns: a server's one model stays in the cache, and each should have that.
        key: race({key: partial(one_by_one, predict, rows)}, 5)[key]
        for key, predict in predictors.items()
    }
    regression = name in datasets.REGRESSION
    return {
        "fit": fit,
        "default": {OURS: with_oob},
        "batch": {key: 1e3 * seconds for key, seconds in batch.items()},
        "row": {key: 1e6 * seconds / SINGLE_ROWS for key, seconds in row.items()},
        "peak": {
            key: in_fresh_process(peak_of_fit, key, name, X, y) / MB for key in libraries if memory
        },
        "size": {key: n / MB for key, n in ({OURS: size_of_trees(models[OURS])} | sizes).items()},
        "error": {key: peers.error(m, X_test, y_test, regression) for key, m in models.items()},
    }


def lead(figures):
    """The best peer's figure over bagwood's."""
    return min(figure for key, figure in figures.items() if key != OURS) / max(figures[OURS], 1e-9)


def print_figures(title, figures):
    """A table of sets by libraries. The last column is the lead, if there is a peer."""
    if not figures:
        return
    header = [title, *next(iter(figures.values()))]
    rows = [[name, *each.values()] for name, each in figures.items()]
    if len(header) > 2:
        header.append("best peer / bagwood")
        rows = [[*row, lead(figures[row[0]])] for row in rows]
    means = [
        [label, *[""] * (len(header) - 2), statistics.geometric_mean(last)]
        for label, names in (
            ("geometric mean", figures),
            ("of those held back", datasets.HELD_BACK),
        )
        if (last := [max(row[-1], 1e-9) for row in rows if row[0] in names])
    ]
    print_table(header, rows + means)


def draw_chart(results, path):
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(
        1, 2, figsize=(8, 1 + 0.23 * len(results)), sharey=True, layout="constrained"
    )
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
    parser.add_argument("--memory", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    results = {
        name: measure(name, [OURS, *peers.installed(options.peers)], options.memory)
        for name in options.sets
    }
    for table, title in TABLES.items():
        print_figures(title, {name: each[table] for name, each in results.items() if each[table]})
    if options.chart:
        draw_chart(results, options.chart)


if __name__ == "__main__":
    main()
