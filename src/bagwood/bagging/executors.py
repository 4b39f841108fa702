"""Where work runs: on threads, in processes, or on an executor that is plugged in."""

import functools
import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol, TypeVar

import numpy as np

from .._compiled.stopping import task_stop_flag, wait_for

T = TypeVar("T")
Item = TypeVar("Item")

_MOST_THREADS = os.cpu_count() or sys.maxsize  # More can only take turns at computing.
_SECONDS_TO_START = 1e-4  # A thread, and to hand it the GIL for one task.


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

    @classmethod
    def for_work(
        cls, n_jobs: int | None, seconds: float, overhead: float = _SECONDS_TO_START
    ) -> "Threads":
        """The threads that ``n_jobs`` allows, if about so many seconds of computing repay them.

        Each adds an ``overhead`` that the others wait for. So n threads take
        ``seconds / n + n * overhead``, which is least where n is the root of their ratio.
        """
        repaid = min(round(math.sqrt(seconds / overhead)), _MOST_THREADS)
        return cls(min(count_threads(n_jobs), repaid) if repaid > 1 else 1)

    def map(self, task: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
        """The task's results in order. The caller only waits, and so hears Ctrl-C at once."""
        pending: deque[Future[T]] = deque()
        with _thread_pool(self.n_workers, pending) as submit:
            for item in items:
                submit(task, item)
                if len(pending) > 2 * self.n_workers:  # Unread results must not pile up.
                    yield wait_for(pending.popleft())
            while pending:
                yield wait_for(pending.popleft())

    def map_blocks(self, task: Callable[[slice], T], n: int, block_size: int) -> list[T]:
        """The task's results on blocks of ``range(n)``, for computing that is soon done."""
        blocks = [slice(i, min(i + block_size, n)) for i in range(0, n, block_size)]
        n_threads = min(self.n_workers, len(blocks), _MOST_THREADS)
        return _share(task, blocks, n_threads) if n_threads > 1 else [*map(task, blocks)]


def _share(task: Callable[[Item], T], items: Sequence[Item], n_threads: int) -> list[T]:
    """The task's results in order. The caller takes part, and starts no thread that is too late."""
    results: list[Any] = [None] * len(items)
    waiting, helpers = deque(enumerate(items)), deque[Future[None]]()

    def work() -> None:
        try:
            while True:
                try:
                    i, item = waiting.popleft()
                except IndexError:
                    return
                results[i] = task(item)
        finally:
            waiting.clear()  # After an error or Ctrl-C, the others stop too.

    with _thread_pool(n_threads - 1, helpers) as submit:
        while len(helpers) < n_threads - 1 and len(waiting) > 1:
            submit(work)
        work()
        while helpers:
            wait_for(helpers.popleft())
    return results


@contextmanager
def _thread_pool(n_threads: int, pending: deque[Future[T]]) -> Iterator[Callable[..., None]]:
    """What starts a call and adds it to ``pending``. Those left at the end are abandoned."""
    stop, pool = np.zeros(1, np.bool_), ThreadPoolExecutor(n_threads, thread_name_prefix="bagwood")

    def run(function: Callable[..., T], *args: Any) -> T:
        task_stop_flag.set(stop)
        plugged_in.set(None)
        return function(*args)

    try:
        yield lambda *call: pending.append(pool.submit(copy_context().run, run, *call))
    finally:
        stop[0] = True
        pool.shutdown(wait=not pending, cancel_futures=True)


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
