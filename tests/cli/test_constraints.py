import pytest

import bagwood as bw


@pytest.mark.parametrize(
    ("options", "criterion", "direction"),
    [
        ("-t price --decreasing SIZE --criterion poisson", "poisson", -1),
        ("-t grade --increasing size --criterion entropy", "entropy", 1),
        ("-t grade --decreasing size --positive bad", "gini", 1),
    ],
)
def test_constraints_and_criteria_reach_the_model(run, fruit, options, criterion, direction):
    told = run(f"fit fruit.csv --trees 5 -o m {options}").err
    model = bw.load("m")
    assert (model.criterion, model.monotonic_cst) == (criterion, {"size": direction})
    assert ("probability of 'good'" in told) == (criterion == "entropy")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-t price --increasing farm", "'farm': it is a category"),
        ("-t price --increasing sise", "'sise'"),
        ("-t price --increasing size --decreasing size", "both"),
        ("-t price --increasing price", "is no input"),
        ("-t price --increasing size --ignore size", "is no input"),
        ("-t farm --increasing size", "3 classes"),
        ("-t grade --criterion poisson", "not for classification"),
    ],
)
def test_refusals(run, fruit, options, cause):
    assert cause in run(f"fit fruit.csv {options}", status=1).err
