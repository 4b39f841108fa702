"""Telling a model file from a table, without importing what either needs."""

import os
from pathlib import Path

# As in PNG, the first byte is no text, and a transfer that rewrites line ends shows.
SIGNATURE = b"\x89bagwood\r\n\x1a\n"


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as `save` begins one."""
    with Path(path).open("rb") as file:
        return file.read(8) == SIGNATURE[:8]
