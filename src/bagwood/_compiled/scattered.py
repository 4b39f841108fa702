"""Moving lanes to and from places in memory that are not side by side."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target

from .lanes import (
    INTS,
    LANES,
    MASK,
    LanesType,
    ir_call,
    ir_count,
    ir_ints,
    ir_part,
    typed_intrinsic,
)
from .spans import address

# Only AVX-512 can pack chosen lanes in one step; elsewhere LLVM can abort on that instruction.
_CAN_COMPRESS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_I32, _I64 = ir.IntType(32), ir.IntType(64)


def _packed(context: Any, builder: Any, vector: Any, mask: Any) -> Any:
    """The chosen lanes of one register, moved to its front."""
    if _CAN_COMPRESS:
        blank = vector.type(None)
        return ir_call(builder, "experimental.vector.compress", vector.type, vector, mask, blank)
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


@typed_intrinsic
def store_chosen(_: Any, span: Any, index: Any, lanes: Any, chosen: Any) -> Any:
    """Write the chosen lanes from ``span[index]`` on; returns where they end.

    The rest of sixteen items may be overwritten, with other lanes or zeros.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        end, size = args[1], (512 if _CAN_COMPRESS else 256) // span.dtype.bitwidth
        for first in range(0, LANES, size):  # By register: LLVM miscompiles a longer vector.
            vector, mask = (ir_part(builder, whole, first, size) for whole in args[2:])
            at = builder.bitcast(
                address(context, builder, args[0], end, size), vector.type.as_pointer()
            )
            builder.store(_packed(context, builder, vector, mask), at, align=1)
            end = builder.add(end, ir_count(builder, mask))
        return end

    return types.intp(span, types.intp, LanesType(span.dtype), MASK), emit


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


@typed_intrinsic
def gather(_: Any, span: Any, indices: Any, start: Any, stride: Any) -> Any:
    """``span[indices[start:start + 16] * stride]``. The indices may be lanes, and ``start`` 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _gather(context, builder, args, context.get_data_type(span.dtype), 1)

    return LanesType(span.dtype)(span, indices, types.intp, types.intp), emit


@typed_intrinsic
def gather_words(_: Any, span: Any, indices: Any, start: Any, stride: Any) -> Any:
    """Like ``gather`` on a span of bytes, but reading an int32 at each place."""
    signature = INTS(span, indices, types.intp, types.intp)
    return signature, lambda context, builder, s, args: _gather(context, builder, args, _I32, 4)


@typed_intrinsic
def gather_records(_: Any, span: Any, indices: Any, start: Any) -> Any:
    """Like ``gather`` on records of 16 bytes: their halves, as floats and as whole numbers."""
    assert span.dtype.size == 16
    result = types.Tuple([LanesType(types.float64), LanesType(types.int64)])

    def join(builder: Any, parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        front, back = (join(builder, parts[i:][: len(parts) // 2]) for i in (0, len(parts) // 2))
        return builder.shuffle_vector(front, back, ir_ints(range(2 * front.type.count)))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        records, pair = [], ir.VectorType(ir.DoubleType(), 2).as_pointer()
        for lane in map(_I64, range(LANES)):
            index = builder.load(address(context, builder, args[1], builder.add(args[2], lane)))
            at = builder.bitcast(address(context, builder, args[0], index), pair)
            records.append(builder.load(at, align=8))
        # Dealt out in turn, the records need no shuffle across the halves of a register.
        dealt = join(builder, records[::2]), join(builder, records[1::2])
        places = [i - i % 2 + i % 2 * LANES for i in range(LANES)]
        floats = builder.shuffle_vector(*dealt, ir_ints(places))
        words = builder.shuffle_vector(*dealt, ir_ints([place + 1 for place in places]))
        words = builder.bitcast(words, ir.VectorType(_I64, LANES))
        return context.make_tuple(builder, result, [floats, words])

    return result(span, indices, types.intp), emit


@typed_intrinsic
def gather_four_words(_: Any, span: Any, indices: Any, start: Any, stride: Any) -> Any:
    """Like ``gather_words``, for the four int32s from each place on: four lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def join(a: Any, b: Any) -> Any:
            return builder.shuffle_vector(a, b, ir_ints(range(2 * a.type.count)))

        def mix(a: Any, b: Any, *pattern: int) -> Any:  # Within each quarter, which is cheap.
            return builder.shuffle_vector(
                a, b, ir_ints([q + i for q in (0, 4, 8, 12) for i in pattern])
            )

        rows = _load_each(context, builder, args, ir.VectorType(_I32, 4), 16)
        a, b, c, d = (join(join(*rows[i:8:4]), join(*rows[8 + i :: 4])) for i in range(4))
        pairs = [(mix(a, b, *half), mix(c, d, *half)) for half in ((0, 16, 1, 17), (2, 18, 3, 19))]
        words = [mix(*pair, *half) for pair in pairs for half in ((0, 1, 16, 17), (2, 3, 18, 19))]
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(INTS, 4)(span, indices, types.intp, types.intp), emit


@typed_intrinsic
def add_pair(_: Any, span: Any, index: Any, a: Any, b: Any) -> Any:
    """Add to ``span[index]`` and ``span[index + 1]`` in one step."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pair = ir.VectorType(args[2].type, 2)(None)
        for i in range(2):
            pair = builder.insert_element(pair, args[2 + i], _I32(i))
        at = builder.bitcast(address(context, builder, args[0], args[1], 2), pair.type.as_pointer())
        builder.store(builder.fadd(builder.load(at, align=1), pair), at, align=1)

    return types.none(span, types.intp, span.dtype, span.dtype), emit
