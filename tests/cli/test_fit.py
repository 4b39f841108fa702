from pathlib import Path

import duckdb
import numpy as np
import pytest

import bagwood as bw


def test_demo(run):
    result = run("demo --json").json()
    assert result["features"] == 30
    assert 0 < result["oob_error"] < 0.08


def test_the_figures_are_the_library_s_and_repeat(run, fruit):
    fruit[:150].to_csv("train.csv", index=False)
    fruit[150:].iloc[:, ::-1].rename(columns=str.upper).to_csv("test.csv", index=False, sep=";")
    command = "fit train.csv -t price --test test.csv --trees 40 --json"
    result = run(command).json()
    X, y = fruit[["size", "farm", "grade"]], fruit["price"]
    forest = bw.RandomForestRegressor(40, random_state=0).fit(X[:150], y[:150])
    assert (result["rows"], result["features"]) == (150, 3)
    assert result["oob_error"] == pytest.approx(np.mean((forest.oob_prediction_ - y[:150]) ** 2))
    assert result["test_error"] == pytest.approx(np.mean((forest.predict(X[150:]) - y[150:]) ** 2))
    assert run(command).json() == result != run(command, "--seed", 1).json()


def test_banana(run, data_folder):
    files = data_folder / "banana_train.csv", "--test", data_folder / "banana_test.csv"
    result = run("fit --target Quality --json", *files).json()
    assert 0.025 < result["oob_error"] < 0.04
    assert 0.025 < result["test_error"] < 0.04


def test_assumptions_are_told_and_can_be_overridden(run, fruit):
    fruit = fruit.assign(row=range(200), blank=None, grade=(fruit["size"] > 0).astype("Int64"))
    fruit.loc[:2, "grade"] = None
    fruit.to_csv("t.csv", index=False, na_rep="NA")
    told = run("fit t.csv -t grade --trees 5 --json")
    for words in ["Classification", "Dropped 3 rows", "identifiers: 'id', 'row'", "empty: 'blank'"]:
        assert words in told.err
    assert (told.json()["rows"], told.json()["features"]) == (197, 3)

    run("fit t.csv -t grade --trees 5 --task regression --use row --type farm=number -o m")
    model = bw.load("m")
    assert isinstance(model, bw.RandomForestRegressor)
    assert model.schema_.names == ("size", "farm", "price", "row")
    assert set(model.schema_.kinds) == {"number"}


@pytest.mark.parametrize(
    ("options", "family", "parameters"),
    [
        ("--model bagging --trees 9", "RandomForest", {"max_features": None, "n_estimators": 9}),
        ("--model extra --trees 9 --max-depth 3", "ExtraTrees", {"max_depth": 3}),
        ("--model tree --prune --min-leaf 2", "DecisionTree", {"prune": "cv"}),
        ("--trees 9 --m 50 --aggregate median", "RandomForest", {"max_samples": 50}),
        ("--trees 9 --m 0.5 --sampler subsample", "RandomForest", {"sampler": "subsample"}),
        ("--trees 9 --block 5", "RandomForest", {"sampler": bw.samplers.Block(5)}),
    ],
)
def test_model_options(run, fruit, options, family, parameters):
    run(f"fit fruit.csv -t price -o m {options}")
    model = bw.load("m")
    assert type(model).__name__ == f"{family}Regressor"
    assert parameters.items() <= model.get_params().items()


def test_weights_and_groups_are_used_and_are_no_inputs(run, fruit):
    fruit.assign(w=(fruit["farm"] != "007") * 1).to_csv("t.csv", index=False)
    run("fit t.csv -t price --weights w --trees 9 -o m")
    assert run("predict m t.csv").frame()["prediction"].max() < 20
    grouped = run("fit fruit.csv -t price --groups farm --trees 30 --json").json()
    assert grouped["features"] == 2
    assert grouped["oob_error"] > 400  # no other farm tells of the dear one


def test_tables_of_one_database(run, fruit):
    with duckdb.connect("f.duckdb") as connection:
        connection.from_df(fruit[:150]).create("train")
        connection.from_df(fruit[150:]).create("test")
    by_table = run("fit f.duckdb --table train --test-table test -t grade --trees 9 --json").json()
    queries = "--query", "FROM train", "--test-query", "FROM test"
    assert run("fit f.duckdb -t grade --trees 9 --json", *queries).json() == by_table
    assert by_table["test_error"] < 0.2


def test_evaluate_agrees_with_fit(run, fruit):
    fitted = run("fit fruit.csv -t price --test fruit.csv --trees 9 -o m --json").json()
    assert run("evaluate m fruit.csv --json").json()["test_error"] == fitted["test_error"]


def test_report(run, fruit):
    fruit.rename(columns={"size": "<script>$x$"}).to_csv("t.csv", index=False)
    run("fit t.csv -t grade --trees 20 --test t.csv --report page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;$x$" in page
    assert "<script>$x$" not in page


def test_parquet_parts_on_a_cluster(run, fruit):
    distributed = pytest.importorskip("distributed")
    Path("parts").mkdir()
    for grade, part in fruit.groupby("grade"):
        part.to_parquet(f"parts/{grade}.parquet", index=False)
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        command = "fit parts/*.parquet -t grade --trees 20 --test fruit.csv --json --scheduler"
        result = run(command, cluster.scheduler_address).json()
    assert result["features"] == 3
    assert result["test_error"] < 0.1
