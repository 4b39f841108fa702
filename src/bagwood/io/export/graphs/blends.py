"""From the encoded matrix to outputs: a blend as ONNX operators.

Each step rounds as its counterpart in ``blending`` does, so that numbers come out in the same bits.
"""

from __future__ import annotations

import numpy as np

from ....bagging.aggregators import Mean
from ....blending import Additive, Blend
from ....blending.additive import NUMERIC, PAIR_BASE
from ....blending.scales import FLOOR, Array, Logits, Scale, Standardised
from .forests import CELLS_PER_BLOCK, forest_outputs, sum_in_order
from .graph import Graph, Value


def blend_outputs(graph: Graph, matrix: Value, blend: Blend, n_features: int) -> Value:
    """Rows by outputs, as doubles: ``Blend.predict``."""
    shape = graph.op("Concat", graph.op("Shape", matrix, end=1), [len(blend.offset)], axis=0)
    total = graph.op("Expand", blend.offset, shape)
    for part in blend.parts:
        if part.model is None:
            continue
        if isinstance(part.model, Additive):
            scores = _additive_scores(graph, matrix, part.model, n_features)
        else:
            scores = forest_outputs(graph, matrix, part.model, Mean())
            scores = _scores(graph, scores, blend.scale) if part.is_bagged else scores
        total = graph.op("Add", total, graph.op("Mul", part.weight * part.stretch, scores))
    return _outputs(graph, total, blend.scale)


def _scores(graph: Graph, outputs: Value, scale: Scale) -> Value:
    op = graph.op
    if isinstance(scale, Standardised):
        return op("Div", op("Sub", outputs, scale.centre), scale.unit)
    logs = op("Log", op("Add", outputs, FLOOR))
    if scale == Logits(2):
        return op("Sub", op("Gather", logs, [1], axis=1), op("Gather", logs, [0], axis=1))
    return logs  # Their mean need not be taken off: the softmax is the same without.


def _outputs(graph: Graph, scores: Value, scale: Scale) -> Value:
    op = graph.op
    if isinstance(scale, Standardised):
        numbers = op("Add", scale.centre, op("Mul", scale.unit, scores))
        return op("Min", op("Max", numbers, scale.low), scale.high)
    each = op("Pad", scores, [0, 1, 0, 0]) if scale == Logits(2) else scores
    return op("Softmax", each, axis=1)


def _additive_scores(graph: Graph, matrix: Value, model: Additive, n_features: int) -> Value:
    inputs, starts, _ = model.knots
    is_numeric = inputs[:, 1] == NUMERIC
    numeric, keyed = np.flatnonzero(is_numeric), np.flatnonzero(~is_numeric)
    # The kernel adds each function in two halves, one for each of its inputs.
    order = np.argsort(np.append(numeric, keyed)).repeat(2)

    def predict(body: Graph, block: Value) -> Value:
        columns = body.op("Transpose", block)
        kinds = (_interpolate, numeric), (_look_up, keyed)
        found = [
            read(body, columns, model, functions) for read, functions in kinds if len(functions)
        ]
        halves = body.op("Div", body.op("Gather", body.join(found, axis=0), order), 2.0)
        return body.op("Add", sum_in_order(body, halves), model.intercept)

    n_scores, most_knots = len(model.intercept), np.diff(starts)[numeric].max(initial=0)
    width = n_features + max(len(order) * n_scores, len(numeric) * int(most_knots))
    return graph.in_blocks(
        predict, matrix, (n_features, n_scores), max(1, CELLS_PER_BLOCK // width)
    )


def _interpolate(graph: Graph, columns: Value, model: Additive, functions: Array) -> Value:
    """Functions by rows by scores, for functions of a number."""
    op, (inputs, starts, positions) = graph.op, model.knots
    first, gap = starts[functions, None], starts[functions + 1, None] - 1
    numbers = op("Gather", columns, inputs[functions, 0])
    # Each function's knots but the first, padded with its NaN, which no number reaches.
    later = positions[np.minimum(first + np.arange(1, (gap - first).max() + 2), gap)]
    reached = op("LessOrEqual", later[:, :, None], op("Unsqueeze", numbers, [1]))
    at = op("Add", first, op("ReduceSum", graph.cast(reached, np.int64), [1], keepdims=0))
    at = op("Where", op("IsNaN", numbers), gap, at)
    following = op("Min", op("Add", at, 1), gap)

    halved, values = graph.constant(positions / 2), graph.constant(model.values)
    low, high = op("Gather", halved, at), op("Gather", halved, following)
    share = op("Div", op("Sub", op("Div", numbers, 2.0), low), op("Sub", high, low))
    between = op("And", op("Greater", share, 0.0), op("LessOrEqual", share, 1.0))
    share = op("Unsqueeze", op("Where", between, share, 0.0), [2])
    start = op("Gather", values, at)
    return op("Add", start, op("Mul", share, op("Sub", op("Gather", values, following), start)))


def _look_up(graph: Graph, columns: Value, model: Additive, functions: Array) -> Value:
    """Functions by rows by scores, for functions of a category or a pair."""
    op, (inputs, starts, positions) = graph.op, model.knots
    first, second = (op("Gather", columns, each) for each in inputs[functions].T)
    keys, found = op("Add", op("Mul", first, float(PAIR_BASE)), second), []
    for i, function in enumerate(functions):
        start, gap = starts[function], starts[function + 1] - 1
        # No key is -1, which is there because runtimes take no empty table.
        known = np.append(positions[start:gap], -1)
        at = graph.look_up(op("Gather", keys, [i]), known, range(len(known)))
        at = graph.cast(op("Where", op("IsNaN", at), float(gap - start), at), np.int64)
        found.append(op("Gather", model.values[start : gap + 1], at))
    return graph.join(found, axis=0)
