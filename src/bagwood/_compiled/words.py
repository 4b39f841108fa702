"""Comparing 64 numbers with one, into the bits of a word."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from .spans import Span, SpanType, address

WORD = 64
_, _CPU, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
_HAS_AVX2 = "+avx2" in _FEATURES or (_CPU == "x86-64-v3" and not _FEATURES)
_ONLY_AVX2 = _HAS_AVX2 and "+avx512f" not in _FEATURES
_I32 = ir.IntType(32)
_NOT_AT_LEAST = ir.IntType(8)(25)  # The number of this comparison in AVX. It is true for NaN.


def _register(width: int) -> Any:
    return ir.VectorType(ir.IntType(width), 256 // width)


def _shuffle(builder: Any, a: Any, b: Any, places: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(places)), list(places)))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}")
    return builder.call(function, args)


def _with_avx2(builder: Any, values: Any, limits: Any) -> Any:
    """LLVM's own code puts the flags back in order after every packing, which doubles the work."""
    limit = _shuffle(builder, limits, limits, range(4))
    parts = [_shuffle(builder, values, values, range(i, i + 4)) for i in range(0, WORD, 4)]
    flags = [_call(builder, "avx.cmp.pd.256", limit.type, limit, p, _NOT_AT_LEAST) for p in parts]
    for name, width in ("avx2.packssdw", 32), ("avx2.packssdw", 32), ("avx2.packsswb", 16):
        flags = [builder.bitcast(each, _register(width)) for each in flags]
        pairs = zip(flags[::2], flags[1::2], strict=True)
        flags = [_call(builder, name, _register(width // 2), *pair) for pair in pairs]
    # Packing keeps the halves of registers apart: all the lower ones come first.
    places = np.arange(WORD).reshape(2, 2, 8, 2).swapaxes(1, 2).ravel().tolist()
    in_order = _shuffle(builder, flags[0], flags[1], places)
    return builder.icmp_signed("<", in_order, in_order.type(None))


def _bits_above(_: Any, span: Any, index: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.DoubleType(), WORD)
        at = builder.bitcast(address(context, builder, args[0], args[1], WORD), kind.as_pointer())
        one = builder.insert_element(kind(None), args[2], _I32(0))
        values, limits = builder.load(at, align=8), _shuffle(builder, one, one, [0] * WORD)
        if _ONLY_AVX2:
            return builder.bitcast(_with_avx2(builder, values, limits), ir.IntType(WORD))
        return builder.bitcast(builder.fcmp_unordered(">", values, limits), ir.IntType(WORD))

    return types.int64(SpanType(types.float64), types.intp, types.float64), emit


# Bit i tells whether span[index + i] is above the limit, or is NaN.
bits_above: Callable[[Span, int, float], int] = intrinsic(_bits_above)
