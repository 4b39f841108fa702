"""The column options, for partitions.py."""

from .fit_options import Columns

__all__ = ["Columns"]
