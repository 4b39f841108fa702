"""Writing an ONNX graph, one operator after another."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import EncodeError
from onnx import helper, numpy_helper

from .... import __version__
from ...._messages import message

Value = str  # The name of a tensor in a graph.
Shape = Sequence[int | str | None]

MAX_BYTES = 2**31 - 1  # Of any protobuf message.
_ML = "ai.onnx.ml"
_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid(_ML, 5)]  # TreeEnsemble came in 5.
_IR_VERSION = 10


class Graph:
    """A graph, or the body of a loop in one. It is built in place, as it may be very large."""

    def __init__(self, proto: onnx.GraphProto, names: Iterable[str]) -> None:
        self.proto, self._names = proto, iter(names)
        proto.name = next(self._names)

    def input(self, dtype: Any, shape: Shape, name: str | None = None) -> Value:
        """Declare the next input."""
        self.proto.input.append(_described(name := name or next(self._names), dtype, shape))
        return name

    def output(self, value: Value, dtype: Any, shape: Shape, name: str | None = None) -> None:
        """Declare the next output."""
        self.proto.output.append(_described(name := name or next(self._names), dtype, shape))
        self.proto.node.append(helper.make_node("Identity", [value], [name]))

    def constant(self, array: Any) -> Value:
        """Store numbers or text."""
        name = next(self._names)
        self.proto.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        """Apply an operator with one result. Inputs that are no `Value` become constants."""
        return str(self.node(kind, inputs, 1, **attributes).output[0])

    def node(self, kind: str, inputs: Iterable[Any], n_results: int, **attributes: Any) -> Any:
        """Apply any operator. An array as an attribute becomes a tensor, and a list stays one."""
        node = self.proto.node.add(
            op_type=kind,
            domain=_ML if onnx.defs.has(kind, _ML) else "",
            input=[each if isinstance(each, Value) else self.constant(each) for each in inputs],
            output=itertools.islice(self._names, n_results),
        )
        for name, given in attributes.items():
            if isinstance(given, list):  # make_attribute would look at the type of every item.
                node.attribute.add(name=name, type=onnx.AttributeProto.INTS, ints=given)
            else:
                value = numpy_helper.from_array(given) if isinstance(given, np.ndarray) else given
                node.attribute.append(helper.make_attribute(name, value))
        return node

    def body_of(self, loop: Any) -> Graph:
        """The empty body of a ``Loop`` or ``Scan`` node. It can read this graph's values."""
        return Graph(loop.attribute.add(name="body", type=onnx.AttributeProto.GRAPH).g, self._names)

    def cast(self, value: Value, dtype: Any) -> Value:
        """The same numbers in another type."""
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def join(self, values: Sequence[Value], axis: int) -> Value:
        """Concatenate."""
        return self.op("Concat", *values, axis=axis) if len(values) > 1 else values[0]

    def look_up(self, value: Value, keys: Any, numbers: Any) -> Value:
        """For each cell, the double that goes with its key; NaN if there is none."""
        return self.op(
            "LabelEncoder",
            value,
            keys_tensor=keys,
            values_tensor=np.asarray(numbers, np.float64),
            default_tensor=np.array([np.nan]),
        )

    def in_blocks(
        self, step: Callable[[Graph, Value], Value], matrix: Value, widths: Sequence[int], most: int
    ) -> Value:
        """Take `step` on at `most` so many rows at a time, to bound the runtime's memory.

        `widths` are the numbers of columns that it takes and gives, both as doubles.
        """
        op, n_rows = self.op, self.op("Shape", matrix, end=1)
        last = op("Max", op("Sub", n_rows, 1), 0)
        n_blocks = op("Add", op("Div", last, most), 1)
        height = op("Add", op("Div", last, n_blocks), 1)  # Scan takes blocks of one height.
        spare = op("Sub", op("Mul", n_blocks, height), n_rows)
        padded = op("Pad", matrix, op("Concat", [0, 0], spare, [0], axis=0))
        blocks = op("Reshape", padded, op("Concat", n_blocks, height, [widths[0]], axis=0))
        scan = self.node("Scan", [blocks], 1, num_scan_inputs=1)
        body = self.body_of(scan)
        body.output(step(body, body.input(float, [None, widths[0]])), float, [None, widths[1]])
        return op("Slice", op("Reshape", scan.output[0], [-1, widths[1]]), [0], n_rows)


class Model(Graph):
    """The outermost graph. None of the names that it makes up is one of those `taken`."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.file = onnx.ModelProto(
            ir_version=_IR_VERSION,
            opset_import=_OPSETS,
            producer_name="bagwood",
            producer_version=__version__,
        )
        names = (f"_{number}" for number in itertools.count())
        super().__init__(self.file.graph, itertools.filterfalse(set(taken).__contains__, names))

    def serialise(self) -> bytes:
        """The content of the file."""
        try:
            content: bytes = self.file.SerializeToString()
        except EncodeError:
            raise _too_large("more") from None
        check_size(len(content))
        return content


def check_size(n_bytes: float) -> None:
    """Refuse a model that no ONNX file can hold."""
    if n_bytes > MAX_BYTES:
        raise _too_large(f"about {n_bytes / 2**30:,.1f} GB")


def _too_large(need: str) -> ValueError:
    template = (
        "An ONNX file holds at most 2 GB, and this model needs {}. Lower {n_estimators}, or raise "
        "{min_samples_leaf}. For a blended forest, lower {effort}."
    )
    return ValueError(message(template, need))


def _described(name: str, dtype: Any, shape: Shape) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, shape)
