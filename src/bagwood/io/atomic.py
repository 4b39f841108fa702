"""Writing a file so that a failure leaves the earlier one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` once the block ends without an error.

    A replaced file keeps its permissions, and a symbolic link keeps pointing to it.
    An `OSError` from writing names `path`.
    """
    named = Path(path)
    if named.exists() and not named.is_file():
        # A device or a pipe must be written to, never replaced; a folder raises here.
        with named.open("wb") as file:
            yield file
        return

    target = named.resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(named)) from None
        raise
    finally:
        if draft.exists():
            draft.unlink()
