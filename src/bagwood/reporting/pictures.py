"""The page's plots, as images that it can hold."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from .. import plot
from ..data import read_numbers
from ..fitting import fitted_state
from ..inspection.summary import Summary
from ..plot.diagram import MAX_DEPTH, MAX_LEAVES, natural_size
from ..plot.style import INK, legend_inches

_STYLE = {
    "svg.fonttype": "none",  # The browser sets the text, so that any script shows.
    "svg.hashsalt": "bagwood",
    "font.size": 10.5,
    "text.color": INK,
    "axes.labelcolor": INK,
}
_WIDTH = 4.6  # In inches: narrow enough for the text to stay legible on a phone.
_MOST_BARS, _MOST_EFFECTS = 12, 4
_CURVES = (plot.roc, plot.precision_recall, plot.calibration)


class Rows(NamedTuple):
    """The training rows or the test rows, as they were passed."""

    X: Any
    y: Any
    weights: Any
    groups: Any = None


class Picture(NamedTuple):
    """An image as a data URL, and the text that stands for it."""

    source: str
    description: str


def picture(
    draw: Callable[..., Any], *arguments: Any, size: Any = (_WIDTH, 3.1), **options: Any
) -> Picture:
    """Draw a plot without pyplot, so that no window or notebook shows it."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure, svg = Figure(size, layout="constrained"), io.BytesIO()
        ax = draw(*arguments, ax=figure.subplots(), **options)
        figure.set_figheight(size[1] + legend_inches(ax))
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return Picture(source, f"Chart: {ax.get_title()}")


def fit_picture(model: Any, results: Summary, rows: Rows | None) -> Picture | None:
    """Predictions beside the truth, on the test rows if there are any, else out of bag."""
    scores, task = results.test or results.oob, fitted_state(model).task
    if scores and scores.confusion is not None:
        height = 3.6 if len(results.classes) < 3 else 4.7
        return picture(plot.confusion, results, size=(_WIDTH, height))
    if rows is not None and task.name == "survival":
        options = {"sample_weight": rows.weights, "groups": rows.groups}
        return picture(plot.risk_groups, model, rows.X, rows.y, size=(_WIDTH, 3.8), **options)
    if rows is None or task.classes or task.n_columns > 1:
        return None
    predicted = model.predict(rows.X) if results.test else model.oob_prediction_
    return picture(plot.predictions, read_numbers(rows.y).values, predicted, size=(_WIDTH, 4))


def curve_pictures(model: Any, results: Summary, rows: Rows | None, positive: Any) -> list[Picture]:
    """The ROC, precision-recall and calibration curves, on the same rows."""
    scores = results.test or results.oob
    if rows is None or scores is None or scores.auc is None:
        return []
    if positive is not None and scores.recall is None and scores.average_precision is None:
        return []  # These rows hold none of that class.
    options = {"positive": positive, "sample_weight": rows.weights, "groups": rows.groups}
    return [picture(curve, model, rows.X, rows.y, size=(3.5, 4), **options) for curve in _CURVES]


def importance_picture(result: Any, n_ranked: int) -> Picture | None:
    """Bars for the first few of the ranked inputs."""
    n_bars = min(n_ranked, _MOST_BARS)
    size = _WIDTH, 1.8 + 0.27 * n_bars
    return picture(plot.importance, result, n_bars, size=size) if n_bars else None


def effect_pictures(model: Any, rows: Rows, columns: list[int], positive: Any) -> list[Picture]:
    """The effects of the first few of these inputs."""
    if len(fitted_state(model).task.classes) > 1:
        return []
    options = {"positive": positive, "sample_weight": rows.weights, "size": (_WIDTH, 3.3)}
    return [picture(plot.effect, model, rows.X, j, **options) for j in columns[:_MOST_EFFECTS]]


def tree_picture(model: Any) -> Picture:
    """A single tree's diagram, at the size that its text needs."""
    size = natural_size(min(model.get_n_leaves(), MAX_LEAVES), min(model.get_depth(), MAX_DEPTH))
    return picture(plot.tree, model, size=size)
