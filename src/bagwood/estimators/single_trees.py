"""One tree, with exact splits, that can be pruned and read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import sklearn.tree
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import UNUSED

from ..bagging import aggregators
from ..data import is_dask
from ..fitting import Fitted, Recipe, fitted_state
from ..members import SingleTreeRecipe
from ..members.base import count_features
from ..members.pruning import PruningPath, trace
from ..members.single_tree import pruning_loss
from .base import Classifier, Model, Regressor
from .dependence import RecursiveDependence
from .nodes import as_rules
from .parameters import check_parameters
from .read_only import ReadOnlyList
from .tree_models import TreeModel
from .tree_view import TreeView

# Made on first use, and gone with the state that they show. Here they stay out of pickles.
_views: WeakKeyDictionary[Fitted, TreeView] = WeakKeyDictionary()
_single_trees: WeakKeyDictionary[Fitted, list[Any]] = WeakKeyDictionary()


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTree(TreeModel, Model):
    """A forest of one tree on all rows. ``check_input`` is accepted, as in scikit-learn."""

    __metadata_request__fit = {"check_input": UNUSED}  # noqa: RUF012
    __metadata_request__predict = {"check_input": UNUSED}  # noqa: RUF012

    splitter: str = "best"
    prune: str | None = None
    categorical_features: Any = "auto"
    random_state: Any = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        check_input: bool = True,
    ) -> Self:
        """Grow the tree. With ``prune="cv"``, no group is divided between folds."""
        if is_dask(X):
            raise TypeError(
                "A single tree needs all its rows in memory. Pass X.compute() and y.compute(), or "
                "fit a forest, which takes Dask collections."
            )
        return super().fit(X, y, sample_weight, groups)

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Each row's number, or its likeliest class: in a tie, the first in ``classes_``."""
        return super().predict(X)

    def recipe(self) -> Recipe:
        """The parameters, checked, as the parts that a fit puts together."""
        check_parameters(self, self._rules)
        if self.prune and self.ccp_alpha:
            raise ValueError(
                "prune='cv' chooses the penalty that ccp_alpha would fix. Set only one of them."
            )
        loss = self._pruning_loss if self.prune else None
        return Recipe(
            task=self.task,
            members=SingleTreeRecipe(self._growth(exact=True), pruning_loss=loss),
            max_features=self.max_features,
            class_weight=getattr(self, "class_weight", None),
            categorical_features=self.categorical_features,
            random_state=self.random_state,
        )

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """The number of the leaf that each row reaches."""
        return self._leaves(X)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix of the nodes that each row passes."""
        return self._paths(X)[0]

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return fitted_state(self).forest.n_leaves

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self.tree_.max_depth

    def rules(self) -> str:
        """The tree as text. Missing values follow the heavier branch, unless a rule names them."""
        return as_rules(self.trees_to_frame(), self.schema_)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """The ``ccp_alphas`` at which a tree on this data shrinks, and its ``impurities``."""
        whole = clone(self).set_params(ccp_alpha=0.0, prune=None).fit(X, y, sample_weight)
        path, view = trace(whole.fitted_.forest, "impurity")[0], whole.tree_
        unit = view.impurity[0] / (path.training_error[-1] or 1)
        alphas = np.maximum(path.penalty, 0)
        return Bunch(ccp_alphas=alphas * unit, impurities=path.training_error * unit)

    @property
    def tree_(self) -> TreeView:
        """The nodes, with the arrays and methods of scikit-learn's ``tree_``."""
        state = fitted_state(self)
        if state not in _views:
            _views[state] = TreeView.of(state)
        return _views[state]

    @property
    def pruning_path_(self) -> PruningPath:
        """The subtrees on offer and, with ``prune="cv"``, their cross-validated errors."""
        state = fitted_state(self)
        loss = pruning_loss(self._pruning_loss, state.task)
        return state.members.pruning_path or trace(state.forest, loss)[0]

    @property
    def _pruning_loss(self) -> str:
        return getattr(self, "prune_loss", "squared_error")


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeClassifier(Classifier, DecisionTree):
    """One classification tree (CART), fitted to a table as it is.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default "gini"
    splitter : {"best", "random"}, default "best"
        Whether each input offers its best cut, or a random one.
    prune : {"cv"}, optional
        Keep the subtree with the least error in ten-fold cross-validation.
    prune_loss : {"misclassification", "deviance"}, default "misclassification"
        The error that pruning weighs against the number of leaves.
    max_features : {"sqrt", "log2", "third"}, int or float, optional
        The inputs tried at each split; all by default.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_leaf_nodes, \
min_impurity_decrease, ccp_alpha, class_weight, categorical_features, random_state, monotonic_cst
        As for `RandomForestClassifier`.

    Attributes
    ----------
    classes_, n_classes_, n_outputs_, n_features_in_, feature_names_in_, max_features_, schema_
    feature_importances_, tree_, pruning_path_

    Examples
    --------
    >>> import bagwood as bw
    >>> tree = bw.DecisionTreeClassifier().fit([[1], [2], [8], [9]], list("aabb"))
    >>> print(tree.rules())
    x0 <= 5: a (100.0% of 2 rows)
    x0 > 5: b (100.0% of 2 rows)
    """

    __metadata_request__predict_proba = {"check_input": UNUSED}  # noqa: RUF012

    criterion: str = "gini"
    class_weight: Any = None
    prune_loss: str = "misclassification"

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Rows by classes, in the order of ``classes_``; for several outputs, a list of those."""
        return super().predict_proba(X)


class DecisionTreeRegressor(Regressor, RecursiveDependence, DecisionTree):
    """One regression tree (CART), for one target or several.

    It has the parameters of `DecisionTreeClassifier`, less `class_weight` and `prune_loss`. It is
    grown and pruned on its `criterion`: "squared_error", "absolute_error" or "poisson".

    Attributes
    ----------
    n_outputs_, n_features_in_, feature_names_in_, max_features_, schema_
    feature_importances_, tree_, pruning_path_

    Examples
    --------
    >>> import bagwood as bw
    >>> X, y = [["ash"], ["oak"], ["teak"]], [10, 30, 10]
    >>> tree = bw.DecisionTreeRegressor(random_state=0).fit(X, y)
    >>> print(tree.rules())
    x0 in {oak}: 30 (1 row)
    x0 in {ash, teak}: 10 (2 rows)
    """


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreeClassifier(DecisionTreeClassifier):
    """One extremely randomised tree for classes: a member for ensembles, and weak on its own.

    It is a `DecisionTreeClassifier` whose defaults are ``splitter="random"`` and
    ``max_features="sqrt"``.

    Examples
    --------
    >>> import bagwood as bw
    >>> bagged = bw.BaggingClassifier(bw.ExtraTreeClassifier(), random_state=0)
    >>> bagged.fit([[1], [2], [8], [9]], list("aabb")).predict([[0]]).tolist()
    ['a']
    """

    splitter: str = "random"
    max_features: Any = "sqrt"


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreeRegressor(DecisionTreeRegressor):
    """One extremely randomised tree for numbers: a member for ensembles, and weak on its own.

    It is a `DecisionTreeRegressor` whose default is ``splitter="random"``.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.ExtraTreeRegressor().fit([[1], [2], [8], [9]], [0, 0, 5, 5]).predict([[10]])
    array([5.])
    """

    splitter: str = "random"
    max_features: Any = 1.0


#: By whether they predict classes, and by their default splitter.
SINGLE_TREES = {
    (True, "best"): DecisionTreeClassifier,
    (False, "best"): DecisionTreeRegressor,
    (True, "random"): ExtraTreeClassifier,
    (False, "random"): ExtraTreeRegressor,
}

# scikit-learn's plot_tree and export_text take only instances of its own classes.
for _kind in SINGLE_TREES.values():
    getattr(sklearn.tree, _kind.__name__).register(_kind)


def tree_like(model: Any) -> Any:
    """An unfitted single tree with a model's options of growth."""
    kind = SINGLE_TREES[is_classifier(model), type(model).splitter]
    names = {*TreeModel.__dataclass_fields__, "splitter", "categorical_features"}
    return kind(**{name: getattr(model, name) for name in names})


def as_single_trees(model: Any, state: Fitted) -> list[Any]:
    """Each tree of an ensemble's `state` as a fitted single tree with the options of `model`."""
    if state not in _single_trees:
        trees = ReadOnlyList(tree_like(model) for _ in range(len(state.members)))
        shared = Fitted(
            schema=state.schema,
            task=state.task,
            members=state.members,
            max_features=count_features(model.max_features, len(state.schema.kinds)),
            sampler=state.sampler,
            aggregator=aggregators.Mean(),
            training=replace(state.training, repeatable=False),
        )
        for b, tree in enumerate(trees):
            tree.fitted_ = replace(shared, members=state.members[b : b + 1])
        _single_trees[state] = trees
    return _single_trees[state]
