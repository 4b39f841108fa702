import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from bagwood.data import check_weights, encode_groups, read_classes, read_numbers

VECTORS = [
    list,
    np.array,
    pd.Series,
    pd.Categorical,
    lambda v: pd.Series(v, dtype="category"),
    lambda v: pd.Series(pd.array(v)),
    lambda v: pd.DataFrame({"y": v}),
    pl.Series,
    pa.array,
    lambda v: pa.chunked_array([v]),
]


@pytest.mark.parametrize("vector", VECTORS)
@pytest.mark.parametrize(
    "pair", [("q", "p"), (True, False), (7, -4), (2.0, 1.0), (2**60 + 1, 2**60)]
)
def test_labels_keep_their_type(vector, pair):
    target = read_classes(vector(list(pair) * 20))
    classes = target.classes[0].tolist()
    assert classes == sorted(pair)
    assert type(classes[0]) is type(pair[0])
    assert_array_equal(target.values[:, 0], [1, 0] * 20)


@pytest.mark.parametrize(
    ("read", "y", "message"),
    [
        (read_classes, ["a", np.nan, "b"], "missing .* row 1"),
        (read_classes, pl.Series([1, 2, None]), "missing .* row 2"),
        (read_classes, pd.Series([True, None, False], dtype="boolean"), "missing .* row 1"),
        (read_classes, [1, 2.5, 3], "continuous .row 1 holds 2.5.*regressor"),
        (read_classes, [1, "a", 3], "mixes labels"),
        (read_numbers, [1, 2, np.inf], "infinite in row 2"),
        (read_numbers, np.ma.array([1, 2, 3], mask=[0, 1, 1]), "row 1 and 1 more"),
        (read_numbers, ["1", "oak", "3"], "row 1 holds 'oak'.*classifier"),
        (read_numbers, [1, 2], "3 rows against 2"),
        (check_weights, [1, -1, 1], "negative in row 1"),
        (check_weights, [0, 0, 0], "zero"),
        (check_weights, [1, np.nan, 1], "missing .* row 1"),
        (encode_groups, ["a", "a", "a"], "single group"),
        (encode_groups, ["a", None, "b"], "missing .* row 1"),
    ],
)
def test_errors_name_the_cause(read, y, message):
    with pytest.raises(ValueError, match=message):
        read(y, 3)


@pytest.mark.parametrize("vector", VECTORS)
def test_groups_are_numbered_as_they_appear(vector):
    assert_array_equal(encode_groups(vector([9, 2, 9, 5]), 4), [0, 1, 0, 2])


def test_several_targets():
    assert_array_equal(read_numbers(pl.DataFrame({"a": [1], "b": [0.5]})).values, [[1, 0.5]])


def test_float_targets_are_shared_but_weights_are_copied():
    values = np.arange(1.0, 5.0)
    assert np.shares_memory(read_numbers(values).values, values)
    assert not np.shares_memory(check_weights(values, 4), values)


def test_weights_whose_sum_overflows_are_refused():
    with pytest.raises(ValueError, match="adds up to more"):
        check_weights([1e308, 1e308], 2)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([127, -128, 5, 127], np.int8),
        np.array([7, 0, 7], np.uint64),
        np.array([2**64 - 1, 2**64 - 2], np.uint64),
        np.array([True, True]),
        np.array([True, False]),
        np.array([2048, -3, -0.0, 0], np.float16),
        np.array([1e300, 0.0]),
        np.array([2**14, -(2**14), 0]),
    ],
)
def test_classes_of_any_number_type_are_numpys(labels):
    classes, codes = np.unique(labels, return_inverse=True)
    target = read_classes(labels)
    assert target.classes[0].dtype == labels.dtype
    assert np.array_equal(target.classes[0], classes)
    assert np.array_equal(target.values[:, 0], codes)
