import os
import subprocess
import sys
from pathlib import Path

import pytest

import bagwood


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv -t grade", "absent.csv: No such file"),
        ("fit fruit.csv -t garde", "Did you mean 'grade'?"),
        ("fit fruit.csv -t grade --ignore prize", "Did you mean 'price'?"),
        ("fit fruit.csv -t id", "200 different labels"),
        ("fit fruit.csv -t grade --task regression", "line 2, column 'grade'"),
        ("fit fruit.csv -t grade --prune", "--model tree"),
        ("fit fruit.csv -t grade --m half", "a count, or a share"),
        ("fit fruit.csv -t grade --type farm", "farm=text"),
        ("fit fruit.csv -t grade -o ./fruit.csv", "is an input"),
        ("fit fruit.csv -t grade -o a --report a", "different names"),
        ("fit fruit.csv -t grade -o nowhere/m", "no folder nowhere"),
        ("fit fruit.csv -t grade -o stray.csv", "is the name of a table"),
        ("fit fruit.csv -t price --aggregate vote", "--aggregate vote"),
        ("fit fruit.csv -t price --sampler balanced", "another --sampler"),
        ("fit fruit.csv -t grade --sampler subsample --m 999", "Lower --m."),
        ("fit fruit.csv -t grade --max-features 0", "--max-features"),
        ("fit fruit.csv -t grade --max-features 1.5", "--max-features takes"),
        ("fit fruit.csv -t grade --weights size", "'size' holds -"),
        ("fit fruit.csv -t grade --counts price", "takes whole numbers"),
        ("fit fruit.csv -t grade --counts farm --weights farm", "a column of their own"),
        ("fit fruit.csv -t price --weights price", "a column of their own"),
        ("fit fruit.csv -t grade --groups grade", "cannot also give the groups"),
        ("fit fruit.csv -t grade --model tree --groups farm", "or for --prune"),
        ("fit fruit.csv -t grade --test absent.csv -o m", "absent.csv: No such file"),
        ("fit fruit.csv -t grade --block 999", "Lower --block"),
        ("predict price.bagwood fruit.csv --interval 0.999", "--interval 0.999 needs"),
        ("fit fruit.csv -t grade --positive fine", "Choose from 'bad', 'good'"),
        ("fit fruit.csv -t price --positive 1", "is for classes"),
        ("fit fruit.csv -t grade --quantiles", "is for numbers"),
        ("fit fruit.csv -t price --quantiles --model tree", "is for many trees"),
        ("predict price.bagwood fruit.csv --quantiles 0.5", "again with --quantiles"),
        ("predict price.bagwood fruit.csv --quantiles 5,95", "from 0 to 1"),
        ("predict grade.bagwood fruit.csv --quantiles 0.5", "--probabilities"),
        ("predict grade.bagwood fruit.csv --positive bad", "Add --explain"),
        ("evaluate grade.bagwood fruit.csv --weights heft", "heft"),
        ("fit ragged.csv -t grade -o grade.bagwood", "line 202 has 2 cells"),
        ("fit empty.csv -t grade", "empty"),
        ("predict grade.bagwood stray.csv -o empty.csv", "--missing big"),
        ("predict grade.bagwood fruit.csv -o grade.bagwood --json", "is an input"),
        ("predict grade.bagwood fruit.csv -o out.parquet --json", "JSON to a .parquet"),
        ("predict grade.bagwood fruit.csv -o out.xlsx", "Use .csv"),
        ("predict grade.bagwood fruit.csv --interval 0.9", "--probabilities"),
        ("predict price.bagwood fruit.csv --probabilities", "--interval"),
        ("evaluate grade.bagwood fruit.csv -t farm", "is an input of the model"),
        ("predict cut.bagwood fruit.csv", "cut.bagwood"),
        ("predict fruit.csv grade.bagwood", "fruit.csv"),
        ("estimate fruit.csv -c price --estimator best", "bagged-median"),
    ],
)
def test_a_short_message_and_no_file_harmed(run, models, command, message):
    text = Path("fruit.csv").read_text()
    Path("ragged.csv").write_text(text + "F,1\n")
    Path("stray.csv").write_text(text + "F,big,7,good,1\n")
    Path("empty.csv").touch()
    Path("cut.bagwood").write_bytes(Path("grade.bagwood").read_bytes()[:-40])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    last_line = run(command, status=1).err.splitlines()[-1]
    assert last_line.startswith("Error: ")
    assert message in last_line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_advice_names_options(run, fruit):
    fruit.assign(groups="2024-01-31").to_csv("dated.csv", index=False)
    printed = run("fit dated.csv -t price --trees 30").out
    assert all(part in printed for part in ["(groups)", "--block N", "--groups COLUMN"])
    run("fit fruit.csv -t price --trees 5 --aggregate median -o median.bagwood")
    assert "--aggregate mean" in run("predict median.bagwood fruit.csv --explain", status=1).err


def test_a_name_that_reads_like_advice_is_left_alone(run, fruit):
    name = "Lower max_samples of X or fit with groups"
    fruit.assign(**{name: "2024-01-31"}).to_csv("dated.csv", index=False)
    notes = run("fit dated.csv -t price --trees 30 --json").json()["notes"]
    assert any(f"({name})" in note and "--block N" in note for note in notes)


def test_an_input_under_the_home_folder_is_not_replaced(run, models, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(Path.cwd()))
    assert "is an input" in run("predict grade.bagwood ~/fruit.csv -o fruit.csv", status=1).err


def python(*arguments, **streams):
    source = str(Path(bagwood.__file__).parents[1])
    environment = os.environ | {"PYTHONPATH": source}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, stderr=subprocess.PIPE, text=True, **streams
    )


def test_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    ended = python("-m", "bagwood", "--version", stdout=writing)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (1, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk():
    with Path("/dev/full").open("wb") as full:
        ended = python("-m", "bagwood", "--version", stdout=full)
    assert ended.returncode == 1
    assert ended.stderr == "Error: standard output: No space left on device\n"


def test_help_imports_nothing_heavy():
    ended = python("-X", "importtime", "-m", "bagwood", "--help", stdout=subprocess.PIPE)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "Examples" in ended.stdout
    assert "typer" in imported
    assert not imported & {"numba", "sklearn", "numpy", "pandas", "duckdb"}
