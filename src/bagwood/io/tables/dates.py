"""Dates as people write them."""

from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

_ISO = r"^\d{4}-\d\d-\d\d"
_PARTS = r"^(\d{1,4}|\pL{3,9})[-./ ](\d{1,2}|\pL{3,9}),?[-./ ](\d{1,4})\b,?"
_DAYS = {
    "dmy": ["%d/%m/%Y", "%d/%m/%y"],
    "mdy": ["%m/%d/%Y", "%m/%d/%y"],
    "any": ["%Y/%m/%d", "%d/%b/%Y", "%d/%b/%y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y"],
}
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def look_like_dates(texts: pa.Array) -> bool:
    """Whether most texts have the shape of a date. 1.2.10 is more likely a version."""
    shaped = pc.match_substring_regex(texts, f"{_ISO}|{_PARTS}")
    version = pc.match_substring_regex(texts, r"^(\d\.\d+|\d+\.\d)\.\d\d?$")
    return bool((pc.mean(pc.and_not(shaped, version)).as_py() or 0) >= 0.5)


def parse_dates(texts: pa.Array, order: str) -> pa.Array:
    """The moment of each text, or null where it is no date. Times with a zone become UTC."""
    import pandas as pd

    iso = pc.if_else(pc.match_substring_regex(texts, _ISO), texts, None).to_pandas()
    moments = pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True)
    moments = moments.dt.tz_localize(None).dt.as_unit("us").copy()
    left = pc.replace_substring_regex(texts, _PARTS, r"\1/\2/\3").to_pandas()
    left = left[moments.isna()].dropna()
    for time, day in product(_TIMES, _DAYS[order] + _DAYS["any"]):
        if left.empty:
            break
        probe = left.iloc[:: len(left) // 50 + 1]
        if pd.to_datetime(probe, format=day + time, errors="coerce").notna().any():
            found = pd.to_datetime(left, format=day + time, errors="coerce").dropna()
            if day.endswith("%y"):  # as spreadsheets read it, 55 is 1955
                found = found.where(found.dt.year < 2050, found - pd.DateOffset(years=100))
            moments[found.index] = found.dt.as_unit("us")
            left = left.drop(found.index)
    return pa.array(moments)
