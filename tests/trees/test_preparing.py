import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata

from bagwood.bagging import Threads
from bagwood.trees.preparing.ranks import rank_table


def check_ranks(X, stretched=False, n_threads=1):
    rows = np.random.default_rng(0).permutation(len(X)).astype(np.int32)
    numeric = np.zeros(X.shape[1], int)
    table = rank_table(X, numeric, rows, Threads(n_threads), stretched=stretched)
    for values, column in zip(X[rows].T, table.columns, strict=True):
        for start, stride in (column[0], column["width"]), (column[1], table.row_width):
            at = start + stride * np.arange(len(X))[:, None] + np.arange(column["width"])
            ranks, present = table.data[at] @ 256 ** np.arange(column["width"]), ~np.isnan(values)
            assert np.array_equal(ranks > 0, present)
            assert np.array_equal(rankdata(ranks[present]), rankdata(values[present]))
    return table


@given(
    st.sampled_from([np.float32, np.float64]).flatmap(
        lambda dtype: arrays(dtype, st.tuples(st.integers(1, 300), st.integers(1, 3)))
    ),
    st.booleans(),
)
def test_ranks_order_the_values(X, stretched):
    check_ranks(X, stretched)


@pytest.mark.parametrize("n_rows", [256, 257, 20_000])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("stretched", [False, True])
def test_each_way_of_ranking_orders_the_values(n_rows, order, stretched):
    rng = np.random.default_rng(0)
    steps = rng.permutation(n_rows)
    columns = [
        *(steps % top - 100.0 for top in (1, 255, 256, 257, n_rows - 1, n_rows)),
        steps // 200 * 150.0,  # Wide, but with few values.
        np.where(steps == 7, 0.5, steps % 3),
        np.where(steps % 2, 0.0, -0.0) * (steps > 5) + (steps == 9) * 0.1,
        rng.normal(size=n_rows).round(1),
        # Values that differ only in their last bits: in pairs, and in crowds.
        rng.normal(size=n_rows)[steps // 2] * (1 + steps % 2 * 2.0**-52),
        -1.5 - steps * 2.0**-52,
    ]
    X = np.column_stack(columns * 2)
    X[:, len(columns) :][rng.random((n_rows, len(columns))) < 0.1] = np.nan
    table = check_ranks(np.asarray(X, order=order), stretched, n_threads=2)
    assert stretched or table.columns["width"][6] == 1


@pytest.mark.parametrize("n_rows", [300, 70_000])
def test_adjacent_floats_get_distinct_ranks(grow, n_rows):
    steps = np.random.default_rng(0).permutation(n_rows)
    X, y = (1.5 + steps * 2.0**-52)[:, None], steps % 2
    assert np.array_equal(grow(X, y * 1.0, random_cuts=True).predict(X)[:, 0], y)
