"""Reading what ``fit`` was given, and getting it back later, as the model does not keep it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import narwhals.dependencies as libraries
import numpy as np

from ..bagging import Resampling
from ..data import Fingerprint, Schema, check_weights, duplicate_share, encode_groups
from ..data.targets import is_survival
from ..tasks import Task, TrainingData
from ..tasks.class_weights import weigh_classes
from ..tasks.task import Floats
from .draws import plan_draws
from .fitted import fitted_state
from .recipe import Recipe


def read_training(
    recipe: Recipe,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    schema: Schema | None = None,
    task: Task | None = None,
) -> TrainingData:
    """Check and encode the data: afresh, or by the `schema` and `task` of an earlier reading."""
    schema, table, hashes = recipe.members.kind.read(X, schema, recipe.categorical_features)
    n_rows = len(hashes)
    found, target = recipe.task.read(y, n_rows) if task is None else task.read_more(y, n_rows)
    for labels, known in zip(found.classes, (task or found).classes, strict=True):
        if len(labels) > len(known):
            raise ValueError(
                f"y holds the class {labels[len(known)]!r}, which the model was not fitted on. "
                "Fit a new model (with warm_start=False) to add classes."
            )
    return TrainingData(
        schema=schema,
        X=table,
        encoded=recipe.members.kind.encodes,
        task=found,
        target=target,
        weights=check_weights(sample_weight, n_rows),
        groups=encode_groups(groups, n_rows),
        fingerprint=Fingerprint.of(hashes, target),
        duplicate_share=duplicate_share(hashes),
        target_name=_name_of(y),
    )


def reread_training(
    model: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> tuple[TrainingData, Resampling]:
    """Check that these are a model's training data; return them encoded, with the model's draws.

    Weights and groups are needed only for a model that was stored without them.

    Examples
    --------
    >>> import bagwood as bw
    >>> X, y = [[0], [1], [2]], [0, 1, 2]
    >>> data, resampling = reread_training(bw.RandomForestRegressor(5).fit(X, y), X, y)
    >>> data.n_rows, resampling.m
    (3, 3)
    """
    state = fitted_state(model)
    facts = state.training
    if facts.n_partitions:
        raise ValueError(
            "The model was fitted on partitions, so its out-of-bag rows are not known. Use "
            "bw.shap_values, or scikit-learn's permutation_importance on test rows."
        )
    if not facts.repeatable:
        raise ValueError(
            "The model was warm-started on other data or with other sampling, so it has no one "
            "set of training rows. Fit it afresh."
        )
    recipe = replace(model.recipe(), sampler=state.sampler, max_samples=facts.m)
    data = read_training(recipe, X, y, sample_weight, groups, schema=state.schema, task=state.task)
    found, expected = data.fingerprint, facts.fingerprint
    if found != expected:
        cause = "X differs" if found.inputs != expected.inputs else "y differs"
        if found.n_rows != expected.n_rows:
            cause = f"it had {expected.n_rows:,} rows, not {found.n_rows:,}"
        raise ValueError(
            f"This is not the data that the model was fitted on: {cause}. Pass the training "
            "rows, in the same order."
        )
    if state.resampling is not None:
        return data, state.resampling
    resampling, rebuilt = plan_draws(recipe, data, facts.seed, like=facts)
    if rebuilt.draws_checksum != facts.draws_checksum:
        raise ValueError("Pass the same sample_weight and groups that the model was fitted with.")
    return data, resampling


def reread_weights(model: Any, data: TrainingData, resampling: Resampling) -> Floats:
    """The `sample_weight` of reread training data, without any class weights."""
    if data.weights is not None:
        return data.weights
    if resampling.weights is not None:
        by_class = weigh_classes(model.recipe().class_weight, data.task, data.target, None)
        if by_class is None:
            return resampling.weights
        if not np.array_equal(by_class, resampling.weights):
            raise ValueError(
                "The model keeps its sample_weight only mixed with its class weights. Pass the "
                "same sample_weight that it was fitted with."
            )
    return np.ones(data.n_rows)


def _name_of(y: Any) -> str | None:
    """The name of a series, or of a frame's only column, or of a survival target's times."""
    if is_survival(y):
        return next(str(name) for name in y.dtype.names if y.dtype[name].kind != "b")
    if libraries.is_into_dataframe(y):
        names = getattr(y, "column_names", y.columns)
        return str(names[0]) if len(names) == 1 else None
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else None
