"""Spotting training columns that became categories, but hold identifiers, dates or numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from .._messages import PythonOnly, message
from .doubts import warn
from .levels import Level
from .names import column_name, resolve_columns
from .schema import Schema

_FEW_LEVELS = 20  # Fewer make a fair category, whatever they look like.
_SAMPLED_LEVELS = 50
_NEARLY_ALL = 0.95
_DATE = re.compile(
    r"(\d{4}-\d\d|\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\3\d{4}"
    r"|\d\d?/\d\d?/\d\d|[A-Za-z]{3,9} \d\d?, \d{4})([T ]\d\d?:\d\d.*)?"
)
_FRACTION = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")


def warn_of_false_categories(schema: Schema, categorical_features: Any) -> None:
    """Warn of each such column, unless it has an order or the user named it as a category."""
    if not schema.level_counts:
        return
    meant = schema.ordered | resolve_columns(categorical_features, schema.names, len(schema.kinds))
    for j, counts in schema.level_counts.items():
        if j not in meant and (doubt := _doubt(schema.levels[j], sum(counts))):
            template = "Column {}{} {}, or name it in {categorical_features} if it is a category."
            warn(message(template, column_name(schema.names, j), PythonOnly(" of X"), doubt))


def _doubt(levels: Sequence[Level], n_rows: int) -> str | None:
    if len(levels) < _FEW_LEVELS:
        return None
    sample = levels[:: 1 + len(levels) // _SAMPLED_LEVELS]
    texts = [level.strip() for level in sample if isinstance(level, str)]
    for pattern, what in (_DATE, "dates"), (_FRACTION, "numbers"):
        if sum(bool(pattern.fullmatch(text)) for text in texts) >= _NEARLY_ALL * len(sample):
            return f"holds {what} as text, so their order is lost. Convert it to {what}"
    if len(levels) >= _NEARLY_ALL * n_rows:
        return (
            "has a different label in nearly every row, like an identifier, so it says nothing "
            "about new rows. Drop it"
        )
    return None
