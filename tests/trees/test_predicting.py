from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bagwood._compiled.matrix import as_matrix
from bagwood.bagging import RowLists
from bagwood.bagging.aggregators import Mean, Vote
from bagwood.bagging.left_out import find_left_out
from bagwood.trees import Forest, Nodes
from bagwood.trees.joining import Appender
from bagwood.trees.predicting.repeats import distinct_rows
from tests.trees.naive import KINDS, LEVELS, messy, naive_path


@pytest.mark.parametrize("options", KINDS[:5], ids=str)
def test_routing_matches_a_naive_walk(grow, options):
    X, y = messy()
    forest, new = grow(X, y, 2, n_levels=LEVELS, bootstrap=True, **options), messy(300, 1)[0]
    new[:5, 0] = np.inf, -np.inf, np.nan, np.inf, np.nan
    for i in range(2):
        nodes = Nodes(forest[i : i + 1])
        expected = [naive_path(nodes, row)[-1] for row in new]
        assert forest.apply(new)[i].tolist() == expected
        assert forest.apply(np.asfortranarray(new[:3]))[i].tolist() == expected[:3]
        listed = forest[i : i + 1].leaves_of_lists(new, RowLists.join([np.arange(300)]))
        assert listed.tolist() == expected


@pytest.mark.parametrize("gaps", [False, True])
def test_the_fused_sums_equal_aggregating_the_members(grow, gaps):
    X, y = messy(3000)
    X = X if gaps else np.nan_to_num(X)
    classes = grow(X, np.digitize(y, [0, 1]), 30, n_levels=LEVELS, bootstrap=True, max_depth=9)
    assert np.array_equal(classes.predict(X, 2, votes=True), Vote()(classes.predict_members(X)))
    for forest in classes, grow(X, y, 30, bootstrap=True):
        assert np.array_equal(forest.predict(X, 2), Mean()(forest.predict_members(X)))
        assert np.array_equal(forest.predict(X, 2)[7], forest.predict(X[7:8])[0])


def test_trees_of_different_kinds_can_be_joined(grow):
    X, y = messy()
    parts = [grow(X, y, 9, n_levels=LEVELS, n_combined=n) for n in (2, 1)]
    expected = np.concatenate([part.predict_members(X) for part in parts])
    assert np.array_equal(Forest.join(parts).predict_members(X), expected)


@pytest.fixture(scope="module", params=[0, 1, 3, 4, "numeric", "wide", "outputs"])
def walked(request, grow):
    """A forest, some awkward rows, and the leaves that a naive walk gives them."""
    (X, y), new = messy(400), messy(150, 1)[0]
    options = {"n_levels": LEVELS}
    if request.param == "wide":  # Too wide to be copied.
        X, new = (np.tile(table, 100) for table in (X, new))
        options = {"max_features": 3, "max_depth": 3}
    elif request.param == "outputs":
        y, options = np.c_[y, X[:, 0]], {"min_samples_leaf": 2}
    elif request.param == "numeric":
        y, options = np.digitize(y, [0, 1]), {"min_samples_leaf": 2}
    else:
        options |= KINDS[request.param]
    forest = grow(X, y, 9, bootstrap=True, **options)
    new[75:] = np.nan_to_num(new[75:])
    new[:3, 0], new[75:78, 0] = (np.inf, -np.inf, np.nan), (np.inf, -np.inf, -0.0)
    new = new.astype(np.float32).astype(np.float64)
    on_first = forest.nodes["value"][forest.nodes["input"] >> 1 == 1][:20]
    new[130 : 130 + len(on_first), 0] = on_first  # Exactly on thresholds, which float32 is not.
    trees = [Nodes(forest[i : i + 1]) for i in range(len(forest))]
    with np.errstate(invalid="ignore"):
        return forest, new, np.array([[naive_path(tree, row)[-1] for row in new] for tree in trees])


def outputs_at(forest, leaves):
    """Trees by rows by outputs, read from the arrays as ``layout`` describes them."""
    values = forest.nodes["value"][leaves + forest.node_starts[:-1, None]][..., None]
    if forest.n_outputs == 1:
        return values
    outputs = np.arange(forest.n_outputs)
    places = forest.pool_starts[:-1, None, None] + values.astype(int) - forest.n_classes + outputs
    return np.where(values < forest.n_classes, values == outputs, forest.pool[places])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    n_rows=st.sampled_from([1, 2, 16, 17, 31, 32, 63, 64, 65, 255, 256, 1024, 1025, 4200]),
    among=st.sampled_from([(0, 150), (75, 150), (75, 130), (0, 130), (80, 83)]),
    order=st.sampled_from("CF"),
    seed=st.integers(0, 99),
)
def test_every_way_down_matches_a_naive_walk(walked, n_rows, among, order, seed):
    (forest, new, leaves), rng = walked, np.random.default_rng(seed)
    rows = rng.integers(*among, n_rows)
    X = np.asarray(new[rows], np.float32 if among[1] <= 130 else np.float64, order)
    each = outputs_at(forest, leaves[:, rows])
    assert np.array_equal(forest.apply(X, 2), leaves[:, rows])
    assert np.array_equal(forest.predict_members(X), each)
    assert np.array_equal(forest.predict(X), Mean()(each))

    mask, arranged = rng.random((9, n_rows)) < rng.random(), forest.arrange(X, slice(0, n_rows))
    assert sorted(arranged) == list(range(n_rows))
    left_out = find_left_out(np.packbits(mask, axis=1), range(2, 9), arranged)
    assert np.array_equal(left_out.lists.rows, mask[2:, arranged].nonzero()[1])
    values, classes = forest.predict_left_out(X, left_out)
    expected = each[2:, arranged][mask[2:, arranged]]
    certain = classes >= 0 if len(classes) else np.zeros(len(expected), bool)
    assert np.array_equal(values, expected[~certain])
    assert (expected[certain, classes[classes >= 0]] == 1).all()


def test_many_distinct_rows_get_the_answers_that_they_get_alone(grow):
    (X, y), new = messy(3000), messy(2500, 1)[0]
    forest = grow(X, np.digitize(y, np.linspace(-2, 2, 20)), 30, bootstrap=True, min_samples_leaf=3)
    alone = [forest.predict(new[i : i + 1])[0] for i in range(len(new))]
    assert np.array_equal(forest.predict(new, 2), alone)


def test_only_equal_rows_stand_for_each_other():
    X = np.random.default_rng(0).choice([0.0, 1.0, 1 + 2**-52, np.nan], (3000, 4))
    firsts, places = distinct_rows(as_matrix(X), 4, slice(500, 3000))
    assert np.array_equal(X[firsts[places]], X[500:], equal_nan=True)
    assert len(firsts) < 1.1 * 4**4


@pytest.mark.parametrize(("n_helpers", "n_like_it"), [(0, 0), (1, 0), (3, 0), (3, 2**25)])
def test_appended_arrays_lie_end_to_end_however_the_room_grows(n_helpers, n_like_it):
    sizes = [0, 1, 2**17, 5, *[2**18] * 8, 0, 3]
    parts = [np.random.default_rng(i).random(size) for i, size in enumerate(sizes)]
    with ThreadPoolExecutor(3) as pool:
        appender = Appender(pool, n_helpers)
        for part in parts:
            appender.add(part, n_like_it)
        assert np.array_equal(appender.finish().view(float), np.concatenate(parts))
