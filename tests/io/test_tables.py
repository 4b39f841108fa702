import csv
import gzip
import io
import sys
from datetime import datetime

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagwood as bw
from bagwood.io.tables import cells, delimited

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
        (b"PK\x03\x04 and no more", "not a workbook"),
        (bytes(range(256)) * 3, "not a table"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults_and_doubts_are_refused_by_name(read, content, message):
    with pytest.raises(ValueError, match=rf"table \[1\].csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["007", "12"], {}, ["007", "12"]),
        (["007", "12"], {"types": {"A": "number"}}, [7, 12]),
        (["7", "12"], {"types": {"a": "text"}}, ["7", "12"]),
        (["0x1F", "0x20"], {}, ["0x1F", "0x20"]),
        (["1" * 25, "2" * 25], {}, ["1" * 25, "2" * 25]),
        ([2**60 + 1, "NA"], {}, [2**60 + 1, None]),
        (["1e3", "inf", "-"], {}, [1000, np.inf, None]),
        (["$1,200.50", "($3)", "−4"], {}, [1200.5, -3, -4]),
        (["2.5-", "3"], {}, [-2.5, 3]),
        (["12%", "50 %"], {}, [0.12, 0.5]),
        (["1.234,5", "1 000"], {"separator": ";"}, [1234.5, 1000]),
        (["1.234", "12"], {}, [1.234, 12]),
        (["1.234", "12"], {"decimal": ","}, [1234, 12]),
        (["-999.0", "2"], {"missing": -999}, [None, 2]),
        (["None", "some", "NA"], {}, ["None", "some", None]),
        (["yes", "?"], {"not_missing": "?"}, ["yes", "?"]),
        (["NA", "DE", "FR", "US"], {}, ["NA", "DE", "FR", "US"]),
        (["hid", "hId", "AA", "Aa"], {}, ["hid", "hId", "AA", "Aa"]),
        (["good", "GOOD"], {"types": {"a": "text"}}, ["good", "GOOD"]),
        (["TRUE", "", "false"], {}, [True, None, False]),
        (["Yes", "0", "T"], {"types": {"a": "boolean"}}, [True, False, True]),
        (["Yes", "No"], {}, ["Yes", "No"]),
        (["1.5", "inf"], {"missing": "inf"}, [1.5, None]),
        (["1.2.10", "1.3.11"], {}, ["1.2.10", "1.3.11"]),
        (["01/02/2024"], {"date_order": "mdy"}, [datetime(2024, 1, 2)]),
        (["13/01/55", "13/01/24"], {}, [datetime(1955, 1, 13), datetime(2024, 1, 13)]),
        (["01.02.2024 13:30"], {}, [datetime(2024, 2, 1, 13, 30)]),
        (["1/31/2024 1:30 PM"], {}, [datetime(2024, 1, 31, 13, 30)]),
        (["2024-06-01T12:00:00+02:00"], {}, [datetime(2024, 6, 1, 10)]),
    ],
)
def test_values(column, values, options, expected):
    assert [None if pd.isna(value) else value for value in column(values, **options)] == expected


def test_another_column_settles_the_convention(read):
    frame = read("a;b;c;d\n1.234;01/02/2024;0,5;13/02/2024\n")
    assert frame.iloc[0, :2].tolist() == [1234, datetime(2024, 2, 1)]


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("top", ["a;b\n", "Harvest\na;b\n", '"a, kg";"b"\n'])
def test_decimal_commas_in_every_cell_are_no_separators(read, top, separator):
    frame = read((top + "1,5;2,5\n3,5;4,5\n").replace(";", separator))
    assert frame.to_numpy().tolist() == [[1.5, 2.5], [3.5, 4.5]]


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_columns_does_not_change_their_reading(read, separator, order):
    rows = [["a", "b"], ["1.234", '"2,5"'], ["2.345", '"3,5"']]
    frame = read("".join(separator.join(row[::order]) + "\n" for row in rows))
    assert frame["a"].tolist() == [1234, 2345]


def test_measurements_mostly_below_limits_are_not_taken_silently(column):
    with pytest.warns(UserWarning, match="'<1' is not a number"):
        column([*range(5, 30), *["<1", "<2", "<3"] * 20])


def test_blank_rows_are_noted_only_within_the_table(read):
    assert "line 3" in read("a,b\n1,2\n,\n3,4\n").attrs["notes"][0]
    assert not read("a,b\n1,2\n3,4\n,\n").attrs["notes"]


def test_a_frequent_word_among_many_numbers_is_named(column):
    with pytest.raises(ValueError, match="line 32, column 'a': 'unknown'"):
        column([*range(30), *["unknown"] * 40])


def test_labels_that_are_mostly_numbers_are_not_taken_silently(column):
    with pytest.warns(UserWarning, match="line 5, column 'a': '5more'"):
        assert column([2, 3, 4, "5more"] * 5).nunique() == 4


def test_a_likely_missing_mark_is_pointed_out_but_kept(column):
    with pytest.warns(UserWarning, match="-999 recurs"):
        assert column([3, -999, 4, -999]).min() == -999


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n", ["column1", "column2", "column3"], 2),
        ("p,x\ne,x\np,b\n", ["column1", "column2"], 3),
        ("colour,shape\nred,round\n", ["colour", "shape"], 1),
        ("land,2019,2021\nChad,5,7\nPeru,8,2\n", ["land", "2019", "2021"], 2),
        ("0,1,2\n0.5,3,4\n", ["0", "1", "2"], 1),
        (",a\n0,5\n1,7\n", ["column1", "a"], 2),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], 1),
        ("x\n1\n2\n", ["x"], 2),
        ("400.5,401,401.5,y\n3,2,4,a\n1,5,7,b\n", ["400.5", "401", "401.5", "y"], 2),
        ("grade,n\nGood,2\nAverage,1\n", ["grade", "n"], 2),
        ("name,n\nAl Lee,2\nBo Ray,\n", ["name", "n"], 2),
        ("name;note\nx;a, b, c\ny;d, e, f\n", ["name", "note"], 2),
        ("name,tags\nx,a;b\ny,c;d\n", ["name", "tags"], 2),
        ("id,x\n#1,2\n#2,3\n", ["id", "x"], 2),
        ("kind,n\nTotal,2\nPart,1\nTotal,5\n", ["kind", "n"], 3),
    ],
)
def test_headers(read, content, names, rows):
    frame = read(content)
    assert (list(frame), len(frame)) == (names, rows)


def test_the_header_line_can_be_given(read):
    assert list(read("a,b\n5,7\n1,2\n", header_line=2)) == ["5", "7"]
    assert len(read("a,b\nc,d\n", header_line=0)) == 2


def test_other_encodings_can_be_named(read):
    assert read("a,b\nчай,1\n".encode("cp1251"), encoding="cp1251")["a"][0] == "чай"


def test_chosen_columns_only_are_converted(read):
    assert list(read("a,b\n01/02/2024,1\n", columns=["b"])) == ["b"]
    assert list(read("Harvest time,b\n1,2\n", columns="harvest_time")) == ["harvest_time"]
    with pytest.raises(ValueError, match="Did you mean 'grade'"):
        read(CLEAN, columns=["garde"])


def test_assumptions_are_noted(read):
    notes = " ".join(read("Title\na;b\n1,5;NA\n2,5;3\n").attrs["notes"])
    assert all(word in notes for word in ["line 2", "decimal", "'NA' (1)"])


@pytest.mark.parametrize("oddity", ["", '7,"two\nlines"\n', "  \n", "Part two,\na,b\n"])
def test_lines_are_counted_across_blocks(read, monkeypatch, oddity):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(cells, "BLOCK_CELLS", 10)
    for before in range(110, 126):
        text = "a,b\n" + "1,x\n" * before + oddity + "2,y\n" * 150
        assert read(text)["a"].sum() == before + 300 + 7 * oddity.startswith("7")
    with pytest.raises(ValueError, match=f"line {text.count(chr(10)) + 1}, column 'a'"):
        read(text + "oops,z\n")


@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(2**63), 2**63 - 1),
            st.floats(allow_nan=False),
            st.text("ab é,;\t\"'#|\n", max_size=8).map(lambda text: f"<{text}>"),
        ),
        min_size=1,
        max_size=20,
    ),
    separator=st.sampled_from(",;\t"),
)
def test_what_pandas_writes_comes_back(tmp_path_factory, rows, separator):
    frame = pd.DataFrame([(0, 0.5, "<>"), *rows], columns=["whole", "real", "text"])
    path = tmp_path_factory.mktemp("tables") / "t.csv"
    frame.to_csv(path, sep=separator, index=False)
    pd.testing.assert_frame_equal(bw.read_table(path), frame, check_exact=True)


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
