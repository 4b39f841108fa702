"""Scoring a fitted model on test rows, whose classes need not be the model's."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._wording import format_list
from ..data import check_weights, read_classes, read_numbers
from ..estimators.base import split_outputs
from ..estimators.fitted import fitted_state
from ..tasks.scores import Scores, class_scores, label_scores, regression_scores


def score_held_out(
    model: Any, X: Any, y: Any, sample_weight: Any = None
) -> tuple[Scores, tuple[Any, ...]]:
    """The scores, and the classes that the model never saw. They follow its own in the matrix."""
    state = fitted_state(model)
    outputs = model._outputs(X)
    n_rows = len(outputs)
    if not n_rows:
        raise ValueError("The test set has no rows. Check the filter or selection that made it.")
    values, classes = (read_classes if state.classes else read_numbers)(y, n_rows)
    weights = check_weights(sample_weight, n_rows)
    if values.shape[1] != state.n_outputs:
        raise ValueError(
            f"y has {values.shape[1]} column(s), but the model was fitted on {state.n_outputs}."
        )
    if not classes:
        return regression_scores(values, outputs, weights), ()
    codes, unseen = zip(*map(_renumber, values.T, classes, state.classes), strict=True)
    if len(classes) == 1:
        shares = np.pad(outputs, ((0, 0), (0, len(unseen[0])))) if unseen[0] else outputs
        return class_scores(codes[0], shares, weights), unseen[0]
    predicted = [shares.argmax(axis=1) for shares in split_outputs(outputs, state.classes)]
    return label_scores(np.array(codes).T, np.array(predicted, float).T, weights), ()


def _renumber(
    codes: NDArray[Any], given: NDArray[Any], known: NDArray[Any]
) -> tuple[NDArray[Any], tuple[Any, ...]]:
    """Positions in `given` as positions in `known`, followed by the labels that it lacks."""
    position = {label: i for i, label in enumerate(known.tolist())}
    unseen = tuple(label for label in given.tolist() if label not in position)
    if len(unseen) == len(given) or len(unseen) > max(len(known), 100):
        theirs, ours = (format_list([*map(repr, each.tolist())], 4) for each in (given, known))
        raise ValueError(
            f"The test rows' classes ({theirs}) are not the model's ({ours}). Pass the same "
            "target, spelt as at fit."
        )
    position |= {label: len(known) + i for i, label in enumerate(unseen)}
    return np.array([position[label] for label in given.tolist()])[codes], unseen
