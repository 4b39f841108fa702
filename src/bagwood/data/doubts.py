"""The warning for input that can be used, but is probably not what was meant."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_muted = ContextVar("muted", default=False)  # Python's filters are shared between threads.


class InputWarning(UserWarning):
    """A table can be used, but probably not as was meant.

    ``fit`` warns of identifiers, and of dates or numbers held as text. Predictions warn of more
    unseen levels than the training table makes likely, and of column names on one side only.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", InputWarning)  # Or "ignore".
    """


@contextmanager
def no_input_warnings() -> Iterator[None]:
    """For this thread's calls on rows that bagwood picked itself, such as a fold or a bag."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def warn(message: str) -> None:
    """Issue an `InputWarning` from the line that called bagwood.

    A message should hold no counts, so that Python shows it once in a loop over rows or folds.
    """
    if _muted.get():
        return
    frame, depth = sys._getframe(1), 2
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("bagwood."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, InputWarning, stacklevel=depth)
