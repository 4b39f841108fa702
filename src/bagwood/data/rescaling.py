"""Keeping values apart that float64 would merge: large integers, nanoseconds, long decimals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .columns import NumberColumn


class Rescaling(NamedTuple):
    """An increasing map to float64 under which a column's training values stay distinct.

    Subtracting the smallest value is mostly enough: 2**60 and 2**60 + 1 become 0 and 1. Where the
    column spans so much that two neighbours still round to one float, a gap is opened between them.

    Attributes
    ----------
    origin : float
        What is subtracted.
    step : float
        The width of a gap.
    crowded : array with a row (head, tail) for each gap
        The upper of the two neighbours. It and all larger values move up by `step`.
    """

    origin: float
    step: float
    crowded: NDArray[np.float64]

    @classmethod
    def learn(cls, column: NumberColumn) -> Rescaling | None:
        """The rescaling that a column needs, or None if plain rounding merges no two values."""
        if column.tail is None:
            return None
        finite = np.isfinite(column.head)
        head, tail = column.head[finite], column.tail[finite]
        rounded = head + tail
        order = np.argsort(rounded)
        lost = ((head - rounded) + tail)[order]
        if not np.any((np.diff(rounded[order]) == 0) & (np.diff(lost) != 0)):
            return None
        distinct = np.unique(head + 1j * tail)  # Complex numbers sort by head, then tail.
        origin = float(distinct[0].real)
        shifted = (distinct.real - origin) + distinct.imag
        step = 8 * float(np.spacing(np.abs(shifted).max()))
        crowded = distinct[1:][np.diff(shifted) < step]
        return cls(origin, step, np.column_stack([crowded.real, crowded.imag]))

    @classmethod
    def merge(cls, parts: Sequence[Rescaling]) -> Rescaling:
        """One rescaling for a whole column, from those of its parts."""
        origins, steps, crowded = zip(*parts, strict=True)
        return cls(min(origins), max(steps), np.unique(np.concatenate(crowded), axis=0))

    def apply(self, column: NumberColumn) -> NDArray[np.float64]:
        """The encoded values."""
        head = column.head.astype(np.float64)
        tail = 0.0 if column.tail is None else column.tail
        passed = np.searchsorted(self.crowded @ [1, 1j], head + 1j * tail, side="right")
        return np.asarray((head - self.origin) + tail + passed * self.step)

    def offsets(self, encoded: NDArray[Any]) -> NDArray[np.float64]:
        """How far above `origin` the values lie that `apply` takes to `encoded`."""
        gaps = self.apply(NumberColumn("number", *self.crowded.T))
        return np.asarray(encoded - np.searchsorted(gaps, encoded, side="right") * self.step)
