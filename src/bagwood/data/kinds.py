"""Which kind a column is at fit, and holding later columns to that kind."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Column, Kind, LabelColumn, NumberColumn, as_labels, as_numbers
from .levels import check_not_mixed
from .rescaling import Rescaling

#: What messages call each kind but "category". Kinds of one name may stand in for each other.
PLURALS = {"datetime": "dates", "duration": "durations", "number": "numbers", "boolean": "numbers"}


def numbers_or_labels(column: Column, categorical: bool) -> Column:
    """Decide whether a training column counts as numbers or as labels."""
    if categorical:
        return as_labels(column)
    if isinstance(column, LabelColumn):
        if not column.order:
            check_not_mixed(column)
        if column.untyped:
            try:
                return as_numbers(column, "number")
            except ValueError:
                return column
    return column


def as_fitted_kind(column: Column, kind: Kind) -> NumberColumn:
    """A column that is no category, checked to be of the kind that it was at fit."""
    if isinstance(column, LabelColumn):
        try:
            column = as_numbers(column, kind)
        except (ValueError, TypeError) as error:
            cause = str(error).splitlines()[0]
            raise ValueError(
                f"it held {PLURALS[kind]} at fit, but holds text now ({cause})"
            ) from None
    if PLURALS[column.kind] != PLURALS[kind] and not np.isnan(column.head).all():
        raise ValueError(f"it held {PLURALS[kind]} at fit, but holds {PLURALS[column.kind]} now")
    return column


def encode_numbers(column: NumberColumn, rescaling: Rescaling | None) -> NDArray[Any]:
    """The values as plain numbers."""
    if rescaling:
        return rescaling.apply(column)
    return column.head if column.tail is None else column.head + column.tail
