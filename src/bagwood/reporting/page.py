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
from ..data import check_weights, read_classes, read_numbers
from ..fitting import fitted_state, recall_training, recall_weights
from ..inspection.identifiers import find_repeated_identifier
from ..inspection.importance import oob_importance
from ..inspection.summary import Summary, summary
from ..io.atomic import atomic_write
from ..plot.diagram import MAX_DEPTH, MAX_LEAVES, natural_size
from ..plot.models import name_of_members
from ..plot.style import format_share
from .findings import class_shares, convergence, describe_inputs, describe_target
from .pictures import picture
from .sections import Rows, curve_pictures, effect_pictures, fit_picture, rank_inputs
from .skill import beats_luck, out_of_bag_skill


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
    if (X_test is None) != (y_test is None) or (X_test is None and sample_weight_test is not None):
        raise ValueError("Test rows need both X_test and y_test. Pass both, or neither.")
    training, test = Rows(X, y, sample_weight, groups), Rows(X_test, y_test, sample_weight_test)
    content = _gather(model, training, test, positive)
    page = _template().render(content, title=title, version=__version__)
    with atomic_write(Path(path)) as file:
        file.write(page.encode(errors="replace"))
    return Path(path)


def _gather(model: Any, training: Rows, test: Rows, positive: Any) -> dict[str, Any]:
    """All that the template shows."""
    state = fitted_state(model)
    data, resampling = recall_training(model, *training)
    if reused := test.X is not None and fitted_state(model).recognises(test.X):
        test = Rows(None, None, None)
    results = summary(model, test.X, test.y, sample_weight=test.weights, positive=positive)
    if state.task.classes and len(state.task.classes[0]) == 2:
        positive = results.positive

    weights, importance, identifier, oob_skill = data.weights, None, None, None
    if results.oob:
        weights = recall_weights(model, data, resampling)
        options = {"sample_weight": training.weights, "groups": training.groups}
        importance = oob_importance(model, training.X, training.y, **options)
        identifier = find_repeated_identifier(model, training.X, training.y, training.weights)
        if identifier:
            new = replace(identifier.new, positive=results.oob.positive)
            identifier = replace(identifier, new=new)
        groups = resampling.group_of_row
        oob_skill = out_of_bag_skill(results.oob, importance, data.target, weights, groups)
    test_skill = _test_skill(results, test)
    skill = oob_skill if results.oob else test_skill

    ranking, bars = (
        (np.empty(0, np.intp), None) if skill is False else rank_inputs(model, importance)
    )
    labels = state.schema.labels
    # An untested ranking earns charts only if the test rows show that there is something to chart.
    charted = ranking.tolist() if importance or skill else []
    charted = [j for j in charted if not identifier or labels[j] != identifier.column]
    judged = test if results.test else training
    return {
        "summary": results,
        "reused": reused,
        "identifier": identifier,
        "oob_skill": oob_skill,
        "test_skill": test_skill,
        "oob_weighted": weights is not None and np.ptp(weights) > 0,
        "test_weighted": test.weights is not None,
        "n_targets": state.task.n_columns,
        "members": name_of_members(model),
        "shares": class_shares(results.test or results.oob),
        "fit": fit_picture(model, results, judged),
        "curves": curve_pictures(model, results, judged, positive),
        "importance": bars,
        "leaders": [labels[j] for j in ranking],
        "effects": effect_pictures(model, training._replace(weights=weights), charted, positive),
        "outcomes": describe_target(data),
        "inputs": describe_inputs(data, ranking),
        **_model_size(model, results),
    }


def _test_skill(results: Summary, test: Rows) -> bool | None:
    if results.test is None:
        return None
    target = (read_classes if results.task == "classification" else read_numbers)(test.y).values
    weights = check_weights(test.weights, len(target))
    return beats_luck(results.test, target, weights, out_of_bag=False)


def _model_size(model: Any, results: Summary) -> dict[str, Any]:
    """Whether an ensemble has enough members; or a tree's diagram, and how it was pruned."""
    if results.tree:
        size = natural_size(min(results.tree.leaves, MAX_LEAVES), min(model.get_depth(), MAX_DEPTH))
        return {
            "diagram": picture(plot.tree, model, size=size),
            "curve": picture(plot.pruning, model),
            "pruned": fitted_state(model).members.pruning_path is not None,
        }
    if results.oob:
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
