"""A blend's scale and parts as plain data, and back."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .._records import Record, Stored, store_number
from ..blending import Additive, Blend, Part
from ..blending.additive import NUMERIC, Knots
from ..blending.blend import ADDITIVE, BOOSTED
from ..blending.scales import Array, Logits, Scale, Standardised
from ..tasks import Task
from ..trees import Forest
from ..trees.storing.packing import pack, unpack

_LARGEST = sys.float_info.max


def store_blend(blend: Blend) -> Stored:
    """As plain data. The scale of classes has nothing to store."""
    scale = blend.scale
    return {
        "scale": _store_scale(scale) if isinstance(scale, Standardised) else None,
        "offset": blend.offset,
        "parts": [*map(_store_part, blend.parts)],
    }


def read_blend(stored: Record, n_levels: Any, task: Task) -> Blend:
    """The inverse of `store_blend`, for inputs with so many levels. It is safe for any kernel."""
    has_scale = task.name == "regression" or len(task.classes) == 1
    stored.check(has_scale, "scale", "does not suit the target")
    n_classes = task.n_outputs if task.classes else 0
    n_scores = 1 if n_classes == 2 else task.n_outputs
    scale: Scale = Logits(n_classes) if n_classes else stored.part("scale", _read_scale, n_scores)

    def read_part(part: Record) -> Part:
        name, weight, stretch = part.typed("name", str), *map(part.number, ("weight", "stretch"))
        part.check(0 <= weight <= _LARGEST, "weight", "is out of range")
        part.check(0 < stretch <= _LARGEST, "stretch", "is out of range")
        part.check(bool(weight) == (part["model"] is not None), "weight", "does not suit the model")
        model: Additive | Forest | None
        if name == ADDITIVE:
            model = part.optional_part("model", _read_additive, len(n_levels), n_scores)
        elif name == BOOSTED:
            model = part.optional_part("model", unpack, n_levels, 0, n_scores)
        else:
            model = part.optional_part("model", unpack, n_levels, n_classes, task.n_outputs)
        return Part(name, part.number("loss"), weight, model, stretch)

    parts = [read_part(Record(f, f"{stored.place}.parts")) for f in stored.typed("parts", list)]
    stored.check(parts, "parts", "is empty")
    stored.check(len({part.name for part in parts}) == len(parts), "parts", "repeats a name")
    return Blend(scale, _finite(stored, "offset", n_scores), tuple(parts))


def _store_scale(scale: Standardised) -> Stored:
    return {"centre": scale.centre, "unit": float(scale.unit), "low": scale.low, "high": scale.high}


def _read_scale(stored: Record, n_targets: int) -> Standardised:
    centre, low, high = (_finite(stored, name, n_targets) for name in ("centre", "low", "high"))
    stored.check(0 < stored.number("unit") <= _LARGEST, "unit", "is out of range")
    stored.check((low <= high).all(), "low", "is above high")
    return Standardised(centre, stored.number("unit"), low, high)


def _store_part(part: Part) -> Stored:
    stored = None
    if isinstance(model := part.model, Additive):
        stored = model.knots._asdict() | {"values": model.values, "intercept": model.intercept}
    elif model is not None:
        stored = pack(model)
    return {
        "name": part.name,
        "loss": store_number(part.loss),
        "weight": float(part.weight),
        "stretch": float(part.stretch),
        "model": stored,
    }


def _read_additive(stored: Record, n_features: int, n_scores: int) -> Additive:
    inputs = stored.bounded("inputs", (None, 2), NUMERIC, n_features - 1).astype(np.int64)
    stored.check((inputs[:, 0] != NUMERIC).all(), "inputs", "is out of range")
    positions = stored.floats("positions", (None,))
    starts = stored.bounded("starts", (len(inputs) + 1,), 0, len(positions)).astype(np.int64)
    # So each function ends in its one NaN, which keeps the kernel from reading the next knot.
    ends = np.flatnonzero(~np.isfinite(positions)) + 1
    divides = np.array_equal(starts, np.append(0, ends)) and starts[-1] == len(positions)
    stored.check(
        divides and not np.isinf(positions).any(), "starts", "does not match the positions"
    )
    stored.check(not (positions[1:] <= positions[:-1]).any(), "positions", "does not ascend")
    values = _finite(stored, "values", len(positions), n_scores)
    return Additive(
        Knots(inputs, starts, positions), values, _finite(stored, "intercept", n_scores)
    )


def _finite(stored: Record, name: str, *shape: int) -> Array:
    return stored.bounded(name, shape, -_LARGEST, _LARGEST, "f").astype(np.float64, copy=False)
