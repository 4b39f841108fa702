"""Converting what users pass and get back. Each check names the cause and the remedy."""

from collections.abc import Collection
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

LARGEST_COUNT = 10**9


def as_count(value: Any, name: str) -> int:
    """A whole number from 1 to a billion."""
    whole = isinstance(value, int | Real) and not isinstance(value, bool) and value % 1 == 0
    if not (whole and 1 <= value <= LARGEST_COUNT):
        raise ValueError(
            f"{name} must be a whole number from 1 to {LARGEST_COUNT:,}: got {value!r}"
        )
    return int(value)


def as_proportions(values: Any, name: str) -> Floats:
    """One or more numbers from 0 to 1."""
    shares = as_floats(values, name)
    if not all(0 <= share <= 1 for share in shares.ravel().tolist()):
        raise ValueError(f"{name} must lie between 0 and 1 (0.25 for 25%): got {values!r}")
    return shares


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    """Refuse anything but one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}: got {value!r}")


def as_floats(values: Any, name: str) -> Floats:
    """An array of numbers, with NaN for every kind of missing value.

    NumPy alone would also turn text and dates into numbers, and drop imaginary parts.
    """
    array = np.asarray(values)
    if array.dtype.kind in "biuf":
        array = array.astype(np.float64, copy=False)
    elif array.dtype.kind == "O" and array.ndim:
        array = _objects_as_floats(array, name)
    else:
        example = array.flat[0] if array.size else array.dtype
        raise _not_a_number(name, example)
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        return np.where(values.mask, np.nan, array)
    return array


def unwrap_scalar(values: Floats) -> Any:
    """A Python number in place of an array with no axes."""
    return values if values.ndim else float(values)


def _objects_as_floats(array: NDArray[Any], name: str) -> Floats:
    from pandas import isna

    present = ~isna(array)
    for example in {type(value): value for value in array[present]}.values():
        if not isinstance(example, Real | Decimal | np.bool_):
            raise _not_a_number(name, example)
    return np.where(present, array, np.nan).astype(np.float64)


def _not_a_number(name: str, example: Any) -> TypeError:
    return TypeError(
        f"{name} must hold real numbers, but holds {example!r:.60}. "
        "Pass a list, array or column of numbers; convert text and dates first."
    )
