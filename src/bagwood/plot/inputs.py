"""Which inputs a model relies on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..fitting import supervised_state
from ..inspection.importance import Importance
from ..inspection.pipelines import last_step
from .style import (
    BLUE,
    GREY,
    INK,
    caption,
    format_ticks,
    name_ticks,
    part_shown,
    prepare_axes,
    short_names,
)

Floats = NDArray[np.float64]

_WHISKERS = "Lines: two standard errors"


def importance(
    result: Any,
    top: int = 20,
    *,
    measure: Literal["forest", "permutation", "impurity"] = "forest",
    ax: Axes | None = None,
) -> Axes:
    """The inputs that stand out from noise, as bars. The others are unnamed dots.

    Parameters
    ----------
    result : Importance, or a fitted tree or forest
        From `bagwood.oob_importance`. A model shows its ``feature_importances_`` instead, which
        are not tested against noise.
    top : int
        The most inputs to name.
    measure : {"forest", "permutation", "impurity"}
        The rise in the whole forest's loss; Breiman's rise in a member's; or the decrease in
        impurity. The last two name every input, and draw in grey those that may be noise.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> ax = bw.plot.importance(bw.oob_importance(bw.RandomForestClassifier().fit(X, y), X, y))
    """
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}.")
    if not isinstance(result, Importance):
        result = last_step(result)[0]
        names, values = supervised_state(result).schema.labels, result.feature_importances_
        ax = _bars(ax, names, values, largest_first(values)[:top])
        format_ticks(ax.xaxis, percent=True)
        notes = [part_shown(top, len(names), "inputs"), "Not tested: noise gets a share too"]
        return caption(ax, "Importance by impurity", "Share of the fall in impurity", "", notes)
    if measure == "forest":
        return _forest_importance(result, top, ax)
    if result.blended:
        raise ValueError(f"A blended forest has only measure='forest', not {measure!r}.")
    if measure == "permutation":
        values, errors = result.mean, result.std_error
        title, unit = "Importance by shuffling", f"Rise in a member's {result.loss}"
    elif measure == "impurity" and result.impurity is not None:
        values, errors = result.impurity, None
        title, unit = "Importance by impurity", f"Mean fall in {result.criterion}"
    else:
        raise ValueError(
            "measure must be 'forest', 'permutation' or, for bagwood's trees, 'impurity'; "
            f"not {measure!r}."
        )
    shown = largest_first(values)[:top]
    colours = np.where(result.significant[shown], BLUE, GREY)
    ax = _bars(ax, result.features, values, shown, errors, colours)
    format_ticks(ax.xaxis, percent=measure == "permutation" and result.loss == "error rate")
    grey = "Grey: does not stand out from noise" if GREY in colours else ""
    whiskers = "" if errors is None else f"{_WHISKERS}, over members only"
    return caption(ax, title, unit, notes=[part_shown(top, len(values), "inputs"), grey, whiskers])


def largest_first(values: Floats, kept: NDArray[np.bool_] | None = None) -> list[int]:
    """The positions of the values, or of those that are kept."""
    return [j for j in np.argsort(-values, kind="stable").tolist() if kept is None or kept[j]]


def _forest_importance(result: Importance, top: int, ax: Axes | None) -> Axes:
    values, passed = result.forest_mean, largest_first(result.forest_mean, result.significant)
    shown, others = passed[:top], values[~result.significant]
    ax = _bars(ax, result.features, values, shown, result.forest_std_error)
    notes = [part_shown(len(shown), len(passed), "inputs that stand out"), _WHISKERS]
    if len(others):
        ax.plot(others, np.full(len(others), len(shown)), "o", color=GREY, alpha=0.5, clip_on=False)
        rest = f"{len(others):,} {'other' if len(shown) else 'input'}{'s' * (len(others) > 1)}"
        name_ticks(ax.yaxis, [*(label.get_text() for label in ax.get_yticklabels()), rest])
        ax.set_ylim(len(shown) + 0.6, -0.6)
        notes.append("Dots: inputs that may be noise")
    format_ticks(ax.xaxis)
    notes = notes if len(shown) else ["No input stands out from noise"]
    return caption(ax, "Importance by shuffling", f"Rise in {result.forest_loss}", notes=notes)


def _bars(
    ax: Axes | None,
    names: Sequence[str],
    values: Floats,
    shown: list[int],
    errors: Floats | None = None,
    colours: Any = BLUE,
) -> Axes:
    ax = prepare_axes(ax, (6.4, 2 + 0.28 * len(shown)), grid="x")
    ax.barh(range(len(shown)), values[shown], 0.7, color=colours)
    if errors is not None:
        ends = values[shown] + np.outer([-2, 2], errors[shown])
        ax.hlines(range(len(shown)), *ends, color=INK, linewidth=1)
    ax.axvline(0, color=GREY, linewidth=0.8)
    labels = short_names(names, 24)  # Distinct from those that are not shown, too.
    name_ticks(ax.yaxis, (labels[j] for j in shown))
    ax.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return ax
