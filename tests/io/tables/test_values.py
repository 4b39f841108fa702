from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagwood as bw

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["007", "12"], {}, ["007", "12"]),
        (["007", "12"], {"types": {"A": "number"}}, [7, 12]),
        (["7", "12"], {"types": {"a": "text"}}, ["7", "12"]),
        (["CHF 5.–", "CHF 6.50"], {}, [5, 6.5]),
        (["€ 5,-", "€ 6,50"], {}, [5, 6.5]),
        (["1,23,456", "5"], {}, [123456, 5]),
        (["31/01/2024"], {"date_order": "ymd"}, [datetime(2024, 1, 31)]),
        (["01", "15", "31"], {}, [1, 15, 31]),
        (["00", "59"], {}, [0, 59]),
        (["01", "1", "2"], {}, ["01", "1", "2"]),
        (["01", "75", "93"], {}, ["01", "75", "93"]),
        (["-05", "3"], {}, [-5, 3]),
        (
            ["9400111899223197428", "9400111899223197429"],
            {},
            ["9400111899223197428", "9400111899223197429"],
        ),
        ([f" {2**63 - 1}", f" {2**63 - 2}"], {}, [2**63 - 1, 2**63 - 2]),
        (["12.3%", "0", "(1.1%)"], {}, [0.123, 0, -0.011]),
        ([" $1,200.50 ", " $-   ", " $(3.00)", "-$2"], {}, [1200.5, 0, -3, -2]),
        (["1.200,50 €", "- €"], {}, [1200.5, 0]),
        (["₹12,34,567.50", "₹5"], {}, [1234567.5, 5]),
        (["１２", "3"], {}, [12, 3]),
        (["Q1", "Q2", "R10.50", "PEN7"], {}, ["Q1", "Q2", "R10.50", "PEN7"]),
        (["$", "$$", "$$$"], {}, ["$", "$$", "$$$"]),
        (["$0-$10", "$10-$20"], {}, ["$0-$10", "$10-$20"]),
        (["1-2", "3-5", "6+"], {}, ["1-2", "3-5", "6+"]),
        (["None", "-"], {"types": {"a": "text"}}, ["None", "-"]),
        (["24-01-31"], {"date_order": "ymd"}, [datetime(2024, 1, 31)]),
        (["85-01-31", "99-02-15"], {}, [datetime(1985, 1, 31), datetime(1999, 2, 15)]),
        (["31/01/24", "15/02/24"], {}, [datetime(2024, 1, 31), datetime(2024, 2, 15)]),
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
@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_columns_does_not_change_their_reading(read, separator, order):
    rows = [["a", "b"], ["1.234", '"2,5"'], ["2.345", '"3,5"']]
    frame = read("".join(separator.join(row[::order]) + "\n" for row in rows))
    assert frame["a"].tolist() == [1234, 2345]


def test_measurements_mostly_below_limits_are_not_taken_silently(column):
    with pytest.warns(UserWarning, match="'<1' is not a number"):
        column([*range(5, 30), *["<1", "<2", "<3"] * 20])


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
    "form",
    [
        *(
            "US${}",
            "R$ {}",
            "EUR {}",
            "EUR{}",
            "{} EUR",
            "CHF {}",
            "VES {}",
            "R {}",
            "Rs.{}",
            "{} zł",
        ),
        *("{} Kč", "{} kr.", "{} руб.", "₦{}", "₩{}", "CN¥{}", "￥{}", "{}\xa0€", "S/. {}", "{}円"),
    ],
)
def test_money_in_any_currency(column, form):
    assert column([form.format(n) for n in ("10.50", "1,234.25", "-3.00")]).tolist() == [
        10.5,
        1234.25,
        -3,
    ]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["$5.00", "$6.00", "€7.00"], "line 4.*'€7.00' is not in \\$"),
        (["USD 5", "EUR 7"], "line 3.*'EUR 7' is not in USD"),
        (["US$5", "R$7"], "line 3.*is not in US"),
        (["12%", "15"], "line 3.*'15' is not in %"),
        (["10", "11", "12¹"], "line 4.*'12¹' is not a number"),
        (["10", "11", "1½"], "line 4.*is not a number"),
        (["$10", "$11", "1$2"], "line 4.*is not a number"),
        (["2024-01-31", "2024-02-01", "today"], "line 4.*'today' is not a date"),
        (["31/01/2024", "15/02/2024", "now"], "line 4.*'now' is not a date"),
        (["24-01-31", "24-02-15"], "line 2.*2031-01-24 or 2024-01-31.*'ymd'"),
        (["24/01/31", "24/02/15"], "line 2.*'ymd'"),
        (["24.01.31", "24.02.15"], "line 2.*'ymd'"),
        ([*range(400), "0x1F"], "line 402.*'0x1F' is not a number"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_mixed_and_doubtful_forms_are_refused_with_the_cell(column, values, message):
    with pytest.raises(ValueError, match=message):
        column(values)


def test_measurements_with_a_unit_are_not_labels_silently(column):
    with pytest.warns(UserWarning, match="line 2, column 'a': '0.5 kg'"):
        column([f"{n}.5 kg" for n in range(30)])


def test_a_code_far_down_keeps_the_column_text(column):
    assert column([*range(400), "007"]).iloc[-1] == "007"


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_amounts_come_back_to_the_cent(tmp_path_factory, cents, marks):
    written = [f"{Decimal(n) / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    path = tmp_path_factory.mktemp("amounts") / "t.csv"
    path.write_text("a;b\n" + "".join(f"{text} €;x\n" for text in written), encoding="utf-8")
    assert bw.read_table(path)["a"].tolist() == [n / 100 for n in cents]


def test_a_long_column_of_identifiers_is_tidied_too(column):
    values = column([*(f"C{i}" for i in range(25_000)), " C1 ", "NA", "NA"])
    assert (values.nunique(), values.isna().sum()) == (25_000, 2)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["Rp15.000", "Rp1.200.000"], [15000, 1200000]),
        (["1200円", "300円"], [1200, 300]),
        (["S/ 10.50", "S/ 3.00"], [10.5, 3]),
        (["$5 USD", "$6.50 USD"], [5, 6.5]),
        (["USD $5.00", "USD $-"], [5, 0]),
        (["EUR10.50", "EUR7"], [10.5, 7]),
        (["CAD-12", "CAD-13"], ["CAD-12", "CAD-13"]),
        (["man.4", "man.5"], ["man.4", "man.5"]),
    ],
)
def test_money_without_cents_or_with_two_signs(column, values, expected):
    assert column(values).tolist() == expected


def test_amounts_in_an_unknown_unit_are_not_labels_silently(column):
    with pytest.warns(UserWarning, match="has a unit"):
        column([f"usd {n}.50" for n in range(30)])
    assert column([f"Patient {n}" for n in range(30)]).nunique() == 30


def test_bands_that_are_open_above_are_no_negative_numbers(column):
    assert column(["50-", "55-", "60-"]).tolist() == ["50-", "55-", "60-"]
