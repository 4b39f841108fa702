"""A whole model: raw columns in, predictions out."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ....bagging.aggregators import Vote
from ....blending import Blend
from ....data import Schema
from ....estimators.auto_forests import AutoForestModel
from ....fitting import Fitted, fitted_state
from ....tasks import Task
from ..parts import Part, parts_of
from .blends import blend_outputs
from .forests import forest_outputs, member_outputs, middle_mean, trimmed_members
from .graph import Model, Value
from .inputs import ROWS, Inputs, text_columns

_PREDICTION, _PROBABILITIES = "prediction", "probabilities"


def as_graph(model: Any) -> Model:
    """The graph of a fitted estimator."""
    if isinstance(model, AutoForestModel):
        return _blend_as_graph(fitted_state(model))
    parts, state = parts_of(model), fitted_state(model)
    graph = new_graph(state.schema, state.task)
    text = {int(part.features[j]) for part in parts for j in text_columns(part.state.schema)}
    inputs = Inputs(graph, state.schema, text)
    if state.members.forest is None:
        outputs = _bagged_outputs(graph, inputs, parts, state)
    else:
        outputs = forest_outputs(graph, inputs.encode(state.schema), state.forest, state.aggregator)
    decode(graph, outputs, state.task)
    return graph


def new_graph(schema: Schema, task: Task) -> Model:
    """An empty graph, in which the columns' names are free."""
    names = schema.names or ()
    if barred := {"", _PREDICTION, _PROBABILITIES if task.classes else ""}.intersection(names):
        raise ValueError(
            f"No ONNX input can be named {min(barred)!r}: it needs a name, and one that no output "
            "has. Rename that column, and fit again."
        )
    return Model(names)


def decode(graph: Model, outputs: Value, task: Task) -> None:
    """Declare the graph's results, given doubles of rows by the task's outputs."""
    several = task.n_columns > 1
    prediction, dtype = outputs, np.dtype(float)
    if task.classes:
        labels = _as_tensor([label for each in task.classes for label in each.tolist()])
        stops, likeliest = np.cumsum([len(each) for each in task.classes]), []
        for start, stop in zip([0, *stops], stops, strict=False):
            shares = graph.op("Slice", outputs, [start], [stop], [1])
            likeliest.append(graph.op("Add", graph.op("ArgMax", shares, axis=1), start))
        prediction, dtype = graph.op("Gather", labels, graph.join(likeliest, axis=1)), labels.dtype
    if not several:
        prediction = graph.op("Squeeze", prediction, [1])
    graph.output(prediction, dtype, [ROWS, task.n_columns] if several else [ROWS], _PREDICTION)
    if task.classes:
        graph.output(outputs, float, [ROWS, task.n_outputs], _PROBABILITIES)
        graph.file.metadata_props.add(key="classes", value=json.dumps(labels.tolist()))


def _blend_as_graph(state: Fitted) -> Model:
    schema, blend = state.schema, cast(Blend, state.members)
    graph = new_graph(schema, state.task)
    matrix = Inputs(graph, schema, text_columns(schema)).encode(schema)
    decode(graph, blend_outputs(graph, matrix, blend, len(schema.kinds)), state.task)
    return graph


def _bagged_outputs(graph: Model, inputs: Inputs, parts: Sequence[Part], state: Fitted) -> Value:
    """The outputs of trees that each have their own inputs, levels and classes."""
    cut, members = trimmed_members(state.aggregator, len(parts)), []
    for own, features, outputs in parts:
        matrix = inputs.encode(own.schema, features)
        given = member_outputs(graph, matrix, own.forest, type(state.aggregator) is Vote)
        if len(outputs) < state.task.n_outputs:
            given = graph.op(
                "MatMul", given, 1.0 * (outputs[:, None] == range(state.task.n_outputs))
            )
        members.append(given)
    return middle_mean(graph, graph.join(members, axis=0), len(parts), cut)


def _as_tensor(labels: list[Any]) -> NDArray[Any]:
    if all(isinstance(label, str) for label in labels):
        return np.array(labels, object)
    numbers = np.array(labels)
    if numbers.dtype.kind not in "biuf" or numbers.tolist() != labels:
        raise ValueError(
            "An ONNX model's classes must be all text or all numbers. Convert y to text, and fit "
            "again."
        )
    return numbers
