"""The command line: the `commands`, and beside them the pieces that they share."""

from .app import main

__all__ = ["main"]
