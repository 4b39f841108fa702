"""A sheet of a workbook, as cells of text beside the numbers that it stores."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from xml.etree.ElementTree import fromstring

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from .layout import Cells
from .options import Options, TableError, find_name

# Calamine shows a formula with no value as an empty cell, and makes room for every cell up to the
# farthest before it tells which that is. So both are looked up in the XML of an xlsx file.
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_UNSAVED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*?\br="(\w+)"[^>]*>\s*'
    rb"<f(?:[^>]*/|[^<]*</f)>\s*(?:<v ?/>|<v></v>|</c>)"
)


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
        _check_cells(xml.get(name, b""), name)
        is_ods = zipfile.is_zipfile(path) and zipfile.Path(path, "content.xml").exists()
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    if len(names) > 1:
        other = options.spell("table", names[name == names[0]])
        notes.append(f"Read the sheet {name!r}, one of {len(names)}. Choose another with {other}.")

    grid = np.array(sheet.to_python(skip_empty_area=False) or [[""]], dtype=object)
    for (top, left), (bottom, right) in () if is_ods else sheet.merged_cell_ranges:
        # Titles and group names are merged across too, but have no number beside them.
        across = top < len(grid) and any(type(value) in (int, float) for value in grid[top])
        if top < grid.shape[0] and left < grid.shape[1]:
            grid[top : bottom + 1, left : (right if across else left) + 1] = grid[top, left]
    texts, numbers = zip(*map(split_cells, grid.T), strict=True)
    table = pa.table(list(texts), names=list(map(str, range(len(texts)))))
    return Cells(table, np.arange(len(grid)) + 1), list(numbers)


def split_cells(cells: Collection[object]) -> tuple[list[str], pa.Array]:
    """Cells of mixed types as text, and the numbers among them as they are stored."""
    numbers = pa.array(
        [cell if type(cell) in (int, float) else None for cell in cells], pa.float64()
    )
    return [cell if type(cell) is str else str(cell).removesuffix(".0") for cell in cells], numbers


def _size(book: CalamineWorkbook, name: str, xml: dict[str, bytes]) -> int:
    """How many cells a sheet has. One alone is no table."""
    if xml:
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
        sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        ids = {s.attrib["name"]: v for s in sheets for key, v in s.items() if key.endswith("}id")}
        return {name: archive.read(f"xl/{parts[id_]}") if id_ else b"" for name, id_ in ids.items()}


def _check_cells(xml: bytes, sheet: str) -> None:
    if b"<f" in xml and (formula := _UNSAVED.search(xml)):
        raise TableError(
            f"cell {formula[1].decode()} of the sheet {sheet!r} is a formula with no saved value."
            " Open the workbook in a spreadsheet and save it again."
        )
    cells = _CELL.findall(xml) or [(b"A", b"1")]
    numbered = {c: int(np.polyval([letter - 64 for letter in c], 26)) for c in dict(cells)}
    if max(numbered.values()) * int(cells[-1][1]) > max(50 * len(cells), 1_000_000):
        far = b"".join(max(cells, key=lambda cell: numbered[cell[0]] * int(cell[1]))).decode()
        raise TableError(f"cell {far} of the sheet {sheet!r} lies far from the table. Clear it.")
