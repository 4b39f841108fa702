"""Test errors of one tree, bagging and the forest on the data sets of Breiman's papers.

bagwood takes each table as it is. scikit-learn takes levels as codes, and gaps as they are.
Errors are percentages misclassified or root mean squared errors, averaged over random splits.
"""

import statistics

import numpy as np
import pandas as pd
from sklearn import ensemble, tree

import bagwood as bw

from . import datasets
from .learners import error, task
from .timing import print_table

SETS = [
    *("glass", "breast_cancer", "pima_diabetes", "sonar", "vowel", "ionosphere", "vehicle"),
    *("soybean", "german_credit", "votes", "ecoli", "letter", "satimage", "dna", "shuttle"),
    *("ozone", "servo", "abalone", "boston_housing"),
]
MODELS = ["tree", "bagging", "forest"]
MEMBERS = 100


def models(trees, ensembles, name, seed):
    shared = {"n_estimators": MEMBERS, "oob_score": False, "n_jobs": -1, "random_state": seed}
    forest = getattr(ensembles, f"RandomForest{task(name)}")
    return [
        getattr(trees, f"DecisionTree{task(name)}")(random_state=seed),
        forest(max_features=None, **shared),
        forest(max_features=1 / 3 if name in datasets.REGRESSION else "sqrt", **shared),
    ]


def as_codes(X):
    text = X.select_dtypes(exclude="number")
    return X.assign(**{name: text[name].cat.codes.replace(-1, np.nan) for name in text})


def errors(name, seed):
    X, X_test, y, y_test = datasets.split(name, seed)
    y, y_test = np.asarray(y), np.asarray(y_test)
    ours = [error(m.fit(X, y), X_test, y_test) for m in models(bw, bw, name, seed)]
    X, X_test = as_codes(X), as_codes(X_test)
    return ours + [error(m.fit(X, y), X_test, y_test) for m in models(tree, ensemble, name, seed)]


def row(name):
    splits = 10 if len(datasets.load(name)[1]) < 2000 else 2
    return [name, splits, *pd.DataFrame(errors(name, seed) for seed in range(splits)).mean()]


if __name__ == "__main__":
    rows = print_table(
        ["data", "splits", *MODELS, *(f"scikit-learn's {model}" for model in MODELS)],
        map(row, SETS),
    )
    for i, model in enumerate(MODELS, start=2):
        ratio = statistics.geometric_mean(each[i] / each[i + 3] for each in rows)
        print(f"{model}: {ratio:.3f} times scikit-learn's error (geometric mean)")
