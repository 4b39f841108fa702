import numpy as np
import pytest

from bagwood.trees import (
    Nodes,
    combines_inputs,
    condition,
    impurity_decrease,
)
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
    _, rows, weight, value, _, impurity, _ = (each[own] for each in nodes.statistics)
    assert np.array_equal(rows, passes.sum(axis=0))
    np.testing.assert_allclose(weight, weights @ passes)
    np.testing.assert_allclose(value[:, 0], (weights * y) @ passes / weight, atol=1e-12)
    risks = [risk(y[inside], weights[inside], "squared_error") for inside in passes.T]
    np.testing.assert_allclose(weight * impurity, risks, rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("options", KINDS[:4], ids=str)
def test_the_arrays_agree_with_each_splits_condition(grow, options):
    forest = grow(*messy(200), 3, n_levels=LEVELS, bootstrap=True, **options)
    nodes, gains = Nodes(forest), np.zeros(len(LEVELS))
    splits = np.flatnonzero(~nodes.is_leaf)
    examples, kinds = nodes.alike(splits)
    for at, like in zip(splits, examples[kinds], strict=True):
        asked = condition(forest, at)
        assert (nodes.feature[at], nodes.missing_left[at]) == (
            asked.features[0],
            asked.missing_left,
        )
        direct = asked.left_levels is None and asked.coefficients is None
        np.testing.assert_equal(nodes.threshold[at], asked.threshold if direct else np.nan)
        other = vars(condition(forest, like)) | {"missing_left": asked.missing_left}
        np.testing.assert_equal(other, vars(asked))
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
