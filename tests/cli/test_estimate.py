import pytest

import bagwood as bw


@pytest.mark.parametrize(
    ("options", "estimate"),
    [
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


def test_estimates_by_group(run, fruit):
    groups = run("estimate fruit.csv -c price --by farm --json").json()["groups"]
    expected = {farm: bw.bagged_median(x) for farm, x in fruit.groupby("farm")["price"]}
    assert {group["group"]: group["estimate"] for group in groups} == expected
    assert "\n007 " in run("estimate fruit.csv -c price --by farm").out
