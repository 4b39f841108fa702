from datetime import datetime

import openpyxl
import pytest

import bagwood as bw

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def book():
    return openpyxl.Workbook()


@pytest.fixture
def read_rows(book, tmp_path):
    """Add rows to the last sheet of the workbook, and read the workbook."""

    def read_rows(rows, cells=(), **options):
        sheet = book.worksheets[-1]
        for row in rows:
            sheet.append(row)
        for place in cells:
            sheet[place] = " "
        book.save(tmp_path / "t.xlsx")
        return bw.read_table(tmp_path / "t.xlsx", **options)

    return read_rows


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ([1.234, 3.125, "2,5"], {}, [1.234, 3.125, 2.5]),
        ([1.234, 3.125], {"decimal": ","}, [1.234, 3.125]),
        ([1.234, "1.234", "2,5"], {}, [1.234, 1234, 2.5]),
        (["4.059", "1.875", "768,93", "1.040,37"], {}, [4059, 1875, 768.93, 1040.37]),
        ([1e-7, 1e22, "$5"], {}, [1e-7, 1e22, 5]),
        ([7, "012"], {}, ["7", "012"]),
        ([7, 2.5], {"types": {"a": "text"}}, ["7", "2.5"]),
        ([7, "x", "y"], {}, ["7", "x", "y"]),
        ([datetime(2024, 1, 2), "13/02/2024"], {}, [datetime(2024, 1, 2), datetime(2024, 2, 13)]),
        ([True, "false"], {}, [True, False]),
    ],
)
def test_stored_cells_keep_their_values_beside_text(read_rows, cells, options, expected):
    frame = read_rows([["a", "b"], *([cell, i] for i, cell in enumerate(cells))], **options)
    assert frame["a"].tolist() == expected


def test_another_column_shows_the_decimal_mark_of_text_only(read_rows):
    frame = read_rows([["a", "b", "c"], ["4.059", 4.059, "768,93"], ["1.875", 1.875, "1.040,37"]])
    assert frame[["a", "b"]].to_numpy().tolist() == [[4059, 4.059], [1875, 1.875]]


def test_merged_cells_are_filled_but_titles_stay_titles(book, read_rows):
    for row in [
        ["Harvest"],
        ["farm", "plot", "kg"],
        ["North", "a", 1],
        [None, "b", 2],
        ["none", None, 3],
        ["Total", None, 6],
    ]:
        book.active.append(row)
    for cells in "A1:C1", "A3:A4", "A5:B5", "A6:B6":
        book.active.merge_cells(cells)
    assert read_rows([]).to_dict("list") == {
        "farm": ["North", "North", "none"],
        "plot": ["a", "b", "none"],
        "kg": [1, 2, 3],
    }


def test_a_formula_with_no_saved_value_is_named(read_rows):
    rows = [["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]
    with pytest.raises(ValueError, match=r"cell B2 is a formula with no saved value"):
        read_rows(rows)
    assert read_rows([["Total", "=SUM(B2:B3)"]], columns="a")["a"].tolist() == [1, 2]


def test_a_hidden_sheet_is_read_only_by_name(book, read_rows):
    for row in [["old"], [1], [2]]:
        book.active.append(row)
    book.active = book.create_sheet("Data")
    book["Sheet"].sheet_state = "hidden"
    assert list(read_rows([["new"], [3]])) == ["new"]
    assert list(read_rows([], table="Sheet")) == ["old"]


@pytest.mark.parametrize("place", ["Z1048576", "XFD20000"])
def test_a_far_cell_is_named_unless_it_is_on_another_sheet(book, read_rows, place):
    rows = [["a", "b"], [1, 2], [3, 4]]
    with pytest.raises(ValueError, match=f"cell {place} .* far from the table"):
        read_rows(rows, [place])
    book.remove(book.active)
    book.create_sheet("Notes")[place] = " "
    book.create_sheet("Data")
    assert read_rows(rows).shape == (2, 2)
