import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

import bagwood as bw

X = np.random.default_rng(0).normal(size=(300, 3))
y = X[:, 0] + X[:, 1] ** 2


@given(
    n=st.integers(2, 200),
    k=st.integers(1, 210),
    n_trees=st.integers(1, 9),
    depth=st.sampled_from([1, 4, None]),
    own=st.booleans(),
)
def test_matches_the_full_matrix(n, k, n_trees, depth, own):
    model = bw.RandomForestRegressor(n_trees, max_depth=depth, random_state=n).fit(X[:200], y[:200])
    train, new = X[:n], X[:n] if own else X[200:]
    full = (model.apply(new)[:, None] == model.apply(train)).mean(axis=2)
    if own:
        np.fill_diagonal(full, -1)
    expected = np.argsort(-full, axis=1, kind="stable")[:, : min(k, n - own)]
    found = bw.proximity(model, train, None if own else new, n_neighbors=k, n_jobs=2)
    np.testing.assert_array_equal(found.indices, expected)
    np.testing.assert_allclose(found.values, np.take_along_axis(full, expected, 1))
    if k >= n:
        np.testing.assert_allclose(found.to_sparse().toarray(), full.clip(0))


@pytest.mark.parametrize("n_trees", [5, 16, 40])
@pytest.mark.parametrize("own", [True, False])
def test_large_leaves_are_searched_in_part_with_the_same_result(n_trees, own):
    rng = np.random.default_rng(n_trees)
    labels = np.arange(1000) % 2
    rows = rng.normal(size=(1000, 3)) + 2.5 * labels[:, None] * [1, 1, 0]
    model = bw.RandomForestClassifier(n_trees, random_state=0).fit(rows, labels)
    train, new = rows[:600], rows[:600] if own else rows[600:]  # So some leaves are empty.
    full = (model.apply(new)[:, None] == model.apply(train)).mean(axis=2) - 2 * own * np.eye(
        len(new), 600
    )
    found = bw.proximity(model, train, None if own else new, n_neighbors=4)
    np.testing.assert_array_equal(found.indices, np.argsort(-full, axis=1, kind="stable")[:, :4])
    np.testing.assert_allclose(found.values, -np.sort(-full)[:, :4])


def test_shows_itself():
    found = bw.proximity(bw.DecisionTreeRegressor().fit(X, y), X, X[5:7], n_neighbors=2)
    assert found.to_frame().iloc[2].to_dict() == {
        "row": 1,
        "rank": 1,
        "neighbor": 6,
        "proximity": 1,
    }
    assert "6 (1.00)" in repr(found)


def test_bad_input_names_its_cause():
    model = bw.RandomForestRegressor(3).fit(X, y)
    assert bw.proximity(model, X, X[:0]).indices.shape == (0, 10)
    with pytest.raises(NotFittedError):
        bw.proximity(bw.RandomForestRegressor(), X)
    with pytest.raises(ValueError, match="n_neighbors"):
        bw.proximity(model, X, n_neighbors=0)
    with pytest.raises(ValueError, match="no neighbours"):
        bw.proximity(model, X[:1])
    with pytest.raises(ValueError, match="own trees"):
        bw.proximity(bw.BaggingRegressor(LinearRegression(), 2).fit(X, y), X)
