"""Survival curves: of single rows, and of groups by risk beside what was observed."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..fitting import fitted_state
from ..inspection.pipelines import last_step
from ..members.tables import as_indexable, take
from ..tasks import Survival
from ..tasks.life_table import LifeTable
from ..tasks.scores import scored_rows
from .curves import held_out_rows
from .style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    ORANGE,
    caption,
    colour,
    format_ticks,
    legend,
    prepare_axes,
    short_names,
)

_MOST_STEPS = 500
_RISK_PERCENTILES = (5, 25, 50, 75, 95)
_GROUPS = (  # Equal risks may leave fewer than three.
    {"all rows": BLUE},
    {"lower risk": BLUE, "higher risk": ORANGE},
    {"low risk": BLUE, "middle": GREY, "high": ORANGE},
)


def survival(model: Any, X: Any, *, labels: Any = None, ax: Axes | None = None) -> Axes:
    """Each row's predicted survival curve.

    Parameters
    ----------
    model : fitted RandomSurvivalForest
    X : array-like or data frame
        Of more than eight rows, those at five percentiles of the risk are shown.
    labels : list, optional
        A name for each row. By default its position.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> X, y = [[0], [1]] * 10, bw.survival([1, 3, 2, 6] * 5, [1, 1, 1, 0] * 5)
    >>> forest = bw.RandomSurvivalForest().fit(X, y)
    >>> ax = bw.plot.survival(forest, [[0], [1]], labels=["placebo", "treated"])
    """
    model, X = last_step(model, X)
    _survival_task(model)
    X = as_indexable(X)
    risk, note = model.predict(X), ""
    if not len(risk):
        raise ValueError("X has no rows. Check the filter or selection that made it.")
    if labels is not None and len(labels := list(labels)) != len(risk):
        raise ValueError(f"There are {len(labels):,} labels for {len(risk):,} rows. Give one each.")
    rows = np.arange(len(risk))
    if len(risk) > len(COLOURS):
        rows = np.argsort(risk)[np.percentile(rows, _RISK_PERCENTILES).astype(np.intp)]
        note = f"5 of {len(risk):,} rows: from the 5th to the 95th percentile of risk"
    times, ax = _steps(model.unique_times_), prepare_axes(ax)
    curves = enumerate(model.predict_survival(take(X, rows), times))
    lines = [ax.step(times, curve, where="post", color=colour(i))[0] for i, curve in curves]
    legend(ax, lines, short_names(f"row {i}" if labels is None else labels[i] for i in rows))
    return _finish(ax, model, "Predicted survival", [note])


def risk_groups(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Observed and predicted survival in each third of the rows by risk.

    Lines that lie apart show that the risks tell rows apart, and dots that lie on their line show
    that the curves can be read as chances.

    Parameters
    ----------
    model : fitted RandomSurvivalForest
    X, y, sample_weight, groups, ax
        As for `roc`: test rows, or the training rows, which are then judged out of bag.

    Examples
    --------
    >>> import bagwood as bw
    >>> X, y = [[0], [1]] * 10, bw.survival([1, 3, 2, 6] * 5, [1, 1, 1, 0] * 5)
    >>> ax = bw.plot.risk_groups(bw.RandomSurvivalForest().fit(X, y), X, y)
    """
    model, X = last_step(model, X, y)
    scored_times = _survival_task(model).scored_times
    source, target, outputs, weights = held_out_rows(model, X, y, sample_weight, groups)
    target, outputs, weights = scored_rows(target, outputs, weights)
    if not len(target):
        raise ValueError("No row was ever out of bag. Raise n_estimators, or pass test rows.")
    weights = np.ones(len(target)) if weights is None else weights / weights.max()
    cuts = np.quantile(outputs[:, 0], [1 / 3, 2 / 3], weights=weights, method="inverted_cdf")
    thirds = np.searchsorted(cuts, outputs[:, 0])
    ax, lines, inks = prepare_axes(ax), [], _GROUPS[len(np.unique(thirds)) - 1]
    for third, ink in zip(np.unique(thirds), inks.values(), strict=True):
        rows = thirds == third
        table = LifeTable.of(target[rows], weights[rows])
        times = _steps(table.times)
        lines += ax.step(times, table.survival(times), where="post", color=ink)
        predicted = np.average(outputs[rows, 1:], axis=0, weights=weights[rows])
        ax.plot(scored_times, predicted, "o", color=ink, markersize=4, markerfacecolor="w")
    dot = Line2D([], [], linestyle="", marker="o", color=INK, markersize=4, markerfacecolor="w")
    legend(ax, [*lines, dot], [*inks, "predicted"])
    source += f": {len(target):,}{', weighted' if np.ptp(weights) else ''}"
    return _finish(
        ax, model, "Survival by predicted risk", [source, "Lines: observed (Kaplan-Meier)"]
    )


def _survival_task(model: Any) -> Survival:
    if not isinstance(task := fitted_state(model).task, Survival):
        raise ValueError(
            f"Survival curves need a RandomSurvivalForest, not a {type(model).__name__}."
        )
    return task


def _steps(times: Any) -> Any:
    """0, and these times or, if they are too many to see, an even grid up to the last."""
    return (
        np.append(0, times) if len(times) < _MOST_STEPS else np.linspace(0, times[-1], _MOST_STEPS)
    )


def _finish(ax: Axes, model: Any, title: str, notes: list[str]) -> Axes:
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    format_ticks(ax.xaxis)
    format_ticks(ax.yaxis, percent=True)
    (time,) = short_names([fitted_state(model).training.target_name or "time"], 36)
    return caption(ax, title, time, "Share without the event", notes)
