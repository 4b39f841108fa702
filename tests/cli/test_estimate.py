from pathlib import Path

import pytest

import bagwood as bw


@pytest.mark.parametrize(
    ("options", "estimate"),
    [
        ("", bw.hodges_lehmann),
        ("--m 21", lambda x: bw.bagged_median(x, 21)),
        ("--estimator bragged-mean", bw.bragged_mean),
        ("--estimator hodges-lehmann", bw.hodges_lehmann),
        ("--estimator bagged-quantile --q 0.9", lambda x: bw.bagged_quantile(x, 0.9)),
        (
            "--estimator bragged-trimmed-mean --resamples 99",
            lambda x: bw.brag(x, "trimmed_mean", n_resamples=99, random_state=0).estimate,
        ),
    ],
)
def test_estimates_are_the_library_s(run, fruit, options, estimate):
    result = run(f"estimate fruit.csv --column price --json {options}").json()
    assert result["estimate"] == estimate(fruit["price"].to_numpy())
    assert result["low"] <= result["estimate"] <= result["high"] > result["low"]


def test_estimates_by_group(run, fruit):
    groups = run("estimate fruit.csv -c price --by farm --json").json()["groups"]
    expected = {farm: bw.hodges_lehmann(x) for farm, x in fruit.groupby("farm")["price"]}
    assert {group["group"]: group["estimate"] for group in groups} == expected
    assert "\n007 " in run("estimate fruit.csv -c price --by farm").out


@pytest.mark.parametrize("by", ["--by farm --by grade", "--by farm,grade"])
def test_every_by_counts(run, fruit, by):
    result = run(f"estimate fruit.csv -c price --json {by}").json()
    expected = fruit.groupby(["farm", "grade"])["price"].agg(bw.hodges_lehmann).to_dict()
    assert result["by"] == ["farm", "grade"]
    assert {tuple(group["group"]): group["estimate"] for group in result["groups"]} == expected
    assert run(f"estimate fruit.csv -c price {by}").out.split()[:2] == ["farm", "grade"]


def test_the_default_withstands_an_outlier(run):
    Path("t.csv").write_text("x\n10\n11\n12\n13\n14\n999999\n")
    result = run("estimate t.csv -c x --json").json()
    assert (result["estimator"], result["estimate"]) == ("hodges-lehmann", 12.5)
    assert result["low"] < 12.5 < result["high"]


def test_the_level_sets_the_width(run, fruit):
    wide, narrow = (
        run(f"estimate fruit.csv -c size --json --level {level}").json() for level in (0.99, 0.8)
    )
    ratio = (wide["high"] - wide["low"]) / (narrow["high"] - narrow["low"])
    assert ratio == pytest.approx(2.576 / 1.282, rel=0.1)


def test_small_groups_lose_only_their_own_intervals(run):
    Path("t.csv").write_text("g,x\na,1\nb,1\nb,2\n" + "".join(f",{i}\n" for i in range(50)))
    outcome = run("estimate t.csv -c x --by g --estimator bagged-quantile --q 0.9 --json")
    assert [group["low"] is None for group in outcome.json()["groups"]] == [True, True, False]
    assert "'a' has one row" in outcome.err
    assert "'b' has no interval. 2 rows are too few" in outcome.err
    assert "\n(missing) " in run("estimate t.csv -c x --by g").out


@pytest.mark.parametrize(
    ("options", "message"),
    [("-c size", "one --column"), ("--by price", "both"), ("--level 95", "such as 0.95")],
)
def test_refusals(run, fruit, options, message):
    assert message in run(f"estimate fruit.csv -c price {options}", status=1).err


def test_groups_with_gaps_are_named_as_the_table_has_them(run):
    Path("t.csv").write_text("v,year,day\n" + "1,2024,2024-01-31\n2,,\n" * 2)
    command = "estimate t.csv -c v --by year,day"
    lines = run(command).out.splitlines()[1:]
    assert [line.split()[:2] for line in lines] == [["2024", "2024-01-31"], ["(missing)"] * 2]
    assert run(command, "--json").json()["groups"][1]["group"] == [None, None]
