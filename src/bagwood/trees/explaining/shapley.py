"""Exact path-dependent SHAP values, by Gauss-Legendre quadrature, for sixteen rows at a time.

On the path to a leaf, let ``w[j]`` be the share of training weight that passes the splits on
feature ``j``, and ``s[j]`` whether the row does. The leaf gives feature ``i`` its value times
``s[i] - w[i]`` times the integral over t in [0, 1] of the product, over the path's other features,
of ``(1 - t) w[j] + t s[j]``. For d features that is a polynomial of degree d - 1, which d / 2
points integrate exactly. Every factor is positive, so nothing cancels however deep the tree is.
Each is also at most 1, which bounds the error of n points by about exp(-4 n² / d). So on the long
paths of sparse data, sqrt(10 d) points are as good in float64.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel
from ..._compiled.lanes import LANES, fill, load, store, where
from ..._compiled.matrix import Matrix, as_matrix
from ..._compiled.spans import Span, spans
from ...bagging import Threads
from ..decoding import in_batches
from ..forest import Forest, Table
from ..layout import RawTrees
from ..predicting.routing import feature_of, next_node
from ..predicting.traversal import add_leaf
from ..statistics import leaves_in_order

Floats = NDArray[np.float64]

_NODES_PER_BATCH = 2**18
_VISITS_PER_BLOCK = 2**22  # Rows by nodes: soon done, so that Ctrl-C is heard.


class _Batch(NamedTuple):
    """What is the same for every row that a batch of trees explains."""

    covers: Span  # Each node's share of its tree's training weight.
    places: Span  # By feature, its place among those that are listed.
    centre: Span  # Taken off every leaf, so that targets far from 0 lose no digits.
    points: Span
    point_weights: Span
    width: int  # The most distinct features on a path.
    votes: bool


class _Path(NamedTuple):
    """Scratch space, depth by depth from the root. Each describes the step that led to it."""

    nodes: Span
    features: Span  # As their places.
    n_distinct: Span
    latest: Span  # By depths, for each distinct feature so far, the last depth that split on it.
    shares: Span  # w of the depth's feature.
    passes: Span  # By lanes: s of the depth's feature.
    turns: Span  # By lanes: 1 where the row goes right at the depth's node.
    inverses: Span  # By points: 1 / ((1 - t) w + t).
    products: Span  # By points by lanes: the product over all features, times the point's weight.
    outputs: Span  # One leaf's.
    nonzero: Span
    sums: Span  # Features by outputs by lanes.


def shapley_values(
    forest: Forest, X: Table, votes: bool, threads: Threads, features: Any = None
) -> tuple[Floats, Floats]:
    """Contributions to the mean prediction or vote (rows by features by outputs), and its base.

    If only some ``features`` are to be listed, they must include all that the trees read.
    """
    features = np.arange(forest.n_features) if features is None else features
    values = np.zeros((X.shape[0], len(features), forest.n_outputs))
    base, places = np.zeros(forest.n_outputs), np.zeros(forest.n_features, np.int64)
    places[features] = np.arange(len(features))
    for batch in in_batches(forest, _NODES_PER_BATCH):
        base += _add_batch(batch, X, votes, threads, places, values)
    values /= len(forest)
    return values, base / len(forest)


def _add_batch(
    forest: Forest,
    X: Table,
    votes: bool,
    threads: Threads,
    places: NDArray[np.int64],
    values: Floats,
) -> Floats:
    """Add these trees' contributions to ``values``; returns the sum of their bases."""
    covers, depths = np.zeros(len(forest.nodes)), np.zeros(len(forest.nodes), np.int32)
    covers[leaves_in_order(forest)] = forest.notes.weights
    base, outputs = np.zeros((2, forest.n_outputs))
    _find_covers(forest.trees, votes, covers, depths, outputs, base)
    n_depths = int(depths.max()) + 1
    width = min(n_depths, forest.n_features)
    centre = base / len(forest) * (not forest.n_classes)  # A pure leaf's zeros are worth keeping.
    n_points = min((width + 1) // 2, math.ceil(math.sqrt(10 * width)))
    batch = _Batch(covers, places, centre, *_quadrature(n_points), width, votes)
    trees, matrix = forest.trees, as_matrix(X)

    def run(rows: slice) -> None:
        path = _scratch(forest, batch, n_depths, values.shape[1])
        _explain_rows(trees, matrix, batch, path, rows.start, rows.stop, values)

    n_groups = min(_VISITS_PER_BLOCK // len(forest.nodes), X.shape[0] // threads.n_workers) // LANES
    threads.map_blocks(run, X.shape[0], LANES * max(1, n_groups))
    return base


@functools.cache
def _quadrature(n_points: int) -> tuple[Floats, Floats]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


def _scratch(forest: Forest, batch: _Batch, n_depths: int, n_features: int) -> _Path:
    n_points = len(batch.points)
    return _Path(
        nodes=np.zeros(n_depths, np.int64),
        features=np.zeros(n_depths, np.int64),
        n_distinct=np.zeros(n_depths, np.int64),
        latest=np.zeros(n_depths * batch.width, np.int64),
        shares=_aligned(n_depths),
        passes=_aligned(n_depths * LANES),
        turns=_aligned(n_depths * LANES),
        inverses=_aligned(n_depths * n_points),
        products=_aligned(n_depths * n_points * LANES),
        outputs=np.zeros(forest.n_outputs),
        nonzero=np.zeros(forest.n_outputs, np.int64),
        sums=_aligned(n_features * forest.n_outputs * LANES),
    )


def _aligned(size: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    padded = np.zeros(size + 8)
    return padded[-padded.ctypes.data // 8 % 8 :][:size]


@kernel
def _find_covers(
    trees: RawTrees, votes: bool, covers: Span, depths: Span, outputs: Span, base: Span
) -> None:
    """From the leaves' weights: all nodes' covers and depths, and the summed mean predictions."""
    for tree in range(len(trees.node_starts) - 1):
        root, stop = trees.node_starts[tree], trees.node_starts[tree + 1]
        for at in range(stop - 1, root - 1, -1):  # Children come after their parents.
            left = _left_child(trees, at)
            if left != at:
                covers[at] = covers[left] + covers[left + 1]
        whole = covers[root]
        for at in range(root, stop):
            covers[at] /= whole
            left = _left_child(trees, at)
            if left != at:
                depths[left] = depths[left + 1] = depths[at] + 1
            else:
                add_leaf(spans(trees), tree, at, votes, spans(outputs))
                for k in range(trees.n_outputs):
                    base[k] += covers[at] * outputs[k]
                    outputs[k] = 0.0


@kernel
def _explain_rows(
    trees: RawTrees,
    matrix: Matrix,
    fixed: _Batch,
    scratch: _Path,
    start: int,
    stop: int,
    values: Any,
) -> None:
    batch, path, out = spans(fixed), spans(scratch), spans(values)
    n_cells = values.shape[1] * trees.n_outputs
    path.shares[0] = 1.0  # The root's depth stands in for the last split on a new feature.
    store(path.passes, 0, fill(1.0, path.passes))
    for q in range(len(batch.points)):
        path.inverses[q] = 1.0
        store(path.products, q * LANES, fill(batch.point_weights[q], path.products))
    for first in range(start, stop, LANES):
        n_rows = min(LANES, stop - first)
        for tree in range(len(trees.node_starts) - 1):
            _explain_tree(spans(trees), tree, spans(matrix), batch, path, first, n_rows)
        for i in range(n_cells):
            for lane in range(n_rows):
                out[(first + lane) * n_cells + i] += path.sums[i * LANES + lane]
            store(path.sums, i * LANES, fill(0.0, path.sums))


@inline
def _explain_tree(
    trees: RawTrees, tree: int, matrix: Matrix, batch: _Batch, path: _Path, first: int, n_rows: int
) -> None:
    """Visit every node, depth first."""
    depth, path.nodes[0] = 0, trees.node_starts[tree]
    while True:
        at = path.nodes[depth]
        child = _left_child(trees, at)
        right = child == at
        if right:
            _credit_leaf(trees, tree, batch, path, depth)
            while depth and path.nodes[depth] != _left_child(trees, path.nodes[depth - 1]):
                depth -= 1
            if not depth:
                return
            child = path.nodes[depth] + 1
        else:
            for lane in range(n_rows):
                turn = next_node(trees, tree, at, matrix, first + lane) - child
                path.turns[depth * LANES + lane] = turn
            depth += 1
        path.nodes[depth] = child
        path.features[depth] = batch.places[feature_of(trees, tree, path.nodes[depth - 1])]
        _step(batch, path, depth, right)


@inline
def _left_child(trees: RawTrees, at: int) -> Any:
    """A leaf is its own."""
    return at + trees.nodes[at].skip


@inline
def _step(batch: _Batch, path: _Path, depth: int, right: bool) -> None:
    """Fill a depth in from the one above: its feature's factor in the product is replaced."""
    above, n_points = depth - 1, len(batch.points)
    slot, earlier = path.n_distinct[above], 0
    for i in range(path.n_distinct[above]):
        path.latest[depth * batch.width + i] = other = path.latest[above * batch.width + i]
        same = path.features[other] == path.features[depth]
        slot, earlier = (i if same else slot), (other if same else earlier)
    path.latest[depth * batch.width + slot] = depth
    path.n_distinct[depth] = path.n_distinct[above] + (earlier == 0)

    ratio = batch.covers[path.nodes[depth]] / batch.covers[path.nodes[above]]
    path.shares[depth] = share = path.shares[earlier] * ratio
    passed = load(path.passes, earlier * LANES)
    passes = where(load(path.turns, above * LANES) == np.float64(right), passed, 0.0)
    store(path.passes, depth * LANES, passes)
    for q in range(n_points):
        t, old = batch.points[q], path.inverses[earlier * n_points + q]
        path.inverses[depth * n_points + q] = 1 / ((1 - t) * share + t)
        factor = where(passed > 0.0, (passes * t + (1 - t) * share) * old, ratio)
        product = load(path.products, (above * n_points + q) * LANES) * factor
        store(path.products, (depth * n_points + q) * LANES, product)


@inline
def _credit_leaf(trees: RawTrees, tree: int, batch: _Batch, path: _Path, depth: int) -> None:
    """Share a leaf's outputs among the features on its path."""
    for k in range(trees.n_outputs):
        path.outputs[k] = -batch.centre[k]
    add_leaf(trees, tree, path.nodes[depth], batch.votes, path.outputs)
    n_nonzero, n_points = 0, len(batch.points)
    for k in range(trees.n_outputs):
        path.nonzero[n_nonzero] = k
        n_nonzero += path.outputs[k] != 0

    products = path.products[depth * n_points * LANES :]
    if_failed = fill(0.0, products)  # The same for every feature that a row fails.
    for q in range(n_points):
        if_failed += load(products, q * LANES) * (1 / (batch.points[q] - 1))
    for slot in range(path.n_distinct[depth]):
        split = path.latest[depth * batch.width + slot]
        if_passed = fill(0.0, products)
        for q in range(n_points):
            if_passed += load(products, q * LANES) * path.inverses[split * n_points + q]
        if_passed *= 1 - path.shares[split]
        credit = where(load(path.passes, split * LANES) > 0.0, if_passed, if_failed)
        for i in range(n_nonzero):
            k = path.nonzero[i]
            at = (path.features[split] * trees.n_outputs + k) * LANES
            store(path.sums, at, load(path.sums, at) + credit * path.outputs[k])
