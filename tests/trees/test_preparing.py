import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata

from bagwood.bagging import Threads
from bagwood.trees.preparing.ranks import rank_table


@given(
    st.sampled_from([np.float32, np.float64]).flatmap(
        lambda dtype: arrays(dtype, st.tuples(st.integers(1, 300), st.integers(1, 3)))
    ),
    st.booleans(),
)
def test_ranks_order_the_values(X, stretched):
    numeric, rows = np.zeros(X.shape[1], int), np.arange(len(X), dtype=np.int32)
    table = rank_table(X, numeric, rows, Threads(1), stretched=stretched)
    for values, column in zip(X.T, table.columns, strict=True):
        for start, stride in (column[0], column["width"]), (column[1], table.row_width):
            at = start + stride * np.arange(len(X))[:, None] + np.arange(column["width"])
            ranks, present = table.data[at] @ 256 ** np.arange(column["width"]), ~np.isnan(values)
            assert np.array_equal(ranks > 0, present)
            assert np.array_equal(rankdata(ranks[present]), rankdata(values[present]))


@pytest.mark.parametrize("n_rows", [300, 70_000])
def test_adjacent_floats_get_distinct_ranks(grow, n_rows):
    steps = np.random.default_rng(0).permutation(n_rows)
    X, y = (1.5 + steps * 2.0**-52)[:, None], steps % 2
    assert np.array_equal(grow(X, y * 1.0, random_cuts=True).predict(X)[:, 0], y)
