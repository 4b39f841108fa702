"""The bytes of a model file: a header, compressed JSON, and the compressed arrays that it names.

This layer knows nothing of models. docs/model-format.md describes it.
"""

from __future__ import annotations

import json
import math
import struct
import zlib
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel
from ..._compiled.spans import Span, spans
from ..._memory import available_memory
from ..._records import Record, narrowed
from .signature import SIGNATURE

# The signature, a checksum of all that follows it, the version, and the length of the file.
_HEADER = struct.Struct(f"<{len(SIGNATURE)}sIIQ")
_CHECKED_FROM = len(SIGNATURE) + 4
_SIZES = struct.Struct("<QQ")  # Of the JSON: compressed, and not.
_TYPES = ("u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8")
_MOST_EXPANSION = 2**15  # Zstandard's limit: four bytes for a block of 128 KiB.
_MEMORY_PER_BYTE = 3  # Of arrays: their planes, they, and the model that is built from them.
_ITEMS_WORTH_CODES = 256


class Contents(NamedTuple):
    """A file whose length and checksum are right."""

    version: int
    body: memoryview


def write(file: BinaryIO, version: int, document: Any) -> None:
    """Write a document of JSON values and arrays."""
    blocks: list[Any] = []
    end = 0

    def add(array: NDArray[Any]) -> dict[str, Any]:
        nonlocal end
        dtype = array.dtype.str[1:]
        if dtype not in _TYPES:
            raise TypeError(f"A model file cannot hold an array of {array.dtype}.")
        if coded := _as_codes(array):
            return {"$coded": {"values": add(coded[0]), "codes": add(coded[1])}}
        items = np.ascontiguousarray(array, "<" + dtype).reshape(-1).view(np.uint8)
        planes = np.ascontiguousarray(items.reshape(-1, array.itemsize).T)
        blocks.append(_compress(planes.reshape(-1).data))
        start, end = end, end + len(blocks[-1])
        return {"$array": {"type": dtype, "shape": array.shape, "start": start, "end": end}}

    text = json.dumps(document, default=add, allow_nan=False, separators=(",", ":")).encode()
    packed = _compress(text)
    blocks[:0] = _SIZES.pack(len(packed), len(text)), packed
    length = _HEADER.size + sum(map(len, blocks))
    checksum = zlib.crc32(_HEADER.pack(SIGNATURE, 0, version, length)[_CHECKED_FROM:])
    for block in blocks:
        checksum = zlib.crc32(block, checksum)
    for block in _HEADER.pack(SIGNATURE, checksum, version, length), *blocks:
        file.write(block)


def verify(data: bytes) -> Contents:
    """Check the header, which is the same in every version."""
    if len(data) < _HEADER.size:
        raise ValueError("it is cut short")
    signature, checksum, version, length = _HEADER.unpack_from(data)
    if signature != SIGNATURE:
        raise ValueError("its bytes were changed, as by copying it as text")
    if len(data) != length:
        fault = "cut short" if len(data) < length else "too long"
        raise ValueError(f"it is {fault}, with {len(data):,} bytes in place of {length:,}")
    if zlib.crc32(memoryview(data)[_CHECKED_FROM:]) != checksum or not version:
        raise ValueError("its checksum is wrong, so it was altered after it was saved")
    return Contents(version, memoryview(data)[_HEADER.size :])


def read(body: memoryview) -> Any:
    """The document that was written."""
    packed_size, size = _SIZES.unpack_from(body)
    text, blocks = body[_SIZES.size :][:packed_size], body[_SIZES.size :][packed_size:]
    budget = _Budget()

    def array(entry: Record) -> NDArray[Any]:
        dtype, shape = np.dtype(entry.choice("type", _TYPES)), entry.typed("shape", list)
        entry.check(all(type(n) is int and n >= 0 for n in shape), "shape", "is out of range")
        block = blocks[entry.whole("start") : entry.whole("end", 0, len(blocks))]
        planes = np.frombuffer(_expand(block, math.prod(shape) * dtype.itemsize, budget), np.uint8)
        items = np.empty(len(planes), np.uint8)
        planes.flags.writeable = False  # One compiled version serves any buffer.
        _interleave(planes, dtype.itemsize, items)
        return items.view(dtype.newbyteorder("<")).astype(dtype, copy=False).reshape(shape)

    def coded(entry: Record) -> NDArray[Any]:
        values = entry.array("values", "f", (None,))
        codes = entry.bounded("codes", (None,) * np.ndim(entry["codes"]), 0, len(values) - 1)
        budget.spend(codes.size * values.itemsize)
        return np.asarray(values[codes])

    def resolve(fields: dict[str, Any]) -> Any:
        for key, expand in ("$array", array), ("$coded", coded):
            if key in fields:
                return expand(Record(fields[key], key[1:]))
        return fields

    return json.loads(bytes(_expand(text, size, budget)), object_hook=resolve)


class _Budget:
    """Refuses a file that would not fit in memory, before that memory is asked for."""

    def __init__(self) -> None:
        self.needed, self.free = 0, 0

    def spend(self, n_bytes: int) -> None:
        self.needed += _MEMORY_PER_BYTE * n_bytes
        if self.needed > 2**26:
            self.free = self.free or available_memory()
            if self.needed > self.free:
                raise MemoryError(
                    f"Opening this model would take {self.needed / 1e9:,.1f} GB or more, and "
                    f"{self.free / 1e9:,.1f} GB are free. Open it on a machine with more memory."
                )


def _compress(data: Any) -> Any:
    return pa.Codec("zstd", compression_level=1).compress(data, asbytes=True)


def _expand(block: memoryview, size: int, budget: _Budget) -> Any:
    if size > _MOST_EXPANSION * len(block):
        raise ValueError("an array is larger than its bytes can be")
    budget.spend(size)
    try:
        # Arrow's own pool would hold on to the memory afterwards.
        return pa.decompress(block, size, "zstd", memory_pool=pa.system_memory_pool())
    except OSError:
        raise ValueError("an array does not unpack to its stated size") from None


def _as_codes(array: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """The distinct floats, and each item's place among them, if they repeat enough to pay."""
    if array.dtype.kind != "f" or array.size < _ITEMS_WORTH_CODES:
        return None
    bits = array.reshape(-1).view(f"i{array.itemsize}")  # So that -0.0 and NaN stay themselves.
    ordered = np.sort(bits)
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    if 2 * np.count_nonzero(is_new) > array.size:
        return None
    codes = pd.Index(distinct := ordered[is_new]).get_indexer(bits)
    return distinct.view(array.dtype), narrowed(codes).reshape(array.shape)


@kernel
def _interleave(planes: Span, width: int, items: Span) -> None:
    """From all first bytes, then all second bytes and so on, to whole items."""
    source, target = spans(planes), spans(items)
    if width == 8:  # A constant width lets the compiler shuffle whole vectors.
        _gather(source, 8, target)
    elif width == 4:
        _gather(source, 4, target)
    elif width == 2:
        _gather(source, 2, target)
    else:
        _gather(source, 1, target)


@inline
def _gather(planes: Span, width: int, items: Span) -> None:
    n_items = len(items) // width
    for i in range(n_items):
        for byte in range(width):
            items[i * width + byte] = planes[byte * n_items + i]
