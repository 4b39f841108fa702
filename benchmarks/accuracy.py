"""Test error beside the peers' on every public set, and what categories cost. Twenty minutes."""

import statistics

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import bagwood as bw

from . import datasets, peers
from .timing import print_table

LIBRARIES = peers.installed([peers.OURS, "Intel", "scikit-learn"])


def compare(name):
    """Mean errors over several splits and seeds; our ratio to the better peer, and its noise."""
    regression, errors = name in datasets.REGRESSION, []
    n_rows = len(datasets.load(name)[1])
    n_trees = 20 if name == "nyc_flights" else 100
    for seed in range(30 if n_rows < 2000 else 10 if n_rows < 10_000 else 5):
        X, X_test, y, y_test = datasets.split(name, seed, arrays=True)
        forests = (
            peers.forest(library, regression, n_trees, X.shape[1], random_state=seed).fit(X, y)
            for library in LIBRARIES
        )
        errors.append([peers.error(forest, X_test, y_test, regression) for forest in forests])
    errors = np.array(errors)
    means = errors.mean(axis=0)
    better = 1 + means[1:].argmin()
    noise = np.std(errors[:, 0] - errors[:, better], ddof=1) / len(errors) ** 0.5 / means[better]
    return [name, *means.tolist(), float(means[0] / means[better]), float(noise)]


def areas(name, extra=None):
    """Test and out-of-bag AUC on the table as it is, perhaps with a column of nonsense."""
    X, X_test, y, y_test = datasets.split(name)
    if extra:
        rng = np.random.default_rng(0)
        X, X_test = (
            part.assign(
                extra=(part.index if extra == "id" else rng.integers(1000, size=len(part))).astype(
                    str
                )
            )
            for part in (X, X_test)
        )
    forest = bw.RandomForestClassifier(random_state=0).fit(X, y)
    positive = forest.classes_[1]
    test = roc_auc_score(y_test == positive, forest.predict_proba(X_test)[:, 1])
    out_of_bag = roc_auc_score(y == positive, forest.oob_decision_function_[:, 1])
    return [name + (f" + {extra}" if extra else ""), test, out_of_bag]


def real_levels():
    """RMSE where 200 levels of 45 rows each have a standard normal effect, under noise of 0.5."""
    rng = np.random.default_rng(0)
    level = rng.integers(200, size=12_000)
    y = rng.normal(size=200)[level] + 0.5 * rng.normal(size=len(level))
    X = pd.DataFrame(rng.normal(size=(len(y), 5))).add_prefix("x").assign(level=level.astype(str))
    forest = bw.RandomForestRegressor(random_state=0).fit(X[:9000], y[:9000])
    return root_mean_squared_error(y[9000:], forest.predict(X[9000:]))


def main():
    cases = [
        (name, extra) for name in ("adult", "amazon_access") for extra in (None, "id", "noise")
    ]
    print_table(["Table", "test AUC", "out-of-bag AUC"], (areas(*case) for case in cases))
    print(f"RMSE on 200 real levels: {real_levels():.3f}\n")
    names = ["banana", *sorted(path.stem for path in datasets.FOLDER.glob("*.parquet"))]
    header = ["Test error", *LIBRARIES, "bagwood / better peer", "standard error"]
    rows = print_table(header, map(compare, names))
    for column, library in enumerate(LIBRARIES[1:], 2):
        ratio = statistics.geometric_mean(row[1] / row[column] for row in rows)
        print(f"Geometric mean of bagwood / {library}: {ratio:.3f}")
    ratio = statistics.geometric_mean(row[-2] for row in rows)
    print(f"Geometric mean of bagwood / the better peer on each set: {ratio:.3f}")


if __name__ == "__main__":
    main()
