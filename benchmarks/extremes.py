"""Tables of awkward shapes, on which a job could cost far more than it needs to.

python -m benchmarks.extremes [ties] [separable] [classes] [levels] [small_trees] [zeros] [mean]

Unless a section says otherwise, times are processor times on one thread, as medians of three.
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import bagwood as bw

from .memory import MB, in_fresh_process, peak_growth
from .timing import print_table, race

RNG = np.random.default_rng(0)
timed = partial(race, clock=time.process_time)


def print_growth(jobs, n_rows):
    """Each job takes a number of rows, and returns the call to be timed."""

    def row(name):
        usual, large = timed({n: jobs[name](n) for n in (n_rows, 10 * n_rows)}).values()
        return name, usual, large, large / usual

    print_table(["", f"{n_rows:,} rows, s", "ten times, s", "growth"], map(row, jobs))


def ties():
    """Quantiles from 20 trees on two inputs. Few values put thousands of rows in each leaf."""

    def quantiles(n_values, n):
        X = RNG.integers(n_values, size=(n, 2)).astype(float)
        forest = bw.RandomForestRegressor(20, quantiles=True, n_jobs=1)
        return partial(forest.fit(X, X.sum(axis=1) + RNG.normal(size=n)).predict_quantiles, X)

    print_growth({f"{k:,} values": partial(quantiles, k) for k in (3, 30, 10**6)}, 25_000)


def separable():
    """Proximity from 20 trees, whose leaves are large because the classes hardly overlap."""

    def proximity(gap, n):
        y = RNG.integers(2, size=n)
        X = RNG.normal(size=(n, 4)) + gap * y[:, None] * [1, 1, 0, 0]
        return partial(bw.proximity, bw.RandomForestClassifier(20, n_jobs=1).fit(X, y), X)

    print_growth({f"means {gap} apart": partial(proximity, gap) for gap in (20, 5, 3)}, 10_000)


def peaks_with_many_classes(oob_score):
    X, y = RNG.normal(size=(20_000, 10)), np.arange(20_000) % 2000
    forest = bw.RandomForestClassifier(10, oob_score=oob_score, n_jobs=1)
    steps = [
        lambda n: forest.fit(X[:n], y[:n] % (n // 10)),
        lambda n: forest.feature_importances_,
        lambda n: bw.oob_importance(forest, X[:n], y[:n] % (n // 10)),
    ]
    for step in steps:  # Loads the kernels.
        step(300)
    return [peak_growth(partial(step, len(X))) / MB for step in steps]


def classes():
    """The growth of the peak in MB, for 2,000 classes in 20,000 rows."""
    rows = ((oob, *in_fresh_process(peaks_with_many_classes, oob)) for oob in (True, False))
    print_table(["oob_score", "fit", "feature_importances_", "oob_importance"], rows)


def levels():
    """``trees_to_frame`` of one tree, on a column with a level for every two rows."""

    def to_frame(model, n):
        X = pd.DataFrame({"x": RNG.normal(size=n), "id": RNG.permutation(n) // 2})
        X["id"] = X["id"].astype(str).astype("category")
        return model().fit(X, RNG.normal(size=n)).trees_to_frame

    models = {
        "a single tree": bw.DecisionTreeRegressor,
        "a forest's": partial(bw.RandomForestRegressor, 1),
    }
    print_growth({name: partial(to_frame, model) for name, model in models.items()}, 8000)


def small_trees():
    """100,000 trees on 20 rows."""

    def row(kind, y):
        forest, X = kind(100_000, oob_score=False, n_jobs=1), RNG.normal(size=(20, 4))
        jobs = {
            "fit": partial(forest.fit, X, y),
            "importances": lambda: forest.feature_importances_,
        }
        return kind.__name__, *timed(jobs).values()

    cases = (
        (bw.RandomForestClassifier, np.arange(20) % 2),
        (bw.RandomForestRegressor, RNG.random(20)),
    )
    print_table(["", "fit, s", "feature_importances_, s"], (row(*case) for case in cases))


def zeros():
    """One tree on targets that are 95% zeros."""

    def fit(criterion, n):
        X, y = RNG.normal(size=(n, 5)), RNG.exponential(size=n) * (RNG.random(n) < 0.05)
        return partial(bw.RandomForestRegressor(1, criterion=criterion, n_jobs=1).fit, X, y)

    print_growth({name: partial(fit, name) for name in ("squared_error", "absolute_error")}, 5000)


def mean():
    """6,000 means of 8,000 values, with an interval, by the clock."""
    x = RNG.normal(size=8000)

    def row(method):
        def ours(n_jobs):
            return bw.bag(x, "mean", n_resamples=6000, n_jobs=n_jobs).interval(method=method)

        theirs = partial(stats.bootstrap, (x,), np.mean, n_resamples=6000, batch=100, method=method)
        contenders = {"SciPy": theirs, "one": partial(ours, 1), "all": partial(ours, None)}
        peer, one, every = race(contenders, 5).values()
        return method, peer, peer / one, peer / every

    header = ["interval", "SciPy, s", "lead on one thread", "on all"]
    print_table(header, map(row, ["BCa", "percentile"]))


if __name__ == "__main__":
    for section in ties, separable, classes, levels, small_trees, zeros, mean:
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(section.__doc__, end="\n\n")
            section()
