"""Asking for memory before it is needed."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .spans import Span, address


def _prefetch(_: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        at = builder.bitcast(address(context, builder, *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [at.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [at, *map(cgutils.int32_t, (0, 3, 1))])  # To read, to keep, data.

    return types.none(span, types.intp), emit


# Has span[index] brought into the cache, without waiting for it.
prefetch: Callable[[Span, int], None] = intrinsic(_prefetch)
