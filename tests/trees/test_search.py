"""Split search, against trying every cut in plain NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import entr

from bagwood.trees import condition, node_statistics


def risk(y, weights, criterion):
    if y.dtype.kind == "i":
        shares = np.bincount(y, weights) / weights.sum()
        impurity = entr(shares).sum() / np.log(2) if criterion == "entropy" else 1 - shares @ shares
        return weights.sum() * impurity
    deviations = y - np.average(y, axis=0, weights=weights)
    return np.mean(weights @ deviations**2)


def best_gain(sides, y, weights, criterion, min_rows=1):
    risks = [
        risk(y[left], weights[left], criterion) + risk(y[~left], weights[~left], criterion)
        for left in sides
        if min_rows <= left.sum() <= len(y) - min_rows
    ]
    return risk(y, weights, criterion) - min(risks) if risks else 0.0


def all_cuts(X):
    for column in X.T:
        for value in np.unique(column[~np.isnan(column)]):
            yield column <= value
            yield ~(column > value)


@st.composite
def problems(draw, sizes, distinct):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, n_values = draw(sizes), draw(distinct)
    X = rng.choice(rng.normal(size=n_values), (n, 3))
    X[rng.random(X.shape) < draw(st.sampled_from([0, 0.2]))] = np.nan
    criterion, y = draw(
        st.sampled_from(
            [
                ("gini", rng.integers(2, size=n)),
                ("gini", rng.integers(7, size=n)),
                ("entropy", rng.integers(4, size=n)),
                ("squared_error", rng.lognormal(size=n)),
                ("squared_error", rng.normal(size=(n, 2))),
            ]
        )
    )
    return X, y, rng.uniform(0.1, 3, n), criterion, draw(st.sampled_from([1, 1, 4]))


def check_root(grow, problem, tolerance, **options):
    X, y, weights, criterion, min_rows = problem
    options |= {"criterion": criterion, "min_samples_leaf": min_rows}
    tree = grow(X, y, weights=weights, max_depth=1, **options)
    expected = best_gain(all_cuts(X), y, weights, criterion, min_rows)
    routed_left = tree.apply(X)[0] == 1
    found = best_gain([routed_left], y, weights, criterion, min_rows)
    assert found == pytest.approx(expected, abs=tolerance * risk(y, weights, criterion) + 1e-12)
    assert node_statistics(tree).gain[0] == pytest.approx(found, rel=1e-4, abs=1e-5)


@settings(max_examples=150)
@given(problems(st.integers(2, 64), st.sampled_from([2, 9, 1000])))
def test_small_nodes_find_the_best_cut(grow, problem):
    check_root(grow, problem, 1e-5)


@given(problems(st.sampled_from([70, 300, 1500, 40_000]), st.sampled_from([2, 12, 25])))
def test_large_nodes_with_few_values_find_the_best_cut(grow, problem):
    check_root(grow, problem, 1e-6)


@given(problems(st.integers(2, 700), st.sampled_from([9, 200, 5000])))
def test_exact_search_finds_the_best_cut_at_any_size(grow, problem):
    check_root(grow, problem, 1e-12, exact=True)


def test_bins_come_close_to_the_best_cut(grow):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 2))
    y, weights = np.sin(X[:, 1]) + rng.normal(size=1200) / 3, np.ones(1200)
    gain = node_statistics(grow(X, y, max_depth=1)).gain[0]
    assert gain > 0.99 * best_gain(all_cuts(X), y, weights, "squared_error")


@given(st.integers(0, 10**6), st.booleans())
def test_a_single_tree_finds_the_best_subset_of_levels(grow, seed, classes):
    rng = np.random.default_rng(seed)
    levels, weights = rng.integers(6, size=50), rng.uniform(0.5, 2, 50)
    y = rng.integers(2, size=50) if classes else rng.normal(size=50)
    tree = grow(levels[:, None] * 1.0, y, n_levels=[6], weights=weights, max_depth=1, exact=True)
    subsets = (np.array(bits)[levels] for bits in itertools.product([False, True], repeat=6))
    assert node_statistics(tree).gain[0] == pytest.approx(best_gain(subsets, y, weights, "gini"))
    left = np.isin(levels, condition(tree, 0).left_levels)
    assert np.array_equal(tree.apply(levels[:, None] * 1.0)[0] == 1, left)
