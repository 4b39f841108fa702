import bz2
import csv
import gzip
import io
import lzma
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pytest

import bagwood as bw

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


CLEAN = """\
town,day,size,count,ok,grade
Zürich,2024-01-15,1.5,1200,true,good
"Bo, Jr",2024-02-03,-2.25,35,false,bad
Köln,2024-03-28,1234.5,7,true,good
Zürich,2024-11-02,,45000,false,bad
"""
EXPECTED = pd.DataFrame(
    {
        "town": ["Zürich", "Bo, Jr", "Köln", "Zürich"],
        "day": pd.to_datetime(["2024-01-15", "2024-02-03", "2024-03-28", "2024-11-02"]).as_unit(
            "us"
        ),
        "size": [1.5, -2.25, 1234.5, np.nan],
        "count": [1200, 35, 7, 45000],
        "ok": [True, False, True, False],
        "grade": ["good", "bad", "good", "bad"],
    }
)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def rewritten(change=str, **dialect):
    text = io.StringIO()
    rows = csv.reader(io.StringIO(CLEAN))
    csv.writer(text, **dialect).writerows([map(change, row) for row in rows])
    return text.getvalue()


SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": rewritten(delimiter="\t").encode("utf-16"),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "unicode with no mark": CLEAN.encode("utf-16-le"),
    "big-endian unicode with no mark": CLEAN.encode("utf-16-be"),
    "spaces": rewritten(lambda cell: cell or "NA", delimiter=" "),
    "runs of spaces": rewritten(lambda cell: cell or "NA", delimiter="|")
    .replace("Bo, Jr", '"Bo, Jr"')
    .replace("|", "   "),
    "subtotals": "".join([HEADER, *ROWS[:2], "Subtotal,,-0.75,1235,,\n", *ROWS[2:]]),
    "group names": "town,day,Amounts,,Quality,\n" + CLEAN,
    "all quoted": rewritten(delimiter=";", quoting=csv.QUOTE_ALL),
    "bars": rewritten(delimiter="|"),
    "decimal commas": rewritten(lambda cell: cell.replace(".", ","), delimiter=";"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "padded": rewritten(lambda cell: f" {cell}\xa0"),
    "space before quotes": CLEAN.replace('\n"', '\n "'),
    "title": "Harvest, by town\n\n" + CLEAN,
    "export details": "Exported,2024-05-01,,,,\nBy,the office,,,,\n,,,,,\n" + CLEAN,
    "blank rows": "\n" + HEADER + "\n  \n".join(ROWS) + ",,,,,\n\n",
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "some trailing commas": CLEAN.replace("good\n", "good,\n"),
    "repeated header": "".join([HEADER, *ROWS[:2], "\nPart two\n", HEADER, *ROWS[2:]]),
    "units": "".join([HEADER, ",,(cm),-,,\n", *ROWS]),
    "no units": "".join([HEADER, ",,-,-,,\n", *ROWS]),
    "totals": CLEAN + "Total,,1233.75,46242,,\n",
    "totals and averages": CLEAN + "Total,,1233.75,46242,,\nAverage,,411.25,11560.5,,\n",
    "averages": CLEAN + "\nMean,,411.25,11560.5,,\n",
    "source": CLEAN + "Source: the office,,,,,\n",
    "footnotes": CLEAN + "Total,,1233.75,46242,,\n\nSizes in cm\nCounted by hand\n",
    "marks": CLEAN.replace(",,", ",?,"),
    "letter case": CLEAN.replace("true", "TRUE").replace("7,TRUE,good", "7,True,Good"),
    "day first": CLEAN.replace("2024-01-15", "15/1/2024").replace("2024-02-03", "3/2/2024"),
    "month first": CLEAN.replace("2024-01-15", "1/15/24").replace("2024-02-03", "2/3/24"),
    "month names": CLEAN.replace("2024-01-15", "15 Jan 2024").replace("2024-02-03", "3-Feb-24"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_is_the_same_however_it_was_saved(read, way):
    pd.testing.assert_frame_equal(read(SAVED[way]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
        ("x y\n1 2\n3\n5 6\n", "line 3 has 1 cell"),
        (b"\x89PNG\r\n\x1a\n" + bytes(30), "image/png"),
        ("a,b,c\n1,2,3\n\n4,5\n7,8,9\n", "line 4 has 2 cells"),
        ("a;b;c\n1;2;3\n4;5;6\n7;8;9;1\n", "line 4 has 4 cells"),
        ("a,b,,\n1,2,,\n1,2,3,\n4,5,,\n", "line 3 has 3 cells"),
        ('a,b\n1,"two\nlines"\n3,x\n4\n', "line 5 has 1 cell"),
        ("a,b\n" + "1,x\n" * 200 + '2,"y\n3,z\n', "line 202 has a quotation mark"),
        ("a,b\n1,x\n2,y\nabout 3,z\n", "line 4, column 'a': 'about 3' is not a number"),
        ("a,b\ncm,kg\n1,2\n3,4\n", "line 2, column 'a': 'cm'"),
        ("a,b\n2024-01-31,1\n2024-02-31,2\n2024-03-31,3\n", "'2024-02-31' is not a date"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "line 2.*2024-02-01 or 2024-01-02.*date_order"),
        ("a;b\n1.234;1\n12;2\n", "line 2.*1.234 or 1234.*decimal"),
        ('a,b\n1.234,"1,2"\n2.345,"2,3"\n', "line 2.*1.234 or 1234.*decimal"),
        ("x\n1,5\n2,5\n3,5\n", "line 2 has 2 cells"),
        ("a, kg;b, m\n1,5;2,5\n3,5;4,1\n", "separator=';'"),
        ("oops,5,3\n1,2,3\n4,5,7\n", "header_line=0"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (b"PAR1 and no more", "damaged"),
        (b"PK\x03\x04 and no more", "zip file is cut short"),
        (bytes(range(256)) * 3, "not a table"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults_and_doubts_are_refused_by_name(read, content, message):
    with pytest.raises(ValueError, match=rf"table \[1\].csv: .*{message}"):
        read(content)


def test_chosen_columns_only_are_converted(read):
    assert list(read("a,b\n01/02/2024,1\n", columns=["b"])) == ["b"]
    assert list(read("Harvest time,b\n1,2\n", columns="harvest_time")) == ["harvest_time"]
    with pytest.raises(ValueError, match="Did you mean 'grade'"):
        read(CLEAN, columns=["garde"])


def test_assumptions_are_noted(read):
    notes = " ".join(read("Title\na;b\n1,5;NA\n2,5;3\n").attrs["notes"])
    assert all(word in notes for word in ["line 2", "decimal", "'NA' (1)"])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    pd.testing.assert_frame_equal(bw.read_table("-"), EXPECTED)


def test_parquet_keeps_its_types_and_parts_are_joined(tmp_path):
    EXPECTED.iloc[[0]].to_parquet(tmp_path / "a.parquet", index=True)
    EXPECTED.iloc[1:].to_parquet(tmp_path / "b.parquet")
    pd.testing.assert_frame_equal(bw.read_table(tmp_path / "*.parquet"), EXPECTED)
    changed = bw.read_table(tmp_path / "b.parquet", types={"count": "text"}, missing=-2.25)
    assert changed["count"].tolist() == ["35", "7", "45000"]
    assert changed["size"].count() == 1


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "About these data"
    sheet = book.create_sheet("Data")
    for row in [["Harvest"], [], list(EXPECTED), *EXPECTED.itertuples(index=False)]:
        sheet.append([None if pd.isna(value) else value for value in row])
    book.save(tmp_path / "t.xlsx")
    pd.testing.assert_frame_equal(bw.read_table(tmp_path / "t.xlsx"), EXPECTED)
    with pytest.raises(ValueError, match="Did you mean 'Data'"):
        bw.read_table(tmp_path / "t.xlsx", table="Dta")


@pytest.mark.parametrize(
    ("name", "options", "shape", "numeric"),
    [
        ("AirQualityUCI.csv", {"missing": -200}, (9357, 15), 13),
        ("Algerian_forest_fires_dataset_UPDATE.csv", {"missing": "14.6 9"}, (244, 14), 13),
        ("Real estate valuation data set.xlsx", {}, (412, 6), 6),
        ("SeoulBikeData.csv", {}, (8760, 14), 10),
        ("auto_imports.csv", {}, (201, 26), 16),
        ("banana_quality_trailing_commas.csv", {}, (8000, 8), 7),
        ("bank.csv", {}, (4521, 17), 7),
        ("penguins_raw.csv", {}, (344, 17), 7),
    ],
)
def test_public_files_as_saved(data_folder, name, options, shape, numeric):
    frame = bw.read_table(data_folder / "as_saved" / name, **options)
    assert (frame.shape, frame.select_dtypes("number").shape[1]) == (shape, numeric)


def test_the_shifted_row_of_the_forest_fires_is_named(data_folder):
    with pytest.raises(ValueError, match="line 171, column 'DC'"):
        bw.read_table(data_folder / "as_saved" / "Algerian_forest_fires_dataset_UPDATE.csv")
