"""Packing what lies in the trees' pools: transforms as one table, and leaves' outputs as another.

Only what some node refers to is kept. Unpacking lays the pools out afresh, each as its tree's
transforms, then their items, then its leaves' outputs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._records import Record, narrowed
from ..forest import Forest
from ..layout import strided_runs
from ..transforms import (
    COMBINED,
    ITEMS_PER_SIZE,
    LISTED,
    MAX_LEVELS,
    ORDERED,
    SHUFFLED,
    TERM_SIZE,
    TRANSFORM_SIZE,
)

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


class Pools(NamedTuple):
    """The pools, and the splits' sources and the leaves' values that point into them."""

    pool: Floats
    starts: Integers
    n_orders: int
    sources: NDArray[Any]
    leaf_values: Floats


class _Transforms(NamedTuple):
    counts: Integers  # For each tree.
    kinds: Integers
    features: Integers
    seeds: Integers
    sizes: Integers
    items: Floats


def pack_pools(
    forest: Forest, n_leaves: Integers, sources: NDArray[Any], leaf_values: Floats
) -> dict[str, Any]:
    """The fields for these sources and leaf values, which are listed tree by tree."""
    bases, n_features = forest.pool_starts[:-1], forest.n_features
    if forest.n_orders >= 0:
        counts = np.full(len(forest), forest.n_orders)
        addresses = strided_runs(bases, counts, TRANSFORM_SIZE)
    else:
        splits = np.flatnonzero(sources >= n_features)
        trees, sources = _trees_of(splits, n_leaves - 1), sources.astype(np.int64)
        used = bases[trees] + TRANSFORM_SIZE * (sources[splits] - n_features)
        addresses, numbers = np.unique(used, return_inverse=True)
        firsts = np.searchsorted(addresses, forest.pool_starts)
        counts, sources[splits] = np.diff(firsts), n_features + numbers - firsts[trees]
    kinds, features, starts, sizes = (
        forest.pool[addresses + field].astype(np.int64) for field in range(TRANSFORM_SIZE)
    )
    items = strided_runs(bases.repeat(counts) + starts, _count_items(kinds, sizes))
    transforms = {
        "counts": narrowed(counts),
        "kinds": narrowed(kinds),
        "features": narrowed(features),
        "seeds": narrowed(starts[kinds == SHUFFLED]),
        "sizes": narrowed(sizes),
        "items": forest.pool[items],
    }
    classes, outputs = None, leaf_values[:, None]
    if forest.n_classes or forest.n_outputs > 1:
        mixed = np.flatnonzero(leaf_values >= forest.n_classes)
        at = bases[_trees_of(mixed, n_leaves)] + leaf_values[mixed].astype(np.int64)
        outputs = forest.pool[at[:, None] + (np.arange(forest.n_outputs) - forest.n_classes)]
    if forest.n_classes:
        classes = narrowed(np.minimum(leaf_values, forest.n_classes))
    return {
        "sources": narrowed(sources),
        "recipes": transforms,  # As the format names them.
        "leaf_classes": classes,
        "leaf_outputs": outputs,
    }


def unpack_pools(
    stored: Record, n_leaves: Integers, n_levels: NDArray[Any], n_classes: int, n_outputs: int
) -> Pools:
    """The inverse of `pack_pools`, with every index checked."""
    transforms = stored.part("recipes", _read_transforms, len(n_leaves), n_levels)
    sources = _read_sources(stored, n_leaves - 1, len(n_levels) + transforms.counts)
    all_leaves, pooled = int(n_leaves.sum()), np.empty(0, np.int64)
    if n_classes:
        classes = stored.bounded("leaf_classes", (all_leaves,), 0, n_classes)
        values, pooled = classes.astype(np.float64), np.flatnonzero(classes == n_classes)
    shape = (len(pooled) if n_classes else all_leaves, n_outputs)
    # NaN is out of range too: it would let a walk run on past its leaf.
    outputs = stored.bounded("leaf_outputs", shape, -np.inf, np.inf, "f").astype(float, copy=False)
    if not n_classes and n_outputs == 1:
        values, outputs = outputs[:, 0], outputs[:0]
    elif not n_classes:
        values, pooled = np.empty(all_leaves), np.arange(all_leaves)

    n_items = _count_items(transforms.kinds, transforms.sizes)
    items_before = np.append(0, n_items.cumsum())
    item_starts = items_before[np.append(0, transforms.counts.cumsum())]
    n_pooled = np.diff(np.searchsorted(pooled, n_leaves.cumsum()), prepend=0)
    table_size, items_size = TRANSFORM_SIZE * transforms.counts, np.diff(item_starts)
    lengths = np.array([table_size, items_size, n_outputs * n_pooled])
    starts = items_before[:-1] + (table_size - item_starts[:-1]).repeat(transforms.counts)
    starts[transforms.kinds == SHUFFLED] = transforms.seeds
    values[pooled] = strided_runs(n_classes + table_size + items_size, n_pooled, n_outputs)

    table = np.column_stack(
        [transforms.kinds, transforms.features, starts, transforms.sizes]
    ).ravel()
    parts = [
        np.split(cells, ends[:-1])
        for cells, ends in zip(
            (table, transforms.items, outputs.ravel()), lengths.cumsum(1), strict=True
        )
        if cells.size
    ]
    pool = np.concatenate([np.empty(0), *(p for tree in zip(*parts, strict=True) for p in tree)])
    # Only orders for whole trees, and equally many in each, can be worked out ahead of a walk.
    shared = (
        np.ptp(transforms.counts) == 0
        and ((transforms.kinds == ORDERED) | (transforms.kinds == SHUFFLED)).all()
    )
    n_orders = int(transforms.counts[0]) if shared else -1
    return Pools(pool, np.append(0, lengths.sum(axis=0).cumsum()), n_orders, sources, values)


def _read_sources(stored: Record, n_splits: Integers, n_sources: Integers) -> NDArray[Any]:
    sources = stored.bounded("sources", (int(n_splits.sum()),), 0, 2**31 - 2)
    split = n_splits > 0
    highest = np.maximum.reduceat(sources, (n_splits.cumsum() - n_splits)[split])
    stored.check((highest < n_sources[split]).all(), "sources", "is out of range")
    return sources


def _read_transforms(stored: Record, n_trees: int, n_levels: NDArray[Any]) -> _Transforms:
    def column(name: str, length: Any, least: int, most: int) -> Integers:
        return stored.bounded(name, (int(length),), least, most).astype(np.int64)

    counts, last_feature = column("counts", n_trees, 0, 2**31), len(n_levels) - 1
    kinds = column("kinds", counts.sum(), 0, len(ITEMS_PER_SIZE) - 1)
    features = column("features", len(kinds), 0, last_feature)
    seeds = column("seeds", np.count_nonzero(kinds == SHUFFLED), 0, MAX_LEVELS - 1)
    sizes = column("sizes", len(kinds), 1, MAX_LEVELS)
    combined, listed, n_items = kinds == COMBINED, kinds == LISTED, _count_items(kinds, sizes)
    stored.check((sizes <= n_levels[features])[~combined].all(), "sizes", "is out of range")
    items, starts = stored.floats("items", (int(n_items.sum()),)), n_items.cumsum() - n_items
    for indices, ends in (
        (items[strided_runs(starts[combined], sizes[combined], TERM_SIZE)], len(n_levels)),
        (
            items[strided_runs(starts[listed], sizes[listed])],
            n_levels[features[listed]].repeat(sizes[listed]),
        ),
    ):
        stored.check(((indices >= 0) & (indices < ends)).all(), "items", "is out of range")
    return _Transforms(counts, kinds, features, seeds, sizes, items)


def _count_items(kinds: Integers, sizes: Integers) -> Integers:
    return np.asarray(np.take(ITEMS_PER_SIZE, kinds) * sizes)


def _trees_of(positions: Integers, counts: Integers) -> Integers:
    """The tree at each ascending position of a list that has so many items for each tree."""
    ends = np.searchsorted(positions, counts.cumsum())
    return np.arange(len(counts)).repeat(np.diff(ends, prepend=0))
