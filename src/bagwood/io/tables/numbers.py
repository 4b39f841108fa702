"""Numbers as people write them."""

import re

import pyarrow as pa
import pyarrow.compute as pc

# 1.234 and 1,234: a fraction in one country, a thousand in another.
EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# Made once: on a table of thousands of columns, making them each time would show.
_EMPTY, _NO_TEXT = pa.scalar(""), pa.scalar(None, pa.string())
_UNIT = re.compile("[$€£¥%]")


def parse_plain(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Cells written as programs write numbers, or None if any is not. This is the fast way."""
    has_point = any("." in (text or "") for text in cells[:5].to_pylist()) or (
        pc.any(pc.match_substring(cells[:1000], ".")).as_py()
    )
    cells = pc.if_else(pc.equal(cells, _EMPTY), _NO_TEXT, cells)
    if cells.null_count == len(cells):
        return None
    dtype = pa.float64() if has_point else pa.int64()
    try:
        if len(cells) > 1000:
            cells[:20].cast(dtype)  # failing is slow, so fail on a few
        numbers = cells.cast(dtype)
    except pa.ArrowInvalid:
        return None
    # 007 and 0x1F are codes.
    return numbers if has_point or numbers.cast(pa.string()).equals(cells) else None


def parse_numbers(texts: pa.Array, decimal: str) -> pa.Array:
    """The value of each text under this decimal mark, or null where it is no number."""
    texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-")
    percent = None
    if unit := _UNIT.search("".join(texts[:1000].drop_null().to_pylist())):
        # Only one unit is dropped, so that dollars are never mixed with euros.
        percent = pc.ends_with(texts, "%") if unit[0] == "%" else None
        texts = pc.replace_substring_regex(texts, f" ?[{unit[0]}] ?", "", max_replacements=1)
    texts = pc.replace_substring_regex(texts, r"^\((.+)\)$|^(.+)-$", r"-\1\2")  # as in accounts

    group = "[, '’]" if decimal == "." else "[. '’]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    number = rf"^[-+]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf|infinity)$"
    texts = pc.if_else(pc.match_substring_regex(texts, number, ignore_case=True), texts, None)
    texts = pc.replace_substring(pc.replace_substring_regex(texts, rf"^\+|{group}", ""), ",", ".")
    if percent is not None:
        values = pc.cast(texts, pa.float64())
        return pc.if_else(percent, pc.divide(values, 100), values)
    whole_numbers = pc.all(pc.match_substring_regex(texts, r"^-?\d+$")).as_py()
    try:
        return pc.cast(texts, pa.int64() if whole_numbers else pa.float64())
    except pa.ArrowInvalid:  # past 64 bits
        return pc.cast(texts, pa.float64())


def are_codes(texts: pa.Array) -> bool:
    """Whether these are digits that a number would not keep: 007, or twenty in a row."""
    has_code = pc.any(pc.match_substring_regex(texts, r"^(0\d+|\d{20,})$")).as_py()
    return bool(has_code and not pc.any(pc.match_substring_regex(texts, r"\d[.,]\d")).as_py())
