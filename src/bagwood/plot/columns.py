"""Putting a column of any kind on an axis."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..data import Schema
from .style import format_ticks

_MOST_LEVELS = 12


def find_column(schema: Schema, column: str | int) -> int:
    """The position of a column that is given by name or by position."""
    if column in schema.labels:
        return schema.labels.index(column)
    if isinstance(column, str) or not 0 <= column < len(schema.labels):
        raise ValueError(f"There is no input {column!r}. The first are {schema.labels[:8]}.")
    return column


def has_levels(schema: Schema, j: int) -> bool:
    """Whether a column's values are drawn by name, and not along a scale."""
    return schema.kinds[j] in ("category", "boolean")


def level_names(schema: Schema, j: int, codes: NDArray[Any]) -> NDArray[Any]:
    """What encoded values of a category or boolean column stand for."""
    return codes.astype(bool) if schema.kinds[j] == "boolean" else schema.decode(j, codes)


def commonest(codes: NDArray[Any], most: int | None = None) -> NDArray[np.intp]:
    """The codes that occur most, commonest first."""
    counts = np.bincount(codes.astype(np.intp))
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][:most]


def levels_to_show(schema: Schema, j: int, codes: NDArray[Any]) -> NDArray[np.intp]:
    """The commonest levels that fit in a plot, in their own order if they have one."""
    shown = commonest(codes, _MOST_LEVELS)
    return np.sort(shown) if j in schema.ordered else shown


def positions(ax: Axes, schema: Schema, j: int, encoded: NDArray[Any]) -> tuple[Any, str]:
    """Where encoded values go on the x axis, which is made ready for them, and their unit."""
    values = schema.decode(j, encoded)
    if schema.kinds[j] == "datetime":
        locator = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        return values, ""
    unit = "seconds" if schema.kinds[j] == "duration" else ""
    values = values / np.timedelta64(1, "s") if unit else values
    whole = not (values % 1).any()
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole))
    format_ticks(ax.xaxis)
    return values, unit
