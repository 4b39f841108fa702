import numpy as np
import pytest

from bagwood.bagging.population import Population


def naive_below(key, size, n):
    z = key + np.arange(1, size + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return (((z ^ z >> 31) >> 11) * 2.0**-53 * n).astype(np.int64)


# Only with many units do the low bits often matter.
@pytest.mark.parametrize("n", [1, 2, 1000, 10**6 + 3, 2**24, 10**8 + 7, 2**31 - 2**10])
@pytest.mark.parametrize("size", [1, 15, 16, 17, 100_003])
def test_draws_in_lanes_are_those_made_one_by_one(n, size):
    keys = np.array([0, 12345, 2**64 - 1], np.uint64)
    drawn = Population(n).draw(np.array([size]), keys)
    assert np.array_equal(drawn, [naive_below(key, size, n) for key in keys])
