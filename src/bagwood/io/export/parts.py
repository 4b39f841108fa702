"""Which models can be exported, and where their trees are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from ... import estimators
from ...fitting import Fitted, fitted_state

# Named one by one: another kind of forest may keep something else in its leaves.
SINGLE_TREES = estimators.DecisionTreeClassifier, estimators.DecisionTreeRegressor
_ENSEMBLES = (
    estimators.RandomForestClassifier,
    estimators.RandomForestRegressor,
    estimators.ExtraTreesClassifier,
    estimators.ExtraTreesRegressor,
    estimators.BaggingClassifier,
    estimators.BaggingRegressor,
)


class Part(NamedTuple):
    """Trees that share a schema: a whole forest, or a bagged tree that was fitted on its own."""

    state: Fitted
    features: NDArray[np.intp]  # The model's inputs that they read.
    outputs: NDArray[np.intp]  # The model's outputs that they give. A bag may lack a class.


def parts_of(model: Any) -> list[Part]:
    """All trees of a model, in their order, or a refusal."""
    if isinstance(model, Pipeline):
        raise TypeError(
            "A Pipeline cannot be exported whole. Export its last step, pipeline[-1], which takes "
            "what the other steps give."
        )
    if not isinstance(model, SINGLE_TREES + _ENSEMBLES):
        kind = type(model)
        raise TypeError(
            f"{kind.__name__} (from {kind.__module__.partition('.')[0]}) cannot be exported. Only "
            "bagwood's random forests, extra trees, single trees and bagged trees can, for classes "
            "or numbers; and its blended forests, as ONNX."
        )
    state = fitted_state(model)
    features, outputs = np.arange(len(state.schema.kinds)), np.arange(state.task.n_outputs)
    if state.members.forest is not None:
        return [Part(state, features, outputs)]
    if not all(isinstance(member.estimator, SINGLE_TREES) for member in state.members.learners):
        raise TypeError(
            f"A bag of {type(model.estimator).__name__} cannot be exported: only bagwood's own "
            "trees can. Bag its DecisionTreeClassifier or DecisionTreeRegressor, or use a forest."
        )
    return [
        Part(fitted_state(tree), read, getattr(tree, "classes_", outputs))
        for tree, read in zip(model.estimators_, model.estimators_features_, strict=True)
    ]


def single_trees(parts: Iterable[Part]) -> Iterator[Part]:
    """The same trees, each as a part of its own."""
    for part in parts:
        members = part.state.members
        for b in range(len(members)):
            yield part._replace(state=replace(part.state, members=members[b : b + 1]))


def as_votes(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """All of each row's weight on its likeliest class."""
    return np.asarray(shares.argmax(-1)[..., None] == np.arange(shares.shape[-1]), np.float64)
