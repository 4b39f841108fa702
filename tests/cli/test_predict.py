import csv
import io
import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import bagwood as bw
from bagwood.cli import extras
from bagwood.io.tables import text


@pytest.mark.usefixtures("models")
class TestFruit:
    @pytest.mark.parametrize("limit", [(text, "_BLOCK_SIZE"), (extras, "_FIGURES_AT_ONCE")])
    def test_blocks_give_the_library_s_predictions_in_order(self, run, fruit, monkeypatch, limit):
        monkeypatch.setattr(*limit, 128)
        monkeypatch.setattr(text, "_SAMPLE_SIZE", 128)
        frame = run("predict price.bagwood fruit.csv --keep id").frame()
        assert frame["id"].tolist() == fruit["id"].tolist()
        assert frame["prediction"].tolist() == pytest.approx(
            bw.load("price.bagwood").predict(fruit), rel=1e-14
        )

    def test_columns_go_by_name_and_keep_their_types(self, run):
        Path("new.csv").write_text("FARM,other,size\n7,01/02/2024,0\n007,,0\n99,,NA\n")
        outcome = run("predict price.bagwood new.csv --keep farm")
        frame = outcome.frame(dtype={"FARM": str})
        assert frame["FARM"].tolist() == ["7", "007", "99"]
        assert frame["prediction"][:2].tolist() == pytest.approx([10, 50], abs=3)
        assert "'farm' (1 row)" in outcome.err

    @pytest.mark.parametrize("label", ["bad", "good"])
    def test_contributions_add_up_to_one_class_s_probability(self, run, label):
        outcome = run("predict grade.bagwood fruit.csv --probabilities --explain --positive", label)
        frame = outcome.frame()
        shares = frame[["probability_bad", "probability_good"]]
        assert (shares.idxmax(axis=1) == "probability_" + frame["prediction"]).all()
        total = frame["base_value"] + frame["contribution_size"] + frame["contribution_farm"]
        np.testing.assert_allclose(total, frame[f"probability_{label}"], atol=1e-6)
        assert f"class {label!r}" in outcome.err

    def test_intervals(self, run, fruit):
        frame = run("predict price.bagwood fruit.csv --interval 0.9").frame()
        assert fruit["price"].between(frame["lower"], frame["upper"]).mean() > 0.85
        assert (frame["upper"] - frame["lower"]).median() < 8

    @pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.parquet"])
    def test_formats(self, run, name):
        run("predict grade.bagwood fruit.csv --keep id -o", name)
        as_json = run("predict grade.bagwood fruit.csv --keep id --json").out
        pd.testing.assert_frame_equal(bw.read_table(name), pd.DataFrame(json.loads(as_json)))


@pytest.mark.parametrize("kind", ["forest", "tree"])
@pytest.mark.parametrize(("named", "label"), [("", "rare"), ("--positive usual", "usual")])
def test_the_class_explained_is_that_of_the_fit(run, kind, named, label):
    Path("t.csv").write_text("x,y\n" + "1,usual\n2,usual\n3,usual\n9,rare\n" * 9)
    run(f"fit t.csv -t y --model {kind} -o m {named}")
    frame = run("predict m t.csv --explain --probabilities").frame()
    total = frame["base_value"] + frame["contribution_x"]
    np.testing.assert_allclose(total, frame[f"probability_{label}"], atol=1e-6)


def test_quantiles_are_the_library_s_and_the_file_says_what_they_cost(run, fruit):
    assert "every training target" in run("fit fruit.csv -t price --trees 20 --quantiles -o m").err
    assert "every training target" in run("inspect m").out
    frame = run("predict m fruit.csv --quantiles 0.05,0.5 --quantiles .95").frame()
    assert list(frame) == ["prediction", "quantile_0.05", "quantile_0.5", "quantile_0.95"]
    np.testing.assert_allclose(frame.iloc[:, 1:], bw.load("m").predict_quantiles(fruit))


@pytest.mark.parametrize("command", ["predict price.bagwood", "evaluate price.bagwood"])
def test_unseen_labels_are_told_of_once(run, models, fruit, monkeypatch, command):
    monkeypatch.setattr(extras, "_FIGURES_AT_ONCE", 100)
    fruit.assign(farm=["north"] * 100 + ["south"] * 100).to_csv("new.csv", index=False)
    (line,) = [line for line in run(command, "new.csv").err.splitlines() if "farm" in line]
    assert line.startswith("Warning: Column 'farm' (200 rows) holds levels")


def test_missing_marks_are_remembered(run):
    Path("t.csv").write_text("x,y\n" + "1,low\n2,low\n8,high\n9,high\n-999,high\n" * 9)
    run("fit t.csv -t y --missing -999 --trees 9 -o m")
    Path("new.csv").write_text("x\n-999\n-998\n")
    assert run("predict m new.csv").out == "prediction\nhigh\nlow\n"


def test_the_training_table_settles_doubt_but_not_evidence(run):
    Path("t.csv").write_text("day,y\n" + "13/01/2024,winter\n13/07/2024,summer\n" * 9)
    run("fit t.csv -t y --trees 9 -o m")
    Path("new.csv").write_text("day\n01/07/2024\n")
    assert run("predict m new.csv").out == "prediction\nsummer\n"
    Path("new.csv").write_text("day\n01/07/2024\n07/31/2024\n")
    assert run("predict m new.csv").out == "prediction\nwinter\nsummer\n"


def test_users_text_stays_text(run):
    labels = ["=1+1", "@sum(a)", '[bold]"a", b', "\x1b[31mred", "-5", "+"]
    pd.DataFrame({"=x": np.repeat(range(-3, 3), 9), "y": np.repeat(labels, 9)}).to_csv(
        "t.csv", index=False
    )
    shown = run("fit t.csv -t y --trees 20 -o m").out
    assert '[bold]"a", b' in shown
    assert "\x1b" not in shown
    header, *rows = csv.reader(io.StringIO(run("predict m t.csv --keep =x").out))
    assert header == ["'=x", "prediction"]
    assert [row[0] for row in rows[::9]] == ["-3", "-2", "-1", "0", "1", "2"]
    assert [row[1] for row in rows[::9]] == ["'=1+1", "'@sum(a)", *labels[2:]]


def test_one_column_never_stands_in_for_two_inputs(run, fruit):
    table = fruit.rename(columns={"size": "T", "price": "t"})
    table.to_csv("both.csv", index=False)
    table.drop(columns="t").to_csv("one.csv", index=False)
    run("fit both.csv -t grade --trees 5 -o both.bagwood")
    assert "no column 't', which the model" in run("predict both.bagwood one.csv", status=1).err


def test_columns_can_be_listed_with_commas(run, fruit):
    assert run("fit fruit.csv -t grade --ignore farm,price -o m --json").json()["features"] == 1
    assert list(run("predict m fruit.csv --keep id,farm").frame()) == ["id", "farm", "prediction"]


def test_uuids_and_lists_in_parquet_files_can_be_kept(run, fruit):
    duckdb.sql("SELECT uuid() AS key, [1, 2] AS pair, size, grade FROM 'fruit.csv'").write_parquet(
        "fruit.parquet"
    )
    assert "identifiers: 'key'" in run("fit fruit.parquet -t grade --trees 5 -o m").err
    predicted = run("predict m fruit.parquet --keep key,pair").frame()
    assert set(predicted["key"].str.len()) == {36}
    assert set(predicted["pair"]) == {"[1, 2]"}
