"""The two forms of a column, numbers and labels, and how NumPy arrays become one or the other."""

from __future__ import annotations

import datetime
import numbers
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Kind = Literal["number", "boolean", "category", "datetime", "duration"]

#: float64 holds every integer up to here.
EXACT_INTEGERS = 2**53

_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
FEW_ROWS = 32  # Up to here, finding the distinct labels costs more than it saves.
_INTEGERS = {int, np.int8, np.int16, np.int32, np.int64}
_NUMBERS = (numbers.Real, Decimal, np.bool_)
_DATES = (datetime.date, np.datetime64)
_DURATIONS = (datetime.timedelta, np.timedelta64)


class NumberColumn(NamedTuple):
    """Values with an order: each is ``head + tail``, and NaN where missing.

    Times are in seconds. `tail` holds what a float64 would round away, such as nanoseconds or
    the last digits of a large integer; it is None if there is nothing of the sort.
    """

    kind: Kind
    head: NDArray[Any]
    tail: NDArray[np.float64] | None = None


class LabelColumn(NamedTuple):
    """Names of levels: row i holds ``values[codes[i]]``, or nothing if its code is -1.

    `values` may repeat. `untyped` marks text from an array that could hold nothing but text.
    `order` lists all levels from lowest to highest, if the column's type ranks them.
    """

    codes: NDArray[Any]
    values: list[Any]
    untyped: bool = False
    order: list[Any] | None = None

    def first_row(self, position: int) -> int:
        """The first row that holds ``values[position]``."""
        return int(np.argmax(self.codes == position))

    def counts(self) -> NDArray[np.intp]:
        """How many rows hold each of `values`."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]


Column = NumberColumn | LabelColumn


def from_numpy(values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Column:
    """Read a one-dimensional array. `missing` marks rows whose values are to be ignored."""
    if isinstance(values, np.ma.MaskedArray):
        values, missing = values.data, np.ma.getmaskarray(values)
    code = values.dtype.kind
    if code == "c":
        raise ValueError("Complex data not supported: split it into real and imaginary parts")
    if code in "OUST":
        objects = values.astype(object, copy=missing is not None)
        if missing is not None:
            objects[missing] = None
        return from_objects(objects, untyped=code in "US")
    if code in "mM":
        column = from_times(values)
    elif code in "biuf":
        column = NumberColumn("boolean" if code == "b" else "number", *_head_and_tail(values))
    else:
        raise TypeError(f"values of type {values.dtype} are not numbers, text or dates")
    if missing is not None and missing.any():
        return column._replace(head=np.where(missing, np.nan, column.head))
    return column


def fits_float64(values: NDArray[Any]) -> bool:
    """Whether an array of plain numbers converts to float64 with no loss."""
    if values.dtype.kind in "iu" and values.itemsize == 8 and values.size:
        return bool(values.min() >= -EXACT_INTEGERS and values.max() <= EXACT_INTEGERS)
    return values.itemsize <= 8


def _head_and_tail(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float64] | None]:
    if fits_float64(values):
        return values, None
    head = values.astype(np.float64)
    if values.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            return head, np.where(np.isfinite(head), values - head, 0).astype(np.float64)
    low = values & 0xFFFF  # The rest has at most 48 significant bits, so each step is exact.
    return head, ((values - low).astype(np.float64) - head) + low


def from_times(values: NDArray[Any]) -> NumberColumn:
    """NumPy's dates or durations, of any unit, in seconds."""
    kind: Kind = "datetime" if values.dtype.kind == "M" else "duration"
    unit, _ = np.datetime_data(values.dtype)
    unit = "ns" if unit in ("ps", "fs", "as") else unit if unit in _TICKS_PER_SECOND else "s"
    ticks = values.astype(f"{values.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    per_second = _TICKS_PER_SECOND.get(unit, 1)
    seconds, rest = np.divmod(ticks, per_second)
    missing = np.isnat(values)
    rest[missing] = 0
    head = np.where(missing, np.nan, seconds)
    return NumberColumn(kind, head, rest / per_second if rest.any() else None)


def list_labels(values: list[Any]) -> LabelColumn:
    """A short list as labels, with None for a missing one."""
    position: dict[Any, int] = {}
    codes = [-1 if v is None else position.setdefault(v, len(position)) for v in values]
    return LabelColumn(np.array(codes, np.intp), list(position))


def from_objects(objects: NDArray[Any], untyped: bool = False) -> Column:
    """Python objects: numbers if all are numbers, times if all are times, else labels."""
    types = types_among(objects)
    if types <= {float, np.float64, np.float32}:
        return NumberColumn("number", objects.astype(np.float64))
    few_integers = types <= _INTEGERS and len(objects) <= FEW_ROWS
    if few_integers and max(abs(int(each)) for each in objects) < EXACT_INTEGERS:
        return NumberColumn("number", objects.astype(np.float64))
    labels = object_labels(objects, types)
    types = set(map(type, labels.values))
    if str in types:
        return labels._replace(untyped=True) if untyped else labels
    import pandas as pd

    distinct = np.fromiter(labels.values, object)

    def all_are(*classes: Any) -> bool:
        return bool(types) and all(issubclass(each, classes) for each in types)

    if all_are(*_DATES):
        column = _from_dates(distinct)
    elif all_are(*_DURATIONS):
        column = from_times(pd.to_timedelta(distinct).to_numpy())
    elif all_are(datetime.time):
        column = from_times(pd.to_timedelta([f"{t:%H:%M:%S.%f}" for t in distinct]).to_numpy())
    elif all_are(pd.Period):
        column = _from_dates([period.start_time for period in distinct])
    elif all_are(*_NUMBERS):
        kind: Kind = "boolean" if all_are(bool, np.bool_) else "number"
        column = _from_exact_numbers(kind, distinct)
    else:
        return labels._replace(untyped=untyped)
    return _by_row(column, labels.codes)


def types_among(objects: NDArray[Any]) -> set[type]:
    """The objects' types; but many that begin with text are labels whatever else they hold."""
    return {str} if len(objects) > FEW_ROWS and type(objects[0]) is str else set(map(type, objects))


def object_labels(objects: NDArray[Any], types: set[type]) -> LabelColumn:
    """Python objects of these `types` as labels, whatever they are."""
    if types == {str} and len(objects) <= FEW_ROWS:
        return list_labels(objects.tolist())
    import pandas as pd

    try:
        codes, distinct = pd.factorize(objects)
    except TypeError as error:
        raise TypeError(f"each argument must be a string, a date or a number ({error})") from None
    return LabelColumn(codes, distinct.tolist())


def _from_dates(dates: Any) -> NumberColumn:
    import pandas as pd

    moments = pd.to_datetime(dates, utc=True, format="ISO8601")
    return from_times(moments.tz_localize(None).to_numpy())


def _from_exact_numbers(kind: Kind, values: NDArray[Any]) -> NumberColumn:
    head = values.astype(np.float64)
    if len(set(head.tolist())) == len(head) and np.abs(head).max() < EXACT_INTEGERS:
        return NumberColumn(kind, head)
    exact = (v.item() if isinstance(v, np.generic) else v for v in values)
    tail = [
        float(Fraction(*value.as_integer_ratio()) - Fraction(near)) if np.isfinite(near) else 0.0
        for value, near in zip(exact, head.tolist(), strict=True)
    ]
    return NumberColumn(kind, head, np.array(tail))


def _by_row(distinct: NumberColumn, codes: NDArray[Any]) -> NumberColumn:
    """The column whose row i is ``distinct[codes[i]]``, and missing for the code -1."""
    tail = None if distinct.tail is None else np.append(distinct.tail, 0)[codes]
    return NumberColumn(distinct.kind, np.append(distinct.head, np.nan)[codes], tail)


def as_numbers(column: LabelColumn, kind: Kind) -> NumberColumn:
    """Read labels as values of `kind`: numerals, ISO 8601 dates, clock times, True or False."""
    values = np.fromiter(column.values, object)
    distinct = from_objects(values)
    if isinstance(distinct, LabelColumn):
        if kind == "datetime":
            distinct = _from_dates(values)
        elif kind == "duration":
            import pandas as pd

            if any(isinstance(v, str) and ":" not in v and v[:1] != "P" for v in values):
                raise ValueError("a duration is written like '1 days 02:30:00' or 'P1DT2H30M'")
            distinct = from_times(pd.to_timedelta(values).to_numpy())
        elif kind == "boolean" and set(column.values) <= {"True", "False"}:
            distinct = NumberColumn("boolean", values == "True")
        else:
            distinct = NumberColumn("number", values.astype(np.float64))
    return _by_row(distinct, column.codes)


def as_labels(column: Column) -> LabelColumn:
    """Read any column as labels, as for integer codes."""
    if isinstance(column, LabelColumn):
        return column
    exact = column.head if column.tail is None else column.head + 1j * column.tail
    present = exact == exact
    distinct, inverse = np.unique(exact[present], return_inverse=True)
    codes = np.full(len(exact), -1)
    codes[present] = inverse
    if column.tail is None:
        return LabelColumn(codes, distinct.tolist())
    large = EXACT_INTEGERS
    values = [
        int(z.real) + int(z.imag) if large <= abs(z.real) < np.inf else z.real + z.imag
        for z in distinct.tolist()
    ]
    return LabelColumn(codes, values)
