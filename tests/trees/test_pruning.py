import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from bagwood.trees import (
    Nodes,
    node_risks,
    weakest_links,
)
from tests.trees.naive import LEVELS, messy


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_the_pruning_path_matches_scikit_learns(grow, criterion):
    X, y = messy(1000)
    X, y = np.nan_to_num(X).astype(np.float32), np.digitize(y, [0, 1])
    options = {"criterion": criterion, "min_samples_leaf": 25}
    theirs = DecisionTreeClassifier(random_state=0, **options).cost_complexity_pruning_path(X, y)
    tree = grow(X, y, exact=True, **options)
    links = weakest_links(Nodes(tree), node_risks(Nodes(tree), "impurity"))
    np.testing.assert_allclose(links.penalties[1:] / 1000, theirs.ccp_alphas[1:])
    np.testing.assert_allclose(links.risks / 1000, theirs.impurities)


@pytest.mark.parametrize("alpha", [0.003, 0.03, 0.3])
def test_a_pruned_tree_is_the_best_subtree_at_its_penalty(grow, alpha):
    X, y = messy()
    whole = Nodes(grow(X, y, n_levels=LEVELS))
    costs = whole.statistics.weight * whole.statistics.impurity + alpha * len(y)
    for at in np.flatnonzero(~whole.is_leaf)[::-1]:
        costs[at] = min(costs[at], costs[whole.left[at]] + costs[whole.right[at]])
    pruned = grow(X, y, n_levels=LEVELS, ccp_alpha=alpha)
    cost = ((pruned.predict(X)[:, 0] - y) ** 2).sum() + alpha * len(y) * pruned.n_leaves
    assert cost == pytest.approx(costs[0])
