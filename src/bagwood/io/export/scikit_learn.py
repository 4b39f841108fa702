"""``to_sklearn``."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.tree._tree import NODE_DTYPE, Tree

from ..._wording import format_list
from ...bagging.aggregators import Mean, Vote
from ...data import Schema
from ...data.doubts import warn
from ...data.sparse import densify
from ...estimators.nodes import TreeView
from ...fitting import Fitted, fitted_state
from ...trees import Forest, Nodes, combines_inputs
from . import single_precision
from .parts import SINGLE_TREES, Part, as_votes, parts_of
from .single_precision import KnownValues, cell_of

# The options that mean the same in both libraries, and that no prediction depends on.
_SHARED_OPTIONS = (
    "criterion",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
)
_NODES_JUDGED = 2**17  # Enough to tell what rounding does to a forest.
_SHARE_WARNED_OF, _SHARE_REFUSED = 0.001, 0.01
_REFIT = "Fit again on X.astype('float32'), after subtracting any large offset"


def to_sklearn(model: Any, X: Any = None) -> Any:
    """A fitted forest, tree or bag of trees as scikit-learn's own forest or tree.

    The result takes the same table and has the same trees, for tools that know only scikit-learn's
    classes, such as shap, skl2onnx and treelite. What those classes cannot hold is refused:
    categories, dates, ``n_combined``, and aggregators other than the mean and the vote.

    scikit-learn rounds its inputs to float32. The thresholds are moved to make up for that, but
    two values with one float32 cannot go different ways. A model that seems to need that is
    refused, or warned of if few rows are affected.

    Parameters
    ----------
    model : estimator
    X : table, optional
        Rows that must be predicted exactly as before, such as the training table. Their values
        settle the side of each threshold that they lie on, and every one is checked.

    Returns
    -------
    estimator
        scikit-learn's ``RandomForest*``, ``ExtraTrees*``, ``DecisionTree*`` or ``ExtraTree*``.

    Examples
    --------
    >>> import bagwood as bw
    >>> forest = bw.RandomForestRegressor(random_state=0).fit([[0.1], [0.3]] * 10, [10, 30] * 10)
    >>> theirs = bw.to_sklearn(forest)
    >>> type(theirs).__module__, theirs.predict([[0.2], [0.21]])
    ('sklearn.ensemble._forest', array([10., 30.]))
    """
    parts, state = parts_of(model), fitted_state(model)
    _refuse_what_has_no_form(state, parts)
    options = model if isinstance(model, SINGLE_TREES) else model.estimator_
    random_cuts = options.splitter == "random"
    matrix = None if X is None else _read(X, state.schema)
    if matrix is None:
        _judge_rounding(state.schema, parts)
    known = None if matrix is None else KnownValues(matrix)

    role = "Classifier" if state.task.classes else "Regressor"
    shared = {name: getattr(options, name) for name in _SHARED_OPTIONS}
    shared["max_features"] = parts[0].state.max_features
    template = getattr(sklearn.tree, ("ExtraTree" if random_cuts else "DecisionTree") + role)(
        **shared
    )
    trees = []
    for part in parts:
        for b in range(len(part.state.members)):
            one = part._replace(state=replace(part.state, members=part.state.members[b : b + 1]))
            tree = _describe(clone(template), state)
            tree.tree_ = _as_tree(one, state, random_cuts, known)
            tree.max_features_ = shared["max_features"]
            if matrix is not None:
                _check_rows(tree.tree_, one, matrix, state.schema)
            trees.append(tree)
    if options is model:
        return _name(trees[0], state)
    kind = getattr(sklearn.ensemble, ("ExtraTrees" if random_cuts else "RandomForest") + role)
    forest = kind(len(trees), bootstrap=model.bootstrap, **shared)
    forest.estimator_, forest.estimators_ = template, trees
    return _name(_describe(forest, state), state)


def _refuse_what_has_no_form(state: Fitted, parts: list[Part]) -> None:
    others = {
        int(part.features[j]): repr(state.schema.labels[part.features[j]])
        for part in parts
        for j, kind in enumerate(part.state.schema.kinds)
        if kind not in ("number", "boolean") or j in part.state.schema.rescalings
    }
    if others:
        raise ValueError(
            "scikit-learn's trees read only plain numbers, and this model reads categories, times "
            f"or numbers of over 15 digits: {format_list([*others.values()], 5)}. Fit on numbers "
            "(categories through OrdinalEncoder or pd.get_dummies, times as days since a recent "
            "date), or use bw.to_onnx or bw.shap_values, which take categories and times."
        )
    if any(combines_inputs(part.state.forest) for part in parts):
        raise ValueError(
            "scikit-learn's trees cannot split on combinations of inputs. Fit with n_combined=1, "
            "or use bw.to_onnx."
        )
    if type(state.aggregator) not in (Mean, Vote):
        raise ValueError(
            "scikit-learn's forests only take the mean of their trees. Fit with aggregate='mean', "
            "or use bw.to_onnx, which has the median and the trimmed mean of numbers."
        )


def _read(X: Any, schema: Schema) -> NDArray[Any]:
    matrix = densify(Schema(schema.names, schema.kinds).encode(X))
    if not len(matrix):
        raise ValueError("X has no rows. Check the filter or selection that made it.")
    if np.isinf(cell_of(matrix)).any():
        raise ValueError("scikit-learn takes no value beyond 3.4e38, and X holds one. Clip them.")
    return matrix


def _judge_rounding(schema: Schema, parts: list[Part]) -> None:
    """Without rows to check, go by what the thresholds of the first trees tell of the data."""
    shares, on_grid, n_nodes, n_parts = np.zeros(len(schema.kinds)), set[int](), 0, 0
    for part in parts:
        forest: Forest = part.state.forest
        nodes = Nodes(forest[: 1 + _NODES_JUDGED * len(forest) // forest.n_nodes])
        np.add.at(shares, part.features, single_precision.shares_astray(nodes))
        on_grid.update(part.features[single_precision.features_on_a_grid(nodes)])
        n_nodes, n_parts = n_nodes + len(nodes), n_parts + 1
        if n_nodes > _NODES_JUDGED:
            break
    share, check = shares.sum() / n_parts, "to_sklearn(model, X), which checks every row of X"
    too_close = (
        f"scikit-learn rounds inputs to float32, which seems too coarse for column "
        f"{schema.labels[shares.argmax()]!r}: about {share:.1%} of rows would reach another leaf "
        f"of each tree. {_REFIT}. Or call {check}."
    )
    if share > _SHARE_REFUSED:
        raise ValueError(too_close)
    if share > _SHARE_WARNED_OF:
        warn(too_close)
    elif on_grid:
        warn(
            f"Values of column {schema.labels[min(on_grid)]!r} seem to lie on thresholds, as "
            "scaled whole numbers do, and scikit-learn's rounding to float32 may take them across. "
            f"Call {check} and keeps its values on their sides."
        )


def _as_tree(one: Part, state: Fitted, random_cuts: bool, known: KnownValues | None) -> Tree:
    view = TreeView.of(one.state)
    nodes, splits = np.zeros(view.node_count, NODE_DTYPE), view.children_left >= 0
    nodes["left_child"], nodes["right_child"] = view.children_left, view.children_right
    for field in NODE_DTYPE.names[2:]:
        nodes[field] = getattr(view, field)
    features, thresholds = one.features[view.feature[splits]], view.threshold[splits]
    witnesses = single_precision.likely_witnesses(thresholds, random_cuts)
    if known is not None:
        witnesses = known.witnesses(features, thresholds, witnesses)
    nodes["feature"][splits] = features
    nodes["threshold"][splits] = single_precision.at_cell_edges(thresholds, witnesses)

    values, n_classes = view.value.copy(), view.n_classes
    if type(state.aggregator) is Vote:
        values[~splits] = as_votes(values[~splits])
    if len(one.outputs) < state.task.n_outputs:
        n_classes, given = np.array([state.task.n_outputs]), values
        values = np.zeros((len(nodes), 1, state.task.n_outputs))
        values[..., one.outputs] = given
    tree = Tree(len(state.schema.kinds), n_classes.astype(np.intp), view.n_outputs)
    tree.__setstate__(
        {"max_depth": view.max_depth, "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    return tree


def _check_rows(tree: Tree, one: Part, matrix: NDArray[Any], schema: Schema) -> None:
    """Refuse a tree in which a row does not reach the leaf that it did."""
    whole = np.array_equal(one.features, np.arange(matrix.shape[1]))
    ours = one.state.forest.apply(matrix if whole else matrix.take(one.features, axis=1))[0]
    for row in np.flatnonzero(ours != tree.apply(cell_of(matrix))):
        path = tree.decision_path(cell_of(matrix[[row]])).indices
        fork = np.intersect1d(path, Nodes(one.state.forest).paths_to(ours[[row], None]).indices)[-1]
        j = tree.feature[fork]
        raise ValueError(
            f"scikit-learn rounds inputs to float32, which cannot tell {float(matrix[row, j])!r} "
            f"in column {schema.labels[j]!r} from a value across a threshold. {_REFIT}, or use "
            "bw.to_onnx."
        )


def _describe(estimator: Any, state: Fitted) -> Any:
    """Set the fitted attributes that forests and trees share. A forest's trees know no labels."""
    estimator.n_features_in_, estimator.n_outputs_ = len(state.schema.kinds), state.task.n_columns
    if counts := [len(each) for each in state.task.classes]:
        estimator.n_classes_ = _per_output(counts)
        estimator.classes_ = _per_output([np.arange(float(count)) for count in counts])
    return estimator


def _name(estimator: Any, state: Fitted) -> Any:
    """Give the outermost estimator the names of the inputs and the labels of the classes."""
    if state.schema.names is not None:
        estimator.feature_names_in_ = np.array(state.schema.names, object)
    if state.task.classes:
        estimator.classes_ = _per_output([each.copy() for each in state.task.classes])
    return estimator


def _per_output(items: list[Any]) -> Any:
    return items[0] if len(items) == 1 else items
