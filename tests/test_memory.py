from types import SimpleNamespace

import pytest

from bagwood import _memory

HOST = 10_000


def version_2(folder, limit, usage):
    return {
        f"sys/fs/cgroup/{folder}/memory.max": limit,
        f"sys/fs/cgroup/{folder}/memory.current": usage,
        f"sys/fs/cgroup/{folder}/memory.stat": "anon 7\nactive_file 10\ninactive_file 20",
    }


def version_1(folder, limit, usage):
    stat = "active_file 1\ninactive_file 2\ntotal_active_file 10\ntotal_inactive_file 20"
    return {
        f"sys/fs/cgroup/memory/{folder}/memory.limit_in_bytes": limit,
        f"sys/fs/cgroup/memory/{folder}/memory.usage_in_bytes": usage,
        f"sys/fs/cgroup/memory/{folder}/memory.stat": stat,
    }


CASES = {
    "not Linux": (None, {}, HOST),
    "container": ("0::/", version_2(".", 1000, 400), 630),
    "no limit": ("0::/a", version_2("a", "max", 400), HOST),
    "limit above the host's": ("0::/", version_2(".", 10**6, 400), HOST),
    "tighter parent": ("0::/a/b", version_2("a/b", 5000, 100) | version_2("a", 1000, 900), 130),
    "over the limit": ("0::/", version_2(".", 1000, 2000), 0),
    "version 1 job": ("5:cpu:/x\n4:memory:/a\n0::/", version_1("a", 1000, 400), 630),
    "version 1 container": ("4:memory:/docker/abc", version_1(".", 1000, 400), 630),
    "version 1, no limit": ("4:memory:/", version_1(".", 2**63 - 4096, 400), HOST),
}


@pytest.mark.parametrize(("groups", "files", "expected"), CASES.values(), ids=CASES)
def test_the_tightest_limit_counts(tmp_path, monkeypatch, groups, files, expected):
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(_memory, "_ROOT", tmp_path)
    monkeypatch.setattr(_memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=HOST))
    assert _memory.available_memory() == expected
