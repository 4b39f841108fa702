"""The blended forest beside boosters: test loss and fit time, all at their defaults.

python -m benchmarks.accuracy boosters

Every library gets the same splits of each table as it is, and one thread; times are processor
seconds. CatBoost needs about an hour, so the boosters' results are kept in ``build/boosters``.
Delete that folder to measure them again.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory

import bagwood as bw

from . import datasets

KEPT = Memory(Path(__file__).parents[1] / "build" / "boosters", verbose=0)


def catboost(X, y, regression):
    import catboost

    text = list(X.select_dtypes(exclude="number"))

    def spelled(X):  # It takes no gaps in a category.
        return X.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "?"))

    kind = catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier
    model = kind(verbose=0, thread_count=1, cat_features=text, allow_writing_files=False)
    model.fit(spelled(X), y)
    return lambda X: (model.predict if regression else model.predict_proba)(spelled(X))


def lightgbm(X, y, regression):
    import lightgbm

    kind = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
    model = kind(verbose=-1, n_jobs=1).fit(X, y)
    return model.predict if regression else model.predict_proba


def ydf(X, y, regression):
    import ydf

    text = list(X.select_dtypes(exclude="number"))

    def spelled(X):
        return X.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, ""))

    task = ydf.Task.REGRESSION if regression else ydf.Task.CLASSIFICATION
    learner = ydf.GradientBoostedTreesLearner(label="_y", task=task, num_threads=1)
    model = learner.train(spelled(X).assign(_y=y), verbose=0)

    def predict(X):
        outputs = model.predict(spelled(X), num_threads=1)
        if regression:
            return outputs
        outputs = outputs if outputs.ndim == 2 else np.column_stack([1 - outputs, outputs])
        return outputs[:, np.argsort(np.array(model.label_classes(), int))]

    return predict


def ours(family):
    def fit(X, y, regression):
        kind = getattr(bw, family + ("Regressor" if regression else "Classifier"))
        model = kind(n_jobs=1, random_state=0).fit(X, y)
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


def loss(outputs, y):
    """The RMSE of numbers, or the log loss of probabilities."""
    if outputs.ndim == 1:
        return float(np.sqrt(np.mean((outputs - y) ** 2)))
    return float(-np.log(np.maximum(outputs[np.arange(len(y)), y], 1e-15)).mean())


def measure(library, name, seed):
    X, X_test, y, y_test = split(name, seed)
    started = time.process_time()
    predict = (BOOSTERS | OURS)[library](X, y, name in datasets.REGRESSION)
    seconds = time.process_time() - started
    return {"loss": loss(predict(X_test), y_test), "seconds": seconds, "rows": len(y)}
