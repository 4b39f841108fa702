"""Small nodes, which are split sixteen at a time, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare, kstest

from bagwood.trees import Nodes, condition
from bagwood.trees.growing.bundles.room import BLOCK_ROWS, SMALL_ROWS
from bagwood.trees.storing.packing import pack
from tests.trees.naive import LEVELS, all_cuts, best_gain, messy, risk


def rows_of(tree, X):
    """The nodes, and for each a mask of the rows that pass it."""
    nodes = Nodes(tree)
    return nodes, nodes.paths_to(tree.apply(X).T).toarray().T > 0


def small_splits(nodes, fewest=2):
    rows = nodes.statistics.rows
    return np.flatnonzero(~nodes.is_leaf & (rows >= fewest) & (rows <= SMALL_ROWS))


@st.composite
def problems(draw, n=500):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    X = np.c_[rng.normal(size=n), rng.integers([3, 12], size=(n, 2))][:, draw(st.integers(0, 1)) :]
    X[rng.random(X.shape) < draw(st.sampled_from([0, 0.2]))] = np.nan
    targets = [
        ("gini", rng.integers(2, size=n)),
        ("gini", rng.integers(40, size=n)),
        ("entropy", rng.integers(4, size=n)),
        ("squared_error", rng.lognormal(size=n) + 1e6),
        ("squared_error", rng.poisson(0.3, n) * 1e-30),
        ("poisson", rng.poisson(0.7, n) * 1.0),
    ]
    options = {"min_samples_leaf": draw(st.sampled_from([1, 1, 3])), "exact": draw(st.booleans())}
    return X, *draw(st.sampled_from(targets)), rng.uniform(0.1, 3, n).astype(np.float32), options


@settings(max_examples=40, deadline=None)
@given(problems(), st.randoms(use_true_random=False))
def test_small_nodes_take_the_best_cut_and_know_their_rows(grow, problem, random):
    X, criterion, y, weights, options = problem
    nodes, passes = rows_of(grow(X, y, weights=weights, criterion=criterion, **options), X)
    found, weights = nodes.statistics, weights.astype(float)
    assert np.array_equal(found.rows, passes.sum(axis=1))
    np.testing.assert_allclose(found.weight, passes @ weights, 1e-6)
    outputs = np.eye(y.max() + 1)[y] if y.dtype.kind == "i" else y[:, None]
    means = (passes * weights) @ outputs / (passes @ weights)[:, None]
    np.testing.assert_allclose(found.value[nodes.is_leaf], means[nodes.is_leaf], 1e-12)
    small = np.flatnonzero(found.rows <= SMALL_ROWS).tolist()
    for at in random.sample(small, min(len(small), 12)):
        rows = passes[at]
        within = y[rows], weights[rows], criterion, options["min_samples_leaf"]
        whole, is_pure = risk(*within[:3]), np.ptp(y[rows]) == 0
        sides = [] if nodes.is_leaf[at] else [passes[nodes.left[at], rows]]
        assert not (is_pure and sides)
        if not is_pure:
            best = best_gain(all_cuts(X[rows]), *within)
            assert best_gain(sides, *within) == pytest.approx(best, abs=1e-5 * whole)
            assert found.impurity[at] * found.weight[at] == pytest.approx(whole, rel=1e-4, abs=0)


def test_features_are_drawn_evenly_among_those_that_vary(grow):
    rng = np.random.default_rng(0)
    X = np.c_[np.zeros((6000, 20)), rng.random((6000, 5))][:, rng.permutation(25)]
    nodes = Nodes(grow(X, rng.random(6000), max_features=1))
    assert (nodes.statistics.rows[nodes.is_leaf] == 1).all()
    chosen = np.array([condition(nodes.forest, at).features[0] for at in small_splits(nodes)])
    assert set(chosen) == set(np.flatnonzero(X[0]))
    assert chisquare(np.bincount(chosen)[X[0, : chosen.max() + 1] > 0]).pvalue > 0.01


def test_tied_features_win_equally_often(grow):
    rng = np.random.default_rng(0)
    nodes = Nodes(grow(rng.random((4000, 1)) * [1, -1, 2, -2], rng.random(4000)))
    chosen = [condition(nodes.forest, at).features[0] for at in small_splits(nodes, 3)]
    assert chisquare(np.bincount(chosen, minlength=4)).pvalue > 0.01


def test_random_thresholds_are_uniform_over_a_small_node(grow):
    x = np.random.default_rng(0).lognormal(size=(3000, 1))
    nodes, passes = rows_of(grow(x, x[:, 0], random_cuts=True), x)
    shares = [
        (nodes.forest.nodes["value"][at] - x[passes[at]].min()) / np.ptp(x[passes[at]])
        for at in small_splits(nodes)
    ]
    assert kstest(shares, "uniform").pvalue > 0.01


def test_thresholds_lie_midway_and_gaps_go_to_the_heavier_side(grow):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    nodes, passes = rows_of(grow(X, rng.random(1000), weights=rng.uniform(1, 9, 1000)), X)
    for at in small_splits(nodes):
        asked, children = condition(nodes.forest, at), [nodes.left[at], nodes.right[at]]
        left, right = (X[passes[child], asked.features[0]] for child in children)
        assert asked.threshold == pytest.approx((left.max() + right.min()) / 2)
        assert asked.missing_left == (nodes.statistics.weight[children].argmax() == 0)


@pytest.mark.parametrize("options", [{}, {"max_depth": 12}, {"min_samples_split": 9}], ids=str)
def test_trees_of_several_blocks_are_whole_and_numbered_depth_first(grow, options):
    X, y = messy(3 * BLOCK_ROWS)
    tree = grow(X, y, n_levels=LEVELS, max_features=2, **options)
    assert pack(tree)["shifts"] is None
    nodes, leaves = Nodes(tree), tree.apply(X)[0]
    found = nodes.statistics
    np.testing.assert_allclose(
        np.bincount(leaves, y)[leaves], (found.value.T * found.rows)[0, leaves]
    )
    assert found.depth.max() <= options.get("max_depth", np.inf)
    assert found.rows[~nodes.is_leaf].min() == options.get("min_samples_split", 2)
