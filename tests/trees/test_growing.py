import numpy as np
import pytest
from scipy.stats import kstest, uniform
from sklearn.tree import DecisionTreeRegressor

from bagwood.trees import (
    Nodes,
    impurity_decrease,
    node_statistics,
)
from tests.trees.naive import KINDS, LEVELS, messy


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("target", ["number", "class", "vector"])
def test_rows_are_routed_to_the_leaves_that_they_grew(grow, options, target):
    X, y = messy()
    y = {"number": y, "class": np.digitize(y, [-1, 0, 1]), "vector": np.c_[y, y**2]}[target]
    forest = grow(X, y, 3, n_levels=LEVELS, max_features=2, **options)
    outputs = np.eye(4)[y] if target == "class" else y.reshape(len(y), -1)
    tree = forest[2:]
    leaves, statistics = tree.apply(X)[0], node_statistics(tree)
    is_leaf = tree.nodes["skip"] == 0
    assert np.array_equal(np.bincount(leaves)[is_leaf], statistics.rows[is_leaf])
    means = np.array([outputs[leaves == leaf].mean(axis=0) for leaf in leaves])
    np.testing.assert_allclose(forest.predict_members(X)[2], means, atol=1e-9)
    np.testing.assert_allclose(statistics.value[0], outputs.mean(axis=0))
    scale = 4 if target == "class" else 1
    assert statistics.impurity[0] == pytest.approx(scale * outputs.var(axis=0).mean(), rel=1e-5)
    assert impurity_decrease(tree).sum() == pytest.approx(statistics.gain.sum())


@pytest.mark.parametrize(
    "options",
    [
        {"max_leaf_nodes": 17},
        {"ccp_alpha": 0.01},
        {"min_impurity_decrease": 0.01},
        {"min_weight_fraction_leaf": 0.02},
        {"min_samples_split": 80},
    ],
    ids=str,
)
def test_limits_mean_what_they_do_in_scikit_learn(grow, options):
    X, y = messy(1000)
    X, weights = np.nan_to_num(X).astype(np.float32), np.arange(1000) % 3 + 0.5
    theirs = DecisionTreeRegressor(random_state=0, **options).fit(X, y, sample_weight=weights)
    ours = grow(X, y, weights=weights, exact=True, **options)
    np.testing.assert_allclose(ours.predict(X)[:, 0], theirs.predict(X))


def test_output_noise_has_the_stated_size(grow):
    X, y = messy()
    noise = grow(X, y, 4, output_noise=0.5).predict_members(X)[..., 0] - y
    assert noise.std() == pytest.approx(0.5 * y.std(), rel=0.1)
    assert abs(np.corrcoef(noise)[0, 1]) < 0.15
    labels = np.arange(700) % 2
    changed = grow(X, labels, 4, output_noise=0.4).predict_members(X).argmax(axis=2) != labels
    assert changed.mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("scale", [1e-320, 1e-200, 1e-30, 1e30, 1e200, 1e300, 5e307])
def test_weights_of_any_size_grow_the_same_tree(grow, scale):
    X, y = messy(200)
    weights = np.arange(200) % 3 + 1.0
    expected = grow(X, y, weights=weights, max_depth=3).predict(X)
    tree = grow(X, y, weights=weights * scale, max_depth=3)
    np.testing.assert_allclose(tree.predict(X), expected, 1e-5)
    assert 0 < impurity_decrease(tree).sum() < np.inf


def test_targets_beyond_float32_have_finite_impurities(grow):
    X, y = messy()
    impurity = node_statistics(grow(X, y * 1e100, max_depth=3)).impurity
    assert impurity[0] == pytest.approx(y.var() * 1e200)


def test_a_pool_that_runs_out_is_enlarged(grow):
    X, y = np.arange(4000.0)[:, None], np.arange(4000) % 400
    shares = grow(X, y, 2, min_samples_leaf=2).predict(X)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (shares[np.arange(4000), y] >= 1 / 3).all()


@pytest.mark.parametrize("values", [np.geomspace(1, 1000, 40), np.r_[1:9, 200.0]])
def test_random_thresholds_are_uniform_over_the_values(grow, values):
    forest = grow(values[:, None], values, 3000, random_cuts=True, max_depth=1)
    thresholds = forest.nodes["value"][forest.node_starts[:-1]]
    assert kstest(thresholds, uniform(values[0], np.ptp(values)).cdf).pvalue > 0.01


def test_counts_hold_past_the_precision_of_float32(grow):
    n_rows = 2**24 + 2**20 + 3
    X, y = np.zeros((n_rows, 1), np.float32), np.zeros(n_rows, np.int8)
    X[-5:], y[-3:] = 1, 1
    statistics = node_statistics(grow(X, y))
    assert statistics.weight.tolist() == statistics.rows.tolist() == [n_rows, n_rows - 5, 5]
    assert statistics.value[2].tolist() == [0.4, 0.6]


@pytest.mark.parametrize("outlier", [np.inf, -np.inf, 1e12])
def test_combinations_route_rows_as_they_were_grown_beside_outliers(grow, outlier):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 3)), rng.normal(size=300)
    X[:5, 0], y[:5] = outlier, 10
    tree = grow(X, y, n_combined=2, max_depth=4)
    leaves = tree.apply(X)[0]
    assert np.array_equal(Nodes(tree).statistics.rows[leaves], np.bincount(leaves)[leaves])
