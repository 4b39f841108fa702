"""Looking through a scikit-learn Pipeline at the model that it ends in."""

from __future__ import annotations

import sys
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from .._wording import format_list
from ..data import Fingerprint, no_input_warnings
from ..data.doubts import warn
from ..fitting import Fitted, fitted_state

_NOT_REPEATED = (
    "y is the training target, but the pipeline's steps do not turn X into the rows that the model "
    "was fitted on. If X is the training table, give each step that draws at random a fixed seed, "
    "and fit again."
)


def last_step(
    model: Any, X: Any = None, y: Any = None, *, must_be_training: bool = False
) -> tuple[Any, Any]:
    """The model that a fitted Pipeline ends in, and X as it reaches that. Others pass through.

    The model is a copy that shows its inputs by the names that the steps give them. Given the
    training X and y, the rows are the very ones that it was fitted on.

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import OneHotEncoder
    >>> pipeline = make_pipeline(OneHotEncoder(sparse_output=False), bw.DecisionTreeRegressor())
    >>> tree, rows = last_step(pipeline.fit([["ash"], ["oak"]], [1, 2]), [["oak"]])
    >>> tree.schema_.labels, rows.tolist()
    (('x0_ash', 'x0_oak'), [[0.0, 1.0]])
    """
    if not _is_pipeline(model):
        return model, X
    *steps, final = steps_of(model)
    state = fitted_state(final)
    schema = replace(state.schema, shown_names=_output_names(steps, len(state.schema.kinds)))
    named = object.__new__(type(final))  # The copy module would pack and unpack all trees.
    vars(named).update(vars(final), fitted_=replace(state, schema=schema))
    named.steps_doubt_ = doubt_about(steps)
    if X is None:
        return named, None
    rows = X
    for step in steps:
        rows = step.transform(rows) if hasattr(step, "transform") else rows
    if y is None or not _is_training_target(state, y):
        return named, rows
    training = rows if _recognises(state, rows) else _refitted_rows(state, steps, X, y)
    if training is None:
        if must_be_training:
            raise ValueError(_NOT_REPEATED)
        warn(_NOT_REPEATED)
    elif state.oob_summary and named.steps_doubt_:
        warn(named.steps_doubt_)
    return named, rows if training is None else training


def steps_of(model: Any) -> list[Any]:
    """The estimators that a row passes, with nested pipelines opened. The last is the model."""
    if not _is_pipeline(model):
        return [model]
    used = (step for _, step in model.steps if step is not None and step != "passthrough")
    return [inner for step in used for inner in steps_of(step)]


def fit_steps(steps: list[Any], X: Any, y: Any) -> Any:
    """Fit these transformers in turn, and return what the last gives."""
    from sklearn.pipeline import make_pipeline

    return make_pipeline(*steps, "passthrough").fit_transform(X, y)


def with_last_step(pipeline: Any, model: Any) -> Any:
    """The same pipeline, changed to end in this model; the model itself, if there is none."""
    if not _is_pipeline(pipeline):
        return model
    name, last = pipeline.steps[-1]
    pipeline.steps[-1] = name, with_last_step(last, model)
    return pipeline


def doubt_about(steps: list[Any]) -> str | None:
    """Why out-of-bag results may flatter, if a step learns from y and does not cross-fit."""
    from sklearn.pipeline import make_pipeline

    parts = make_pipeline(*steps, "passthrough").get_params().values()
    names = dict.fromkeys(type(part).__name__ for part in parts if _learns_from_target(part))
    if not names:
        return None
    return (
        f"The pipeline's {format_list([*names])} saw the targets of all training rows, so "
        "out-of-bag figures may be far too good. Judge the whole pipeline on test rows."
    )


def _is_pipeline(model: Any) -> bool:
    """There is none until its module is imported, which a short run should not wait for."""
    module = sys.modules.get("sklearn.pipeline")
    return module is not None and isinstance(model, module.Pipeline)


def _learns_from_target(part: Any) -> bool:
    from sklearn.feature_selection import SelectorMixin, VarianceThreshold
    from sklearn.preprocessing import TargetEncoder

    if isinstance(part, SelectorMixin):  # Their tags do not all tell.
        return not isinstance(part, VarianceThreshold)
    if not (isinstance(part, BaseEstimator) and hasattr(part, "transform")):
        return False
    return get_tags(part).target_tags.required and not isinstance(part, TargetEncoder)


def _output_names(steps: list[Any], width: int) -> tuple[str, ...] | None:
    names = None
    for step in steps:
        try:
            names = step.get_feature_names_out(names)
        except (AttributeError, ValueError):  # A later step may still know names of its own.
            names = None
    return tuple(map(str, names)) if names is not None and len(set(names)) == width else None


def _is_training_target(state: Fitted, y: Any) -> bool:
    known = state.training.fingerprint
    if len(y) != known.n_rows:
        return False
    target = state.task.read_more(y, known.n_rows)[1]
    return Fingerprint.of(np.empty(0, np.uint64), target).targets == known.targets


def _refitted_rows(state: Fitted, steps: list[Any], X: Any, y: Any) -> Any:
    """The training rows, or None. ``transform`` gives others: in the last bits, or by folds."""
    with warnings.catch_warnings(action="ignore"):  # The fit has given these already.
        rows = fit_steps(clone(steps), X, y)
    return rows if _recognises(state, rows) else None


@no_input_warnings()
def _recognises(state: Fitted, rows: Any) -> bool:
    return state.recognises(rows)
