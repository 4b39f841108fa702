"""The levels of a category: one spelling and one order, whichever library they came from."""

from __future__ import annotations

import datetime
import math
import numbers
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from .columns import LabelColumn, as_numbers

Level = str | int | float


def as_level(value: Any) -> Level:
    """A label as JSON can hold it. Whole numbers are ints, so that 7 and 7.0 are one level."""
    if type(value) is str:
        return value
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if isinstance(value, datetime.date | datetime.timedelta):
        # Seconds, as a column of times gives when it is named in `categorical_features`.
        time = as_numbers(LabelColumn(np.zeros(1, np.intp), [value]), "datetime")
        value = time.head[0] + (0 if time.tail is None else time.tail[0])
    if isinstance(value, numbers.Real | Decimal):
        number = float(value)
        return (
            int(number) if number.is_integer() else number if math.isfinite(number) else str(number)
        )
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def sort_levels(values: Iterable[Any]) -> tuple[Level, ...]:
    """The distinct levels among `values`: numbers ascending, then text by code point."""
    levels = set(map(as_level, values))
    text = [level for level in levels if isinstance(level, str)]
    return (*sorted(levels.difference(text)), *sorted(text))


def check_not_mixed(column: LabelColumn) -> None:
    """Refuse numbers mixed with text: a stray word must not turn measurements into levels."""
    types = set(map(type, column.values))
    if str in types and any(issubclass(each, numbers.Real) for each in types):
        position = next(i for i, value in enumerate(column.values) if isinstance(value, str))
        raise ValueError(
            f"it mixes numbers with text, such as {column.values[position]!r} in row "
            f"{column.first_row(position)}, and is not named in categorical_features"
        )
