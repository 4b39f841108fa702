import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """Maps a table's name to its rows, with each sample's name replaced by its values."""
    tables = json.loads(Path(__file__).with_name("reference.json").read_text())

    def rows(name):
        table = tables[name]
        if table["columns"][0] != "sample":
            return table["rows"]
        return [[tables["samples"][sample], *rest] for sample, *rest in table["rows"]]

    return rows
