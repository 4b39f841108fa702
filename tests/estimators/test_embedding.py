import inspect
import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import bagwood as bw
from tests.io.models.zoo import make_table

X, _, Y = make_table(400)


def expected_failures(estimator):
    reason = "each copy of a row has noise of its own; scikit-learn's class fails this too"
    return {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}


@estimator_checks.parametrize_with_checks(
    [bw.RandomTreesEmbedding(5)], expected_failed_checks=expected_failures
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ["", "_pandas"])
def test_names_out(kind):
    check = getattr(estimator_checks, f"check_transformer_get_feature_names_out{kind}")
    check("RandomTreesEmbedding", bw.RandomTreesEmbedding(5))


def test_parameters_are_scikit_learns():
    ours, theirs = (
        inspect.signature(each.RandomTreesEmbedding).parameters for each in (bw, ensemble)
    )
    assert ours.keys() - theirs.keys() <= {"categorical_features"}
    assert all((ours[k].kind, ours[k].default) == (p.kind, p.default) for k, p in theirs.items())
    assert not hasattr(bw.RandomTreesEmbedding(), "predict")


def test_columns_are_the_leaves_of_a_table_as_it_is():
    model = bw.RandomTreesEmbedding(7, random_state=0)
    leaves, reached = model.fit_transform(X), model.apply(X)
    assert isinstance(leaves, sparse.csr_matrix)
    assert leaves.sum(axis=0).min() > 0
    names = model.get_feature_names_out()
    assert names[leaves[3].indices].tolist() == [
        f"randomtreesembedding_{b}_{at}" for b, at in enumerate(reached[3])
    ]
    assert_array_equal(model.one_hot_encoder_.transform(reached).toarray(), leaves.toarray())
    assert_array_equal(model[2].apply(X), reached[:, 2])
    assert model[2].tree_.max_depth == 5
    assert model.transform(X[:0]).shape == (0, len(names))
    with sklearn.config_context(sparse_interface="sparray"):
        assert isinstance(model.transform(X), sparse.csr_array)
    frame = model.set_params(sparse_output=False).set_output(transform="pandas").transform(X)
    assert_array_equal(frame[names], leaves.toarray())


def test_files_pickles_and_warm_starts_give_the_same_columns(tmp_path):
    model = bw.RandomTreesEmbedding(6, sparse_output=False, random_state=0).fit(X)
    bw.save(model, tmp_path / "leaves.bagwood")
    grown = bw.RandomTreesEmbedding(2, sparse_output=False, random_state=0, warm_start=True).fit(X)
    for other in (
        bw.load(tmp_path / "leaves.bagwood"),
        pickle.loads(pickle.dumps(model)),
        grown.set_params(n_estimators=6).fit(X),
    ):
        assert_array_equal(other.transform(X), model.transform(X))


def test_rows_share_leaves_as_often_as_in_scikit_learn():
    numbers = np.random.default_rng(0).lognormal(size=(200, 3))
    shared = []
    for library in bw, ensemble:
        leaves = library.RandomTreesEmbedding(300, random_state=0).fit_transform(numbers)
        shared.append((leaves @ leaves.T).toarray() / 300)
    assert np.abs(shared[0] - shared[1]).mean() < 0.04  # Chance alone gives about 0.025.


def test_no_two_levels_are_nearer_than_others():
    levels = [[letter] for letter in "abcdef"]
    model = bw.RandomTreesEmbedding(400, max_depth=1, random_state=0).fit(levels * 50)
    leaves = model.transform(levels).toarray()
    shared = (leaves @ leaves.T)[np.triu_indices(6, 1)] / 400
    assert_allclose(shared, shared.mean(), atol=0.09)


def test_a_linear_model_learns_from_it():
    pipeline = make_pipeline(bw.RandomTreesEmbedding(random_state=0), Ridge(10))
    assert pipeline.fit(X[:300], Y[:300]).score(X[300:], Y[300:]) > 0.6
