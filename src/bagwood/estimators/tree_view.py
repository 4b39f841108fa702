"""One tree as scikit-learn's ``tree_`` shows it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import Schema, no_input_warnings
from ..fitting import Fitted
from ..trees import Nodes, impurity_decrease, node_statistics
from .dependence import recursive_dependence
from .nodes import Floats, Integers, node_impurity, numeric_thresholds

_UNDEFINED = -2  # scikit-learn's feature and threshold of a leaf.


@dataclass(frozen=True, eq=False, repr=False)
class TreeView:
    """One tree with the arrays and methods of scikit-learn's ``tree_``. It cannot be changed.

    Thresholds of dates are in seconds since 1970. A split on a category or on a combination of
    inputs has none, and shows NaN. A node's children are neighbours, and come after it.
    """

    node_count: int
    capacity: int
    n_leaves: int
    max_depth: int
    n_features: int
    n_outputs: int
    n_classes: Integers
    max_n_classes: int
    children_left: Integers
    children_right: Integers
    feature: Integers
    threshold: Floats
    missing_go_to_left: NDArray[np.uint8]
    impurity: Floats
    n_node_samples: Integers
    weighted_n_node_samples: Floats
    _nodes: Nodes
    _schema: Schema

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if isinstance(array, np.ndarray):  # A change could not reach the model.
                array.flags.writeable = False

    @classmethod
    def of(cls, state: Fitted) -> TreeView:
        """The view of a single tree."""
        nodes, schema = Nodes(state.forest), state.schema
        statistics, features = nodes.statistics, nodes.feature
        n_classes = np.array(
            [len(each) for each in state.task.classes] or [1] * state.task.n_outputs
        )
        threshold = numeric_thresholds(nodes, schema)
        for j, rescaling in schema.rescalings.items():
            threshold[features == j] = rescaling.origin + rescaling.offsets(
                threshold[features == j]
            )
        return cls(
            node_count=len(features),
            capacity=len(features),
            n_leaves=nodes.forest.n_leaves,
            max_depth=int(statistics.depth.max()),
            n_features=nodes.forest.n_features,
            n_outputs=len(n_classes),
            n_classes=n_classes,
            max_n_classes=int(n_classes.max()),
            children_left=nodes.left,
            children_right=nodes.right,
            feature=np.where(nodes.is_leaf, _UNDEFINED, features),
            threshold=np.where(nodes.is_leaf, _UNDEFINED, threshold),
            missing_go_to_left=nodes.missing_left.astype(np.uint8),
            impurity=node_impurity(state, nodes),
            n_node_samples=statistics.rows,
            weighted_n_node_samples=statistics.weight,
            _nodes=Nodes(state.forest),  # Afresh, so that the arrays not shown are let go.
            _schema=schema,
        )

    @cached_property
    def value(self) -> Floats:
        """Nodes by outputs by classes. It is made when first read, since it can dwarf the tree."""
        value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        exists = np.arange(self.max_n_classes) < self.n_classes[:, None]
        value[:, exists] = node_statistics(self._nodes.forest).value
        value.flags.writeable = False
        return value

    @no_input_warnings()  # Programs hand a tree_ bare arrays, as scikit-learn's takes no others.
    def apply(self, X: Any) -> NDArray[np.intp]:
        """The number of the leaf that each row reaches."""
        return np.asarray(self._nodes.forest.apply(self._schema.encode(X))[0])

    def predict(self, X: Any) -> Floats:
        """The `value` of each row's leaf: rows by classes, or by outputs and then classes."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of the nodes that each row passes."""
        return self._nodes.paths_to(self.apply(X)[:, None])

    def compute_node_depths(self) -> Integers:
        """Each node's depth, which is 1 at the root."""
        return self._nodes.statistics.depth + 1

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """Each input's fall in impurity: its share of all, or else for a unit of weight."""
        gains = impurity_decrease(self._nodes.forest)
        if normalize:
            return np.asarray(gains / (gains.sum() or 1))
        unit = self.impurity[0] / (self._nodes.statistics.impurity[0] or 1)
        return np.asarray(gains * unit / self.weighted_n_node_samples[0])

    def compute_partial_dependence(self, X: Any, target_features: Any, out: Floats) -> None:
        """Add to `out` the first output's mean where these inputs take the values in X's rows."""
        out += recursive_dependence(self._nodes.forest, self._schema, X, target_features)[0]
