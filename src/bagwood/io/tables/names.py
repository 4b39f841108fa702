"""Names of columns and tables: tidying them, and finding the one that a user means."""

import difflib
import unicodedata
from collections.abc import Collection, Iterable

from .options import TableError


def tidy(text: str) -> str:
    """Text without padding, and with one spelling for accents and spaces."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "").strip()


def fold(text: str) -> str:
    """What is left of a name or label when letter case and a final full stop do not count."""
    return unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")


def _run_together(name: str) -> str:
    """One spelling for HarvestTime, harvest_time and Harvest time."""
    return fold(name).replace(" ", "").replace("_", "")


def find_name(wanted: str, names: Collection[str], noun: str = "column") -> str:
    """`wanted` as it is spelt in `names`, or an error that suggests the nearest."""
    if wanted in names:
        return wanted
    alike = [name for name in names if _run_together(name) == _run_together(wanted)]
    if len(alike) == 1:
        return alike[0]
    folded = {fold(name): name for name in names}
    if nearest := difflib.get_close_matches(fold(wanted), folded, n=1):
        raise TableError(f"there is no {noun} {wanted!r}. Did you mean {folded[nearest[0]]!r}?")
    listed = ", ".join(map(repr, list(names)[:20])) + (", ..." if len(names) > 20 else "")
    raise TableError(f"there is no {noun} {wanted!r}. The {noun}s are {listed}.")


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
