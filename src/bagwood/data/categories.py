"""Matching a column's labels to the levels seen at fit, and judging those that match none."""

from __future__ import annotations

import difflib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .columns import LabelColumn
from .levels import Level, as_level
from .names import positions_of

_COMMON = 20  # A level of this many rows is not rare: a tree can learn what it means.
_MANY_ROWS = 1000  # A sample of fewer easily misses a level.
_TOLERATED_SHARE = 0.01  # Live data gain a few levels that no sample could have foretold.
_FALSE_ALARMS = 1e-6  # For one column in one call; a server makes millions.
_MOST_COMPARED = 2000  # Levels searched for a similar spelling.
_WHOLE_INTERVAL = re.compile(r"([(\[])(-?\d+)(?:\.0)?, (-?\d+)(?:\.0)?([)\]])")


class Unseen(NamedTuple):
    """The rows that each unseen level has in a column, and all of its rows that hold a value."""

    counts: Counter[Level]
    n_rows: int


class Category:
    """The levels of one column in the order of their codes, and their training rows if known."""

    def __init__(self, levels: Sequence[Level], counts: Sequence[int] | None = None) -> None:
        self.levels, self.counts = levels, counts
        self._codes = positions_of(levels)
        self.is_text = bool(levels) and isinstance(levels[0], str)

    def encode(self, column: LabelColumn) -> tuple[NDArray[Any], Unseen | None]:
        """Each row's code, which is NaN for a missing or an unseen level; and the unseen ones."""
        levels = list(map(as_level, column.values))
        codes = [self._codes.get(level, math.nan) for level in levels]
        unseen = None
        if math.nan in codes:
            rows, counts = column.counts().tolist(), Counter[Level]()
            for i, level in enumerate(levels):
                if codes[i] is math.nan:
                    codes[i] = self._code_in_other_type(level)
                if codes[i] is math.nan:
                    counts[level] += rows[i]
            if len(counts) == len(set(levels)):
                self._check_type(levels)
            unseen = Unseen(counts, sum(rows)) if counts else None
        return np.array([*codes, math.nan], _code_type(self.levels)).take(column.codes), unseen

    def drift(self, unseen: Unseen) -> str | None:
        """An example of these unseen levels, if they are more than the training rows foretold."""
        for level in unseen.counts:
            if (known := self._by_spelling.get(_plain_spelling(level))) is not None:
                return f"{level!r} (is {known!r} meant?)"
        if not self._too_many(unseen.counts.total(), unseen.n_rows):
            return None
        level = unseen.counts.most_common(1)[0][0]
        texts = [known for known in self.levels[:_MOST_COMPARED] if isinstance(known, str)]
        close = difflib.get_close_matches(str(level), texts, 1)
        return f"{level!r} (the nearest known is {close[0]!r})" if close else repr(level)

    def worth_learning(self, unseen: Unseen) -> str | None:
        """An example of these unseen levels, unless they are the stragglers that any sample has."""
        level, count = unseen.counts.most_common(1)[0]
        return self.drift(unseen) or (repr(level) if count >= _COMMON or not self.counts else None)

    def _too_many(self, n_unseen: int, n_rows: int) -> bool:
        if self.counts is None:
            return False
        if n_unseen == n_rows and self._looks_complete(n_rows):
            return True
        share = self._likely_share
        if n_unseen <= share * n_rows:
            return False
        from scipy.special import bdtrc

        return bool(bdtrc(n_unseen - 1, n_rows, share) < _FALSE_ALARMS)

    def _looks_complete(self, n_unseen: int) -> bool:
        """Whether no level is rare, so that a row or two with nothing but unseen ones are news."""
        rarest, n_rows = self._rarest_and_total
        enough = n_rows >= _MANY_ROWS or n_unseen > 1
        return enough and rarest >= max(_COMMON, n_rows / _MANY_ROWS)

    @cached_property
    def _rarest_and_total(self) -> tuple[int, int]:
        seen = [count for count in self.counts or () if count]
        return min(seen, default=0), sum(seen)

    @cached_property
    def _likely_share(self) -> float:
        """A generous bound on the share of new rows whose level is unseen.

        Good and Turing estimate it by the share of training rows that are alone in their level.
        Its odds are doubled here, as rows are seldom quite independent.
        """
        counts = self.counts or ()
        alone, n_rows = counts.count(1) + 1, sum(counts) + 1
        return min(1.0, 2 * alone / (n_rows + alone) + _TOLERATED_SHARE)

    @cached_property
    def _by_spelling(self) -> dict[Level, Level]:
        """The levels by `_plain_spelling`; none, if case or spaces tell some of them apart."""
        found = {_plain_spelling(level): level for level in self.levels}
        return found if len(found) == len(self.levels) else {}

    @cached_property
    def _by_rounding(self) -> dict[float, float | None]:
        """The fractional levels by `_rounded`; None where several round alike."""
        found: dict[float, float | None] = {}
        for level in self.levels:
            if isinstance(level, float):
                key = _rounded(level)
                found[key] = None if key in found else level
        return found

    def _code_in_other_type(self, value: Level) -> float:
        """The code of the level that `value` is, but for the type of its numbers; or NaN."""
        if isinstance(value, float):
            level = self._by_rounding.get(_rounded(value))
            if level is not None and (_is_float32(level) or _is_float32(value)):
                return self._codes[level]
        elif isinstance(value, str) and (whole := _WHOLE_INTERVAL.fullmatch(value)):
            # One missing value makes pandas turn (0, 1] into (0.0, 1.0].
            other = r"\1\2, \3\4" if "." in value else r"\1\2.0, \3.0\4"
            return self._codes.get(whole.expand(other), math.nan)
        return math.nan

    def _check_type(self, given: list[Level]) -> None:
        """A change of type, as from "7" to 7, must not pass for a column of unseen levels."""
        ends = [*self.levels[:1], *self.levels[-1:]]  # Numbers sort before text.
        if ends and not set(map(_type_name, ends)) & set(map(_type_name, given)):
            raise ValueError(
                f"its levels were {_type_name(ends[0])} at fit, such as {ends[0]!r}, but are "
                f"{_type_name(given[0])} now, such as {given[0]!r}"
            )


def encode_training(
    column: LabelColumn, levels: Sequence[Level]
) -> tuple[NDArray[Any], tuple[int, ...]]:
    """The codes of a column that holds no other `levels`, and the rows of each level."""
    position = positions_of(levels)
    codes = np.array([position[as_level(value)] for value in column.values], np.intp)
    counts = np.bincount(codes, column.counts(), len(levels)).astype(np.intp)
    by_label = np.append(codes, np.nan).astype(_code_type(levels))
    return by_label.take(column.codes), tuple(counts.tolist())


def _code_type(levels: Sequence[Level]) -> type[np.floating[Any]]:
    """Where float32 holds every code, the matrix need not check that it does."""
    return np.float32 if len(levels) <= 2**24 else np.float64


def _plain_spelling(level: Level) -> Level:
    """Text without regard to case, spaces, or how Unicode composes its letters."""
    if not isinstance(level, str):
        return level
    return "".join(unicodedata.normalize("NFKC", level).casefold().split())


def _is_float32(value: float) -> bool:
    return float(np.float32(value)) == value


def _rounded(value: float) -> float:
    """One number for a fraction at any width. A float16 stands for the decimal that it shows."""
    single = np.float32(value)  # A float with a fraction is below 2**52, and cannot overflow.
    if abs(single) < 2**10 and (half := np.float16(single)) == single:
        single = np.float32(str(half))
    return float(single)


def _type_name(level: Level) -> str:
    return "text" if isinstance(level, str) else "numbers"
