from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import bagwood as bw

FIT = "fit fruit.csv --model auto --effort 0.05 --threads 1"


def test_every_command_takes_a_blend_of_numbers(run, fruit):
    fitted = run(f"{FIT} -t price --ignore grade -o m.bagwood --json").json()
    model, X = bw.load("m.bagwood"), fruit[["size", "farm"]]
    assert (type(model), model.effort, model.n_jobs) == (bw.AutoForestRegressor, 0.05, 1)
    assert [part["weight"] for part in fitted["parts"]] == model.parts_.weight.tolist()
    made = run("predict m.bagwood fruit.csv --interval 0.8 --explain").frame()
    np.testing.assert_allclose(made["prediction"], model.predict(X))
    np.testing.assert_allclose(made[["lower", "upper"]], model.predict_interval(X, 0.8))
    np.testing.assert_allclose(made.filter(regex="base|contribution").sum(axis=1), made.prediction)
    error = run("evaluate m.bagwood fruit.csv --json").json()["test_error"]
    assert error == pytest.approx(np.square(made["prediction"] - fruit["price"]).mean())
    assert run("inspect m.bagwood --json").json()["trees"] == fitted["trees"]
    run("export m.bagwood -o m.onnx")
    columns = {name: X[[name]].to_numpy() for name in X}
    assert (onnxruntime.InferenceSession("m.onnx").run(None, columns)[0] == model.predict(X)).all()
    for flag in "--std", "--quantiles 0.5":
        refusal = run(f"predict m.bagwood fruit.csv {flag}", status=1).err
        assert "not for a blended forest. Try --interval" in refusal


def test_a_blend_of_classes_is_reported_and_explained(run, fruit):
    printed = run(f"{FIT} -t grade --groups id --positive good -o m.bagwood --report m.html").out
    assert printed.startswith("Blended forest: classification of grade")
    assert "What is it made of?" in Path("m.html").read_text("utf-8")
    made = run("predict m.bagwood fruit.csv --probabilities --explain").frame()
    total = made.filter(regex="base|contribution").sum(axis=1)
    np.testing.assert_allclose(total, made["probability_good"], atol=1e-12)


@pytest.mark.parametrize(
    "option",
    [
        "--trees 9",
        "--m 0.5",
        "--sampler balanced",
        "--block 5",
        "--aggregate median",
        "--criterion poisson",
        "--max-features 1",
        "--max-depth 2",
        "--min-leaf 3",
        "--quantiles",
        "--increasing size",
        "--decreasing size",
    ],
)
def test_a_forests_options_are_refused(run, fruit, option):
    refusal = run(f"{FIT} -t price {option}", status=1).err
    assert f"{option.split()[0]} is not for --model auto" in refusal


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--effort 2", "Add --model auto"),
        ("--model auto --effort 0", "above 0"),
        ("--model auto --effort nan", "above 0"),
        ("--model auto --event grade=good", "not for survival"),
    ],
)
def test_other_refusals(run, fruit, options, words):
    assert words in run(f"fit fruit.csv -t price {options}", status=1).err


def test_partitions_are_refused_before_any_connection(run, fruit, monkeypatch):
    monkeypatch.setattr(bw, "distributed", pytest.fail)
    fruit.to_parquet("fruit.parquet")
    refusal = run("fit fruit.parquet -t price --model auto --scheduler unused", status=1).err
    assert "needs the table in memory" in refusal
