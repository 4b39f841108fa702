"""Rows as dicts, as a web service gets them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import bagwood as bw
from bagwood.data import Schema
from tests.io.models.zoo import make_table

X, LABEL, NUMBER = make_table()
X["aged"] = pd.to_timedelta(np.arange(len(X)) * 7, "h")
SCHEMA = Schema.learn(X)
ROWS = json.loads(X.to_json(orient="records", date_format="iso", double_precision=15))
for row, size in zip(ROWS, X["size"], strict=True):  # pandas rounds the last digits away.
    row["size"] = None if np.isnan(size) else size


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([1, 2, 50]), st.sampled_from([0, 0.3, 1]))
def test_dicts_are_encoded_as_the_frame_is(seed, n_rows, gaps):
    rng = np.random.default_rng(seed)
    picked, lost = rng.permutation(len(X))[:n_rows], rng.random((n_rows, X.shape[1])) < gaps
    rows = [
        {
            X.columns[j]: None if gone[j] else ROWS[i][X.columns[j]]
            for j in rng.permutation(X.shape[1])
            if not gone[j] or rng.random() < 0.5
        }
        for i, gone in zip(picked, lost, strict=True)
    ]
    assert_array_equal(SCHEMA.encode(rows), np.where(lost, np.nan, SCHEMA.encode(X)[picked]))


@pytest.mark.parametrize("n_rows", [1, 50])
@pytest.mark.parametrize(
    "text",
    ["2020-03-01", "2020-03-01T00:00:00Z", "2020-03-01T02:00:00.000+02:00", "2020-03-01 00:00"],
)
def test_dates_in_jsons_forms(text, n_rows):
    assert (
        SCHEMA.encode([{"felled": text}] * n_rows)[0, 5] == pd.Timestamp("2020-03-01").timestamp()
    )


@pytest.mark.parametrize(
    "model",
    [
        bw.RandomForestRegressor(20, quantiles=True),
        bw.DecisionTreeClassifier(),
        bw.BaggingClassifier(n_estimators=3, max_features=0.8),
    ],
)
def test_every_prediction_takes_them(model):
    model.fit(X, LABEL if hasattr(model, "predict_proba") else NUMBER)
    kinds = "", "_proba", "_interval", "_quantiles", "_members"
    for name in [*(f"predict{kind}" for kind in kinds), "apply"]:
        if method := getattr(model, name, None):
            assert_array_equal(method(ROWS), method(X))
    assert model.fitted_.members.forest is None or model.predict([]).shape == (0,)


def test_an_outside_learner_gets_a_frame():
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["wood"]), (SimpleImputer(), ["size", "dry"])
    )
    model = bw.BaggingRegressor(make_pipeline(encode, Ridge()), 3, n_jobs=1).fit(X, NUMBER)
    assert_array_equal(model.predict(ROWS), model.predict(X))
    gaps = X[:1].assign(size=np.nan, wood=np.nan)
    assert model.predict([{"dry": ROWS[0]["dry"]}]) == model.predict(gaps.astype({"wood": object}))


def test_fitting_on_them_and_keys_that_are_numbers():
    rows = [{2020: 1.0}, {"wood": "oak", 2020: 2}, {"wood": "ash"}]
    tree = bw.DecisionTreeRegressor().fit(rows, [1, 2, 3])
    assert (tree.schema_.names, tree.schema_.kinds) == (("2020", "wood"), ("number", "category"))
    assert tree.predict(rows[::-1]).tolist() == [3, 2, 1]
    assert Schema.learn([{"a": 1, "b": 2}]).encode([{"b": "2.5"}, {"a": True}])[
        [0, 1], [1, 0]
    ].tolist() == [2.5, 1]


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("szie", "size"),
        ("Wood", "wood"),
        ("dru", "dry"),
        ("felled_at", "felled"),
        ("shop ", "shop"),
    ],
)
def test_a_misspelt_key_is_named_in_any_row(key, meant):
    slip = {key if name == meant else name: value for name, value in ROWS[1].items()}
    with pytest.raises(ValueError, match=f"unknown key '{key}', and lacks '{meant}'"):
        SCHEMA.encode([ROWS[0], slip])
    SCHEMA.encode([slip | {meant: None}])


def test_other_keys_are_ignored():
    schema = Schema.learn([{"kind": 1, "pixel_1": 2, "age": 3}])
    found = schema.encode([{"id": "r7", "pixel_2": 5, "age": 4, "tags": ["a"]}])
    assert_array_equal(found, [[np.nan, np.nan, 4]])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([{"body": ROWS[0]}], "has the keys 'body', but the model's inputs are 'size'"),
        ([ROWS[0], [1, 2]], "mixes dicts with a list"),
        (ROWS[0], r"Pass \[X\] if it is one row"),
        ([{"size": "big"}], "Column 'size' of X cannot be used"),
        ([{"size": [1, 2]}], "Column 'size' of X cannot be used"),
        ([{"felled": "01/02/2020"}], "Column 'felled' of X cannot be used"),
        ([{"felled": 1583020800000}], "held dates at fit"),
    ],
)
def test_bad_rows(rows, words):
    with pytest.raises((ValueError, TypeError), match=words):
        SCHEMA.encode(rows)


def test_a_model_without_names_refuses_them():
    with pytest.raises(ValueError, match="fitted without column names"):
        Schema.learn([[1, 2]]).encode([{"x0": 1, "x1": 2}])
