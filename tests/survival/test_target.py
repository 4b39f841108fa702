import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bagwood as bw
from tests.survival.naive import make_lives


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("event", [[1, 0, 1], [True, False, True], [1.0, 0.0, 1.0]])
def test_the_target_is_scikit_survivals(column, event):
    Surv = pytest.importorskip("sksurv.util").Surv
    y, expected = bw.survival(column([3, 0, 2]), column(event)), Surv.from_arrays(event, [3, 0, 2])
    assert y.dtype == expected.dtype
    assert y.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("time", "event", "words"),
    [
        ([1, -2], [1, 0], "negative in row 1"),
        ([1, np.nan], [1, 0], "time is missing"),
        ([1, None], [1, 0], "time is missing"),
        ([1, np.inf], [1, 0], "time is infinite"),
        (["a", "b"], [1, 0], "time must hold numbers"),
        (pd.to_timedelta([1, 2], "D"), [1, 0], "such as days"),
        ([1, 2], [0, 0], "no events"),
        ([1, 2], [1, np.nan], "event is missing"),
        ([1, 2], pd.array([True, None]), "event is missing"),
        ([1, 2], [1, 2], "coded 1 and 2.*event == 2"),
        ([1, 2, 3], [0, 1, 2], "two-valued.*0, 1, 2.*event == the value"),
        ([1, 2], ["dead", "alive"], "'dead', 'alive'.*event == the value"),
        ([1, 0] * 10, np.arange(20) / 3, "time comes first"),
        ([1, 2], [1], "inconsistent numbers"),
    ],
)
def test_bad_targets_are_explained(time, event, words):
    with pytest.raises(ValueError, match=words):
        bw.survival(time, event)


def test_a_forest_checks_arrays_that_were_made_elsewhere():
    X, y = make_lives(40)
    forest = bw.RandomSurvivalForest(3, random_state=0)
    turned = np.array(y[["time", "event"]].tolist(), [("days", "f8"), ("died", "?")])
    assert forest.fit(X, turned).predict(X).tolist() == forest.fit(X, y).predict(X).tolist()
    with pytest.raises(ValueError, match=r"bw\.survival\(time, event\)"):
        forest.fit(X, np.c_[y["time"], y["event"]])
    with pytest.raises(ValueError, match="no events among the rows of positive weight"):
        forest.fit(X, y, ~y["event"])
    with pytest.raises(ValueError, match="no events"):
        forest.fit(X[~y["event"]], y[~y["event"]])
    with pytest.raises(ValueError, match="inconsistent numbers"):
        forest.fit(X, y[1:])
    turned["days"][3] = -1
    with pytest.raises(ValueError, match="negative in row 3"):
        forest.fit(X, turned)


@pytest.mark.parametrize(
    "kind",
    [
        "RandomForestRegressor",
        "RandomForestClassifier",
        "DecisionTreeRegressor",
        "BaggingRegressor",
    ],
)
def test_other_models_point_to_the_survival_forest(kind):
    with pytest.raises(ValueError, match=r"bw\.RandomSurvivalForest"):
        getattr(bw, kind)().fit(*make_lives(40))


def test_two_targets_are_doubted_only_if_they_look_like_times_and_a_status():
    X, y = make_lives(40)
    forest, pair = bw.RandomForestRegressor(3), np.c_[y["time"], y["event"]]
    for doubtful in pair, pd.DataFrame(pair + 1, columns=["days", "status"]):
        with pytest.warns(bw.InputWarning, match="RandomSurvivalForest"):
            assert forest.fit(X, doubtful).predict(X).shape == (40, 2)
    with warnings.catch_warnings(action="error"):
        for genuine in abs(X[:, :2]), pd.DataFrame(pair, columns=["price", "garage"]):
            assert forest.fit(X, genuine).predict(X).shape == (40, 2)
