import errno

import pytest

from bagwood.io.atomic import atomic_write


def fill_the_disk(path):
    with atomic_write(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")


def test_a_failure_leaves_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(OSError, match=r"No space.*out"):
        fill_the_disk(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_links_and_permissions_survive(tmp_path):
    path, link = tmp_path / "out", tmp_path / "link"
    path.touch(mode=0o600)
    link.symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
