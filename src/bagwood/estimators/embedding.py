"""Rows as the leaves that they reach in totally random trees."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.preprocessing import OneHotEncoder

from ..fitting import Recipe, fitted_state
from ..members import TreeRecipe
from ..tasks import NoTarget, Task, TrainingData
from ..trees import Growth, Nodes
from . import parameters
from .base import Model
from .ensemble import Resampled
from .forests import ManyTrees

_OWN_NOISE = 10.0  # In standard deviations of the noise that all trees share.


class _RandomTreeRecipe(TreeRecipe):
    """Levels are ordered by the target, so with categories each tree needs noise of its own."""

    def _growth_on(self, data: TrainingData) -> Growth:
        growth = super()._growth_on(data)
        if not data.schema.n_levels.any():
            return growth
        decrease = growth.min_impurity_decrease * (1 + _OWN_NOISE**2)
        return replace(growth, output_noise=_OWN_NOISE, min_impurity_decrease=decrease)


@dataclass(eq=False, repr=False)
class RandomTreesEmbedding(TransformerMixin, ManyTrees, Resampled, Model):  # type: ignore[misc]
    """Turns a table as it is into many indicators: one for each leaf of totally random trees.

    Rows that are alike share many leaves, so a linear model on the result can fit curves and
    interactions. No target is used.

    Parameters
    ----------
    n_estimators : int, default 100
        The number of trees.
    max_depth : int or None, default 5
        A tree gives up to ``2**max_depth`` columns.
    sparse_output : bool, default True
        Whether ``transform`` returns a CSR matrix, or an array.
    min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_leaf_nodes, \
min_impurity_decrease, categorical_features, warm_start, n_jobs, random_state, verbose
        As for `RandomForestClassifier`. The impurity is the variance of uniform noise.

    Attributes
    ----------
    n_features_in_, feature_names_in_, schema_, feature_importances_
    estimator_, estimators_, estimators_samples_, one_hot_encoder_

    Examples
    --------
    >>> import bagwood as bw
    >>> X = [["ash", 1.5], ["oak", None], ["oak", 4.0], ["teak", 2.5]]
    >>> leaves = bw.RandomTreesEmbedding(10, max_depth=1, random_state=0).fit_transform(X)
    >>> leaves.shape, int(leaves[0].sum())
    ((4, 20), 10)
    """

    task: ClassVar[type[Task]] = NoTarget
    splitter: ClassVar[str] = "random"
    # These are no parameters here.
    criterion: ClassVar[str] = "squared_error"  # type: ignore[misc]
    max_features: ClassVar[int] = 1  # type: ignore[misc]
    ccp_alpha: ClassVar[float] = 0.0  # type: ignore[misc]
    monotonic_cst: ClassVar[None] = None  # type: ignore[misc]

    n_estimators: int = 100
    _: KW_ONLY
    max_depth: int | None = 5
    sparse_output: bool = True
    categorical_features: Any = "auto"
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    def recipe(self) -> Recipe:
        """The parameters, checked, as the parts that a fit puts together."""
        parameters.check_parameters(self, parameters.EMBEDDING)
        return Recipe(
            task=self.task,
            members=_RandomTreeRecipe(self._growth()),
            n_members=self.n_estimators,
            max_features=self.max_features,
            categorical_features=self.categorical_features,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
        )

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:  # type: ignore[override]
        """Grow the trees. y is ignored."""
        return self.fit_prepared(self.prepare(X, None, sample_weight))

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Grow the trees, and ``transform`` the same rows."""
        return self.fit(X, y, sample_weight).transform(X)

    def transform(self, X: Any) -> Any:
        """Rows by the leaves of all trees: 1 where a row reaches the leaf."""
        nodes = Nodes(fitted_state(self).forest)
        columns = (np.cumsum(nodes.is_leaf) - 1)[self.apply(X) + nodes.roots]
        n_rows, n_trees = columns.shape
        index = sparse.get_index_dtype(maxval=max(columns.size, len(nodes)))
        starts = np.arange(n_rows + 1, dtype=index) * n_trees
        as_array = get_config().get("sparse_interface") == "sparray"
        leaves = (sparse.csr_array if as_array else sparse.csr_matrix)(
            (np.ones(columns.size), columns.astype(index, order="C").ravel(), starts),
            shape=(n_rows, nodes.forest.n_leaves),
        )
        return leaves if self.sparse_output else leaves.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """``randomtreesembedding_<tree>_<node>`` for each column of ``transform``."""
        if input_features is not None:
            names = self.schema_.names
            if len(input_features) != self.n_features_in_:
                raise ValueError("input_features should have length equal to n_features_in_.")
            if names and tuple(map(str, input_features)) != names:
                raise ValueError("input_features is not equal to feature_names_in_.")
        trees = enumerate(self._leaf_numbers())
        return np.array(
            [f"randomtreesembedding_{b}_{at}" for b, each in trees for at in each], object
        )

    @property
    def predict(self) -> Any:
        """There is nothing to predict."""
        raise AttributeError("RandomTreesEmbedding predicts nothing. Use transform.")

    @property
    def one_hot_encoder_(self) -> Any:
        """An encoder that turns the result of ``apply`` into that of ``transform``."""
        leaves = self._leaf_numbers()
        encoder = OneHotEncoder(categories=leaves, sparse_output=self.sparse_output)
        return encoder.fit([[each[0] for each in leaves]])

    def _leaf_numbers(self) -> list[NDArray[np.intp]]:
        nodes = Nodes(fitted_state(self).forest)
        return [np.flatnonzero(each) for each in np.split(nodes.is_leaf, nodes.roots[1:])]
