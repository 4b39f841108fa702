"""A forest as compact plain arrays that do not depend on how it lies in memory, and back.

Nodes are listed depth first, so one bit for each gives the shape. Unpacking takes no pointer on
trust: it works them out itself, from counts that it has checked.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._compiled.jit import kernel
from ..._compiled.spans import Span, spans
from ..._records import Record, narrowed
from ..criteria import criterion_names
from ..forest import Forest
from ..layout import NODE, input_of, source_of
from ..leaf_notes import LeafNotes
from ..node_notes import count_values
from .pools import pack_pools, unpack_pools

_MOST = 2**31 - 1  # Of rows, of one tree's nodes, and of sources.


class _Listing(NamedTuple):
    """All nodes, tree by tree and depth first."""

    is_split: Span
    leaf_values: Span
    sources: Span
    thresholds: Span
    missing_left: Span
    # A tree's k-th split has the nodes 2k + 1 and 2k + 2 as children, if it grew depth first.
    # Otherwise k plus this shift takes the place of k, so that nodes keep their numbers.
    shifts: Span


def pack(forest: Forest) -> dict[str, Any]:
    """The forest as numbers, words and arrays."""
    n_leaves = (np.diff(forest.node_starts) + 1) // 2
    n_splits = len(forest.nodes) - n_leaves.sum()
    listing = _Listing(
        np.empty(len(forest.nodes), np.uint8),
        np.empty(n_leaves.sum()),
        *(np.empty(n_splits, kind) for kind in (np.int32, np.float64, np.uint8, np.int32)),
    )
    trees = forest.trees
    _list_nodes(trees.nodes, trees.node_starts, np.empty(n_leaves.max(), np.int64), listing)
    return {
        "criterion": forest.criterion,
        "n_leaves": narrowed(n_leaves),
        "is_split": np.packbits(listing.is_split),
        "thresholds": listing.thresholds,
        "missing_left": np.packbits(listing.missing_left),
        "shifts": listing.shifts if listing.shifts.any() else None,
        "leaf_rows": forest.notes.rows,
        "leaf_weights": forest.notes.weights,
        "leaf_deviations": forest.notes.deviations,
        "leaf_offsets": forest.notes.offsets if forest.notes.offsets.size else None,
        "node_notes": forest.node_notes,
    } | pack_pools(forest, n_leaves, listing.sources, listing.leaf_values)


def unpack(stored: Record, n_levels: Any, n_classes: int, n_outputs: int) -> Forest:
    """The forest that was packed, for features with so many levels. It is safe for any kernel."""
    n_leaves = stored.bounded("n_leaves", (None,), 1, _MOST // 2).astype(np.int64)
    stored.check(len(n_leaves), "n_leaves", "is empty")
    node_starts = np.append(0, np.cumsum(2 * n_leaves - 1))
    all_leaves, n_splits = int(n_leaves.sum()), int((n_leaves - 1).sum())
    rows = stored.bounded("leaf_rows", (all_leaves,), 0, _MOST)
    n_deviations = 0 if n_classes else int(np.count_nonzero(rows > 1))
    notes = LeafNotes(
        rows,
        stored.bounded("leaf_weights", (all_leaves,), 0, np.inf, "iuf"),
        stored.array("leaf_deviations", "f", (n_deviations,)),
        np.empty((n_deviations, 0))
        if stored.fields.get("leaf_offsets") is None  # Version 1 has no such field.
        else stored.floats("leaf_offsets", (n_deviations, n_outputs)),
    )
    pools = unpack_pools(stored, n_leaves, n_levels, n_classes, n_outputs)
    thresholds = stored.bounded("thresholds", (n_splits,), -np.inf, np.inf, "f")
    shifts = stored.optional("shifts", stored.bounded, (n_splits,), -_MOST, _MOST)
    listing = _Listing(
        stored.bits("is_split", all_leaves + n_splits),
        pools.leaf_values,
        pools.sources.astype(np.int32, copy=False),
        thresholds.astype(np.float64, copy=False),
        stored.bits("missing_left", n_splits),
        np.empty(0, np.int32) if shifts is None else shifts.astype(np.int32, copy=False),
    )
    nodes, (waiting, owners) = np.empty(node_starts[-1], NODE), np.full((2, n_leaves.max()), -1)
    whole = _build_nodes(listing, node_starts, waiting, owners, nodes)
    stored.check(whole, "is_split", "does not make trees")
    names = criterion_names(for_classes=n_classes > 0, only_public=False)
    return Forest(
        nodes=nodes,
        node_starts=node_starts,
        pool=pools.pool,
        pool_starts=pools.starts,
        notes=notes,
        n_features=len(n_levels),
        n_classes=n_classes,
        n_outputs=n_outputs,
        n_orders=pools.n_orders,
        criterion=stored.choice("criterion", names),
        node_notes=_read_node_notes(stored, len(nodes), n_classes, n_outputs),
    )


def _read_node_notes(stored: Record, n_nodes: int, n_classes: int, n_outputs: int) -> Any:
    if stored.fields.get("node_notes") is None:  # Versions 1 and 2 have no such field.
        return None
    notes = stored.floats("node_notes", (n_nodes, None))
    n_more = notes.shape[1] - count_values(n_classes, n_outputs)
    fits = n_more == 0 and n_classes == 2 if n_classes else 0 <= n_more <= 2
    stored.check(fits, "node_notes", "does not match the outputs")
    return notes


@kernel
def _list_nodes(all_nodes: Span, node_starts: Span, stack: Span, listing: _Listing) -> None:
    nodes, waiting, out = spans(all_nodes), spans(stack), spans(listing)
    split = leaf = 0
    for tree in range(len(node_starts) - 1):
        root, first_split = node_starts[tree], split
        waiting[0], n_waiting = root, 1
        while n_waiting:
            n_waiting -= 1
            at = waiting[n_waiting]
            while nodes[at].skip:
                node = nodes[at]
                at += node.skip
                out.is_split[split + leaf], out.missing_left[split] = 1, node.input & 1
                out.sources[split], out.thresholds[split] = source_of(node), node.value
                out.shifts[split] = (at - root) // 2 - (split - first_split)
                waiting[n_waiting] = at + 1
                split, n_waiting = split + 1, n_waiting + 1
            out.is_split[split + leaf], out.leaf_values[leaf] = 0, nodes[at].value
            leaf += 1


@kernel
def _build_nodes(
    listing: _Listing, node_starts: Span, stack: Span, pair_owners: Span, all_nodes: Span
) -> bool:
    """Whether each tree came out whole: every node reached once, and after its parent."""
    given, nodes = spans(listing), spans(all_nodes)
    waiting, owners = spans(stack), spans(pair_owners)
    split = leaf = 0
    for tree in range(len(node_starts) - 1):
        root, first_split = node_starts[tree], split
        n_pairs = (node_starts[tree + 1] - root) // 2
        waiting[0], n_waiting = root, 1
        while n_waiting:
            n_waiting -= 1
            at = waiting[n_waiting]
            while given.is_split[split + leaf]:
                pair = split - first_split
                if pair == n_pairs:
                    return False
                pair += given.shifts[split] if len(given.shifts) else 0
                left = root + 2 * pair + 1
                if left <= at or pair >= n_pairs or owners[pair] == tree:
                    return False
                node, owners[pair] = nodes[at], tree
                node.value, node.skip = given.thresholds[split], left - at
                node.input = input_of(given.sources[split], given.missing_left[split])
                at, waiting[n_waiting] = left, left + 1
                split, n_waiting = split + 1, n_waiting + 1
            node = nodes[at]
            node.value, node.input, node.skip = given.leaf_values[leaf], 0, 0
            leaf += 1
        if split - first_split < n_pairs:
            return False
    return True
