import numpy as np
import pandas as pd
import pytest

import bagwood as bw
from benchmarks.isolation import with_planted_faults


@pytest.mark.parametrize("n_rows", [300, 40_000])
def test_planted_faults_are_listed_with_their_inputs(n_rows):
    X, inputs = with_planted_faults(n_rows, 3, np.random.default_rng(0))
    found = bw.outliers(X, 12, n_estimators=100, n_jobs=1)
    first = found.to_frame().groupby("position").head(1).set_index("position")
    assert first.loc[range(len(inputs)), "input"].tolist() == inputs
    assert first.loc[[0, 1, 4, 5], "value"].tolist() == [1000, None, "bleu", pd.Timestamp("1920")]
    assert found.unused == ["remark"]


@pytest.fixture
def faulty(fruit):
    fruit.loc[40, "size"], fruit.loc[150, "grade"] = 99, "godo"
    text = fruit.assign(number=range(1, 201)).to_csv(index=False).replace("\nF100", "\n\nF100")
    with open("fruit.csv", "w") as file:  # noqa: PTH123
        file.write("Harvest\n\n" + text)
    return ("Harvest\n\n" + text).splitlines()


def test_rows_are_numbered_as_the_file_has_them(run, faulty):
    listed = run("outliers fruit.csv --top 2 --keep id --json").json()
    found = {row["id"]: row["reasons"][0] for row in listed}
    assert {key: (each["input"], each["value"]) for key, each in found.items()} == {
        "F40": ("size", 99),
        "F150": ("grade", "godo"),
    }
    assert all(faulty[row["line"] - 1].startswith(row["id"] + ",") for row in listed)


def test_the_listing_says_why_and_leaves_identifiers_out(run, faulty):
    out, err = run("outliers fruit.csv --top 2")
    assert "grade = 'godo' (in 1 row)" in out
    assert "size = 99 (90% are" in out
    assert "Left out as identifiers: 'id', 'number'" in err
    assert "godo" not in run("outliers fruit.csv --ignore grade").out


def test_identifiers_may_be_written_as_floats(run, fruit):
    numbers = np.arange(1.0, 201)
    with_gap = np.where(numbers == 9, np.nan, 7 * numbers)
    fruit.assign(number=numbers, farm_id=with_gap, index=numbers / 8).to_csv("f.csv", index=False)
    assert "identifiers: 'id', 'number', 'farm_id'." in run("outliers f.csv --trees 5").err


def test_all_scores_are_written(run, fruit):
    fruit.to_parquet("fruit.parquet")
    run("outliers fruit.parquet --keep id -o scores.csv")
    scores = pd.read_csv("scores.csv")
    assert scores.drop(columns="oddness").equals(
        pd.DataFrame({"row": range(1, 201), "id": fruit["id"]})
    )
    assert np.allclose(scores["oddness"], bw.outliers(fruit.drop(columns="id")).oddness)
    assert run("outliers fruit.parquet --keep id -o -").frame().equals(scores)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-o fruit.csv", "is an input"),
        ("-o scores.xlsx", "cannot be written as .xlsx"),
        ("--ignore size,farm,grade,price", "No column is left"),
    ],
)
def test_bad_requests_are_refused(run, fruit, options, words):
    assert words in run(f"outliers fruit.csv {options}", status=1).err


def test_a_stored_isolation_forest_is_described_but_predicts_no_target(run, fruit):
    bw.save(bw.IsolationForest(n_estimators=2).fit(fruit[["size", "farm"]]), "odd.bagwood")
    assert "Has no target" in run("inspect odd.bagwood").out
    for command in "predict", "evaluate":
        assert "has none" in run(f"{command} odd.bagwood fruit.csv", status=1).err
