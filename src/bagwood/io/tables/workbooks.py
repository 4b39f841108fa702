"""A sheet of a workbook, as cells of text beside the numbers that it stores."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from .layout import Cells
from .options import Options, TableError, find_name

# Calamine shows a formula with no value as an empty cell, and makes room for every cell up to the
# farthest before it tells which that is. So both are looked up in the XML of an xlsx file.
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_UNSAVED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*?\br="([A-Z]+)(\d+)"[^>]*>\s*'
    rb"<f(?:[^>]*/|[^<]*</f)>\s*(?:<v ?/>|<v></v>|</c>)"
)
_UNSAVED_MARK = "#UNSAVED "


def read_sheet(path: Path, options: Options, notes: list[str]) -> tuple[Cells, list[pa.Array]]:
    """The chosen sheet, or else the first visible one that is more than a cover page."""
    xml = _sheets_as_xml(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if options.table is not None:
            names = [find_name(options.table, book.sheet_names, "sheet")]
        sizes = {name: _size(book, name, xml) for name in names}
        name = next((name for name in names if 10 * sizes[name] > max(sizes.values())), None)
        if name is None:
            raise TableError("the table is empty.")
        _check_extent(xml.get(name, b""), name)
        is_ods = zipfile.is_zipfile(path) and zipfile.Path(path, "content.xml").exists()
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    if len(names) > 1:
        other = options.spell("table", names[name == names[0]])
        notes.append(f"Read the sheet {name!r}, one of {len(names)}. Choose another with {other}.")

    grid = np.array(sheet.to_python(skip_empty_area=False) or [[""]], dtype=object)
    grid = _with_unsaved_formulas(grid, xml.get(name, b""))
    for (top, left), (bottom, right) in () if is_ods else sheet.merged_cell_ranges:
        # Titles and group names are merged across too, but have no number beside them.
        across = top < len(grid) and any(type(value) in (int, float) for value in grid[top])
        if top < grid.shape[0] and left < grid.shape[1]:
            grid[top : bottom + 1, left : (right if across else left) + 1] = grid[top, left]
    texts, numbers = zip(*map(split_cells, grid.T), strict=True)
    table = pa.table(list(texts), names=list(map(str, range(len(texts)))))
    return Cells(table, np.arange(len(grid)) + 1), list(numbers)


def split_cells(cells: Collection[Any]) -> tuple[list[str], pa.Array]:
    """Cells of mixed types as text, and the numbers among them as they are stored."""
    texts = [cell if type(cell) is str else str(cell).removesuffix(".0") for cell in cells]
    numbers = [float(cell) if type(cell) in (int, float) else None for cell in cells]
    return texts, pa.array(numbers, pa.float64())


def _size(book: CalamineWorkbook, name: str, xml: dict[str, bytes]) -> int:
    """How many cells a sheet has. One alone is no table."""
    if name in xml:
        return max(xml[name].count(b"</c>") + xml[name].count(b":c>") - 1, 0)
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.height * sheet.width


def _sheets_as_xml(path: Path) -> dict[str, bytes]:
    """The sheets of an xlsx file by name; nothing for other workbooks."""
    if not zipfile.is_zipfile(path) or not zipfile.Path(path, "xl/workbook.xml").exists():
        return {}
    with zipfile.ZipFile(path) as archive:
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.get("Id"): link.attrib["Target"].removeprefix("/xl/") for link in links}
        book = archive.read("xl/workbook.xml")
        sheets = fromstring(book).iterfind(".//{*}sheet")
        ids = {s.attrib["name"]: v for s in sheets for key, v in s.items() if key.endswith("}id")}
        found = {name: archive.read(f"xl/{parts[id_]}") for name, id_ in ids.items() if id_}
    for name, xml in found.items() if b'fullCalcOnLoad="1"' in book else ():
        if xml.count(b"</f><v>0<") == xml.count(b"</f>"):  # XlsxWriter saves 0 for no value
            found[name] = xml.replace(b"</f><v>0<", b"</f><v><")
    return found


def _column_number(letters: bytes) -> int:
    return int(np.polyval([letter - 64 for letter in letters], 26))


def _check_extent(xml: bytes, sheet: str) -> None:
    cells = _CELL.findall(xml) or [(b"A", b"1")]
    numbers = {letters: _column_number(letters) for letters in dict(cells)}
    if max(numbers.values()) * int(cells[-1][1]) > max(50 * len(cells), 1_000_000):
        far = b"".join(max(cells, key=lambda cell: numbers[cell[0]] * int(cell[1]))).decode()
        raise TableError(f"cell {far} of the sheet {sheet!r} lies far from the table. Clear it.")


def _with_unsaved_formulas(grid: Any, xml: bytes) -> Any:
    """The grid, with a mark in each cell whose formula was never calculated."""
    found = _UNSAVED.findall(xml) if b"<f" in xml else []
    numbers = {letters: _column_number(letters) for letters in dict(found)}
    if found:
        shape = int(found[-1][1]), max(numbers.values())
        more = [(0, max(needed - has, 0)) for needed, has in zip(shape, grid.shape, strict=True)]
        grid = np.pad(grid, more, constant_values="")
    for letters, row in found:
        grid[int(row) - 1, numbers[letters] - 1] = _UNSAVED_MARK + (letters + row).decode()
    return grid


def check_saved(cells: pa.ChunkedArray) -> None:
    """Refuse a column that is to be read, if one of its formulas has no value."""
    if len(marks := cells.filter(pc.starts_with(cells, _UNSAVED_MARK))):
        raise TableError(
            f"cell {marks[0].as_py().removeprefix(_UNSAVED_MARK)} is a formula with no saved value."
            " Open the workbook in a spreadsheet and save it again."
        )
