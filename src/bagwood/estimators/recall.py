"""Getting a model's training data back from the user, as the model does not keep it."""

from __future__ import annotations

from typing import Any

from ..bagging import Resampling
from .fitted import fitted_state
from .training import TrainingData


def recall_training(
    model: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> tuple[TrainingData, Resampling]:
    """Check that these are a model's training data; return them encoded, with the model's draws.

    Weights and groups are needed only for a model that was stored without them.

    Examples
    --------
    >>> import bagwood as bw
    >>> X, y = [[0], [1], [2]], [0, 1, 2]
    >>> data, resampling = recall_training(bw.RandomForestRegressor(5).fit(X, y), X, y)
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
    data = model._read(X, y, sample_weight, groups, state)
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
    resampling, rebuilt = data.resample(
        state.sampler, facts.m, facts.seed, model._class_weight(), like=facts
    )
    if rebuilt.weighting != facts.weighting:
        raise ValueError("Pass the same sample_weight and groups that the model was fitted with.")
    return data, resampling
