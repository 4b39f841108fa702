"""What forests and single trees share: the options of growth, and reading fitted trees."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
from numpy.typing import NDArray

from ..bagging import Aggregator, Draws, OutOfBag, Threads, count_threads, fit_ensemble
from ..bagging.aggregators import Mean, Median, Trimmed, Vote
from ..trees import Forest, Growth, TrainingSet, TreeLearner, impurity_decrease
from . import nodes
from .base import Floats, Model
from .class_weights import balance
from .ensemble import Plan
from .fitted import Fitted, fitted_state
from .parameters import SYNONYMS, count_features, count_rows
from .training import TrainingData

if TYPE_CHECKING:
    import pandas as pd

_CELLS_PER_BLOCK = 2**19  # Trees by rows by outputs that a thread aggregates at once.
_BYTES_PER_TREE = 96  # A root, and the bookkeeping of any tree.


@dataclass(eq=False, repr=False, kw_only=True)
class TreeModel(Model):
    """A model whose members are a ``trees.Forest``."""

    criterion: str = "squared_error"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: Any = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: None = None

    @property
    def feature_importances_(self) -> Floats:
        """Each input's share of the fall in impurity, averaged over the trees.

        It favours inputs with many distinct values; ``bw.oob_importance`` does not.
        """
        forest: Forest = fitted_state(self).members
        total = np.zeros(forest.n_features)
        for b in range(len(forest)):
            gains = impurity_decrease(forest[b : b + 1])
            total += gains / (gains.sum() or 1)
        return total / (total.sum() or 1)

    @property
    def is_categorical_(self) -> NDArray[np.bool_] | None:
        """Which inputs are categories; None if none is."""
        mask = np.array([kind == "category" for kind in self.schema_.kinds])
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
        state = fitted_state(self)
        return nodes.to_frame(state, partial(self._predictions, classes=state.classes))

    def _outputs(self, X: Any) -> Floats:
        return predict_forest(fitted_state(self), X, getattr(self, "n_jobs", None))

    def _leaves(self, X: Any) -> NDArray[np.intp]:
        state = fitted_state(self)
        forest: Forest = state.members
        return forest.apply(state.schema.encode(X), getattr(self, "n_jobs", None)).T

    def _paths(self, X: Any) -> tuple[Any, NDArray[np.intp]]:
        leaves, forest = self._leaves(X), self.fitted_.members
        return nodes.paths_to(forest, leaves), forest.node_starts.copy()

    def _count_features(self, n_features: int) -> int:
        return count_features(self.max_features, n_features)

    def _check_aggregator(self, aggregator: Aggregator, data: TrainingData) -> None:
        n_outputs = len(data.target.classes)
        if n_outputs and isinstance(aggregator, Median | Trimmed):
            raise ValueError(
                "A median or a trimmed mean of trees' probabilities is little more than 0 or 1, "
                "because their leaves are pure. Use aggregate='vote', or 'mean'."
            )
        if not n_outputs and isinstance(aggregator, Vote):
            raise ValueError("aggregate='vote' is for classes. For numbers, use 'median'.")
        if n_outputs > 1 and not isinstance(aggregator, Mean):
            raise ValueError("With several outputs of classes, only aggregate='mean' is supported.")

    def _balances_bags(self) -> bool:
        return getattr(self, "class_weight", None) == "balanced_subsample"

    def _growth(self, data: TrainingData, exact: bool) -> Growth:
        """The parameters as the grower takes them. Single trees lack some."""
        n_features, option = len(data.schema.kinds), partial(getattr, self)
        if option("n_combined", 1) > n_features:
            raise ValueError(
                f"n_combined={self.n_combined} is more than X's {n_features} columns. Lower it."
            )
        if len(data.target.classes) > 1 and (
            self.criterion != "gini"
            or (self._balances_bags() and not exact)
            or option("output_noise", 0)
        ):
            raise ValueError(
                "Several outputs of classes need criterion='gini', and neither output_noise nor "
                "'balanced_subsample'. Or use scikit-learn's MultiOutputClassifier."
            )
        criterion = SYNONYMS.get(self.criterion, self.criterion)
        # Impurity on indicators is averaged over all classes, and Gini over the outputs.
        scale = len(data.target.classes) / data.y.shape[1] if len(data.target.classes) > 1 else 1
        return Growth(
            max_features=self._count_features(n_features),
            criterion=criterion if data.n_classes else "squared_error",
            max_depth=self.max_depth,
            min_samples_split=max(2, count_rows(self.min_samples_split, data.n_rows)),
            min_samples_leaf=count_rows(self.min_samples_leaf, data.n_rows),
            min_weight_fraction_leaf=self.min_weight_fraction_leaf,
            min_impurity_decrease=self.min_impurity_decrease * scale,
            max_leaf_nodes=self.max_leaf_nodes,
            ccp_alpha=self.ccp_alpha * scale,
            exact=exact,
            random_cuts=self.splitter == "random",
            n_combined=option("n_combined", 1),
            output_noise=option("output_noise", 0.0),
            median_leaves=option("leaf_value", "mean") == "median",
        )

    def _learner(self, data: TrainingData, n_threads: int) -> TreeLearner:
        """What grows the members of an ensemble of such trees."""
        growth = self._growth(data, exact=False)
        kind = _BalancingLearner if self._balances_bags() else TreeLearner
        return kind(ranked(data, n_threads), growth)

    def _grow(self, data: TrainingData, plan: Plan, n_threads: int) -> tuple[Any, OutOfBag | None]:
        """Grow a tree with these options on each of a plan's resamples."""
        n_new = plan.n_members - len(plan.fitted or ())
        check_memory(n_new, _BYTES_PER_TREE)
        learner = self._learner(data, n_threads)
        largest = data.n_rows * (40 + 8 * (data.n_classes or data.y[0].size))
        if not _fits(n_new * largest):  # Only a tree can tell how large they will really be.
            tree = next(Threads(1).map(learner.fit, [plan.resampling.draws(range(1))]))
            check_memory(n_new, tree.nodes.nbytes + tree.pool.nbytes)
        return fit_ensemble(learner, executor=Threads(n_threads), unit="trees", **vars(plan))


class _BalancingLearner(TreeLearner):
    """Gives each class the same weight in each bag."""

    def fit(self, draws: Draws) -> Forest:
        codes = self.training.y[draws.drawn.rows]
        weights = np.ones(len(codes)) if draws.weights is None else draws.weights.copy()
        for bag in map(draws.drawn.span, range(len(draws))):
            weights[bag] *= balance(codes[bag], weights[bag])[codes[bag]]
        return super().fit(replace(draws, weights=weights))


def ranked(data: TrainingData, n_threads: int) -> TrainingSet:
    """The data ranked for the grower, once for all fits that share it."""
    if "ranked" not in data.cache:
        levels = data.schema.n_levels
        data.cache["ranked"] = TrainingSet(data.X, levels, data.y, data.n_classes, n_threads)
    training: TrainingSet = data.cache["ranked"]
    return training


def predict_forest(state: Fitted, X: Any, n_jobs: int | None) -> Floats:
    """The aggregated predictions of a model's trees: rows by outputs."""
    forest: Forest = state.members
    matrix, aggregator = state.schema.encode(X), state.aggregator
    if type(aggregator) is Mean:
        return forest.predict(matrix, n_jobs)
    if type(aggregator) is Vote:
        return forest.predict(matrix, n_jobs, votes=True)

    def aggregate(rows: slice) -> Floats:
        return aggregator(forest.predict_members(np.ascontiguousarray(matrix[rows])))

    size = max(64, _CELLS_PER_BLOCK // (len(forest) * forest.n_outputs))
    if len(matrix) <= size:
        return aggregator(forest.predict_members(matrix, n_jobs))
    return np.concatenate(Threads(count_threads(n_jobs)).map_blocks(aggregate, len(matrix), size))


def predict_trees(state: Fitted, X: Any, n_jobs: int | None) -> Floats:
    """The predictions of each of a model's trees: trees by rows by outputs."""
    forest: Forest = state.members
    return forest.predict_members(state.schema.encode(X), n_jobs)


def _fits(n_bytes: int) -> bool:
    return n_bytes < 2**28 or n_bytes < psutil.virtual_memory().available


def check_memory(n_trees: int, bytes_each: int) -> None:
    """Refuse trees that this machine could not hold."""
    if not _fits(needed := int(n_trees) * bytes_each):
        raise MemoryError(
            f"{n_trees:,} trees would take {needed / 1e9:,.1f} GB or more, and "
            f"{psutil.virtual_memory().available / 1e9:,.1f} GB are free. Lower n_estimators or "
            "max_samples, or raise min_samples_leaf."
        )
