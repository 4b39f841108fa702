"""The manual's examples run, top to bottom on each page."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import bagwood as bw

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {"__name__": "__main__"}
    for number, code in enumerate(EXAMPLE.findall(page.read_text("utf-8")), 1):
        exec(compile(code, f"{page.name}, example {number}", "exec"), names)
    plt.close("all")


@pytest.mark.parametrize("name", bw.__all__)
def test_public_names_load_and_are_documented(name):
    public = getattr(bw, name)
    assert public.__doc__
    assert not callable(public) or ">>>" in public.__doc__
