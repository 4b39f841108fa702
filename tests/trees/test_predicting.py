import numpy as np
import pytest

from bagwood.bagging import RowLists
from bagwood.bagging.aggregators import Mean, Vote
from bagwood.trees import Forest, Nodes
from tests.trees.naive import KINDS, LEVELS, messy, naive_path


@pytest.mark.parametrize("options", KINDS[:5], ids=str)
def test_routing_matches_a_naive_walk(grow, options):
    X, y = messy()
    forest, new = grow(X, y, 2, n_levels=LEVELS, bootstrap=True, **options), messy(300, 1)[0]
    new[:5, 0] = np.inf, -np.inf, np.nan, np.inf, np.nan
    for i in range(2):
        nodes = Nodes(forest[i : i + 1])
        expected = [naive_path(nodes, row)[-1] for row in new]
        assert forest.apply(new)[i].tolist() == expected
        assert forest.apply(np.asfortranarray(new[:3]))[i].tolist() == expected[:3]
        listed = forest[i : i + 1].leaves_of_lists(new, RowLists.join([np.arange(300)]))
        assert listed.tolist() == expected


@pytest.mark.parametrize("gaps", [False, True])
def test_the_fused_sums_equal_aggregating_the_members(grow, gaps):
    X, y = messy(3000)
    X = X if gaps else np.nan_to_num(X)
    classes = grow(X, np.digitize(y, [0, 1]), 30, n_levels=LEVELS, bootstrap=True, max_depth=9)
    assert np.array_equal(classes.predict(X, 2, votes=True), Vote()(classes.predict_members(X)))
    for forest in classes, grow(X, y, 30, bootstrap=True):
        assert np.array_equal(forest.predict(X, 2), Mean()(forest.predict_members(X)))
        assert np.array_equal(forest.predict(X, 2)[7], forest.predict(X[7:8])[0])


def test_trees_of_different_kinds_can_be_joined(grow):
    X, y = messy()
    parts = [grow(X, y, 9, n_levels=LEVELS, n_combined=n) for n in (2, 1)]
    expected = np.concatenate([part.predict_members(X) for part in parts])
    assert np.array_equal(Forest.join(parts).predict_members(X), expected)
