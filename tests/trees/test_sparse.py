"""Trees on sparse tables: every node against trying every cut, and walks against dense ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from bagwood.bagging import Resampling, RowLists, Threads, fit_ensemble, samplers
from bagwood.data.matrices import as_floats
from bagwood.trees import Growth, Nodes, TrainingSet, TreeLearner
from tests.trees.naive import KINDS, LEVELS, all_cuts, best_gain, messy, risk


def stored(X):
    """X as kernels take a sparse table, with a few zeros among its entries."""
    rows, columns = np.nonzero((X != 0) | (np.random.default_rng(0).random(X.shape) < 0.02))
    return as_floats(csr_array((X[rows, columns], (rows, columns)), X.shape))


def grow(X, y, n_trees=1, *, n_levels=None, weights=None, n_threads=1, **options):
    n_classes = int(y.max()) + 1 if y.dtype.kind == "i" else 0
    training = TrainingSet(stored(X), n_levels or [0] * X.shape[1], y, n_classes, n_threads)
    learner = TreeLearner(training, Growth(**{"max_features": X.shape[1]} | options))
    learner.batch_size = min(learner.batch_size, 2)
    resampling = Resampling(samplers.Everything(), len(X), seed=0, weights=weights)
    return fit_ensemble(learner, resampling, n_trees, executor=Threads(n_threads))[0]


@st.composite
def problems(draw, criteria, n_values):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n = draw(st.sampled_from([2, 5, 30, 90]))
    values = rng.normal(draw(st.sampled_from([0, 3, -3])), size=n_values)
    X = rng.choice(np.append(values, [np.nan] * draw(st.integers(0, 2))), (n, 7))
    X[rng.random(X.shape) > [0, 0.03, 0.1, 0.1, 0.3, 0.6, 1]] = 0
    signal = np.nan_to_num(X[:, 2] + X[:, 3]) != 0
    criterion = draw(st.sampled_from(criteria))
    if criterion in ("gini", "entropy"):
        y = rng.integers(draw(st.sampled_from([1, 2, 6])), size=n) + signal
    elif criterion == "poisson":
        y = np.append(1.0, rng.poisson(1 + signal[1:]))
    else:
        y = draw(st.sampled_from([rng.normal(signal), rng.normal(size=(n, 2))]))
    return X, y, rng.uniform(0.1, 3, n), criterion, draw(st.sampled_from([1, 1, 4]))


def check_every_node(problem, tolerance, **options):
    X, y, weights, criterion, min_rows = problem
    tree = grow(X, y, weights=weights, criterion=criterion, min_samples_leaf=min_rows, **options)
    nodes = Nodes(tree)
    passes = nodes.paths_to(tree.apply(X).T).toarray().T > 0
    np.testing.assert_array_equal(nodes.statistics.rows, passes.sum(axis=1))
    for at, rows in enumerate(passes):
        if nodes.is_leaf[at] and "max_leaf_nodes" in options:
            continue
        node = y[rows], weights[rows], criterion
        sides = [] if nodes.is_leaf[at] else [passes[nodes.left[at], rows]]
        expected = best_gain(all_cuts(X[rows]), *node, min_rows)
        slack = tolerance * risk(*node) + 1e-12
        assert best_gain(sides, *node, min_rows) == pytest.approx(expected, abs=slack)


# Poisson stands for all criteria that read a node's every row: each compiles another grower.
@settings(max_examples=60)
@given(problems(["gini", "entropy", "squared_error", "poisson"], 5))
def test_every_node_of_a_forests_tree_has_the_best_cut(problem):
    check_every_node(problem, 1e-5)


@given(
    problems(["gini", "entropy", "squared_error"], 20), st.sampled_from([{}, {"max_leaf_nodes": 9}])
)
def test_every_node_of_a_single_tree_has_the_best_cut(problem, options):
    check_every_node(problem, 1e-9, exact=True, **options)


def test_a_single_tree_is_the_dense_one_where_no_cuts_tie():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 40)) * (rng.random((4000, 40)) < np.linspace(0.01, 0.6, 40))
    y = X @ rng.normal(size=40)
    growth = Growth(40, exact=True, min_samples_leaf=12)
    draws = Resampling(samplers.Everything(), 4000, seed=0).draws(range(1))
    dense, sparse = (
        TreeLearner(TrainingSet(table, [0] * 40, y, 0), growth).fit(draws)
        for table in (X, stored(X))
    )
    assert dense.n_nodes > 300
    splits = dense.nodes["skip"] > 0
    np.testing.assert_array_equal(sparse.nodes[splits], dense.nodes[splits])
    # A dense tree's small leaves add up their rows in another order.
    np.testing.assert_allclose(sparse.nodes["value"], dense.nodes["value"], 1e-13)


def sparse_and_messy():
    X, y = messy()
    X[np.random.default_rng(1).random(X.shape) < 0.7] = 0
    return X, y + np.nan_to_num(X).sum(axis=1)


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_reach_the_leaves_that_they_were_grown_in_dense_or_sparse(options, dtype):
    X, y = sparse_and_messy()
    X = X.astype(dtype)
    forest = grow(X, y, 3, n_levels=LEVELS, max_features=2, **options)
    nodes, leaves = Nodes(forest), forest.apply(X)
    counts = np.bincount((leaves.T + nodes.roots).ravel(), minlength=len(nodes))
    np.testing.assert_array_equal(counts, nodes.statistics.rows * nodes.is_leaf)
    np.testing.assert_array_equal(forest.apply(stored(X), 2), leaves)
    np.testing.assert_array_equal(forest.predict(stored(X)), forest.predict(X))
    lists = RowLists.join([np.arange(0, 700, 3), np.arange(0), np.arange(64)])
    np.testing.assert_array_equal(
        forest.leaves_of_lists(stored(X), lists), forest.leaves_of_lists(X, lists)
    )


@pytest.mark.parametrize("options", [{}, {"random_cuts": True}, {"max_leaf_nodes": 699}], ids=str)
def test_constant_features_use_no_draw(options):
    X = np.c_[np.zeros((400, 300)), np.eye(400), np.ones((400, 50))]
    y = np.arange(400) % 3
    forest = grow(X, y, 2, max_features=1, **options)
    np.testing.assert_array_equal(forest.predict(stored(X)), np.eye(3)[y])


def test_features_that_share_a_mark_are_told_apart():
    X = np.zeros((8, 2**17 + 1))
    X[np.arange(8), [0, 2**16, 2**17, 1, 2**16 + 1, 2, 3, 4]] = 1
    y = np.arange(8.0)
    sparse = as_floats(csr_array(X))
    np.testing.assert_array_equal(grow(X, y).predict(sparse)[:, 0], y)


def test_random_cuts_are_uniform_among_the_values():
    X = np.r_[np.zeros(50), np.linspace(0.01, 1, 48), 10, -10][:, None]
    forest = grow(X, np.arange(100.0), 400, random_cuts=True, max_depth=1)
    thresholds = Nodes(forest).threshold[Nodes(forest).roots]
    assert np.histogram(thresholds, 4, (-10, 10))[0] == pytest.approx([100] * 4, abs=30)


def test_noisy_classes_keep_rows_and_entries_together():
    X = np.eye(200)
    forest = grow(X, np.arange(200) % 4, 5, output_noise=0.3, max_features=10)
    right = forest.predict_members(X).argmax(axis=2) == np.arange(200) % 4
    assert right.mean() == pytest.approx(1 - 0.3 * 3 / 4, abs=0.05)
    assert (forest.predict_members(X).max(axis=2) == 1).all()


def test_threads_change_no_tree():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 300)) * (rng.random((2000, 300)) < 0.15)
    y = (X[:, :20].sum(axis=1) > 0) * 1
    one, two = (grow(X, y, 6, max_features=17, n_threads=n) for n in (1, 2))
    np.testing.assert_array_equal(one.nodes, two.nodes)


def test_stamps_that_run_out_start_afresh():
    X, y = sparse_and_messy()
    learner = TreeLearner(TrainingSet(stored(X), LEVELS, y, 0), Growth(2))
    draws = Resampling(samplers.Bootstrap(), len(X), seed=0).draws(range(1))
    expected = learner.fit(draws)
    stamp_range = learner._idle[0][0].sparse.stamp_range
    stamp_range[1] = 2**31 - 1000
    np.testing.assert_array_equal(learner.fit(draws).nodes, expected.nodes)
    assert stamp_range[1] < 2**20


def test_a_table_without_entries_gives_a_root():
    X = as_floats(csr_array((5, 3)))
    learner = TreeLearner(TrainingSet(X, [0] * 3, np.arange(5.0), 0), Growth(3))
    tree = learner.fit(Resampling(samplers.Everything(), 5, seed=0).draws(range(1)))
    assert tree.predict(X).tolist() == [[2.0]] * 5


def test_constraints_hold_for_the_features_that_they_name():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 30)) * (rng.random((800, 30)) < 0.2) * (np.arange(30) % 3 == 0)
    y = X[:, 9] - X[:, 18] + np.sin(3 * X[:, 27]) + rng.normal(0, 0.3, 800)
    directions = np.eye(30, dtype=int)[9] - np.eye(30, dtype=int)[18]
    forest = grow(X, y, 5, max_features=4, monotonic_cst=tuple(directions))
    assert np.corrcoef(forest.predict(stored(X))[:, 0], y)[0, 1] > 0.85
    for step in np.diag(directions)[[9, 18]]:
        assert (forest.predict(stored(X + step / 2)) >= forest.predict(stored(X))).all()
