"""The exact median of the sums of all pairs, or of all m-tuples, without listing them.

Samples arrive sorted.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from .arguments import Floats

# How many partial sums are worth listing, with machine integers and with Python's own.
_BUDGET = {np.int64: 2_000_000, object: 500_000}
_STEP_COST = 100  # what one more draw costs however few the sums are, in the same unit


class _Sums(NamedTuple):
    """Distinct sums in ascending order, and the number of tuples that give each."""

    values: Floats
    counts: NDArray[Any]


def median_of_pair_means(sample: Floats, diagonal: int) -> float:
    """The median of (x_i + x_j) / 2 over i < j (diagonal -1), all pairs (0) or i <= j (1)."""
    edges = _run_edges(sample)
    halves = sample[edges[:-1]] * 0.5
    low, high = _middle_sums(halves, edges, halves, edges, True, diagonal)
    return low / 2 + high / 2


def median_of_tuple_means(sample: Floats, m: int) -> float | None:
    """The median of the means of all m-tuples, or None if that is not affordable.

    A tuple is a pair of half-tuples, so only the sums of those are listed.
    """
    scale = 2.0 ** m.bit_length()  # keeps the sums finite, and rounds nothing
    edges = _run_edges(sample)
    if len(edges) ** 2 > max(_BUDGET.values()):
        return None
    counts = np.diff(edges) // np.gcd.reduce(edges)
    kind = np.int64 if m * math.log2(counts.sum()) < 61 else object
    budget = _BUDGET[kind]
    shorter = longer = single = _Sums(sample[edges[:-1]] / scale, counts.astype(kind))
    for draws_left in range((m - 1) // 2, 0, -1):
        cost = len(longer.values) * len(single.values) + _STEP_COST
        if cost * draws_left > budget:  # No later draw is cheaper.
            return None
        budget -= cost
        shorter, longer = longer, _add(longer, single)
    left, right = (shorter if m % 2 else longer), longer
    # The kernel's source also runs uncompiled, on integers of any size.
    search = _middle_sums if kind is np.int64 else _middle_sums.py_func  # type: ignore[attr-defined]
    low, high = search(
        left.values, _counts_before(left), right.values, _counts_before(right), m % 2 == 0, 0
    )
    return float((low / 2 + high / 2) / m * scale)


def _add(first: _Sums, second: _Sums) -> _Sums:
    values = np.add.outer(second.values, first.values).ravel()
    order = values.argsort()
    values, counts = values[order], np.multiply.outer(second.counts, first.counts).ravel()[order]
    starts = _run_edges(values)[:-1]
    return _Sums(values[starts], np.add.reduceat(counts, starts))


def _run_edges(values: Floats) -> NDArray[np.intp]:
    """Where each run of equal values starts, and where the last one ends."""
    is_edge = np.empty(len(values) + 1, np.bool_)
    is_edge[0] = is_edge[-1] = True
    np.not_equal(values[1:], values[:-1], out=is_edge[1:-1])
    return is_edge.nonzero()[0]


def _counts_before(sums: _Sums) -> NDArray[Any]:
    return np.insert(sums.counts.cumsum(), 0, 0)


@kernel
def _middle_sums(
    a: Floats, a_before: NDArray[Any], b: Floats, b_before: NDArray[Any], same: bool, diagonal: int
) -> tuple[float, float]:
    """The lower and the upper median of the sums a[i] + b[j].

    Both arrays ascend, and ``a_before[i]`` is the total weight of ``a[:i]``. If they are the
    ``same``, a value's pair with itself counts ``1 + diagonal`` times.

    The search narrows a bracket around the median. Each probe counts the sums up to it in one walk
    along both arrays, and moves an end of the bracket to the nearest sum.
    """
    total = a_before[-1] * b_before[-1] + diagonal * a_before[-1]
    low, high = a[0] + b[0], a[-1] + b[-1]
    # Twice the weight, less the total: of the sums under `low`, and of those up to `high`.
    under, over = -total, total
    lower_median, goal = math.nan, 0  # the lower median is the first sum to reach 0; the upper, 1
    next_sum = high  # the first sum past `high`
    probe, pull_low, pull_high = a[len(a) // 2] + b[len(b) // 2], 1.0, 1.0
    step, checkpoint = 0, total
    while True:
        if low >= high:
            if goal == 1 or over > 0:
                return (lower_median if goal == 1 else high), high
            lower_median, goal, under, over = high, 1, over, total
            probe, low, high = next_sum, next_sum, a[-1] + b[-1]
            continue
        probe = max(low, min(probe, np.nextafter(high, low)))

        i, j, weight, below, above = 0, len(b), 0, -math.inf, math.inf
        while i < len(a) and j > (i if same else 0):  # the other triangle mirrors this one
            pair = a[i] + b[j - 1]
            inside = int(pair <= probe)
            weight += inside * (a_before[i + 1] - a_before[i]) * b_before[j]
            below = max(below, pair if inside else -math.inf)
            above = min(above, math.inf if inside else pair)
            i, j = i + inside, j + inside - 1
        if same:
            weight = 2 * weight + (diagonal - a_before[i]) * a_before[i]

        # False position. An end that stays put loses its pull, so both ends close in.
        if 2 * weight - total >= goal:
            high, next_sum, over = below, above, 2 * weight - total
            pull_low, pull_high = pull_low / 2, 2.0
        else:
            low, under = above, 2 * weight - total
            pull_low, pull_high = 2.0, pull_high / 2
        step += 1
        stalled = step % 4 == 0 and over - under > checkpoint // 4
        checkpoint = checkpoint if step % 4 else over - under
        if step == 1:  # The pair of quartiles on the median's side shuts out the tails.
            quarters = 1 if pull_high > pull_low else 3
            probe = a[len(a) * quarters // 4] + b[len(b) * quarters // 4]
        elif not stalled:
            share = -under / (over - under)
            near, far = share * min(pull_low, 1.0), (1 - share) * min(pull_high, 1.0)
            share = near / (near + far) if near > 0 else 0.0
            probe = low * (1 - share) + high * share
        elif low < 0 < high:  # Halve the floats in the bracket, which bounds the steps.
            probe = 0.0
        else:
            probe = math.copysign(math.sqrt(abs(low)) * math.sqrt(abs(high)), low + high)
