import numpy as np
import pytest

import bagwood as bw


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ("-t price", ["std"]),
        ("-t price --groups farm", ["std"]),
        ("-t price --weights price2 --per-row", ["std"]),
        ("-t grade", ["std_bad", "std_good"]),
    ],
)
def test_standard_errors_are_the_library_s(run, fruit, options, columns):
    table = fruit.assign(price2=np.linspace(0.5, 2, 200))
    table.to_csv("t.csv", index=False)
    run(f"fit t.csv {options} --trees 150 -o m")
    frame, model = run("predict m t.csv --std").frame(), bw.load("m")
    assert list(frame) == ["prediction", *columns]
    expected = model.predict_std(table[model.feature_names_in_])
    np.testing.assert_allclose(frame[columns].squeeze(), expected)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--trees 20", "with --trees 150"),
        ("--sampler balanced", "with fit --per-row"),
        ("--block 5", "with --sampler bootstrap"),
        ("--model tree", "needs a forest"),
    ],
)
def test_a_refusal_names_the_option_and_writes_nothing(run, fruit, tmp_path, options, remedy):
    run(f"fit fruit.csv -t grade {options} -o m")
    assert remedy in run("predict m fruit.csv --std -o out.csv", status=1).err
    assert not (tmp_path / "out.csv").exists()


def test_the_number_of_trees_can_be_left_to_the_fit(run, fruit):
    run("fit fruit.csv -t price --trees auto -o m --report r.html")
    assert bw.load("m").n_estimators == "auto"
    for count in "0", "many":
        assert "--trees" in run(f"fit fruit.csv -t price --trees {count}", status=2).err
    refusal = run("fit fruit.csv -t price --trees auto --sampler bayesian", status=1).err
    assert "--trees auto" in refusal
