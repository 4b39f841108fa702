"""The rows that share leaves with a new row: the nearest of them, and their targets' quantiles."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel
from ..._compiled.spans import Span, spans
from ...bagging import RowLists, Threads
from ..forest import Forest, Table

Floats = NDArray[np.float64]

_WALKS_PER_BLOCK = 2**20
_MEETINGS_PER_BLOCK = 2**26  # Soon done, so that Ctrl-C is heard.
_BUCKET = 64  # Neighbouring rows whose mass is also kept as one sum, to skip them together.
_ROW_MASK = 2**31 - 1


class Residents(NamedTuple):
    """Which rows of a table lie in each leaf.

    Attributes
    ----------
    rows : array of int32
        Trees by rows: each tree's line lists all rows, leaf by leaf.
    ends : array of int32
        For each node of the forest, where its rows end in its tree's line.
    crowding : float
        How many residents, over all trees, a resident meets on average.
    """

    rows: NDArray[np.int32]
    ends: NDArray[np.int32]
    crowding: float


def settle(forest: Forest, X: Table, rows: NDArray[Any], threads: Threads) -> Residents:
    """Send these rows down all trees. From here on, a row is known by its place in ``rows``."""
    lines = np.empty((len(forest), len(rows)), np.int32)
    ends = np.zeros(len(forest.nodes), np.int32)
    walked = np.argsort(rows).astype(np.int32)  # In the table's order, for the cache's sake.

    def run(trees: slice) -> float:
        part, first = forest[trees], forest.node_starts[trees.start]
        leaves = part.leaves_of_lists(X, RowLists.join([rows[walked]] * len(part)))
        return _sort_by_leaf(leaves, part.trees.node_starts, walked, lines[trees], ends[first:])

    size = max(1, min(_WALKS_PER_BLOCK // 8 // len(rows), len(forest) // threads.n_workers))
    return Residents(lines, ends, sum(threads.map_blocks(run, len(forest), size)) / len(rows))


def quantile_places(
    forest: Forest, residents: Residents, weights: Floats, X: Table, q: Floats, threads: Threads
) -> NDArray[np.int64]:
    """Rows by ascending ``q``: the first resident at which the forest's weights add up to q.

    Each tree spreads an equal mass over a leaf's residents, in proportion to ``weights``, which
    may be empty.
    """
    places = np.empty((len(X), len(q)), np.int64)
    n_buckets = residents.rows.shape[1] // _BUCKET + 1
    weights = _read_only(weights)

    def run(rows: slice, homes: _Homes) -> None:
        mass, buckets = np.zeros(n_buckets * _BUCKET), np.zeros(n_buckets)
        _find_quantiles(homes, weights, q, mass, buckets, places[rows])

    _visit(forest, residents, X, threads, run)
    return places


def nearest(
    forest: Forest, residents: Residents, X: Table, k: int, own: bool, threads: Threads
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each row, the ``k`` residents that share most leaves with it, and how many they share.

    Ties go to the earlier resident. If X is the residents' ``own`` table, a row skips itself.
    """
    keys = np.full((len(X), k), -1, np.int64)

    def run(rows: slice, homes: _Homes) -> None:
        counts, met = np.zeros((2, residents.rows.shape[1] + 1), np.int32)
        _find_nearest(homes, rows.start if own else -len(X), counts, met, keys[rows])
        keys[rows].sort()

    _visit(forest, residents, X, threads, run)
    return _ROW_MASK - (keys[:, ::-1] & _ROW_MASK), keys[:, ::-1] >> 31


class _Homes(NamedTuple):
    """For a block of rows by trees, the stretch of ``residents`` in the leaf that is reached."""

    residents: Span
    starts: Span
    stops: Span
    n_trees: int


def _visit(
    forest: Forest,
    residents: Residents,
    X: Table,
    threads: Threads,
    task: Callable[[slice, _Homes], None],
) -> None:
    lines, ends = _read_only(residents.rows), _read_only(residents.ends)

    def run(rows: slice) -> None:
        leaves = forest.apply(np.ascontiguousarray(X[rows]))
        homes = _Homes(lines, *np.empty((2, leaves.size), np.int64), len(forest))  # type: ignore[call-arg]
        _look_up(leaves, forest.trees.node_starts, ends, homes)
        task(rows, homes)

    share = max(64, -(-len(X) // threads.n_workers))
    size = min(_WALKS_PER_BLOCK // len(forest), _MEETINGS_PER_BLOCK // residents.crowding, share)
    threads.map_blocks(run, len(X), max(1, int(size)))


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """One type for kernels, whether or not the array came from a file."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _sort_by_leaf(leaves: Span, node_starts: Span, places: Span, lines: Any, ends: Span) -> float:
    """A counting sort for each tree; returns the sum of the leaves' squared sizes."""
    next_free, squares = spans(ends), 0.0
    for tree in range(len(lines)):
        reached, line = spans(leaves)[tree * len(places) :], spans(lines[tree])
        for i in range(len(places)):
            next_free[reached[i]] += 1
        filled = 0
        for node in range(node_starts[tree], node_starts[tree + 1]):
            size, next_free[node] = next_free[node], filled
            filled, squares = filled + size, squares + float(size) ** 2
        for i in range(len(places)):
            line[next_free[reached[i]]] = places[i]
            next_free[reached[i]] += 1
    return squares


@kernel
def _look_up(leaves: Any, node_starts: Span, ends: Span, homes: _Homes) -> None:
    starts, stops = spans(homes).starts, spans(homes).stops
    for tree in range(homes.n_trees):
        line, tree_ends = tree * homes.residents.shape[1], spans(ends)[node_starts[tree] :]
        for row in range(leaves.shape[1]):
            leaf, at = spans(leaves[tree])[row], row * homes.n_trees + tree
            starts[at] = line + (tree_ends[leaf - 1] if leaf else 0)
            stops[at] = line + tree_ends[leaf]


@kernel
def _find_quantiles(
    block: _Homes, row_weights: Span, q: Span, row_mass: Span, bucket_mass: Span, places: Any
) -> None:
    homes, weights = spans(block), spans(row_weights)
    mass, buckets = spans(row_mass), spans(bucket_mass)
    for row in range(len(places)):
        for at in range(row * homes.n_trees, (row + 1) * homes.n_trees):
            _spread_mass(homes, at, weights, mass, buckets)
        place, passed = 0, 0.0
        for j in range(len(q)):
            # A hair under, so that rounding cannot carry a sum past a quantile that it just meets.
            goal = max(q[j] * homes.n_trees * (1 - 1e-10), 1e-300)
            while passed < goal and place < len(mass):
                if place % _BUCKET == 0 and passed + buckets[place // _BUCKET] < goal:
                    passed, place = passed + buckets[place // _BUCKET], place + _BUCKET
                else:
                    passed, place = passed + mass[place], place + 1
            places[row, j] = place - 1
        for bucket in range(len(buckets)):
            if buckets[bucket]:
                buckets[bucket] = 0.0
                for i in range(_BUCKET):
                    mass[bucket * _BUCKET + i] = 0.0


@inline
def _spread_mass(homes: _Homes, at: int, weights: Span, mass: Span, buckets: Span) -> None:
    start, stop = homes.starts[at], homes.stops[at]
    whole = 0.0 if len(weights) else float(stop - start)
    for i in range(start, stop if len(weights) else start):
        whole += weights[homes.residents[i]]
    unit = 1 / whole
    for i in range(start, stop):
        resident = np.uint32(homes.residents[i])
        share = unit * weights[resident] if len(weights) else unit
        mass[resident] += share
        buckets[resident // np.uint32(_BUCKET)] += share


@kernel
def _find_nearest(block: _Homes, first_row: int, shared: Span, seen: Span, keys: Any) -> None:
    """A key is a count of shared leaves, above the bits of a row number counted backwards."""
    homes, counts, met = spans(block), spans(shared), spans(seen)
    for row in range(len(keys)):
        heap, n_met = spans(keys[row]), 0
        for at in range(row * homes.n_trees, (row + 1) * homes.n_trees):
            for i in range(homes.starts[at], homes.stops[at]):
                met[n_met] = resident = homes.residents[i]
                n_met += counts[resident] == 0
                counts[resident] += 1
        n_strangers = len(heap) + 1 if n_met <= len(heap) else 0  # They fill a short list.
        for resident in range(n_strangers):
            met[n_met] = resident
            n_met += counts[resident] == 0 and resident < block.residents.shape[1]
        for i in range(n_met):
            key = np.int64(counts[met[i]]) << 31 | _ROW_MASK - met[i]
            if key > heap[0] and met[i] != first_row + row:
                _replace_least(heap, key)
            counts[met[i]] = 0


@inline
def _replace_least(heap: Span, key: int) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[at], at = heap[child], child
    heap[at] = key
