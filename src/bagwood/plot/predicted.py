"""Plots of predictions beside the truth."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from .._wording import format_number
from ..inspection.confusion import Confusion
from ..inspection.summary import Summary
from .style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    caption,
    format_share,
    format_ticks,
    legend,
    name_ticks,
    part_shown,
    prepare_axes,
)

_MOST_CLASSES_NAMED = 40
_MOST_CLASSES_COUNTED = 12


def confusion(result: Confusion | Summary, *, ax: Axes | None = None) -> Axes:
    """A confusion matrix, laid out as it prints. A cell's shade is its share of the true class.

    Parameters
    ----------
    result : Confusion or Summary
        From `bagwood.confusion`, whose rows are predicted classes; or from `bagwood.summary`,
        whose rows are true classes: those of the test rows if it has any, else out of bag.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> ax = bw.plot.confusion(bw.confusion(list("aabbb"), list("abbbb")))
    """
    if isinstance(result, Confusion):
        counts, labels, source = result.matrix, result.labels, ""
        sides, totals = ("True class", "Predicted class"), counts.sum(axis=0)
    elif isinstance(result, Summary):
        scores, source = (
            (result.test, "Test rows") if result.test else (result.oob, "Out-of-bag rows")
        )
        if scores is None or scores.confusion is None:
            raise ValueError(
                "This summary has no confusion matrix. It needs a classifier of one target, with "
                "out-of-bag or test rows."
            )
        source += ", by weight" * (scores.confusion.dtype.kind == "f")
        counts, labels = scores.confusion, result.classes[: len(scores.confusion)]
        sides, totals = ("Predicted class", "True class"), counts.sum(axis=1, keepdims=True)
    else:
        raise TypeError("Pass what bagwood.confusion or bagwood.summary returns.")
    shares = counts / np.where(totals > 0, totals, 1)
    side = min(3.6 + 0.25 * len(labels), 9)
    ax = prepare_axes(ax, (side + 0.4, side), grid=None)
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
            text += f"\n{format_share(share)}" if len(labels) <= 4 else ""
            ink = "white" if share > 0.6 else INK if share else GREY
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize=size)
    notes = [source, "Shade: share of the true class"]
    if len(labels) > _MOST_CLASSES_NAMED:
        notes.append(f"The {len(labels):,} classes are numbered in sorted order")
    return caption(ax, "Confusion matrix", *sides, notes)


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
    truth = _read_truth(y_true, len(predicted))
    known = np.isfinite(predicted + truth)
    predicted, truth = predicted[known], truth[known]
    rows = _spread_evenly(predicted, max_rows)
    ax = prepare_axes(ax, (4.8, 5.0))
    ax.plot(predicted[rows], truth[rows], ".", color=BLUE, alpha=0.45, markeredgewidth=0)
    ends = np.quantile([predicted[rows], truth[rows]], [0, 1])
    (diagonal,) = ax.plot(ends, ends, color=ORANGE, linewidth=1.2)  # It makes the axes alike too.
    ax.set_box_aspect(1)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        format_ticks(axis)
    legend(ax, [diagonal], ["a perfect prediction"])
    cut = part_shown(len(rows), len(known), "rows are shown")
    return caption(ax, "True and predicted values", "Predicted", "True", [cut])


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
        Of more rows, this many are shown, evenly spaced. The title counts them all.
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
    truth = np.zeros(len(ends)) if y_true is None else _read_truth(y_true, len(ends))
    known = ~np.isnan(np.c_[ends, truth]).any(axis=1)
    (low, high), truth = ends[known].T, truth[known]
    rows = _spread_evenly(low + high, max_rows)
    ax, at, title = prepare_axes(ax), np.arange(1, len(rows) + 1), "Prediction intervals"
    bars = ax.vlines(at, low[rows], high[rows], color=BLUE, alpha=0.35, linewidth=2)
    if y_true is not None:
        inside = (low <= truth) & (truth <= high)
        dots = [
            ax.plot(at[part], truth[rows][part], marker, color=ink, markersize=4)[0]
            for part, marker, ink in ((inside[rows], ".", INK), (~inside[rows], "D", ORANGE))
        ]
        legend(ax, [bars, *dots], ["interval", "true value inside", "true value outside"])
        title = f"{format_share(inside.mean())} of {len(low):,} intervals hold the true value"
    ax.set_xticks([])
    format_ticks(ax.yaxis)
    counted = part_shown(len(rows), len(low), "intervals") or f"{len(low):,} intervals"
    gaps = "" if known.all() else f"Rows left out for a missing value: {(~known).sum():,}"
    return caption(ax, title, f"{counted}, in the order of their midpoints", "Target", [gaps])


def _read_truth(y_true: ArrayLike, n_rows: int) -> NDArray[np.float64]:
    truth = np.ravel(np.asarray(y_true, float))
    if len(truth) != n_rows:
        raise ValueError(f"y_true has {len(truth):,} values for {n_rows:,} predictions.")
    return truth


def _spread_evenly(values: NDArray[np.float64], most: int) -> NDArray[np.intp]:
    """Up to `most` rows, spread evenly from the lowest to the highest."""
    order = np.argsort(values, kind="stable")
    if not len(order) or most < 1:
        raise ValueError("There are no predictions to show.")
    return order[np.linspace(0, len(order) - 1, min(most, len(order))).round().astype(np.intp)]
