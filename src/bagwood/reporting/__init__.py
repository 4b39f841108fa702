"""One self-contained HTML page about a fitted model."""

from .page import report

__all__ = ["report"]
