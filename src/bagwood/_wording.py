"""Figures and lists as people write them, for messages, summaries, plots and the report alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


def format_number(value: float, digits: int = 4) -> str:
    """A number to a few significant digits, with an exponent only if it is huge or tiny.

    Examples
    --------
    >>> format_number(0.123456), format_number(48213.7), format_number(3e20)
    ('0.1235', '48,214', '3e+20')
    """
    rounded = float(f"{value:.{digits}g}") + 0.0
    return f"{value:,.0f}" if 10**digits <= abs(rounded) < 1e13 else f"{rounded:,.{digits}g}"


def format_list(
    names: Sequence[object] | NDArray[Any], most: int = 8, separator: str = ", "
) -> str:
    """The first few names, and how many more there are.

    Examples
    --------
    >>> format_list("abcde", most=2)
    'a, b and 3 more'
    """
    more = f"{separator.lstrip(',')}and {len(names) - most:,} more" if len(names) > most else ""
    return separator.join(map(str, names[:most])) + more
