"""Keeping kernels' machine code on disk. This overrides private methods of Numba's.

Numba's own cache watches only a kernel's file, and so would run old copies of its helpers. It
also numbers its files and lists them in an index, so one failed write makes old code pass for new.
Here a file is named by all that its code depends on, and there is no index.
"""

import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_VERSIONS = numba.__version__, llvmlite.__version__, np.__version__
_DIGEST_LENGTH = 24


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A kernel may use helpers and constants from its own top-level package and from this one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        here, path = Path(__file__).parent, Path(function.__code__.co_filename)
        package = next((p for p in path.parents if p.parent == here.parent), path.parent)
        name = f"{path.stem}.{function.__name__}.{sys.implementation.cache_tag}"
        sources = digest(repr((_VERSIONS, _digest_folder(here), _digest_folder(package))).encode())
        self._cache_file = _Files(Path(self.cache_path), name, sources)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return sig, codegen.magic_tuple(), bool(numba.config.BOUNDSCHECK)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load the code without first importing all that Numba can compile, as Numba would."""
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        """Store the code if the disk allows. If not, the next process compiles again."""
        with suppress(OSError):
            super().save_overload(sig, data)


class _Files:
    """One kernel's files: one for each set of argument types and processor, with a checksum."""

    def __init__(self, folder: Path, name: str, sources: str) -> None:
        self.folder, self.name, self.prefix = folder, name, f"{name}.{sources}"

    def _path(self, key: Any) -> Path:
        return self.folder / f"{self.prefix}.{digest(repr(key).encode())}.nbc"

    def load(self, key: Any) -> Any:
        """What was saved, or None if that is absent or damaged."""
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, code = stored[:_DIGEST_LENGTH], stored[_DIGEST_LENGTH:]
        return pickle.loads(code) if checksum == digest(code).encode() else None

    def save(self, key: Any, data: Any) -> None:
        """Write a file whole or not at all, in place of those made from other sources."""
        for path in self.folder.glob(f"{self.name}.*"):
            if not path.name.startswith(self.prefix):
                path.unlink(missing_ok=True)
        code, unfinished = dumps(data), self.folder / f"{self.prefix}.{uuid4().hex[:16]}.tmp"
        try:
            unfinished.write_bytes(digest(code).encode() + code)
            unfinished.replace(self._path(key))
        finally:
            unfinished.unlink(missing_ok=True)


def digest(content: bytes) -> str:
    """A short name for the content."""
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


@functools.cache
def _digest_folder(folder: Path) -> str:
    return digest(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py"))))
