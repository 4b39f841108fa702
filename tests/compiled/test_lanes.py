import numba
import numpy as np
import pytest

from bagwood._compiled.lanes import load, running_sum, store
from bagwood._compiled.logarithms import log, log_ratio_parts
from bagwood._compiled.picking import as_span, marked
from bagwood._compiled.scattered import gather_four_words, store_chosen
from bagwood._compiled.spans import spans

both_widths = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@numba.njit
def logs_and_sums(values, logs, sums):
    for at in range(0, len(values), 16):
        store(spans(logs), at, log(load(spans(values), at)))
        store(spans(sums), at, running_sum(load(spans(values), at)))


@both_widths
def test_logarithms_and_running_sums_match_numpy(dtype):
    values = np.exp(np.random.default_rng(0).normal(0, 8, 4096)).astype(dtype)
    logs, sums, rounding = np.empty_like(values), np.empty_like(values), 8 * np.finfo(dtype).eps
    logs_and_sums(values, logs, sums)
    np.testing.assert_allclose(logs, np.log(values), rounding)
    np.testing.assert_allclose(sums, values.reshape(-1, 16).cumsum(axis=1).ravel(), rounding)


@both_widths
def test_the_parts_of_a_log_ratio_add_up(dtype):
    @numba.njit
    def log_ratios(x, y, out):
        for at in range(0, len(x), 16):
            a, b = load(spans(x), at), load(spans(y), at)
            twos, s, rest = log_ratio_parts(a, b, a - b)
            store(spans(out), at, twos + 2 * s + rest)

    x, y = np.exp(np.random.default_rng(0).normal(0, 3, (2, 4096))).astype(dtype)
    out, rounding = np.empty_like(x), 16 * np.finfo(dtype).eps
    log_ratios(x, y, out)
    np.testing.assert_allclose(out, np.log(x / y), rounding, rounding)


@both_widths
def test_chosen_lanes_are_packed_within_sixteen_items(dtype):
    @numba.njit
    def positives(values, out):
        return store_chosen(spans(out), 1, load(spans(values), 0), load(spans(values), 0) > 0)

    for values in np.random.default_rng(0).normal(size=(200, 16)).astype(dtype):
        out = np.full(20, -9, dtype)
        end = positives(values, out)
        assert out[1:end].tolist() == values[values > 0].tolist()
        assert out[[0, 17, 18, 19]].tolist() == [-9] * 4


def test_four_words_are_gathered_from_each_place():
    @numba.njit
    def read(table, rows, out):
        words = gather_four_words(spans(table), spans(rows), 0, 7)
        for i in range(4):
            store(spans(out), 16 * i, words[i])

    rng = np.random.default_rng(0)
    table, rows = rng.integers(256, size=400, dtype=np.uint8), rng.integers(50, size=16, dtype="i4")
    read(table, rows, out := np.empty((4, 16), np.int32))
    assert np.array_equal(out.T, table[7 * rows[:, None] + np.arange(16)].view(np.int32))


def test_marked_lanes_are_picked_in_order():
    @numba.njit
    def positives(values):
        lanes = load(spans(values), 0)
        picked, found = as_span(lanes), [0.0][:0]
        for lane in marked(lanes > 0):
            found.append(picked[lane])
        return found

    for values in -np.ones(16), np.ones(16), *np.random.default_rng(0).normal(size=(20, 16)):
        assert positives(values) == values[values > 0].tolist()


@pytest.mark.parametrize("index", [-1, 5])
def test_bounds_checking_covers_lanes(index):
    @numba.njit(boundscheck=True)
    def copy(values, index):
        store(spans(values), 0, load(spans(values), index))

    with pytest.raises(IndexError):
        copy(np.zeros(20), index)
