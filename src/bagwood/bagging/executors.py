"""Where work runs: on threads, in processes, or on an executor that is plugged in."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from numbers import Integral
from typing import Protocol, TypeVar

import numpy as np

from .._compiled.stopping import task_stop_flag, wait_for

T = TypeVar("T")
Item = TypeVar("Item")


class Executor(Protocol):
    """Runs a task on many items at once."""

    @property
    def n_workers(self) -> int:
        """How many items can be in work at once."""

    def map(self, task: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
        """The task's results, in the items' order. Closing the iterator abandons the rest."""


plugged_in: ContextVar[Executor | None] = ContextVar("executor", default=None)


@contextmanager
def use_executor(executor: Executor) -> Iterator[None]:
    """Fit all members on this executor while the block lasts."""
    token = plugged_in.set(executor)
    try:
        yield
    finally:
        plugged_in.reset(token)


@dataclass(frozen=True)
class Threads:
    """Threads that last for one call, so that none is left to hang after a fork."""

    n_workers: int

    def map(self, task: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
        """The task's results in order. The caller only waits, and so hears Ctrl-C at once."""
        stop = np.zeros(1, np.bool_)

        def run(item: Item) -> T:
            task_stop_flag.set(stop)
            plugged_in.set(None)
            return task(item)

        pool = ThreadPoolExecutor(self.n_workers, thread_name_prefix="bagwood")
        pending: deque[Future[T]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(copy_context().run, run, item))
                if len(pending) > 2 * self.n_workers:  # Unread results must not pile up.
                    yield wait_for(pending.popleft())
            while pending:
                yield wait_for(pending.popleft())
        finally:
            stop[0] = True
            pool.shutdown(wait=not pending, cancel_futures=True)

    def map_blocks(self, task: Callable[[slice], T], n: int, block_size: int) -> list[T]:
        """The task's results on blocks of ``range(n)``, for tasks that are soon done."""
        blocks = [slice(i, min(i + block_size, n)) for i in range(0, n, block_size)]
        if len(blocks) == 1 or self.n_workers == 1:
            return [task(block) for block in blocks]
        return list(self.map(task, blocks))


@dataclass(frozen=True)
class Processes:
    """joblib's worker processes, for tasks that hold the GIL."""

    n_workers: int

    def map(self, task: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
        """The task's results in order."""
        from joblib import Parallel, delayed
        from joblib.parallel import get_active_backend

        # The user may have chosen a backend, such as "multiprocessing", that only returns lists.
        streams = get_active_backend()[0].supports_return_generator
        parallel = Parallel(self.n_workers, return_as="generator" if streams else "list")
        yield from parallel(map(delayed(task), items))


def count_threads(n_jobs: int | None) -> int:
    """The threads that ``n_jobs`` asks for: -1 is all cores, -2 all but one, and so on.

    None is what joblib's ``parallel_config`` says, or else all cores.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a whole number other than 0, or None, not {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    from joblib.parallel import get_active_backend

    backend, configured = get_active_backend()
    if n_jobs is None and configured:
        return count_threads(configured)
    cores = _count_cores(os.getpid())
    if backend.nesting_level:  # Inside a worker, joblib states our share there.
        cores = min(cores, int(os.environ.get("NUMBA_NUM_THREADS", "1")))
    return max(1, cores + 1 + (n_jobs or -1))


@functools.cache
def _count_cores(process_id: int) -> int:
    """Asked once in each process, because joblib reads several files to find out."""
    from joblib import cpu_count

    return int(cpu_count())
