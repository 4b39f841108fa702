"""How results show themselves: as aligned text, and as HTML in a notebook."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class Table(NamedTuple):
    """Rows of formatted cells, each led by its label. The header may be empty."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def to_text(self) -> str:
        """Columns of text, labels flush left and figures flush right."""
        lines = [self.header, *self.rows] if self.header else self.rows
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for label, *cells in lines
        )

    def to_html(self) -> str:
        """An HTML table with every cell escaped."""

        def wrap(tag: str, cells: Sequence[str]) -> str:
            return "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)

        head = f"<thead><tr>{wrap('th', self.header)}</tr></thead>" if self.header else ""
        body = "".join(f"<tr>{wrap('th', row[:1])}{wrap('td', row[1:])}</tr>" for row in self.rows)
        return f"<table>{head}<tbody>{body}</tbody></table>"


class Verbatim(str):
    """A paragraph whose lines and indents matter."""


class Result(ABC):
    """Base of the result classes, which are ``@dataclass(frozen=True, repr=False, eq=False)``."""

    @abstractmethod
    def blocks(self) -> Sequence[str | Table]:
        """The paragraphs and tables to show, in order."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The figures as a pandas data frame."""

    def __repr__(self) -> str:
        return "\n\n".join(b if isinstance(b, str) else b.to_text() for b in self.blocks())

    def _repr_html_(self) -> str:
        return "".join(map(_as_html, self.blocks()))


def _as_html(block: str | Table) -> str:
    if isinstance(block, Table):
        return block.to_html()
    tag = "pre" if isinstance(block, Verbatim) else "p"
    return f"<{tag}>{escape(block)}</{tag}>"
