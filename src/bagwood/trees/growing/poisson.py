"""What the Poisson criterion needs of a node's rows, besides the sums that all criteria get."""

from typing import Any

import numpy as np

from ..._compiled.jit import inline, int64
from ..._compiled.lanes import (
    LANES,
    Lanes,
    convert,
    count,
    fill,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    total,
    where,
)
from ..._compiled.spans import Span
from ..criteria import half_deviance
from .gains import precision
from .workspace import NO_KEY, Node, Scratch, within


@inline
def sum_up_counts(work: Scratch, start: int, n_rows: int, n_targets: int, scale: float) -> Any:
    """Complete the targets' channels; returns half the deviance, in the unit of their moments."""
    sums = fill(0, np.float64)
    for target in range(n_targets):
        channel = work.channels[1 + target]
        channel.centre, n_positive = min(channel.mean * scale, 1e30), 0
        for at in range(0, n_rows, LANES):
            expected = load(work.values, start + at) * channel.centre
            terms = half_deviance(load(work.values, channel.values + at), expected)
            sums += convert(where(within(at, n_rows), terms, 0), np.float64)
            n_positive += count(_is_positive(work, channel, start, at) & within(at, n_rows))
        channel.n_zeros = n_rows - n_positive
    return total(sums)


@inline
def cuts_between_positives(
    node: Node, work: Scratch, keys: Span, first: int, stop: int
) -> tuple[int, int]:
    """The part of a range of cuts that leaves each side a positive sum of every target."""
    for i in range(node.first_scored, node.n_channels):
        channel, lowest, highest = work.channels[i], fill(NO_KEY, np.int32), fill(0, np.int32)
        if channel.n_zeros:
            for at in range(0, node.n_rows, LANES):
                positive = _is_positive(work, channel, node.start, at) & within(at, node.n_rows)
                lowest = minimum(where(positive, load(keys, at), NO_KEY), lowest)
                highest = maximum(where(positive, load(keys, at), 0), highest)
            first, stop = max(first, int64(smallest(lowest))), min(stop, int64(largest(highest)))
    return first, stop


@inline
def _is_positive(work: Scratch, channel: Any, start: int, at: int) -> Lanes:
    """Sums of moments are too rough to show a sum of 0, but a row's own moment shows a 0."""
    just_above_zero = load(work.values, start + at) * (channel.centre * (4 * precision(work) - 1))
    return load(work.values, channel.values + at) > just_above_zero
