"""Test error beside the peers' on every public set, and what categories cost.

python -m benchmarks.accuracy [peers] [categories] [boosters] [race] [million]

The peers and settings are those of ``forests``, with 100 trees (20 for nyc_flights) on one thread.
All libraries get the same splits. banana keeps its published halves, so only its seeds vary.
The last three parts are described in ``boosters``.
"""

import math
import sys

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import bagwood as bw

from . import boosters, datasets, peers
from .peers import OURS
from .timing import print_table

PEERS = peers.installed(peers.PEERS)
SPLITS = {2_000: 20, 10_000: 4, math.inf: 2}  # For sets of fewer rows than these.


def errors(name, seed):
    """Each library's test error on one split."""
    X, X_test, y, y_test = datasets.split(name, seed, arrays=True)
    regression, found = name in datasets.REGRESSION, {}
    n_trees = 20 if name == "nyc_flights" else 100
    for library in OURS, *PEERS:
        forest = peers.forest(library, regression, n_trees, X.shape[1], random_state=seed, n_jobs=1)
        assert peers.ran_natively(forest.fit(X, y)), "Intel's forest did not run its own code"
        found[library] = peers.error(forest, X_test, y_test, regression)
    return found


def errors_by_split(name):
    n_rows = len(datasets.load(name)[1])
    n_splits = next(n for limit, n in SPLITS.items() if n_rows < limit)
    return pd.DataFrame(errors(name, seed) for seed in range(n_splits))


def against(label, ratios):
    """The geometric mean of the sets' ratios, its standard error over sets, and their median."""
    mean, error = stats.gmean(ratios), stats.sem(np.log(ratios))
    n_lower = f"{(ratios < 1).sum()} of {len(ratios)}"
    return [label, f"{mean:.3f}", f"{mean * error:.3f}", f"{ratios.median():.3f}", n_lower]


def beside_peers():
    def row(name):
        found = errors_by_split(name)
        means[name] = mean = found.mean()
        ratios = (
            f"{mean[OURS] / mean[peer]:.3f} ± {(found[OURS] - found[peer]).sem() / mean[peer]:.3f}"
            for peer in PEERS
        )
        return [name, len(found), float(mean[OURS]), *ratios]

    means = {}
    names = ["banana", *sorted(path.stem for path in datasets.FOLDER.glob("*.parquet"))]
    header = ["Test error", "splits", OURS, *(f"over {peer}'s, ± standard error" for peer in PEERS)]
    print_table(header, map(row, names))
    table = pd.DataFrame(means).T
    ours = table.pop(OURS)
    rows = [against(peer, ours / table[peer]) for peer in PEERS]
    # The lowest of several noisy errors is too low, so this row counts noise against bagwood.
    rows.append(against("The best on each set", ours / table.min(axis=1)))
    header = ["geometric mean", "standard error", "median", "sets where bagwood's is lower"]
    print_table(["bagwood's test error over that of", *header], rows)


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


def categories():
    """Default forests; "id" adds a level for each row, and "noise" 1,000 random levels."""
    cases = [
        (name, extra) for name in ("adult", "amazon_access") for extra in (None, "id", "noise")
    ]
    print_table(["Table", "test AUC", "out-of-bag AUC"], (areas(*case) for case in cases))
    print(f"RMSE on 200 real levels: {real_levels():.3f}\n")


if __name__ == "__main__":
    parts = {"peers": beside_peers, "categories": categories}
    parts |= {
        "boosters": boosters.beside_boosters,
        "race": boosters.race,
        "million": boosters.million,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
