"""Gathering a model's results and plots, and filling the page's template with them."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from .. import __version__, plot
from .._wording import format_number
from ..data import check_weights
from ..fitting import fitted_state, reread_training, reread_weights, supervised_state
from ..inspection.identifiers import find_repeated_identifier
from ..inspection.importance import Importance, oob_importance
from ..inspection.pipelines import last_step
from ..inspection.summary import Summary, summary
from ..io.atomic import atomic_write
from ..plot.inputs import largest_first
from ..plot.style import format_share
from . import pictures
from .findings import class_shares, convergence, describe_inputs, describe_target
from .pictures import Rows, picture
from .skill import beats_luck, independent_units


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
        Or a Pipeline that ends in one. The inputs are then what its other steps put out.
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
    if (X_test is None) != (y_test is None) or (X_test is None and sample_weight_test is not None):
        raise ValueError("Test rows need both X_test and y_test. Pass both, or neither.")
    X_test = last_step(model, X_test, y_test)[1]
    model, X = last_step(model, X, y, must_be_training=True)
    training, test = Rows(X, y, sample_weight, groups), Rows(X_test, y_test, sample_weight_test)
    content = _gather(model, training, test, positive)
    page = _template().render(content, title=title, version=__version__)
    with atomic_write(Path(path)) as file:
        file.write(page.encode(errors="replace"))
    return Path(path)


def _gather(model: Any, training: Rows, test: Rows, positive: Any) -> dict[str, Any]:
    """All that the template shows."""
    state = supervised_state(model)
    data, resampling = reread_training(model, *training)
    if reused := test.X is not None and state.recognises(test.X):
        test = Rows(None, None, None)
    results = summary(model, test.X, test.y, sample_weight=test.weights, positive=positive)
    if state.task.classes and len(state.task.classes[0]) == 2:
        positive = results.positive

    weights, importance, identifier, oob_skill, test_skill = data.weights, None, None, None, None
    if results.oob:
        weights = reread_weights(model, data, resampling)
        options = {"sample_weight": training.weights, "groups": training.groups}
        importance = oob_importance(model, training.X, training.y, **options)
        identifier = find_repeated_identifier(model, training.X, training.y, training.weights)
        if identifier:
            new = replace(identifier.new, positive=results.oob.positive)
            identifier = replace(identifier, new=new)
        units = independent_units(state.sampler, data.n_rows, resampling.group_of_row)
        oob_skill = beats_luck(
            results.oob, data.target, weights, units, importance, out_of_bag=True
        )
    if results.test:
        target = state.task.read_more(test.y, len(test.y))[1]
        test_weights = check_weights(test.weights, len(target))
        units = independent_units(state.sampler, len(target))
        test_skill = beats_luck(
            results.test, target, test_weights, units, importance, out_of_bag=False
        )
    skill = oob_skill if results.oob else test_skill

    labels, ranking = state.schema.labels, [] if skill is False else _rank_inputs(model, importance)
    # An untested ranking earns charts only if the test rows show that there is something to chart.
    charted = ranking if importance or skill else []
    charted = [j for j in charted if not identifier or labels[j] != identifier.column]
    judged = test if results.test else training if state.oob_rows else None
    weighted = training._replace(weights=weights)
    return {
        "summary": results,
        "reused": reused,
        "identifier": identifier,
        "oob_skill": oob_skill,
        "test_skill": test_skill,
        "oob_weighted": weights is not None and np.ptp(weights) > 0,
        "test_weighted": test.weights is not None,
        "n_targets": state.task.n_columns,
        "members": state.members.unit,
        "shares": class_shares(results.test or results.oob),
        "fit": pictures.fit_picture(model, results, judged),
        "curves": pictures.curve_pictures(model, results, judged, positive),
        "importance": pictures.importance_picture(importance or model, len(ranking)),
        "leaders": [labels[j] for j in ranking],
        "effects": pictures.effect_pictures(model, weighted, charted, positive),
        "outcomes": describe_target(data),
        "inputs": describe_inputs(data, ranking),
        **_model_size(model, results),
    }


def _rank_inputs(model: Any, importance: Importance | None) -> list[int]:
    """The inputs that stand out from noise or, if none was tested, that the splits use."""
    if importance is not None:
        return largest_first(importance.forest_mean, importance.significant)
    impurity = getattr(model, "feature_importances_", np.empty(0))
    return largest_first(impurity, impurity > 0)


def _model_size(model: Any, results: Summary) -> dict[str, Any]:
    """Whether an ensemble has enough members; or a tree's diagram, and how it was pruned."""
    if results.tree:
        return {
            "diagram": pictures.tree_picture(model),
            "curve": picture(plot.pruning, model),
            "pruned": fitted_state(model).members.pruning_path is not None,
        }
    if results.oob and not results.parts:  # A blend chooses its own size.
        verdict = convergence(model.oob_curve_, results.oob)
        return {"convergence": verdict, "curve": picture(plot.oob_curve, model)}
    return {}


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
        "percent": format_share,
    }
    return environment.get_template("report.html")
