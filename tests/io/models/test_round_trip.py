import copy
import dataclasses
import datetime
import pickle
from decimal import Decimal

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import bagwood as bw
from bagwood.bagging import Resampling
from bagwood.estimators.base import Model
from bagwood.io.models import describe, is_model_file
from bagwood.trees import Forest, condition
from tests.io.models import zoo
from tests.trees.statistics import statistics_of


def assert_same(a, b):
    """Equal in every field, so that a field which the stored state forgets is noticed."""
    if isinstance(a, Forest):  # Pools may be laid out anew, so compare what they mean.
        pooled = {"nodes": None, "pool": None, "pool_starts": None, "n_orders": None}
        assert_same(a.__getstate__() | pooled, b.__getstate__() | pooled)
        assert a.n_orders in (b.n_orders, -1)
        assert_same(statistics_of(a), statistics_of(b))
        assert_array_equal(a.nodes["skip"], b.nodes["skip"])
        for i in range(len(a)):
            for node in np.flatnonzero(a[i : i + 1].nodes["skip"]):
                assert_same(condition(a[i : i + 1], node), condition(b[i : i + 1], node))
    elif isinstance(a, Model | Resampling):
        assert type(a) is type(b)
        assert_same(vars(a), vars(b))
    elif dataclasses.is_dataclass(a):
        assert type(a) is type(b)
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, dict):
        assert a.keys() == b.keys()
        assert_same([a[key] for key in a], [b[key] for key in a])
    elif isinstance(a, list | tuple):
        assert type(a) is type(b)
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    else:
        assert_array_equal(a, b, strict=isinstance(a, np.ndarray))


def reloaded(model, path, **options):
    bw.save(model, path, **options)
    return bw.load(path)


def through_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


@pytest.mark.parametrize(
    "restore",
    [
        lambda model, path: reloaded(model, path, per_row=True),
        lambda model, path: pickle.loads(pickle.dumps(model)),
        lambda model, path: copy.deepcopy(model),
        through_joblib,
    ],
    ids=["file", "pickle", "deepcopy", "joblib"],
)
def test_the_whole_state_comes_back(models, new_rows, tmp_path, restore):
    for name, model in models.items():
        restored = restore(model, tmp_path / name)
        assert_same(model, restored)
        assert_same(zoo.answers(model, new_rows), zoo.answers(restored, new_rows))


def test_rows_are_left_out_unless_asked(models, new_rows, path):
    for model in models.values():
        loaded = reloaded(model, path)
        assert loaded.fitted_.oob_rows is None
        assert loaded.fitted_.resampling is None
        assert_same(zoo.answers(model, new_rows), zoo.answers(loaded, new_rows))
        if model.fitted_.task.has_target:
            assert repr(bw.summary(loaded)) == repr(bw.summary(model))


def test_the_zoo_keeps_every_kind_of_part_and_has_pairs(models):
    parts = [p for m in models.values() for p in getattr(m.fitted_.members, "parts", ())]
    assert {part.name for part in parts if part.weight} == {part.name for part in parts}
    assert {"additive model", "boosted trees"} < {part.name for part in parts}
    assert any(part.model is None for part in parts)
    additive = next(part.model for part in parts if part.name == "additive model" and part.weight)
    first, second = additive.knots.inputs.T
    assert ((second >= 0) & (second != first)).any()


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (bw.AutoForestClassifier(), np.eye(8), ["only"] * 8),
        (bw.AutoForestRegressor(), np.eye(8), [3.0] * 8),
        (bw.AutoForestRegressor(), [[1.0]], [2.0]),
        (bw.AutoForestRegressor(), np.c_[np.arange(30), np.full(30, np.nan)], np.arange(30) * 1e30),
        (bw.AutoForestClassifier(), sparse.csr_array(np.eye(30)), np.arange(30) % 3),
        (bw.BaggingRegressor(bw.AutoForestRegressor(effort=0.02), 2), np.eye(9), np.arange(9)),
    ],
    ids=["one class", "constant", "one row", "empty column", "sparse", "bagged"],
)
def test_odd_blends_come_back(model, X, y, path):
    model.set_params(random_state=0, n_jobs=1).fit(X, y)
    loaded = reloaded(model, path, per_row=True)
    assert_same(model.fitted_.members, loaded.fitted_.members)
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_a_loaded_forest_explains_itself_and_grows_on(models, path):
    X, label, _ = zoo.make_table()
    model = models["forest_classifier"]
    loaded = reloaded(model, path)
    assert_same(*(bw.oob_importance(m, X, label, random_state=0).mean for m in (model, loaded)))
    assert_same(*(bw.shap_values(m, X[:5]).values for m in (model, loaded)))
    loaded.set_params(warm_start=True, n_estimators=9).fit(X, label)
    at_once = bw.RandomForestClassifier(9, random_state=0).fit(X, label)
    assert_array_equal(loaded.predict_proba(X), at_once.predict_proba(X))


def test_trees_of_a_warm_start_with_other_options_come_back():
    X, _, number = zoo.make_table()
    model = bw.RandomForestRegressor(3, n_combined=2, warm_start=True, random_state=0).fit(
        X, number
    )
    model.set_params(n_combined=1, n_estimators=5).fit(X, number)
    assert_same(model, pickle.loads(pickle.dumps(model)))


def test_the_same_model_gives_the_same_bytes(models, path):
    for model in models.values():
        loaded = reloaded(model, path)
        first = path.read_bytes()
        bw.save(loaded, path)
        assert path.read_bytes() == first


@given(
    n_rows=st.integers(1, 60),
    n_classes=st.integers(0, 4),
    options=st.fixed_dictionaries(
        {},
        optional={
            "max_leaf_nodes": st.integers(2, 12),
            "min_samples_leaf": st.integers(1, 40),
            "n_combined": st.integers(1, 3),
            "ccp_alpha": st.floats(0, 0.1),
        },
    ),
    seed=st.integers(0, 99),
)
def test_any_forest_comes_back(n_rows, n_classes, options, seed):
    X, _, number = zoo.make_table(n_rows, seed)
    kind = bw.RandomForestClassifier if n_classes else bw.RandomForestRegressor
    y = np.arange(n_rows) % n_classes if n_classes else number
    model = kind(4, random_state=seed, **options).fit(X, y)
    assert_same(model, pickle.loads(pickle.dumps(model)))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([2**63 + 1, 2], np.uint64),
        np.array([1.0, -2.0], np.float32),
        np.array(["007", 'é\n"<b>']),
        np.array([b"a", b"\xff"]),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
        pd.Series(pd.to_datetime(["2020-01-01", "2021-01-01"]).tz_localize("Europe/Oslo")),
        pd.Series(pd.to_timedelta([1, 2], "D")),
        pd.Series([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
        pd.Series([Decimal("1"), Decimal("2")]),
        pd.Series(pd.cut([1, 9], [0, 5, 10])),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, path):
    model = bw.DecisionTreeClassifier().fit([[0], [1]], labels)
    assert_same(model.classes_, reloaded(model, path).classes_)


def test_parameters_and_metadata_come_back_as_plain_values(path):
    X, label, _ = zoo.make_table()
    model = bw.RandomForestClassifier(
        np.int64(3),
        max_samples=np.float32(0.5),
        categorical_features=X.columns[1:2],
        sampler=bw.samplers.Balanced(X["wood"]),
        random_state=np.random.default_rng(0),
    ).fit(X, label)
    model.metadata_ = {"$array": [1, float("inf")], 2: ("a", None)}
    loaded = reloaded(model, path)
    assert loaded.metadata_ == model.metadata_
    assert_array_equal(loaded.fit(X, label).predict_proba(X), model.predict_proba(X))


class OwnForest(bw.RandomForestRegressor):
    pass


def first_half(n, m, rng):
    return rng.integers(n // 2, size=m)


def worst_error(y_true, y_pred):
    return abs(y_true - y_pred).max()


@pytest.mark.parametrize(
    ("model", "culprit"),
    [
        (bw.BaggingRegressor(Ridge(), 3), "Ridge"),
        (bw.RandomForestRegressor(3, sampler=first_half), "first_half"),
        (bw.RandomForestRegressor(3, aggregate=np.max), "max"),
        (bw.RandomForestRegressor(3, oob_score=worst_error), "worst_error"),
        (OwnForest(3), "OwnForest"),
        (RandomForestRegressor(3), "scikit-learn's RandomForestRegressor"),
        (make_pipeline(bw.RandomForestRegressor(3)), "Pipeline"),
    ],
)
def test_outside_code_is_refused_by_save_and_kept_by_pickle(model, culprit, path):
    X = np.random.default_rng(0).normal(size=(30, 2))
    model.fit(X, X[:, 0])
    path.write_text("earlier")
    with pytest.raises(
        TypeError, match=f"{culprit}( is|, whose steps are) outside code.*(pickle|joblib)"
    ):
        bw.save(model, path)
    assert path.read_text() == "earlier"
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_bags_of_one_class_hold_no_outside_code(path):
    X, y = np.arange(24.0).reshape(12, 2), np.arange(12) == 0
    model = bw.BaggingClassifier(n_estimators=9, max_features=1, random_state=0).fit(X, y)
    assert_array_equal(reloaded(model, path).predict_proba(X), model.predict_proba(X))


def test_an_unfitted_model_or_swapped_arguments_are_refused(models, path):
    with pytest.raises(NotFittedError):
        bw.save(bw.RandomForestRegressor(), path)
    with pytest.raises(TypeError, match="model first"):
        bw.save(path, models["quantiles"])
    assert not path.exists()


def test_describe_lists_what_comes_from_the_data(models, path):
    bw.save(models["forest_classifier"], path)
    contents = describe(path)
    assert is_model_file(path)
    assert not is_model_file(__file__)
    assert (contents.trees, contents.rows, contents.bytes) == (6, 120, path.stat().st_size)
    assert contents.to_dict()["classes"] == [["low", "middle", "top"]]
    assert "wood: category (ash, oak, teak)" in repr(contents)
    assert "each row" not in repr(contents)
    bw.save(models["quantiles"], path, per_row=True)
    for item in "every training target", "each row's out-of-bag", "each row's weight":
        assert item in repr(describe(path))
    bw.save(models["bagging_classifier"], path)
    assert describe(path).trees == 6
    bw.save(models["auto_regressor"], path)
    assert describe(path).trees == models["auto_regressor"].parts_.n_trees.sum() > 0
    for item in "pairs of levels", "greatest target":
        assert item in repr(describe(path))
