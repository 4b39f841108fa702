import os
import sys
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import pytest
import typer

from bagwood.cli import app

HOSTILE = "\x1b]title\x07\x9b\u202e"


@pytest.fixture
def table(run):
    labels = [f"a{HOSTILE}", f"b{HOSTILE}"] * 3
    frame = pd.DataFrame({f"x{HOSTILE}": labels, "n": range(6), f"y{HOSTILE}": labels})
    frame.to_csv(f"t{HOSTILE}.csv", index=False)
    run("fit --trees 5 -o m", f"t{HOSTILE}.csv", "-t", f"y{HOSTILE}")


@pytest.mark.parametrize(
    "command",
    [
        "fit t@.csv -t y@ --trees 5 -o m@",
        "fit t@.csv -t y@ --model tree",
        "fit t@.csv -t y@ --positive c@",
        "fit absent@.csv -t y",
        "fit t@.csv extra@.csv -t y",
        "fit t@.csv --no@",
        "no@",
        "inspect t@.csv",
        "inspect m",
        "evaluate m t@.csv",
        "estimate t@.csv -c n --by y@",
        "predict m t@.csv --probabilities --explain --keep x@",
        "predict m t@.csv --json",
    ],
)
def test_no_label_or_name_steers_a_terminal(table, monkeypatch, command):
    reader, writer = pytest.importorskip("pty").openpty()
    with os.fdopen(writer, "w", encoding="utf-8") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal)
        patch.setattr(sys, "stderr", terminal)
        with pytest.raises(SystemExit) as ended:
            app.run(command.replace("@", HOSTILE).split(" "))
    shown = b""
    with suppress(OSError), os.fdopen(reader, "rb", buffering=0) as screen:  # Linux ends it so.
        while part := screen.read(4096):
            shown += part
    assert b"title" in shown
    assert not [each for each in ("\x1b]", "\x07", "\x9b") if each in shown.decode()]
    if ended.value.code != 2:  # Typer words usage errors, and escapes only control characters.
        assert "\u202e" not in shown.decode()


def test_a_pipe_gets_labels_intact(run, table):
    assert f"a{HOSTILE}" in run("predict m", f"t{HOSTILE}.csv").out


def test_a_pattern_is_one_table_on_windows_too(run, fruit, monkeypatch, capfd):
    fruit[:50].to_parquet("a.parquet")
    fruit[50:].to_parquet("b.parquet")
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["bagwood", "inspect", "*.parquet"])
    with pytest.raises(SystemExit):
        app.run()
    assert capfd.readouterr().out.startswith("200 rows")
