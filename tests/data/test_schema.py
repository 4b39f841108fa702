import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from bagwood.data import Schema, duplicate_share, hash_rows

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

NAN = np.nan
COLUMNS = {
    "size": [1.5, None, -np.inf],
    "count": [3, None, 1],
    "wood": ["oak", None, "ash"],
    "dry": [True, None, False],
    "felled": [dt.datetime(1970, 1, 2), None, dt.datetime(1970, 1, 1, 0, 0, 0, 500_000)],
    "day": [dt.date(1970, 1, 3), None, dt.date(1969, 12, 31)],
    "age": [dt.timedelta(hours=1), None, dt.timedelta(seconds=-2)],
    "hour": [dt.time(0, 1), None, dt.time(1)],
    "price": [Decimal("0.10"), None, Decimal("2.30")],
}
ENCODED = [
    [1.5, 3, 1, 1, 86400, 172800, 3600, 60, 0.1],
    [NAN] * 9,
    [-np.inf, 1, 0, 0, 0.5, -86400, -2, 3600, 2.3],
]
LIBRARIES = {
    "pandas": pd.DataFrame,
    "nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "pandas on arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda c: pd.DataFrame(c).astype(
        {"wood": pd.CategoricalDtype(["teak", "oak", "ash"])}
    ),
    "polars": pl.DataFrame,
    "polars enum": lambda c: pl.DataFrame(c).cast({"wood": pl.Enum(["ash", "oak"])}),
    "polars categories": lambda c: pl.DataFrame(c).cast({"wood": pl.Categorical}),
    "arrow": pa.table,
    "arrow chunks": lambda c: pa.Table.from_batches(pa.table(c).to_batches(2)),
    "rows": lambda c: list(zip(*c.values(), strict=True)),
}


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_the_same_encoding(library, copies):
    X = LIBRARIES[library]({name: values * copies for name, values in COLUMNS.items()})
    schema, matrix = Schema.learn_and_encode(X)
    assert schema.kinds == (
        *("number", "number", "category", "boolean", "datetime"),
        *("datetime", "duration", "duration", "number"),
    )
    assert schema.levels == {2: ("ash", "oak")}
    assert_array_equal(matrix, ENCODED * copies)
    assert_array_equal(Schema.learn(pa.table(COLUMNS)).encode(X), ENCODED * copies)


@pytest.mark.parametrize("row", range(3))
@pytest.mark.parametrize("library", ["pandas", "polars", "arrow", "rows"])
def test_one_row_encodes_as_in_a_batch(library, row):
    X = LIBRARIES[library]({name: [values[row]] for name, values in COLUMNS.items()})
    assert_array_equal(Schema.learn(pa.table(COLUMNS)).encode(X), [ENCODED[row]])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_contiguous_floats_are_not_copied(dtype, order):
    X = np.ones((4, 3), dtype, order)
    schema, matrix = Schema.learn_and_encode(X)
    assert matrix is X
    assert schema.encode(X) is X


@pytest.mark.parametrize(
    ("X", "dtype"),
    [
        (np.array([[2**24, 1]]), np.float32),
        (np.array([[2**24 + 1, 1]]), np.float64),
        (np.array([[2**24 + 1, 1]], np.int32), np.float64),
        (np.array([[0.5, 1, NAN], [1, 2, 3]])[:, ::2], np.float32),
        (np.array([[0.1, 1, 1e300], [1, 2, 3]])[:, ::2], np.float64),
        (np.array([[0.1, 2]], ">f8"), np.float64),
        (pd.DataFrame({"a": [1, 2], "b": [0.5, NAN]}), np.float32),
        (pd.DataFrame({"a": [1, 2], "b": [0.1, NAN], "c": [3, 4]}), np.float64),
    ],
)
def test_the_rest_is_float32_if_that_is_lossless(X, dtype):
    matrix = Schema.learn_and_encode(X)[1]
    assert matrix.dtype == dtype
    assert matrix.flags.forc
    assert_array_equal(matrix, np.asarray(X, np.float64))


def test_other_arrays():
    def encoded(X):
        return Schema.learn_and_encode(X)[1]

    assert_array_equal(encoded(np.ma.array([[1, 2]], mask=[[0, 1]])), [[1, NAN]])
    assert_array_equal(encoded(np.array([[1.5, "b"], [10, "a"]])), [[1.5, 1], [10, 0]])
    assert_array_equal(encoded(np.array([["1970-01-02"], ["NaT"]], "M8[D]")), [[86400], [NAN]])
    assert_array_equal(encoded(np.array([(1, "b"), (2, "a")], "i4,U1")), [[1, 1], [2, 0]])
    assert_array_equal(encoded(sparse.coo_matrix([[0, 0.1], [2, 0]])), [[0, 0.1], [2, 0]])
    assert_array_equal(encoded(pd.DataFrame({"a": pd.cut([1, 9, 1], 2)})), [[0], [1], [0]])


def test_wide_mixed_frame():
    numbers = np.random.default_rng(0).normal(size=(3, 100))
    X = pd.DataFrame(numbers).add_prefix("g")
    X.insert(7, "sex", ["m", "f", "m"])
    assert_array_equal(Schema.learn_and_encode(X)[1], np.insert(numbers, 7, [1, 0, 1], axis=1))


def near(anchors, low, high):
    return st.lists(
        st.builds(lambda a, d: min(max(a + d, low), high), anchors, st.integers(-300, 300)),
        min_size=1,
        max_size=30,
    )


@pytest.mark.parametrize("dtype", ["i8", "u8", "M8[ns]", "m8[ns]", "M8[us]", "O"])
@given(data=st.data())
def test_distinct_values_stay_distinct_and_in_order(dtype, data):
    low, high = (0, 2**64 - 1) if dtype == "u8" else (1 - 2**63, 2**63 - 1)
    anchors = data.draw(st.lists(st.integers(low, high), min_size=1, max_size=3))
    values = sorted(set(data.draw(near(st.sampled_from([*anchors, high]), low, high))))
    X = np.array(values, dtype)[:, None]
    schema, matrix = Schema.learn_and_encode(X)
    assert (np.diff(matrix[:, 0]) > 0).all()
    stored = Schema.from_json(json.loads(json.dumps(schema.to_json())))
    assert_array_equal(np.vstack([stored.encode(row[None]) for row in X]), matrix)


def test_long_decimals_and_nullable_large_integers_stay_distinct():
    X = pa.table(
        {
            "d": [Decimal("1.00000000000000000001"), Decimal("1.00000000000000000002"), None],
            "i": [2**60, 2**60 + 1, None],
        }
    )
    matrix = Schema.learn_and_encode(X)[1]
    assert (matrix[0] < matrix[1]).all()
    assert np.isnan(matrix[2]).all()


def test_units_and_zones_may_differ_from_fit():
    moments = pd.Series(pd.to_datetime(["2024-03-01 12:00:00.25", "2024-07-01 00:00:00.00"]))
    moments = moments.dt.tz_localize("UTC")
    schema, matrix = Schema.learn_and_encode(moments.dt.as_unit("ns").to_frame("t"))
    later = moments.dt.as_unit("ms").dt.tz_convert("Asia/Tokyo").to_frame("t")
    for X in (later, pl.from_pandas(later), later.astype(str)):
        assert_array_equal(schema.encode(X), matrix)


@pytest.mark.parametrize("step", ["1 ns", "1 day"])
def test_dates_decode(step):
    X = pd.DataFrame({"t": pd.date_range("2024-03-01", periods=4, freq=pd.Timedelta(step))})
    schema, matrix = Schema.learn_and_encode(X)
    assert_array_equal(schema.decode(0, matrix[:, 0]), X["t"].to_numpy())


@pytest.mark.parametrize("chosen", [["code"], [1], [-1], [False, True], np.array([1])])
def test_integer_codes_as_categories(chosen):
    schema = Schema.learn(pd.DataFrame({"x": [1, 2, 3], "code": [30, 2**60 + 1, 7]}), chosen)
    assert schema.levels == {1: (7, 30, 2**60 + 1)}
    assert schema.n_levels.tolist() == [0, 3]
    assert_array_equal(schema.encode(np.array([[1.0, 30.0], [1, 8]])), [[1, 1], [1, NAN]])
    assert schema.decode(1, [1, NAN]).tolist() == [30, None]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_align_by_name(frame):
    schema = Schema.learn(frame({"width": [1.0], "v": [2.0]}))
    assert_array_equal(schema.encode(frame({"v": [2.0], "width": [1.0]})), [[1, 2]])
    assert_array_equal(schema.encode(frame({"v": [2], "id": ["a"], "width": [1]})), [[1, 2]])
    with pytest.raises(ValueError, match=r"lacks the column 'width'.*Is 'Width' meant"):
        schema.encode(frame({"v": [2.0], "Width": [1.0]}))


def test_numbered_columns_align_too():
    X = pd.DataFrame([[1.0, 2.0]])
    assert_array_equal(Schema.learn(X).encode(X[[1, 0]]), [[1, 2]])
    assert_array_equal(Schema.learn(X[[1, 0]]).encode(X), [[2, 1]])


@pytest.mark.parametrize(
    ("fitted", "later", "message"),
    [
        (["7", "8"], [7, 8], "levels were text at fit"),
        ([1.0, 2.0], ["1", "two"], "held numbers at fit, but holds text now.*'two'"),
        ([dt.date(2020, 1, 1)], [3.0], "held dates at fit, but holds numbers"),
        ([1.0], [dt.date(2020, 1, 1)], "held numbers at fit, but holds dates"),
    ],
)
def test_a_change_of_type_is_an_error(fitted, later, message):
    with pytest.raises(ValueError, match=f"Column 'a'.*{message}"):
        Schema.learn(pd.DataFrame({"a": fitted})).encode(pd.DataFrame({"a": later}))


@pytest.mark.parametrize(
    ("X", "chosen", "message"),
    [
        (np.empty((0, 2)), "auto", "0 sample"),
        ([1, 2], "auto", "Reshape"),
        ([[1, 2], [3]], "auto", "differ in length"),
        ([[1.5], ["n/a"]], "auto", "'n/a' in row 1"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "auto", "'a' more than once"),
        (pl.DataFrame({"a": [[1, 2]]}), "auto", "Column 'a'.*not numbers, text or dates"),
        (pl.LazyFrame({"a": [1]}), "auto", "Collect"),
        (pd.DataFrame({"wood": [1]}), ["wod"], "Is 'wood' meant"),
        ([[1, 2]], [2], "neither the name nor the position"),
        ([[1, 2]], [True], "mask of 1"),
    ],
)
def test_bad_tables(X, chosen, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Schema.learn(X, chosen)


def test_row_hashes_ignore_layout_and_width_but_not_values():
    X = np.array([[0.0, 1, NAN], [1, 0, NAN], [-0.0, 1, -NAN]])
    hashes = hash_rows(X)
    assert_array_equal(hash_rows(np.asfortranarray(X, np.float32)), hashes)
    assert hashes[0] == hashes[2] != hashes[1]
    assert duplicate_share(hashes) == pytest.approx(1 / 3)


def test_duplicate_share_of_a_large_table():
    X = np.arange(400_000.0)[:, None] % 300_000
    assert duplicate_share(hash_rows(X)) == pytest.approx(0.25, abs=0.01)


def test_parts_stay_ordered_only_if_they_agree_on_the_order():
    def part(order):
        return Schema.learn(pd.DataFrame({"size": pd.Categorical(["s"], order, ordered=True)}))

    agreed = Schema.merge([part(["s", "l"])] * 2, [[True]] * 2)
    assert (agreed.levels, agreed.n_levels.tolist()) == ({0: ("s", "l")}, [0])
    divided = Schema.merge([part(["s", "l"]), part(["s", "m"])], [[True]] * 2)
    assert (divided.levels, divided.n_levels.tolist()) == ({0: ("l", "m", "s")}, [3])


@pytest.mark.parametrize(
    ("X", "remedy"),
    [({"a": [1]}, "DataFrame"), (pd.Series([1, 2]), "to_frame")],
)
def test_what_is_nearly_a_table_is_told_how_to_become_one(X, remedy):
    with pytest.raises((TypeError, ValueError), match=remedy):
        Schema.learn(X)


@pytest.mark.parametrize("first", [[1, 2, 3], [2**60, 2**60 + 1, 0], [True, False, True]])
def test_a_wide_frame_of_mixed_numbers_is_read_as_its_columns_are(first):
    narrow = pd.DataFrame({"a": first, "b": [0.1, np.nan, 2], "c": np.int8([1, 2, -1])})
    wide = narrow.join(pd.DataFrame(np.ones((3, 70), np.float32)).add_prefix("x"))
    (schema, matrix), (expected, columns) = map(Schema.learn_and_encode, (wide, narrow))
    assert schema.kinds[:3] == expected.kinds
    assert np.array_equal(matrix[:, :3], columns, equal_nan=True)
    assert np.array_equal(schema.encode(wide), matrix, equal_nan=True)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(
    "columns", ["abcdefghij", "abcde", "bcd", "bf", "ag", "ej", "f", "cj", "fi"]
)
def test_a_row_alone_is_encoded_as_it_is_in_a_large_frame(library, columns):
    values = {
        "a": [2**60, 2**60 + 1, -(2**63), 0],
        "b": np.float32([0.1, np.nan, -np.inf, 3]),
        "c": np.int8([-128, 0, 1, 127]),
        "d": pd.array([1, None, 2**40 + 1, 4], "Int64"),
        "e": [True, False, True, True],
        "f": pd.Categorical(["x", None, "y", "x"]),
        "g": pd.Categorical([7, 8, 7, 9]),
        "h": pd.to_datetime(["2020-01-01", None, "2021-05-05", "1960-01-01"]),
        "i": ["p", "q", None, "p"],
        "j": pd.Categorical(["low", "high", None, "low"], ["low", "high"], ordered=True),
    }
    frame = library(pd.concat([pd.DataFrame(values)[list(columns)]] * 200, ignore_index=True))
    schema, expected = Schema.learn_and_encode(frame)
    for rows in slice(0), slice(4), *(slice(i, i + 1) for i in range(4)):
        assert np.array_equal(schema.encode(frame[rows]), expected[rows], equal_nan=True)
