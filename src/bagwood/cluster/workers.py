"""Where Dask's tasks run: on a cluster, which is also an executor of the engine, or here."""

import math
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import dask
from distributed import Client, KilledWorker

import bagwood

from .._memory import available_memory
from .._messages import message
from ..bagging import count_threads
from ..bagging.executors import plugged_in
from .limits import PATIENCE
from .parcels import Parcel, check_versions

T = TypeVar("T")
Item = TypeVar("Item")

_SECONDS_PER_TASK = 0.5  # The scheduler's few milliseconds vanish beside it.
_BYTES_PER_TASK = 2**25
_TASKS_PER_THREAD = 3  # In flight, so that no worker waits for the client.
_IDLE_BYTES = 350 * 2**20  # A worker that has imported Dask, pandas, scikit-learn and Numba.
_USABLE = 0.7  # Of its memory limit. Soon above it, Dask pauses a worker.
_ASSUMED_LIMIT = 2**32  # For each thread of a worker that has none.


class Cluster:
    """A Dask cluster whose workers have this version of bagwood. No wait on it lasts for ever."""

    def __init__(self, client: Client, timeout: float = PATIENCE) -> None:
        self.client, self.timeout = client, timeout
        if not self._look():  # An adaptive cluster starts workers only once it has a task.
            self._result(client.submit(int, pure=False))
            self._await_worker()
        found = client.run(resolve_name, "bagwood:__version__", on_error="return")
        for address, version in found.items():
            if isinstance(version, ImportError):
                raise ImportError(
                    f"The Dask worker at {address} cannot import bagwood ({version}). Install "
                    f"bagwood {bagwood.__version__} on all machines, and restart the workers."
                )
            if isinstance(version, str):  # Else the worker has just left.
                check_versions(bagwood.__version__, version)

    @property
    def n_workers(self) -> int:
        """The threads of all workers."""
        return sum(worker["nthreads"] for worker in self._workers.values())

    @property
    def bytes_per_thread(self) -> float:
        """The memory that a task can count on, on any worker."""
        limits = [(each["memory_limit"], each["nthreads"]) for each in self._workers.values()]
        rooms = [(_USABLE * (limit or n * _ASSUMED_LIMIT) - _IDLE_BYTES) / n for limit, n in limits]
        return float(min(rooms))

    def map(self, task: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
        """The task's results in order. It is sent once, and the items in ever fitter batches."""
        # As part of the graph, unlike scattered data, it outlives any worker.
        with _large_graphs_allowed():
            sent = self.client.submit(_keep, Parcel(task), pure=False)
        pending: deque[Any] = deque()
        turns, start, size = self._turns(), 0, 1
        try:
            while start < len(items) or pending:
                while start < len(items) and len(pending) < _TASKS_PER_THREAD * self.n_workers:
                    stop = start + min(size, math.ceil((len(items) - start) / 2 / self.n_workers))
                    # Without a hint, Dask would keep all tasks where the data first arrived.
                    hint = {"workers": next(turns), "allow_other_workers": True}
                    batch = Parcel(items[start:stop])
                    pending.append(self.client.submit(_run, sent, batch, pure=False, **hint))
                    start = stop
                parcel, seconds = self._result(pending.popleft())
                fill = max(seconds / _SECONDS_PER_TASK, sys.getsizeof(parcel) / _BYTES_PER_TASK)
                results = parcel.open()
                size = max(1, min(4 * size, int(len(results) / fill)))
                yield from results
        finally:  # A traceback would keep them alive, and with them the data on the workers.
            for future in (*pending, sent):
                future.release()

    def compute(self, tasks: Sequence[Any]) -> Iterator[Any]:
        """The results of delayed tasks in order. Each leaves its worker as soon as it is done."""
        with _large_graphs_allowed():
            futures = {future.key: future for future in self.client.compute(list(tasks))}
        done: SimpleQueue[Any] = SimpleQueue()
        results: dict[Any, Any] = {}
        for future in futures.values():
            future.add_done_callback(done.put)
        try:
            for key in futures:
                while key not in results:
                    try:
                        future = done.get(timeout=self.timeout)
                    except Empty:
                        self._await_worker()
                    else:
                        results[future.key] = self._result(future)
                        future.release()
                yield results.pop(key)
        finally:
            for future in futures.values():
                future.release()

    def persist(self, tasks: list[Any]) -> Any:
        """Delayed tasks, whose results stay on the workers while anything refers to them."""
        with _large_graphs_allowed():
            return self.client.persist(tasks)

    def _turns(self) -> Iterator[str]:
        """Each worker's address as often as it has threads, round after round."""
        while True:
            yield from [at for at, each in self._workers.items() for _ in range(each["nthreads"])]
            self._look()

    def _look(self) -> bool:
        """Note the workers that are running; whether there are any."""
        if self.client.status != "running":
            raise ConnectionError(
                "The Dask client is closed, or has lost its scheduler. Connect again."
            )
        known = self.client.scheduler_info(n_workers=-1).get("workers", {})
        if running := {at: each for at, each in known.items() if each["status"] == "running"}:
            self._workers: dict[str, Any] = running
        return bool(running)

    def _await_worker(self) -> None:
        deadline = time.monotonic() + self.timeout
        while not self._look():
            if time.monotonic() > deadline:
                raise TimeoutError(
                    message(
                        "The Dask cluster has had no running worker for {:g} seconds. Start some. "
                        "If they are paused for lack of memory, lower {max_samples} or use "
                        "smaller partitions.",
                        self.timeout,
                    )
                ) from None
            time.sleep(0.2)

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(self.timeout)
            except TimeoutError:
                if future.status == "error":  # The task's own.
                    raise
                self._await_worker()
            except KilledWorker as error:
                raise MemoryError(
                    message(
                        "One task ended several Dask workers in turn, most likely for lack of "
                        "memory. Give them more, lower {max_samples}, or use smaller partitions."
                    )
                ) from error
            except CancelledError as error:
                raise ConnectionError(f"The Dask cluster dropped the fit: {error}") from error


class ThisMachine:
    """Dask's local scheduler, for collections when there is no cluster."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_workers = count_threads(n_jobs)
        self.bytes_per_thread = available_memory() / 2 / self.n_workers

    def compute(self, tasks: Sequence[Any]) -> Iterator[Any]:
        """The results of delayed tasks in order."""
        yield from dask.compute(*tasks, scheduler="threads", num_workers=self.n_workers)

    def persist(self, tasks: list[Any]) -> Any:
        """Delayed tasks, with their results in memory."""
        return dask.persist(*tasks, scheduler="threads", num_workers=self.n_workers)


def current_client() -> Client | None:
    """Dask's current client, if there is one."""
    try:
        return Client.current()
    except ValueError:
        return None


def current_workers(n_jobs: int | None) -> Cluster | ThisMachine:
    """The cluster of ``bw.distributed``, or else that of Dask's client, or else this machine."""
    if isinstance(executor := plugged_in.get(), Cluster):
        return Cluster(executor.client, executor.timeout)  # Its workers may have changed.
    return ThisMachine(n_jobs) if (client := current_client()) is None else Cluster(client)


@contextmanager
def _large_graphs_allowed() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def _keep(parcel: Parcel[T]) -> Parcel[T]:
    return parcel


def _run(
    task: Parcel[Callable[[Item], T]], items: Parcel[Sequence[Item]]
) -> tuple[Parcel[list[T]], float]:
    run, started = task.open(), time.perf_counter()
    return Parcel([run(item) for item in items.open()]), time.perf_counter() - started
