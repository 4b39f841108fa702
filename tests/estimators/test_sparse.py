"""Sparse input through the public interface, against the same table as an array."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bagwood as bw
from bagwood.data import Schema, hash_rows

RNG = np.random.default_rng(0)
DENSE = RNG.integers(-2, 6, (600, 700)) * (RNG.random((600, 700)) < 0.5 / np.arange(1, 701) ** 0.6)
X = sparse.csr_array(DENSE)
AMOUNT = DENSE[:, 0] + 2 * DENSE[:, 2] + RNG.normal(size=600)
LABEL = np.where(AMOUNT > 1, "yes", "no")
WIDE = sparse.csr_array((X.data, X.indices * 1400, X.indptr), (600, 2**20))


def untidy(dense):
    """CSR with 64-bit indices in no order, each entry in two halves, and stored zeros."""
    rows, columns = np.nonzero((dense != 0) | (RNG.random(dense.shape) < 0.002))
    order = np.lexsort((RNG.random(2 * len(rows)), rows.repeat(2)))
    X = sparse.csr_array(dense.shape)
    X.data, X.indices = dense[rows, columns].repeat(2)[order] / 2, columns.repeat(2)[order]
    X.indptr = np.append(0, 2 * np.bincount(rows, minlength=len(dense)).cumsum())
    return X


def frame(dense):
    return pd.DataFrame(dense).astype(pd.SparseDtype(dense.dtype, dense.dtype.type(0)))


FORMS = [
    *(sparse.csr_matrix, sparse.csc_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_array),
    *(sparse.dok_array, lambda dense: sparse.bsr_array(dense, blocksize=(1, 2)), untidy, frame),
    lambda dense: untidy(dense.T).T,
]


@pytest.fixture(scope="module")
def forest():
    return bw.RandomForestClassifier(30, random_state=0).fit(X, LABEL)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_encoded_alike_and_left_unchanged(form):
    dense = np.where(DENSE == -2, np.nan, DENSE / 10)
    before = pickle.dumps(given := form(dense))
    matrix = Schema.learn_and_encode(given)[1]
    assert matrix.format == "csr"
    assert matrix.has_canonical_format
    assert_array_equal(matrix.toarray(), dense)
    assert_array_equal(hash_rows(matrix), hash_rows(dense))
    if not isinstance(given, pd.DataFrame):
        assert pickle.dumps(given) == before


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32, np.longdouble])
def test_every_type_keeps_its_values(dtype):
    matrix = Schema.learn_and_encode(abs(X).astype(dtype))[1]
    assert matrix.dtype in (np.float32, np.float64)
    assert_array_equal(matrix.toarray(), abs(DENSE).astype(dtype))


def test_small_or_full_tables_become_dense():
    for table in X[:50], sparse.csr_array(DENSE + np.tri(600, 700)):
        assert_array_equal(Schema.learn_and_encode(table)[1], table.toarray(), strict=False)


def test_broken_indices_are_refused(forest):
    broken = X.copy()
    broken.indices[5] = 700
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        forest.predict(broken)


def test_what_needs_a_huge_matrix_dense_refuses_it():
    with pytest.raises(MemoryError, match="fewer columns"):
        bw.RandomForestRegressor(n_combined=2).fit(sparse.eye_array(10**6), np.arange(10**6))


@pytest.mark.parametrize(
    "model",
    [
        bw.RandomForestRegressor(20, quantiles=True),
        bw.RandomForestRegressor(20, aggregate="median"),
        bw.ExtraTreesRegressor(20),
        bw.DecisionTreeRegressor(prune="cv"),
        bw.BaggingRegressor(n_estimators=5),
        bw.BaggingRegressor(n_estimators=5, max_features=0.99),
    ],
    ids=repr,
)
def test_a_model_fitted_on_either_form_predicts_alike_on_both(model):
    for table in X, DENSE:
        predicted = model.set_params(random_state=0).fit(table, AMOUNT).predict(X)
        assert_array_equal(predicted, model.predict(DENSE))
        assert np.corrcoef(predicted, AMOUNT)[0, 1] > 0.9
    if getattr(model, "quantiles", False):
        assert_array_equal(model.predict_quantiles(X), model.predict_quantiles(DENSE))
        assert_array_equal(model.predict_interval(X), model.predict_interval(DENSE))


def test_out_of_bag_results_leaves_and_paths(forest):
    left_out = np.array([~np.isin(np.arange(600), bag) for bag in forest.estimators_samples_])
    expected = np.einsum("br,brk->rk", left_out / left_out.sum(0), forest.predict_members(DENSE))
    assert_allclose(forest.oob_decision_function_, expected)
    assert_array_equal(forest.apply(X), forest.apply(DENSE))
    assert not (forest.decision_path(X)[0] != forest.decision_path(DENSE)[0]).nnz
    assert_array_equal(bw.proximity(forest, X).indices, bw.proximity(forest, DENSE).indices)


def test_importance_and_shap_are_those_of_the_array(forest):
    ours, theirs = (bw.oob_importance(forest, table, LABEL) for table in (X, DENSE))
    assert_allclose(ours.class_mean, theirs.class_mean)
    assert_allclose(ours.std_error, theirs.std_error)
    assert_allclose(ours.impurity, theirs.impurity)
    assert_allclose(ours.forest_mean, theirs.forest_mean, atol=2 * theirs.forest_std_error.max())
    assert np.flatnonzero(ours.significant).tolist() == [0, 2]
    assert_array_equal(bw.shap_values(forest, X).values, bw.shap_values(forest, DENSE).values)


def test_a_frame_with_sparse_dense_and_text_columns():
    table = frame(DENSE).add_prefix("w").assign(size=AMOUNT, kind=np.resize(list("abcd"), 600))
    table["flag"] = pd.arrays.SparseArray(DENSE[:, 1] > 0)
    table["gaps"] = pd.arrays.SparseArray(np.where(DENSE[:, 3], 1.0, np.nan))
    y = table["kind"].isin(["a", "c"]) ^ (AMOUNT > 2)
    model = bw.RandomForestClassifier(20, max_features=0.5, random_state=0).fit(table, y)
    plain = pd.DataFrame({name: np.asarray(column) for name, column in table.items()})
    assert sparse.issparse(model.schema_.encode(table))
    assert_array_equal(model.schema_.encode(table).toarray(), model.schema_.encode(plain))
    assert model.schema_.kinds[-4:] == ("number", "category", "boolean", "number")
    assert model.oob_score_ > 0.9
    assert_array_equal(model.predict_proba(table.iloc[:, ::-1]), model.predict_proba(plain))


@pytest.mark.parametrize("y", [AMOUNT, (AMOUNT > 1) * 1], ids=["numbers", "classes"])
def test_a_leak_and_repeated_rows_are_pointed_out(y):
    leaky = sparse.hstack([X, 3.0 * y[:, None]], "csr")[np.arange(900) % 600]
    kind = bw.RandomForestRegressor if y is AMOUNT else bw.RandomForestClassifier
    text = " ".join(str(bw.summary(kind(5).fit(leaky, np.resize(y, 900)))).split())
    assert "'x700' gives the answer away" in text
    assert "of the training rows repeat" in text


def test_a_million_columns_stay_sparse(tmp_path):
    model = bw.RandomForestClassifier(10, random_state=0).fit(X, LABEL).set_params(max_features=26)
    narrow = model.predict_proba(X), model.feature_importances_, bw.shap_values(model, X[:20])
    tracemalloc.start()
    model.fit(WIDE, LABEL)
    explained = bw.shap_values(model, WIDE[:20])
    importance = bw.oob_importance(model, WIDE, LABEL)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6  # As an array, the table takes 2.5 GB.
    assert_array_equal(model.predict_proba(WIDE), narrow[0])
    assert_allclose(model.feature_importances_[: 700 * 1400 : 1400], narrow[1])
    assert set(np.argsort(-importance.forest_mean)[:2]) == {0, 2800}
    assert explained.values.shape == (20, 2**20, 2)
    assert_allclose(
        explained.base_values + explained.values.sum(axis=1), narrow[0][:20], atol=1e-12
    )
    assert_allclose(explained.to_frame()["yes"]["x2800"], narrow[2].values[:, 2, 1], atol=1e-12)
    assert "x2800" in str(explained)
    bw.save(model, path := tmp_path / "wide.bagwood")
    assert path.stat().st_size < 100_000
    assert_array_equal(bw.load(path).predict_proba(WIDE), narrow[0])


def test_effects_are_those_of_the_array(forest):
    rows = np.arange(600)
    lines = [bw.plot.effect(forest, table[rows], 2).lines[0] for table in (X, DENSE)]
    assert_allclose(lines[0].get_xydata(), lines[1].get_xydata())
