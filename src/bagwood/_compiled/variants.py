"""Helpers that have a second form for another type of argument, compiled only when it is met."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import overload

from .jit import HELPER_OPTIONS, F


def inline_unless(kind: type, variant: Callable[..., Any]) -> Callable[[F], F]:
    """Like ``inline``, but ``variant`` is merged if the first argument is or holds a ``kind``.

    ``kind`` is a named tuple's class, and ``variant`` a plain function.
    """

    def register(function: F) -> F:
        options = HELPER_OPTIONS | {"forceinline": True}
        overload(function, jit_options=options, strict=False)(
            lambda *args: variant if _holds(args[0], kind) else function
        )
        return function

    return register


def _holds(argument: Any, kind: type) -> bool:
    if not isinstance(argument, types.BaseNamedTuple):
        return False
    return argument.instance_class is kind or any(_holds(field, kind) for field in argument)
