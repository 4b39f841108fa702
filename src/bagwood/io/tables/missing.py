"""The ways in which a missing value is written."""

import re

import numpy as np
import pyarrow as pa

from .options import Options

MARKS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "?", r"\N")
# Among labels these may mean something; among numbers and dates they cannot.
MARKS_AMONG_FIGURES = (
    *("-", "--", "–", "—", ".", "None", "none", "NAN", "Null"),
    *("na", "Na", "N/a", "n.a.", "N.A."),
)


def marks(options: Options, *, among_figures: bool) -> set[str]:
    """The texts that stand for a missing value, the empty text among them."""
    usual = {*MARKS, *(MARKS_AMONG_FIGURES if among_figures else ())}
    return {"", *usual.difference(options.not_missing), *options.missing}


def numeric_marks(options: Options) -> list[float]:
    """The user's marks that are numbers, which match however they are written: -200, -200.0."""
    plain = (mark.replace(",", ".") for mark in options.missing)
    return [float(mark) for mark in plain if re.fullmatch(r"-?(\d+\.?\d*|\.\d+|inf)", mark)]


def suspected_mark(numbers: pa.ChunkedArray) -> int | None:
    """A value such as -999 that recurs far below all the others, which are not negative."""
    values = numbers.to_numpy()
    negative = values[values < 0]
    if len(negative) < 2 or (lowest := negative[0]) > -99 or np.any(negative != lowest):
        return None
    return int(lowest) if lowest % 100 == 0 or set(f"{lowest:.0f}") == {"-", "9"} else None
