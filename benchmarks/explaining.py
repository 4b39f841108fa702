"""Importance, SHAP, quantiles and proximity: speed, quality and memory.

python -m benchmarks.explaining [importance] [permutation] [shap] [quantiles] [proximity] [memory]

``benchmarks.honesty`` checks what intervals and quantiles cover.
"""

import sys
import tracemalloc
from functools import partial

import numpy as np
from sklearn import ensemble
from sklearn.inspection import permutation_importance
from sklearn.metrics import mean_pinball_loss

import bagwood as bw

from . import datasets
from .timing import print_table, race

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]


def forest(name, n_trees, library=bw, **options):
    """An unfitted forest for this set, with the same settings in any library."""
    if name in datasets.REGRESSION:
        return library.RandomForestRegressor(n_trees, max_features=1 / 3, random_state=0, **options)
    return library.RandomForestClassifier(n_trees, random_state=0, **options)


def importance():
    """``oob_importance`` of all inputs, against the same forest's fit."""

    def rows():
        for name, n_trees, arrays in [
            ("sonar", 500, False),
            ("singh_prostate", 500, True),
            ("banana", 500, False),
            ("letter", 100, True),
            ("adult", 100, False),
            ("mnist_10k", 100, True),
            ("skin_segmentation", 200, True),
            ("california_housing", 100, False),
            ("nyc_flights", 30, False),
        ]:
            X, _, y, _ = datasets.split(name, arrays=arrays)
            model = forest(name, n_trees)
            fit, explain = partial(model.fit, X, y), partial(bw.oob_importance, model, X, y)
            fitting, explaining = race({"fit": fit, "importance": explain}).values()
            kind = "array" if arrays else "frame"
            yield name, kind, n_trees, fitting, explaining, explaining / fitting

    print_table(["data", "as", "trees", "fit, s", "importance, s", "importance / fit"], rows())


def permutation():
    """Against ``permutation_importance`` of scikit-learn's forest, with one shuffle of each input.

    The peer predicts the held-out quarter. A tree's out-of-bag rows are about as many.
    """

    def row(name):
        X, X_new, y, y_new = datasets.split(name, arrays=True)
        ours, theirs = (forest(name, 100, lib, n_jobs=2).fit(X, y) for lib in (bw, ensemble))
        contenders = {
            "bagwood": partial(bw.oob_importance, ours, X, y),
            "scikit-learn": partial(permutation_importance, theirs, X_new, y_new, n_repeats=1),
        }
        seconds, peer_seconds = race(contenders).values()
        return name, seconds, peer_seconds, peer_seconds / seconds

    header = ["100 trees", "oob_importance, s", "permutation_importance, s", "lead"]
    print_table(header, map(row, ["banana", "letter", "adult", "california_housing"]))


def shap_speed():
    """One thread each, against ``shap.TreeExplainer`` on a scikit-learn forest.

    bagwood handles sixteen rows in a pass, so one row costs nearly as much as sixteen.
    """
    import shap

    def rows():
        for name, n_trees, n_rows in [
            ("banana", 100, 1),
            ("banana", 100, 8),
            ("banana", 50, 200),
            ("california_housing", 10, 1),
            ("california_housing", 10, 64),
            ("adult", 10, 64),
            ("letter", 10, 32),
            ("mnist_10k", 10, 64),
        ]:
            X, X_new, y, _ = datasets.split(name, arrays=True)
            ours, theirs = (
                forest(name, n_trees, lib, n_jobs=1).fit(X, y) for lib in (bw, ensemble)
            )
            explainer, X_new = shap.TreeExplainer(theirs), X_new[:n_rows]
            seconds = race(
                {
                    "bagwood": partial(bw.shap_values, ours, X_new),
                    "shap": partial(explainer.shap_values, X_new, check_additivity=False),
                    "shap's set-up": partial(shap.TreeExplainer, theirs),
                }
            )
            size = len(ours.fitted_.forest.nodes) / sum(t.tree_.node_count for t in theirs)
            ratio = seconds["shap"] / seconds["bagwood"]
            yield name, n_trees, n_rows, size, *seconds.values(), ratio

    header = ["data", "trees", "rows", "nodes, ours / theirs", "bagwood, s", "shap, s"]
    print_table([*header, "shap's set-up, s", "speed-up, without the set-up"], rows())


def quantiles():
    """Five quantiles from 100 trees, against quantile-forest. Each fit is timed once."""
    from quantile_forest import RandomForestQuantileRegressor

    def pinball(y, predicted):
        pairs = zip(LEVELS, predicted.T, strict=True)
        return np.mean([mean_pinball_loss(y, column, alpha=q) for q, column in pairs])

    def rows():
        for name, leaf in [
            ("boston_housing", 1),
            ("abalone", 1),
            ("abalone", 20),
            ("california_housing", 1),
            ("california_housing", 5),
            ("house_16h", 1),
        ]:
            X, X_new, y, y_new = datasets.split(name, arrays=True)
            ours = forest(name, 100, min_samples_leaf=leaf, quantiles=True)
            theirs = RandomForestQuantileRegressor(
                100, max_features=1 / 3, min_samples_leaf=leaf, random_state=0, n_jobs=-1
            )
            forest(name, 2, quantiles=True).fit(X, y)
            fits = race({m: partial(m.fit, X, y) for m in (ours, theirs)}, 1, warm_up=False)
            ask = {
                ours: partial(ours.predict_quantiles, X_new, LEVELS),
                theirs: partial(theirs.predict, X_new, LEVELS),
            }
            seconds = race(ask)
            loss = pinball(y_new, ask[ours]()) / pinball(y_new, ask[theirs]())
            speed_ups = (each[theirs] / each[ours] for each in (seconds, fits))
            yield name, leaf, len(X_new), *seconds.values(), *speed_ups, loss

    header = ["data", "min_samples_leaf", "rows", "bagwood, s", "quantile-forest, s", "speed-up"]
    print_table([*header, "speed-up of the fit", "pinball loss, ours / theirs"], rows())


def proximity():
    def rows():
        for name in "banana", "adult", "california_housing":
            X, X_new, y, _ = datasets.split(name)
            model = forest(name, 100).fit(X, y)
            contenders = {
                "predict": partial(model.predict, X_new),
                "proximity": partial(bw.proximity, model, X, X_new),
            }
            yield name, len(X), len(X_new), *race(contenders).values()

    print_table(["data", "training rows", "new rows", "predict, s", "proximity, s"], rows())


def memory():
    X, X_new, y, _ = datasets.split("california_housing", arrays=True)
    model = forest("california_housing", 100, max_depth=10, quantiles=True).fit(X, y)

    def peak(call, n_rows):
        """The peak of traced allocations, in MB, less the result."""
        rows = np.resize(X_new, (n_rows, X.shape[1]))
        call(rows[:1])
        tracemalloc.start()
        result = call(rows)
        kept, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        del result
        return (most - kept) / 1e6

    calls = {
        "predict_interval": (model.predict_interval, 30_000),
        "predict_quantiles": (model.predict_quantiles, 30_000),
        "proximity": (partial(bw.proximity, model, X), 30_000),
        "shap_values": (partial(bw.shap_values, model), 2_000),
    }
    rows = ((name, n, peak(call, n), peak(call, 10 * n)) for name, (call, n) in calls.items())
    print_table(["", "rows", "working memory, MB", "at ten times the rows"], rows)


PARTS = {
    "importance": importance,
    "permutation": permutation,
    "shap": shap_speed,
    "quantiles": quantiles,
    "proximity": proximity,
    "memory": memory,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
