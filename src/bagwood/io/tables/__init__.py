"""Reading tables as people save them, and writing them safely.

`sources` tells the format, and opens it through `text`, `workbooks` or `typed`. `layout` finds the
table among the cells, `values` decides what each column holds (with `figures`), and `reader` joins
these stages.
"""

from .options import Kind, Options, TableError, distinct, names_like, suggestion
from .reader import Reader, open_table, read_table, to_frame, without_blank_columns
from .sources import SUFFIXES, matching_files
from .typed import kind_of, plain_type
from .values import Wanted
from .writing import WRITERS

__all__ = [
    "SUFFIXES", "WRITERS", "Kind", "Options", "Reader", "TableError", "Wanted", "distinct",
    "kind_of", "matching_files", "names_like", "open_table", "plain_type", "read_table",
    "suggestion", "to_frame", "without_blank_columns",
]  # fmt: skip
