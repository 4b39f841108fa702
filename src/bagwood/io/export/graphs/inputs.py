"""From raw columns to the encoded matrix: ``Schema.encode`` as ONNX operators."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from ....data import Schema
from ....data.levels import Level
from .graph import Graph, Value

ROWS = "rows"  # The name of the first axis of all inputs and outputs.


def text_columns(schema: Schema) -> list[int]:
    """The columns that a graph takes as strings. All others are doubles."""
    return [
        j
        for j, levels in schema.levels.items()
        if not levels or any(isinstance(level, str) for level in levels)
    ]


class Inputs:
    """A graph's inputs: one for each column of `schema` if those have names, or else ``X``."""

    def __init__(self, graph: Graph, schema: Schema, text: Collection[int]) -> None:
        self._graph, self._schema, self._text = graph, schema, set(text)
        width = len(schema.kinds)
        if schema.names is None and 0 < len(self._text) < width:
            raise ValueError(
                "This model was fitted on an array of both text and numbers, which one ONNX input "
                "cannot hold. Fit it on a data frame with named columns."
            )
        if schema.names is None:
            graph.input(object if text else float, [ROWS, width], "X")
        for j, name in enumerate(schema.names or ()):
            graph.input(object if j in self._text else float, [ROWS, 1], name)

    def encode(self, schema: Schema, columns: Iterable[int] | None = None) -> Value:
        """The doubles that `schema` makes of these columns, by default of all: rows by columns."""
        columns = list(range(len(schema.kinds)) if columns is None else map(int, columns))
        for j in schema.rescalings:
            raise ValueError(
                f"Column {self._label(columns[j])} holds values too close together for ONNX's "
                "doubles, such as large integers or nanoseconds. Round it or subtract its least "
                "value, and fit again."
            )
        if self._schema.names is None and not schema.levels and not self._text:
            in_order = columns == list(range(len(self._schema.kinds)))
            return "X" if in_order else self._graph.op("Gather", "X", columns, axis=1)
        encoded = [self._encode(column, schema.levels.get(j)) for j, column in enumerate(columns)]
        return self._graph.join(encoded, axis=1)

    def _encode(self, column: int, levels: Sequence[Level] | None) -> Value:
        graph, names, is_text = self._graph, self._schema.names, column in self._text
        raw = names[column] if names else graph.op("Gather", "X", [column], axis=1)
        if levels is None and not is_text:
            return raw
        if not levels:  # Runtimes take no empty table.
            return graph.look_up(raw, np.array([""], object) if is_text else np.zeros(1), [np.nan])
        keys = [str(level) if is_text else float(level) for level in levels]
        if len(set(keys)) < len(keys):
            raise ValueError(
                f"Column {self._label(column)} has levels that ONNX would take for one, such as 7 "
                "and '7', or integers of over 15 digits. Give each level a text of its own, and "
                "fit again."
            )
        return graph.look_up(raw, np.array(keys, object if is_text else float), range(len(keys)))

    def _label(self, column: int) -> str:
        return repr(self._schema.labels[column])
