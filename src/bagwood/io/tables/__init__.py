"""Reading tables as people save them, and writing them safely.

A table passes through `sources` (which format?), `header` and `body` (which rows are data?) and
`values` (what does each column hold?). `reader` joins the stages.
"""

from .frames import read_table, to_frame, without_blank_columns
from .names import distinct, names_like, suggestion
from .options import Kind, Options, TableError
from .reader import Reader, Wanted, open_table
from .sources import matching_files
from .values import kind_of
from .writing import WRITERS

__all__ = [
    "WRITERS",
    "Kind",
    "Options",
    "Reader",
    "TableError",
    "Wanted",
    "distinct",
    "kind_of",
    "matching_files",
    "names_like",
    "open_table",
    "read_table",
    "suggestion",
    "to_frame",
    "without_blank_columns",
]
