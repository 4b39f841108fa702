"""SplitMix64 (Steele, Lea and Flood, 2014), addressed by position.

Number ``i`` of the stream ``key`` depends on nothing else, so there is no state to pass around
and loops that draw can be vectorised.
"""

from typing import Any

import numpy as np

from .jit import inline, int64
from .lanes import LANES, Lanes, convert, count, lane_numbers, store
from .spans import Span

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inline
def random_bits(key: Any, i: Any) -> Any:
    """64 random bits, which also serve as the key of a further stream."""
    z = np.uint64(key) + (np.uint64(i) + np.uint64(1)) * _GAMMA
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return z ^ (z >> np.uint64(31))


@inline
def random_unit(key: Any, i: Any) -> Any:
    """A uniform number in [0, 1)."""
    return np.int64(random_bits(key, i) >> np.uint64(11)) * 2.0**-53


@inline
def random_below(key: Any, i: Any, n: Any) -> Any:
    """A uniform integer in 0..n-1."""
    return np.int64(random_unit(key, i) * n)


@inline
def fill_below(key: Any, n: int, out: Span) -> None:
    """Write ``random_below(key, i, n)`` to each ``out[i]``, an int32.

    Only AVX-512 turns 64-bit integers into floats in lanes. But a number's top 31 bits nearly
    always settle the result, and those need neither floats nor the last step of the mixing.
    """
    n, top = int64(np.uint32(n)), 2**31 - 1
    reach = n + 512  # What the lower bits, and rounding, could add to the product.
    states = (convert(lane_numbers(), np.int64) + 1) * _GAMMA + key
    for first in range(0, len(out), LANES):
        settled = first + LANES <= len(out)
        if settled:
            z = (states ^ (states >> 30)) * _FIRST
            products = ((z ^ (z >> 27)) * _SECOND >> 33) * n
            store(out, first, convert(products >> 31, np.int32))
            settled = not count((convert(products, np.int32) & top) > top - reach)
        if not settled:
            for i in range(first, min(first + LANES, len(out))):
                out[i] = random_below(key, i, n)
        states += np.uint64(LANES) * _GAMMA


@inline
def random_index(key: Any, i: Any, n: Any) -> Any:
    """Like ``random_below`` and sooner done, but uneven by n / 2**32: for small n."""
    return np.int64((random_bits(key, i) >> np.uint64(32)) * np.uint64(n) >> np.uint64(32))


@inline
def random_lanes(key: int, i: int) -> Lanes:
    """32 random bits in each lane: MurmurHash3's finaliser, with the key mixed in twice."""
    z = (lane_numbers() + (i * LANES + key)) * 0x9E3779B1
    z = (z ^ (z >> 16) ^ (key >> 32)) * 0x85EBCA6B
    z = (z ^ (z >> 13)) * 0xC2B2AE35
    return z ^ (z >> 16)
