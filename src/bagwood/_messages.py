"""Messages that know which parameters they name, so that the command line can name its options.

Write one for any error, warning or note that names a parameter and can reach the command line.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from string import Formatter
from typing import Any, NamedTuple


class Parameter(NamedTuple):
    """A parameter that a message names, with a value unless that is ``...``."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


class PythonOnly(str):
    """Words of a message that are of use only to someone who writes Python."""


class Message(str):
    """Text for Python's users, with the parts that it was put together from."""

    parts: tuple[str | Parameter, ...]


def message(template: str, *values: object) -> Message:
    """Fill a template as ``str.format`` does, except that a field with a name is a parameter.

    Users' text belongs in `values`, never in the template. A value can also be a `Parameter`,
    `PythonOnly` words, or another message.

    Examples
    --------
    >>> text = message("{:,} is too many. Lower {n_estimators}, or use {prune='cv'}.", 5000)
    >>> text
    "5,000 is too many. Lower n_estimators, or use prune='cv'."
    >>> respell(text, lambda parameter: f"--{parameter.name}")
    '5,000 is too many. Lower --n_estimators, or use --prune.'
    """
    parts: list[str | Parameter] = []
    formatter, unused = Formatter(), iter(values)
    for words, field, style, conversion in formatter.parse(template):
        parts.append(words)
        if field:
            name, _, literal = field.partition("=")
            parts.append(Parameter(name, ast.literal_eval(literal) if literal else ...))
        elif field is not None:
            value = next(unused)
            if isinstance(value, Message):
                parts += value.parts
            elif isinstance(value, Parameter | PythonOnly):
                parts.append(value)
            else:
                parts.append(format(formatter.convert_field(value, conversion), style or ""))
    text = Message("".join(map(str, parts)))
    text.parts = tuple(parts)
    return text


def message_of(error: BaseException) -> str:
    """What an exception or a warning says, as a `Message` if it was given one."""
    given = error.args[0] if len(error.args) == 1 else None
    return given if isinstance(given, Message) else str(error)


def respell(text: str, spell: Callable[[Parameter], str]) -> str:
    """The text for someone who has no Python, with its parameters as `spell` gives them."""
    if not isinstance(text, Message):
        return text
    kept = (part for part in text.parts if not isinstance(part, PythonOnly))
    return "".join(spell(part) if isinstance(part, Parameter) else part for part in kept)
