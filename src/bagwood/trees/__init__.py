"""Decision trees as plain arrays: growing, routing, statistics and pruning.

Rank a ``TrainingSet``, give it with a ``Growth`` to a ``TreeLearner``, and hand that to the
engine's ``fit_ensemble``, which returns a ``Forest``. A single tree is a forest of one.
Read its nodes through ``Nodes``.
"""

from .criteria import CRITERIA, criterion_names
from .decoding import (
    Condition,
    Nodes,
    Order,
    combines_inputs,
    condition,
    features_split_on,
    impurity_decrease,
    impurity_shares,
)
from .forest import Forest
from .growth import Growth
from .learner import TreeLearner
from .preparing.training_set import TrainingSet
from .pruning import WeakestLinks, collapse, node_risks, prune, weakest_links
from .statistics import node_statistics

__all__ = [
    "CRITERIA",
    "Condition",
    "Forest",
    "Growth",
    "Nodes",
    "Order",
    "TrainingSet",
    "TreeLearner",
    "WeakestLinks",
    "collapse",
    "combines_inputs",
    "condition",
    "criterion_names",
    "features_split_on",
    "impurity_decrease",
    "impurity_shares",
    "node_risks",
    "node_statistics",
    "prune",
    "weakest_links",
]
