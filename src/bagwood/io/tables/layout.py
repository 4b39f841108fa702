"""Finding the table among the cells of a text file or a sheet: its header, and its rows of data."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import reduce
from itertools import chain, pairwise, repeat
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .figures import missing_marks
from .options import Options, TableError, distinct

_HEAD_ROWS, _FOOT_ROWS = 100, 20
_BLANKS = " \t\xa0\x1a,;"  # padding, and the separators left by saving a file twice
_FIGURE = re.compile(r"\W*\d[\d.,:/ T+-]*([eE][-+]?\d+|Z)?\W*")  # a number or a date
_UNIT = re.compile(r"-?|\[[^\d\]][^\]]*\]|\([^\d)][^)]*\)")  # nothing, a dash, [kg] or (m/s)
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt)")
_AVERAGE = re.compile(r"(?i)mean|average|median|mittelwert")
_SUBTOTAL = re.compile(r"(?i)\b(sub[- ]?totals?|zwischensumme)\b")
_FOOTNOTE = re.compile(r"(?i)(sources?|notes?|quelle): ")


class Cells(NamedTuple):
    """A block of rows, and the line of each. In text, a cell that a short row lacks is null."""

    table: pa.Table
    lines: NDArray[np.int64]

    @staticmethod
    def join(blocks: Iterable["Cells"]) -> "Cells":
        """The blocks, one below the other."""
        tables, lines = zip(*blocks, strict=True)
        return Cells(pa.concat_tables(tables, promote_options="permissive"), np.concatenate(lines))

    def slice(self, start: int, stop: int | None = None) -> "Cells":
        """The rows from `start` up to `stop`."""
        return Cells(self.table[start:stop], self.lines[start:stop])

    def without(self, rows: Any) -> "Cells":
        """All but the rows at these positions."""
        if not len(rows):
            return self
        kept = np.ones(len(self.lines), dtype=bool)
        kept[rows] = False
        return Cells(self.table.filter(kept), self.lines[kept])


def ragged(line: int, found: int, expected: int) -> TableError:
    """The error for a row of the wrong length."""
    remedy = "Complete the row, with empty cells for missing values, or remove it."
    if found > expected:
        remedy = "Put quotes around a value that holds the separator, or remove the extra cells."
    cells = "1 cell" if found == 1 else f"{found} cells"
    return TableError(f"line {line} has {cells} where the table has {expected}. {remedy}")


def may_hold(cells: pa.ChunkedArray, *words: str) -> bool:
    """Whether a column's bytes hold a word: far quicker than a search of each cell."""
    data = b"".join(chunk.buffers()[2] or b"" for chunk in cells.chunks)
    letters = np.frombuffer(data, np.uint8)
    for word in map(str.encode, words):
        if all(letter in data for letter in word):
            places = max(len(data) - len(word) + 1, 0)
            fits = (letters[i : i + places] == letter for i, letter in enumerate(word))
            if len(word) < 2 or reduce(np.logical_and, fits).any():
                return True
    return False


def find_table(
    blocks: Iterator[Cells], options: Options, notes: list[str], like_r: bool = False
) -> tuple[list[str], Iterator[Cells]]:
    """The names of the columns, and the rows of data. `like_r` makes row names likely."""
    given, spell, top = options.header_line, options.spell, next(blocks)
    while len(top.lines) < (given or 0) + _HEAD_ROWS and (block := next(blocks, None)):
        top = Cells.join([top, block])
    head = top.without(_rows_like(top, repeat("")))
    head = head.slice(int(np.searchsorted(head.lines, given or 0))).slice(0, _HEAD_ROWS)
    texts = zip(*(column.to_pylist() for column in head.table.columns), strict=True)
    rows = [[_tidy(cell) for cell in row if cell is not None] for row in texts]
    if not rows:
        raise TableError("the table is empty.")

    start: int | None = None if given == 0 else 0  # where the header is among the rows
    if given != 0 and _has_row_names(rows, like_r):
        rows[0].insert(0, "row_names")
        notes.append("The header is one cell short, so the first column holds the row names.")
    elif given is None:
        start = _find_header(rows, head.lines, options)
    first = 0 if start is None else start + 1
    if 0 < first < len(rows) and all(map(_UNIT.fullmatch, rows[first])):
        notes.append(f"Skipped the units on line {head.lines[first]}.")
        first += 1
    if first == len(rows):
        raise TableError("the table has a header but no rows.")
    override = spell("header_line", int(head.lines[0]))
    if start is None and given is None:
        notes.append(f"Found no header, so numbered the columns. If there is one, give {override}.")
    elif start:
        taken = f"Took line {head.lines[start]} as the header and skipped the text above it."
        notes.append(f"{taken} Choose another with {override}.")

    header = [""] * median_high(map(len, rows)) if start is None else rows[start]
    if start is not None:
        header = header[: max(_extent(header), median_high(map(_extent, rows[first:])))]
    written = [cell if cell.strip(_BLANKS) else f"column{i}" for i, cell in enumerate(header, 1)]
    names = distinct([re.sub(r"\s*\n\s*", " ", name) for name in written])
    if len(set(written)) < len(written):
        notes.append("Numbered the column names that are repeated, as in 'a', 'a_2'.")
    top = top.slice(int(np.searchsorted(top.lines, head.lines[first])))
    body = _data_rows(chain([top], blocks), header, notes)
    return names, (_within(names, block, notes) for block in body if len(block.lines))


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip()


def _extent(row: list[str]) -> int:
    """The number of cells up to the last that holds something."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1].strip(_BLANKS)), 0)


def _has_row_names(rows: list[list[str]], like_r: bool) -> bool:
    """Whether every row has a name of its own for which the header has no cell, as R writes."""
    header, *body = rows
    labels = {row[0] for row in body if len(row) == len(header) + 1}
    if not body or len(labels) < len(body) or not any(row[-1] for row in body):
        return False
    # Unquoted, 12,5 is rather a number with a decimal comma than a row name and a value.
    counted = len(body) > 1 and labels == {str(i + 1) for i in range(len(body))}
    named = like_r or (len(header) > 1 and (counted or body[0][0][:1].isalpha()))
    has_figures = [any(map(_FIGURE.fullmatch, row)) for row in body]
    return named and (has_figures[0] or (like_r and not any(has_figures)))


def _find_header(rows: list[list[str]], lines: NDArray[np.int64], options: Options) -> int | None:
    """The position of the row that names the columns, if one does."""
    extent, marks = median_high(map(_extent, rows)), missing_marks(options, among_figures=True)

    def evidence(start: int) -> tuple[list[int], int, int, int]:
        """A row's figures; and its words: all, those that recur below, those above figures."""
        below = [row for row in rows[start + 1 :] if row != rows[start]]
        figures, words, recurring, above_figures = [], 0, 0, 0
        for index, cell in enumerate(rows[start]):
            if _FIGURE.fullmatch(cell):
                figures.append(index)
            elif cell not in marks:
                column = [
                    row[index] for row in below if len(row) > index and row[index] not in marks
                ]
                words += 1
                recurring += cell in column
                above_figures += 2 * sum(bool(_FIGURE.fullmatch(v)) for v in column) > len(column)
        return figures, words, recurring, above_figures

    def is_title(start: int) -> bool:
        filled, below = sum(bool(cell.strip(_BLANKS)) for cell in rows[start]), start + 1
        if 2 * filled <= extent or (filled <= 2 and _extent(rows[start]) < extent):
            return True
        if below == len(rows) or rows[start][0] == rows[below][0] == "#":  # a run of comments
            return below < len(rows)
        # A fuller title, or group names: set apart or with gaps, above a word for each column.
        apart = filled != extent or lines[below] > lines[start] + 1 or rows[start][0] == "#"
        if not apart or any(map(_UNIT.fullmatch, rows[below][:extent])):
            return False
        _, words, recurring, above_figures = evidence(below)
        return words == extent and above_figures > recurring

    below_titles = next((i for i in range(len(rows)) if not is_title(i)), 0)
    for start in below_titles, 0:
        figures, words, recurring, above_figures = evidence(start)
        if above_figures >= max(len(figures), 1) or (not figures and 2 * recurring <= words):
            return start
        series = [_is_series(row, figures) for row in rows[start : start + 2]]
        if series[0] and not recurring:
            if not any(series[1:]):
                return start
        elif above_figures:
            raise TableError(
                f"line {lines[start]} has both words and numbers above columns of numbers. If it"
                f" is the header, give {options.spell('header_line', int(lines[start]))}; if there"
                f" is none, {options.spell('header_line', 0)}."
            )
    return None


def _is_series(row: list[str], positions: list[int]) -> bool:
    """Whether these cells rise as years, wavelengths and column numbers do: evenly, or for long."""
    cells = [row[i].replace(",", ".") for i in positions if i < len(row)]
    if len(cells) < 2 or not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells):
        return False
    numbers = list(map(Decimal, cells))
    steps = {after - before for before, after in pairwise(numbers)}
    years = numbers[0] > 1900 and numbers[-1] < 2100 and cells[0].isdecimal()
    even = len(steps) == 1 and (len(numbers) > 2 or row == ["0", "1"])
    return min(steps) > 0 and (years or even or len(numbers) >= 12)


def _data_rows(blocks: Iterator[Cells], header: list[str], notes: list[str]) -> Iterator[Cells]:
    """The blocks without blank rows, repeated headers and their titles, totals or footnotes."""
    held, first_blank = None, None  # a block waits for the next, to see if the table ends in it
    for block in blocks:
        blank = _rows_like(block, repeat(""))
        first_blank = first_blank or next(iter(block.lines[blank]), None)
        if len(blank) == len(block.lines):
            continue
        block = block.without(blank)
        if held:
            yield held.slice(0, -_FOOT_ROWS)
            block = Cells.join([held.slice(-_FOOT_ROWS), block])
        held = block
        for what, find in ("repeated header", _repeated_headers), ("totals", _subtotals):
            if len(header) > 1 and (rows := find(held, header)):
                notes.append(f"Skipped the {what}, first on line {held.lines[min(rows)]}.")
                held = held.without(rows)
    if held:
        end = _end_of_data(held) if len(header) > 1 else len(held.lines)
        if end < len(held.lines):
            line = held.lines[end]
            notes.append(f"Skipped the totals or text below the table, from line {line}.")
        if first_blank and np.any(first_blank < held.lines[:end]):  # results no longer line up
            notes.append(f"Skipped blank rows within the table, first on line {first_blank}.")
        yield held.slice(0, end)


def _rows_like(block: Cells, texts: Iterable[str]) -> NDArray[np.int64]:
    """The rows that begin with these texts, but for padding. The first column rules out most."""
    rows = np.arange(len(block.lines))
    for cells, text in zip(block.table.columns, texts, strict=False):
        if len(rows):
            cells = cells.take(rows) if len(rows) < len(cells) else cells
            rows = rows[pc.equal(pc.utf8_trim(cells, _BLANKS), text).fill_null(not text).to_numpy()]
    return rows


def _filled(columns: list[pa.ChunkedArray], row: int) -> list[str]:
    cells = (column[row].as_py() or "" for column in columns)
    return [cell.strip() for cell in cells if cell.strip(_BLANKS)]


def _repeated_headers(block: Cells, header: list[str]) -> list[int]:
    """Tables pasted one below another repeat the header, often under a title of one cell."""
    rows = _rows_like(block, header).tolist() if may_hold(block.table[0], header[0][:8]) else []
    titles = [row - 1 for row in rows if row and len(_filled(block.table.columns, row - 1)) == 1]
    return [*rows, *titles]


def _subtotals(block: Cells, _: list[str]) -> list[int]:
    """Rows of figures labelled Subtotal, Total, or North Total right below North."""
    found = []
    for index, cells in enumerate(block.table.columns):
        if not may_hold(cells, "otal", "OTAL", "umme"):
            continue
        labels, beside = cells.fill_null("").to_pylist(), block.table.columns[index + 1 :]
        rows = [
            row
            for row, (above, label) in enumerate(pairwise(map(str.lower, ["", *labels])))
            if _SUBTOTAL.search(label) or label in (f"{above} total", f"total {above}")
        ]
        totals = [row for row, label in enumerate(labels) if _TOTAL.fullmatch(label)]
        if all(len(_filled(beside, row)) < len(_filled(beside, row - 1)) for row in totals):
            rows += totals  # as a class, Total would have no more gaps than others
        is_class = any(row == 0 or labels[row - 1] == labels[row] for row in rows)
        if not is_class:
            found += [row for row in rows if _are_figures(_filled(beside, row), labels[row])]
    return found


def _are_figures(cells: list[str], label: str) -> bool:
    """Whether a label has amounts beside it and no words, unless itself in a merged cell."""
    return bool(cells) and all(cell == label or re.search(r"\d|^\W+$", cell) for cell in cells)


def _end_of_data(block: Cells) -> int:
    """Where the footnotes begin, or the totals under a label that no other row has."""
    end = len(block.lines)
    for row in range(end - 1, max(end - 1 - _FOOT_ROWS, 0), -1):
        label, *others = _filled(block.table.columns, row)
        apart = block.lines[row] > block.lines[row - 1] + 1
        word = label.removesuffix(":")
        is_total = _TOTAL.fullmatch(word)
        is_summary = _are_figures(others, label) and (is_total or _AVERAGE.fullmatch(word))
        if not others and " " in label and not _FIGURE.fullmatch(label):
            end = row if apart or _FOOTNOTE.match(label) else end
        elif is_summary and all(pc.index(cells[:row], label).as_py() < 0 for cells in block.table):
            # In a few rows, Average may be a grade that occurs once.
            end = row if is_total or apart or row >= _FOOT_ROWS else end
        else:
            break
    return end


def _within(names: list[str], block: Cells, notes: list[str]) -> Cells:
    """The named columns, once every row is seen to fill them and to end with them."""
    columns, width = block.table.columns, len(names)
    if len(columns) < width or columns[width - 1].null_count:
        counts = np.sum([column.is_valid().to_numpy() for column in columns], axis=0)
        row = np.argmax(counts < width)
        raise ragged(block.lines[row], counts[row], width)
    for index, column in enumerate(columns[width:], width):
        row = pc.index(pc.not_equal(pc.utf8_trim(column, _BLANKS), ""), True).as_py()
        if row >= 0 and index == width:  # touching the table: the row may have shifted
            raise ragged(block.lines[row], _extent([c[row].as_py() or "" for c in columns]), width)
        if row >= 0:
            cell = f"{column[row].as_py()!r} on line {block.lines[row]}"
            notes.append(f"Ignored {cell}, in the unnamed column {index + 1} beside the table.")
    return Cells(pa.table(columns[:width], names=names), block.lines)
