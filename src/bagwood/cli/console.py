"""Results to standard output, notes to standard error. Users' text stays text in both."""

import errno
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any, BinaryIO, TextIO, cast

from .._messages import Parameter, respell
from .._wording import format_number

# Control characters, and the marks that make a terminal show the rest of a line backwards.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# What the library's messages name, by name or by name and value, as the command line has it.
_OPTIONS = {
    "aggregate": "--aggregate",
    "bootstrap=True": "--sampler bootstrap",
    "bw.samplers.Block": "--block N",
    "categorical_features": "--use",
    "coverage": "--interval",
    "effort": "--effort",
    "groups": "--groups COLUMN",
    "length": "--block",
    "m": "--m",
    "max_features": "--max-features",
    "max_samples": "--m",
    "min_samples_leaf": "--min-leaf",
    "n_estimators": "--trees",
    "n_features": "inputs:",
    "per_row=True": "fit --per-row",
    "prune='cv'": "--prune",
    "quantiles=True": "--quantiles",
    "sample_weight": "weight",
    "sampler": "--sampler",
    "X": "the table",
    "y": "the target",
}


def with_options(text: str) -> str:
    """A message of the library, naming options in place of parameters."""
    return respell(text, _as_option)


def _as_option(parameter: Parameter) -> str:
    if parameter.value is not ... and parameter.name in _OPTIONS:
        return f"{_OPTIONS[parameter.name]} {parameter.value}"
    return _OPTIONS.get(str(parameter), str(parameter))


def _escaped(text: str) -> str:
    """Text in which no name or label can steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def _printable(text: str, stream: TextIO) -> bytes:
    return f"{_escaped(text)}\n".encode(stream.encoding, "backslashreplace")


class _Terminal(io.RawIOBase):
    """A terminal that is sent UTF-8 text, whole lines at a time."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.file.write(_escaped(bytes(data).decode(errors="backslashreplace")).encode())
        return len(data)


def safe_on_terminal(file: BinaryIO) -> BinaryIO:
    """The file, with control characters escaped if it is a terminal. Others get labels intact."""
    return cast(BinaryIO, _Terminal(file)) if file.isatty() else file


@contextmanager
def standard_output() -> Iterator[BinaryIO]:
    """Standard output, with a buffer of its own, so that a full disk is noticed before the exit."""
    try:
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            yield output
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EPIPE) and not error.filename:
            error.filename = "standard output"
        raise


def show(result: object) -> None:
    """Print a result."""
    with standard_output() as output:
        output.write(_printable(str(result), sys.stdout))


def show_json(result: Any) -> None:
    """Print a result as JSON, with null for the numbers that JSON lacks."""
    finite = json.loads(json.dumps(result, default=str), parse_constant=lambda _: None)
    show(json.dumps(finite, indent=2))


def say(message: str) -> None:
    """Print a message that is not a result."""
    sys.stderr.buffer.write(_printable(message, sys.stderr))
    sys.stderr.buffer.flush()


def tell(kind: str, text: str) -> None:
    """Print a note, a warning or an error."""
    say(f"{kind}: {with_options(text)}")


def note(*notes: str) -> None:
    """Tell what was assumed."""
    for text in notes:
        tell("Note", text)


def counted(count: int, noun: str) -> str:
    """1 row, 2 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show_result(result: Any, as_json: bool) -> None:
    """Print a result that has ``to_dict``, for people or for programs."""
    if notes := getattr(result, "notes", None):
        result = replace(result, notes=list(map(with_options, notes)))
    if as_json:
        show_json(result.to_dict())
    else:
        show(result)


def figure(value: object) -> str:
    """A value as a table shows it."""
    if isinstance(value, float):
        return format_number(value, 6)
    return f"{value:,}" if type(value) is int else label(value)


def label(value: object) -> str:
    """A value as text. A date is shown without the time if that is midnight."""
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)
