"""Sorting inside kernels, which cannot allocate."""

from ..._compiled.bits import bit_length
from ..._compiled.jit import subroutine
from ..._compiled.spans import Span

DIGIT_BITS = 11
INDEX_BITS = 31  # An item to sort is ``key << INDEX_BITS | index``.
INDEX_MASK = 2**INDEX_BITS - 1


@subroutine
def sort_by_key(space: Span, n: int, key_bits: int) -> Span:
    """Sort the first ``n`` items of ``space`` by their keys; returns where they now are.

    ``space`` needs room for ``2 * n + 2**DIGIT_BITS`` items. This is a stable radix sort.
    """
    source, target, starts = space, space[n:], space[2 * n :]
    n_passes = -(-key_bits // max(4, min(bit_length(n), DIGIT_BITS)))
    digit_bits = -(-key_bits // max(n_passes, 1))
    mask = (1 << digit_bits) - 1
    for done in range(n_passes):
        shift, end = INDEX_BITS + done * digit_bits, 0
        for digit in range(mask + 1):
            starts[digit] = 0
        for i in range(n):
            starts[source[i] >> shift & mask] += 1
        for digit in range(mask + 1):
            starts[digit], end = end, end + starts[digit]
        for i in range(n):
            item = source[i]
            at = starts[item >> shift & mask]
            target[at], starts[item >> shift & mask] = item, at + 1
        source, target = target, source
    return source
