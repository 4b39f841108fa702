import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import kl_div

from bagwood.trees import Forest, Nodes, collapse, node_risks, node_statistics
from tests.trees.naive import KINDS, LEVELS, median, messy, risk
from tests.trees.statistics import statistics_of

DIRECTIONS = 1, -1, 1, 0, 0
CRITERIA = ["gini", "entropy", "squared_error", "poisson", "absolute_error"]
OPTIONS = [each for each in KINDS if "n_combined" not in each]


def problem(criterion, n=300, seed=0):
    X, y = messy(n, seed)
    y = y + np.sin(4 * X[:, 0])
    if criterion in ("gini", "entropy"):
        y = (y > 0.5).astype(int)
    elif criterion == "poisson":
        y = np.exp(y.clip(max=4)).round()
    weights = np.random.default_rng(seed).integers(1, 4, n) / 2
    settings = {"criterion": criterion, "n_levels": LEVELS, "monotonic_cst": DIRECTIONS}
    return X, y, settings | {"weights": weights}


def assert_monotone(forest, X):
    for feature in np.flatnonzero(DIRECTIONS):
        grid = np.unique(X[:, feature][~np.isnan(X[:, feature])])
        table = X[:30].repeat(len(grid), axis=0)
        table[:, feature] = np.tile(grid, 30)
        outputs = forest.predict_members(table).reshape(len(forest), 30, len(grid), -1)
        steps = np.diff(outputs, axis=2) * DIRECTIONS[feature]
        assert steps[..., -1].min() >= 0
        assert steps[..., :-1].max(initial=0) <= 0


@settings(max_examples=60)
@given(st.sampled_from(CRITERIA), st.sampled_from(OPTIONS), st.integers(0, 10**6), st.booleans())
def test_every_tree_is_exactly_monotone(grow, criterion, options, seed, median_leaves):
    X, y, more = problem(criterion, seed=seed)
    more |= {"exact": True} if criterion == "poisson" else {}  # That spares compiling a grower.
    more["median_leaves"] = median_leaves and y.dtype.kind == "f"
    assert_monotone(grow(X, y, 3, bootstrap=True, max_features=2, **more | options), X)


def loss(y, weights, predicted, criterion):
    if y.dtype.kind == "i":
        return weights @ (y != predicted.argmax())
    errors = {"squared_error": (y - predicted) ** 2, "poisson": 2 * kl_div(y, predicted)}
    return weights @ errors.get(criterion, abs(y - predicted))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("pruned", [False, True])
def test_statistics_are_those_of_the_rows_although_values_are_clipped(grow, criterion, pruned):
    X, y, options = problem(criterion)
    nodes, weights = Nodes(grow(X, y, exact=True, **options)), options["weights"]
    if pruned:
        nodes = Nodes(collapse(nodes, ~nodes.is_leaf & (nodes.statistics.depth < 7)))
        assert_monotone(nodes.forest, X)
    found, leaves = nodes.statistics, nodes.forest.apply(X)
    passes = nodes.paths_to(leaves.T).toarray().T > 0
    centre = median if criterion == "absolute_error" else lambda y, w: np.average(y, weights=w)
    centres = np.array([centre(y[rows], weights[rows]) for rows in passes])
    assert (abs(found.value[:, -1] - centres) > 0.01).sum() > 2
    assert np.array_equal(found.value[leaves[0]], nodes.forest.predict(X))
    risks = [risk(y[rows], weights[rows], criterion) for rows in passes]
    np.testing.assert_allclose(found.weight * found.impurity, risks, atol=1e-9)
    within = zip(passes, found.value, strict=True)
    losses = [loss(y[rows], weights[rows], value, criterion) for rows, value in within]
    np.testing.assert_allclose(node_risks(nodes, "misclassification"), losses, atol=1e-9)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_single_tree_splits_a_constrained_input_only_where_nothing_needs_clipping(
    grow, criterion
):
    rng = np.random.default_rng(0)
    X, weights = rng.random((3000, 1)), rng.integers(1, 4, 3000) * 1.0
    y = np.exp(np.sin(12 * X[:, 0]) - 2 * X[:, 0] + rng.normal(size=3000) / 2)
    y = (y > 0.4).astype(int) if criterion in ("gini", "entropy") else y
    options = {"criterion": criterion, "exact": True, "weights": weights}
    tree = grow(X, y, monotonic_cst=(-1,), **options)
    leaves = tree.apply(X)[0]
    centre = median if criterion == "absolute_error" else lambda y, w: np.average(y, weights=w)
    centres = [centre(y[leaves == leaf], weights[leaves == leaf]) for leaf in np.unique(leaves)]
    assert tree.n_leaves > 5
    np.testing.assert_allclose(node_statistics(tree).value[np.unique(leaves), -1], centres, 1e-5)


def test_a_feature_that_offers_no_allowed_cut_does_not_end_the_branch(grow):
    X = np.arange(40.0)[:, None].repeat(2, axis=1)
    forest = grow(X, X[:, 0], 10, max_features=1, monotonic_cst=(-1, 0))
    assert forest.notes.rows.max() < 8


def test_true_constraints_on_weak_inputs_do_not_spoil_a_forest(grow):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 4))
    y = X @ [1, 1, 0.5, 0.2] + rng.normal(size=4000)
    options = {"bootstrap": True, "max_features": 1}
    forests = (
        grow(X[:2000], y[:2000], 30, monotonic_cst=c, **options) for c in (None, (0, 0, 1, 1))
    )
    free, constrained = (np.mean((f.predict(X[2000:])[:, 0] - y[2000:]) ** 2) for f in forests)
    assert constrained < 1.1 * free


def test_trees_with_and_without_notes_can_be_joined(grow):
    X, y, options = problem("squared_error")
    changes = {"monotonic_cst": None}, {"criterion": "absolute_error"}, {}
    trees = [grow(X, y, **options | change) for change in changes]
    found = statistics_of(Forest.join(trees))
    for field, *parts in zip(found, *map(statistics_of, trees), strict=True):
        np.testing.assert_allclose(field, np.concatenate(parts))
