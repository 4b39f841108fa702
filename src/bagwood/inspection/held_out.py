"""Predicting test rows, whose classes need not be the model's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._wording import format_list
from ..data import check_weights
from ..fitting import fitted_state
from ..tasks import Task
from ..tasks.task import Floats


class Predicted(NamedTuple):
    """A model's outputs for test rows. The task has the model's classes and then any others."""

    task: Task
    target: NDArray[Any]
    outputs: Floats
    weights: Floats | None


def predict_test_rows(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Predicted:
    """Predict, and read the truth. A class that the model never saw gets probability 0."""
    state = fitted_state(model)
    outputs = state.outputs(X, getattr(model, "n_jobs", None))
    if not len(outputs):
        raise ValueError("The test set has no rows. Check the filter or selection that made it.")
    task, target = state.task.read_more(y, len(outputs))
    for codes, labels, known in zip(target.T, task.classes, state.task.classes, strict=False):
        if codes.min() >= len(known) or len(labels) - len(known) > max(len(known), 100):
            both = labels[np.unique(codes)], known
            theirs, ours = (format_list([*map(repr, each.tolist())], 4) for each in both)
            raise ValueError(
                f"The test rows' classes ({theirs}) are not the model's ({ours}). Pass the same "
                "target, spelt as at fit."
            )
    if task.n_outputs > state.task.n_outputs:
        sizes, known_sizes = ([*map(len, each.classes)] for each in (task, state.task))
        gaps = np.repeat(np.cumsum(known_sizes), np.subtract(sizes, known_sizes))
        outputs = np.insert(outputs, gaps, 0, axis=1)
    return Predicted(task, target, outputs, check_weights(sample_weight, len(outputs)))
