"""Computing a statistic on many resamples, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..bagging import Draws, Resampling, Threads, run_members, samplers
from .arguments import Floats

BatchStatistic = Callable[[Draws], Floats]

_ROWS_PER_BATCH = 2**19  # few enough to stay in the cache, enough to hide the cost of a call


def replicate(
    statistic: BatchStatistic, threads: int, resampling: Resampling, count: int
) -> Floats:
    """The statistic of each of the first ``count`` resamples."""
    size = batch_size(resampling)
    executor = Threads(threads) if threads > 1 and count > size else _CallersThread()
    batches = run_members(
        statistic, resampling, range(count), batch_size=size, executor=executor, unit="resamples"
    )
    return np.concatenate(list(batches))


def batch_size(resampling: Resampling) -> int:
    """How many resamples to draw at once."""
    rows_each = resampling.m * resampling.n_rows // resampling.population.size
    if isinstance(resampling.sampler, samplers.Everything):  # all rows, whatever m is
        rows_each = resampling.n_rows
    return max(_ROWS_PER_BATCH // max(rows_each, 1), 1)


class _CallersThread:
    """An executor for small jobs, which end before a thread could start, and for users' code."""

    n_workers = 1

    def map(self, task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        return map(task, items)
