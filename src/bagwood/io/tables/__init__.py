"""Reading tables as people save them, and writing them safely.

A table passes through `sources` (which format?), `header` and `body` (which rows are data?) and
`values` (what does each column hold?). `reader` joins the stages.
"""

from .frames import read_table

__all__ = ["read_table"]
