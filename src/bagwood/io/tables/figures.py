"""Numbers, dates and missing values as people write them."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .options import Options

_MARKS = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "?", r"\N"]
# Among labels these may mean something; among numbers and dates they cannot.
_MARKS_AMONG_FIGURES = "- -- – — . None none NAN Null na Na N/a n.a. N.A.".split()  # noqa: SIM905

# 1.234 is a fraction in one country and a thousand in another.
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_UNIT = r"(?:[^\d\s()+.,-]|(?<=[^\W\d]|/)\.)+"  # signs and letters, as in US$ and kr.
_AMOUNT = r"[\d.,'’ ]*\d(?:[.,]-)?|-"
_WITH_UNIT = re.compile(rf"[-+(]*({_UNIT})?( *)[-(]?({_AMOUNT})\)?( *)({_UNIT})?[)-]?")
_ISO = r"^\d{4}-\d\d-\d\d"
_PARTS = r"^(\d{1,4}|[A-Za-z]{3,9})[-./ ](\d{1,2}|[A-Za-z]{3,9}),?[-./ ](\d{1,4})\b,?"
_DAYS = {"dmy": ["%d/%m/%Y", "%d/%m/%y"], "mdy": ["%m/%d/%Y", "%m/%d/%y"], "ymd": ["%y/%m/%d"]}
_CLEAR_DAYS = ["%Y/%m/%d", "%d/%b/%Y", "%d/%b/%y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y"]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def missing_marks(options: Options, *, among_figures: bool) -> set[str]:
    """The texts that stand for a missing value, the empty text among them."""
    usual = {*_MARKS, *(_MARKS_AMONG_FIGURES if among_figures else ())}
    return {"", *usual.difference(options.not_missing), *options.missing}


def matches(texts: pa.Array, pattern: str) -> pa.Array:
    """Whether each text holds the pattern; null for those that are missing."""
    return pc.match_substring_regex(texts, pattern)


def sample(texts: pa.Array) -> list[str]:
    """A few hundred texts, spread evenly: enough to tell what the others look like."""
    return [text[:100] for text in texts[:: len(texts) // 300 + 1].to_pylist()]


def plain_form(sample: list[str]) -> tuple[pa.DataType | None, bool]:
    """The type that Arrow might cast such texts to, and whether they show a decimal point."""
    if sample and re.match(_ISO, sample[0]):
        return pa.timestamp("us"), False
    if not sample or re.search(r"[^-+.\deE]", "".join(sample)):
        return None, False
    pointed = [text for text in sample if "." in text]
    return pa.float64() if pointed else pa.int64(), not all(map(_EITHER_MARK.fullmatch, pointed))


def cast_plain(texts: pa.ChunkedArray, dtype: pa.DataType) -> pa.ChunkedArray | None:
    """The values, unless a text is none, or is a mark such as NaN, or a code such as 007."""
    try:
        values = texts.cast(dtype)
    except pa.ArrowInvalid:
        return None
    odd = pc.not_equal(values, values)
    if dtype == pa.int64():
        odd = pc.and_(pc.starts_with(texts, "0"), pc.greater(pc.binary_length(texts), 1))
    return None if pc.any(odd).as_py() else values


def are_codes(texts: pa.Array) -> bool:
    """Whether these are digits that a number would not keep: 007, or more than 64 bits hold."""
    if matches(texts, r"\d[.,]\d").true_count:
        return False
    long = texts.filter(matches(texts, r"^-?\d{19,}$")).to_pylist()
    if any(len(text) > 20 or not -(2**63) <= int(text) < 2**63 for text in long):
        return True
    if not matches(texts, r"^0\d+$").true_count:
        return False
    # Days, months, hours and minutes lose nothing as numbers, unless both 7 and 07 occur.
    digits = texts.filter(matches(texts, r"^\d+$")).unique()
    clash = len(pc.utf8_ltrim(digits, "0").unique()) < len(digits)
    return clash or bool(matches(digits, r"^[0-5]?\d$").false_count)


def find_units(sample: list[str]) -> list[str]:
    """The currencies, or the percent sign, that stand beside the numbers."""
    units = []
    for text in sample:
        if found := _WITH_UNIT.fullmatch(re.sub("[−–]", "-", unicodedata.normalize("NFKC", text))):
            before, gap, amount, later_gap, after = found.groups()
            has_cents = bool(re.search(r"[.,]\d\d$", amount))
            if (unit := before or after) and _is_unit(unit, bool(gap or later_gap), has_cents):
                units.append(unit)
    return list(dict.fromkeys(units))


def are_measurements(sample: list[str]) -> bool:
    """Whether these are many different numbers before one word, as in 12.5 kg."""
    words = {re.sub(r"^-?\d[\d.,]* ?(?=\D+$)", "", text) for text in sample}
    return len(set(sample)) > 20 and len(words) == 1


@lru_cache(maxsize=1000)
def _is_unit(unit: str, spaced: bool, cents: bool) -> bool:
    """Letters alone need more to show that they are money, since Q1 and PEN7 are labels."""
    signs = "".join("$" if unicodedata.category(sign) == "Sc" else sign for sign in unit)
    if re.fullmatch(r"%|[A-Z]{,3}\$[A-Z]?", signs):
        return True
    if not (spaced or cents):
        return False
    from price_parser import Price

    currency = Price.fromstring(f"1 {unit}").currency or ""
    is_code = spaced and cents and re.fullmatch("[A-Z]{3}|R", unit)  # also those that it lacks
    return currency.rstrip(".") == unit.rstrip(".") or bool(is_code)


def plain_signs(texts: pa.Array) -> pa.Array:
    """Texts with ordinary digits, spaces and dashes. The footnote in 12¹ stays no digit."""
    if not pc.string_is_ascii(texts).false_count:
        return texts
    texts = pc.if_else(matches(texts, r"\p{No}"), texts, pc.utf8_normalize(texts, "NFKC"))
    return pc.replace_substring_regex(texts, "[−–]", "-")


def without_unit(texts: pa.Array, unit: str) -> pa.Array:
    """The amounts of the texts that have this unit, and null for the others."""
    if not unit.isascii():
        texts, unit = pc.utf8_normalize(texts, "NFD"), unicodedata.normalize("NFD", unit)
    pattern = rf"^([-+(]*)\Q{unit}\E *| *\Q{unit}\E([)-]?)$"
    amounts = pc.replace_substring_regex(texts, pattern, r"\1\2")
    amounts = pc.if_else(pc.equal(amounts, "-"), "0", amounts)  # as in accounts
    return pc.if_else(matches(texts, pattern), amounts, None)


def parse_numbers(texts: pa.Array, decimal: str, percent: bool) -> pa.Array:
    """The value of each text under this decimal mark, or null where it is no number."""
    group = "[, '’]" if decimal == "." else "[. '’]"
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" if decimal == "." else ""  # 12,34,567
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+{indian})"
    size = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)"
    size = size if percent else rf"({size}(e[-+]?\d+)?|inf|infinity)"
    texts = pc.replace_substring_regex(texts, r"(\d[.,])--?$", r"\100")  # 5,- is 5,00
    texts = pc.if_else(matches(texts, rf"(?i)^([-+]?{size}|\({size}\)|{size}-)$"), texts, None)
    signs = pc.if_else(matches(texts, r"^[-(]|-$"), "-", "")
    digits = pc.utf8_trim(pc.replace_substring_regex(texts, group, ""), "+-()")
    exponent = "e-2" if percent else ""  # dividing by 100 would round twice
    texts = pc.binary_join_element_wise(signs, pc.replace_substring(digits, ",", "."), exponent, "")
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.int64() if not matches(texts, "[.eEiI]").true_count else pa.float64())
    return texts.cast(pa.float64())  # past 64 bits


def look_like_dates(sample: list[str]) -> bool:
    """Whether most texts have the shape of a date. 1.2.10 is more likely a version."""
    shape = re.compile(rf"(?!(\d\.\d+|\d+\.\d)\.\d\d?$)({_ISO}|{_PARTS})")
    return 2 * sum(bool(shape.match(text)) for text in sample) >= len(sample)


def parse_dates(texts: pa.Array, given: str | None) -> dict[str, pa.Array]:
    """For each likely order, the moment of each text, or null. Times with a zone become UTC."""
    iso = pc.if_else(matches(texts, _ISO), texts, None).to_pandas()
    moments = pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True)
    moments = moments.dt.tz_localize(None).dt.as_unit("us")
    others = pc.if_else(pc.and_(pa.array(moments.isna()), matches(texts, _PARTS)), texts, None)
    others = pc.replace_substring_regex(others, _PARTS, r"\1/\2/\3").to_pandas().dropna()

    orders = list(_DAYS) if matches(texts, r"^\d\d\D\d\d?\D\d\d\b").true_count else ["dmy", "mdy"]
    orders = [given] if given and given in orders else orders
    readings = {order: _with_dates(moments.copy(), others, _DAYS[order]) for order in orders}
    if len(orders) == 3 and not matches(texts, r"^\d\d-").true_count:
        # Without dashes the year is seldom first, unless that reads more dates, or closer ones.
        fits = {order: (-d.count(), d.max() - d.min()) for order, d in readings.items()}
        if min(fits, key=fits.__getitem__) != "ymd":
            del readings["ymd"]
    return {order: pa.array(dates) for order, dates in readings.items()}


def _with_dates(moments: Any, left: Any, days: list[str]) -> Any:
    """The moments, with those of the texts `left` filled in where one of the formats reads them."""
    for time, day in product(_TIMES, days + _CLEAR_DAYS):
        probe = left.iloc[:: len(left) // 50 + 1]
        if len(left) and pd.to_datetime(probe, format=day + time, errors="coerce").notna().any():
            found = pd.to_datetime(left, format=day + time, errors="coerce").dropna()
            if "%y" in day:  # as spreadsheets read it, 55 is 1955
                found = found.where(found.dt.year < 2050, found - pd.DateOffset(years=100))
            moments[found.index] = found.dt.as_unit("us")
            left = left.drop(found.index)
    return moments
