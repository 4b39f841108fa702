"""The parts of the page that need the rows: how well a model predicts, and from which inputs."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import plot
from ..data import read_numbers
from ..fitting import fitted_state
from ..inspection.importance import Importance
from ..inspection.summary import Summary
from ..plot.inputs import largest_first
from .pictures import WIDTH, Picture, picture

_MOST_BARS, _MOST_EFFECTS = 12, 4
_CURVES = (plot.roc, plot.precision_recall, plot.calibration)


class Rows(NamedTuple):
    """The training rows or the test rows, as they were passed."""

    X: Any
    y: Any
    weights: Any
    groups: Any = None


def fit_picture(model: Any, results: Summary, rows: Rows) -> Picture | None:
    """Predictions beside the truth, on the test rows if there are any, else out of bag."""
    scores, state = results.test or results.oob, fitted_state(model)
    if scores and scores.confusion is not None:
        height = 3.6 if len(results.classes) < 3 else 4.7
        return picture(plot.confusion, results, size=(WIDTH, height))
    if state.task.classes or state.task.n_columns > 1 or not (results.test or state.oob_rows):
        return None
    predicted = model.predict(rows.X) if results.test else model.oob_prediction_
    return picture(plot.predictions, read_numbers(rows.y).values, predicted, size=(WIDTH, 4))


def curve_pictures(model: Any, results: Summary, rows: Rows, positive: Any) -> list[Picture]:
    """The ROC, precision-recall and calibration curves, on the same rows."""
    scores = results.test or results.oob
    if not scores or scores.auc is None or not (results.test or fitted_state(model).oob_rows):
        return []
    if (
        positive is not None
        and scores.average_precisions is not None
        and not scores.average_precision
    ):
        return []  # These rows hold none of that class.
    options = {"positive": positive, "sample_weight": rows.weights, "groups": rows.groups}
    return [picture(curve, model, rows.X, rows.y, size=(3.5, 4), **options) for curve in _CURVES]


def rank_inputs(
    model: Any, importance: Importance | None
) -> tuple[NDArray[np.intp], Picture | None]:
    """The inputs that stand out from noise or, untested, that the splits use; and their picture."""
    if importance is not None:
        ranking = largest_first(importance.forest_mean, importance.significant)
    elif hasattr(model, "feature_importances_"):
        ranking = largest_first(model.feature_importances_, model.feature_importances_ > 0)
    else:
        ranking = np.empty(0, np.intp)
    if not len(ranking):
        return ranking, None
    n_bars = min(len(ranking), _MOST_BARS)
    size = WIDTH, 1.8 + 0.27 * n_bars
    return ranking, picture(plot.importance, importance or model, n_bars, size=size)


def effect_pictures(model: Any, rows: Rows, columns: list[int], positive: Any) -> list[Picture]:
    """The effects of the first few of these inputs."""
    if len(fitted_state(model).task.classes) > 1:
        return []
    options = {"positive": positive, "sample_weight": rows.weights}
    return [
        picture(plot.effect, model, rows.X, j, size=(WIDTH, 3.3), **options)
        for j in columns[:_MOST_EFFECTS]
    ]
