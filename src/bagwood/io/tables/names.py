"""Names of columns and tables: tidying them, and finding the one that a user means."""

import difflib
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from .options import TableError


def tidy(text: str) -> str:
    """Text without padding, and with one spelling for accents and spaces."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "").strip()


def fold(text: str) -> str:
    """What is left of a name or label when letter case and a final full stop do not count."""
    return unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")


@lru_cache(maxsize=100_000)  # each name of a wide table may be compared with every other
def _run_together(name: str) -> str:
    """One spelling for HarvestTime, harvest_time and Harvest time."""
    return fold(name).replace(" ", "").replace("_", "")


def find_name(wanted: str, names: Collection[str], noun: str = "column") -> str:
    """`wanted` as it is spelt in `names`, or an error that suggests the nearest."""
    if wanted in names:
        return wanted
    if len(alike := names_like(wanted, names)) == 1:
        return alike[0]
    listed = ", ".join(map(repr, list(names)[:20])) + (", ..." if len(names) > 20 else "")
    advice = suggestion(wanted, names) or f" The {noun}s are {listed}."
    raise TableError(f"there is no {noun} {wanted!r}.{advice}")


def names_like(wanted: str, names: Iterable[str]) -> list[str]:
    """The names that differ from `wanted` only in letter case, spaces and underscores."""
    plain = _run_together(wanted)
    return [name for name in names if _run_together(name) == plain]


def suggestion(wanted: str, names: Iterable[str]) -> str:
    """A sentence that offers the nearest name, if one is near."""
    folded = {fold(name): name for name in names}
    nearest = difflib.get_close_matches(fold(wanted), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with repeats numbered: a, a_2, a_3."""
    names = list(names)
    taken, result = set(names), dict[str, None]()
    for name in names:
        unique, count = name, 1
        while unique in result or (count > 1 and unique in taken):
            count += 1
            unique = f"{name}_{count}"
        result[unique] = None
    return list(result)
