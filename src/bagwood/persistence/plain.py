"""Parameters and labels as JSON, and back.

What JSON lacks becomes ``{tag: content}``. The tags are part of the stored format: a class may be
renamed, but its tag may not.
"""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Callable, KeysView
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..bagging import aggregators, samplers

_LABEL_TYPE = re.compile(r"b1|[iuf][1248]|[US]\d{1,6}|[Mm]8\[\w+\]|O")

_STRATEGIES: dict[str, type] = {
    "bootstrap": samplers.Bootstrap,
    "stratified": samplers.Stratified,
    "balanced": samplers.Balanced,
    "subsample": samplers.Subsample,
    "weighted subsample": samplers.WeightedSubsample,
    "everything": samplers.Everything,
    "bayesian": samplers.Bayesian,
    "block": samplers.Block,
    "stationary": samplers.Stationary,
    "mean": aggregators.Mean,
    "vote": aggregators.Vote,
    "median": aggregators.Median,
    "trimmed": aggregators.Trimmed,
    "shares": aggregators.Normalised,
}


class OutsideCodeError(TypeError):
    """A value that plain data cannot stand for."""

    def __init__(self, value: Any) -> None:
        value = getattr(value, "function", value)
        name = getattr(value, "__name__", type(value).__name__)
        # scikit-learn's classes have the same names as bagwood's.
        foreign = type(value).__module__.startswith("sklearn.")
        super().__init__(f"scikit-learn's {name}" if foreign else name)


class _Form(NamedTuple):
    """A type that is stored as the arguments from which it is made again."""

    kind: type
    arguments: Callable[[Any], Any]
    make: Callable[..., Any]


def _spelt(kind: Any) -> _Form:
    return _Form(kind, lambda value: [value.isoformat()], kind.fromisoformat)


def _array_arguments(array: NDArray[Any]) -> list[Any]:
    items = (array.astype(np.int64) if array.dtype.kind in "Mm" else array).ravel().tolist()
    dtype = array.dtype.str[1:]
    return [dtype if _LABEL_TYPE.fullmatch(dtype) else "O", list(array.shape), items]


def _make_array(dtype: str, shape: list[int], items: list[Any]) -> NDArray[Any]:
    if not _LABEL_TYPE.fullmatch(dtype):
        raise ValueError(f"{dtype!r} is no type of label")
    return (np.fromiter(items, object) if dtype == "O" else np.array(items, dtype)).reshape(shape)


_FORMS = {
    "float": _Form(float, lambda value: [str(value)], float),
    "bytes": _Form(bytes, lambda value: [value.hex()], bytes.fromhex),
    "decimal": _Form(Decimal, lambda value: [str(value)], Decimal),
    "date": _spelt(datetime.date),
    "time": _spelt(datetime.time),
    "datetime": _spelt(datetime.datetime),
    "timestamp": _Form(pd.Timestamp, lambda value: [value.isoformat()], pd.Timestamp),
    "duration": _Form(
        datetime.timedelta, lambda v: [v.days, v.seconds, v.microseconds], datetime.timedelta
    ),
    "timedelta": _Form(pd.Timedelta, lambda value: [value.value], pd.Timedelta),
    "interval": _Form(pd.Interval, lambda v: [v.left, v.right, v.closed], pd.Interval),
    "tuple": _Form(tuple, list, lambda *items: items),
    "dict": _Form(dict, lambda value: map(list, value.items()), lambda *pairs: dict(pairs)),
    "array": _Form(np.ndarray, _array_arguments, _make_array),
} | {
    tag: _Form(kind, lambda value: vars(value).values(), kind) for tag, kind in _STRATEGIES.items()
}
_TAGS = {form.kind: tag for tag, form in _FORMS.items()}


def to_plain(value: Any, portable: bool = True) -> Any:
    """A value as JSON. If it need not be `portable`, any other object is wrapped as it is."""
    if portable:
        value = _simplified(value)
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return [to_plain(item, portable) for item in value]
    if kind in _TAGS and (portable or not getattr(value, "tzinfo", None)):  # A zone has a name.
        return {_TAGS[kind]: to_plain(list(_FORMS[_TAGS[kind]].arguments(value)), portable)}
    if portable:
        raise OutsideCodeError(value)
    return {"object": value}


def from_plain(stored: Any) -> Any:
    """The inverse of `to_plain`."""
    if isinstance(stored, list):
        return [from_plain(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    ((tag, content),) = stored.items()
    return content if tag == "object" else _FORMS[tag].make(*from_plain(content))


def _simplified(value: Any) -> Any:
    """The built-in value or the array that means the same to an estimator."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return pd.Index([value])[0]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, set | frozenset | range | KeysView):
        return list(value)
    if isinstance(value, dict):
        return dict(value)
    return np.asarray(value) if hasattr(value, "__array__") else value
