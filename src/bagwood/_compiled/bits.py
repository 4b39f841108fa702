"""Finding and counting a whole number's bits in kernels, where Numba has no way to."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _bit_length(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), emit


def _lowest_bit(_: Any, number: Any) -> Any:
    return types.int64(types.int64), lambda c, builder, s, args: builder.cttz(
        *args, cgutils.false_bit
    )


def _bit_count(_: Any, number: Any) -> Any:
    return types.int64(types.int64), lambda c, builder, s, args: builder.ctpop(*args)


bit_length: Callable[[int], int] = intrinsic(_bit_length)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)  # Its position; 64 for 0.
bit_count: Callable[[int], int] = intrinsic(_bit_count)
