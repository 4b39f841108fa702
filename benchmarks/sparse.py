"""Forests on sparse text, beside scikit-learn's. A few minutes.

python -m benchmarks.sparse [--quick]

Documents draw words by Zipf's law, and a few from their class's topic. Times are processor
seconds on one thread. Our fit includes out-of-bag results, and scikit-learn's does not.
"""

import argparse
import time

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.feature_extraction.text import TfidfTransformer

import bagwood as bw

from .memory import MB, in_fresh_process, peak_growth, size_of_trees
from .timing import print_table

# Rows, columns, classes, whether TF-IDF, and trees.
CASES = [
    (4_000, 25_000, 2, False, 50),
    (4_000, 25_000, 20, True, 50),
    (20_000, 100_000, 4, True, 10),
    (100_000, 2**20, 2, False, 1),
    (100_000, 2**20, 2, True, 1),
]
TOPIC_WORDS, TOPIC_SHARE = 1_000, 0.12


def documents(n_rows, n_columns, n_classes, tfidf, seed=0):
    """A CSR matrix with about 100 distinct words a row, and each row's class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    rows = np.arange(n_rows, dtype=np.int32).repeat(1 + rng.lognormal(4.8, 0.6, n_rows).astype(int))

    def zipf(n_words, size):
        chances = np.cumsum(1 / (np.arange(n_words) + 2.7) ** 1.1)
        return chances.searchsorted(rng.random(size) * chances[-1])

    words = zipf(n_columns, len(rows))
    topics = 50 + rng.choice(20_000, (n_classes, TOPIC_WORDS))
    on_topic = rng.random(len(rows)) < rng.exponential(TOPIC_SHARE, n_rows)[rows]
    words[on_topic] = topics[y[rows[on_topic]], zipf(TOPIC_WORDS, on_topic.sum())]
    columns = rng.permutation(n_columns).astype(np.int32)[words]
    X = sparse.csr_matrix((np.ones(len(rows), np.int64), (rows, columns)), (n_rows, n_columns))
    return TfidfTransformer().fit_transform(X) if tfidf else X, y


def split(n_rows, *rest):
    """Training rows, and up to 10,000 more to test on."""
    X, y = documents(n_rows + min(n_rows, 10_000), *rest)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def seconds(run, *args):
    start = time.process_time()
    run(*args)
    return time.process_time() - start


def warm_up():
    X, y = documents(300, 25_000, 2, True)
    bw.RandomForestClassifier(2, n_jobs=1).fit(X, y).predict(X)


def memory_ratio(*shape):
    """The peak memory of a fit beyond its trees, over the matrix's own."""
    warm_up()
    X, y, _, _ = split(*shape)
    release_freed_memory()
    model = bw.RandomForestClassifier(2, n_jobs=1, random_state=0)
    beyond = peak_growth(lambda: model.fit(X, y)) - size_of_trees(model)
    own = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    return own / MB, beyond / own


def release_freed_memory():
    """Or the fit would reuse what making the data freed, and seem to need none."""
    import ctypes

    ctypes.CDLL(None).malloc_trim(0)


def compare(*case):
    *shape, n_trees = case
    X, y, X_test, y_test = split(*shape)
    found = []
    for library in bw, ensemble:
        model = library.RandomForestClassifier(n_trees, n_jobs=1, random_state=0)
        fit = seconds(model.fit, X, y)
        predict = np.median([seconds(model.predict, X_test) for _ in range(3)])
        found.append((fit, predict, f"{model.score(X_test, y_test):.1%}"))
    (fit, predict, right), (their_fit, their_predict, their_right) = found
    n_rows, n_columns, n_classes, tfidf = shape
    name = f"{n_rows:,} x {n_columns:,} {'TF-IDF' if tfidf else 'counts'}, {n_classes} classes"
    speeds = fit, their_fit / fit, predict, their_predict / predict
    return name, n_trees, *speeds, right, their_right, *in_fresh_process(memory_ratio, *shape)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the largest tables")
    cases = CASES[:3] if parser.parse_args().quick else CASES
    warm_up()
    header = ["Table", "Trees", "Fit (s)", "Times as fast", "Predict (s)", "Times as fast"]
    header += ["Right", "scikit-learn right", "Matrix (MB)", "Fit's memory / matrix"]
    print_table(header, (compare(*case) for case in cases))


if __name__ == "__main__":
    main()
