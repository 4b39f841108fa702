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

from ..bagging import Draws, RowLists, Threads, aggregators, count_threads, samplers
from ..data import is_dask
from ..data.tables import from_array
from ..trees import Forest, TreeLearner
from ..trees.explaining.dependence import expected_outputs
from .base import Classifier, Floats, Regressor
from .class_weights import weigh_classes
from .fitted import Fitted, fitted_state
from .nodes import TreeView, as_rules
from .parameters import as_seed
from .pruning import PruningPath, prune_by_cross_validation, trace
from .training import TrainingData
from .tree_models import TreeModel, ranked

# Made on first use, and gone with the state that they show. Here they stay out of pickles.
_views: WeakKeyDictionary[Fitted, TreeView] = WeakKeyDictionary()
_members: WeakKeyDictionary[Fitted, list[Any]] = WeakKeyDictionary()


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTree(TreeModel):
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
        return self.fit_prepared(self.prepare(X, y, sample_weight, groups))

    def fit_prepared(self, data: TrainingData) -> Self:
        """The second half of ``fit``: fit to what ``prepare`` returned."""
        self._check_parameters()
        seed, class_weight = as_seed(self.random_state), self._class_weight()
        resampling, training = data.resample(samplers.Everything(), None, seed, class_weight)
        growth, threads = self._growth(data, exact=True), Threads(count_threads(None))
        learner = TreeLearner(ranked(data, threads.n_workers), growth)
        seeds = resampling.draws(range(1)).seeds
        weights = weigh_classes(class_weight, data.target, data.weights)
        weights = np.ones(data.n_rows) if weights is None else weights
        if not 1e-15 < weights.max() < 1e15:  # They keep their unit unless float32 cannot hold it.
            weights = weights / weights.max()

        def grow(weights: Floats) -> Forest:
            rows = np.flatnonzero(weights)
            drawn = RowLists.join([rows])
            return learner.fit(Draws(range(1), seeds, data.n_rows, drawn, weights[rows]))

        if self.prune is None:
            (tree,), path = threads.map(grow, [weights]), None
        else:
            loss = self._pruning_loss(data.n_classes)
            tree, path = prune_by_cross_validation(grow, data, weights, loss, seed, threads)
        self.fitted_ = Fitted(
            data.schema,
            data.target.classes,
            data.target.values.shape[1],
            tree,
            growth.max_features,
            resampling.sampler,
            aggregators.Mean(),
            training,
            resampling=resampling,
            pruning_path=path,
        )
        return self

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """The number of the leaf that each row reaches."""
        return self._leaves(X)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix of the nodes that each row passes."""
        return self._paths(X)[0]

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return (len(fitted_state(self).members.nodes) + 1) // 2

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self.tree_.max_depth

    def rules(self) -> str:
        """The tree as text. Missing values follow the heavier branch, unless a rule names them."""
        return as_rules(self.trees_to_frame(), self.schema_)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """The ``ccp_alphas`` at which a tree on this data shrinks, and its ``impurities``."""
        whole = clone(self).set_params(ccp_alpha=0.0, prune=None).fit(X, y, sample_weight)
        path, view = trace(whole.fitted_.members, "impurity")[0], whole.tree_
        unit = view.impurity[0] / (path.training_error[-1] or 1)
        alphas = np.maximum(path.penalty, 0)
        return Bunch(ccp_alphas=alphas * unit, impurities=path.training_error * unit)

    @property
    def tree_(self) -> TreeView:
        """The nodes, in the arrays of scikit-learn's ``tree_``."""
        state = fitted_state(self)
        if state not in _views:
            _views[state] = TreeView.of(state)
        return _views[state]

    @property
    def pruning_path_(self) -> PruningPath:
        """The subtrees on offer and, with ``prune="cv"``, their cross-validated errors."""
        state = fitted_state(self)
        tree = state.members
        return state.pruning_path or trace(tree, self._pruning_loss(tree.n_classes))[0]

    def _pruning_loss(self, n_classes: int) -> str:
        return str(self.prune_loss) if n_classes else "squared_error"

    def _class_weight(self) -> Any:
        return getattr(self, "class_weight", None)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.prune and self.ccp_alpha:
            raise ValueError(
                "prune='cv' chooses the penalty that ccp_alpha would fix. Set only one of them."
            )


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

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """The likeliest class of each row; in a tie, the first in ``classes_``."""
        return super().predict(X)

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Rows by classes, in the order of ``classes_``; for several outputs, a list of those."""
        return super().predict_proba(X)


class DecisionTreeRegressor(Regressor, DecisionTree):
    """One regression tree (CART), for one target or several.

    It has the parameters of `DecisionTreeClassifier`, less `class_weight` and `prune_loss`. It is
    grown and pruned on squared error.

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

    def predict(self, X: Any, check_input: bool = True) -> Floats:
        """One value for each row; rows by targets, if there are several."""
        return super().predict(X)

    def _compute_partial_dependence_recursion(self, grid: Any, features: Any) -> Floats:
        """What scikit-learn's ``partial_dependence`` asks of any tree that passes for its own."""
        state = fitted_state(self)
        table = np.full((len(grid), self.n_features_in_), None, object)
        table[:, features] = grid
        matrix = state.schema.encode(from_array(table, state.schema.names))
        known = np.isin(np.arange(self.n_features_in_), features)
        return expected_outputs(state.members, matrix, known).T


# scikit-learn's plot_tree and export_text take only instances of its own classes.
sklearn.tree.DecisionTreeClassifier.register(DecisionTreeClassifier)
sklearn.tree.DecisionTreeRegressor.register(DecisionTreeRegressor)


def tree_like(model: Any) -> Any:
    """An unfitted single tree with a model's options of growth."""
    kind = DecisionTreeClassifier if is_classifier(model) else DecisionTreeRegressor
    names = {*TreeModel.__dataclass_fields__, "splitter", "categorical_features"}
    return kind(**{name: getattr(model, name) for name in names})


def split_off(model: Any, state: Fitted) -> list[Any]:
    """Each tree of an ensemble's `state` as a fitted single tree with the options of `model`."""
    if state not in _members:
        bare = Fitted(
            state.schema,
            state.classes,
            state.n_outputs,
            None,
            model._count_features(len(state.schema.kinds)),
            state.sampler,
            aggregators.Mean(),
            replace(state.training, repeatable=False),
        )
        trees = [tree_like(model) for _ in range(len(state.members))]
        for b, tree in enumerate(trees):
            tree.fitted_ = replace(bare, members=state.members[b : b + 1])
        _members[state] = trees
    return _members[state]
