"""How much memory this process can still take."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_ROOT = Path("/")
# For each version of Linux's control groups: the folder, the files of the limit and of the usage,
# and how memory.stat begins the names of figures that take in the groups below.
_VERSION_1 = "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
_VERSION_2 = "sys/fs/cgroup", "memory.max", "memory.current", ""


def available_memory() -> int:
    """The bytes that are free on this machine, and within the limits of a container or a job.

    It reads several files, so ask only about large amounts.
    """
    amounts = [int(psutil.virtual_memory().available)]  # psutil sees only the host.
    with suppress(OSError):  # Other systems have no control groups.
        for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                amounts += _room_in(PurePosixPath(group.lstrip("/")), bool(controllers))
    return max(0, min(amounts))


def _room_in(group: PurePosixPath, version_1: bool) -> list[int]:
    """What is left under each limit on a control group and on those above it."""
    top, limit_file, usage_file, prefix = _VERSION_1 if version_1 else _VERSION_2
    amounts = []
    for folder in (_ROOT / top / each for each in (group, *group.parents)):
        # A container sees only the top folder, and a group with no limit says "max".
        with suppress(OSError, ValueError, KeyError):
            limit, usage = (int((folder / name).read_text()) for name in (limit_file, usage_file))
            stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            file_cache = int(stat[f"{prefix}active_file"]) + int(stat[f"{prefix}inactive_file"])
            amounts.append(limit - usage + file_cache)  # The cache gives way when asked.
    return amounts
