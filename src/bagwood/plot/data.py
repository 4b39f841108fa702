"""Plots of the table itself."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..data import Schema, read_classes
from .style import COLOURS, canvas, caption, colour, format_ticks, legend, name_ticks, plain

_MOST_PANELS = 12
_MOST_LEVELS = 10
_BINS = 30


def histograms(
    X: Any, y: Any = None, columns: str | int | Sequence[str | int] | None = None, *, ax: Any = None
) -> Any:
    """The distribution of each input, class by class.

    Parameters
    ----------
    X : array-like or data frame
        Categories show their commonest levels. Missing and infinite values are left out.
    y : array-like, optional
        The classes. Beyond eight, the rarer ones are pooled.
    columns : name or position, or a list of them, optional
        By default the first twelve, or as many as there are Axes.
    ax : Axes or array of Axes, optional
        One for each column.

    Returns
    -------
    Axes, or an array of Axes if there are several columns

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_iris
    >>> bw.plot.histograms(*load_iris(return_X_y=True, as_frame=True)).shape
    (4,)
    """
    schema, matrix = Schema.learn_and_encode(X)
    if columns is None:
        columns = range(min(len(schema.kinds), _MOST_PANELS if ax is None else np.size(ax)))
    chosen = [find_column(schema, column) for column in np.ravel(np.array(columns, object))]
    names, codes = (
        ([], np.zeros(len(matrix), int)) if y is None else _pooled_classes(y, len(matrix))
    )
    axes = _grid(len(chosen)) if ax is None else np.ravel(ax)
    if len(axes) < len(chosen):
        raise ValueError(f"{len(chosen)} columns need as many Axes, but ax holds {len(axes)}.")
    for panel, j in zip(axes, chosen, strict=False):
        present = np.isfinite(matrix[:, j])
        values = matrix[present, j].astype(np.float64)
        draw = _bars if schema.kinds[j] in ("category", "boolean") else _histogram
        draw(panel, schema, j, [values[codes[present] == k] for k in range(len(names) or 1)])
    if names:
        axes[0].margins(y=0.25)
        legend(axes[0], [Patch(color=colour(k), alpha=0.7) for k in range(len(names))], names)
    return axes[0] if len(chosen) == 1 else axes[: len(chosen)]


def find_column(schema: Schema, column: str | int) -> int:
    """The position of a column that is given by name or by position."""
    if column in schema.labels:
        return schema.labels.index(column)
    if isinstance(column, str) or not 0 <= column < len(schema.labels):
        raise ValueError(f"There is no input {column!r}. The first are {schema.labels[:8]}.")
    return column


def level_names(schema: Schema, j: int, codes: NDArray[Any]) -> NDArray[Any]:
    """What encoded values of a category or boolean column stand for."""
    return codes.astype(bool) if schema.kinds[j] == "boolean" else schema.decode(j, codes)


def commonest(codes: NDArray[Any], most: int = _MOST_LEVELS) -> NDArray[np.intp]:
    """The codes that occur most, commonest first."""
    counts = np.bincount(codes.astype(np.intp))
    return np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]


def positions(ax: Axes, schema: Schema, j: int, encoded: NDArray[Any]) -> tuple[Any, str]:
    """Where encoded values go on the x axis, which is made ready for them, and their unit."""
    values = schema.decode(j, encoded)
    if schema.kinds[j] == "datetime":
        locator = AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        return values, ""
    unit = "seconds" if schema.kinds[j] == "duration" else ""
    values = values / np.timedelta64(1, "s") if unit else values
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    format_ticks(ax.xaxis)
    return values, unit


def _histogram(ax: Axes, schema: Schema, j: int, by_class: list[NDArray[Any]]) -> None:
    values = np.concatenate(by_class)
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    if low == high or not (values % 1).any():
        # Bins of unequal numbers of integers would show a comb that is not in the data.
        step = max(math.ceil((high - low + 1) / _BINS), 1)
        edges = low - 0.5 + step * np.arange((high - low) // step + 2)
    else:
        edges = np.linspace(low, high, _BINS + 1)
    at, unit = positions(canvas(ax), schema, j, edges)
    for k, own in enumerate(by_class):
        counts = np.histogram(own, edges)[0]
        ax.stairs(counts, at, color=colour(k), fill=True, alpha=0.35)
        ax.stairs(counts, at, color=colour(k))
    caption(ax, plain(schema.labels[j]), unit, "Rows")


def _bars(ax: Axes, schema: Schema, j: int, by_class: list[NDArray[Any]]) -> None:
    canvas(ax, grid="x")
    shown, height = commonest(np.concatenate(by_class)), 0.8 / len(by_class)
    for k, own in enumerate(by_class):
        counts = [np.count_nonzero(own == code) for code in shown]
        at = np.arange(len(shown)) - 0.4 + (k + 0.5) * height
        ax.barh(at, counts, height, color=colour(k), alpha=0.7)
    name_ticks(ax.yaxis, level_names(schema, j, shown), 18, fontsize="small")
    ax.yaxis.set_inverted(True)
    cut = f" (top {len(shown)} levels)" if len(schema.levels.get(j, ())) > len(shown) else ""
    caption(ax, plain(schema.labels[j]), f"Rows{cut}")


def _pooled_classes(y: Any, n_rows: int) -> tuple[list[Any], NDArray[Any]]:
    values, (labels, *_) = read_classes(y, n_rows)
    codes = values[:, 0]
    if len(labels) <= len(COLOURS):
        return labels.tolist(), codes
    kept = np.sort(commonest(codes, len(COLOURS) - 1))
    renumbered = np.full(len(labels), len(kept))
    renumbered[kept] = range(len(kept))
    return [*labels[kept], "all others"], renumbered[codes]


def _grid(n_panels: int) -> NDArray[Any]:
    import matplotlib.pyplot as plt

    n_rows = math.ceil(n_panels / 4)
    n_columns = math.ceil(n_panels / n_rows)
    size = (max(3.3 * n_columns, 5), max(2.5 * n_rows, 3.2))
    _, axes = plt.subplots(n_rows, n_columns, figsize=size, layout="constrained", squeeze=False)
    for unused in axes.flat[n_panels:]:
        unused.remove()
    return np.asarray(axes.flat[:n_panels])
