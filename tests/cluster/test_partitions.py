import datetime as dt
import json
import os
import subprocess
import sys
from decimal import Decimal
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import bagwood as bw
from bagwood.cluster import sampling
from bagwood.data import InputWarning


@pytest.fixture
def small_samples(monkeypatch):
    """Makes a few thousand rows too many for one sample."""
    monkeypatch.setattr(sampling, "_SMALL_ROWS", (600, 600))
    monkeypatch.setattr(sampling, "_DEFAULT_ROWS", 1024)


def in_parts(parts):
    return dd.from_delayed([dask.delayed(p) for p in parts], parts[0][:0], verify_meta=False)


@pytest.fixture(scope="module")
def awkward(table):
    """Sorted by class and level, in partitions of very unequal size, some of them empty."""
    X, y, _ = table
    whole = X.assign(grade=y).sort_values(["grade", "wood"], ignore_index=True)
    ends = [0, 0, 3, 150, 150, 900, 1000, 2800, 3000, 3000]
    frame = in_parts([whole[a:b] for a, b in pairwise(ends)])
    return frame.drop(columns="grade"), frame["grade"]


@given(st.lists(st.integers(0, 200), min_size=1, max_size=8).filter(sum), st.data())
def test_a_sample_takes_its_share_of_every_partition(lengths, data):
    lengths, size = np.array(lengths), data.draw(st.integers(1, sum(lengths)))
    plan = sampling.Sampling(lengths, data.draw(st.integers(0, 99)), None, size, size)
    rows = plan.row_numbers(1)
    assert len(np.unique(rows)) == len(rows) == size
    taken = np.bincount(np.searchsorted(lengths.cumsum(), rows, "right"), minlength=len(lengths))
    assert (abs(taken - size * lengths / lengths.sum()) < 1).all()


def test_rows_of_tiny_partitions_have_the_same_chance():
    plan = sampling.Sampling(np.array([1, 0, 17, 2]), 0, None, 5, 5)
    rows = np.concatenate([plan.row_numbers(sample) for sample in range(1, 1201)])
    np.testing.assert_allclose(np.bincount(rows) / 1200, 0.25, atol=0.05)


@pytest.mark.parametrize("aggregate", ["mean", "median"])
def test_a_collection_that_fits_one_sample_gives_the_local_model(table, aggregate):
    X, _, y = table
    weights = np.repeat([0.0, 1, 2], 1000)
    options = {"n_estimators": 20, "aggregate": aggregate, "random_state": 0}
    local = bw.RandomForestRegressor(**options).fit(X, y, weights)
    model = bw.RandomForestRegressor(**options).fit(dd.from_pandas(X, 6), y, weights)
    np.testing.assert_array_equal(model.predict_interval(X), local.predict_interval(X))
    np.testing.assert_array_equal(model.oob_curve_, local.oob_curve_)


@pytest.mark.usefixtures("small_samples")
def test_awkward_partitions_give_an_unbiased_ordinary_model(awkward, table, client, tmp_path):
    X, y, _ = table
    with bw.distributed(client):
        model = bw.RandomForestClassifier(100, random_state=0).fit(*awkward)
    local = bw.RandomForestClassifier(100, max_samples=512, random_state=0).fit(X, y)
    assert model.schema_.to_json() == local.schema_.to_json()
    assert model.classes_.tolist() == ["low", "mid", "top"]
    shares = y.value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(model.predict_proba(X).mean(axis=0), shares, atol=0.015)
    assert model.oob_score_ == pytest.approx(local.oob_score_, abs=0.05)

    bw.save(model, tmp_path / "model.bagwood")
    loaded = bw.load(tmp_path / "model.bagwood")
    facts = bw.summary(loaded).to_dict()
    assert (facts["rows"], facts["resample_size"], facts["partitions"]) == (3000, 512, 9)
    assert "sample of 600 rows" in facts["notes"][0]
    with pytest.raises(ValueError, match="fitted on partitions"):
        bw.oob_importance(loaded, X, y)

    again = bw.RandomForestClassifier(100, max_samples=512, random_state=0).fit(*awkward)
    np.testing.assert_array_equal(again.predict_proba(X), loaded.predict_proba(X))
    np.testing.assert_array_equal(again.oob_curve_, loaded.oob_curve_)


@pytest.mark.usefixtures("small_samples")
def test_the_number_of_passes_changes_nothing(awkward, table, monkeypatch):
    def fit():
        return bw.RandomForestClassifier(9, max_samples=200, random_state=0).fit(*awkward)

    one_pass = fit()
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 6e5}))
    np.testing.assert_array_equal(fit().predict_proba(table[0]), one_pass.predict_proba(table[0]))
    with pytest.raises(MemoryError, match="Lower max_samples to"):
        bw.RandomForestClassifier(max_samples=1.0).fit(*awkward)


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("options", [{}, {"bootstrap": False}, {"sampler": "balanced"}])
def test_the_held_out_error_is_honest_on_coin_flips(options):
    rng = np.random.default_rng(0)
    X, y = da.from_array(rng.random((1500, 4)), (400, 3)), rng.integers(0, 2, 1500)
    model = bw.RandomForestClassifier(40, random_state=0, **options).fit(X, da.from_array(y, 700))
    assert model.score(X.compute(), y) > 0.8  # What a leak would look like.
    assert model.oob_score_ == pytest.approx(0.5, abs=0.07)


@pytest.mark.usefixtures("small_samples")
def test_outside_learners_are_bagged_too():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    X = X[X[:, 0].argsort()]
    lazy = da.from_array(X, (500, 2))
    model = bw.BaggingClassifier(LogisticRegression(), 6, random_state=0).fit(lazy, lazy[:, 0] > 0)
    assert model.oob_score_ > 0.97
    np.testing.assert_array_equal(model.predict_proba(lazy).compute(), model.predict_proba(X))


def test_a_column_that_is_blank_in_a_partition_takes_its_type_from_the_others():
    blank = pd.DataFrame({"wood": [np.nan] * 4, "size": [None] * 4, "y": 0.0})
    full = pd.DataFrame({"wood": ["oak", "ash"] * 2, "size": [1, 2, 3, 4], "y": 1.0})
    with dask.config.set({"dataframe.convert-string": False}):
        frame, mixed = in_parts([blank, full]), in_parts([full, full.assign(size="large")])
    schema = bw.RandomForestRegressor(2).fit(frame[["wood", "size"]], frame["y"]).schema_
    assert (schema.kinds, schema.levels) == (("category", "number"), {0: ("ash", "oak")})
    with pytest.raises(ValueError, match="'size' of X holds numbers in some parts and text"):
        bw.RandomForestRegressor(2).fit(mixed[["wood", "size"]], mixed["y"])


def test_large_integers_stay_distinct_across_partitions():
    X, y = 2**60 + np.arange(8)[:, None], np.arange(8.0)
    model = bw.RandomForestRegressor(1, bootstrap=False).fit(da.from_array(X, 4), y)
    np.testing.assert_array_equal(model.predict(X), y)


def test_partitions_that_change_between_passes_are_refused():
    def shuffled():
        return np.random.default_rng().permutation(100)[:, None]

    X = da.from_delayed(dask.delayed(shuffled)(), (100, 1), int)
    with pytest.raises(ValueError, match=r"changed its rows.*persist"):
        bw.RandomForestRegressor(2).fit(X, X[:, 0])


def test_bad_input_is_refused_with_its_cause(awkward):
    X, y = awkward
    forest = bw.RandomForestClassifier(2)
    for model, arguments, message in [
        (forest, (X, y, None, y), "groups cannot be used"),
        (forest, (X, ["low"] * 5), "3,000 rows against 5"),
        (forest, (X, y.where(y != "top")), r"In partition \d: y is missing"),
        (forest, (X[y == "none"], y[y == "none"]), "X has no rows"),
        (forest, (X["size"], y), "to_frame"),
        (forest, (X, "grade"), "y must hold a value per row"),
        (forest, (X, dd.from_pandas(y.compute(), X.npartitions)), "cut differently"),
        (bw.DecisionTreeClassifier(), (X, y), "single tree needs all its rows"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            model.fit(*arguments)
    with pytest.raises(TypeError, match=r"Pass X\.compute"):
        bw.summary(forest.fit(X, y), X, y)


def test_predictions_are_lazy_and_keep_the_index(awkward, table, client):
    lazy, (X, grade, amount) = awkward[0], table
    rows = lazy.compute()
    model = bw.RandomForestClassifier(5, random_state=0).fit(X, grade)
    regressor = bw.RandomForestRegressor(20, random_state=0).fit(X, amount)
    expected = [model.predict(rows), model.predict_proba(rows), regressor.predict_interval(rows)]
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("Something was computed.")):
        found = [model.predict(lazy), model.predict_proba(lazy), regressor.predict_interval(lazy)]
        with pytest.raises(ValueError, match="lacks the column 'wood'"):
            model.predict(lazy.drop(columns="wood"))
    model.fit(X, grade[::-1])
    found = dask.compute(*found, scheduler=client)
    assert found[1].columns.tolist() == ["low", "mid", "top"]
    for result, values in zip(found, expected, strict=True):
        assert result.index.equals(rows.index)
        np.testing.assert_array_equal(result.to_numpy(), values)


def test_an_array_gets_an_array():
    X = np.random.default_rng(0).random((50, 4))
    model = bw.RandomForestRegressor(3).fit(X, X[:, :2])
    lazy = model.predict(da.from_array(X, (20, 3)))
    assert lazy.chunks == ((20, 20, 10), (2,))
    np.testing.assert_array_equal(lazy.compute(), model.predict(X))


def test_the_command_fits_parquet_files_on_a_scheduler(client, table, tmp_path):
    X, y, _ = table
    whole = X.assign(grade=(y == "top").astype(int)).sort_values("grade")
    for k, rows in enumerate(np.array_split(np.arange(len(whole)), 4)):
        whole.iloc[rows].to_parquet(tmp_path / f"part{k}.parquet", index=False)
    arguments = ["-t", "grade", "--trees", "20", "--m", "500", "--json", "-o", "model.bagwood"]
    run = subprocess.run(
        [
            *(sys.executable, "-m", "bagwood", "fit", "part*.parquet", *arguments),
            *("--scheduler", client.scheduler.address),
        ],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert run.returncode == 0, run.stderr
    facts = json.loads(run.stdout)
    assert (facts["rows"], facts["resample_size"], facts["partitions"]) == (3000, 500, 4)
    assert facts["oob_error"] < 0.2
    assert bw.load(tmp_path / "model.bagwood").classes_.tolist() == [0, 1]


@pytest.fixture(scope="module")
def objects():
    """Columns that Dask makes text of, and digits that really are text."""
    day, cents, flag = np.random.default_rng(0).integers(0, [2000, 9999, 3], (300, 3)).T.tolist()
    return pd.DataFrame(
        {
            "day": [dt.date(2020, 1, 1) + dt.timedelta(each) for each in day],
            "hour": [dt.time(each % 24) for each in day],
            "price": [Decimal(each) / 100 for each in cents],
            "dry": [(True, False, None)[each] for each in flag],
            "zip": pd.Series([f"0{each}" for each in flag], dtype=object),
            "y": [Decimal(a + b) for a, b in zip(day, cents, strict=True)],
        }
    )


@pytest.mark.filterwarnings("error::bagwood.data.InputWarning")
@pytest.mark.parametrize(
    "source",
    [
        lambda whole: dd.from_pandas(whole, 3),
        lambda whole: dd.from_pandas(whole.set_axis(["b", "a"] * 150), 3, sort=False),
        lambda whole: in_parts([whole[:100], whole[100:]]),
    ],
)
@pytest.mark.parametrize("chosen", ["auto", ["dry"]])
def test_objects_are_read_as_a_local_fit_reads_them(objects, source, chosen):
    def prepared(frame):
        kept = frame[frame["zip"] != "01"].rename(columns={"day": "felled"})
        return kept.drop(columns="y"), kept["y"]

    forest = bw.RandomForestRegressor(10, categorical_features=chosen, random_state=0)
    (X, y), (lazy_X, lazy_y) = prepared(objects), prepared(source(objects))
    local, model = clone(forest).fit(X, y), forest.fit(lazy_X, lazy_y)
    assert model.schema_.to_json() == local.schema_.to_json()
    np.testing.assert_array_equal(model.predict(lazy_X).compute(), local.predict(X))
    if chosen == "auto":
        np.testing.assert_array_equal(
            lazy_X.assign(p=model.predict(lazy_X)).compute()["p"], local.predict(X)
        )


def test_the_users_own_steps_still_see_text(objects):
    frame = dd.from_pandas(objects, 3)
    X = frame.assign(year=frame["day"].str[:4])[["day", "year"]]
    assert bw.RandomForestRegressor(5).fit(X, frame["y"]).schema_.kinds == ("datetime", "category")


def test_dates_that_are_text_for_good_are_named_once(objects):
    frame = dd.from_pandas(objects, 3).persist()
    with pytest.warns(InputWarning, match="'day'.*dates as text") as caught:
        bw.RandomForestRegressor(50).fit(frame[["day"]], frame["y"])
    assert sum(each.category is InputWarning for each in caught) == 1
