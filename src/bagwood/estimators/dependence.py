"""scikit-learn's ``partial_dependence(method="recursion")``, for trees and forests."""

from __future__ import annotations

import sys
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..bagging.aggregators import Mean
from ..data import Schema
from ..data.tables import from_array
from ..fitting import fitted_state
from ..trees import Forest, combines_inputs
from ..trees.explaining.dependence import expected_outputs

_ONLY_BRUTE = "method='recursion' cannot follow {}. Pass method='brute'."


def recursive_dependence(
    forest: Forest, schema: Schema, grid: Any, features: Any
) -> NDArray[np.float64]:
    """Outputs by points: the mean prediction for the training rows, with these inputs fixed."""
    if combines_inputs(forest):
        raise ValueError(_ONLY_BRUTE.format("splits on combinations of inputs"))
    table = np.full((len(grid), forest.n_features), None, object)
    table[:, features] = grid
    matrix = schema.encode(from_array(table, schema.names))
    known = np.isin(np.arange(forest.n_features), features)
    return expected_outputs(forest, matrix, known).T


class RecursiveDependence:
    """A regressor whose trees ``partial_dependence`` may walk."""

    def _compute_partial_dependence_recursion(self, grid: Any, features: Any) -> Any:
        state = fitted_state(self)
        if type(state.aggregator) is not Mean:
            raise ValueError(_ONLY_BRUTE.format("any aggregate but the mean"))
        return recursive_dependence(state.forest, state.schema, grid, features)


class RecursionOnRequest(RecursiveDependence):
    """The same, but ``method="auto"`` stays with brute force, which is right for every forest.

    scikit-learn offers just that choice only to a booster with an ``init``, so this passes for
    one. Passing for its forest would also let converters misread splits on categories.
    """

    init: ClassVar[str] = "zero"

    def __sklearn_tags__(self) -> Any:
        # partial_dependence has loaded the boosters, and reads the tags first. To import them
        # here would slow every program's start.
        if boosters := sys.modules.get("sklearn.ensemble._gb"):
            boosters.BaseGradientBoosting.register(RecursionOnRequest)
        return super().__sklearn_tags__()  # type: ignore[misc]
