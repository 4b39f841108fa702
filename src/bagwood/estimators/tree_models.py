"""What forests and single trees share: the options of growth, and reading fitted trees."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..fitting import fitted_state
from ..trees import Growth, Nodes, impurity_shares
from . import nodes
from .base import Floats

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False, kw_only=True)
class TreeModel:
    """The parameters and attributes of a model whose members are bagwood's own trees."""

    criterion: str = "squared_error"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: Any = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None

    @property
    def feature_importances_(self) -> Floats:
        """Each input's share of the fall in impurity, averaged over the trees.

        It favours inputs with many distinct values; ``bw.oob_importance`` does not.
        """
        return impurity_shares(fitted_state(self).forest)

    @property
    def is_categorical_(self) -> NDArray[np.bool_] | None:
        """Which inputs are categories; None if none is."""
        mask = np.array([kind == "category" for kind in fitted_state(self).schema.kinds])
        return mask if mask.any() else None

    def trees_to_frame(self) -> pd.DataFrame:
        """All nodes as a pandas frame, in the terms of the training table.

        Returns
        -------
        DataFrame
            ``tree``, ``node``, ``depth``; the children ``left`` and ``right`` (-1 in a leaf); the
            split's ``feature``, the ``threshold`` up to which rows go left or the ``levels_left``
            and ``levels_right``, and ``missing_left``; the distinct training ``rows``, their
            ``weight`` and ``impurity``; and the ``prediction``. Then the share of each class as
            ``value_<class>`` or, for several targets, the mean of each as ``value_<number>``.
        """
        return nodes.to_frame(fitted_state(self))

    def _growth(self, **others: Any) -> Growth:
        options = {field.name: getattr(self, field.name) for field in fields(TreeModel)}
        return Growth(random_cuts=self.splitter == "random", **options, **others)  # type: ignore[attr-defined]

    def _leaves(self, X: Any) -> NDArray[np.intp]:
        state = fitted_state(self)
        return state.forest.apply(state.schema.encode(X), getattr(self, "n_jobs", None)).T

    def _paths(self, X: Any) -> tuple[Any, NDArray[np.intp]]:
        decoded = Nodes(fitted_state(self).forest)
        return decoded.paths_to(self._leaves(X)), np.append(decoded.roots, len(decoded))
