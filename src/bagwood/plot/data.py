"""Plots of the table itself."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..data import Schema, read_classes
from ..data.sparse import dense_column
from .columns import commonest, find_column, has_levels, level_names, levels_to_show, positions
from .style import (
    COLOURS,
    caption,
    colour,
    format_ticks,
    legend,
    name_ticks,
    part_shown,
    prepare_axes,
    short_names,
)

_MOST_PANELS = 32
_FEWEST_BINS, _MOST_BINS = 10, 30
_UNEVEN = 3  # Beside a class this many times as large, counts would hide a class.


def histograms(
    X: Any, y: Any = None, columns: str | int | Sequence[str | int] | None = None, *, ax: Any = None
) -> Any:
    """The distribution of each input, class by class.

    Parameters
    ----------
    X : array-like or data frame
        Categories show their commonest levels. Missing and infinite values are counted in a note.
    y : array-like, optional
        The classes. Beyond eight, the rarer ones are pooled. If they differ much in size, each
        is drawn as shares of its own rows.
    columns : name or position, or a list of them, optional
        By default the first 32, or as many as there are Axes; the plot says if there are more.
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
    n_rows, n_inputs = matrix.shape
    cut = ""
    if columns is None:
        columns = range(min(n_inputs, _MOST_PANELS if ax is None else np.size(ax)))
        cut = part_shown(len(columns), n_inputs, "inputs are shown. Choose others with columns=.")
    chosen = [find_column(schema, column) for column in np.ravel(np.array(columns, object))]
    if not chosen:
        raise ValueError("columns is empty. Name the inputs to show, or leave it out.")
    names, codes = ([], np.zeros(n_rows, int)) if y is None else _pooled_classes(y, n_rows)
    axes = _grid(len(chosen)) if ax is None else np.ravel(ax)
    if len(axes) < len(chosen):
        raise ValueError(f"{len(chosen)} columns need as many Axes, but ax holds {len(axes)}.")
    sizes = np.bincount(codes)
    uneven, titles = sizes.max() > _UNEVEN * sizes.min(), short_names(schema.labels)
    totals = sizes if uneven else np.ones(len(sizes))
    for panel, j in zip(axes, chosen, strict=False):
        present = np.isfinite(values := dense_column(matrix, j))
        by_class = [values[present & (codes == k)].astype(float) for k in range(len(sizes))]
        draw = _bars if has_levels(schema, j) else _histogram
        axis, unit, fewer = draw(panel, schema, j, by_class, totals)
        gaps = "" if present.all() else f"{np.count_nonzero(~present):,} missing or infinite"
        caption(panel, titles[j], unit, notes=[fewer, gaps])
        axis.set_label_text("Share of the class" if uneven else "Rows")
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=not uneven))
        format_ticks(axis, percent=uneven)
    keys = [Line2D([], [], color=colour(k), linewidth=3) for k in range(len(names))]
    labels = [f"{name} ({sizes[k]:,} rows)" for k, name in enumerate(short_names(names, 24))]
    if names and (ax is not None or len(chosen) == 1):
        legend(axes[0], keys, labels)
    elif names:
        place = {"loc": "outside lower center", "ncols": min(len(chosen), 4), "frameon": False}
        for text in axes[0].figure.legend(keys, labels, **place).get_texts():
            text.set_parse_math(False)
    if cut and ax is None:
        axes[0].figure.suptitle(cut)
    elif cut:
        warnings.warn(cut, stacklevel=2)
    return axes[0] if len(chosen) == 1 else axes[: len(chosen)]


def _histogram(
    ax: Axes, schema: Schema, j: int, by_class: list[NDArray[Any]], totals: NDArray[Any]
) -> tuple[Axis, str, str]:
    """Draw each class's counts over its total. Returns their axis, the x label and a note."""
    values = np.concatenate(by_class)
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    n_bins = int(np.clip(2 * math.sqrt(len(values) / len(by_class)), _FEWEST_BINS, _MOST_BINS))
    if low == high or not (values % 1).any():
        # Bins of unequal numbers of integers would show a comb that is not in the data.
        step = max(math.ceil((high - low + 1) / n_bins), 1)
        edges = low - 0.5 + step * np.arange((high - low) // step + 2)
    else:
        edges = np.linspace(low, high, n_bins + 1)
    at, unit = positions(prepare_axes(ax), schema, j, edges)
    for k, own in enumerate(by_class):
        heights = np.histogram(own, edges)[0] / totals[k]
        # Fills would blend into colours that no class has. A wider line shows behind a later one.
        width = 1.2 + 1.2 * (1 - (k + 1) / len(by_class))
        ax.stairs(heights, at, color=colour(k), fill=len(by_class) == 1, linewidth=width)
    return ax.yaxis, unit, ""


def _bars(
    ax: Axes, schema: Schema, j: int, by_class: list[NDArray[Any]], totals: NDArray[Any]
) -> tuple[Axis, str, str]:
    """Like `_histogram`, for the commonest levels."""
    prepare_axes(ax, grid="x")
    codes = np.concatenate(by_class)
    shown, height = levels_to_show(schema, j, codes), 0.8 / len(by_class)
    for k, own in enumerate(by_class):
        counts = np.array([np.count_nonzero(own == code) for code in shown])
        at = np.arange(len(shown)) - 0.4 + (k + 0.5) * height
        ax.barh(at, counts / totals[k], height, color=colour(k))
    name_ticks(ax.yaxis, level_names(schema, j, shown), 18, fontsize="small")
    ax.yaxis.set_inverted(True)
    return ax.xaxis, "", part_shown(len(shown), len(np.unique(codes)), "levels: the commonest")


def _pooled_classes(y: Any, n_rows: int) -> tuple[list[Any], NDArray[Any]]:
    """The classes' names and each row's number, with the rarest pooled if colours run out."""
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
    size = (max(3.3 * n_columns, 5), 2.7 * n_rows + 0.9)
    _, axes = plt.subplots(n_rows, n_columns, figsize=size, layout="constrained", squeeze=False)
    for unused in axes.flat[n_panels:]:
        unused.remove()
    return np.asarray(axes.flat[:n_panels])
