import datetime as dt
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_array_equal

from bagwood.data import Schema, read_classes, read_numbers

pytestmark = pytest.mark.filterwarnings("error::bagwood.data.InputWarning")

IDS = [uuid.UUID(int=1), None, uuid.UUID(int=2)]
DAY = 86_400
QUARTERS = pd.array(["1970Q1", None, "1970Q2"], "period[Q]")
WEEKS = pd.array(["1970-01-05", None, "1970-01-12"], "period[W]")
RANGES = pd.arrays.IntervalArray.from_tuples([(0, 1), None, (1, 2)])
SPANS = [pa.MonthDayNano([0, 3, 10**9]), None, pa.MonthDayNano([12, 0, 0])]

# Each has a value, a gap and a value, and what the two values are encoded as.
ARROW = {
    "string_view": (pa.array(["a", None, "b"], pa.string_view()), 0, 1),
    "binary_view": (pa.array([b"a", None, b"b"], pa.binary_view()), 0, 1),
    "fixed binary": (pa.array([b"a", None, b"b"], pa.binary(1)), 0, 1),
    "bool8": (pa.array([0, None, 5], pa.bool8()), 0, 1),
    "uuid": (pa.array([each and each.bytes for each in IDS], pa.uuid()), 0, 1),
    "json": (pa.array(["1", None, "2"], pa.json_()), 0, 1),
    "interval": (pa.array(SPANS), 3 * DAY + 1, 31_556_952),
    "pandas interval": (pa.array(RANGES), 0, 1),
    "pandas period": (pa.array(QUARTERS), 0, 90 * DAY),
    "runs": (pc.run_end_encode(pa.array([4, None, 5])), 4, 5),
}
PANDAS = {
    "quarters": (QUARTERS, 0, 90 * DAY),
    "weeks": (WEEKS, 4 * DAY, 11 * DAY),
    "period objects": (WEEKS.astype(object), 4 * DAY, 11 * DAY),
    "period categories": (pd.Categorical(QUARTERS), 0, 1),
    "time categories": (pd.Categorical([dt.time(1), None, dt.time(2)]), 0, 1),
    "intervals": (RANGES, 0, 1),
    **{f"arrow {k}": (pd.arrays.ArrowExtensionArray(v[0]), *v[1:]) for k, v in ARROW.items()},
}
POLARS = {
    "Int128": (pl.Series([4, None, 5], dtype=pl.Int128), 4, 5),
    "UInt128": (pl.Series([4, None, 5], dtype=pl.UInt128), 4, 5),
    "large Int128": (pl.Series([2**100, None, 2**100 + 1], dtype=pl.Int128), 0, 1),
    "Enum": (pl.Series(["z", None, "a"], dtype=pl.Enum(["z", "m", "a"])), 0, 2),
    "Object": (pl.Series(IDS, dtype=pl.Object), 0, 1),
}


def check_at_any_size(repeated, first, last):
    schema, matrix = Schema.learn_and_encode(repeated(200))
    assert_array_equal(matrix[:, 0], [first, np.nan, last] * 200)
    for learnt in schema, Schema.learn(repeated(1), ["c"]):
        whole = learnt.encode(repeated(200))
        assert np.isnan(whole[:3, 0]).tolist() == [False, True, False]
        for copies in 1, 20:
            assert_array_equal(learnt.encode(repeated(copies)), whole[: 3 * copies])
        for row in range(3):
            assert_array_equal(learnt.encode(repeated(1)[row : row + 1]), whole[row : row + 1])


@pytest.mark.parametrize("name", ARROW)
def test_arrow_types(name):
    array, *ends = ARROW[name]
    check_at_any_size(lambda n: pa.table({"c": pa.chunked_array([array] * n)}), *ends)


@pytest.mark.parametrize("name", PANDAS)
def test_pandas_types(name):
    array, *ends = PANDAS[name]
    check_at_any_size(lambda n: pd.concat([pd.DataFrame({"c": array, "x": 0.5})] * n), *ends)


@pytest.mark.parametrize("name", POLARS)
def test_polars_types(name):
    series, *ends = POLARS[name]
    check_at_any_size(lambda n: pl.concat([pl.DataFrame({"c": series, "x": 0.5})] * n), *ends)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (pl.Series([5, 4] * 20, dtype=pl.Int128), [4, 5]),
        (pl.Series(["z", "a"] * 20, dtype=pl.Enum(["z", "a"])), ["a", "z"]),
        (pa.chunked_array([["z", "a"] * 20], pa.string_view()), ["a", "z"]),
        (pa.chunked_array([pa.array([1, 0] * 20, pa.bool8())]), [False, True]),
    ],
)
def test_targets_of_such_types(y, classes):
    target = read_classes(y)
    assert target.classes[0].tolist() == classes
    assert target.values[:, 0].tolist() == [1, 0] * 20
    if not isinstance(classes[0], str):
        assert read_numbers(y).values[:, 0].tolist() == classes[::-1] * 20


def test_text_is_read_as_what_the_column_held_at_fit():
    X = pd.DataFrame({"dry": [True, False], "age": pd.to_timedelta(["1 day 2 s", "90 min"])})
    schema, matrix = Schema.learn_and_encode(X)
    assert_array_equal(schema.encode(X.astype(str)), matrix)
    with pytest.raises(ValueError, match=r"'age'.*held durations"):
        schema.encode(X.assign(age="5"))
