"""What a user can say about a table, and the error for a table that cannot be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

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
        if self.date_order not in (None, "dmy", "mdy"):
            raise TableError(f"The date order must be 'dmy' or 'mdy', not {self.date_order!r}.")
        if self.header_line is not None and self.header_line < 0:
            raise TableError("The header line counts from 1; 0 means that there is no header.")
        for name, kind in self.types.items():
            if kind not in ("number", "text", "date", "boolean"):
                raise TableError(
                    f"The type of {name!r} must be number, text, date or boolean, not {kind!r}."
                )

    def spell(self, option: str, value: object) -> str:
        """An option as the user would type it, for the remedy in a message."""
        return f"{option}={value!r}"
