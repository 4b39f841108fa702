"""The routing rule as ONNX operators: which leaf each row reaches in each tree.

``TreeEnsemble`` compares a column with a threshold, and runtimes make it fast. An order of levels
that holds for a whole tree becomes one more column for it. A split with a transform of its own
would need a column too, so trees that have such splits are walked by a ``Loop`` instead.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ....trees import Nodes, Order
from .graph import Graph, Value

Integers = NDArray[np.int64]


def route(graph: Graph, matrix: Value, nodes: Nodes, tags: Integers) -> Value:
    """Rows by trees: the tag of the leaf that each row reaches. `tags` has one for each leaf."""
    orders, columns = list(nodes.orders()), nodes.feature.clip(min=0)
    if shared := [order for order in orders if order.whole_tree]:
        matrix = graph.join([matrix, _places(graph, matrix, shared)], axis=1)
        for column, order in enumerate(shared, nodes.forest.n_features):
            columns[order.splits] = column
    own = [order for order in orders if not order.whole_tree]
    if own or len(nodes.terms.splits):
        by_node = np.zeros(len(nodes), np.int32)
        by_node[nodes.is_leaf] = tags
        reached = _walk(graph, matrix, nodes, columns, own)
        return graph.cast(graph.op("Gather", by_node, reached), np.int64)
    return graph.cast(_tree_ensemble(graph, matrix, nodes, columns, tags), np.int64)


def _places(graph: Graph, matrix: Value, orders: Sequence[Order]) -> Value:
    """Rows by orders: the place of each row's level, or NaN."""
    # Each order's table starts with the place of a missing level. float32 holds every place.
    tables = [np.append(np.nan, order.places).astype(np.float32) for order in orders]
    starts = np.cumsum([0, *map(len, tables[:-1])])
    slots = graph.op("Add", graph.op("Gather", matrix, [o.feature for o in orders], axis=1), 1.0)
    slots = graph.op("Add", graph.cast(_or_zero(graph, slots), np.int64), starts)
    return graph.cast(graph.op("Gather", np.concatenate(tables), slots), float)


def _tree_ensemble(
    graph: Graph, matrix: Value, nodes: Nodes, columns: Integers, tags: Integers
) -> Value:
    """Each tree is a target of its own, and each leaf's weight is its tag."""
    is_leaf, n_tags = nodes.is_leaf, tags.max() + 1
    listed = ~is_leaf
    listed[nodes.roots] = True  # A lone leaf is written as a split that leads to it both ways.
    splits = np.flatnonzero(listed)
    among_splits = listed.cumsum() - 1
    ids = among_splits.copy()
    leaves, ids[is_leaf] = np.unique(nodes.tree[is_leaf] * n_tags + tags, return_inverse=True)
    left, right = (np.where(is_leaf[splits], splits, s[splits]) for s in (nodes.left, nodes.right))
    return graph.op(
        "TreeEnsemble",
        matrix,
        n_targets=len(nodes.roots),
        tree_roots=among_splits[nodes.roots].tolist(),
        nodes_modes=np.zeros(len(splits), np.uint8),  # BRANCH_LEQ
        nodes_featureids=columns[splits].tolist(),
        nodes_splits=nodes.bound[splits],
        nodes_missing_value_tracks_true=nodes.missing_left[splits].astype(int).tolist(),
        nodes_truenodeids=ids[left].tolist(),
        nodes_trueleafs=is_leaf[left].astype(int).tolist(),
        nodes_falsenodeids=ids[right].tolist(),
        nodes_falseleafs=is_leaf[right].astype(int).tolist(),
        leaf_targetids=(leaves // n_tags).tolist(),
        leaf_weights=(leaves % n_tags).astype(np.float64),
    )


def _walk(
    graph: Graph, matrix: Value, nodes: Nodes, columns: Integers, own: Sequence[Order]
) -> Value:
    """Rows by trees: the leaves reached, by all walks in step. A leaf stays put."""
    shape = graph.op("Concat", graph.op("Shape", matrix, end=1), [len(nodes.roots)], axis=0)
    roots = graph.op("Expand", nodes.roots.astype(np.int32), shape)
    loop = graph.node("Loop", [nodes.statistics.depth.max(), True, roots], 1)
    body = graph.body_of(loop)
    _, going, at = body.input(np.int64, []), body.input(bool, []), body.input(np.int32, [None] * 2)

    def of_node(array: NDArray[np.generic]) -> Value:
        return body.op("Gather", array, at)

    number = body.op("GatherElements", matrix, of_node(columns.astype(np.int32)), axis=1)
    if own:
        number = _own_place(body, number, at, own, len(nodes))
    if len(nodes.terms.splits):
        number = _combination(body, matrix, number, at, nodes)
    above = body.op("Greater", number, of_node(np.where(nodes.is_leaf, np.inf, nodes.bound)))
    gap = body.op("And", body.op("IsNaN", number), of_node(~nodes.missing_left & ~nodes.is_leaf))
    left = of_node(np.where(nodes.is_leaf, np.arange(len(nodes)), nodes.left).astype(np.int32))
    child = body.op("Add", left, body.cast(body.op("Or", above, gap), np.int32))
    body.output(going, bool, [])
    body.output(child, np.int32, [None] * 2)
    return str(loop.output[0])


def _own_place(graph: Graph, number: Value, at: Value, own: Sequence[Order], n_nodes: int) -> Value:
    """The level's place at splits with an order of their own; `number` at the others."""
    has_order = np.zeros(n_nodes, bool)
    has_order[[order.splits[0] for order in own]] = True
    keys = np.concatenate([order.levels * n_nodes + order.splits[0] for order in own])
    key = graph.op("Add", graph.op("Mul", number, float(n_nodes)), graph.cast(at, float))
    place = graph.look_up(key, keys.astype(float), np.concatenate([o.places for o in own]))
    return graph.op("Where", graph.op("Gather", has_order, at), place, number)


def _combination(graph: Graph, matrix: Value, number: Value, at: Value, nodes: Nodes) -> Value:
    """The linear combination at splits that have one; `number` at the others."""
    op, terms = graph.op, nodes.terms
    splits, firsts, owners = np.unique(terms.splits, return_index=True, return_inverse=True)
    ranks = np.arange(len(owners)) - firsts[owners]
    # Tables of terms by splits. Slot 0 is for all other nodes, and a lacking term is 0.
    slots = np.zeros(len(nodes), np.int32)
    slots[splits] = np.arange(1, len(splits) + 1)
    tables = np.zeros((3, ranks.max() + 1, len(splits) + 1))
    tables[:, ranks, owners + 1] = terms.features, terms.centres, terms.coefficients
    slot, total = op("Gather", slots, at), graph.constant(0.0)
    for features, centres, coefficients in zip(*tables, strict=True):  # In order, to round alike.
        cells = op("GatherElements", matrix, op("Gather", features.astype(np.int32), slot), axis=1)
        deviation = op("Sub", cells, op("Gather", centres, slot))
        product = op("Mul", deviation, op("Gather", coefficients, slot))
        total = op("Add", total, _or_zero(graph, product))
    return op("Where", graph.cast(slot, bool), total, number)


def _or_zero(graph: Graph, value: Value) -> Value:
    return graph.op("Where", graph.op("IsNaN", value), 0.0, value)
