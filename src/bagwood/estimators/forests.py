"""Random forests and extra trees."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..bagging import OutOfBag, Resampling, count_threads
from ..data import is_dask
from ..uncertainty.quantiles import LeafTargets, predict_quantiles
from .base import Floats
from .dask_inputs import fit_partitions, lazy_on_dask
from .ensemble import Ensemble, EnsembleClassifier, EnsembleRegressor, Plan
from .fitted import Training, fitted_state
from .training import TrainingData
from .tree_models import TreeModel, predict_trees


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForest(TreeModel, Ensemble):
    """An ensemble of bagwood's own trees."""

    splitter: ClassVar[str] = "best"

    leaf_value: str = "mean"
    n_combined: int = 1
    output_noise: float = 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the trees. With `groups`, whole groups of rows are drawn, and held out."""
        if is_dask(X):
            return fit_partitions(self, X, y, sample_weight, groups)  # type: ignore[no-any-return]
        return self.fit_prepared(self.prepare(X, y, sample_weight, groups))

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Rows by trees: the number of the leaf that each row reaches."""
        return self._leaves(X)

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.intp]]:
        """A sparse matrix of the nodes that each row passes, and where each tree's nodes start."""
        return self._paths(X)

    @property
    def estimator_(self) -> Any:
        """An unfitted single tree with the forest's settings."""
        from .single_trees import tree_like

        fitted_state(self)
        return tree_like(self)

    @property
    def estimators_(self) -> list[Any]:
        """The trees, as ``DecisionTree*`` estimators. Changing these leaves the forest as it is."""
        from .single_trees import split_off

        return split_off(self, fitted_state(self))

    def _fit_members(self, data: TrainingData, plan: Plan) -> tuple[Any, OutOfBag | None]:
        return self._grow(data, plan, count_threads(self.n_jobs))

    def _member_outputs(self, X: Any) -> Floats:
        return predict_trees(fitted_state(self), X, self.n_jobs)

    def _class_weight(self) -> Any:
        class_weight = getattr(self, "class_weight", None)
        return None if class_weight == "balanced_subsample" else class_weight


@dataclass(eq=False, repr=False)
class ForestClassifier(EnsembleClassifier, RandomForest):
    """The parameters that both kinds of forest have for classes."""

    n_estimators: int = 500
    _: KW_ONLY
    criterion: str = "gini"
    max_features: Any = "sqrt"
    class_weight: Any = None


@dataclass(eq=False, repr=False)
class ForestRegressor(EnsembleRegressor, RandomForest):
    """The parameters that both kinds of forest have for numbers."""

    n_estimators: int = 500
    _: KW_ONLY
    criterion: str = "squared_error"
    max_features: Any = "third"
    quantiles: bool = False

    @lazy_on_dask
    def predict_quantiles(self, X: Any, q: Any = (0.05, 0.5, 0.95)) -> Floats:
        """Meinshausen's conditional quantiles, from a forest fitted with ``quantiles=True``.

        Each is one of the training targets, which are weighted by how often, and in how small a
        leaf, their rows meet the new row. So quantiles never cross.

        Returns
        -------
        array
            Rows by the levels in `q`; just rows, if `q` is one number.

        Examples
        --------
        >>> import bagwood as bw
        >>> X, y = [["ash"]] * 9 + [["oak"]] * 9, [*range(1, 10), *range(10, 100, 10)]
        >>> forest = bw.RandomForestRegressor(quantiles=True, random_state=0).fit(X, y)
        >>> forest.predict_quantiles([["ash"], ["oak"]], [0.2, 0.5, 0.8])
        array([[ 2.,  5.,  8.],
               [20., 50., 80.]])
        """
        state = fitted_state(self)
        matrix = state.schema.encode(X)
        return predict_quantiles(state.members, state.leaf_targets, matrix, q, self.n_jobs)

    def _leaf_targets(
        self, members: Any, data: TrainingData, facts: Training, resampling: Resampling
    ) -> LeafTargets | None:
        if not self.quantiles:
            return None
        if data.y.shape[1] > 1:
            raise ValueError("quantiles=True needs a single target. Fit one forest for each.")
        if not facts.repeatable:
            raise ValueError(
                "quantiles=True needs all trees to be drawn alike from the same data, but this "
                "warm start changes the data or the sampling. Set warm_start=False."
            )
        return LeafTargets.of(members, data.X, data.y[:, 0], data.weights, resampling, self.n_jobs)


class RandomForestClassifier(ForestClassifier):
    """A random forest for classes, fitted to a table as it is: with text, dates and gaps.

    Parameters
    ----------
    n_estimators : int, default 500
        The number of trees.
    criterion : {"gini", "entropy", "log_loss"}, default "gini"
    max_features : {"sqrt", "log2", "third"}, int, float or None, default "sqrt"
        How many inputs, or what share of them, each split tries. None tries all, which is plain
        bagging. Inputs that are constant in the node do not count.
    max_depth, max_leaf_nodes : int, optional
        Limits on each tree. By default trees grow until their leaves are pure.
    min_samples_split : int or float, default 2
    min_samples_leaf : int or float, default 1
        The fewest distinct rows, or the least share of them, in a node to split and in a leaf.
    min_weight_fraction_leaf : float, default 0
        The least share of the total weight in a leaf.
    min_impurity_decrease : float, default 0
        The least fall in impurity, times the node's share of the weight, that earns a split.
    ccp_alpha : float, default 0
        The penalty for each leaf in cost-complexity pruning.
    class_weight : "balanced", "balanced_subsample", dict or list of dicts, default None
        Multiplies the rows' weights, but not in out-of-bag scores.
    bootstrap : bool, default True
        Whether rows are drawn with replacement, unless `sampler` is given.
    max_samples : int or float, optional
        The resample size m, or its share of the rows (of the groups, if there are any). It may
        exceed their number.
    sampler : str, Sampler or callable, optional
        "bootstrap", "subsample", "stratified", "balanced", "bayesian", an object of
        ``bw.samplers``, or a function ``f(n, m, rng)`` that returns row numbers.
    aggregate : {"mean", "vote"}, Aggregator or callable, default "mean"
        Whether probabilities are the mean of the trees', or the shares of their votes.
    oob_score : "auto", bool or callable, default "auto"
        Whether to judge each row by the trees that never saw it: by default, if the sampler
        leaves rows out. A function ``metric(y_true, y_pred)`` takes the place of accuracy.
    categorical_features : "auto" or list, default "auto"
        Names, positions or a mask of columns to treat as categories, besides text and category
        columns.
    n_combined : int, default 1
        Above 1, splits are made on random linear combinations of this many inputs.
    output_noise : float, default 0
        The share of labels that are changed at random for each tree.
    leaf_value : {"mean"}, default "mean"
        Only regression has a choice.
    warm_start : bool, default False
        Whether ``fit`` keeps the trees that exist, and adds more.
    n_jobs : int, optional
        The number of threads; all cores by default. It never changes a result.
    random_state : int, RandomState or Generator, optional
    verbose : int, default 0
        If not 0, ``fit`` reports its time and out-of-bag score on standard error.
    monotonic_cst : None
        Not supported.

    Attributes
    ----------
    classes_, n_classes_, n_outputs_, n_features_in_, feature_names_in_, max_features_, schema_
    feature_importances_, estimator_, estimators_, estimators_samples_
    oob_score_, oob_decision_function_, oob_curve_

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> forest = bw.RandomForestClassifier(random_state=0).fit(X, y)
    >>> forest.oob_score_ > 0.95
    True
    >>> forest.predict(X.tail(2))
    array([2, 2])
    """


class RandomForestRegressor(ForestRegressor):
    """A random forest for one number or several, fitted to a table as it is.

    It has the parameters of `RandomForestClassifier`, less `class_weight`. These differ:

    Parameters
    ----------
    criterion : {"squared_error"}, default "squared_error"
    max_features : {"third", "sqrt", "log2"}, int, float or None, default "third"
    aggregate : {"mean", "median", "trimmed"}, Aggregator or callable, default "mean"
        How the trees' predictions are combined. The median resists wild targets.
    leaf_value : {"mean", "median"}, default "mean"
        What a leaf predicts of its rows' targets.
    output_noise : float, default 0
        Each tree learns the targets plus normal noise of this many standard deviations.
    quantiles : bool, default False
        Whether to keep each leaf's training targets, for ``predict_quantiles``.

    Attributes
    ----------
    n_outputs_, n_features_in_, feature_names_in_, max_features_, schema_
    feature_importances_, estimator_, estimators_, estimators_samples_
    oob_score_, oob_prediction_, oob_curve_

    Examples
    --------
    >>> import bagwood as bw
    >>> X = [["ash"], ["oak"], ["teak"]] * 10
    >>> bw.RandomForestRegressor(random_state=0).fit(X, [10, 20, 30] * 10).predict([["teak"]])
    array([30.])
    """


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesClassifier(ForestClassifier):
    """Extremely randomised trees for classes: each input tried offers one random cut.

    Parameters and attributes are those of `RandomForestClassifier`, but ``bootstrap`` is False by
    default. Set it, or a ``sampler``, to get out-of-bag results.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.ExtraTreesClassifier().fit([[1], [2], [8], [9]], list("aabb")).predict([[0]])
    array(['a'], dtype='<U1')
    """

    splitter: ClassVar[str] = "random"

    bootstrap: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesRegressor(ForestRegressor):
    """Extremely randomised trees for numbers: each input tried offers one random cut.

    Parameters and attributes are those of `RandomForestRegressor`, but ``bootstrap`` is False by
    default. Set it, or a ``sampler``, to get out-of-bag results.

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.ExtraTreesRegressor().fit([[1], [2], [8], [9]], [0, 0, 5, 5]).predict([[10]])
    array([5.])
    """

    splitter: ClassVar[str] = "random"

    bootstrap: bool = False
