"""Finding the header among the first rows of a file."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice, pairwise
from statistics import median_high
from typing import NamedTuple

from .cells import Row, is_blank, ragged
from .missing import marks
from .names import distinct, tidy
from .options import Options, TableError

_HEAD_ROWS = 100
_HEAD_CELLS, _FEWEST_HEAD_ROWS = 50_000, 12  # a very wide table shows its layout in fewer rows
_FIGURE = re.compile(r"[-+−($€£]*[.,]?\d[\d.,:/ T+-]*([eE][-+]?\d+)?[)%€Z]?")  # a number or date
_AMOUNT = re.compile(r"\d+([.,]\d+)?")
_UNIT = re.compile(r"-?|\[[^\d\]][^\]]*\]|\([^\d)][^)]*\)")  # nothing, a dash, [kg] or (m/s)


class Header(NamedTuple):
    """Where a table starts, and what its columns are called."""

    names: list[str]
    cells: list[str]  # as the file has them; empty when it has no header
    after: int  # the data lie below this line
    width: int  # cells in a row, with any blank ones to the right of the table


def find_header(rows: Iterator[Row], options: Options, notes: list[str]) -> Header:
    """Tell titles, header and data apart."""
    first_line = options.header_line or 0
    filled = (row for row in rows if row.line >= first_line and _extent(row))
    head: list[Row] = []
    for line, cells in islice(filled, _HEAD_ROWS):
        head.append(Row(line, list(map(tidy, cells))))
        if len(head) >= _FEWEST_HEAD_ROWS and len(head) * len(cells) > _HEAD_CELLS:
            break
    if not head:
        raise TableError("the table is empty.")
    extent = median_high(map(_extent, head))

    if options.header_line is not None:
        start = 0 if options.header_line else None
    else:
        below_titles = next((i for i, row in enumerate(head) if not _is_title(row, extent)), 0)
        start = next((i for i in (below_titles, 0) if _is_header(head[i:], options)), None)

    body = head if start is None else head[start + 1 :]
    if start is not None and body and all(map(_UNIT.fullmatch, body[0].cells)):
        notes.append(f"Skipped the units on line {body[0].line}.")
        body = body[1:]
    if not body:
        raise TableError("the table has a header but no rows.")
    width = median_high(len(row.cells) for row in body)
    if start is None:
        if options.header_line is None:
            notes.append(
                f"Found no header, so the columns are column1 to column{width}."
                f" If there is one, give {options.spell('header_line', head[0].line)}."
            )
        return Header([f"column{i + 1}" for i in range(width)], [], head[0].line - 1, width)

    line, cells = head[start]
    if start:
        notes.append(
            f"Took line {line} as the header and skipped the text above it."
            f" Choose another with {options.spell('header_line', head[0].line)}."
        )
    extent = median_high(map(_extent, body))
    if extent > len(cells):
        raise ragged(next(r.line for r in body if _extent(r) == extent), extent, len(cells))
    cells = cells[: max(extent, _extent(head[start]))]
    given = [
        f"column{i + 1}" if is_blank(c) else re.sub(r"\s*\n\s*", " ", c)
        for i, c in enumerate(cells)
    ]
    names = distinct(given)
    if renamed := [new for old, new in zip(given, names, strict=True) if old != new]:
        notes.append(f"Numbered repeated column names: {', '.join(map(repr, renamed))}.")
    return Header(names, cells, body[0].line - 1, max(width, len(names)))


def _extent(row: Row) -> int:
    """The number of cells up to the last that holds something."""
    return next((i for i in range(len(row.cells), 0, -1) if not is_blank(row.cells[i - 1])), 0)


def _is_title(row: Row, extent: int) -> bool:
    """Whether a row is too sparse to head a table with `extent` columns."""
    filled = sum(not is_blank(cell) for cell in row.cells)
    return 2 * filled <= extent or (filled <= 2 and _extent(row) < extent)


def _is_header(rows: list[Row], options: Options) -> bool:
    """Whether the first of these rows names the columns of the others."""
    line, cells = rows[0]
    below = [row.cells for row in rows[1:] if row.cells != cells]
    missing = marks(options, among_figures=True)
    figures, words, recurring, above_figures = [], 0, 0, 0
    for index, cell in enumerate(cells):
        if _FIGURE.fullmatch(cell):
            figures.append(index)
        elif cell not in missing:
            column = [row[index] for row in below if index < len(row)]
            column = [value for value in column if value not in missing]
            words += 1
            recurring += cell in column
            above_figures += 2 * sum(bool(_FIGURE.fullmatch(v)) for v in column) > len(column)

    if not figures:
        return above_figures > 0 or 2 * recurring <= words
    if above_figures >= len(figures):
        return True
    if not recurring and _is_series(cells, figures):
        return not any(_is_series(row, figures) for row in below[:1])
    if above_figures:
        raise TableError(
            f"line {line} has both words and numbers above columns of numbers. If it is the"
            f" header, give {options.spell('header_line', line)}; if there is none,"
            f" {options.spell('header_line', 0)}."
        )
    return False


def _is_series(cells: list[str], positions: list[int]) -> bool:
    """Whether these cells rise as years, wavelengths and column numbers do: evenly, or for long."""
    if positions[-1] >= len(cells) or not all(_AMOUNT.fullmatch(cells[i]) for i in positions):
        return False
    numbers = [Decimal(cells[i].replace(",", ".")) for i in positions]
    steps = {after - before for before, after in pairwise(numbers)}
    years = numbers[0] > 1900 and numbers[-1] < 2100 and cells[positions[0]].isdecimal()
    even = len(steps) == 1 and (len(numbers) > 2 or cells == ["0", "1"])
    return min(steps, default=0) > 0 and (years or even or len(numbers) >= 12)
