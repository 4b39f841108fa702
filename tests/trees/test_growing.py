import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import kstest, rankdata, uniform
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bagwood.bagging import RowLists, Threads
from bagwood.trees import (
    Forest,
    Nodes,
    condition,
    impurity_decrease,
    node_risks,
    node_statistics,
    weakest_links,
)
from bagwood.trees.preparing.ranks import rank_table

KINDS = [
    {},
    {"exact": True},
    {"random_cuts": True},
    {"n_combined": 2},
    {"n_combined": 3, "random_cuts": True},
    {"max_leaf_nodes": 30},
    {"max_depth": 4, "min_samples_leaf": 3},
    {"ccp_alpha": 0.002},
]
LEVELS = [0, 0, 0, 5, 300]


def messy(n=700, seed=0):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(n, 2)), rng.integers([3, 5, 300], size=(n, 3))]
    y = X[:, 0] * X[:, 2] + X[:, 3] % 2 + rng.normal(size=n)
    X[:, 1:][rng.random((n, 4)) < 0.1] = np.nan
    return X, y


def naive_leaf(tree, row, conditions):
    at = 0
    while skip := int(tree.nodes["skip"][at]):
        asked = conditions.setdefault(at, condition(tree, at))
        value = row[asked.features[0]]
        if asked.coefficients is not None:
            value = np.nansum((row[asked.features] - asked.centres) * asked.coefficients)
        if asked.left_levels is not None:
            known = value in asked.left_levels or value in asked.right_levels
            left = value in asked.left_levels if known else asked.missing_left
        else:
            left = asked.missing_left if np.isnan(value) else value <= asked.threshold
        at += skip + (not left)
    return at


@given(
    st.sampled_from([np.float32, np.float64]).flatmap(
        lambda dtype: arrays(dtype, st.tuples(st.integers(1, 300), st.integers(1, 3)))
    ),
    st.booleans(),
)
def test_ranks_order_the_values(X, stretched):
    numeric, rows = np.zeros(X.shape[1], int), np.arange(len(X), dtype=np.int32)
    table = rank_table(X, numeric, rows, Threads(1), stretched=stretched)
    for values, column in zip(X.T, table.columns, strict=True):
        for start, stride in (column[0], column["width"]), (column[1], table.row_width):
            at = start + stride * np.arange(len(X))[:, None] + np.arange(column["width"])
            ranks, present = table.data[at] @ 256 ** np.arange(column["width"]), ~np.isnan(values)
            assert np.array_equal(ranks > 0, present)
            assert np.array_equal(rankdata(ranks[present]), rankdata(values[present]))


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


@pytest.mark.parametrize("options", KINDS[:5], ids=str)
def test_routing_matches_a_naive_walk(grow, options):
    X, y = messy()
    forest, new = grow(X, y, 2, n_levels=LEVELS, bootstrap=True, **options), messy(300, 1)[0]
    new[:5, 0] = np.inf, -np.inf, np.nan, np.inf, np.nan
    for i in range(2):
        conditions = {}
        expected = [naive_leaf(forest[i : i + 1], row, conditions) for row in new]
        assert forest.apply(new)[i].tolist() == expected
        assert forest.apply(np.asfortranarray(new[:3]))[i].tolist() == expected[:3]
        listed = forest[i : i + 1].leaves_of_lists(new, RowLists.join([np.arange(300)]))
        assert listed.tolist() == expected


@pytest.mark.parametrize("gaps", [False, True])
def test_the_fused_sums_equal_aggregating_the_members(grow, gaps):
    from bagwood.bagging.aggregators import Mean, Vote

    X, y = messy(3000)
    X = X if gaps else np.nan_to_num(X)
    classes = grow(X, np.digitize(y, [0, 1]), 30, n_levels=LEVELS, bootstrap=True, max_depth=9)
    assert np.array_equal(classes.predict(X, 2, votes=True), Vote()(classes.predict_members(X)))
    for forest in classes, grow(X, y, 30, bootstrap=True):
        assert np.array_equal(forest.predict(X, 2), Mean()(forest.predict_members(X)))
        assert np.array_equal(forest.predict(X, 2)[7], forest.predict(X[7:8])[0])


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


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_the_pruning_path_matches_scikit_learns(grow, criterion):
    X, y = messy(1000)
    X, y = np.nan_to_num(X).astype(np.float32), np.digitize(y, [0, 1])
    options = {"criterion": criterion, "min_samples_leaf": 25}
    theirs = DecisionTreeClassifier(random_state=0, **options).cost_complexity_pruning_path(X, y)
    tree = grow(X, y, exact=True, **options)
    links = weakest_links(Nodes(tree), node_risks(Nodes(tree), "impurity"))
    np.testing.assert_allclose(links.penalties[1:] / 1000, theirs.ccp_alphas[1:])
    np.testing.assert_allclose(links.risks / 1000, theirs.impurities)


def test_median_leaves(grow):
    X, y = messy()
    y, weights = np.c_[y, y**3], np.arange(700) % 3 + 1.0
    for targets in y, y[:, :1]:
        forest = grow(X, targets, 2, weights=weights, min_samples_leaf=9, median_leaves=True)
        leaves, repeats = forest.apply(X)[1], weights.astype(int)
        expected = [np.median(targets.repeat(repeats * (leaves == at), 0), 0) for at in leaves]
        np.testing.assert_allclose(forest.predict_members(X)[1], expected)


@pytest.mark.parametrize("n_targets", [1, 2])
def test_median_leaves_leave_impurities_and_gains_as_they_are(grow, n_targets):
    X, y = messy()
    y, options = np.c_[y**3, y][:, :n_targets], {"bootstrap": True, "min_samples_leaf": 9}
    means, medians = (grow(X, y, 3, median_leaves=flag, **options) for flag in (False, True))
    expected, found = node_statistics(means[1:]), node_statistics(medians[1:])
    np.testing.assert_allclose(found.impurity, expected.impurity)
    np.testing.assert_allclose(found.gain, expected.gain)
    np.testing.assert_allclose(found.value[0], expected.value[0])
    assert np.array_equal(found.value[medians.apply(X)[1]], medians.predict_members(X)[1])
    mixed = node_statistics(Forest.join([means[1:], medians[1:]]))
    np.testing.assert_allclose(mixed.gain, np.tile(expected.gain, 2))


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


def test_a_pool_that_runs_out_is_enlarged(grow):
    X, y = np.arange(4000.0)[:, None], np.arange(4000) % 400
    shares = grow(X, y, 2, min_samples_leaf=2).predict(X)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (shares[np.arange(4000), y] >= 1 / 3).all()


@pytest.mark.parametrize("classes", [False, True])
def test_the_shortcut_for_two_rows_grows_the_same_trees(grow, classes):
    X, y = messy()
    y = np.digitize(y, [-1, 0, 1]) if classes else y
    options = {"n_levels": LEVELS, "bootstrap": True, "max_features": 2}
    quick, general = (grow(X, y, 3, min_weight_fraction_leaf=w, **options) for w in (0, 1e-9))
    assert np.array_equal(quick.nodes, general.nodes)
    assert all(map(np.array_equal, quick.notes, general.notes))


def test_trees_of_different_kinds_can_be_joined(grow):
    X, y = messy()
    parts = [grow(X, y, 9, n_levels=LEVELS, n_combined=n) for n in (2, 1)]
    expected = np.concatenate([part.predict_members(X) for part in parts])
    assert np.array_equal(Forest.join(parts).predict_members(X), expected)


@pytest.mark.parametrize("values", [np.geomspace(1, 1000, 40), np.r_[1:9, 200.0]])
def test_random_thresholds_are_uniform_over_the_values(grow, values):
    forest = grow(values[:, None], values, 3000, random_cuts=True, max_depth=1)
    thresholds = forest.nodes["value"][forest.node_starts[:-1]]
    assert kstest(thresholds, uniform(values[0], np.ptp(values)).cdf).pvalue > 0.01


@pytest.mark.parametrize("n_rows", [300, 70_000])
def test_adjacent_floats_get_distinct_ranks(grow, n_rows):
    steps = np.random.default_rng(0).permutation(n_rows)
    X, y = (1.5 + steps * 2.0**-52)[:, None], steps % 2
    assert np.array_equal(grow(X, y * 1.0, random_cuts=True).predict(X)[:, 0], y)


def test_counts_hold_past_the_precision_of_float32(grow):
    n_rows = 2**24 + 2**20 + 3
    X, y = np.zeros((n_rows, 1), np.float32), np.zeros(n_rows, np.int8)
    X[-5:], y[-3:] = 1, 1
    statistics = node_statistics(grow(X, y))
    assert statistics.weight.tolist() == statistics.rows.tolist() == [n_rows, n_rows - 5, 5]
    assert statistics.value[2].tolist() == [0.4, 0.6]
