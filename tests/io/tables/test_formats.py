import gzip
import io
import pickle
import sys
import tempfile
import zipfile
from datetime import datetime
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psutil
import pyreadstat
import pytest

import bagwood as bw

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


FRAME = pd.DataFrame({"size": [1.234, 0.0, np.nan], "town": ["Zürich", "007", None]})
TEXT = b"a,b\n1,2\n3,4\n"
WRITE = {
    "feather": lambda path: FRAME.to_feather(path),
    "orc": lambda path: FRAME.to_orc(path),
    "json lines": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "json records": lambda path: FRAME.to_json(path, orient="records", indent=1),
    "json columns": lambda path: FRAME.to_json(path),
    "stata": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "old stata": lambda path: FRAME.to_stata(path, write_index=False, version=114),
    "sas transport": lambda path: pyreadstat.write_xport(FRAME, path),
    "spss": lambda path: pyreadstat.write_sav(FRAME, path),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("form", WRITE)
def test_a_typed_format_keeps_its_types_whatever_its_name(read, tmp_path, form, packed):
    WRITE[form](tmp_path / "t")
    content = (tmp_path / "t").read_bytes()
    frame = read(gzip.compress(content) if packed else content, decimal=",", missing=-9)
    pd.testing.assert_frame_equal(frame, FRAME)


@pytest.mark.parametrize("form", ["feather", "orc", "json lines", "stata", "spss"])
def test_a_file_cut_short_is_refused(read, tmp_path, form):
    WRITE[form](tmp_path / "t")
    content = (tmp_path / "t").read_bytes()
    with pytest.raises(ValueError, match="cut short"):
        read(content[: len(content) // 2])


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_become_categories(tmp_path, write):
    frame = pd.DataFrame({"mood": [1, 2, 3] * 10, "pay": [*range(29), 99]})
    labels = {"mood": {1: "low", 3: "high"}, "pay": {99: "refused"}}
    write(frame, tmp_path / "t", variable_value_labels=labels)
    with pytest.raises(ValueError, match="line 30, column 'pay': 'refused'"):
        bw.read_table(tmp_path / "t")
    frame = bw.read_table(tmp_path / "t", missing="refused")
    assert frame["mood"].cat.categories.tolist() == ["low", "2", "high"]
    assert frame["pay"].max() == 28


def test_r_files(tmp_path):
    rdata = pytest.importorskip("rdata")
    frame = pd.DataFrame({"size": [1.5, 0.0], "grade": pd.Categorical(["good", "bad"])})
    rdata.write_rds(tmp_path / "t.rds", frame.set_axis(pd.Index(["p", "q"], dtype=object)))
    found = bw.read_table(tmp_path / "t.rds")
    assert found.to_dict("list") == {"row_names": ["p", "q"]} | frame.to_dict("list")
    assert found["grade"].dtype == "category"
    rdata.write_rda(tmp_path / "t.RData", {"one": frame, "two": frame[:1], "k": 3})
    assert len(bw.read_table(tmp_path / "t.RData", table="two")) == 1
    with pytest.raises(ValueError, match=r"'one', 'two'\. Choose one"):
        bw.read_table(tmp_path / "t.RData")


def test_r_files_name_their_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(ValueError, match=r"pip install '\.\[r\]'"):
        read(gzip.compress(b"X\n\0\0\0\3"))


def test_arff(read):
    frame = read(
        "% Weather\n@RELATION w\n@attribute 'the sky' {sunny, 'très gris', 1}\n"
        '@attribute n INTEGER\n@attribute day DATE "yyyy-MM-dd"\n@attribute code string\n'
        "@data\n'très gris',1.5,2024-01-31,007\n1,?,?,12\n"
    )
    assert frame.iloc[0].tolist() == ["très gris", 1.5, datetime(2024, 1, 31), "007"]
    assert frame.iloc[1].isna().tolist() == [False, True, True, False]
    assert frame["the sky"].dtype == "category"


@pytest.mark.parametrize("suffix", ["zip", "tar", "tar.gz"])
def test_archives(tmp_path, suffix):
    pd.read_csv(io.BytesIO(TEXT)).to_csv(tmp_path / f"t.csv.{suffix}", index=False)
    assert bw.read_table(tmp_path / f"t.csv.{suffix}")["b"].tolist() == [2, 4]


def test_a_file_is_chosen_from_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        for name in "d/", "d/train.csv", "d/test.csv", "__MACOSX/d/._test.csv":
            archive.writestr(name, TEXT)
    with pytest.raises(ValueError, match=r"holds 'd/train.csv', 'd/test.csv'\. Choose"):
        bw.read_table(tmp_path / "t.zip")
    assert len(bw.read_table(tmp_path / "t.zip", table="d/test.csv")) == 2


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_unpacking_has_a_limit(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("bagwood.io.tables.sources._ALWAYS_UNPACKED", 10**6)
    pd.DataFrame({"a": ["x" * 2_000_000]}).to_csv(tmp_path / f"t.csv.{suffix}")
    with pytest.raises(ValueError, match="unpacks to over 1 MB and 200 times"):
        bw.read_table(tmp_path / f"t.csv.{suffix}")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (pickle.dumps(FRAME), "pickle"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"<!DOCTYPE html><table></table>", "HTML"),
        (b"%PDF-1.7\n", "PDF"),
        (gzip.compress(gzip.compress(TEXT)), "gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(read, content, name):
    with pytest.raises(ValueError, match=f"{name} files .*are not read"):
        read(content)


@pytest.mark.parametrize("first", ["ORC", "PAR1", "FEA1", "RDX2", "X", "Rar!", "%"])
def test_text_that_starts_like_another_format_is_text(read, first):
    assert list(read(f"{first},b\n1,2\n")) == [first, "b"]


@pytest.mark.parametrize("content", [b"a,b\n", b"a,b\n1,2\n3\n", "é,b\n".encode("utf-16")])
def test_every_file_is_closed_before_the_scratch_folder_is_removed(read, monkeypatch, content):
    left_open, cleanup = [], tempfile.TemporaryDirectory.cleanup

    def watch(folder):  # Windows cannot remove an open file
        name = Path(folder.name).name
        left_open.append([f for f in psutil.Process().open_files() if name in f.path])
        cleanup(folder)

    monkeypatch.setattr(tempfile.TemporaryDirectory, "cleanup", watch)
    with pytest.raises(ValueError, match=r"no rows|1 cell"):
        read(gzip.compress(content))
    assert left_open == [[]]


def test_stored_types_are_the_same_from_parquet_and_a_database(tmp_path):
    with duckdb.connect(tmp_path / "t.duckdb") as connection:  # and it stays open meanwhile
        connection.sql("""CREATE TABLE t AS SELECT 0.35::DECIMAL(9, 2) AS share,
            9007199254740993::DECIMAL(38, 0) AS count, 9400111899223197429::DECIMAL(38, 0) AS code,
            DATE '2024-01-31' AS day, 'b'::ENUM('a', 'b') AS grade""")
        connection.table("t").write_parquet(str(tmp_path / "t.parquet"))
        for name in "t.duckdb", "t.parquet":
            row = bw.read_table(tmp_path / name).iloc[0].tolist()
            assert row == [0.35, 2**53 + 1, "9400111899223197429", datetime(2024, 1, 31), "b"]
        with pytest.raises(ValueError, match="read-only"):
            bw.read_table(tmp_path / "t.duckdb", query="DROP TABLE t")


def test_duckdb_is_only_read(tmp_path):
    path = tmp_path / "t.duckdb"
    with duckdb.connect(path) as connection:
        connection.sql('CREATE TABLE "it\'s ""odd""" AS SELECT 1.5 AS x')
        connection.sql("CREATE TABLE other AS FROM range(3)")
    before = path.read_bytes()
    assert bw.read_table(path, table='it\'s "odd"')["x"].tolist() == [1.5]
    assert len(bw.read_table(path, query="FROM other WHERE range > 0")) == 2
    with pytest.raises(ValueError, match="Choose one"):
        bw.read_table(path)
    with pytest.raises(ValueError, match="read-only"):
        bw.read_table(path, query="DROP TABLE other")
    with pytest.raises(ValueError, match="disabled"):
        bw.read_table(path, query=f"COPY other TO '{tmp_path / 'copy.csv'}'")
    assert path.read_bytes() == before


def test_numbers_beside_text_in_json_stay_as_they_are_stored(read):
    assert read('[{"a": 1.234}, {"a": "2,5"}, {"a": 3}]')["a"].tolist() == [1.234, 2.5, 3]


def test_json_keeps_every_digit_and_has_dates(read):
    frame = read('{"a": 9400111899223197428, "day": "2024-01-31"}\n{"a": 9400111899223197429}\n')
    assert frame["a"].tolist() == ["9400111899223197428", "9400111899223197429"]
    assert frame["day"][0] == datetime(2024, 1, 31)


@pytest.mark.parametrize(
    "content",
    [
        '{"a": [1, 2], "b": ["x", "y"]}',
        "@relation\tr\n@attribute\ta\treal [0, 9]\n@attribute b{x,y}\n@data\n1,x\n2,y\n",
    ],
)
def test_less_usual_json_and_arff(read, content):
    assert read(content).to_dict("list") == {"a": [1, 2], "b": ["x", "y"]}


def test_json_that_wraps_its_rows_is_refused(read):
    with pytest.raises(ValueError, match="orient='records'"):
        read(FRAME.to_json(orient="split"))


def test_spss_portable(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"A": [1.5, 2.0]}), tmp_path / "t")
    assert bw.read_table(tmp_path / "t")["A"].tolist() == [1.5, 2]


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_the_users_marks_apply_to_stored_text(read, dtype):
    content = pd.DataFrame({"a": ["x", "unknown", "NA"]}, dtype=dtype).assign(b=True).to_parquet()
    assert read(content, missing=["unknown", -9])["a"].isna().tolist() == [False, True, False]


def test_gzip_members_are_joined(read):
    assert len(read(gzip.compress(TEXT) + gzip.compress(b"5,6\n"))) == 3
