"""Putting arrays end to end as they come, without holding them twice."""

from collections import deque
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._memory import available_memory

_BYTES_WORTH_A_THREAD = 2**20


class Appender:
    """Bytes that grow at the end, in place.

    Up to ``n_helpers`` large copies run on the pool at once. Writing to fresh memory takes a few
    per cent of the time to grow a tree, which one thread could not keep up with for many.
    """

    def __init__(self, pool: Executor, n_helpers: int) -> None:
        self.data, self.size = np.empty(0, np.uint8), 0
        self.pool, self.n_helpers, self.copies = pool, n_helpers, deque[Future[None]]()

    def add(self, more: NDArray[Any], n_like_it: float = 0) -> None:
        """Append an array, one of about so many. It must not change until ``finish``."""
        if not self.size:  # Room costs nothing until used, and in one piece it gets large pages.
            room, expected = min(512 * more.nbytes, 2**28), int(1.2 * n_like_it * more.nbytes)
            if expected > room:  # Growing would lose those pages, and prediction would be slower.
                room = max(room, min(expected, available_memory()))
            self.data = np.empty(room, np.uint8)
        start, self.size = self.size, self.size + more.nbytes
        if self.size > len(self.data):
            self._resize(self.size * 5 // 4)  # Some systems copy to grow.
        place = self.data[start : self.size]
        if self.n_helpers and more.nbytes >= _BYTES_WORTH_A_THREAD:
            self._wait(self.n_helpers - 1)
            self.copies.append(self.pool.submit(np.copyto, place, more.view(np.uint8)))
        else:
            place[:] = more.view(np.uint8)

    def finish(self) -> NDArray[np.uint8]:
        """All the bytes."""
        self._resize(self.size)
        return self.data

    def _resize(self, size: int) -> None:
        self._wait(0)  # The bytes may move.
        self.data.flags.writeable = False  # Or NumPy would fill the new room with zeros.
        self.data.resize(size, refcheck=False)
        self.data.flags.writeable = True

    def _wait(self, n_left: int) -> None:
        while len(self.copies) > n_left:
            self.copies.popleft().result()
