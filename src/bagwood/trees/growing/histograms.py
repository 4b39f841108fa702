"""Totalling channels in bins of keys, two channels at a time."""

from ..._compiled.jit import inline
from ..._compiled.lanes import LANES, fill, lane_numbers, last, load, running_sum, store, unzip
from ..._compiled.scattered import add_pair
from ..._compiled.spans import Span
from .workspace import COPIES, MAX_CUTS, SORTED_ROWS, Node, Scratch

STRIP = 2**14  # Rows summed on their own, so that a float32 sum never dwarfs its terms.


@inline
def sum_bins(
    node: Node, work: Scratch, keys: Span, n_channels: int, lowest: int, shift: int, n_bins: int
) -> None:
    """Fill ``work.left`` with each channel's running total over bins of ``2**shift`` keys.

    A bin is two neighbouring slots of ``work.bins``, which is zero before and after. Rows
    take turns among its copies.
    """
    slots, size = work.keys[SORTED_ROWS * work.capacity :], 2 * ((n_bins + LANES - 1) & -LANES)
    copy_starts = (lane_numbers() & (COPIES - 1)) * size
    for at in range(0, node.n_rows, LANES):
        store(slots, at, ((load(keys, at) - lowest) >> shift << 1) + copy_starts)
    for i in range(0, n_channels, 2):
        a, b = work.channels[i], work.channels[min(i + 1, n_channels - 1)]
        values_a, values_b = work.values[a.values :], work.values[b.values :]
        first = min(a.start, b.start)
        for start in range(first, b.stop, STRIP):
            stop = min(start + STRIP, b.stop)
            if a.start == b.start and a.stop == b.stop:
                _add_pairs(work.bins, slots, values_a, values_b, start, stop)
            else:
                _add(work.bins, slots, values_a, max(start, a.start), min(stop, a.stop))
                _add(work.bins[1:], slots, values_b, max(start, b.start), stop)
            _run_up(work.bins, size, work.left[i * MAX_CUTS :], start > first)


@inline
def _add(bins: Span, slots: Span, values: Span, at: int, stop: int) -> None:
    while at + 4 <= stop:
        bins[slots[at]] += values[at]
        bins[slots[at + 1]] += values[at + 1]
        bins[slots[at + 2]] += values[at + 2]
        bins[slots[at + 3]] += values[at + 3]
        at += 4
    for row in range(at, stop):
        bins[slots[row]] += values[row]


@inline
def _add_pairs(bins: Span, slots: Span, a: Span, b: Span, at: int, stop: int) -> None:
    while at + 4 <= stop:
        add_pair(bins, slots[at], a[at], b[at])
        add_pair(bins, slots[at + 1], a[at + 1], b[at + 1])
        add_pair(bins, slots[at + 2], a[at + 2], b[at + 2])
        add_pair(bins, slots[at + 3], a[at + 3], b[at + 3])
        at += 4
    for row in range(at, stop):
        add_pair(bins, slots[row], a[row], b[row])


@inline
def _run_up(bins: Span, size: int, left: Span, adds: bool) -> None:
    """Empty the bins into two channels' running totals."""
    a = b = zeros = fill(0, bins)
    for at in range(0, size // 2, LANES):
        front = back = zeros
        for slot in range(2 * at, COPIES * size, size):
            front, back = front + load(bins, slot), back + load(bins, slot + LANES)
            store(bins, slot, zeros)
            store(bins, slot + LANES, zeros)
        in_a, in_b = unzip(front, back)
        a, b = running_sum(in_a) + last(a), running_sum(in_b) + last(b)
        store(left, at, a + load(left, at) if adds else a)
        store(left, MAX_CUTS + at, b + load(left, MAX_CUTS + at) if adds else b)
