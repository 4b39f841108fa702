"""What the figures mean: whether there are enough members, and what the table holds."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._results import Table
from .._wording import format_list, format_number
from ..data import Schema
from ..data.sparse import dense_column
from ..plot.columns import commonest, has_levels, level_names
from ..plot.style import short_names
from ..tasks import TrainingData
from ..tasks.scores import Scores

_FEWEST_TO_JUDGE = 20
_NEGLIGIBLE = 0.02  # Of the error.
_MOST_COLUMNS = 30
_KINDS = {"boolean": "yes or no", "datetime": "date"}


def convergence(curve: NDArray[np.float64], scores: Scores) -> Literal["enough", "more", "unknown"]:
    """Judge an out-of-bag curve by fitting ``limit + excess / members`` to its later part.

    The gain left counts if it is over 2% of the error and, for an error rate, over half of its
    standard error: below that the curve only wobbles. Its size is too rough to quote.
    """
    sizes = np.arange(len(curve) // 4, len(curve)) + 1
    later = curve[sizes - 1]
    if len(curve) < _FEWEST_TO_JUDGE or not np.isfinite(later).all():
        return "unknown"
    if not curve[-1]:
        return "enough"
    gain = float(np.polyfit(len(curve) / sizes, later / curve[-1], 1)[0])
    is_rate = scores.confusion is not None
    noise = math.sqrt((1 - scores.error) / (scores.error * scores.n_rows)) if is_rate else 0
    return "more" if gain > max(_NEGLIGIBLE, noise / 2) else "enough"


def class_shares(scores: Scores | None) -> NDArray[np.float64] | None:
    """Each class's share of the rows' weight: how often always guessing it is right."""
    if scores is None or scores.confusion is None:
        return None
    return np.asarray(scores.confusion.sum(axis=1) / scores.confusion.sum())


def describe_target(data: TrainingData) -> str:
    """The target's range or classes, as the end of a sentence."""
    values, classes = data.target, data.task.classes
    if data.task.name == "survival":
        low, high = map(format_number, np.quantile(values[:, 0], [0, 1]))
        n_events = np.count_nonzero(values[:, 1])
        return (
            f"runs from {low} to {high}. It ends in the event in {n_events:,} rows, and is "
            f"censored in {len(values) - n_events:,}"
        )
    if values.shape[1] > 1:
        return f"has {values.shape[1]} columns"
    if not classes:
        low, middle, high = map(format_number, np.quantile(values, [0, 0.5, 1]))
        return f"runs from {low} to {high}, with a median of {middle}"
    counts = np.bincount(values[:, 0], minlength=len(classes[0]))
    parts = [f"{classes[0][k]} ({counts[k]:,} rows)" for k in np.argsort(-counts, kind="stable")]
    return f"is one of {format_list(parts)}"


def describe_inputs(data: TrainingData, ranking: list[int]) -> Table | None:
    """The leading columns; None for a table that only an outside learner can read."""
    schema, matrix = data.schema, data.X
    if not (data.encoded or (isinstance(matrix, np.ndarray) and matrix.dtype.kind == "f")):
        try:
            schema, matrix = Schema.learn_and_encode(matrix)
        except (ValueError, TypeError, MemoryError):
            return None
    rows, others = [], sorted(set(range(len(schema.kinds))) - set(ranking))
    for j in (ranking + others)[:_MOST_COLUMNS]:
        column = dense_column(matrix, j)
        values = column[~np.isnan(column)]
        missing = len(column) - len(values)
        kind = _KINDS.get(schema.kinds[j], schema.kinds[j])
        gaps = f"{missing:,}" if missing else "none"
        rows.append([schema.labels[j], kind, gaps, _describe_values(schema, j, values)])
    return Table(["Input", "Kind", "Missing", "Values"], rows)


def _describe_values(schema: Schema, j: int, values: NDArray[Any]) -> str:
    if not len(values):
        return ""
    if has_levels(schema, j):
        names = level_names(schema, j, commonest(values))
        return format_list([*short_names(names[:3]), *names[3:]], 3)
    ends = schema.decode(j, [values.min(), values.max()])
    if schema.kinds[j] == "datetime":
        return " to ".join(np.datetime_as_string(ends, "D"))
    if schema.kinds[j] == "duration":
        return " to ".join(map(format_number, ends / np.timedelta64(1, "s"))) + " seconds"
    return " to ".join(map(format_number, ends))
