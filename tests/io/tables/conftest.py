import pytest

import bagwood as bw


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bw.read_table(path, **options)

    return read


@pytest.fixture
def column(read):
    """Read values as the first column of a table."""

    def column(values, separator=",", **options):
        text = "".join(f'"{value}"{separator}x{i}\n' for i, value in enumerate(values))
        return read(f"a{separator}b\n{text}", **options)["a"]

    return column
