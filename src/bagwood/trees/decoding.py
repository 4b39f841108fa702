"""The decoded view of trees: what code outside this package reads in place of ``layout``."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from .._compiled.spans import Span, spans
from .forest import Forest
from .layout import strided_runs
from .statistics import NodeStatistics, node_statistics
from .transforms import (
    COMBINED,
    FEATURE,
    KIND,
    LISTED,
    ORDERED,
    SIZE,
    START,
    TERM_CENTRE,
    TERM_COEFFICIENT,
    TERM_FEATURE,
    TERM_SIZE,
    TRANSFORM_SIZE,
    shuffled_place,
)

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

_NODES_PER_BATCH = 2**15
_CLIMBERS = 8


class Order(NamedTuple):
    """An order of a category's levels, and the splits that compare a level's place in it."""

    splits: Integers
    feature: int
    levels: Integers  # Ascending codes. Any others count as missing.
    places: NDArray[Any]
    whole_tree: bool  # Whether it holds for a tree and has every level, or is one split's own.


class Terms(NamedTuple):
    """The terms ``coefficient * (feature - centre)`` of combinations, split after split."""

    splits: Integers
    features: Integers
    centres: Floats
    coefficients: Floats


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of a forest, tree after tree, as arrays that are worked out when first read.

    A tree's root comes first, and children come after their parents. Links are positions in these
    arrays, or -1 for none.
    """

    forest: Forest

    def __len__(self) -> int:
        return len(self.forest.nodes)

    @property
    def roots(self) -> Integers:
        """Where each tree starts."""
        return self.forest.node_starts[:-1]

    @cached_property
    def tree(self) -> Integers:
        """The tree that each node is in."""
        return np.arange(len(self.forest)).repeat(np.diff(self.forest.node_starts))

    @cached_property
    def is_leaf(self) -> NDArray[np.bool_]:
        """Which nodes have no children."""
        return np.asarray(self.forest.nodes["skip"] == 0)

    @cached_property
    def left(self) -> Integers:
        """Each node's left child."""
        return np.where(self.is_leaf, -1, np.arange(len(self)) + self.forest.nodes["skip"])

    @cached_property
    def right(self) -> Integers:
        """Each node's right child."""
        return self.left + ~self.is_leaf

    @cached_property
    def parent(self) -> Integers:
        """Each node's parent."""
        parent, splits = np.full(len(self), -1), np.flatnonzero(~self.is_leaf)
        parent[self.left[splits]] = parent[self.right[splits]] = splits
        return parent

    @cached_property
    def feature(self) -> Integers:
        """The feature that each split reads, or the first of its combination; -1 in a leaf."""
        feature, (splits, transforms) = self._source.copy(), self._transforms
        feature[splits] = transforms[:, FEATURE]
        return feature

    @cached_property
    def threshold(self) -> Floats:
        """Up to which a feature's own value goes left. Where it is NaN, see ``condition``."""
        direct = ~self.is_leaf & (self._source < self.forest.n_features)
        return np.where(direct, self.bound, np.nan)

    @property
    def bound(self) -> Floats:
        """Up to which a split's number goes left, be it a feature, a place or a combination."""
        return np.asarray(self.forest.nodes["value"])

    @cached_property
    def missing_left(self) -> NDArray[np.bool_]:
        """Which splits send missing values left."""
        return np.asarray(self.forest.nodes["input"] & 1 == 1)

    @cached_property
    def statistics(self) -> NodeStatistics:
        """Each node's depth, rows, weight, value, impurity and gain."""
        return node_statistics(self.forest)

    def ancestry(self, leaves: Integers) -> Iterator[tuple[Integers, Integers]]:
        """Climb to the roots: at each step, which of the leaves are still on the way, and where."""
        climbers, reached = np.arange(len(leaves)), leaves
        while len(reached):
            yield climbers, reached
            reached = self.parent[reached]
            climbers, reached = climbers[reached >= 0], reached[reached >= 0]

    def paths_to(self, leaves: Integers) -> Any:
        """Rows by nodes, sparse: 1 on the way to these leaves, which are rows by trees."""
        from scipy.sparse import csr_matrix

        ends = np.add(leaves, self.roots, order="C").ravel()
        stops = np.append(0, (self.statistics.depth[ends] + 1).cumsum())
        passed = np.empty(stops[-1], np.int32 if max(stops[-1], len(self)) < 2**31 else np.int64)
        _climb(self.parent, ends, stops, passed)
        cells = (
            np.ones(len(passed), np.intp),
            passed,
            stops[:: len(self.forest)].astype(passed.dtype),
        )
        return csr_matrix(cells, shape=(len(leaves), len(self)))

    @property
    def combinations(self) -> tuple[Integers, Integers]:
        """For each term of a linear combination, its split and its feature."""
        return self.terms.splits, self.terms.features

    @cached_property
    def terms(self) -> Terms:
        """All linear combinations. A term that is NaN counts as 0."""
        splits, transforms = self._transforms
        combined, pool = transforms[:, KIND] == COMBINED, self.forest.pool
        splits, transforms = splits[combined], transforms[combined]
        starts = self.forest.pool_starts[self._trees_of(splits)] + transforms[:, START]
        terms = strided_runs(starts, transforms[:, SIZE], TERM_SIZE)
        return Terms(
            splits.repeat(transforms[:, SIZE]),
            pool[terms + TERM_FEATURE].astype(np.int64),
            pool[terms + TERM_CENTRE],
            pool[terms + TERM_COEFFICIENT],
        )

    def orders(self) -> Iterator[Order]:
        """Each order of levels that any split reads, once."""
        splits, transforms = self._transforms
        on_levels = transforms[:, KIND] != COMBINED
        splits, transforms = splits[on_levels], transforms[on_levels]
        pools = self.forest.pool_starts[self._trees_of(splits)]
        addresses = pools + TRANSFORM_SIZE * self._source[splits]
        by_order = addresses.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(addresses[by_order], prepend=-1))
        for readers in np.split(by_order, firsts)[1:]:
            kind, feature, start, size = transforms[readers[0]].tolist()
            places = _places(self.forest.pool[pools[readers[0]] :], kind, start, size)
            yield Order(splits[readers], feature, *places, kind != LISTED)

    @cached_property
    def _source(self) -> Integers:
        return np.asarray((self.forest.nodes["input"] >> 1).astype(np.int64) - 1)

    @cached_property
    def _transforms(self) -> tuple[Integers, Integers]:
        """The splits that read a transform, and for each the fields of that."""
        forest, splits = self.forest, np.flatnonzero(self._source >= self.forest.n_features)
        numbers = self._source[splits] - forest.n_features
        starts = forest.pool_starts[self._trees_of(splits)] + TRANSFORM_SIZE * numbers
        return splits, forest.pool[starts[:, None] + np.arange(TRANSFORM_SIZE)].astype(np.int64)

    def _trees_of(self, nodes: Integers) -> Integers:
        return self.forest.node_starts.searchsorted(nodes, side="right") - 1


@kernel
def _climb(parent_of: Span, ends: Span, bounds: Span, paths: Span) -> None:
    """Write each leaf's path, from its end. Paths that climb in step overlap their loads."""
    parents, reached, stops, passed = spans(parent_of), spans(ends), spans(bounds), spans(paths)
    for first in range(0, len(reached), _CLIMBERS):
        last, step, climbing = min(first + _CLIMBERS, len(reached)), 0, True
        while climbing:
            step, climbing = step + 1, False
            for i in range(first, last):
                at, parent = reached[i], parents[reached[i]]
                passed[max(stops[i + 1] - step, stops[i])] = at
                reached[i] = at if parent < 0 else parent
                climbing |= parent >= 0


def in_batches(forest: Forest, most_nodes: int = _NODES_PER_BATCH) -> Iterator[Forest]:
    """Runs of trees that have about so many nodes: enough to spare calls, and few for memory."""
    size = max(1, most_nodes * len(forest) // forest.n_nodes)
    return (forest[first : first + size] for first in range(0, len(forest), size))


def combines_inputs(forest: Forest) -> bool:
    """Whether any split reads several features at once."""
    batches = map(Nodes, in_batches(forest))
    return forest.n_orders < 0 and any(len(nodes.combinations[0]) for nodes in batches)


def impurity_decrease(forest: Forest) -> Floats:
    """The total gain by feature."""
    total = np.zeros(forest.n_features)
    for _, features, gains in _credited_gains(forest):
        np.add.at(total, features, gains)
    return total


def impurity_shares(forest: Forest) -> Floats:
    """Each feature's share of a tree's total gain, averaged over the trees that gain anything."""
    total = np.zeros(forest.n_features)
    for trees, features, gains in _credited_gains(forest):
        of_tree = np.bincount(trees, gains)
        np.add.at(total, features, gains / np.where(of_tree > 0, of_tree, 1)[trees])
    return total / (total.sum() or 1)


def features_split_on(forest: Forest) -> Integers:
    """The features that any split reads, in order. Not for combinations."""
    read = np.zeros(forest.n_features + 1, np.bool_)  # The last is for leaves.
    for batch in in_batches(forest):
        read[Nodes(batch).feature] = True
    return np.flatnonzero(read[:-1])


def _credited_gains(forest: Forest) -> Iterator[tuple[Integers, Integers, Floats]]:
    """By batches: splits' trees, features and gains. A combination's features share equally."""
    n_means = 1 if forest.n_classes else forest.n_outputs
    for batch in in_batches(forest, _NODES_PER_BATCH // n_means):
        nodes = Nodes(batch)
        splits, gain = np.flatnonzero(~nodes.is_leaf), nodes.statistics.gain
        if forest.n_orders >= 0:  # Then there are no combinations.
            yield nodes.tree[splits], nodes.feature[splits], gain[splits]
            continue
        combined, terms = nodes.combinations
        n_terms = np.bincount(combined, minlength=len(nodes))
        plain = splits[n_terms[splits] == 0]
        splits, features = np.append(plain, combined), np.append(nodes.feature[plain], terms)
        yield nodes.tree[splits], features, gain[splits] / n_terms[splits].clip(1)


@dataclass(frozen=True)
class Condition:
    """When a row goes left at a split.

    Attributes
    ----------
    features : array of int
        One feature, or those of a combination.
    threshold : float
        Up to which ``coefficients @ (x - centres)``, or the feature itself, goes left.
    missing_left : bool
    left_levels, right_levels : array of int or None
        For a category of over two levels, the codes that go each way; others count as missing.
    centres, coefficients : array or None
    """

    features: NDArray[np.intp]
    threshold: float
    missing_left: bool
    left_levels: NDArray[np.intp] | None = None
    right_levels: NDArray[np.intp] | None = None
    centres: Floats | None = None
    coefficients: Floats | None = None


def condition(forest: Forest, node: int) -> Condition:
    """What one split asks."""
    threshold, code, _ = forest.nodes[node].item()
    source, common = (code >> 1) - 1, (threshold, bool(code & 1))
    if source < forest.n_features:
        return Condition(np.array([source]), *common)
    pool = forest.pool[forest.pool_starts[forest.node_starts.searchsorted(node, "right") - 1] :]
    transform = pool[TRANSFORM_SIZE * (source - forest.n_features) :][:TRANSFORM_SIZE]
    kind, feature, start, size = transform.astype(np.intp)
    if kind == COMBINED:
        features, centres, coefficients = pool[start:][: TERM_SIZE * size].reshape(size, -1).T
        return Condition(features.astype(np.intp), *common, None, None, centres, coefficients)
    levels, places = _places(pool, kind, start, size)
    return Condition(
        np.array([feature]), *common, levels[places <= threshold], levels[places > threshold]
    )


def _places(pool: Floats, kind: int, start: int, size: int) -> tuple[Integers, NDArray[Any]]:
    """The levels that a transform knows, and their places."""
    items, levels = pool[start:], np.arange(size)
    if kind == LISTED:
        return items[:size].astype(np.int64), items[size : 2 * size]
    return levels, items[:size] if kind == ORDERED else shuffled_place.py_func(levels, start)  # type: ignore[attr-defined]
