"""Random forests and extra trees."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor
from sklearn.utils.metaestimators import available_if

from .._messages import message
from ..fitting import Recipe, fitted_state
from ..members import TreeRecipe
from ..tasks import Classification
from ..uncertainty.quantiles import predict_quantiles
from .base import Classifier, Floats, Model, Regressor, lazy_on_dask
from .dependence import RecursionOnRequest
from .ensemble import Ensemble
from .parameters import check_parameters
from .tree_models import TreeModel


class ManyTrees(TreeModel):
    """What a model of many trees tells of each."""

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Rows by trees: the number of the leaf that each row reaches."""
        return self._leaves(X)

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.intp]]:
        """A sparse matrix of the nodes that each row passes, and where each tree's nodes start."""
        return self._paths(X)

    @property
    def estimator(self) -> Any:
        """An unfitted single tree with the forest's settings."""
        from .single_trees import tree_like  # It imports much of scikit-learn.

        return tree_like(self)

    @property
    def estimator_(self) -> Any:
        """The same, once the forest is fitted."""
        fitted_state(self)
        return self.estimator

    @property
    def estimators_(self) -> list[Any]:
        """The trees, as read-only ``DecisionTree*`` estimators."""
        from .single_trees import as_single_trees

        return as_single_trees(self, fitted_state(self))


@dataclass(eq=False, repr=False)
class ForestModel(ManyTrees, Ensemble, Model):
    """An ensemble of bagwood's own trees."""

    splitter: ClassVar[str] = "best"

    n_estimators: int | Literal["auto"] = 500
    _: KW_ONLY
    leaf_value: str = "mean"
    n_combined: int = 1
    output_noise: float = 0.0

    def recipe(self) -> Recipe:
        """The parameters, checked, as the parts that a fit puts together."""
        check_parameters(self, self._rules)
        growth = self._growth(
            n_combined=self.n_combined,
            output_noise=self.output_noise,
            median_leaves=self.leaf_value == "median",
        )
        class_weight = getattr(self, "class_weight", None)
        in_each_bag = class_weight == "balanced_subsample"
        recipe = self._recipe_for(
            TreeRecipe(growth, balances_bags=in_each_bag),
            class_weight=None if in_each_bag else class_weight,
            quantiles=getattr(self, "quantiles", False),
        )
        if self.task is Classification and recipe.aggregator.breakdown:
            raise ValueError(
                message(
                    "A median or a trimmed mean of trees' probabilities is little more than 0 or "
                    "1, because their leaves are pure. Use {aggregate='vote'}, or "
                    "{aggregate='mean'}."
                )
            )
        return recipe

    @available_if(is_regressor)  # type: ignore[untyped-decorator]
    @lazy_on_dask
    def predict_quantiles(self, X: Any, q: Any = (0.05, 0.5, 0.95)) -> Floats:
        """Conditional quantiles, from a forest fitted with ``quantiles=True``.

        Each is one of the training targets, weighted by how often their rows share a leaf with the
        new row, so quantiles never cross. ``fit`` pools small leaves and corrects the levels, as
        far as held-out rows show that to be needed.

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
        return predict_quantiles(state.forest, state.leaf_targets, matrix, q, self.n_jobs)


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestClassifier(Classifier, ForestModel):
    """A random forest for classes, fitted to a table as it is: with text, dates and gaps.

    Parameters
    ----------
    n_estimators : int or "auto", default 500
        The number of trees. "auto" grows 50 to 2,000: as many as it takes until endless trees
        would lower the squared error, or the Brier score, by at most 0.5%, as judged out of bag.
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
        exceed their number. By default it is their number, unless `aggregate` is robust.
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
    monotonic_cst : dict or list, optional
        By column name, or for every column in turn: 1 if predictions may only rise with it, -1 if
        they may only fall, 0 if they are free. For one number, or the second of two classes.

    Attributes
    ----------
    classes_, n_classes_, n_outputs_, n_features_in_, feature_names_in_, max_features_, schema_
    feature_importances_, estimator_, estimators_, estimators_samples_, n_estimators_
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

    criterion: str = "gini"
    max_features: Any = "sqrt"
    class_weight: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestRegressor(Regressor, RecursionOnRequest, ForestModel):
    """A random forest for one number or several, fitted to a table as it is.

    It has the parameters of `RandomForestClassifier`, less `class_weight`. These differ:

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default "squared_error"
        With absolute error, leaves predict medians. The Poisson deviance suits counts and rates,
        and takes no negative target.
    max_features : {"third", "sqrt", "log2"}, int, float or None, default "third"
    aggregate : {"mean", "median", "trimmed"}, Aggregator or callable, default "mean"
        How the trees' predictions are combined. The median and the trimmed mean resist wild
        targets, and draw smaller bags to that end unless `max_samples` is given.
    leaf_value : {"mean", "median"}, default "mean"
        What a leaf predicts of its rows' targets.
    output_noise : float, default 0
        Each tree learns the targets plus normal noise of this many standard deviations.
    quantiles : bool, default False
        Whether to keep each leaf's training targets, for ``predict_quantiles``.

    Attributes
    ----------
    n_outputs_, n_features_in_, feature_names_in_, max_features_, schema_
    feature_importances_, estimator_, estimators_, estimators_samples_, n_estimators_
    oob_score_, oob_prediction_, oob_curve_

    Examples
    --------
    >>> import bagwood as bw
    >>> X = [["ash"], ["oak"], ["teak"]] * 10
    >>> bw.RandomForestRegressor(random_state=0).fit(X, [10, 20, 30] * 10).predict([["teak"]])
    array([30.])
    """

    criterion: str = "squared_error"
    max_features: Any = "third"
    quantiles: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesClassifier(Classifier, ForestModel):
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

    criterion: str = "gini"
    max_features: Any = "sqrt"
    class_weight: Any = None
    bootstrap: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesRegressor(Regressor, RecursionOnRequest, ForestModel):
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

    criterion: str = "squared_error"
    max_features: Any = "third"
    quantiles: bool = False
    bootstrap: bool = False
