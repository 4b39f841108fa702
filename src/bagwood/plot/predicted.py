"""Plots of predictions beside the truth."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from ..inspection.confusion import Confusion
from ..inspection.wording import format_number
from .style import BLUE, GREY, INK, ORANGE, canvas, caption, format_ticks, legend, name_ticks

_MOST_CLASSES_NAMED = 40
_MOST_CLASSES_COUNTED = 12


def confusion(result: Confusion, *, ax: Axes | None = None) -> Axes:
    """A confusion matrix. The shade of a cell is its share of the true class.

    Parameters
    ----------
    result : Confusion
        From `bagwood.confusion`.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> ax = bw.plot.confusion(bw.confusion(list("aabbb"), list("abbbb")))
    """
    if not isinstance(result, Confusion):
        raise TypeError("Pass what bagwood.confusion(y_true, y_pred) returns.")
    counts, labels = result.matrix, result.labels
    totals = counts.sum(axis=0)
    shares = counts / np.where(totals > 0, totals, 1)
    side = min(3.6 + 0.25 * len(labels), 9)
    ax = canvas(ax, (side + 0.4, side), grid=None)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1.15, interpolation="none")
    ax.spines[:].set_visible(False)
    size = float(np.clip(130 / (len(labels) + 7), 6, 10))
    if len(labels) <= _MOST_CLASSES_NAMED:
        crowded = len(labels) * max(len(str(label)) for label in labels) > 28
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        name_ticks(ax.xaxis, labels, 16, fontsize=size, **(slant if crowded else {}))
        name_ticks(ax.yaxis, labels, 16, fontsize=size)
    if len(labels) <= _MOST_CLASSES_COUNTED:
        for (row, column), share in np.ndenumerate(shares):
            text = format_number(counts.item(row, column))
            text += f"\n{share:.1%}" if len(labels) <= 4 else ""
            ink = "white" if share > 0.6 else INK if share else GREY
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize=size)
    return caption(ax, "Confusion matrix", "True class", "Predicted class")


def predictions(
    y_true: ArrayLike, y_pred: ArrayLike, *, max_rows: int = 1000, ax: Axes | None = None
) -> Axes:
    """True against predicted values. Perfect predictions lie on the diagonal.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
    max_rows : int
        Of more rows, this many are shown, evenly spaced in the order of the predictions.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> ax = bw.plot.predictions([3, 5, 9], [4, 5, 8])
    """
    predicted = np.ravel(np.asarray(y_pred, float))
    truth, rows = _beside(y_true, len(predicted)), _thinned(predicted, max_rows)
    ax = canvas(ax, (4.8, 4.4))
    ax.plot(predicted[rows], truth[rows], ".", color=BLUE, alpha=0.45, markeredgewidth=0)
    middle = predicted[rows[len(rows) // 2]]
    diagonal = ax.axline((middle, middle), slope=1, color=ORANGE, linewidth=1.2)
    legend(ax, [diagonal], ["a perfect prediction"], loc="upper left")
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    format_ticks(ax.xaxis)
    format_ticks(ax.yaxis)
    return caption(ax, "True and predicted values", "Predicted", "True")


def intervals(
    bounds: ArrayLike,
    y_true: ArrayLike | None = None,
    *,
    max_rows: int = 120,
    ax: Axes | None = None,
) -> Axes:
    """Prediction intervals in the order of their midpoints, and whether they hold the truth.

    Parameters
    ----------
    bounds : array-like of shape (n_rows, 2)
        From ``predict_interval``.
    y_true : array-like of shape (n_rows,), optional
    max_rows : int
        Of more rows, this many are shown, evenly spaced. The title's coverage counts them all.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.plot.intervals([[1, 4], [3, 7]], [2, 8]).get_title()
    '50.0% of 2 intervals hold the true value'
    """
    ends = np.asarray(bounds, float)
    if ends.ndim != 2 or ends.shape[1] != 2:
        raise ValueError(f"bounds must have a row (low, high) for each case, not {ends.shape}.")
    low, high = ends.T
    truth = None if y_true is None else _beside(y_true, len(ends))
    rows = _thinned(low + high, max_rows)
    ax, at, title = canvas(ax), np.arange(1, len(rows) + 1), "Prediction intervals"
    bars = ax.vlines(at, low[rows], high[rows], color=BLUE, alpha=0.35, linewidth=2)
    if truth is not None:
        inside = (low <= truth) & (truth <= high)
        dots = [
            ax.plot(at[part], truth[rows][part], marker, color=ink, markersize=4)[0]
            for part, marker, ink in ((inside[rows], ".", INK), (~inside[rows], "D", ORANGE))
        ]
        legend(ax, [bars, *dots], ["interval", "true value inside", "true value outside"])
        title = f"{inside.mean():.1%} of {len(ends):,} intervals hold the true value"
    ax.set_xticks([])
    format_ticks(ax.yaxis)
    return caption(ax, title, f"{len(rows):,} rows, from low to high predictions", "Target")


def _beside(y_true: ArrayLike, n_rows: int) -> NDArray[np.float64]:
    truth = np.ravel(np.asarray(y_true, float))
    if len(truth) != n_rows:
        raise ValueError(f"y_true has {len(truth):,} values for {n_rows:,} predictions.")
    return truth


def _thinned(values: NDArray[np.float64], most: int) -> NDArray[np.intp]:
    """Up to `most` rows that have a value, spread evenly from the lowest to the highest."""
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    if not len(order) or most < 1:
        raise ValueError("There are no predictions to show.")
    return order[np.linspace(0, len(order) - 1, min(most, len(order))).round().astype(np.intp)]
