"""Numba's options and disk cache, set in one place.

Every private name of Numba's that bagwood relies on is in this file.
"""

import functools
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])

# Without the runtime (_nrt) a kernel cannot allocate, and so never counts references either.
# There is no fastmath, because NaN means "missing".
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function that Python calls: cached on disk, without the GIL or allocation."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process instead.
        dispatcher._cache = _FolderCache(function)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Compile a function that only kernels call, and merge it into them."""
    return cast(F, numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function))


def subroutine(function: F) -> F:
    """Compile a function that only kernels call, and that is too long or rare to merge."""
    return cast(F, numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function))


class _FolderCache(FunctionCache):  # type: ignore[misc]
    """A cache that goes stale when any file changes that the kernel can draw on.

    Numba's own watches only the kernel's file, and would run old copies of helpers. A kernel
    may use helpers and constants from its own package and from this one.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        here = Path(__file__).parent
        path = Path(function.__code__.co_filename)
        package = next((p for p in path.parents if p.parent == here.parent), path.parent)
        self._cache_file._source_stamp = _digest(here), _digest(package)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), bool(numba.config.BOUNDSCHECK)


@functools.cache
def _digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Tells a user at a terminal, once, why the first call is slow."""

    told = False

    def on_start(self, happening: Any) -> None:
        ours = str(happening.data["dispatcher"].py_func.__module__).startswith("bagwood.")
        if ours and not self.told and sys.stderr is not None and sys.stderr.isatty():
            self.told = True
            print("bagwood: compiling for this processor (first use only) ...", file=sys.stderr)

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
