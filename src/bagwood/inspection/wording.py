"""Figures as people write them."""

from .._wording import format_list, format_number

__all__ = ["format_list", "format_number"]
