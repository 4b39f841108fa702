"""One column of any library, read as either numbers or labels."""

from __future__ import annotations

import datetime
import numbers
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import narwhals.dependencies as libraries
import numpy as np
from numpy.typing import NDArray

Kind = Literal["number", "boolean", "category", "datetime", "duration"]

#: float64 holds every integer up to here.
EXACT_INTEGERS = 2**53

_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_FEW_ROWS = 32  # Up to here, finding the distinct labels costs more than it saves.
_NUMBERS = (numbers.Real, Decimal, np.bool_)
_DATES = (datetime.date, np.datetime64)
_DURATIONS = (datetime.timedelta, np.timedelta64)


class Numbers(NamedTuple):
    """Values with an order: each is ``head + tail``, and NaN where missing.

    Times are in seconds. `tail` holds what a float64 would round away, such as nanoseconds or
    the last digits of a large integer; it is None if there is nothing of the sort.
    """

    kind: Kind
    head: NDArray[Any]
    tail: NDArray[np.float64] | None = None


class Labels(NamedTuple):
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


Column = Numbers | Labels


def read_column(values: Any) -> Column:
    """Read a one-dimensional NumPy, pandas or Arrow array."""
    if isinstance(values, np.ndarray):
        return _from_numpy(values)
    if libraries.is_pandas_like_series(values):
        return _from_pandas(values)
    return _from_arrow(values)


def _from_numpy(values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Column:
    if isinstance(values, np.ma.MaskedArray):
        values, missing = values.data, np.ma.getmaskarray(values)
    code = values.dtype.kind
    if code == "c":
        raise ValueError("Complex data not supported: split it into real and imaginary parts")
    if code in "OUST":
        objects = values.astype(object, copy=missing is not None)
        if missing is not None:
            objects[missing] = None
        return _from_objects(objects, untyped=code in "US")
    if code in "mM":
        column = _from_times(values)
    elif code in "biuf":
        column = Numbers("boolean" if code == "b" else "number", *_split(values))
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


def _split(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float64] | None]:
    if fits_float64(values):
        return values, None
    head = values.astype(np.float64)
    if values.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            return head, np.where(np.isfinite(head), values - head, 0).astype(np.float64)
    low = values & 0xFFFF  # The rest has at most 48 significant bits, so each step is exact.
    return head, ((values - low).astype(np.float64) - head) + low


def _from_times(values: NDArray[Any]) -> Numbers:
    kind: Kind = "datetime" if values.dtype.kind == "M" else "duration"
    unit, _ = np.datetime_data(values.dtype)
    unit = "ns" if unit in ("ps", "fs", "as") else unit if unit in _TICKS_PER_SECOND else "s"
    ticks = values.astype(f"{values.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    per_second = _TICKS_PER_SECOND.get(unit, 1)
    seconds, rest = np.divmod(ticks, per_second)
    missing = np.isnat(values)
    rest[missing] = 0
    head = np.where(missing, np.nan, seconds)
    return Numbers(kind, head, rest / per_second if rest.any() else None)


def _from_pandas(series: Any) -> Column:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype | pd.IntervalDtype):
        return _from_numpy(np.asarray(series))
    if isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
        codes, values = series.array.factorize()
        order = dtype.categories.tolist() if getattr(dtype, "ordered", False) else None
        return Labels(codes, values.tolist(), order=order)
    if isinstance(dtype, pd.PeriodDtype):
        return _from_times(series.dt.start_time.to_numpy())
    import pyarrow as pa

    return _from_arrow(pa.array(series))


def _from_arrow(array: Any) -> Column:
    import pyarrow as pa

    types, dtype = pa.types, array.type
    if types.is_floating(dtype):
        return Numbers("number", array.to_numpy(zero_copy_only=False))
    if types.is_integer(dtype) or types.is_boolean(dtype):
        if not array.null_count:
            return _from_numpy(array.to_numpy(zero_copy_only=False))
        filled = array.fill_null(pa.scalar(0).cast(dtype)).to_numpy(zero_copy_only=False)
        return _from_numpy(filled, array.is_null().to_numpy(zero_copy_only=False))
    if types.is_time(dtype):
        array = array.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    if types.is_temporal(dtype):
        return _from_times(array.to_numpy(zero_copy_only=False))  # In UTC, if it has a zone.
    if types.is_decimal(dtype) and dtype.precision <= 15:
        # Through text, because Arrow's direct cast does not round to the nearest float.
        return _from_arrow(array.cast(pa.string()).cast(pa.float64()))
    if types.is_decimal(dtype) or types.is_null(dtype):
        return _from_objects(np.array(array.to_pylist(), object))
    if types.is_nested(dtype) or types.is_fixed_size_binary(dtype):
        raise TypeError(f"values of type {dtype} are not numbers, text or dates")
    ordered = types.is_dictionary(dtype) and dtype.ordered
    if len(array) <= _FEW_ROWS and not ordered:
        return _list_labels(array.to_pylist())
    encoded = array.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    codes = encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy()
    # A dictionary may list values that no row holds, and may list a null.
    used = np.bincount(codes + 1, minlength=len(encoded.dictionary) + 1)[1:] > 0
    used &= encoded.dictionary.is_valid().to_numpy(zero_copy_only=False)
    renumbered = np.append(np.where(used, np.cumsum(used) - 1, -1), -1)
    values = encoded.dictionary.take(np.flatnonzero(used)).to_pylist()
    order = encoded.dictionary.drop_null().to_pylist() if ordered else None
    return Labels(renumbered[codes], values, order=order)


def _list_labels(values: list[Any]) -> Labels:
    position: dict[Any, int] = {}
    codes = [-1 if v is None else position.setdefault(v, len(position)) for v in values]
    return Labels(np.array(codes, np.intp), list(position))


def _from_objects(objects: NDArray[Any], untyped: bool = False) -> Column:
    """Python objects: numbers if all are numbers, times if all are times, else labels."""
    types = set(map(type, objects))
    if types <= {float, np.float64, np.float32}:
        return Numbers("number", objects.astype(np.float64))
    if types == {str} and len(objects) <= _FEW_ROWS:
        return _list_labels(objects.tolist())._replace(untyped=untyped)
    import pandas as pd

    try:
        codes, distinct = pd.factorize(objects)
    except TypeError as error:
        raise TypeError(f"each argument must be a string, a date or a number ({error})") from None
    types = set(map(type, distinct))

    def all_are(*classes: Any) -> bool:
        return bool(types) and all(issubclass(each, classes) for each in types)

    if all_are(*_DATES):
        column = _from_dates(distinct)
    elif all_are(*_DURATIONS):
        column = _from_times(pd.to_timedelta(distinct).to_numpy())
    elif all_are(datetime.time):
        column = _from_times(pd.to_timedelta([f"{t:%H:%M:%S.%f}" for t in distinct]).to_numpy())
    elif all_are(*_NUMBERS):
        kind: Kind = "boolean" if all_are(bool, np.bool_) else "number"
        column = _from_exact_numbers(kind, distinct)
    else:
        return Labels(codes, distinct.tolist(), untyped)
    return expand(column, codes)


def _from_dates(dates: Any) -> Numbers:
    import pandas as pd

    moments = pd.to_datetime(dates, utc=True, format="ISO8601")
    return _from_times(moments.tz_localize(None).to_numpy())


def _from_exact_numbers(kind: Kind, values: NDArray[Any]) -> Numbers:
    head = values.astype(np.float64)
    if len(set(head.tolist())) == len(head) and np.abs(head).max() < EXACT_INTEGERS:
        return Numbers(kind, head)
    exact = (v.item() if isinstance(v, np.generic) else v for v in values)
    tail = [
        float(Fraction(*value.as_integer_ratio()) - Fraction(near)) if np.isfinite(near) else 0.0
        for value, near in zip(exact, head.tolist(), strict=True)
    ]
    return Numbers(kind, head, np.array(tail))


def expand(distinct: Numbers, codes: NDArray[Any]) -> Numbers:
    """The column whose row i is ``distinct[codes[i]]``, and missing for the code -1."""
    tail = None if distinct.tail is None else np.append(distinct.tail, 0)[codes]
    return Numbers(distinct.kind, np.append(distinct.head, np.nan)[codes], tail)


def as_numbers(column: Labels, kind: Kind) -> Numbers:
    """Read labels as values of `kind`: numerals as numbers, ISO 8601 text as dates."""
    values = np.fromiter(column.values, object)
    distinct = _from_objects(values)
    if isinstance(distinct, Labels):
        if kind == "datetime":
            distinct = _from_dates(values)
        else:
            distinct = Numbers("number", values.astype(np.float64))
    return expand(distinct, column.codes)


def as_labels(column: Column) -> Labels:
    """Read any column as labels, as for integer codes."""
    if isinstance(column, Labels):
        return column
    exact = column.head if column.tail is None else column.head + 1j * column.tail
    present = exact == exact
    distinct, inverse = np.unique(exact[present], return_inverse=True)
    codes = np.full(len(exact), -1)
    codes[present] = inverse
    if column.tail is None:
        return Labels(codes, distinct.tolist())
    large = EXACT_INTEGERS
    values = [
        int(z.real) + int(z.imag) if large <= abs(z.real) < np.inf else z.real + z.imag
        for z in distinct.tolist()
    ]
    return Labels(codes, values)
