"""Survival targets: how long each row was followed, and whether that ended in the event."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._wording import format_list
from .columns import LabelColumn
from .doubts import warn
from .reading import read_column
from .targets import check_present, is_survival, one_column, read_finite

_SURVIVAL = np.dtype([("event", np.bool_), ("time", np.float64)])
_SURVIVAL_NAME = re.compile(r"(?i)time|status|event|death|dead|died|cens|surv|duration")


def survival(time: Any, event: Any) -> NDArray[Any]:
    """The target of a `RandomSurvivalForest`: right-censored times.

    Parameters
    ----------
    time : array-like of numbers
        From 0 up, in any unit: when the event happened, or when the row was last seen without it.
    event : array-like of bool, or of 0 and 1
        True or 1 where the event happened, and False or 0 where the time is censored. For any
        other coding, say which value is the event: ``status == 2``.

    Returns
    -------
    array
        A structured array with the fields ``event`` and ``time``, as scikit-survival takes it.

    Examples
    --------
    >>> y = survival([5, 8, 12], [1, 0, 1])
    >>> y["time"].tolist(), y["event"].tolist()
    ([5.0, 8.0, 12.0], [True, False, True])
    """
    times = _read_times(time)
    y = np.empty(len(times), _SURVIVAL)
    y["time"], y["event"] = times, _read_events(event, len(times))
    check_events(y["event"])
    return y


def read_survival(y: Any, n_rows: int) -> NDArray[np.float64]:
    """A survival target as two columns: the time, and 1 for an event or else 0."""
    if not is_survival(y):
        raise ValueError(
            "A survival forest requires y to be passed as bw.survival(time, event), or as "
            "scikit-survival's structured array of a boolean event and a time."
        )
    event, time = sorted(y.dtype.names, key=lambda name: y.dtype[name].kind != "b")
    return np.column_stack([_read_times(one_column(y[time], "y", n_rows)), y[event]])


def as_survival(target: NDArray[np.float64]) -> NDArray[Any]:
    """The inverse of `read_survival`."""
    return np.asarray(np.rec.fromarrays(target.T[::-1], _SURVIVAL), _SURVIVAL)


def check_events(events: NDArray[Any], among: str = "") -> None:
    """Refuse rows that are all censored."""
    if not events.any():
        raise ValueError(
            f"There are no events{among}: every time is censored, so there is nothing to learn. "
            "Check that the event is True or 1 where it happened."
        )


def warn_of_censored_times(y: Any, target: NDArray[np.float64]) -> None:
    """Point to survival forests if two columns of numbers look like times and their status."""
    if target.shape[1] != 2 or (target < 0).any():
        return
    names = getattr(y, "column_names", getattr(y, "columns", ()))
    if (named := [n for n in names if isinstance(n, str)]) and not any(
        map(_SURVIVAL_NAME.search, named)
    ):
        return
    fewer, more = sorted(map(np.unique, target.T), key=len)
    if fewer.tolist() in ([0, 1], [1, 2]) and len(more) > 2:
        warn(
            "y looks like times and their status, and is fitted as two numbers. If some times are "
            "censored, use bw.RandomSurvivalForest with y = bw.survival(time, event)."
        )


def _read_times(time: Any) -> NDArray[np.float64]:
    times = read_finite(one_column(time, "time"), "time")
    if (times < 0).any():
        row = int(np.argmax(times < 0))
        raise ValueError(
            f"time is negative in row {row} ({times[row]:g}, counting from 0). Count times from "
            "the start of each row's follow-up, and correct or drop those rows."
        )
    return times


def _read_events(event: Any, n_rows: int) -> NDArray[np.bool_]:
    column = read_column(one_column(event, "event", n_rows))
    if isinstance(column, LabelColumn):
        check_present(column.codes < 0, "event")
        used, codes = np.unique(column.codes, return_inverse=True)
        values = [column.values[code] for code in used]
    else:
        check_present(np.isnan(column.head), "event")
        used, codes = np.unique(column.head, return_inverse=True)
        values = [int(value) if value % 1 == 0 else value for value in used.tolist()]
    distinct = list(dict.fromkeys(values))
    if set(distinct) <= {0, 1}:
        return np.array(values, np.bool_)[codes]
    if set(distinct) == {1, 2}:
        raise ValueError(
            "event is coded 1 and 2, and either could mean the event. Say which: in R's tables it "
            "is usually 2, so pass event == 2."
        )
    swapped = " The time comes first." * (len(distinct) > 10)
    held = format_list([*map(repr, distinct)], 4)
    raise ValueError(
        f"event must be two-valued, as True and False or 1 and 0, but holds {held}. Pass event == "
        f"the value that means the event; all others then count as censored.{swapped}"
    )
