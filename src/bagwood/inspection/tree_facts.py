"""The part of a summary that only a single tree has."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sklearn.base import is_classifier

from .._results import Table, Verbatim
from .._wording import format_list, format_number
from ..fitting import fitted_state
from ..trees import CRITERIA, Nodes, node_risks

_MOST_LEAVES_PRINTED = 32


@dataclass(frozen=True)
class TreeFacts:
    """A tree's size, and its fit to the training rows. Weights count as if their mean were 1.

    Attributes
    ----------
    inputs_used : list of str
    leaves : int
    deviance : float
        -2 times the log-likelihood for classes, or else the total of `training_loss`.
    residual_mean_deviance : float
        The deviance over the rows less the leaves; NaN if each row has its own leaf.
    training_error : float
        The mean of `training_loss`. Several targets are averaged.
    training_loss : {"misclassification", "squared_error", "absolute_error", "deviance"}
    rules : str or None
        The tree as text, if it has at most 32 leaves.
    """

    inputs_used: list[str]
    leaves: int
    deviance: float
    residual_mean_deviance: float
    training_error: float
    training_loss: str
    rules: str | None

    @classmethod
    def of(cls, model: Any) -> TreeFacts:
        """The facts of a fitted ``DecisionTreeClassifier`` or ``DecisionTreeRegressor``."""
        tree = model.tree_
        is_leaf, n_rows = tree.children_left < 0, int(tree.n_node_samples[0])
        weights = tree.weighted_n_node_samples[is_leaf] / tree.weighted_n_node_samples[0]
        nodes, loss_name = Nodes(fitted_state(model).forest), "misclassification"

        def mean_loss(name: str) -> Any:
            return node_risks(nodes, name)[nodes.is_leaf].sum() / nodes.statistics.weight[0]

        if not is_classifier(model):
            loss = CRITERIA[model.criterion].loss
            assert loss is not None
            error, loss_name = mean_loss(loss.name), loss.name
            deviance = n_rows * error
        elif model.n_outputs_ == 1:
            error, deviance = mean_loss(loss_name), n_rows * mean_loss("deviance")
        else:  # The trees know several outputs only as numbers.
            shares = tree.value[is_leaf]
            deviance = 2 * n_rows * weights @ special.entr(shares).sum(axis=2).mean(axis=1)
            error = weights @ (1 - shares.max(axis=2)).mean(axis=1)
        spare = n_rows - tree.n_leaves
        return cls(
            [model.schema_.labels[j] for j in np.unique(tree.feature[~is_leaf])],
            tree.n_leaves,
            float(deviance),
            float(deviance / spare) if spare else math.nan,
            float(error),
            loss_name,
            model.rules() if tree.n_leaves <= _MOST_LEAVES_PRINTED else None,
        )

    def blocks(self) -> list[str | Table]:
        """The inputs used, the figures and the rules."""
        loss, error = f"mean {self.training_loss}", format_number(self.training_error)
        if self.training_loss == "misclassification":
            loss, error = "error rate", f"{self.training_error:.3%}"
        figures = [
            ("Leaves", f"{self.leaves:,}"),
            ("Deviance", format_number(self.deviance)),
            ("Residual mean deviance", format_number(self.residual_mean_deviance)),
            (f"Training {loss.replace('_', ' ')}", error),
        ]
        return [
            f"Inputs used: {format_list(self.inputs_used, 20) or 'none'}",
            Table([], figures),
            Verbatim(self.rules) if self.rules else "Too many rules to show: see model.rules().",
        ]
