"""From the encoded matrix to outputs: a forest and its aggregator as ONNX operators."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...._messages import message
from ....bagging import Aggregator
from ....bagging.aggregators import Mean, Median, Trimmed, Vote
from ....trees import Forest, Nodes
from ..parts import as_votes
from .graph import Graph, Value, check_size
from .routing import route

CELLS_PER_BLOCK = 2**21  # Of the largest tensor that a runtime holds for a block of rows.
_CELLS_PER_BATCH = 2**21  # Of the decoded trees that one operator gets.


def forest_outputs(graph: Graph, matrix: Value, forest: Forest, aggregator: Aggregator) -> Value:
    """Rows by outputs, as doubles: what `forest` and `aggregator` make of an encoded matrix."""
    cut = trimmed_members(aggregator, len(forest))

    def predict(body: Graph, block: Value) -> Value:
        members = member_outputs(body, block, forest, type(aggregator) is Vote)
        return middle_mean(body, members, len(forest), cut)

    width = forest.n_features + len(forest) * max(forest.n_outputs, forest.n_orders)
    most_rows = max(1, CELLS_PER_BLOCK // width)
    return graph.in_blocks(predict, matrix, (forest.n_features, forest.n_outputs), most_rows)


def member_outputs(graph: Graph, matrix: Value, forest: Forest, votes: bool) -> Value:
    """Trees by rows by outputs: each tree's prediction, or its vote."""
    first = Nodes(forest[:1])
    cells = forest.n_nodes // len(forest) * (1 + forest.n_outputs)
    size = max(1, _CELLS_PER_BATCH // (cells + sum(len(order.levels) for order in first.orders())))
    batches: list[Value] = []
    for start in range(0, len(forest), size):
        nodes = Nodes(forest[start : start + size])
        leaves = nodes.statistics.value[nodes.is_leaf]
        table, tags = _distinct(as_votes(leaves) if votes else leaves)
        reached = graph.op("Transpose", route(graph, matrix, nodes, tags))
        batches.append(graph.op("Gather", table, reached))
        if start == 0 and size < len(forest):  # Foresee the size, and refuse what is well over it.
            check_size(graph.proto.ByteSize() * forest.n_nodes / len(nodes))
    return graph.join(batches, axis=0)


def trimmed_members(aggregator: Aggregator, n_members: int) -> int:
    """How many members an aggregator leaves out at each end, or a refusal."""
    if type(aggregator) in (Mean, Vote):
        return 0
    if type(aggregator) is Median:
        return (n_members - 1) // 2
    if type(aggregator) is Trimmed:
        return int(aggregator.share * n_members)
    raise ValueError(
        message(
            "This model's aggregator cannot be written as ONNX. Fit with {aggregate='mean'}, or "
            "with 'vote' for classes, or 'median' or 'trimmed' for numbers."
        )
    )


def middle_mean(graph: Graph, members: Value, n_members: int, cut: int) -> Value:
    """The mean along the first axis, without the `cut` least and the `cut` greatest."""
    if cut:
        least = graph.node("TopK", [members, [n_members - cut]], 2, axis=0, largest=0).output[0]
        members = graph.op("Slice", least, [cut], [n_members])
    return graph.op("Div", sum_in_order(graph, members), float(n_members - 2 * cut))


def sum_in_order(graph: Graph, terms: Value) -> Value:
    """The sum along the first axis."""
    # Unlike ReduceSum, CumSum adds in the terms' order, so that ties between classes stay ties.
    return graph.op("Gather", graph.op("CumSum", terms, 0), -1)


def _distinct(rows: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The distinct rows, and which each row is. As bytes they sort faster than by ``axis=0``."""
    keys = rows if rows.shape[1] == 1 else rows.view(f"V{rows[0].nbytes}")
    table, which = np.unique(keys.ravel(), return_inverse=True)
    return table.view(np.float64).reshape(-1, rows.shape[1]), which
