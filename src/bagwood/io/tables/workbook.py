"""Sheets of Excel workbooks, as rows of text."""

from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from .cells import Cells, Row, gather
from .names import find_name
from .options import Options, TableError


class Sheet:
    """The chosen sheet of a workbook, or else the first that is more than a cover page."""

    def __init__(self, path: Path, options: Options, notes: list[str]) -> None:
        try:
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            names = book.sheet_names
            if options.table is not None:
                names = [find_name(options.table, names, "sheet")]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        except CalamineError as error:
            raise TableError(f"this is not a workbook that can be opened ({error}).") from None
        sizes = [sheet.height * sheet.width for sheet in sheets]
        if not any(sizes):
            raise TableError("the table is empty.")
        sheet = next(s for s, size in zip(sheets, sizes, strict=True) if 10 * size > max(sizes))
        self._values = sheet.to_python(skip_empty_area=False)
        if len(names) > 1:
            other = next(name for name in names if name != sheet.name)
            notes.append(
                f"Read the sheet {sheet.name!r}, one of {len(names)}."
                f" Choose another with {options.spell('table', other)}."
            )

    def rows(self, after: int = 0) -> Iterator[Row]:
        """The rows below row `after`, one by one."""
        for line, values in enumerate(self._values[after:], after + 1):
            yield Row(line, [_as_text(value) for value in values])

    def blocks(self, after: int, width: int) -> Iterator[Cells]:
        """The rows below row `after`, in blocks."""
        return gather(self.rows(after), width)


def _as_text(value: object) -> str:
    # A workbook stores whole numbers as floats too.
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
