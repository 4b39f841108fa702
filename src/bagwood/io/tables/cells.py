"""Rows and blocks of cells that remember the lines they came from."""

from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .options import TableError

BLOCK_CELLS = 500_000
# Padding, and the separators left by saving a file twice.
BLANKS = " \t\xa0\x1a,;"


class Row(NamedTuple):
    """The cells of one row, and the line on which it starts."""

    line: int
    cells: list[str]


class Cells(NamedTuple):
    """A block of rows, and the line of each. In text, a cell that a short row lacks is null."""

    table: pa.Table
    lines: NDArray[np.int64]

    @classmethod
    def join(cls, blocks: Iterable[Self]) -> Self:
        """The blocks, one below the other."""
        tables, lines = zip(*blocks, strict=True)
        return cls(pa.concat_tables(tables, promote_options="permissive"), np.concatenate(lines))

    def slice(self, start: int, stop: int) -> "Cells":
        """The rows from `start` up to `stop`."""
        return Cells(self.table[start:stop], self.lines[start:stop])

    def without(self, rows: NDArray[np.intp]) -> "Cells":
        """All but the rows at these positions."""
        if not len(rows):
            return self
        kept = np.ones(len(self.lines), dtype=bool)
        kept[rows] = False
        return Cells(self.table.filter(kept), self.lines[kept])


def is_blank(cell: str) -> bool:
    """Whether a cell holds nothing."""
    return not cell.strip(BLANKS)


def ragged(line: int, found: int, expected: int) -> TableError:
    """The error for a row of the wrong length."""
    remedy = (
        "Put quotes around a value that holds the separator, or remove the extra cells."
        if found > expected
        else "Complete the row, with empty cells for missing values, or remove it."
    )
    cells = "1 cell" if found == 1 else f"{found} cells"
    return TableError(f"line {line} has {cells} where the table has {expected}. {remedy}")


def gather(rows: Iterator[Row], width: int) -> Iterator[Cells]:
    """Rows as blocks of `width` columns. Only blank cells may lie beyond."""
    while block := list(islice(rows, max(BLOCK_CELLS // width, 100))):
        for line, cells in block:
            if len(cells) > width and not all(map(is_blank, cells[width:])):
                raise ragged(line, len(cells), width)
        # A first row of full width makes every column exist.
        columns = islice(zip_longest([""] * width, *(row.cells for row in block)), width)
        table = pa.table({str(i): pa.array(c[1:], pa.string()) for i, c in enumerate(columns)})
        yield Cells(table, np.array([row.line for row in block]))
