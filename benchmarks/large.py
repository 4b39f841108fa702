"""One machine at its limits: ten million rows, and a hundred thousand columns. Five minutes.

One run each, on float32 input, beside Intel's forest. bagwood's times include ranking and
out-of-bag results. Other memory is the peak beyond the input and the model.
"""

import time

import numpy as np

from . import peers
from .memory import MB, in_fresh_process, peak_growth, size_of_trees
from .timing import print_table

CASES = [  # Rows, columns, regression, trees.
    (1_000_000, 20, False, 8),
    (10_000_000, 20, False, 8),
    (1_000_000, 20, True, 4),
    (10_000_000, 20, True, 4),
    (1_000, 100_000, False, 500),
]


def fit(library, n_rows, n_columns, regression, n_trees):
    """Seconds, and for bagwood the peak memory beyond input and model over the input's size."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.standard_normal(n_rows)
    y = y if regression else (y > 0).astype(np.int64)
    ours = library == peers.OURS
    model = peers.forest(library, regression, n_trees, n_columns, oob_score=ours)
    model.fit(X[:100], y[:100])
    start = time.perf_counter()
    peak = peak_growth(lambda: model.fit(X, y))
    seconds = time.perf_counter() - start
    assert peers.ran_natively(model)
    return (
        (seconds, size_of_trees(model) / MB, (peak - size_of_trees(model)) / X.nbytes)
        if ours
        else seconds
    )


def measure(n_rows, n_columns, regression, n_trees):
    case = n_rows, n_columns, regression, n_trees
    seconds, size, excess = in_fresh_process(fit, peers.OURS, *case)
    lead = "not timed"  # Intel's forest takes over ten minutes on the largest regression.
    if n_rows < 10**7 or not regression:
        lead = in_fresh_process(fit, peers.installed(["Intel", "scikit-learn"])[0], *case) / seconds
    name = f"{n_rows:,} x {n_columns:,}, {'regression' if regression else 'two classes'}"
    return [name, n_trees, seconds / n_trees, lead, size, excess]


if __name__ == "__main__":
    header = ["Table", "trees", "seconds a tree", "lead", "model, MB", "other memory / input"]
    print_table(header, (measure(*case) for case in CASES))
