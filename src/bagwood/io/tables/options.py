"""What a user can say about a table, and finding the column or sheet that a name means."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, get_args

Kind = Literal["number", "text", "date", "boolean"]


class TableError(ValueError):
    """A table is damaged or ambiguous. The message names the place, the cause and the remedy."""


@dataclass(frozen=True)
class Options:
    """Overrides of what the reader would assume; `read_table` describes each."""

    table: str | None = None
    query: str | None = None
    types: Mapping[str, Kind] = field(default_factory=dict)
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header_line: int | None = None
    encoding: str | None = None
    # The `Reader.conventions` of an earlier table. They count only where this one leaves doubt.
    precedent: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.table is not None and self.query is not None:
            raise TableError("Give a table or a query, not both.")
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise TableError(f"The separator must be one character, not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise TableError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise TableError(f"The date order must be dmy, mdy or ymd, not {self.date_order!r}.")
        if self.header_line is not None and self.header_line < 0:
            raise TableError("The header line counts from 1; 0 means that there is no header.")
        if wrong := set(self.types.values()).difference(get_args(Kind)):
            raise TableError(f"A type must be number, text, date or boolean, not {wrong.pop()!r}.")

    def spell(self, option: str, value: object) -> str:
        """An option as the user would type it, for the remedy in a message."""
        return f"{option}={value!r}"

    def choose_table(self, names: Collection[str]) -> str:
        """The table that the user named, or else the only one in a file."""
        if not names:
            raise TableError("the file holds no table.")
        if self.table is None and len(names) > 1:
            example = self.spell("table", min(names))
            raise TableError(f"the file holds {_listed(names)}. Choose one, as in {example}.")
        return find_name(self.table or min(names), names, "table")


def fold(text: str) -> str:
    """What is left of a name or label when letter case and a final full stop do not count."""
    return unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")


@lru_cache(maxsize=100_000)  # each name of a wide table may be compared with every other
def _run_together(name: str) -> str:
    return fold(name).replace(" ", "").replace("_", "")


def names_like(wanted: str, names: Iterable[str]) -> list[str]:
    """The names that differ from `wanted` only in letter case, spaces and underscores."""
    return [name for name in names if _run_together(name) == _run_together(wanted)]


def find_name(wanted: str, names: Collection[str], noun: str = "column") -> str:
    """`wanted` as it is spelt in `names`, or an error that suggests the nearest."""
    alike = [wanted] if wanted in names else names_like(wanted, names)
    if len(alike) != 1:
        advice = suggestion(wanted, names) or f" The {noun}s are {_listed(names)}."
        raise TableError(f"there is no {noun} {wanted!r}.{advice}")
    return alike[0]


def suggestion(wanted: str, names: Iterable[str]) -> str:
    """A sentence that offers the nearest name, if one is near."""
    folded = {fold(name): name for name in names}
    nearest = difflib.get_close_matches(fold(wanted), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""


def distinct(names: Collection[str]) -> list[str]:
    """The names, with repeats numbered: a, a_2, a_3."""
    given, counts, result = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name}_{counts[name]}" in given:
            counts[name] += 1
        result.append(f"{name}_{counts[name]}" if counts[name] > 1 else name)
    return result


def _listed(names: Collection[str]) -> str:
    return ", ".join(map(repr, list(names)[:20])) + (", ..." if len(names) > 20 else "")
