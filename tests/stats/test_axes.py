"""What all the exact estimators share: their inputs, axes and missing values."""

from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import bagwood as bw

ESTIMATORS = {
    "median": bw.bagged_median,
    "order": partial(bw.bagged_order_statistic, k=2, m=3),
    "quantile": partial(bw.bagged_quantile, q=0.3),
    "bragged": partial(bw.bragged_mean, m=3),
    "pairs": bw.hodges_lehmann,
}


@pytest.fixture(params=ESTIMATORS)
def estimate(request):
    return ESTIMATORS[request.param]


def test_axes(estimate):
    x = np.random.default_rng(0).normal(size=(4, 3, 2))
    before = x.copy()
    assert_array_equal(estimate(x), np.apply_along_axis(estimate, 0, x))
    assert_array_equal(estimate(x, axis=-2), np.apply_along_axis(estimate, 1, x))
    assert_array_equal(estimate(x, axis=(0, 2)), [estimate(x[:, j].ravel()) for j in range(3)])
    assert estimate(x, axis=None) == estimate(x.ravel())
    assert_array_equal(x, before)
    with pytest.raises(np.exceptions.AxisError):
        estimate([1, 2], axis=1)


def test_levels_come_first():
    x = np.arange(12).reshape(4, 3)
    assert_array_equal(bw.bagged_quantile(x, [0, 1]), [x[0], x[-1]])


@pytest.mark.parametrize(
    "x",
    [
        [1, np.nan, 2, 7],
        [1, None, Decimal(2), 7.0],
        np.ma.array([1, 99, 2, 7], mask=[0, 1, 0, 0]),
        pd.Series([1, None, 2, 7], dtype="Int64"),
        pd.Series([1, pd.NA, 2, 7], dtype=object),
        pl.Series([1, None, 2, 7]),
    ],
)
def test_missing_values(estimate, x):
    assert np.isnan(estimate(x))
    assert estimate(x, nan_policy="omit") == estimate([1, 2, 7])
    with pytest.raises(ValueError, match="missing values"):
        estimate(x, nan_policy="raise")


def test_a_sample_with_nothing_left(estimate):
    with pytest.warns(UserWarning, match="only missing"):
        assert_array_equal(estimate([[np.nan, 3], [np.nan, 3]], nan_policy="omit"), [np.nan, 3])


def test_groupby(estimate):
    table = pd.DataFrame({"g": list("aabbbc"), "x": [1, 2, 4, 8, 30, 5]})
    expected = [estimate([1, 2]), estimate([4, 8, 30]), 5]
    assert table.groupby("g")["x"].agg(estimate).tolist() == expected
    assert table.groupby("g").agg(estimate)["x"].tolist() == expected


@pytest.mark.parametrize("value", [0.1, -1.7e308, 5e-324])
@pytest.mark.parametrize("n", [1, 9])
def test_constant_data(estimate, value, n):
    assert estimate([value] * n) == value


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        ([], ValueError, "empty"),
        ([1, np.inf], ValueError, "infinite"),
        (["1", "2"], TypeError, "real numbers"),
        (pd.Series([1, "n/a"]), TypeError, "n/a"),
        ([1j, 2], TypeError, "real numbers"),
        (pd.Series(pd.to_datetime(["2020-01-01"])), TypeError, "real numbers"),
        (None, TypeError, "real numbers"),
    ],
)
def test_bad_data(estimate, x, error, message):
    with pytest.raises(error, match=message):
        estimate(x)


@pytest.mark.parametrize("m", [0, -1, 2.5, np.nan, np.inf, "3", True, 10**10])
@pytest.mark.parametrize("function", [bw.bagged_median, bw.bragged_mean])
def test_bad_m(function, m):
    with pytest.raises(ValueError, match="m must be a whole number"):
        function([1, 2], m)
