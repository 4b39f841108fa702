"""Logarithms of lanes, without calls or branches.

A power of two is taken out of the argument, and what is left, m, is near 1. Then log m is
2 atanh(s) for s = (m - 1) / (m + 1), whose series converges fast.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .lanes import LANES


def _take_out_twos(builder: Any, x: Any, least: Any, bits: int) -> tuple[Any, Any]:
    """The quotient x / 2**e that is from ``least`` up to twice that, and the logarithm of 2**e."""
    floats, ints = x.type, ir.VectorType(ir.IntType(bits), LANES)
    x, shift = builder.bitcast(x, ints), ints([{32: 23, 64: 52}[bits]] * LANES)
    e = builder.ashr(builder.sub(x, builder.bitcast(least, ints)), shift)
    twos = builder.sitofp(builder.trunc(e, ir.VectorType(ir.IntType(32), LANES)), floats)
    rest = builder.bitcast(builder.sub(x, builder.shl(e, shift)), floats)
    return rest, builder.fmul(twos, floats([math.log(2)] * LANES))


def _atanh_series(builder: Any, s: Any, terms: range) -> Any:
    """These terms of the series of 2 atanh(s), over the power of s in the first."""
    series, square = s.type([2 / (2 * terms[-1] + 1)] * LANES), builder.fmul(s, s)
    for k in reversed(terms[:-1]):
        series = builder.fadd(builder.fmul(series, square), s.type([2 / (2 * k + 1)] * LANES))
    return series


def _log(_: Any, lanes: Any) -> Any:
    bits = lanes.dtype.bitwidth

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one, root_half = (args[0].type([value] * LANES) for value in (1.0, 0.5**0.5))
        m, log_twos = _take_out_twos(builder, args[0], root_half, bits)
        s = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
        series = _atanh_series(builder, s, range({32: 4, 64: 10}[bits]))
        return builder.fadd(log_twos, builder.fmul(s, series))

    return lanes(lanes), emit


def _log_ratio_parts(_: Any, lanes: Any, other: Any, difference: Any) -> Any:
    bits, result = lanes.dtype.bitwidth, types.UniTuple(lanes, 3)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, y, exact = args
        least = builder.fmul(y, y.type([0.5**0.5] * LANES))
        m, log_twos = _take_out_twos(builder, x, least, bits)
        apart = builder.select(builder.fcmp_ordered("==", m, x), exact, builder.fsub(m, y))
        s = builder.fdiv(apart, builder.fadd(m, y))
        series = _atanh_series(builder, s, range(1, {32: 4, 64: 9}[bits]))
        rest = builder.fmul(builder.fmul(builder.fmul(s, s), s), series)
        return context.make_tuple(builder, result, [log_twos, s, rest])

    return result(lanes, lanes, lanes), emit


# The natural logarithm of positive numbers, to the precision of their type.
log: Any = intrinsic(_log)
# From x, y and x - y: (a, s, b) with log(x / y) = a + 2 s + b, for callers that would lose digits
# in that sum. Where x is near y, a is 0 and s is (x - y) / (x + y).
log_ratio_parts: Any = intrinsic(_log_ratio_parts)
