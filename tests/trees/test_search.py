"""Split search, against trying every cut in plain NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

from bagwood.trees import Nodes, condition, node_statistics
from tests.trees.naive import all_cuts, best_gain, binned_cuts, risk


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
                ("absolute_error", rng.standard_cauchy(n)),
                ("absolute_error", rng.poisson([0.5, 3], (n, 2)) * 1.0),
                (
                    "indicator_entropy",
                    np.hstack([np.eye(k)[rng.integers(k, size=n)] for k in (5, 2)]),
                ),
                ("poisson", np.append(1.0, rng.poisson(0.5, n - 1))),
                ("poisson", rng.lognormal(0, 2, n)),
                ("poisson", np.r_[[[1.0, 1]], rng.poisson([1, 500], (n - 1, 2))]),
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
    tolerance = max(tolerance, 1e-10 * (criterion == "absolute_error"))  # Ranks break near ties.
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


@pytest.mark.parametrize("exact", [False, True])
@settings(max_examples=20)
@given(problems(st.sampled_from([100, 400, 1300]), st.sampled_from([40, 5000])))
def test_every_node_takes_the_best_cut_on_offer(grow, exact, problem):
    """A forest's nodes offer the cuts between their own bins, and a single tree's all cuts."""
    X, y, weights, criterion, min_rows = problem
    options = {"criterion": criterion, "min_samples_leaf": min_rows, "exact": exact}
    nodes = Nodes(grow(X, y, weights=weights, **options))
    passes = nodes.paths_to(nodes.forest.apply(X).T).toarray().T > 0
    ranks = rankdata(X, "dense", axis=0, nan_policy="omit")
    by_size = np.argsort(-nodes.statistics.rows, kind="stable")
    for at in by_size[np.unique(np.geomspace(1, len(nodes), 9).astype(int) - 1)]:
        rows = passes[at]
        within = y[rows], weights[rows], criterion, min_rows
        expected = best_gain(all_cuts(X[rows]) if exact else binned_cuts(ranks[rows]), *within)
        found = best_gain([] if nodes.is_leaf[at] else [passes[nodes.left[at], rows]], *within)
        assert found == pytest.approx(expected, abs=1e-5 * risk(*within[:3]) + 1e-12)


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
