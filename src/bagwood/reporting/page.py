"""Gathering a model's results and plots, and filling the page's template with them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray

from .. import __version__, plot
from .._results import Table
from ..data import Schema, read_numbers
from ..estimators.fitted import fitted_state
from ..estimators.recall import recall_training
from ..estimators.training import TrainingData
from ..inspection.importance import oob_importance
from ..inspection.summary import Summary, summary
from ..inspection.wording import format_list, format_number
from ..io.atomic import atomic_write
from ..plot.diagram import MAX_DEPTH, MAX_LEAVES, natural_size
from ..plot.models import name_of_members
from .findings import convergence, describe_inputs, guessing_accuracy
from .pictures import WIDTH, Picture, picture

_MOST_BARS, _MOST_EFFECTS, _MOST_COLUMNS = 12, 4, 30


def report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str] = "report.html",
    *,
    X_test: Any = None,
    y_test: Any = None,
    title: str | None = None,
    positive: Any = None,
    sample_weight: Any = None,
    sample_weight_test: Any = None,
    groups: Any = None,
) -> Path:
    """Write one HTML page that explains a model to someone who has not seen it.

    The page needs no network and runs no script. It shows names, levels, ranges and some
    target values from the data.

    Parameters
    ----------
    model : fitted bagwood estimator
    X, y : array-like or data frame
        The rows that it was fitted on, in the same order. That is checked.
    path : str or path
        The file to write. If anything fails, an existing file stays as it was.
    X_test, y_test : array-like or data frame, optional
        Rows that the model has not seen.
    title : str, optional
    positive : label, optional
        The class to find, as in `summary`. Curves and effects are drawn for it.
    sample_weight, groups : array-like, optional
        As given to ``fit``. A model that was loaded from a file needs them again.
    sample_weight_test : array-like, optional
        The weights of the test rows.

    Returns
    -------
    Path

    Examples
    --------
    >>> import bagwood as bw, tempfile
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> forest = bw.RandomForestClassifier(random_state=0).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bw.report(forest, X, y, f"{folder}/wine.html").name
    'wine.html'
    """
    state, path = fitted_state(model), Path(path)
    data, _ = recall_training(model, X, y, sample_weight, groups)
    results = summary(model, X_test, y_test, sample_weight=sample_weight_test)
    ranking, importance = _rank_inputs(model, results, X, y, sample_weight, groups)
    target = results.target or "the target"
    best = results.test or results.oob
    content = {
        "title": title or f"Predicting {target}",
        "target": target,
        "summary": results,
        "members": name_of_members(model),
        "guess": best and guessing_accuracy(best),
        "fit": _fit_picture(model, results, data, X_test, y_test),
        "importance": importance,
        "leaders": [state.schema.labels[j] for j in ranking[:3]],
        "effects": [
            picture(
                plot.effect,
                model,
                X,
                j,
                positive=positive,
                sample_weight=data.weights,
                size=(WIDTH, 3.5 if len(results.classes) > 2 else 2.8),
            )
            for j in ranking[: _MOST_EFFECTS if len(state.classes) < 2 else 0].tolist()
        ],
        "outcomes": _describe_target(data),
        "inputs": _describe_inputs(data, ranking),
        "version": __version__,
    }
    if results.oob and state.oob_summary:
        content["convergence"] = convergence(state.oob_summary.curve, results.oob)
        content["curve"] = picture(plot.oob_curve, model)
    if results.tree:
        size = natural_size(min(results.tree.leaves, MAX_LEAVES), min(model.get_depth(), MAX_DEPTH))
        content["diagram"] = picture(plot.tree, model, size=size)
        content["curve"] = picture(plot.pruning, model)
        content["pruned"] = state.pruning_path is not None
    page = _template().render(content)
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))
    return path


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": lambda value: format_number(value, 3),
        "commas": "{:,}".format,
        "percent": _percent,
    }
    return environment.get_template("report.html")


def _percent(share: float) -> str:
    """A share to a tenth of a percent; never rounded up to a perfect 100%."""
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def _rank_inputs(
    model: Any, results: Summary, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[NDArray[np.intp], Picture | None]:
    """The inputs that matter, most important first, and a picture of that."""
    if results.oob:
        shown = oob_importance(model, X, y, sample_weight=sample_weight, groups=groups)
        values = shown.mean
    elif hasattr(model, "feature_importances_"):
        shown, values = model, model.feature_importances_
    else:
        return np.empty(0, np.intp), None
    size = WIDTH, 1.2 + 0.27 * min(len(values), _MOST_BARS)
    ranking = np.argsort(-values, kind="stable")[: np.count_nonzero(values > 0)]
    return ranking, picture(plot.importance, shown, _MOST_BARS, size=size)


def _fit_picture(
    model: Any, results: Summary, data: TrainingData, X_test: Any, y_test: Any
) -> Picture | None:
    """Predictions beside the truth, on the test rows if there are any, else out of bag."""
    scores, state = results.test or results.oob, fitted_state(model)
    if scores and scores.confusion is not None:
        return picture(
            plot.confusion, results, size=(WIDTH, 3.3 if len(results.classes) < 3 else 4.4)
        )
    if state.classes or state.n_outputs > 1:
        return None
    if results.test:
        pairs = read_numbers(y_test).values, model.predict(X_test)
    elif results.oob and state.oob_rows:
        pairs = data.y, state.oob_rows.predictions
    else:
        return None
    return picture(plot.predictions, *pairs, size=(WIDTH, 3.6))


def _describe_target(data: TrainingData) -> str:
    values, classes = data.target
    if values.shape[1] > 1:
        return f"has {values.shape[1]} columns"
    if not classes:
        low, middle, high = map(format_number, np.quantile(values, [0, 0.5, 1]))
        return f"runs from {low} to {high}, with a median of {middle}"
    counts = np.bincount(values[:, 0], minlength=len(classes[0]))
    parts = [f"{classes[0][k]} ({counts[k]:,} rows)" for k in np.argsort(-counts, kind="stable")]
    return f"is one of {format_list(parts)}"


def _describe_inputs(data: TrainingData, ranking: NDArray[np.intp]) -> Table | None:
    """The leading columns; None for a table that only an outside learner can read."""
    schema, matrix = data.schema, data.X
    if not isinstance(matrix, np.ndarray) or matrix.dtype.kind != "f":
        try:
            schema, matrix = Schema.learn_and_encode(matrix)
        except (ValueError, TypeError, MemoryError):
            return None
    others = np.setdiff1d(np.arange(len(schema.kinds)), ranking)
    return describe_inputs(schema, matrix, np.concatenate([ranking, others])[:_MOST_COLUMNS])
