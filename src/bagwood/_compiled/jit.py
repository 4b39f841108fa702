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
import numpy as np
from llvmlite import binding
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

F = TypeVar("F", bound=Callable[..., Any])

# In a kernel int() keeps a narrow or unsigned type. This widens, and type checkers see an int.
int64 = cast(Callable[[Any], int], np.int64)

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
    return cast(F, numba.njit(**_HELPER_OPTIONS, forceinline=True)(function))


def subroutine(function: F) -> F:
    """Compile a function that only kernels call, and that is too long or rare to merge."""
    return cast(F, numba.njit(**_HELPER_OPTIONS)(function))


def compiled_for(function: F, *examples: Any) -> F:
    """A kernel's machine code for arguments of these types, which it then does not check."""
    return cast(F, cast(Any, function).compile(tuple(map(numba.typeof, examples))))


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Keeps a helper as LLVM code, to be optimised with the kernels that call it.

    Numba would optimise it and make machine code of it by itself, and again inside each caller's
    caller, which doubles the time that the grower takes to compile.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        variables = self._get_module_for_linking().global_variables
        # Numba still writes to these, so they alone are loaded.
        needed = "\n".join(str(variable) for variable in variables if "NumbaEnv" in variable.name)
        self._final_module = binding.parse_assembly(needed)
        super()._finalize_final_module()


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _HelperLibrary(target.codegen(), "helper"), *rest)


_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": _HelperCompiler}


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
        # As the version, because that is compared before old types are unpickled.
        self._cache_file._version = numba.__version__, _digest(here), _digest(package)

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
