"""Keeping the rows of data, and dropping the other rows that spreadsheets hold."""

import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .cells import BLANKS, Cells, ragged
from .header import Header

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_AVERAGE = re.compile(r"(mean|average|median|mittelwert):?", re.IGNORECASE)
_FOOTNOTE = re.compile(r"(sources?|notes?|quelle): ", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\deE]")  # an e may be part of a number
_FOOT_ROWS = 20


def data_rows(blocks: Iterable[Cells], header: Header, notes: list[str]) -> Iterator[Cells]:
    """The blocks without blank rows, repeated headers and their titles, totals or footnotes."""
    held = None  # a block waits for the next, which shows whether the table ends in it
    first_blank = None
    for block in blocks:
        blank = _rows_where(block, lambda _, cells: _is_blank(cells))
        first_blank = first_blank or next(iter(block.lines[blank]), None)
        block = block.without(blank)
        if not len(block.lines):
            continue
        if held is not None:
            foot = max(len(held.lines) - _FOOT_ROWS, 0)
            if foot:
                yield _within_header(held.slice(0, foot), header, notes)
            block = Cells.join([held.slice(foot, len(held.lines)), block])
        held = _without_repeated_headers(block, header, notes)
        held = held if len(held.lines) else None
    if held is not None:
        held = _without_totals(_without_footnotes(held, header, notes), notes)
        if first_blank and first_blank < held.lines[-1]:  # results no longer line up with the file
            notes.append(f"Skipped blank rows within the table, first on line {first_blank}.")
        yield _within_header(held, header, notes)


def _is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.fill_null(pc.equal(pc.utf8_trim(cells, BLANKS), ""), True)


def _rows_where(
    block: Cells, test: Callable[[int, pa.ChunkedArray], pa.ChunkedArray], width: int | None = None
) -> NDArray[np.intp]:
    """The rows whose first `width` cells all pass. Most are ruled out by the first column."""
    rows = np.arange(len(block.lines))
    for index in range(width or block.table.num_columns):
        cells = block.table.column(index)
        rows = rows[
            pc.fill_null(test(index, cells.take(rows) if index else cells), False).to_numpy()
        ]
        if not len(rows):
            break
    return rows


def _filled(block: Cells, row: int) -> list[str]:
    cells = (column[row].as_py() or "" for column in block.table.columns)
    return [cell.strip() for cell in cells if cell.strip(BLANKS)]


def _without_repeated_headers(block: Cells, header: Header, notes: list[str]) -> Cells:
    """Tables pasted one below another repeat the header, often under a title of one cell."""
    if len(header.cells) < 2:
        return block
    repeats = _rows_where(
        block,
        lambda index, cells: pc.equal(pc.utf8_trim_whitespace(cells), header.cells[index]),
        len(header.cells),
    )
    if not len(repeats):
        return block
    titles = [row - 1 for row in repeats if row and len(_filled(block, row - 1)) == 1]
    notes.append(
        f"Skipped the header{' and its title' if titles else ''} where it is repeated,"
        f" first on line {block.lines[repeats[0]]}."
    )
    return block.without(np.array([*repeats, *titles]))


def _foot(block: Cells) -> range:
    """The rows that may lie below the data, from the last upwards."""
    return range(len(block.lines) - 1, max(len(block.lines) - 1 - _FOOT_ROWS, 0), -1)


def _without_footnotes(block: Cells, header: Header, notes: list[str]) -> Cells:
    """Last rows with nothing but words in one cell: phrases below a blank row, or a source."""
    end = len(block.lines)
    for row in _foot(block) if len(header.names) > 1 else ():
        text, *others = _filled(block, row)
        if others or " " not in text or not _LETTER.search(text):
            break
        if _FOOTNOTE.match(text) or block.lines[row] > block.lines[row - 1] + 1:
            end = row
    if end < len(block.lines):
        notes.append(f"Skipped the text below the table, from line {block.lines[end]}.")
    return block.slice(0, end)


def _without_totals(block: Cells, notes: list[str]) -> Cells:
    """Last rows of numbers under a label, such as Total, that no other row has."""
    end = len(block.lines)
    for row in _foot(block):
        label, *others = _filled(block, row)
        is_total = _TOTAL.fullmatch(label)
        if not (is_total or _AVERAGE.fullmatch(label)) or not others:
            break
        if _LETTER.search("".join(others)) or any(
            pc.any(pc.equal(column[:row], label)).as_py() for column in block.table.columns
        ):
            break
        # In a few rows, Average may be a grade that occurs once.
        if is_total or row >= _FOOT_ROWS or block.lines[row] > block.lines[row - 1] + 1:
            end = row
    if end < len(block.lines):
        notes.append(f"Skipped the totals or averages from line {block.lines[end]} on.")
    return block.slice(0, end)


def _within_header(block: Cells, header: Header, notes: list[str]) -> Cells:
    """The named columns, once every row is seen to fill them and to end with them."""
    width = len(header.names)
    columns = block.table.columns
    if columns[width - 1].null_count:
        row = pc.index(pc.is_null(columns[width - 1]), True).as_py()
        raise ragged(block.lines[row], sum(column[row].is_valid for column in columns), width)
    for index, column in enumerate(columns[width:], width):
        row = pc.index(_is_blank(column), False).as_py()
        if row >= 0 and index == width:  # touching the table: the row may have shifted
            raise ragged(block.lines[row], width + 1, width)
        if row >= 0:
            notes.append(
                f"Ignored {column[row].as_py()!r} on line {block.lines[row]},"
                f" in the unnamed column {index + 1} to the right of the table."
            )
    return Cells(pa.table(columns[:width], names=header.names), block.lines)
