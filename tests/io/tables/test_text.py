import csv
import io

import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import bagwood as bw
from bagwood.io.tables import WRITERS

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("top", ["a;b\n", "Harvest\na;b\n", '"a, kg";"b"\n'])
def test_decimal_commas_in_every_cell_are_no_separators(read, top, separator):
    frame = read((top + "1,5;2,5\n3,5;4,5\n").replace(";", separator))
    assert frame.to_numpy().tolist() == [[1.5, 2.5], [3.5, 4.5]]


def test_other_encodings_can_be_named(read):
    assert read("a,b\nчай,1\n".encode("cp1251"), encoding="cp1251")["a"][0] == "чай"


@pytest.mark.parametrize("oddity", ["", '7,"two\nlines"\n', "  \n", "Part two,\na,b\n"])
def test_lines_are_counted_across_blocks(read, monkeypatch, oddity):
    monkeypatch.setattr("bagwood.io.tables.text._BLOCK_SIZE", 64)
    monkeypatch.setattr("bagwood.io.tables.text._SAMPLE_SIZE", 64)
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
@example(rows=[(1, 1e300, "<'\"'>")], separator="\t")
def test_what_pandas_writes_comes_back(tmp_path_factory, rows, separator):
    frame = pd.DataFrame([(0, 0.5, "<>"), *rows], columns=["whole", "real", "text"])
    path = tmp_path_factory.mktemp("tables") / "t.csv"
    frame.to_csv(path, sep=separator, index=False)
    pd.testing.assert_frame_equal(bw.read_table(path), frame, check_exact=True)


@pytest.mark.parametrize(
    "values", [["Al Lee", "Bo Ray"], ["2024-01-31 10:00", "2024-02-01 11:00"], ["1 234", "5 678"]]
)
def test_one_column_with_spaces_stays_one(read, values):
    assert read("\n".join(["x", *values])).shape == (2, 1)
    assert list(read("Body mass\n1\n2\n")) == ["Body mass"]


def test_aligned_columns(read):
    frame = read('  len   wt  name \n  1.5   20\t"a  b"\n 12.5  130  "say \\"hi\\""\n')
    assert frame.to_numpy().tolist() == [[1.5, 20, "a  b"], [12.5, 130, 'say "hi"']]


def test_padding_within_quotes_is_kept(read):
    assert read('a, b\n1, "x, ""y"""\n2, 5" disk\n')["b"].tolist() == ['x, "y"', '5" disk']


def test_an_unclosed_quote_swallows_no_row(read):
    with pytest.raises(ValueError, match="line 3 has a quotation mark"):
        read('a,b\n1,"x"\n2,"y\n3,"z"\n4,"w"\n')


def test_a_byte_that_is_no_character_is_named_with_its_line(read):
    with pytest.raises(ValueError, match="line 3 has the byte 0x90"):
        read(b"a,b\nZ\xfcrich,1\nx\x90,2\n")


def test_the_encoding_shows_only_far_down(read):
    assert read(("a,b\n" + "x,1\n" * 50_000 + "Köln,2\n").encode("cp1252"))["a"].iloc[-1] == "Köln"


def test_one_endless_row_is_refused(read):
    with pytest.raises(ValueError, match="line 20002 has 5000 cells"):
        read("a,b\n" + "1,2\n" * 20_000 + "1," * 4999 + "1\n")


@given(st.lists(st.text('ab ,;\t"\r\n', min_size=1), min_size=1, max_size=5))
def test_what_is_written_comes_back(texts):
    file = io.BytesIO()
    blocks = (pa.table({"a,b": [text], "n": [-1.5]}) for text in texts)
    WRITERS[".csv"](blocks, file)
    rows = csv.reader(io.StringIO(file.getvalue().decode(), newline=""))
    assert list(rows) == [["a,b", "n"], *([text, "-1.5"] for text in texts)]


@pytest.mark.parametrize("cell", ["EUR 10.50", "10.50 €", "2024-01-31 10:00"])
def test_one_column_of_amounts_or_moments_under_two_words_stays_one(read, cell):
    assert list(read(f"First seen\n{cell}\n{cell}\n")) == ["First seen"]


@pytest.mark.parametrize("other", ["x", '"x ""y"""', '"x\ny"'])
def test_text_after_a_closing_quote_is_read_alike_whatever_else_is_quoted(read, other):
    assert read(f'a,b\n1,"Big" apple\n2,{other}\n')["b"][0] == "Big apple"


def test_padded_quotes_hold_separators(read):
    assert read('a, b\n1, "x, y"\n2, "z" \n')["b"].tolist() == ["x, y", "z"]


def test_one_quoted_row_with_its_name(read):
    assert read('"a"\n"1" "x"\n')["a"].tolist() == ["x"]


def test_codes_beside_fractions_are_two_columns(read):
    assert read("land gdp\nUSA 21.43\nDEU 3.85\n")["gdp"].tolist() == [21.43, 3.85]
