"""A heap of splits that wait their turn, greatest gain first, for trees of limited size."""

from typing import Any

from ..._compiled.jit import subroutine
from ..._compiled.spans import Span


@subroutine
def enqueue(queue: Span, size: int, entry: Any) -> None:
    """Add an entry to a heap of ``size``."""
    at = size
    while at and queue[(at - 1) >> 1].gain < entry.gain:
        queue[at] = queue[(at - 1) >> 1]
        at = (at - 1) >> 1
    queue[at] = entry


@subroutine
def drop_first(queue: Span, size: int) -> None:
    """Remove the first entry from a heap of ``size``."""
    at, child, last = 0, 1, queue[size - 1]
    while child < size - 1:
        child += child + 1 < size - 1 and queue[child + 1].gain > queue[child].gain
        if queue[child].gain <= last.gain:
            break
        queue[at] = queue[child]
        at, child = child, 2 * child + 1
    queue[at] = last
