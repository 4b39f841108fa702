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

_UNIT = r"(?:[^\d\s()+.,−–-]|(?<=[^\W\d]|/)\.| (?=[$£¥]))*"  # signs and letters: US$, kr.
_AMOUNT = r"[-−(]?(?:[.,]?\d[\d.,'’\s]*?(?:[.,][-–]+)?|[-–])\)?"
_WITH_UNIT = re.compile(rf"([-−+(]*)({_UNIT})\s*({_AMOUNT})\s*({_UNIT})([)-]?)")
ISO_DATE = r"^\d{4}-\d\d-\d\d"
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
    texts = texts.drop_null()
    return [texts[i].as_py()[:100] for i in range(0, len(texts), len(texts) // 300 + 1)]


def cast_plain(texts: pa.ChunkedArray, dtype: pa.DataType) -> pa.ChunkedArray | None:
    """The values, unless a text is none, or is a mark such as NaN, or a code such as 007."""
    with suppress(pa.ArrowInvalid):
        values = texts.cast(dtype)
        odd = pc.not_equal(values, values)
        if dtype == pa.int64():
            odd = pc.and_(pc.starts_with(texts, "0"), pc.not_equal(texts, "0"))
        return None if pc.any(odd).as_py() else values
    return None


def are_codes(texts: pa.Array) -> bool:
    """Whether these are digits that a number would not keep: 007, 50-, or more than 64 bits."""
    if (bands := matches(texts, r"^\d+-$")).true_count > 1 and not bands.false_count:
        return True  # from 50 up, as ages are grouped; accounts would have other amounts too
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


def split_unit(text: str) -> tuple[str, str]:
    """An amount, and the signs or words around it. The ``$ -`` of accounts is 0."""
    if not (found := _WITH_UNIT.fullmatch(text)):
        return text, ""
    opening, before, amount, after, closing = found.groups()
    return "0" if amount in "-–" else opening + amount + closing, f"{before} {after}".strip()


def known_unit(text: str) -> str | None:
    """The currency or percent sign beside a number. PEN7, CAD-12 and man.5 are labels."""
    if re.fullmatch(r"[\w-]*|[a-z]+\.\d+", text, re.ASCII) or not (unit := split_unit(text)[1]):
        return None
    has_code = re.fullmatch(r"([A-Z]{3}|R) .*[.,]\d\d", text)  # also one that the library lacks
    return unit if has_code or all(map(_is_unit, unit.split())) else None


@lru_cache(maxsize=1000)
def _is_unit(word: str) -> bool:
    signs = "".join("$" if unicodedata.category(sign) == "Sc" else sign for sign in word)
    if re.fullmatch(r"%|[A-Z]{,3}\$[A-Z]?", signs):
        return True
    from price_parser import Price

    return (Price.fromstring(f"1 {word}.").currency or "").rstrip(".") == word.rstrip(".")


def are_measurements(sample: list[str]) -> bool:
    """Whether these are many different numbers with one word, as 12.5 kg is and C12 is not."""
    units = {split_unit(text)[1] for text in sample}
    are_names = all(re.fullmatch(r"\D+\d+", text) for text in sample)
    return len(set(sample)) > 20 and len(units) == 1 and all(units) and not are_names


def plain_signs(texts: pa.Array) -> pa.Array:
    """Texts with ordinary digits, spaces and dashes. The footnote in 12¹ stays no digit."""
    if not pc.string_is_ascii(texts).false_count:
        return texts
    texts = pc.if_else(matches(texts, r"\p{No}"), texts, pc.utf8_normalize(texts, "NFKC"))
    return pc.replace_substring_regex(texts, "[−–]", "-")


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
    shape = re.compile(rf"(?!(\d\.\d+|\d+\.\d)\.\d\d?$)({ISO_DATE}|{_PARTS})")
    return 2 * sum(bool(shape.match(text)) for text in sample) >= len(sample)


def parse_dates(texts: pa.Array, given: str | None) -> dict[str, pa.Array]:
    """For each likely order, the moment of each text, or null. Times with a zone become UTC."""
    iso = pc.if_else(matches(texts, ISO_DATE), texts, None).to_pandas()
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
