"""One column of text, and its distinct values."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .options import Kind


@dataclass(frozen=True)
class Column:
    """The cells of one column. `kind` and `labels` are given where they are known beforehand."""

    name: str
    cells: pa.ChunkedArray
    lines: NDArray[np.int64]
    kind: Kind | None = None
    labels: Collection[str] | None = None


class Distinct:
    """The distinct texts of a column without their padding, so that each is parsed once."""

    def __init__(self, column: Column) -> None:
        self.column = column
        encoded = pc.dictionary_encode(pc.fill_null(column.cells, "")).combine_chunks()
        self._codes = encoded.indices.to_numpy()
        self.counts = np.bincount(self._codes, minlength=len(encoded.dictionary))
        texts = pc.replace_substring(encoded.dictionary, "\xa0", " ")
        self.texts = pc.utf8_trim_whitespace(pc.replace_substring(texts, "\0", ""))

    def rows(self, chosen: pa.Array) -> int:
        """How many rows hold one of the chosen texts."""
        return int(self.counts[np.asarray(chosen)].sum())

    def locate(self, chosen: pa.Array) -> str:
        """Where the first of the chosen texts stands, and what it is, to begin a message."""
        row = np.argmax(np.asarray(chosen)[self._codes])
        text = self.texts[self._codes[row]].as_py()
        return f"line {self.column.lines[row]}, column {self.column.name!r}: {text[:60]!r}"

    def spread(self, values: pa.Array) -> pa.ChunkedArray:
        """One value per row, from one per distinct text."""
        return pa.chunked_array([values.take(self._codes)])
