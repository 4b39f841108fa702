"""Contributions for trees whose splits combine inputs, where SHAP's game is not defined.

Each split on a row's path changes the node's mean, and passes that change to its inputs (Saabas's
method). The terms of a combination share it by the squares of how far they push the row its way.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel
from ..._compiled.matrix import Matrix, as_matrix, cell
from ..._compiled.spans import Span, spans
from ...bagging import Threads
from ..decoding import in_batches
from ..forest import Forest, Table
from ..layout import RawTrees
from ..predicting.routing import feature_of, next_node
from ..statistics import node_statistics
from ..transforms import TERM_FEATURE, TERM_SIZE, term_value
from .terms import terms_of

Floats = NDArray[np.float64]

_MEANS_PER_BATCH = 2**20  # Nodes by outputs.
_WALKS_PER_BLOCK = 2**18  # Soon done, so that Ctrl-C is heard.


def path_credits(
    forest: Forest, X: Table, threads: Threads, features: NDArray[np.int64]
) -> tuple[Floats, Floats]:
    """Contributions to the mean prediction (rows by features by outputs), and its base.

    ``features`` must include all that the trees read.
    """
    values = np.zeros((X.shape[0], len(features), forest.n_outputs))
    base, places = np.zeros(forest.n_outputs), np.zeros(forest.n_features, np.int64)
    places[features] = np.arange(len(features))
    for batch in in_batches(forest, _MEANS_PER_BATCH // forest.n_outputs):
        base += _add_batch(batch, as_matrix(X), threads, places, values)
    values /= len(forest)
    return values, base / len(forest)


def _add_batch(
    forest: Forest, matrix: Matrix, threads: Threads, places: NDArray[np.int64], values: Floats
) -> Floats:
    """Add these trees' contributions to ``values``; returns the sum of their bases."""
    means = node_statistics(forest).value

    def run(rows: slice) -> None:
        _credit_paths(forest.trees, matrix, means, places, rows.start, values[rows])

    threads.map_blocks(run, len(values), max(1, _WALKS_PER_BLOCK // len(forest)))
    return np.asarray(means[forest.node_starts[:-1]].sum(axis=0))


@kernel
def _credit_paths(
    forest: RawTrees, table: Matrix, means: Any, places: Span, first_row: int, values: Any
) -> None:
    trees, matrix = spans(forest), spans(table)
    for tree in range(len(trees.node_starts) - 1):
        for i in range(len(values)):
            at, row = trees.node_starts[tree], first_row + i
            while trees.nodes[at].skip:
                child = next_node(trees, tree, at, matrix, row)
                terms, n_terms = terms_of(trees, tree, at)
                way, total = 1.0 if child > at + trees.nodes[at].skip else -1.0, 0.0
                for t in range(n_terms):
                    total += _push(terms[TERM_SIZE * t :], way, matrix, row)
                for t in range(max(n_terms, 1)):
                    feature, share = feature_of(trees, tree, at), 1.0
                    if n_terms:
                        term = terms[TERM_SIZE * t :]
                        feature = int(term[TERM_FEATURE])
                        share = _push(term, way, matrix, row) / total
                    for k in range(trees.n_outputs):
                        values[i, places[feature], k] += share * (means[child, k] - means[at, k])
                at = child


@inline
def _push(term: Span, way: float, matrix: Matrix, row: int) -> Any:
    """A term's claim on a split that sends a row this way."""
    value = term_value(term, cell(matrix, row, int(term[TERM_FEATURE])))
    # Where all terms push against the row they still share by size, so a constant input gets none.
    push = abs(value) * (1.0 if way * value > 0 else 1e-8)
    return min(max(push, 1e-100), 1e100) ** 2  # Within these, a square stays in range.
