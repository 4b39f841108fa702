"""What the figures mean: whether there are enough members, and what the table holds."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._results import Table
from ..data import Schema
from ..inspection.wording import format_list, format_number
from ..plot.columns import commonest, has_levels, level_names
from ..plot.style import plain
from ..tasks.scores import Scores

_FEWEST_TO_JUDGE = 20
_NEGLIGIBLE = 0.02  # Of the error.
_KINDS = {"boolean": "yes or no", "datetime": "date"}


class Convergence(NamedTuple):
    """Whether more members would help, and the share of the error that they might remove."""

    verdict: Literal["enough", "more", "unknown"]
    gain: float = 0.0


def convergence(curve: NDArray[np.float64], scores: Scores) -> Convergence:
    """Judge an out-of-bag curve by fitting ``limit + excess / members`` to its later part.

    The gain left counts if it is over 2% of the error and, for an error rate, over half of its
    standard error: below that the curve only wobbles.
    """
    sizes = np.arange(len(curve) // 4, len(curve)) + 1
    later = curve[sizes - 1]
    if len(curve) < _FEWEST_TO_JUDGE or not np.isfinite(later).all():
        return Convergence("unknown")
    if not scores.error:
        return Convergence("enough")
    gain = float(np.polyfit(len(curve) / sizes, later / scores.error, 1)[0])
    is_rate = scores.variance_explained is None
    noise = math.sqrt((1 - scores.error) / (scores.error * scores.n_rows)) if is_rate else 0
    return Convergence("more" if gain > max(_NEGLIGIBLE, noise / 2) else "enough", min(gain, 1))


def guessing_accuracy(scores: Scores) -> float | None:
    """How often the commonest class is right."""
    if scores.confusion is None:
        return None
    return float(scores.confusion.sum(axis=1).max() / scores.confusion.sum())


def describe_inputs(schema: Schema, matrix: NDArray[Any], columns: NDArray[np.intp]) -> Table:
    """The kind, gaps and values of some columns of an encoded table."""
    rows = []
    for j in columns.tolist():
        values = matrix[:, j][~np.isnan(matrix[:, j])]
        missing = len(matrix) - len(values)
        kind = _KINDS.get(schema.kinds[j], schema.kinds[j])
        gaps = f"{missing:,}" if missing else "none"
        rows.append([schema.labels[j], kind, gaps, _describe_values(schema, j, values)])
    return Table(["Input", "Kind", "Missing", "Values"], rows)


def _describe_values(schema: Schema, j: int, values: NDArray[Any]) -> str:
    if not len(values):
        return ""
    if has_levels(schema, j):
        names = level_names(schema, j, commonest(values))
        return format_list([*map(plain, names[:3]), *names[3:]], 3)
    ends = schema.decode(j, [values.min(), values.max()])
    if schema.kinds[j] == "datetime":
        return " to ".join(np.datetime_as_string(ends, "D"))
    if schema.kinds[j] == "duration":
        return " to ".join(map(format_number, ends / np.timedelta64(1, "s"))) + " seconds"
    return " to ".join(map(format_number, ends))
