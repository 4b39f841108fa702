"""Bagged learners, single trees, extra trees, and median and Poisson forests.

python -m benchmarks.learners [outside_learners] [single_tree] [extra_trees] [median] [poisson]

The lead is the fastest peer's time over bagwood's. Errors are percentages misclassified, or root
mean squared errors. A single tree ranks its columns on all threads, and grows on one. With outside
learners both libraries spend most of their time inside the learner; at ``n_jobs=2`` scikit-learn
predicts in two processes, and bagwood in one.
"""

import sys
from functools import partial

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bagwood as bw

from . import datasets
from .timing import print_table, race

THREADS = 2
SETS = ["banana", "letter", "adult", "covertype_50k", "california_housing"]


def task(name):
    return "Regressor" if name in datasets.REGRESSION else "Classifier"


def error(model, X, y):
    predicted = model.predict(X)
    squared = predicted != y if is_classifier(model) else (predicted - y) ** 2
    return 100 * squared.mean() if is_classifier(model) else np.sqrt(squared.mean())


def compare(name, models):
    """Fit seconds, the lead of the first model over the fastest other, and test errors."""
    X, X_test, y, y_test = datasets.split(name, arrays=True)
    ours, *peers = race({key: partial(m.fit, X, y) for key, m in models.items()}).values()
    errors = [error(model, X_test, y_test) for model in models.values()]
    return [name, ours, *peers, min(peers) / ours, *errors]


def header(*peers):
    names = ["bagwood", *peers]
    return ["data", *(f"{n} s" for n in names), "lead", *(f"{n} error" for n in names)]


def outside_learners():
    def row(name, learner, n_jobs):
        shared = {"n_estimators": 50, "oob_score": False, "n_jobs": n_jobs, "random_state": 0}
        kind = f"Bagging{task(name)}"
        models = {lib: getattr(lib, kind)(clone(learner), **shared) for lib in (bw, ensemble)}
        X, X_test, y, _ = datasets.split(name, arrays=True)
        fit = race({lib: partial(model.fit, X, y) for lib, model in models.items()}, 5)
        predict = race(
            {lib: partial(model.predict, X_test[:1000]) for lib, model in models.items()}, 9
        )
        figures = [f for s in (fit, predict) for f in (s[bw], s[ensemble] / s[bw])]
        last = learner[-1] if hasattr(learner, "steps") else learner
        return [type(last).__name__, name, str(n_jobs), *figures]

    cases = [
        ("banana", LogisticRegression()),
        ("banana", make_pipeline(StandardScaler(), KNeighborsClassifier())),
        ("banana", tree.DecisionTreeClassifier()),
        ("letter", GaussianNB()),
        ("house_16h", make_pipeline(StandardScaler(), Ridge())),
    ]
    print_table(
        ["learner", "data", "n_jobs", "fit s", "lead", "predict s", "lead"],
        (row(*case, n_jobs) for case in cases for n_jobs in (None, THREADS)),
    )


def single_tree():
    def row(name):
        kind = f"DecisionTree{task(name)}"
        return compare(name, {lib: getattr(lib, kind)(random_state=0) for lib in (bw, tree)})

    print_table(header("scikit-learn"), map(row, SETS))


def extra_trees():
    from sklearnex import ensemble as intel

    def row(name):
        shared = {"max_features": 1 / 3 if name in datasets.REGRESSION else "sqrt"}
        shared |= {"n_estimators": 30, "n_jobs": THREADS, "random_state": 0}
        kind = f"ExtraTrees{task(name)}"
        models = {lib: getattr(lib, kind)(**shared) for lib in (bw, ensemble, intel)}
        figures = compare(name, models)
        assert hasattr(models[intel], "_onedal_estimator"), "Intel's fell back on scikit-learn"
        return figures

    print_table(header("scikit-learn", "Intel"), map(row, SETS))


def median():
    def row(name, n_rows):
        X, X_test, y, _ = datasets.split(name, arrays=True)
        forest = bw.RandomForestRegressor(200, oob_score=False, n_jobs=THREADS, random_state=0)
        forests = {a: clone(forest).set_params(aggregate=a).fit(X, y) for a in ("mean", "median")}
        rows = X_test[:n_rows]
        seconds = race({a: partial(f.predict, rows) for a, f in forests.items()}, 25)
        mean, median = seconds.values()
        return [name, len(rows), 1e3 * mean, 1e3 * median, median / mean]

    print_table(
        ["data", "rows", "mean ms", "median ms", "ratio"],
        (row(name, n) for name in ("abalone", "california_housing") for n in (1, None)),
    )


def poisson():
    def row(name):
        X, _, y, _ = datasets.split(name, arrays=True)
        shared = {"max_features": 1 / 3, "oob_score": False, "n_jobs": THREADS, "random_state": 0}
        forests = [
            bw.RandomForestRegressor(30, criterion="poisson", **shared),
            bw.RandomForestRegressor(30, criterion="squared_error", **shared),
            ensemble.RandomForestRegressor(30, criterion="poisson", **shared),
        ]
        ours, squared, peer = race({f: partial(f.fit, X, y) for f in forests}).values()
        return [name, ours, ours / squared, peer / ours]

    header = ["30 Poisson trees", "fit, s", "over squared error's", "lead over scikit-learn"]
    print_table(header, map(row, ["abalone", "california_housing", "house_16h"]))


if __name__ == "__main__":
    for part in (outside_learners, single_tree, extra_trees, median, poisson):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(f"### {part.__name__.replace('_', ' ').capitalize()}\n")
            part()
