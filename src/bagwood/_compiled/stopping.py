"""Hearing Ctrl-C, which compiled code and the compiler do not: they run while a caller waits."""

import functools
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from threading import Thread
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

_SECONDS_BETWEEN_LOOKS = 0.1

task_stop_flag: ContextVar[NDArray[np.bool_] | None] = ContextVar("stop", default=None)


def stop_flag() -> NDArray[np.bool_]:
    """One flag, which turns true when the running task is abandoned. Long kernels watch it."""
    flag = task_stop_flag.get()
    return np.zeros(1, np.bool_) if flag is None else flag


def wait_for(future: Future[T]) -> T:
    """The future's result. The waits are short, because on Windows Ctrl-C does not end one."""
    while not future.done():
        if stop_flag()[0]:
            raise KeyboardInterrupt
        with suppress(TimeoutError):
            future.exception(_SECONDS_BETWEEN_LOOKS)
    return future.result()


def abandonable(function: Callable[..., T]) -> Callable[..., T]:
    """The function, run on a thread that neither an interrupted caller nor the exit waits for."""

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> T:
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(function(*args, **keywords))
            except BaseException as error:
                future.set_exception(error)

        Thread(target=run, name="bagwood compiler", daemon=True).start()
        return wait_for(future)

    return call
