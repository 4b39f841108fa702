"""``Span``: a flat array as kernels see it, just an address and a length.

Numba's arrays take seven words and test every index for being negative. Spans do neither, so
kernels run and compile much faster, and need no unsigned casts. They offer ``span[i]``,
``span[start:]`` and ``len``, and are bounds-checked when Numba's arrays are.
"""

import operator
from typing import Any, TypeAlias, TypeVar, cast

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

T = TypeVar("T")
Span: TypeAlias = Any  # For annotations: an array in Python, a SpanType inside a kernel.


class SpanType(types.Type):  # type: ignore[misc]
    """The Numba type of a span."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Span({dtype})")


@register_model(SpanType)
class _Model(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, span: SpanType) -> None:
        members = [("data", types.CPointer(span.dtype)), ("size", types.intp)]
        super().__init__(manager, span, members)


def address(context: Any, builder: Any, span: Any, index: Any, extent: int = 1) -> Any:
    """Emit the address of ``span[index]``, for an access to ``extent`` items."""
    data, size = cgutils.unpack_tuple(builder, span, 2)
    if context.enable_boundscheck:
        for reached in index, builder.add(index, index.type(extent - 1)):
            with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", reached, size)):
                context.call_conv.return_user_exc(builder, IndexError, ("outside the span",))
    return builder.gep(data, [index], inbounds=True)


def _as_span_type(kind: Any) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        return types.BaseTuple.from_types([*map(_as_span_type, kind)], kind.instance_class)
    if isinstance(kind, types.Array):
        assert kind.layout == "C", "a span needs a C-contiguous array"
        return SpanType(kind.dtype)
    return kind


def _spans(typing_context: Any, value: Any) -> Any:
    def convert(context: Any, builder: Any, kind: Any, item: Any) -> Any:
        if isinstance(kind, types.BaseNamedTuple):
            fields = zip(kind, cgutils.unpack_tuple(builder, item, len(kind)), strict=True)
            parts = [convert(context, builder, *field) for field in fields]
            return context.make_tuple(builder, _as_span_type(kind), parts)
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, item)
            return cgutils.pack_struct(builder, [array.data, array.nitems])
        return item

    return _as_span_type(value)(value), lambda c, b, _, args: convert(c, b, value, args[0])


# In a kernel, spans(x) is an array as a flat span, or a NamedTuple with spans for its arrays.
spans = cast(Any, intrinsic(_spans))


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, keywords: Any) -> Any:
        span, index = args
        if isinstance(span, SpanType) and isinstance(index, types.SliceType):
            return span(span, index)
        if isinstance(span, SpanType) and isinstance(index, types.Integer):
            return span.dtype(span, types.intp)
        return None


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, keywords: Any) -> Any:
        span = args[0]
        return types.none(span, types.intp, span.dtype) if isinstance(span, SpanType) else None


@infer_global(len)
class _Length(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, keywords: Any) -> Any:
        return types.intp(args[0]) if isinstance(args[0], SpanType) else None


def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.unpack_value(builder, signature.return_type, address(context, builder, *args))


def _get_tail(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data, size = cgutils.unpack_tuple(builder, args[0], 2)
    start = context.make_helper(builder, signature.args[1], args[1]).start
    return cgutils.pack_struct(builder, [builder.gep(data, [start]), builder.sub(size, start)])


def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    context.pack_value(builder, signature.args[2], args[2], address(context, builder, *args[:2]))
    return context.get_dummy_value()


lower_builtin(operator.getitem, SpanType, types.Integer)(_get_item)
lower_builtin(operator.getitem, SpanType, types.SliceType)(_get_tail)
lower_builtin(operator.setitem, SpanType, types.Integer, types.Any)(_set_item)
lower_builtin(len, SpanType)(lambda context, builder, _, args: builder.extract_value(args[0], 1))
