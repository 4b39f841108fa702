"""Decision trees as plain arrays: growing, routing, statistics and pruning.

Rank a ``TrainingSet``, give it with a ``Growth`` to a ``TreeLearner``, and hand that to the
engine's ``fit_ensemble``, which returns a ``Forest``. A single tree is a forest of one.
"""

from .forest import Forest
from .learner import Growth, TreeLearner
from .pruning import WeakestLinks, collapse, node_risks, prune, weakest_links
from .statistics import (
    Condition,
    NodeStatistics,
    condition,
    impurity_decrease,
    node_statistics,
    split_features,
)
from .training import TrainingSet

__all__ = [
    "Condition",
    "Forest",
    "Growth",
    "NodeStatistics",
    "TrainingSet",
    "TreeLearner",
    "WeakestLinks",
    "collapse",
    "condition",
    "impurity_decrease",
    "node_risks",
    "node_statistics",
    "prune",
    "split_features",
    "weakest_links",
]
