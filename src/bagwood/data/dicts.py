"""Rows that come as dicts, as a web service gets them from JSON."""

from __future__ import annotations

import datetime
import difflib
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._wording import format_list
from .columns import FEW_ROWS, Kind

_ABSENT = object()  # A key that no row has.
_PLAIN_NUMBERS = {float, int, bool, type(None)}
_ALIKE, _ALIKE_IF_AS_LONG = 0.8, 0.6  # Shares of matching letters: "id" is no slip for "kind".


def holds_dicts(X: Any) -> bool:
    """Whether this is a list of rows that are dicts."""
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def keys_of(rows: Sequence[Mapping[Any, Any]]) -> tuple[str, ...]:
    """All the rows' keys as text, in the order in which they appear."""
    return tuple(dict.fromkeys(map(str, dict.fromkeys(itertools.chain(*map(_keys, rows))))))


def cells_of(rows: Sequence[Mapping[Any, Any]], names: tuple[str, ...] | None) -> NDArray[Any]:
    """Rows by these names, as objects. An absent key is None, and other keys are ignored."""
    if names is None:
        raise ValueError(
            "X holds dicts, but the model was fitted without column names. Pass each row as a "
            "list, or fit on a table with names."
        )
    values = (
        map(row.get, keys)
        for given, alike in itertools.groupby(rows, _keys)
        for keys in [_keys_for(names, given)]
        for row in alike
    )
    cells = np.fromiter(itertools.chain.from_iterable(values), object, len(rows) * len(names))
    return cells.reshape(len(rows), len(names))


def parse_plain(cells: NDArray[Any], kind: Kind) -> NDArray[Any]:
    """A column of JSON's numbers, or a few of its dates, by a short cut; any other as it is."""
    types = set(map(type, cells))
    try:
        if kind in ("number", "boolean") and types <= _PLAIN_NUMBERS:
            return cells.astype(np.float64)
        if kind == "datetime" and types <= {str, type(None)} and len(cells) <= FEW_ROWS:
            return np.array([text and _in_utc(text) for text in cells], "M8[us]")
    except (ValueError, OverflowError):  # The usual reader knows more forms, and names the fault.
        pass
    return cells


def _in_utc(text: str) -> datetime.datetime:
    moment = datetime.datetime.fromisoformat(text)
    return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())


def _keys(row: Any) -> tuple[Any, ...]:
    if not isinstance(row, dict | Mapping):
        raise TypeError(f"X mixes dicts with a {type(row).__name__}. Give every row as a dict.")
    return tuple(row)


@functools.lru_cache(256)  # A service sees the same few sets of keys again and again.
def _keys_for(names: tuple[str, ...], given: tuple[Any, ...]) -> list[Any]:
    """The key of each name, in a row that has the `given` keys."""
    others = {str(key): key for key in given}
    keys = [others.pop(name, _ABSENT) for name in names]
    absent = [name for name, key in zip(names, keys, strict=True) if key is _ABSENT]
    for other in others if absent else ():
        if meant := _likely_meant(other, absent):
            raise ValueError(
                f"A row of X has the unknown key {other!r}, and lacks {meant!r}. Correct the "
                f"spelling; or, if that value is missing, give {meant!r} as None."
            )
    if others and len(absent) == len(names):
        found, wanted = (format_list([*map(repr, each)], 5) for each in (others, names))
        raise ValueError(f"A row of X has the keys {found}, but the model's inputs are {wanted}.")
    return keys


def _likely_meant(key: str, names: list[str]) -> str | None:
    """The name of which this key seems a misspelling. Another number makes another input."""
    spelling, digits = _letters_and_digits(key)
    matcher = difflib.SequenceMatcher(b=spelling)
    best, meant = 0.0, None
    for name in names:
        letters, own_digits = _letters_and_digits(name)
        if own_digits == digits:
            matcher.set_seq1(letters)
            least = _ALIKE_IF_AS_LONG if abs(len(letters) - len(spelling)) < 2 else _ALIKE
            if matcher.real_quick_ratio() >= least and matcher.ratio() >= max(least, best):
                best, meant = matcher.ratio(), name
    return meant


@functools.lru_cache(4096)
def _letters_and_digits(name: str) -> tuple[str, str]:
    return "".join(filter(str.isalpha, name.casefold())), "".join(filter(str.isdigit, name))
