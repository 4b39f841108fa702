import numpy as np
import pytest

from bagwood.trees import Nodes, node_statistics
from tests.trees.naive import KINDS, LEVELS, all_cuts, best_gain, median, messy, risk

ABSOLUTE = {"criterion": "absolute_error"}


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("n_targets", [1, 2])
def test_every_node_has_its_rows_median_and_absolute_error(grow, options, n_targets):
    X, y = messy(300)
    y, weights = np.c_[y, X[:, 0].round()][:, :n_targets], np.arange(300) % 3 + 1.0
    forest = grow(X, y, 2, n_levels=LEVELS, weights=weights, **ABSOLUTE, **options)
    nodes = Nodes(forest[1:])
    passes = nodes.paths_to(nodes.forest.apply(X).T).toarray().T > 0
    medians = [[median(each, weights[rows]) for each in y[rows].T] for rows in passes]
    risks = np.array([risk(y[rows], weights[rows], "absolute_error") for rows in passes])
    found, gains = nodes.statistics, risks - risks[nodes.left] - risks[nodes.right]
    assert nodes.forest.n_leaves > 8
    assert np.array_equal(found.value, medians)
    np.testing.assert_allclose(found.weight * found.impurity, risks)
    np.testing.assert_allclose(found.gain, np.where(nodes.is_leaf, 0, gains), atol=1e-9)


def test_the_unit_of_the_weights_moves_no_median(grow):
    tree = grow(np.zeros((20, 1)), np.arange(20.0), weights=np.full(20, 0.1), **ABSOLUTE)
    assert tree.predict(np.zeros((1, 1))) == 9.5


@pytest.mark.parametrize("n", [65, 256, 257, 4097])
def test_the_best_cut_is_found_under_very_uneven_weights(grow, n):
    rng = np.random.default_rng(n)
    X, y = rng.integers(300, size=(n, 1)) * 1.0, rng.normal(size=n)
    weights = y**4 * rng.lognormal(0, 3, n)
    tree = grow(X, y, weights=weights, max_depth=1, exact=True, **ABSOLUTE)
    expected = best_gain(all_cuts(X), y, weights, "absolute_error")
    assert node_statistics(tree).gain[0] == pytest.approx(expected)


def test_how_wild_a_target_is_changes_no_split(grow):
    X, y = messy()
    options = {"n_levels": LEVELS, "max_depth": 3, "min_samples_leaf": 5} | ABSOLUTE
    trees = [grow(X, np.append(wild, y[1:]), **options) for wild in (100, 1e8)]
    assert np.array_equal(*(tree.predict(X) for tree in trees))


@pytest.mark.parametrize("exact", [False, True])
def test_where_no_cut_moves_a_median_the_target_still_guides_the_split(grow, exact):
    x = np.arange(2000.0)
    tree = grow(x[:, None], (x > 1000) * (x % 10 == 5) * 1.0, max_depth=1, exact=exact, **ABSOLUTE)
    assert Nodes(tree).threshold[0] == pytest.approx(1000, abs=10)


def test_rare_positive_targets_do_not_make_a_tree_deep(grow):
    rng = np.random.default_rng(0)
    X, y = rng.random((20_000, 3)), rng.random(20_000) * (rng.random(20_000) < 0.05)
    rows = node_statistics(grow(X, y, exact=True, **ABSOLUTE)).rows
    assert rows.sum() / len(y) < 1.5 * np.log2(len(y))
