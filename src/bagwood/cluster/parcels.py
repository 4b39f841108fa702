"""How bagwood's objects travel between the client and the workers."""

import pickle
import threading
from typing import Any, Generic, TypeVar

import cloudpickle
import numpy as np

import bagwood

T = TypeVar("T")


class Parcel(Generic[T]):
    """An object that Dask moves and weighs, but neither looks into nor unpickles on the way.

    Opening it checks the sender's version, and copies its arrays out of the message, where they
    may be read-only or misaligned: kernels would be compiled again for those.
    """

    def __init__(self, content: T) -> None:
        self._content = content
        self._packed: tuple[str, bytes, list[Any]] | None = None
        self._lock = threading.Lock()

    def open(self) -> T:
        """The object. All threads of a worker share it."""
        with self._lock:
            if self._packed is not None:
                version, outline, arrays = self._packed
                check_versions(version, bagwood.__version__)
                self._content = pickle.loads(outline, buffers=[np.array(each) for each in arrays])
                self._packed = None
        return self._content

    def __getstate__(self) -> tuple[str, bytes, list[Any]]:
        if (packed := self._packed) is not None:
            return packed
        buffers: list[pickle.PickleBuffer] = []
        outline = cloudpickle.dumps(self._content, 5, buffers.append)
        return bagwood.__version__, outline, [np.asarray(each.raw()) for each in buffers]

    def __setstate__(self, packed: tuple[str, bytes, list[Any]]) -> None:
        self._packed, self._lock = packed, threading.Lock()

    def __sizeof__(self) -> int:
        _, outline, arrays = self.__getstate__()
        return len(outline) + sum(map(len, arrays))


def check_versions(one: str, other: str) -> None:
    """Refuse to mix releases, whose trees and draws may differ."""
    if one != other:
        raise ImportError(
            f"The client and a Dask worker have different versions of bagwood: {one} and {other}. "
            "Install the same on all machines, and restart the workers."
        )
