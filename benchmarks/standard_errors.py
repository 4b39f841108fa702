"""The processor time of ``predict_std`` beside forestci's, which is installed apart.

Each has its own library's forest of the same settings. Every call starts afresh from the fitted
forest, draws included. forestci runs as it comes, and without its calibration.
"""

import statistics
import time
from dataclasses import replace

from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

import bagwood as bw

from .timing import print_table

SIZES = [(200, 500, 1000), (2000, 1000, 1000)]


def compare(forestci, n_rows, n_trees, n_new):
    X, y = make_friedman1(n_rows, noise=1.0, random_state=0)
    new = make_friedman1(n_new, random_state=1)[0]
    settings = {"n_estimators": n_trees, "max_features": 3, "random_state": 0, "n_jobs": 1}
    ours = bw.RandomForestRegressor(**settings).fit(X, y)
    theirs = RandomForestRegressor(**settings).fit(X, y)

    def afresh():
        ours.fitted_ = replace(ours.fitted_)  # A copy lacks the matrix that the first call keeps.
        ours.predict_std(new)

    contenders = [
        afresh,
        lambda: forestci.random_forest_error(theirs, X.shape, new),
        lambda: forestci.random_forest_error(theirs, X.shape, new, calibrate=False),
    ]
    afresh()
    seconds = [[] for _ in contenders]
    for _ in range(3):
        for run, times in zip(contenders, seconds, strict=True):
            started = time.process_time()
            run()
            times.append(time.process_time() - started)
    own, calibrated, raw = map(statistics.median, seconds)
    return [n_rows, n_trees, n_new, own, calibrated / own, raw / own]


def main():
    try:
        import forestci
    except ImportError:
        raise SystemExit("Skipped: forestci is not installed.") from None
    header = ["Rows", "Trees", "New rows", "Seconds", "forestci, times that", "Uncalibrated"]
    print_table(header, (compare(forestci, *size) for size in SIZES))


if __name__ == "__main__":
    main()
