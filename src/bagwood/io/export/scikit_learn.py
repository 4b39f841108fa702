"""``to_sklearn``."""

from __future__ import annotations

from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree
from sklearn.base import clone
from sklearn.tree._tree import NODE_DTYPE, Tree

from ..._wording import format_list
from ...bagging.aggregators import Mean, Vote
from ...estimators.auto_forests import AutoForestModel
from ...estimators.tree_view import TreeView
from ...fitting import Fitted, fitted_state
from ...trees import combines_inputs
from .parts import SINGLE_TREES, Part, as_votes, parts_of, single_trees
from .rounding import Rounding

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


def to_sklearn(model: Any, X: Any = None) -> Any:
    """A fitted forest, tree or bag of trees as scikit-learn's own forest or tree.

    The result takes the same table and has the same trees, for tools that know only scikit-learn's
    classes, such as shap, skl2onnx and treelite. What those classes cannot hold is refused:
    categories, dates, ``n_combined``, and aggregators other than the mean and the vote.

    scikit-learn rounds its inputs to float32. The thresholds are moved to make up for that, but
    two values with one float32 cannot go different ways. Where trees need that, an `InputWarning`
    says so; if it takes over 1% of rows to another leaf of a tree, the model is refused.

    Parameters
    ----------
    model : estimator
    X : table, optional
        Rows such as the training table. Their values settle the side of each threshold that they
        lie on, and every row is checked. Without them, both are judged from the thresholds.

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
    if isinstance(model, AutoForestModel):
        raise TypeError(
            "A blended forest has no form in scikit-learn, whose forests only average trees: it "
            "weighs forests, an additive model and boosted trees. Use bw.to_onnx to predict "
            "elsewhere, and bw.shap_values to explain it."
        )
    parts, state = parts_of(model), fitted_state(model)
    _refuse_what_has_no_form(state, parts)
    options = model if isinstance(model, SINGLE_TREES) else model.estimator_
    random_cuts = options.splitter == "random"
    rounding = Rounding(state.schema, parts, X, random_cuts)

    role = "Classifier" if state.task.classes else "Regressor"
    shared = {name: getattr(options, name) for name in _SHARED_OPTIONS}
    shared["max_features"] = parts[0].state.max_features
    template = getattr(sklearn.tree, ("ExtraTree" if random_cuts else "DecisionTree") + role)(
        **shared
    )
    trees = []
    for one in single_trees(parts):
        tree = _describe(clone(template), state)
        tree.tree_ = _as_tree(one, state, rounding)
        tree.max_features_ = shared["max_features"]
        trees.append(tree)
    rounding.check([tree.tree_ for tree in trees])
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


def _as_tree(one: Part, state: Fitted, rounding: Rounding) -> Tree:
    view = TreeView.of(one.state)
    nodes, splits = np.zeros(view.node_count, NODE_DTYPE), view.children_left >= 0
    nodes["left_child"], nodes["right_child"] = view.children_left, view.children_right
    for field in NODE_DTYPE.names[2:]:
        nodes[field] = getattr(view, field)
    features, thresholds = one.features[view.feature[splits]], view.threshold[splits]
    nodes["feature"][splits] = features
    nodes["threshold"][splits] = rounding.move(features, thresholds)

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
