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
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from .spans import address

LANES = 16
Lanes: TypeAlias = Any  # For annotations.

# Only AVX-512 can pack chosen lanes in one step; elsewhere LLVM can abort on that instruction.
_CAN_COMPRESS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")

_CACHE_LINE = 64
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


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


_MASK, _INTS = LanesType(types.boolean), LanesType(types.int32)


def _ints(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_I32, len(values)), list(values))


def _part(builder: Any, vector: Any, first: int, size: int) -> Any:
    return builder.shuffle_vector(vector, vector, _ints(range(first, first + size)))


def _spread(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    one = builder.insert_element(empty, scalar, _I32(0))
    return builder.shuffle_vector(one, empty, _ints([0] * LANES))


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


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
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
            return lanes and (_MASK if compares else lanes)(*args)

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


@_intrinsic
def fill(_: Any, value: Any, like: Any) -> Any:
    """A scalar in every lane, in the number type of ``like``."""
    dtype = _dtype(like)
    return LanesType(dtype)(dtype, like), lambda c, builder, s, args: _spread(builder, args[0])


@_intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ..., 15."""
    return _INTS(), lambda *_: _ints(range(LANES))


@_intrinsic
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


@_intrinsic
def load(_: Any, span: Any, index: Any) -> Any:
    """``span[index:index + 16]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_lanes_at(context, builder, *args), align=1)

    return LanesType(span.dtype)(span, types.intp), emit


@_intrinsic
def store(_: Any, span: Any, index: Any, lanes: Any) -> Any:
    """Write lanes to ``span[index:index + 16]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _lanes_at(context, builder, *args[:2]), align=1)

    return types.none(span, types.intp, LanesType(span.dtype)), emit


def _packed(context: Any, builder: Any, vector: Any, mask: Any) -> Any:
    """The chosen lanes of one register, moved to its front."""
    if _CAN_COMPRESS:
        blank = vector.type(None)
        return _call(builder, "experimental.vector.compress", vector.type, vector, mask, blank)
    # A table of orders, by mask. LLVM makes the loop below one permutation, if there is such.
    size, kind = vector.type.count, ir.VectorType(ir.IntType(8), vector.type.count)
    orders = [sorted(range(size), key=lambda i: not bits >> i & 1) for bits in range(2**size)]
    table = context.insert_const_bytes(
        builder.module, b"".join(map(bytes, orders)), f"orders{size}"
    )
    bits = builder.zext(builder.bitcast(mask, ir.IntType(size)), _I64)
    order = builder.load(builder.gep(builder.bitcast(table, kind.as_pointer()), [bits]), align=1)
    order, packed = builder.zext(order, ir.VectorType(_I32, size)), vector
    for lane in map(_I32, range(size)):
        chosen = builder.extract_element(vector, builder.extract_element(order, lane))
        packed = builder.insert_element(packed, chosen, lane)
    return packed


@_intrinsic
def store_chosen(_: Any, span: Any, index: Any, lanes: Any, chosen: Any) -> Any:
    """Write the chosen lanes from ``span[index]`` on; returns where they end.

    The rest of sixteen items may be overwritten, with other lanes or zeros.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        end, size = args[1], (512 if _CAN_COMPRESS else 256) // span.dtype.bitwidth
        for first in range(0, LANES, size):  # By register: LLVM miscompiles a longer vector.
            vector, mask = (_part(builder, whole, first, size) for whole in args[2:])
            at = builder.bitcast(
                address(context, builder, args[0], end, size), vector.type.as_pointer()
            )
            builder.store(_packed(context, builder, vector, mask), at, align=1)
            end = builder.add(end, _count(builder, mask))
        return end

    return types.intp(span, types.intp, LanesType(span.dtype), _MASK), emit


def _load_each(context: Any, builder: Any, args: Any, item: Any, extent: int) -> list[Any]:
    # Sixteen plain loads: as fast as a gather instruction where that is fast, and never slow.
    span, indices, start, stride = args
    values = []
    for lane in range(LANES):
        if isinstance(indices.type, ir.VectorType):
            index = builder.extract_element(indices, _I32(lane))
        else:
            index = builder.load(address(context, builder, indices, builder.add(start, _I64(lane))))
        at = address(context, builder, span, builder.mul(builder.zext(index, _I64), stride), extent)
        values.append(builder.load(builder.bitcast(at, item.as_pointer()), align=1))
    return values


def _gather(context: Any, builder: Any, args: Any, item: Any, extent: int) -> Any:
    vector = ir.Constant(ir.VectorType(item, LANES), ir.Undefined)
    for lane, value in enumerate(_load_each(context, builder, args, item, extent)):
        vector = builder.insert_element(vector, value, _I32(lane))
    return vector


@_intrinsic
def gather(_: Any, span: Any, indices: Any, start: Any, stride: Any) -> Any:
    """``span[indices[start:start + 16] * stride]``. The indices may be lanes, and ``start`` 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _gather(context, builder, args, context.get_data_type(span.dtype), 1)

    return LanesType(span.dtype)(span, indices, types.intp, types.intp), emit


@_intrinsic
def gather_words(_: Any, span: Any, indices: Any, start: Any, stride: Any) -> Any:
    """Like ``gather`` on a span of bytes, but reading an int32 at each place."""
    signature = _INTS(span, indices, types.intp, types.intp)
    return signature, lambda context, builder, s, args: _gather(context, builder, args, _I32, 4)


@_intrinsic
def gather_records(_: Any, span: Any, indices: Any, start: Any) -> Any:
    """Like ``gather`` on records of 16 bytes: their halves, as floats and as whole numbers."""
    assert span.dtype.size == 16
    result = types.Tuple([LanesType(types.float64), LanesType(types.int64)])

    def join(builder: Any, parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        front, back = (join(builder, parts[i:][: len(parts) // 2]) for i in (0, len(parts) // 2))
        return builder.shuffle_vector(front, back, _ints(range(2 * front.type.count)))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        records, pair = [], ir.VectorType(ir.DoubleType(), 2).as_pointer()
        for lane in map(_I64, range(LANES)):
            index = builder.load(address(context, builder, args[1], builder.add(args[2], lane)))
            at = builder.bitcast(address(context, builder, args[0], index), pair)
            records.append(builder.load(at, align=8))
        # Dealt out in turn, the records need no shuffle across the halves of a register.
        dealt = join(builder, records[::2]), join(builder, records[1::2])
        places = [i - i % 2 + i % 2 * LANES for i in range(LANES)]
        floats = builder.shuffle_vector(*dealt, _ints(places))
        words = builder.shuffle_vector(*dealt, _ints([place + 1 for place in places]))
        words = builder.bitcast(words, ir.VectorType(_I64, LANES))
        return context.make_tuple(builder, result, [floats, words])

    return result(span, indices, types.intp), emit


@_intrinsic
def gather_four_words(_: Any, span: Any, indices: Any, start: Any, stride: Any) -> Any:
    """Like ``gather_words``, for the four int32s from each place on: four lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def join(a: Any, b: Any) -> Any:
            return builder.shuffle_vector(a, b, _ints(range(2 * a.type.count)))

        def mix(a: Any, b: Any, *pattern: int) -> Any:  # Within each quarter, which is cheap.
            return builder.shuffle_vector(
                a, b, _ints([q + i for q in (0, 4, 8, 12) for i in pattern])
            )

        rows = _load_each(context, builder, args, ir.VectorType(_I32, 4), 16)
        a, b, c, d = (join(join(*rows[i:8:4]), join(*rows[8 + i :: 4])) for i in range(4))
        pairs = [(mix(a, b, *half), mix(c, d, *half)) for half in ((0, 16, 1, 17), (2, 18, 3, 19))]
        words = [mix(*pair, *half) for pair in pairs for half in ((0, 1, 16, 17), (2, 3, 18, 19))]
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(_INTS, 4)(span, indices, types.intp, types.intp), emit


@_intrinsic
def add_pair(_: Any, span: Any, index: Any, a: Any, b: Any) -> Any:
    """Add to ``span[index]`` and ``span[index + 1]`` in one step."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pair = ir.VectorType(args[2].type, 2)(None)
        for i in range(2):
            pair = builder.insert_element(pair, args[2 + i], _I32(i))
        at = builder.bitcast(address(context, builder, args[0], args[1], 2), pair.type.as_pointer())
        builder.store(builder.fadd(builder.load(at, align=1), pair), at, align=1)

    return types.none(span, types.intp, span.dtype, span.dtype), emit


@_intrinsic
def unzip(_: Any, front: Any, back: Any) -> Any:
    """Of thirty-two numbers, those in even places and those in odd ones."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = [builder.shuffle_vector(*args, _ints(range(i, 2 * LANES, 2))) for i in range(2)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(front, 2)(front, back), emit


@_intrinsic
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

    return _intrinsic(choose)


# Lane by lane. Where the first argument is NaN, they give the second.
minimum, maximum = _extreme("<"), _extreme(">")


@_intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    """Floats without their signs."""
    return lanes(lanes), lambda c, builder, s, args: _call(builder, "fabs", args[0].type, *args)


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def reduce(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = args[0]
            for step in 8, 4, 2, 1:  # A fixed order, so that every processor rounds alike.
                vector = combine(builder, *(_part(builder, vector, i, step) for i in (0, step)))
            return builder.extract_element(vector, _I32(0))

        return lanes.dtype(lanes), emit

    return _intrinsic(reduce)


# Across the lanes.
smallest = _reduction(lambda builder, a, b: builder.select(_compare(builder, "<", a, b), a, b))
largest = _reduction(lambda builder, a, b: builder.select(_compare(builder, ">", a, b), a, b))
total = _reduction(lambda builder, a, b: builder.fadd(a, b))


def _count(builder: Any, mask: Any) -> Any:
    return builder.ctpop(builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), _I64))


@_intrinsic
def count(_: Any, mask: Any) -> Any:
    """How many lanes the mask marks."""
    return types.intp(_MASK), lambda c, builder, s, args: _count(builder, *args)


@_intrinsic
def as_bits(_: Any, mask: Any) -> Any:
    """A mask as a whole number: bit ``i`` is lane ``i``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), _I64)

    return types.int64(_MASK), emit


@_intrinsic
def running_sum(_: Any, lanes: Any) -> Any:
    """In each lane, the sum of the lanes up to it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, zeros = args[0], ir.Constant(args[0].type, None)
        for step in 1, 2, 4, 8:
            moved = builder.shuffle_vector(
                zeros, vector, _ints(range(LANES - step, 2 * LANES - step))
            )
            vector = builder.fadd(vector, moved)
        return vector

    return lanes(lanes), emit


@_intrinsic
def last(_: Any, lanes: Any) -> Any:
    """The last lane's value, in every lane."""
    lane = _ints([LANES - 1] * LANES)
    return lanes(lanes), lambda c, builder, s, args: builder.shuffle_vector(args[0], args[0], lane)
