"""Numba's options, set in one place.

The private names of Numba's that bagwood overrides are all here, in ``compiler`` and in ``cache``.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.types import unliteral

from .cache import KernelCache
from .compiler import KernelCompiler, ShortLoopsCompiler
from .stopping import abandonable

if numba.config.DISABLE_JIT:
    raise ImportError(
        "bagwood cannot run with NUMBA_DISABLE_JIT set, because its kernels use vector "
        "instructions that exist only in compiled code. Unset it, or set it to 0."
    )

F = TypeVar("F", bound=Callable[..., Any])

# In a kernel int() keeps a narrow or unsigned type. This widens, and type checkers see an int.
int64 = cast(Callable[[Any], int], np.int64)


def kernel(function: F) -> F:
    """Compile a function that Python calls: cached on disk, without the GIL or allocation."""
    return _kernel(function, KernelCompiler)


def short_loops_kernel(function: F) -> F:
    """A ``kernel`` whose loops LLVM leaves as they are. Unrolled, short loops are slower."""
    return _kernel(function, ShortLoopsCompiler)


def _kernel(function: F, compiler: type) -> F:
    dispatcher = numba.njit(**_OPTIONS, pipeline_class=compiler)(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process instead.
        dispatcher._cache = KernelCache(function)
    dispatcher._compile_for_args = abandonable(dispatcher._compile_for_args)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Compile a function that only kernels call, and merge it into them."""
    return _helper(function, forceinline=True)


def subroutine(function: F) -> F:
    """Compile a function that only kernels call, and that is too long to copy into several."""
    return _helper(function, forceinline=False)  # If not given, it is taken from the first caller.


def _helper(function: F, **options: Any) -> F:
    dispatcher = numba.njit(**HELPER_OPTIONS, **options)(function)
    template = dispatcher.get_call_template
    # Numba would compile a helper again for each constant that it is called with.
    dispatcher.get_call_template = lambda args, named: template([*map(unliteral, args)], named)
    return cast(F, dispatcher)


def compiled_for(function: F, *examples: Any) -> F:
    """A kernel's machine code for arguments of these types, which it then does not check."""
    return cast(F, abandonable(cast(Any, function).compile)(tuple(map(numba.typeof, examples))))


# Without the runtime (_nrt) a kernel cannot allocate, and so never counts references either.
# There is no fastmath, because NaN means "missing".
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": KernelCompiler}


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
