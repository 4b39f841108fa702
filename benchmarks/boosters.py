"""The blended forest beside boosters, all at their defaults: parts of ``accuracy``.

Every library gets the same splits of each table as it is. ``boosters`` gives each one thread, and
counts processor time. CatBoost takes over an hour, so the boosters' results are kept in
``build/boosters``: delete that to measure them again. ``race`` and ``million`` time two threads
by the clock.
"""

import statistics
import time
import timeit
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.stats import gmean
from sklearn.datasets import make_friedman1

import bagwood as bw

from . import datasets
from .memory import in_fresh_process
from .timing import print_table

KEPT = Memory(Path(__file__).parents[1] / "build" / "boosters", verbose=0)
# The recipe was developed on these. Ideas were then checked on the other sets.
DEVELOPMENT = [
    *("abalone", "adult", "amazon_access", "boston_housing", "breast_cancer", "california_housing"),
    *("covertype_50k", "dna", "ecoli", "ionosphere", "pima_diabetes", "satimage", "servo"),
    *("shuttle", "soybean", "votes"),
]
SLOW = {"mnist_10k", "singh_prostate", "soybean"}  # CatBoost takes ten minutes or more on each.
LARGE = 15_000


def catboost(X, y, regression, threads=1):
    import catboost

    text = list(X.select_dtypes(exclude="number"))

    def spelled(X):  # It takes no gaps in a category.
        return X.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "?"))

    kind = catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier
    model = kind(verbose=0, thread_count=threads, cat_features=text, allow_writing_files=False)
    model.fit(spelled(X), y)
    return lambda X: (model.predict if regression else model.predict_proba)(spelled(X))


def lightgbm(X, y, regression, threads=1):
    import lightgbm

    kind = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
    model = kind(verbose=-1, n_jobs=threads).fit(X, y)
    return model.predict if regression else model.predict_proba


def ydf(X, y, regression, threads=1):
    import ydf

    text = list(X.select_dtypes(exclude="number"))

    def spelled(X):
        return X.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, ""))

    task = ydf.Task.REGRESSION if regression else ydf.Task.CLASSIFICATION
    learner = ydf.GradientBoostedTreesLearner(label="_y", task=task, num_threads=threads)
    model = learner.train(spelled(X).assign(_y=y), verbose=0)

    def predict(X):
        outputs = model.predict(spelled(X), num_threads=threads)
        if regression:
            return outputs
        outputs = outputs if outputs.ndim == 2 else np.column_stack([1 - outputs, outputs])
        return outputs[:, np.argsort(np.array(model.label_classes(), int))]

    return predict


def ours(family):
    def fit(X, y, regression, threads=1):
        kind = getattr(bw, family + ("Regressor" if regression else "Classifier"))
        model = kind(n_jobs=threads, random_state=0).fit(X, y)
        return model.predict if regression else model.predict_proba

    return fit


BOOSTERS = {"CatBoost": catboost, "LightGBM": lightgbm, "YDF": ydf}
OURS = {"AutoForest": ours("AutoForest"), "RandomForest": ours("RandomForest")}


def split(name, seed):
    """A split with classes numbered, less any test rows of a class that training lacks."""
    X, X_test, y, y_test = datasets.split(name, seed)
    if name in datasets.REGRESSION:
        return X, X_test, y.to_numpy(float), y_test.to_numpy(float)
    y, classes = pd.factorize(y.astype(str), sort=True)
    y_test = classes.get_indexer(y_test.astype(str))
    return X, X_test[y_test >= 0], y, y_test[y_test >= 0]


def loss(outputs, y, weights=None):
    """The RMSE of numbers, or the log loss of probabilities."""
    if outputs.ndim == 1:
        return float(np.sqrt(np.average((outputs - y) ** 2, weights=weights)))
    chances = np.maximum(outputs[np.arange(len(y)), np.asarray(y, int)], 1e-15)
    return float(-np.average(np.log(chances), weights=weights))


def measure(library, name, seed):
    X, X_test, y, y_test = split(name, seed)
    started = time.process_time()
    predict = (BOOSTERS | OURS)[library](X, y, name in datasets.REGRESSION)
    seconds = time.process_time() - started
    found = {"loss": loss(predict(X_test), y_test), "seconds": seconds, "rows": len(y)}
    if library in OURS:
        model = predict.__self__
        oob = model.oob_decision_function_ if hasattr(model, "classes_") else model.oob_prediction_
        found["oob"] = loss(oob, y)
    return found


def n_splits(name):
    if name in SLOW or name == "banana":  # That keeps its published halves.
        return 1
    return 5 if len(datasets.load(name)[1]) < 4500 and name != "dna" else 2


def results(name):
    """Each library's mean loss and time on a set."""
    found = {}
    for library in *OURS, *BOOSTERS:
        run = measure if library in OURS else KEPT.cache(measure)
        found[library] = pd.DataFrame(run(library, name, s) for s in range(n_splits(name))).mean()
    return pd.DataFrame(found)


def beside_boosters():
    for name in "servo", "ecoli", "ionosphere":  # So that no time is spent compiling.
        measure("AutoForest", name, 0)
    others, losses, times, sizes = [*OURS, "LightGBM", "YDF"], {}, {}, {}

    def row(name):
        found = results(name)
        ratios, sizes[name] = found[others].div(found.CatBoost, axis=0), found.CatBoost["rows"]
        losses[name], times[name] = ratios.loc["loss"], ratios.loc["seconds"]
        figures = (f"{ratio:.3f}" for ratio in (*losses[name], times[name].AutoForest))
        return [
            name,
            n_splits(name),
            *figures,
            f"{found.AutoForest.oob / found.AutoForest.loss:.2f}",
        ]

    names = ["banana", *sorted(path.stem for path in datasets.FOLDER.glob("*.parquet"))]
    header = ["Loss over CatBoost's", "splits", *others, "AutoForest's time", "its out of bag/test"]
    print_table(header, map(row, names))
    losses, times = pd.DataFrame(losses).T, pd.DataFrame(times).T
    choices = {
        "All sets": names,
        "Development half": DEVELOPMENT,
        "Other half": [name for name in names if name not in DEVELOPMENT],
        "All but the best three": losses.AutoForest.nlargest(len(names) - 3).index,
        f"From {LARGE:,} training rows": [name for name in names if sizes[name] >= LARGE],
    }
    for title, table in ("Loss", losses), ("Time", times):
        means = ([k, *(f"{m:.3f}" for m in gmean(table.loc[sets]))] for k, sets in choices.items())
        print_table([f"{title} over CatBoost's, geometric mean", *others], means)


def race(names=("boston_housing", "abalone", "higgs_7500", "california_housing", "house_16h")):
    def row(name):
        X, _, y, _ = split(name, 0)
        seconds = {OURS["AutoForest"]: [], catboost: []}
        for fit in [*seconds] * 3:
            started = time.perf_counter()
            fit(X, y, name in datasets.REGRESSION, threads=2)
            seconds[fit].append(time.perf_counter() - started)
        blend, booster = map(statistics.median, seconds.values())
        return [name, blend, booster, blend / booster]

    print_table(["Seconds on two threads", "AutoForest", "CatBoost", "ratio"], map(row, names))


def fit_million(regression):
    """Seconds and peak GB of a fit on 1,000,000 x 20, and microseconds to predict one row."""
    X, y = make_friedman1(1_000_000, 20, noise=1.0, random_state=0)
    y = y if regression else y > np.median(y)
    OURS["AutoForest"](X[:500], y[:500], regression)
    started = time.perf_counter()
    predict = OURS["AutoForest"](X, y, regression, threads=2)
    seconds, peak = time.perf_counter() - started, getrusage(RUSAGE_SELF).ru_maxrss / 1e6
    rows = iter(X[:2000, None])
    one_row = statistics.median(timeit.repeat(lambda: predict(next(rows)), number=1, repeat=2000))
    return ["Numbers" if regression else "Two classes", seconds, peak, 1e6 * one_row]


def million():
    header = ["1,000,000 x 20 on two threads", "seconds", "the process's peak, GB", "one row, µs"]
    print_table(header, (in_fresh_process(fit_million, kind) for kind in (True, False)))
