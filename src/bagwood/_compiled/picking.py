"""Picking lanes out one by one, for the steps that cannot be done on all at once."""

from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model

from .lanes import LANES, LanesType
from .spans import SpanType

_I64 = ir.IntType(64)


class _MarkedType(types.SimpleIteratorType):  # type: ignore[misc]
    """An iterator: the address of the bits of the lanes that are still to come."""

    def __init__(self) -> None:
        super().__init__("Marked", types.intp)


@register_model(_MarkedType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _MarkedType) -> None:
        super().__init__(manager, kind, _I64.as_pointer())


def _marked(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), _I64)
        return cgutils.alloca_once_value(builder, bits)

    return _MarkedType()(mask), emit


def _next_marked(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    bits = builder.load(args[0])
    result.set_valid(builder.icmp_unsigned("!=", bits, _I64(0)))
    result.yield_(builder.cttz(bits, cgutils.false_bit))
    builder.store(builder.and_(bits, builder.sub(bits, _I64(1))), args[0])


lower_builtin("iternext", _MarkedType)(iternext_impl(RefType.UNTRACKED)(_next_marked))


def _as_span(_: Any, lanes: Any) -> Any:
    def spill(builder: Any, vector: Any) -> Any:
        at = cgutils.alloca_once_value(builder, vector)
        first = builder.bitcast(at, vector.type.element.as_pointer())
        return cgutils.pack_struct(builder, [first, _I64(LANES)])

    if isinstance(lanes, LanesType):
        return SpanType(lanes.dtype)(lanes), lambda c, builder, s, args: spill(builder, *args)
    result = types.BaseTuple.from_types([SpanType(f.dtype) for f in lanes], lanes.instance_class)
    return result(lanes), lambda context, builder, s, args: context.make_tuple(
        builder, result, [spill(builder, each) for each in cgutils.unpack_tuple(builder, *args)]
    )


# In a kernel, ``for lane in marked(mask)`` goes through the lanes that a mask marks.
marked = cast(Any, intrinsic(_marked))
# Lanes, or a named tuple of them, as spans. These last only until the caller returns.
as_span = cast(Any, intrinsic(_as_span))
