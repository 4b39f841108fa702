"""Out-of-bag results in one pass over blocks of rows, once all members are fitted.

A row is prepared once for all members, and each thread adds up its own rows, so the caller has
nothing to do. The results have the bits that the running tally gives member by member.
"""

import math
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from .._compiled.stopping import stop_flag
from .aggregators import Floats
from .executors import Threads
from .left_out import LeftOut, find_left_out
from .out_of_bag import OutOfBag, Outputs, RunningTally
from .running_sums import start_sums

_SECONDS_PER_PAIR = 1e-8  # Of a member and a row.
_ROWS_PER_BLOCK = 2**18  # A member's bits for them stay in the cache.
_CELLS_PER_STRIP, _FEWEST_ROWS, _MOST_ROWS = 2**16, 2**9, 2**12  # So do a strip's sums.
_PAIRS_PER_CALL, _CELLS_PER_CALL = 2**19, 2**24  # Members by rows, and those by outputs.


@runtime_checkable
class BlockLearner(Protocol):
    """A learner whose members predict a block of rows faster together than one by one."""

    def arrange(self, members: Any, rows: slice) -> NDArray[np.int64]:
        """These training rows' numbers, in an order in which they are soon predicted."""

    def predict_left_out(self, members: Any, left_out: LeftOut) -> Outputs:
        """Some members' predictions for those of some training rows that each left out."""


class BlockPass:
    """Keeps a bit for each member and row, and in the end fills an empty running tally."""

    def __init__(self, tally: RunningTally, learner: BlockLearner) -> None:
        self.tally, self.learner = tally, learner
        self.masks: list[NDArray[np.uint8]] = []

    def add(self, packed_mask: NDArray[np.uint8]) -> None:
        """Take in the next members."""
        self.masks.append(packed_mask)

    def finish(self, members: Any, n_threads: int) -> OutOfBag:
        """The results, given all the members."""
        masks, n_rows = np.concatenate(self.masks), len(self.tally.truth.y)
        self.masks.clear()
        threads = Threads.for_work(n_threads, len(masks) * n_rows * _SECONDS_PER_PAIR)
        n_rounds = math.ceil(n_rows / (threads.n_workers * _ROWS_PER_BLOCK))
        size = math.ceil(n_rows / (threads.n_workers * n_rounds))
        changes = threads.map_blocks(partial(self._add_block, members, masks), n_rows, size)
        self.tally.changes.append(np.sum(changes, axis=0))
        return self.tally.finish()

    def _add_block(self, members: Any, masks: NDArray[np.uint8], block: slice) -> Floats:
        """Fill in a block's sums, a strip of rows at a time; what each member changes."""
        truth, whole, changes = self.tally.truth, self.tally.sums, np.zeros((len(masks), 2, 2))
        height = min(max(_CELLS_PER_STRIP // truth.n_outputs, _FEWEST_ROWS), _MOST_ROWS)
        arranged = self.learner.arrange(members, block)
        for first in range(0, len(arranged), height):
            rows = arranged[first : first + height]
            sums = start_sums(truth, rows, whole.bounds)
            step = max(1, min(_PAIRS_PER_CALL, _CELLS_PER_CALL // truth.n_outputs) // len(rows))
            for start in range(0, len(masks), step):
                if stop_flag()[0]:
                    raise KeyboardInterrupt
                left_out = find_left_out(masks, range(len(masks))[start : start + step], rows)
                outputs = self.learner.predict_left_out(members, left_out)
                changes[start : start + step] += self.tally.add_to(sums, left_out.lists, outputs)
            whole.outputs[rows], whole.counts[rows] = sums.outputs, sums.counts
            if len(sums.squares):
                whole.squares[rows] = sums.squares
        return changes
