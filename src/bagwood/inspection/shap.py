"""SHAP values: each prediction as a base value plus one contribution for each input."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array, issparse

from .._memory import available_memory
from .._messages import Parameter, PythonOnly, message
from .._results import Result, Table
from ..bagging import Threads, count_threads
from ..bagging.aggregators import Mean, Vote
from ..blending import Blend
from ..blending.contributions import contributions, features_read
from ..data import Schema
from ..data.sparse import as_dense, densify
from ..fitting import Fitted, fitted_state
from ..tasks import Task
from ..tasks.task import Floats
from ..trees import combines_inputs, features_split_on
from ..trees.explaining.shapley import shapley_values
from .pipelines import last_step

if TYPE_CHECKING:
    import pandas as pd


_ROWS_SHOWN = 30
_MOST_DENSE_INPUTS = 2**16  # A word counts even where it is absent, so most values are not 0.


class _Level(str):
    """A level's name. shap colours by whatever converts to a number, as the level "7" would."""

    def __float__(self) -> float:
        raise ValueError(f"{self} is a level, not a number.")


@dataclass(frozen=True, repr=False, eq=False)
class ShapValues(Result):
    """What `shap_values` found: ``base_values + values.sum(axis=1)`` is the prediction.

    Attributes
    ----------
    values : array
        Rows by inputs, and then by classes, or by targets if there are several. For a sparse
        matrix of over 65,536 columns it is a ``coo_array`` of that shape, and ``data`` is sparse.
    base_values : array
        For each row (by classes or targets), the trees' mean prediction for their own bags. A
        blend's is what it predicts when each part gives its mean.
    data : array
        The rows as numbers: a category is its level's position, and a date is in seconds.
    output_names : list of str or None
        The classes or targets along the last axis.
    schema : Schema
        The inputs' names, kinds and levels.
    """

    values: Any
    base_values: Floats
    data: Any
    output_names: list[str] | None
    schema: Schema

    @property
    def feature_names(self) -> list[str]:
        """The inputs' names."""
        return list(self.schema.labels)

    def to_explanation(self) -> Any:
        """The same as a ``shap.Explanation``, for ``shap.plots``. It needs the shap package.

        An unordered category is passed as text, so that no plot colours it from low to high.
        Of sparse values, it has only the inputs that contribute.
        """
        import shap

        if issparse(self.values):
            return self._narrowed().to_explanation()
        return shap.Explanation(
            self.values,
            self.base_values,
            self._with_levels(self.schema.levels.keys() - self.schema.ordered),
            display_data=self._with_levels(self.schema.levels) if self.schema.levels else None,
            feature_names=self.feature_names,
            output_names=self.output_names,
        )

    def to_frame(self) -> pd.DataFrame:
        """Rows by inputs. With classes or targets, ``frame[name]`` picks one of them.

        Of sparse values, it has only the inputs that contribute.
        """
        import pandas as pd

        if issparse(self.values):
            return self._narrowed().to_frame()
        if self.output_names is None:
            return pd.DataFrame(self.values, columns=self.feature_names)
        columns = pd.MultiIndex.from_product([self.output_names, self.feature_names])
        values = self.values.swapaxes(1, 2).reshape(len(self.values), len(columns))
        return pd.DataFrame(values, columns=columns)

    def blocks(self) -> Sequence[str | Table]:  # noqa: D102
        n_rows, n_features = self.data.shape
        title = f"Path-dependent SHAP values of {n_rows:,} rows and {n_features:,} inputs"
        shown = self._narrowed() if issparse(self.values) else self
        if not shown.values.size:
            return [title]
        sizes = np.abs(shown.values).reshape(*shown.data.shape, -1).mean(axis=(0, 2))
        largest = np.argsort(-sizes, kind="stable")[:_ROWS_SHOWN]
        lines = [(shown.schema.labels[j], f"{sizes[j]:.4g}") for j in largest]
        return [title, Table(["", "mean |SHAP value|"], lines)]

    def _narrowed(self) -> ShapValues:
        """Sparse values as dense ones, for the inputs that have any."""
        rows, inputs, *outputs = self.values.coords
        columns, places = np.unique(inputs, return_inverse=True)
        values = np.zeros((self.values.shape[0], len(columns), *self.values.shape[2:]))
        values[rows, places, *outputs] = self.values.data
        old, listed = self.schema, columns.tolist()
        schema = Schema(
            tuple(old.labels[j] for j in listed),
            tuple(old.kinds[j] for j in listed),
            {i: old.levels[j] for i, j in enumerate(listed) if j in old.levels},
            ordered=frozenset(i for i, j in enumerate(listed) if j in old.ordered),
        )
        return replace(self, values=values, data=as_dense(self.data[:, columns]), schema=schema)

    def _with_levels(self, columns: Collection[int]) -> NDArray[Any]:
        """The rows, with these categories' levels by name."""
        shown: NDArray[Any] = self.data.astype(object) if columns else self.data
        for j in columns:
            levels = self.schema.decode(j, self.data[:, j])
            shown[:, j] = np.fromiter(
                (_Level("missing" if level is None else level) for level in levels), object
            )
        return shown


def shap_values(model: Any, X: Any, *, n_jobs: int | None = None) -> ShapValues:
    """Split each prediction, or each class's probability, exactly among the inputs.

    These are Shapley values of the game in which an absent input follows both branches of a
    split, in proportion to their training weight: the "tree_path_dependent" kind.

    A blended forest's values are on the same scale, that of ``predict`` or ``predict_proba``, and
    add up as exactly. They are its parts' values, weighted, and rescaled through the softmax or
    the limits of the range. That, and splits on several inputs, make them approximate Shapley
    values.

    Parameters
    ----------
    model : fitted forest, blended forest, bagged trees or single tree
        A forest's aggregator must be the mean or the vote, and each split must read one input.
        Of a Pipeline that ends in one, the inputs are what its other steps put out.
    X : table
        Any rows.
    n_jobs : int, optional
        The number of threads; by default the model's. It never changes a result.

    Returns
    -------
    ShapValues

    Examples
    --------
    >>> import bagwood as bw
    >>> X = [["oak", 1], ["oak", 2], ["ash", 1], ["ash", 2]]
    >>> tree = bw.DecisionTreeRegressor().fit(X, [30, 32, 10, 12])
    >>> result = bw.shap_values(tree, [["oak", 1]])
    >>> result.base_values, result.values
    (array([21.]), array([[10., -1.]]))
    """
    model, X = last_step(model, X)
    state = fitted_state(model)
    blend = state.members if isinstance(state.members, Blend) else None
    if blend is None:
        _check_forest(model, state)
    matrix = state.schema.encode(X)
    threads = Threads(count_threads(getattr(model, "n_jobs", None) if n_jobs is None else n_jobs))
    features = np.arange(matrix.shape[1])
    if wide := issparse(X) and len(features) > _MOST_DENSE_INPUTS:
        features = features_split_on(state.forest) if blend is None else features_read(blend)
    n_copies = 8 if wide else 1 if blend is None else 3
    _check_memory(matrix.shape[0], 8 * n_copies * len(features) * state.task.n_outputs)
    if blend is not None:  # One without trees has a length of 0.
        values, base = contributions(blend, matrix, threads, features)
    else:
        votes = type(state.aggregator) is Vote
        values, base = shapley_values(state.forest, matrix, votes, threads, features)
    bases = np.tile(base, (len(values), 1))
    if (names := _output_names(state.task)) is None:
        values, bases = values[..., 0], bases[:, 0]
    if not wide:
        return ShapValues(values, bases, densify(matrix), names, state.schema)
    found = coo_array(values)
    rows, places, *outputs = found.coords
    coords = rows, features.astype(places.dtype)[places], *outputs
    spread = coo_array((found.data, coords), (*matrix.shape, *values.shape[2:]))
    return ShapValues(spread, bases, csr_array(matrix), names, state.schema)


def _check_forest(model: Any, state: Fitted) -> None:
    """Refuse members whose SHAP values are unknown, or would not add up to the prediction."""
    if (forest := state.members.forest) is None:
        raise ValueError(
            "Exact SHAP values need bagwood's own trees, each grown on all the inputs. For other "
            "bagged learners, use bw.oob_importance, or shap.Explainer(model.predict, X)."
        )
    if not state.task.aggregates:
        raise ValueError(
            message(
                "The trees' SHAP values add up to their mean, which is not what a {} forest "
                "predicts.{}",
                state.task.name,
                PythonOnly(" Use bw.oob_importance, or shap.Explainer(model.predict, X)."),
            )
        )
    if type(state.aggregator) not in (Mean, Vote):
        raise ValueError(
            message(
                "The trees' SHAP values add up to their mean, which is not what a model with {} "
                "predicts. Fit it with {aggregate='mean'}.",
                Parameter("aggregate", model.aggregate),
            )
        )
    if combines_inputs(forest):
        raise ValueError(
            "These trees split on combinations of inputs (n_combined above 1), so a split cannot "
            "be credited to one input. Fit with n_combined=1, or use bw.oob_importance."
        )


def _check_memory(n_rows: int, bytes_each: int) -> None:
    if (needed := n_rows * bytes_each) > 2**28 and needed > (free := available_memory()):
        raise MemoryError(
            f"The SHAP values of {n_rows:,} rows would take {needed / 1e9:,.1f} GB of the "
            f"{free / 1e9:,.1f} GB free. Explain fewer rows at a time."
        )


def _output_names(task: Task) -> list[str] | None:
    """The classes, or else the columns of y; None for a single column of numbers."""
    if task.n_columns == 1:
        return [str(label) for labels in task.classes for label in labels] or None
    classes = [f"y{k}={label}" for k, labels in enumerate(task.classes) for label in labels]
    return classes or [f"y{k}" for k in range(task.n_columns)]
