"""``Lanes``: sixteen numbers that kernels treat as one, in vector registers.

This is generic LLVM code, which becomes AVX-512, AVX2 or NEON as the processor allows.
Arithmetic and comparisons use Python's operators. A scalar beside lanes stands for sixteen
copies of itself, in the lanes' type. The functions here work only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from .spans import address

LANES = 16
Lanes: TypeAlias = Any  # For annotations.

_CACHE_LINE = 64
_I32, _I64 = ir.IntType(32), ir.IntType(64)
typed_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def aligned_zeros(size: int, dtype: Any) -> Any:
    """Zeros that begin on a cache line, so that lanes loaded from them do not straddle two."""
    n_bytes = size * np.dtype(dtype).itemsize
    room = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:n_bytes].view(dtype)


class LanesType(types.Type):  # type: ignore[misc]
    """The Numba type of lanes."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.is_float = dtype, isinstance(dtype, types.Float)
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        item = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(item, LANES))


MASK, INTS = LanesType(types.boolean), LanesType(types.int32)


def ir_ints(values: Any) -> Any:
    """A constant vector of int32."""
    return ir.Constant(ir.VectorType(_I32, len(values)), list(values))


def ir_part(builder: Any, vector: Any, first: int, size: int) -> Any:
    """Emit so many neighbouring lanes of a vector."""
    return builder.shuffle_vector(vector, vector, ir_ints(range(first, first + size)))


def _spread(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    one = builder.insert_element(empty, scalar, _I32(0))
    return builder.shuffle_vector(one, empty, ir_ints([0] * LANES))


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The values, with scalars spread over the lanes."""
    dtype = _lanes_among(kinds).dtype
    return [
        v if isinstance(k, LanesType) else _spread(builder, context.cast(builder, v, k, dtype))
        for k, v in zip(kinds, values, strict=True)
    ]


def _lanes_among(kinds: Any) -> Any:
    """The one type of lanes among these types, or None."""
    found = {kind for kind in kinds if isinstance(kind, LanesType)}
    return found.pop() if len(found) == 1 else None


def ir_call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call of one of LLVM's operations on vectors."""
    vector = next(arg.type for arg in args if isinstance(arg.type, ir.VectorType))
    kind = ir.FunctionType(result, [arg.type for arg in args])
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), args)


def _compare(builder: Any, sign: str, a: Any, b: Any) -> Any:
    if isinstance(a.type.element, ir.IntType):
        return builder.icmp_signed(sign, a, b)
    return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(sign, a, b)


def _define_operator(function: Any, instruction: str) -> None:
    compares = not instruction[0].isalpha()

    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, args: Any, keywords: Any) -> Any:
            lanes = _lanes_among(args)
            return lanes and (MASK if compares else lanes)(*args)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = _operands(context, builder, signature.args, args)
        if compares:
            return _compare(builder, instruction, a, b)
        return getattr(builder, "f" * signature.return_type.is_float + instruction)(a, b)

    infer_global(function)(Typing)
    for pair in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *pair)(emit)


_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"}
_BITWISE = {"and": "and_", "or": "or_", "xor": "xor", "rshift": "lshr", "lshift": "shl"}
for _name, _instruction in (_ARITHMETIC | _BITWISE).items():
    _define_operator(getattr(operator, f"__{_name}__"), _instruction)
    _define_operator(getattr(operator, f"__i{_name}__"), _instruction)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), _sign)


def _dtype(like: Any) -> Any:
    """The number type of a span, of lanes, or that a class such as ``np.int32`` stands for."""
    return getattr(like, "instance_type", None) or like.dtype


@typed_intrinsic
def fill(_: Any, value: Any, like: Any) -> Any:
    """A scalar in every lane, in the number type of ``like``."""
    dtype = _dtype(like)
    return LanesType(dtype)(dtype, like), lambda c, builder, s, args: _spread(builder, args[0])


@typed_intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ..., 15."""
    return INTS(), lambda *_: ir_ints(range(LANES))


@typed_intrinsic
def convert(_: Any, lanes: Any, like: Any) -> Any:
    """The lanes in the number type of ``like``."""
    result = LanesType(_dtype(like))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if result == lanes:
            return args[0]
        wider = result.dtype.bitwidth > lanes.dtype.bitwidth
        instruction = {
            (True, True): builder.fpext if wider else builder.fptrunc,
            (True, False): builder.fptosi,
            (False, True): builder.sitofp,
            (False, False): builder.sext if wider else builder.trunc,
        }[lanes.is_float, result.is_float]
        return instruction(args[0], context.get_value_type(result))

    return result(lanes, like), emit


def _lanes_at(context: Any, builder: Any, span: Any, index: Any) -> Any:
    item = address(context, builder, span, index, LANES)
    return builder.bitcast(item, ir.VectorType(item.type.pointee, LANES).as_pointer())


@typed_intrinsic
def load(_: Any, span: Any, index: Any) -> Any:
    """``span[index:index + 16]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_lanes_at(context, builder, *args), align=1)

    return LanesType(span.dtype)(span, types.intp), emit


@typed_intrinsic
def store(_: Any, span: Any, index: Any, lanes: Any) -> Any:
    """Write lanes to ``span[index:index + 16]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _lanes_at(context, builder, *args[:2]), align=1)

    return types.none(span, types.intp, LanesType(span.dtype)), emit


@typed_intrinsic
def unzip(_: Any, front: Any, back: Any) -> Any:
    """Of thirty-two numbers, those in even places and those in odd ones."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = [builder.shuffle_vector(*args, ir_ints(range(i, 2 * LANES, 2))) for i in range(2)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(front, 2)(front, back), emit


@typed_intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """``a`` in the lanes that the mask marks, and ``b`` in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], *_operands(context, builder, (a, b), args[1:]))

    return _lanes_among((a, b))(mask, a, b), emit


def _extreme(sign: str) -> Any:
    def choose(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            x, y = _operands(context, builder, (a, b), args)
            return builder.select(_compare(builder, sign, x, y), x, y)

        return _lanes_among((a, b))(a, b), emit

    return typed_intrinsic(choose)


# Lane by lane. Where the first argument is NaN, they give the second.
minimum, maximum = _extreme("<"), _extreme(">")


@typed_intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    """Floats without their signs."""
    return lanes(lanes), lambda c, builder, s, args: ir_call(builder, "fabs", args[0].type, *args)


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def reduce(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = args[0]
            for step in 8, 4, 2, 1:  # A fixed order, so that every processor rounds alike.
                vector = combine(builder, *(ir_part(builder, vector, i, step) for i in (0, step)))
            return builder.extract_element(vector, _I32(0))

        return lanes.dtype(lanes), emit

    return typed_intrinsic(reduce)


# Across the lanes.
smallest = _reduction(lambda builder, a, b: builder.select(_compare(builder, "<", a, b), a, b))
largest = _reduction(lambda builder, a, b: builder.select(_compare(builder, ">", a, b), a, b))
total = _reduction(lambda builder, a, b: builder.fadd(a, b))


def ir_count(builder: Any, mask: Any) -> Any:
    """Emit the number of lanes that a mask marks."""
    return builder.ctpop(builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), _I64))


@typed_intrinsic
def count(_: Any, mask: Any) -> Any:
    """How many lanes the mask marks."""
    return types.intp(MASK), lambda c, builder, s, args: ir_count(builder, *args)


@typed_intrinsic
def as_bits(_: Any, mask: Any) -> Any:
    """A mask as a whole number: bit ``i`` is lane ``i``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), _I64)

    return types.int64(MASK), emit


@typed_intrinsic
def running_sum(_: Any, lanes: Any) -> Any:
    """In each lane, the sum of the lanes up to it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, zeros = args[0], ir.Constant(args[0].type, None)
        for step in 1, 2, 4, 8:
            moved = builder.shuffle_vector(
                zeros, vector, ir_ints(range(LANES - step, 2 * LANES - step))
            )
            vector = builder.fadd(vector, moved)
        return vector

    return lanes(lanes), emit


@typed_intrinsic
def last(_: Any, lanes: Any) -> Any:
    """The last lane's value, in every lane."""
    lane = ir_ints([LANES - 1] * LANES)
    return lanes(lanes), lambda c, builder, s, args: builder.shuffle_vector(args[0], args[0], lane)
