import json
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import bagwood as bw
from bagwood.io.export.graphs import forests, graph
from tests.io.models.zoo import make_table

pytestmark = pytest.mark.filterwarnings("ignore::bagwood.InputWarning")
FEW = {"n_estimators": 7, "random_state": 0, "n_jobs": 1}
STUMP = bw.DecisionTreeClassifier(max_depth=2)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("onnx") / "model.onnx"


def table(n_rows=150, seed=0):
    X, label, number = make_table(n_rows, seed)
    X["wait"] = pd.to_timedelta(X.pop("serial") - 2**60, "min")
    X["rank"] = pd.Categorical(X["wood"], ["teak", "ash", "oak"], ordered=True)
    X["side"] = np.where(number > 0.8, "é", "")
    X["code"] = (X["count"] * 10).astype("category")
    X.loc[X.index % 9 == 0, ["wood", "shop", "felled", "rank", "code"]] = None
    return X, label, number


def new_rows():
    X = table(300, seed=1)[0]
    X.loc[::7, ["wood", "shop", "side"]] = "unseen"
    X.loc[::11, "size"] = np.resize([np.inf, -np.inf], len(X[::11]))
    return X.assign(code=X["code"].astype(float).replace(20, 25))


def feed(session, X):
    if not isinstance(X, pd.DataFrame):
        return {"X": X}
    columns = {}
    for each in session.get_inputs():
        column = X[each.name]
        if each.type == "tensor(string)":
            column = column.astype(object).fillna("?")
        elif column.dtype.kind in "mM":
            since = column - pd.Timestamp(0) if column.dtype.kind == "M" else column
            column = since.dt.total_seconds()
        columns[each.name] = column.to_numpy(object if "string" in each.type else float)[:, None]
    return columns


def open_session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def assert_same(model, X, path):
    bw.to_onnx(model, path)
    onnx.checker.check_model(path, full_check=True)
    session = open_session(path)
    prediction, *shares = session.run(None, feed(session, X))
    assert prediction.tolist() == model.predict(X).tolist()
    assert len(shares) == hasattr(model, "classes_")
    if shares:
        ours = model.predict_proba(X)
        assert np.array_equal(shares[0], np.hstack(ours) if isinstance(ours, list) else ours)
    return session


@pytest.mark.parametrize(
    "model",
    [
        bw.RandomForestClassifier(**FEW),
        bw.RandomForestClassifier(**FEW, min_samples_leaf=5),
        bw.RandomForestClassifier(**FEW, min_samples_leaf=5, aggregate="vote"),
        bw.RandomForestClassifier(**FEW, n_combined=3),
        bw.RandomForestRegressor(**FEW),
        bw.RandomForestRegressor(**FEW, n_combined=2, aggregate="trimmed"),
        bw.RandomForestRegressor(**FEW, leaf_value="median", min_samples_leaf=4),
        bw.RandomForestRegressor(**FEW, min_impurity_decrease=0.4),
        bw.ExtraTreesClassifier(**FEW),
        bw.ExtraTreesRegressor(**FEW, aggregate="median"),
        bw.ExtraTreesRegressor(6, aggregate="median", random_state=0),
        bw.DecisionTreeClassifier(random_state=0),
        bw.DecisionTreeRegressor(random_state=0),
        bw.DecisionTreeRegressor(min_samples_leaf=100),
        bw.BaggingClassifier(**FEW),
        bw.BaggingClassifier(STUMP, **FEW, max_features=0.6, max_samples=5),
        bw.BaggingClassifier(STUMP, **FEW, max_features=0.6, aggregate="vote"),
        bw.BaggingRegressor(**FEW, bootstrap_features=True, aggregate="median"),
    ],
    ids=lambda model: "".join(repr(model).split()),
)
def test_raw_columns_give_the_same_bits(model, path):
    X, label, number = table()
    model.fit(X, label if hasattr(model, "predict_proba") else number)
    assert_same(model, pd.concat([X.astype({"code": float}), new_rows()]), path)


def test_inputs_and_outputs_are_as_documented(path):
    X, label, _ = table()
    session = assert_same(bw.RandomForestClassifier(**FEW).fit(X, label), X[:1], path)
    text = ["wood", "shop", "rank", "side"]
    assert [(each.name, each.type, each.shape) for each in session.get_inputs()] == [
        (name, "tensor(string)" if name in text else "tensor(double)", ["rows", 1]) for name in X
    ]
    assert [each.name for each in session.get_outputs()] == ["prediction", "probabilities"]
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    assert classes == ["low", "middle", "top"]
    assert [each.shape for each in session.run(None, feed(session, X[:0]))] == [(0,), (0, 3)]


@pytest.mark.parametrize("n_combined", [1, 2])
def test_onnx_own_evaluator_agrees(n_combined, path):
    X, _, number = table()
    model = bw.RandomForestRegressor(**FEW, n_combined=n_combined).fit(X, number)
    columns = feed(assert_same(model, X, path), X[:20])
    assert np.array_equal(
        ReferenceEvaluator(str(path)).run(None, columns)[0], model.predict(X[:20])
    )


def test_several_outputs(path):
    X, label, number = table()
    for model, y in [
        (bw.RandomForestClassifier(**FEW), np.c_[label, X["side"]]),
        (bw.RandomForestRegressor(**FEW), np.c_[number, X["count"]]),
    ]:
        assert_same(model.fit(X, y), new_rows(), path)


@pytest.mark.parametrize("classes", [[False, True], [-3, 2**60], [1.0, 2.0], ["one", "one"]])
def test_classes_keep_their_type(classes, path):
    X = np.arange(20.0)[:, None]
    model = bw.RandomForestClassifier(**FEW).fit(X, np.repeat(classes, 10))
    found = assert_same(model, X, path).run(["prediction"], {"X": X})[0]
    assert type(found.tolist()[0]) is type(classes[0])


def test_arrays_of_codes_or_text(path):
    X, label, _ = table()
    codes = X[["size", "count"]].to_numpy()
    model = bw.RandomForestClassifier(**FEW, categorical_features=[1]).fit(codes, label)
    assert_same(model, np.r_[codes, codes + 1], path)
    assert_same(bw.BaggingClassifier(**FEW, max_features=1).fit(codes, label), codes, path)
    text = X[["wood", "shop"]].fillna("none").to_numpy(object)
    assert_same(bw.RandomForestClassifier(**FEW).fit(text, label), text, path)


def test_odd_names_and_an_empty_category(path):
    X = pd.DataFrame({"_1": range(30), "a b/ü": [0.5, 1] * 15, "X": pd.Categorical([None] * 30)})
    assert_same(bw.RandomForestRegressor(**FEW).fit(X, range(30)), X, path)


@pytest.mark.parametrize("n_combined", [1, 2])
def test_batches_of_trees_and_blocks_of_rows_change_nothing(n_combined, path, monkeypatch):
    monkeypatch.setattr(forests, "_CELLS_PER_BATCH", 1000)
    monkeypatch.setattr(forests, "CELLS_PER_BLOCK", 1500)
    X, _, number = table()
    model = bw.RandomForestRegressor(**FEW, n_combined=n_combined).fit(X, number)
    assert_same(model, new_rows()[:-7], path)


CELLS = st.floats(-1e100, 1e100) | st.sampled_from([np.nan, 0.1, 0.2, 0.3, 1 + 2**-52, 1.0])
ROWS = st.lists(st.tuples(CELLS, CELLS, st.sampled_from([*"abcde", None])), min_size=2, max_size=40)
MODELS = [
    bw.RandomForestRegressor(**FEW),
    bw.ExtraTreesRegressor(**FEW),
    bw.RandomForestRegressor(**FEW, n_combined=2),
    bw.DecisionTreeRegressor(random_state=0),
]


@given(ROWS, ROWS, st.sampled_from(MODELS))
def test_any_table_gives_the_same_bits(path, known, new, model):
    X = pd.DataFrame(known + new, columns=[*"xyz"]).astype({"z": "category"})
    model.fit(X[: len(known)], np.arange(len(known)) % 5 / 3)
    on_thresholds = X.assign(x=np.resize(model.trees_to_frame()["threshold"], len(X)))
    assert_same(model, pd.concat([X, on_thresholds]), path)


def test_many_levels_cost_a_table_for_each_tree_and_not_for_each_split(path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": rng.integers(2000, size=4000).astype(str)})
    model = bw.RandomForestRegressor(**FEW).fit(X, rng.normal(size=len(X)))
    assert_same(model, X, path)
    assert path.stat().st_size < 40 * len(model.trees_to_frame())


@pytest.mark.parametrize(
    ("model", "X", "reason"),
    [
        (bw.BaggingRegressor(Ridge(), 2), [[0], [1]], "bag of Ridge"),
        (Ridge(), [[0], [1]], "Ridge .from sklearn. cannot"),
        (make_pipeline(bw.DecisionTreeRegressor()), [[0], [1]], r"pipeline\[-1\]"),
        (bw.RandomForestRegressor(3, aggregate=np.max), [[0], [1]], "aggregator"),
        (bw.RandomForestRegressor(3), [[0, "a"], [1, "b"]], "both text and numbers"),
        (bw.RandomForestRegressor(3), pd.DataFrame({"n": [2**60, 2**60 + 1]}), "'n' holds"),
        (bw.RandomForestRegressor(3), pd.DataFrame({"prediction": [0, 1]}), "Rename"),
        (
            bw.RandomForestRegressor(3, categorical_features=["n"]),
            pd.DataFrame({"n": [2**60, 2**60 + 1]}),
            "take for one",
        ),
    ],
)
def test_a_refusal_gives_the_reason_and_keeps_the_old_file(model, X, reason, path):
    path.write_text("old")
    with pytest.raises((ValueError, TypeError), match=reason):
        bw.to_onnx(model.fit(X, [0, 1]), path)
    assert path.read_text() == "old"


def test_another_kind_of_forest_is_refused(path):
    lives = bw.RandomSurvivalForest()
    with pytest.raises(TypeError, match=r"RandomSurvivalForest .* cannot be exported"):
        bw.to_onnx(lives, path)
    with pytest.raises(TypeError, match=r"RandomSurvivalForest .* cannot be exported"):
        bw.to_sklearn(lives)


def test_an_unfitted_model_and_a_missing_package_are_named(path, monkeypatch):
    with pytest.raises(NotFittedError):
        bw.to_onnx(bw.RandomForestRegressor(), path)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"pip install .*\[onnx\]"):
        bw.to_onnx(bw.DecisionTreeRegressor().fit([[0]], [0]), path)


def test_too_large_a_model_is_refused_after_its_first_trees(path, monkeypatch):
    X, _, number = table()
    model, routed = bw.RandomForestRegressor(**FEW).fit(X, number), []
    monkeypatch.setattr(graph, "MAX_BYTES", 10_000)
    with pytest.raises(ValueError, match="at most 2 GB"):
        bw.to_onnx(model, path)
    route = forests.route
    monkeypatch.setattr(forests, "route", lambda *given: routed.append(1) or route(*given))
    monkeypatch.setattr(forests, "_CELLS_PER_BATCH", 1)
    with pytest.raises(ValueError, match="at most 2 GB"):
        bw.to_onnx(model, path)
    assert len(routed) == 1
