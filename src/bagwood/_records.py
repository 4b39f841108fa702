"""Reading stored state, which may be damaged: no field comes out without being checked."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Stored = dict[str, Any]
Shape = tuple[int | None, ...]  # None stands for any length.

_NOT_FINITE = ("nan", "inf", "-inf")


def store_number(number: float | None) -> float | str | None:
    """A number as JSON can hold it."""
    return None if number is None else float(number) if math.isfinite(number) else str(number)


def narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers from 0 up, in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))), copy=False)


class Record:
    """A dict of JSON values, arrays and further dicts. A bad field raises a ValueError."""

    def __init__(self, fields: Any, place: str) -> None:
        if not isinstance(fields, dict):
            raise ValueError(f"{place} is not a record")
        self.fields, self.place = fields, place

    def __getitem__(self, name: str) -> Any:
        self.check(name in self.fields, name, "is missing")
        return self.fields[name]

    def check(self, holds: Any, name: str, fault: str) -> None:
        """Raise unless a condition on a field holds."""
        if not holds:
            raise ValueError(f"{self.place}.{name} {fault}")

    def optional(self, name: str, read: Callable[..., T], *args: Any) -> T | None:
        """``read(name, *args)``, unless the field is null."""
        return None if self[name] is None else read(name, *args)

    def part(self, name: str, read: Callable[..., T], *args: Any) -> T:
        """``read(record, *args)`` for the record in a field."""
        return read(Record(self[name], f"{self.place}.{name}"), *args)

    def optional_part(self, name: str, read: Callable[..., T], *args: Any) -> T | None:
        """``part``, unless the field is null."""
        return self.optional(name, self.part, read, *args)

    def typed(self, name: str, kind: type[T]) -> T:
        """A value of exactly this type."""
        value: T = self[name]
        self.check(type(value) is kind, name, f"is not of type {kind.__name__}")
        return value

    def choice(self, name: str, words: Collection[str]) -> str:
        """One of these words."""
        self.check(self.typed(name, str) in words, name, f"is not one of {', '.join(words)}")
        return self.typed(name, str)

    def whole(self, name: str, least: int = 0, most: float = math.inf) -> int:
        """A whole number within bounds."""
        self.check(least <= self.typed(name, int) <= most, name, "is out of range")
        return self.typed(name, int)

    def number(self, name: str) -> float:
        """What `store_number` made."""
        value = self[name]
        return (
            float(value) if type(value) is str and value in _NOT_FINITE else self.typed(name, float)
        )

    def array(self, name: str, kinds: str, shape: Shape) -> NDArray[Any]:
        """An array of this shape, and one of these NumPy kinds of number."""
        array: NDArray[Any] = self[name]
        self.check(isinstance(array, np.ndarray), name, "is not an array")
        self.check(array.dtype.kind in kinds, name, "holds the wrong type of number")
        agreed = [
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=False)
        ]
        self.check(array.ndim == len(shape) and all(agreed), name, "has the wrong size")
        return np.require(
            np.asarray(array), None, ["C", "W", "A"]
        )  # joblib may hand back a read-only map.

    def floats(self, name: str, shape: Shape) -> NDArray[np.float64]:
        """An array of float64."""
        return self.array(name, "f", shape).astype(np.float64, copy=False)

    def bounded(
        self, name: str, shape: Shape, least: float, most: float, kinds: str = "iu"
    ) -> NDArray[Any]:
        """An array, of integers by default, whose items are all within bounds and so not NaN."""
        array = self.array(name, kinds, shape)
        within = not array.size or least <= array.min().item() <= array.max().item() <= most
        self.check(within, name, "is out of range")
        return array

    def bits(self, name: str, count: int) -> NDArray[np.uint8]:
        """So many zeros and ones, from ``np.packbits``."""
        packed = self.bounded(name, (-(-count // 8),), 0, 255)
        return np.unpackbits(packed.astype(np.uint8, copy=False), count=count)
