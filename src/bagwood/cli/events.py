"""``--event``: the column that tells events from censored times, and the target made of both."""

import shlex
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import bagwood as bw

from .._wording import format_list
from ..io.tables import Reader, TableError
from .models import names_label
from .weighing import check_filled


class Event(NamedTuple):
    """A column, and the value in it that means the event; None stands for 1 or true."""

    column: str
    value: str | None

    def __str__(self) -> str:
        return self.column if self.value is None else f"{self.column}={self.value}"


def find_event(reader: Reader, given: str, *others: str) -> Event:
    """What ``COLUMN`` or ``COLUMN=VALUE`` names. It cannot be one of the `others`."""
    name, equals, value = given.rpartition("=")
    has_value = equals and given not in reader.names
    event = Event(reader.find(name), value) if has_value else Event(reader.find(given), None)
    if event.column in others:
        raise TableError(
            f"--event needs a column of its own, and {event.column!r} has another use."
        )
    return event


def survival_target(table: pa.Table, time: str, event: Event) -> Any:
    """A survival target whose fields are named as these columns are."""
    check_filled(table, time)
    check_filled(table, event.column)
    column = table[event.column]
    values = sorted(column.unique().to_pylist())
    held = f"{event.column!r} holds {format_list([*map(repr, values)], 6)}"
    if event.value is None and not set(values) <= {0, 1}:
        # Only R's coding is known. A guess at another would be copied, and might be the reverse.
        example = shlex.quote(f"{event.column}={2 if values == [1, 2] else 'VALUE'}")
        raise ValueError(
            f"{held}, and not just 0 and 1. Say which value means the event, as in --event "
            f"{example}; all others then count as censored."
        )
    meant = [value for value in values if names_label(event.value or "1", value)]
    if not meant:
        raise ValueError(
            f"There are no events: {held}, and never {event.value or 1}. Say which value means the "
            "event, with --event COLUMN=VALUE."
        )
    y = bw.survival(table[time], np.isin(column.to_numpy(), meant))
    return y.view([(event.column, np.bool_), (time, np.float64)])
