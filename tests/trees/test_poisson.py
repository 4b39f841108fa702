import numpy as np
import pytest

from bagwood.trees import (
    Nodes,
    node_statistics,
)
from tests.trees.naive import KINDS, LEVELS, messy, risk


def counts(n_targets=1):
    """Messy inputs, and counts of which about half are 0."""
    X, y = messy()
    rates = np.exp(np.c_[y, X[:, 0]][:, :n_targets].clip(-4, 4) - 0.5)
    return X, np.random.default_rng(0).poisson(rates).astype(float)


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("n_targets", [1, 2])
def test_no_leaf_has_a_sum_of_zero_and_impurities_are_deviances(grow, options, n_targets):
    X, y = counts(n_targets)
    weights = np.random.default_rng(1).uniform(0.1, 3, len(y))
    tree = grow(X, y, n_levels=LEVELS, weights=weights, criterion="poisson", **options)
    nodes = Nodes(tree)
    passes = nodes.paths_to(tree.apply(X).T).toarray().T > 0
    assert tree.n_leaves > 8
    assert (passes @ y).min() >= 1
    risks = [risk(y[rows], weights[rows], "poisson") for rows in passes]
    found = nodes.statistics.weight * nodes.statistics.impurity
    np.testing.assert_allclose(found, risks, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("offset", [1e3, 1e6, 1e12])
def test_large_counts_that_differ_little_are_split_as_by_squared_error(grow, offset):
    X, y = messy()
    trees = [grow(X, offset + y, max_depth=3, criterion=c) for c in ("poisson", "squared_error")]
    assert np.array_equal(*(tree.apply(X) for tree in trees))


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_unit_of_the_target_changes_no_split(grow, scale):
    X, y = counts()
    trees = [grow(X, y * unit, max_depth=4, criterion="poisson") for unit in (1, scale)]
    assert np.array_equal(*(tree.apply(X) for tree in trees))


def test_a_bag_of_zeros_gives_a_leaf_of_zero(grow):
    forest = grow(np.eye(6), [0, 0, 0, 0, 0, 1.0], 20, bootstrap=True, criterion="poisson")
    assert forest.n_leaves == 20
    assert forest.predict_members(np.eye(6)).min() == 0
    assert np.isfinite(node_statistics(forest).impurity).all()


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        ([1.0, -2], {}, "goes down to -2"),
        ([0.0, 0], {}, "positive sum"),
        ([[1.0, 0], [2, 0]], {}, "positive sum"),
        ([1.0, 2], {"output_noise": 0.1}, "output_noise"),
    ],
)
def test_targets_that_are_no_counts_are_refused(grow, y, options, cause):
    with pytest.raises(ValueError, match=cause):
        grow([[0], [1]], y, criterion="poisson", **options)
