"""The rows that share leaves with a new row: the nearest of them, and their targets' quantiles."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel
from ..._compiled.lanes import LANES, fill, load, store, total
from ..._compiled.spans import Span, spans
from ...bagging import RowLists, Threads
from ..forest import Forest, Table

Floats = NDArray[np.float64]

_WALKS_PER_BLOCK = 2**20
_MEETINGS_PER_BLOCK = 2**26  # Soon done, so that Ctrl-C is heard.
_BUCKET = 4 * LANES  # Neighbouring residents, which are summed or skipped together.
_SMALL_LEAF = 2 * LANES
_LEAST_MASS = 1e-300  # So that quantile 0 is the first resident that has any.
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
    places = np.zeros((len(X), len(q)), np.int64)
    n_buckets = residents.rows.shape[1] // _BUCKET + 1
    weights = _read_only(weights)

    def run(rows: slice, homes: _Homes) -> None:
        room = _SMALL_LEAF * len(forest)
        queue = np.empty(room, np.int32), np.empty(room)
        buckets = np.zeros(n_buckets, np.bool_), np.empty(n_buckets, np.int64)
        work = _Mass(np.zeros(n_buckets * _BUCKET), *buckets, *queue)
        _find_quantiles(homes, weights, q, work, places[rows])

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


class _Mass(NamedTuple):
    """Scratch space: one row's weights on the residents."""

    of_resident: Span
    in_bucket: Span  # Whether there is any.
    buckets: Span  # Those that have some.
    queued: Span  # Residents whose shares are still to be added.
    shares: Span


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
def _find_quantiles(block: _Homes, weights: Span, q: Span, work: _Mass, places: Any) -> None:
    for row in range(len(places)):
        _spread_mass(spans(block), row, spans(weights), spans(work))
        _sweep(spans(work), spans(q), block.n_trees, spans(places[row]))


@inline
def _spread_mass(homes: _Homes, row: int, weights: Span, mass: _Mass) -> None:
    """Share a mass of 1 among the residents of each of a row's leaves."""
    n_queued = 0
    for at in range(row * homes.n_trees, (row + 1) * homes.n_trees):
        start, size = homes.starts[at], homes.stops[at] - homes.starts[at]
        residents = homes.residents[start:]
        if size <= _SMALL_LEAF <= len(residents) and not len(weights):
            # Copying too many, to be overwritten, spares a loop whose length is unpredictable.
            for i in range(0, _SMALL_LEAF, LANES):
                store(mass.queued, n_queued + i, load(residents, i))
                store(mass.shares, n_queued + i, fill(1 / size, mass.shares))
            n_queued += size
        else:
            whole = 0.0 if len(weights) else float(size)
            for i in range(size if len(weights) else 0):
                whole += weights[residents[i]]
            for i in range(size):
                weight = weights[residents[i]] if len(weights) else 1.0
                _add_mass(mass, residents[i], weight * (1 / whole))
    for i in range(n_queued):
        _add_mass(mass, mass.queued[i], mass.shares[i])


@inline
def _add_mass(mass: _Mass, resident: int, share: float) -> None:
    mass.of_resident[resident] += share
    mass.in_bucket[resident // _BUCKET] = True


@inline
def _sweep(mass: _Mass, q: Span, n_trees: int, places: Span) -> None:
    """Find where the running sum of the mass reaches each quantile, and clear the mass."""
    j, passed, n_buckets = 0, 0.0, 0
    whole = n_trees * (1 - 1e-10)  # Rounding must not carry a sum past a quantile that it meets.
    for bucket in range(len(mass.in_bucket)):
        mass.buckets[n_buckets] = bucket
        n_buckets += mass.in_bucket[bucket]
    for k in range(n_buckets):
        bucket = mass.buckets[k]
        line = mass.of_resident[bucket * _BUCKET :]
        sums = fill(0.0, line)
        for i in range(0, _BUCKET, LANES):
            sums += load(line, i)
        after = passed + total(sums)
        i = -1
        while j < len(q) and after >= q[j] * whole:
            goal = max(q[j] * whole, _LEAST_MASS)
            while passed < goal and i < _BUCKET - 1:
                i += 1
                passed += line[i]
            places[j] = bucket * _BUCKET + i
            j += 1
        passed, mass.in_bucket[bucket] = after, False
        for i in range(0, _BUCKET, LANES):
            store(line, i, fill(0.0, line))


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
