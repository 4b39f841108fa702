import numpy as np
import pytest

from bagwood.trees import (
    Nodes,
    combines_inputs,
    condition,
    impurity_decrease,
    impurity_shares,
)
from bagwood.trees.decoding import in_batches
from tests.trees.naive import KINDS, LEVELS, messy, naive_path, risk


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_every_node_describes_the_rows_that_pass_it(grow, options):
    X, y = messy(200)
    weights = np.arange(200) % 3 + 0.5
    forest = grow(X, y, 2, n_levels=LEVELS, weights=weights, **options)
    nodes, last = Nodes(forest), Nodes(forest[1:])
    passes = np.zeros((len(X), len(last)), bool)
    for i, row in enumerate(X):
        path = naive_path(last, row)
        passes[i, path] = True
        assert last.parent[path].tolist() == [-1, *path[:-1]]
        assert last.statistics.depth[path].tolist() == list(range(len(path)))
    own = nodes.tree == 1
    assert np.array_equal(nodes.paths_to(forest.apply(X).T).toarray()[:, own], passes)
    rows, weight, value, impurity = (
        getattr(nodes.statistics, name)[own] for name in ("rows", "weight", "value", "impurity")
    )
    assert np.array_equal(rows, passes.sum(axis=0))
    np.testing.assert_allclose(weight, weights @ passes)
    np.testing.assert_allclose(value[:, 0], (weights * y) @ passes / weight, atol=1e-12)
    risks = [risk(y[inside], weights[inside], "squared_error") for inside in passes.T]
    np.testing.assert_allclose(weight * impurity, risks, rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("options", [{}, {"min_samples_leaf": 4}, {"max_leaf_nodes": 20}], ids=str)
@pytest.mark.parametrize("n_classes", [3, 40])
def test_impurities_of_many_classes_need_no_table_of_them(grow, criterion, options, n_classes):
    rng = np.random.default_rng(0)
    X, y, weights = (
        rng.normal(size=(150, 3)),
        rng.integers(n_classes, size=150),
        rng.random(150) + 0.1,
    )
    forest = grow(X, y, 3, weights=weights, criterion=criterion, max_features=1, **options)
    nodes = Nodes(forest)
    passes = nodes.paths_to(forest.apply(X).T).toarray().T > 0
    risks = np.array([risk(y[inside], weights[inside], criterion) for inside in passes])
    gains = np.where(nodes.is_leaf, 0, risks - risks[nodes.left] - risks[nodes.right])
    np.testing.assert_allclose(
        nodes.statistics.weight * nodes.statistics.impurity, risks, 1e-5, 1e-9
    )
    np.testing.assert_allclose(nodes.statistics.gain, gains, atol=1e-4)
    assert ("_means" in vars(nodes.statistics)) == (n_classes == 3)


def test_importances_of_many_trees_are_those_of_each(grow):
    X, y = messy(40)
    forest = grow(X, y, 2000, n_levels=LEVELS, bootstrap=True, max_features=1)
    assert len(list(in_batches(forest))) > 1
    each = np.array([impurity_decrease(forest[b : b + 1]) for b in range(len(forest))])
    np.testing.assert_allclose(impurity_decrease(forest), each.sum(axis=0))
    np.testing.assert_allclose(impurity_shares(forest), (each.T / each.sum(axis=1)).mean(axis=1))


@pytest.mark.parametrize("options", KINDS[:4], ids=str)
def test_the_arrays_agree_with_each_splits_condition(grow, options):
    forest = grow(*messy(200), 3, n_levels=LEVELS, bootstrap=True, **options)
    nodes, gains = Nodes(forest), np.zeros(len(LEVELS))
    for at in np.flatnonzero(~nodes.is_leaf):
        asked = condition(forest, at)
        assert (nodes.feature[at], nodes.missing_left[at]) == (
            asked.features[0],
            asked.missing_left,
        )
        direct = asked.left_levels is None and asked.coefficients is None
        np.testing.assert_equal(nodes.threshold[at], asked.threshold if direct else np.nan)
        gains[asked.features] += nodes.statistics.gain[at] / len(asked.features)
    np.testing.assert_allclose(impurity_decrease(forest), gains)
    assert combines_inputs(forest) == ("n_combined" in options)


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_orders_and_terms_agree_with_each_splits_condition(grow, options):
    forest = grow(*messy(200), 3, n_levels=LEVELS, **options)
    nodes = Nodes(forest)
    orders = {at: order for order in nodes.orders() for at in order.splits}
    for at in np.flatnonzero(~nodes.is_leaf):
        asked, terms = condition(forest, at), nodes.terms
        assert nodes.bound[at] == asked.threshold
        assert (at in orders) == (asked.left_levels is not None)
        if order := orders.get(at):
            assert order.feature == asked.features[0]
            assert np.array_equal(order.levels[order.places <= nodes.bound[at]], asked.left_levels)
        elif asked.centres is not None:
            own = [each[terms.splits == at] for each in terms[1:]]
            np.testing.assert_equal(own, [asked.features, asked.centres, asked.coefficients])
