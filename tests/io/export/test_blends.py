import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

import bagwood as bw
from bagwood.blending import Additive
from bagwood.blending.additive import NUMERIC, PAIR_BASE, Knots
from bagwood.io.export.graphs import blends, graph
from tests.io.export.test_onnx import feed, new_rows, open_session, table

pytestmark = pytest.mark.filterwarnings("ignore::bagwood.InputWarning")
SLIGHT = {"effort": 0.05, "random_state": 0, "n_jobs": 1}


def assert_same(model, X, path):
    bw.to_onnx(model, path)
    onnx.checker.check_model(path, full_check=True)
    session = open_session(path)
    for rows in X, X[:1], X[:0]:
        prediction, *shares = session.run(None, feed(session, rows))
        assert prediction.tolist() == model.predict(rows).tolist()
        if hasattr(model, "classes_"):
            np.testing.assert_allclose(shares[0], model.predict_proba(rows), rtol=1e-12, atol=1e-20)


def test_every_kind_of_part_gives_the_same_predictions(tmp_path):
    X, label, number = table(240)
    crossed = (X["size"] * (X["count"] - 2) + X["dry"]).fillna(0)
    rows, kept = pd.concat([X.astype({"code": float}), new_rows()]), set()
    for kind, y in [
        (bw.AutoForestClassifier, label),
        (bw.AutoForestClassifier, crossed > 0),
        (bw.AutoForestRegressor, number + crossed),
        (bw.AutoForestRegressor, np.column_stack([number, crossed])),
    ]:
        model = kind(**SLIGHT).fit(X, y)
        assert_same(model, rows, tmp_path / "model.onnx")
        kept |= set(model.parts_.to_frame().query("weight > 0").index)
    assert kept == set(model.parts_.names) > {"additive model", "boosted trees"}


def test_pairs_of_levels_keep_their_effects(tmp_path):
    rng = np.random.default_rng(0)
    shop, day = rng.integers(31, size=600), rng.integers(4, size=600)
    X = pd.DataFrame({"shop": [f"s{i}" for i in shop], "day": [f"d{i}" for i in day]})
    model = bw.AutoForestRegressor(**SLIGHT).fit(X, rng.normal(size=(31, 4))[shop, day])
    additive = next(p.model for p in model.fitted_.members.parts if isinstance(p.model, Additive))
    assert [0, 1] in additive.knots.inputs.tolist()
    odd = pd.DataFrame({"shop": ["s1", "new", None], "day": ["new", "d1", None]})
    assert_same(model, pd.concat([X, odd]), tmp_path / "model.onnx")


@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (bw.AutoForestRegressor, np.arange(40.0) ** 2),
        (bw.AutoForestRegressor, np.ones(40)),
        (bw.AutoForestClassifier, ["only"] * 40),
    ],
)
def test_arrays_and_targets_with_nothing_to_learn(kind, y, tmp_path):
    X = np.c_[np.arange(40.0), np.full(40, np.nan), np.ones(40)]
    assert_same(kind(**SLIGHT).fit(X, y), np.r_[X, 3 * X - 20.5], tmp_path / "model.onnx")


@given(
    knots=st.lists(st.sets(st.floats(-1e308, 1e308), max_size=4), max_size=2),
    pairs=st.sets(st.sampled_from([0, 1, PAIR_BASE, PAIR_BASE + 1])),
    numbers=st.lists(st.floats(), max_size=5),
)
def test_any_additive_model_gives_the_same_bits(knots, pairs, numbers):
    each = [np.append(sorted(known), np.nan) for known in [pairs, *knots]]
    inputs, positions = np.array([[1, 2]] + [[0, NUMERIC]] * len(knots)), np.concatenate(each)
    rng = np.random.default_rng(0)
    where = Knots(inputs, np.cumsum([0, *map(len, each)]), positions)
    model = Additive(where, rng.normal(size=(len(positions), 2)), rng.normal(size=2))
    column = np.r_[numbers, positions, positions[1:] / 3 + positions[:-1] / 2]
    X = np.column_stack([column, rng.choice([0, 1, np.nan], (len(column), 2))])
    built = graph.Model([])
    scores = blends._additive_scores(built, built.input(float, [None, 3], "X"), model, 3)
    built.output(scores, float, [None, 2])
    assert np.array_equal(open_session(built.serialise()).run(None, {"X": X})[0], model.predict(X))


def test_refusals(tmp_path):
    with pytest.raises(NotFittedError):
        bw.to_onnx(bw.AutoForestRegressor(), tmp_path / "model.onnx")
    with pytest.raises(TypeError, match=r"only average trees.*bw\.to_onnx"):
        bw.to_sklearn(bw.AutoForestRegressor(**SLIGHT).fit(np.eye(5), range(5)))
