"""Merging rows that are alike must change nothing but the time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bagwood.trees import Nodes, TrainingSet, learner
from bagwood.trees.preparing.duplicates import NO_DUPLICATES


def tied_table(seed, n=3000):
    rng = np.random.default_rng(seed)
    X = rng.integers([2, 5, 6, 9], size=(n, 4)) * 1.0
    y = X @ rng.normal(size=4) + rng.normal(size=n)
    X[rng.random(n) < 0.1, 1] = np.nan
    return X, y


@given(st.integers(0, 10**6), st.sampled_from([0, 3]))
def test_sets_are_the_distinct_rows(seed, n_classes):
    X, y = tied_table(seed)
    y = np.digitize(y, np.quantile(y, [0.3, 0.6])) if n_classes else y
    training = TrainingSet(X, np.zeros(4, int), y, n_classes)
    sets, firsts = training.duplicates(stretched=False)
    rows = np.c_[np.nan_to_num(X, nan=-1), y * n_classes][
        training.ranks(stretched=False).source_rows
    ]
    assert np.array_equal(firsts, np.sort(np.unique(rows, axis=0, return_index=True)[1]))
    assert np.array_equal(rows[firsts[sets]], rows)


def test_a_table_of_distinct_rows_has_no_sets():
    X = np.random.default_rng(0).random((1000, 2))
    assert TrainingSet(X, [0, 0], X[:, 0], 0).duplicates(stretched=False) is NO_DUPLICATES


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([None, 4]))
def test_merged_rows_give_the_same_trees(grow, seed, classes, max_depth):
    X, y = tied_table(seed)
    y = (y > np.median(y)) * 1 if classes else y + 1e9 * (X[:, 0] == 1)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y))
    options = {"n_levels": [0, 0, 6, 0], "bootstrap": True, "max_depth": max_depth}
    merged = grow(X, y, weights=weights, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learner, "may_merge", lambda growth, training: False)
        plain = grow(X, y, weights=weights, **options)
    assert np.array_equal(merged.pool[:10], plain.pool[:10])  # The order of the levels.
    ours, theirs = (Nodes(tree).statistics for tree in (merged, plain))
    assert (ours.rows[0], ours.weight[0]) == pytest.approx((theirs.rows[0], theirs.weight[0]))
    # Tied splits may fall differently, so compare what is left to explain.
    left_over = [
        (each.weight * each.impurity)[tree.nodes["skip"] == 0].sum()
        for each, tree in ((ours, merged), (theirs, plain))
    ]
    assert left_over[0] == pytest.approx(left_over[1], rel=1e-5)


def test_leaves_count_every_duplicate_and_keep_equal_targets_exactly(grow):
    X, y = tied_table(0)
    y = np.where(X[:, 0] == 1, 0.1, y)
    tree = grow(X, y)
    found, leaves = Nodes(tree).statistics, tree.apply(X)[0]
    assert np.array_equal(found.rows[leaves], np.bincount(leaves)[leaves])
    assert (tree.predict(X)[X[:, 0] == 1] == 0.1).all()
    squares = np.bincount(leaves, (y - tree.predict(X)[:, 0]) ** 2)[leaves]
    np.testing.assert_allclose((found.impurity * found.weight)[leaves], squares, 1e-5)


def test_constrained_trees_split_few_distinct_rows_as_they_do_many(grow):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1000, 2)) * 1.0
    y = X[:, 1] - X[:, 0]  # No cut of the first feature is allowed, so the second must be tried.
    forest = grow(X, y, 10, max_features=1, monotonic_cst=(1, 0))
    assert (np.diff(forest.node_starts) == 3).all()


def test_rows_with_equal_means_keep_their_own_medians(grow):
    X, y = np.repeat([[0.0], [1]], 600, axis=0), np.r_[np.tile([0.0, 0, 3], 200), np.ones(600)]
    assert grow(X, y, median_leaves=True).predict(X[[0, -1]]).ravel().tolist() == [0, 1]


@pytest.mark.parametrize("step", [40, 41, 42, 43])
def test_a_large_node_of_few_distinct_rows_is_cut_as_finely(grow, step):
    X = np.tile(np.arange(100.0), 20)[:, None]
    assert grow(X, (X[:, 0] > step) * 1.0, max_depth=1).nodes["value"][0] == step + 0.5


def test_very_unequal_weights_leave_the_deviation_of_duplicates_right(grow):
    X, y = np.arange(400.0).repeat(2)[:, None], np.random.default_rng(0).normal(size=800)
    tree = grow(X, y, weights=np.tile([1e-18, 1], 400))
    impurity = Nodes(tree).statistics.impurity[tree.apply(X[::2])[0]]
    np.testing.assert_allclose(impurity, 1e-18 * (y[::2] - y[1::2]) ** 2, 1e-5)
