"""Choosing the size of a single tree by cross-validation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._messages import message
from .._results import Result, Table
from ..bagging import Threads
from ..data.sparse import take_rows
from ..tasks import TrainingData
from ..trees import (
    CRITERIA,
    Forest,
    Nodes,
    WeakestLinks,
    collapse,
    node_risks,
    weakest_links,
)
from ..trees.criteria import LEAST_SHARE

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]

N_FOLDS = 10
_STEPS_SHOWN = 20


@dataclass(frozen=True, repr=False, eq=False)
class PruningPath(Result):
    """The nested subtrees that weakest-link pruning offers, from the whole tree to its root.

    Attributes
    ----------
    loss : {"misclassification", "deviance", "squared_error", "absolute_error"}
        Errors and penalties are weighted sums of it over the rows.
    leaves : array of int
    penalty : array
        The cost for each leaf from which each subtree is the best; -inf for the whole tree.
    training_error : array
    cv_error : array or None
        The held-out loss in cross-validation, with ``prune="cv"``.

    Examples
    --------
    >>> import bagwood as bw
    >>> tree = bw.DecisionTreeClassifier().fit([[x] for x in range(7)], list("aaabbba"))
    >>> tree.pruning_path_.leaves, tree.pruning_path_.training_error.round()
    (array([3, 2, 1]), array([0., 1., 3.]))
    """

    loss: str
    leaves: NDArray[np.int64]
    penalty: Floats
    training_error: Floats
    cv_error: Floats | None = None

    @property
    def chosen(self) -> int:
        """The step that was kept: the smallest tree with the least cross-validated error."""
        if self.cv_error is None:
            return 0
        return int(np.flatnonzero(self.cv_error <= self.cv_error.min() * (1 + 1e-9))[-1])

    @property
    def picked_largest(self) -> bool:
        """Whether cross-validation chose the whole tree, so that a larger one might be better."""
        return self.cv_error is not None and self.chosen == 0 and len(self.leaves) > 1

    def to_frame(self) -> pd.DataFrame:
        """One row for each subtree."""
        import pandas as pd

        return pd.DataFrame(self._columns())

    def blocks(self) -> list[str | Table]:
        """The steps around the chosen one, and the choice in words."""
        n_steps, columns = len(self.leaves), self._columns()
        first = max(0, min(self.chosen - _STEPS_SHOWN // 2, n_steps - _STEPS_SHOWN))
        shown = range(n_steps)[first : first + _STEPS_SHOWN]
        rows = [[f"{column[step]:,.6g}" for column in columns.values()] for step in shown]
        part = f", {len(shown)} of {n_steps:,} subtrees" if len(shown) < n_steps else ""
        blocks: list[str | Table] = [
            f"Weakest-link pruning on {self.loss.replace('_', ' ')}{part}",
            Table([name.replace("_", " ") for name in columns], rows),
        ]
        if self.cv_error is not None:
            note = ", the largest tree on offer: a larger one might do better" * self.picked_largest
            blocks.append(f"Cross-validation chose {self.leaves[self.chosen]:,} leaves{note}.")
        return blocks

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}


def trace(tree: Forest, loss: str) -> tuple[PruningPath, Nodes, WeakestLinks]:
    """A tree's pruning path, and what it was worked out from."""
    nodes, own = Nodes(tree), CRITERIA[tree.criterion].loss
    if own and loss != "impurity":  # A regression tree is pruned on the loss that it was grown on.
        loss = own.name
    links = weakest_links(nodes, node_risks(nodes, loss))
    return PruningPath(loss, links.n_leaves, links.penalties, links.risks), nodes, links


def prune_by_cross_validation(
    grow: Callable[[Floats], Forest],
    data: TrainingData,
    weights: Floats,
    loss: str,
    seed: int,
    threads: Threads,
) -> tuple[Forest, PruningPath]:
    """The best subtree of ``grow(weights)``, and the path that it lies on."""
    folds = _deal_folds(data.groups, weights, seed)
    tree = next(threads.map(grow, [weights]))
    path, nodes, links = trace(tree, loss)
    # Each subtree stands for a range of penalties; the geometric middle represents it.
    roots = np.sqrt(np.maximum(path.penalty[1:], 0))
    penalties = np.concatenate([[-np.inf], roots[:-1] * roots[1:], [np.inf]])[: len(path.leaves)]

    def judge(fold: int) -> Floats:
        kept, held_out = np.where(folds == fold, 0, weights), np.flatnonzero(folds == fold)
        scaled = penalties * (kept.sum() / weights.sum())
        return _held_out_errors(grow(kept), data, held_out, weights, loss, scaled)

    errors = np.sum(list(threads.map(judge, range(folds.max() + 1))), axis=0)
    path = replace(path, cv_error=errors)
    return collapse(nodes, links.collapse_at > path.penalty[path.chosen]), path


def _deal_folds(groups: NDArray[np.intp] | None, weights: Floats, seed: int) -> NDArray[np.intp]:
    """Each row's fold, with groups kept whole; -1 for a row of no weight."""
    units = np.arange(len(weights)) if groups is None else groups
    distinct, position = np.unique(units[weights > 0], return_inverse=True)
    if len(distinct) < 2:
        raise ValueError(
            message(
                "{prune='cv'} needs at least two rows or groups of positive weight, to hold one "
                "out."
            )
        )
    folds = np.full(len(weights), -1)
    folds[weights > 0] = np.random.default_rng(seed).permutation(len(distinct))[position] % N_FOLDS
    return folds


def _held_out_errors(
    tree: Forest,
    data: TrainingData,
    rows: NDArray[np.intp],
    weights: Floats,
    loss: str,
    penalties: Floats,
) -> Floats:
    """The loss on these rows of the tree pruned at each of the ascending penalties."""
    _, nodes, links = trace(tree, loss)
    y, weights, values = data.truth.y[rows], weights[rows], nodes.statistics.value
    likeliest, as_leaf = values.argmax(axis=1), np.zeros(len(values))
    for at, reached in nodes.ancestry(tree.apply(take_rows(data.X, rows))[0]):
        if own := CRITERIA[tree.criterion].loss:
            losses = own.of_rows(y[at], values[reached]).mean(axis=1)
        elif loss == "misclassification":
            losses = likeliest[reached] != y[at]
        else:
            losses = -2 * np.log(np.maximum(values[reached, y[at]], LEAST_SHARE))
        np.add.at(as_leaf, reached, weights[at] * losses)
    # A node is a leaf from the penalty at which it collapses until its parent does.
    starts = np.searchsorted(penalties, links.collapse_at)
    stops = np.append(starts, len(penalties))[nodes.parent]
    n_bins = len(penalties) + 1
    changes = np.bincount(starts, as_leaf, n_bins) - np.bincount(stops, as_leaf, n_bins)
    return np.asarray(changes.cumsum()[:-1].clip(min=0))
