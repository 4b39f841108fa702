"""Deciding whether a column holds numbers, dates, booleans or labels."""

import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import figures
from .figures import matches, missing_marks
from .options import Kind, Options, TableError, fold

_FALSE_TRUE = ["false", "true", "0", "1", "no", "yes", "n", "y", "f", "t"]
_NOUNS = {"number": "a number", "date": "a date", "boolean": "true or false"}
_NO_WORD = re.compile(r"(?i)[\W\de]*(\d|inf)[\W\de]*")
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")  # a fraction here, a thousand there
_ALL_DIFFERENT = 20_000  # with no repeat in so many rows, looking for more is a waste
_MOST_RESPELT = 200  # beyond this, labels that differ in case are more likely codes than slips


class Wanted(NamedTuple):
    """A column to read. Without a kind, it is taken for what it looks like."""

    name: str
    kind: Kind | None = None
    labels: Collection[str] | None = None  # those known already, as to a fitted model


class AmbiguousError(TableError):
    """A column can be read in two ways. Another column of the table may yet settle which."""


class _Column:
    """The distinct texts of a column without their padding, so that each is parsed once."""

    def __init__(self, wanted: Wanted, cells: Any, lines: Any, stored: Any, marks: set[str]):
        self.name, self.kind, self.labels = wanted
        self._cells, self._lines = cells, lines
        if len(cells[:_ALL_DIFFERENT].unique()) == _ALL_DIFFERENT:
            self._written, self._codes = cells.fill_null("").combine_chunks(), np.arange(len(cells))
        else:
            encoded = cells.fill_null("").dictionary_encode().combine_chunks()
            self._written, self._codes = encoded.dictionary, encoded.indices.to_numpy()
        self.stored = pa.nulls(len(self._written), pa.float64())
        if stored is not None:  # the number 1.234 and the text 1.234 may differ
            keys = 2 * self._codes + np.asarray(stored.is_valid())
            _, first, self._codes = np.unique(keys, return_index=True, return_inverse=True)
            self._written, self.stored = cells.take(first).combine_chunks(), stored.take(first)
        self.counts = np.bincount(self._codes)
        self.texts = pc.utf8_trim_whitespace(self._written)
        self.is_ascii = not pc.string_is_ascii(self.texts).false_count
        if not self.is_ascii:
            self.texts = pc.replace_substring(self.texts, "\xa0", " ")
        self.filled = _without(self.texts, marks)  # null where a number or a date would be missing
        self.sample = figures.sample(self.filled)

    def rows(self, chosen: pa.Array) -> int:
        """How many rows hold one of the chosen texts."""
        return int(self.counts[np.asarray(chosen)].sum())

    def locate(self, chosen: Any) -> str:
        """Where the first of the chosen texts stands, and what it is, to begin a message."""
        row = np.argmax(np.asarray(chosen.fill_null(False))[self._codes])
        text = self.texts[self._codes[row]].as_py()
        return f"line {self._lines[row]}, column {self.name!r}: {text[:60]!r}"

    def spread(self, values: pa.Array) -> pa.ChunkedArray:
        """One value for each row, from one for each distinct text."""
        unchanged = values.equals(self._written)
        return self._cells if unchanged else pa.chunked_array([values.take(self._codes)])


class Converter:
    """Converts the columns of one table, and learns its decimal mark and date order on the way."""

    def __init__(self, options: Options, separator: str | None, notes: list[str]) -> None:
        self._options, self._separator, self._notes = options, separator, notes
        self._marks = missing_marks(options, among_figures=True)
        self._settled: dict[tuple[str, str], str] = {}  # by column, so that later blocks agree
        given = {"decimal": options.decimal, "date_order": options.date_order}
        self.conventions = {option: value for option, value in given.items() if value}
        self.assuming = False  # whether every column has had its chance to show the conventions
        self.marks_seen: Counter[str] = Counter()

    def convert(self, wanted: Wanted, cells: Any, lines: Any, stored: Any = None) -> Any:
        """The values of a column of text. A workbook may have `stored` some of them as numbers."""
        if stored is None and (values := self._plain(cells, wanted.kind)) is not None:
            return values
        column = _Column(wanted, cells, lines, stored, self._marks)
        if column.kind is None and not column.sample:
            return pa.chunked_array([pa.nulls(len(cells))])
        parsers = {"boolean": self._booleans, "number": self._numbers, "date": self._dates}
        for kind, parse in parsers.items():
            values = parse(column) if column.kind in (None, kind) else None
            if values is not None and self._holds(kind, column, values):
                break
        else:
            values = self._labels(column)
        marked = values.is_null()
        self._count_marks(column.texts.filter(marked), column.counts[np.asarray(marked)])
        return column.spread(values)

    def _count_marks(self, marks: pa.Array, counts: Any) -> None:
        for mark, count in zip(marks.to_pylist(), counts.tolist(), strict=True):
            self.marks_seen[mark] += count if mark else 0

    def _plain(self, cells: Any, kind: Kind | None) -> Any:
        """Numbers or dates as programs write them, cast by Arrow; None if any cell is not."""
        sample = figures.sample(cells)
        filled = [text for text in sample if text not in self._marks]
        fractions = [text for text in filled if "." in text]
        shows_point = not all(map(_EITHER_MARK.fullmatch, fractions))
        if kind in (None, "date") and filled and re.match(figures.ISO_DATE, filled[0]):
            dtype = pa.timestamp("us")
        elif kind in (None, "number") and re.fullmatch(r"[-+.\deE]+", "".join(filled)):
            dtype = pa.float64() if fractions else pa.int64()
        else:
            return None
        if dtype == pa.float64() and self.conventions.get("decimal") != ".":
            if "decimal" in self.conventions or not (shows_point or self._separator == ","):
                return None
            if not (shows_point or self.assuming):
                raise AmbiguousError  # 1.234 is a fraction, unless other columns have commas
        for marks in self._marks.intersection(sample), self._marks:  # the first are mostly enough
            marked = reduce(pc.or_kleene, (pc.equal(cells, m) for m in marks), cells.is_null())
            values = figures.cast_plain(pc.if_else(marked, None, cells) if marks else cells, dtype)
            if values is not None:
                self._count_marks(*cells.filter(marked).value_counts().flatten())
                if dtype == pa.float64() and shows_point:
                    self.conventions["decimal"] = "."
                return values
        return None

    def _booleans(self, column: _Column) -> pa.Array | None:
        if column.kind is None and len(column.sample) > 20:
            return None
        # Yes and 1 are a label and a number, except where a boolean is expected.
        words = pa.array(_FALSE_TRUE if column.kind else _FALSE_TRUE[:2])
        return pc.equal(pc.bit_wise_and(pc.index_in(pc.ascii_lower(column.filled), words), 1), 1)

    def _numbers(self, column: _Column) -> pa.Array | None:
        known = set(map(figures.known_unit, column.sample)) - {None}
        if not (column.kind or known or any(map(_NO_WORD.fullmatch, column.sample))):
            return None
        stored = pc.if_else(column.filled.is_valid(), column.stored, None)
        texts = pc.if_else(stored.is_null(), column.filled, None)
        if column.kind is None and figures.are_codes(texts):
            return None
        if known:
            amounts, units = zip(
                *(figures.split_unit(t or "") for t in texts.tolist()), strict=True
            )
            texts = pc.if_else([unit in known for unit in units], amounts, texts)
        texts, marks = figures.plain_signs(texts), self._options.decimal or ".,"
        readings = {mark: figures.parse_numbers(texts, mark, "%" in known) for mark in marks}
        values = self._choose("decimal", readings, self._likely_decimal(texts), column, texts)
        if stored.null_count < len(stored):
            with suppress(pa.ArrowInvalid):  # a workbook stores whole numbers as floats too
                stored = stored.cast(values.type)
            values = pc.coalesce(stored, values)
        if known and 2 * column.rows(values.is_valid()) > column.rows(column.filled.is_valid()):
            self._check_units(column, [unit if unit in known else "" for unit in units], values)
        return values

    def _check_units(self, column: _Column, units: list[str], values: pa.Array) -> None:
        """Refuse dollars beside euros, and 15 beside 12%. A bare 0 is the same in any unit."""
        usual = self._settled.setdefault((column.name, "unit"), next(filter(None, units)))
        amounts = zip(units, values.to_pylist(), strict=True)
        odd = [unit != usual if unit else usual == "%" and bool(value) for unit, value in amounts]
        if any(odd):
            raise TableError(
                f"{column.locate(pa.array(odd))} is not in {usual}, as other cells are. Give them"
                f" all one unit, or read the column as labels with {self._as_text(column)}."
            )

    def _likely_decimal(self, texts: pa.Array) -> str | None:
        """The mark by which to read 1.234 or 1,234, where their own column does not show it."""
        shown, precedent = self.conventions.get("decimal"), self._options.precedent.get("decimal")
        has_comma = matches(texts, ",").true_count
        if not has_comma and self._separator == shown == ",":
            return precedent  # between commas, "1,2" may as well be a list, and shows little
        if shown or not self.assuming:
            return shown
        if not has_comma and self._separator == ",":
            return "."
        return precedent or (None if has_comma or self._separator == ";" else ".")

    def _dates(self, column: _Column) -> pa.Array | None:
        if column.kind is None and not figures.look_like_dates(column.sample):
            return None
        readings = figures.parse_dates(column.filled, self._options.date_order)
        default = self._options.precedent.get("date_order") if self.assuming else None
        if "ymd" not in readings:  # else a column of 31/01/2024 would decide about 24-01-31
            dotted = all(re.match(r"\d\d?\.", text) for text in column.sample)
            default = self.conventions.get("date_order", "dmy" if dotted else default)
        return self._choose("date_order", readings, default, column, column.filled)

    def _choose(
        self, option: str, readings: dict[str, Any], default: Any, column: _Column, texts: Any
    ) -> pa.Array:
        """The reading that takes the most cells. Where two tie and differ, `default` decides."""
        if (settled := self._settled.get((column.name, option))) in readings:
            return readings[settled]
        read = {name: column.rows(values.is_valid()) for name, values in readings.items()}
        best, *tied = (name for name in readings if read[name] == max(read.values()))
        differing = ((name, pc.not_equal(readings[name], readings[best])) for name in tied)
        rival, differ = next((pair for pair in differing if pair[1].true_count), (None, None))
        if 2 * read[best] < column.rows(texts.is_valid()) or (tied and not rival):
            return readings[best]  # the column says nothing about the convention
        if rival and default not in (best, *tied):
            one, other = (f"{readings[name].filter(differ)[0]}" for name in (best, rival))
            ways = " or ".join(self._options.spell(option, name) for name in (best, *tied))
            message = f"{column.locate(differ)} could be {one} or {other}. Say which with {ways}."
            raise AmbiguousError(message.replace(" 00:00:00", ""))
        self._settled[column.name, option] = chosen = default if rival else best
        if not rival or chosen == ",":  # a guess binds no other column; a comma is never a guess
            self.conventions.setdefault(option, chosen)
        return readings[chosen]

    def _holds(self, kind: str, column: _Column, values: pa.Array) -> bool:
        """Whether the column is of this kind. If it is but for stray cells, name the first."""
        stray = pc.and_(column.filled.is_valid(), values.is_null())
        strays, read = column.rows(stray), column.rows(values.is_valid())
        n_values = len(values) - values.null_count
        # Measurements that are mostly below a limit, as in <0.5, still have the most values.
        mostly = kind != "boolean" and (strays <= read or n_values > max(stray.true_count, 20))
        if not strays or not (column.kind or mostly):
            return not strays
        cause = f"{column.locate(stray)} is not {_NOUNS[kind]}"
        cause += f", one of {strays:,} such cells" if strays > 1 else ""
        # One or two words among many different figures are no set of labels, however frequent.
        few_words = stray.true_count <= 2 and n_values > 20
        if column.kind or few_words or 10 * strays <= read or (strays <= 2 and strays < read):
            as_missing = self._options.spell("missing", [column.texts.filter(stray)[0].as_py()])
            otherwise = f", or read the column as labels with {self._as_text(column)}"
            remedy = f"Correct it, or treat it as missing with {as_missing}"
            raise TableError(f"{cause}. {remedy}{'' if column.kind else otherwise}.")
        warnings.warn(f"{cause}, so the whole column is read as labels.", stacklevel=2)
        return False

    def _as_text(self, column: _Column) -> str:
        return self._options.spell("types", {column.name: "text"})

    def _labels(self, column: _Column) -> pa.Array:
        marks = missing_marks(self._options, among_figures=False)
        if column.labels is not None:
            marks = marks.difference(column.labels)
        elif len(column.sample) > 2 and all(re.fullmatch("[A-Z]{2}", t) for t in column.sample):
            marks.discard("NA")  # Namibia, or North America
        if column.kind is None and figures.are_measurements(column.sample):
            cell = column.locate(column.filled.is_valid())
            warnings.warn(f"{cell} has a unit, so the column is read as labels.", stacklevel=2)
        texts = column.texts
        if column.filled.null_count:
            texts = _without(texts, marks.union(self._options.missing))
        if not column.is_ascii:
            # Not Arrow's utf8_normalize, which up to version 25 only takes accents apart.
            texts = pa.array(t and unicodedata.normalize("NFC", t) for t in texts.to_pylist())
        if not (respelt := _respellings(column, texts)):
            return texts
        listed = ", ".join(f"{old!r} as {new!r}" for old, new in list(respelt.items())[:5])
        apart = f" Keep them apart with {self._as_text(column)}."
        self._notes.append(f"In {column.name!r}, read {listed}.{'' if column.kind else apart}")
        return pa.array([respelt.get(text, text) for text in texts.to_pylist()], pa.string())


def _respellings(column: _Column, texts: pa.Array) -> dict[str, str]:
    """For each label typed in another way, the known label, or else its commonest spelling."""
    if column.labels is None and (column.kind or len(texts) > 10 * _MOST_RESPELT):
        return {}
    counts, spellings = Counter[str](), defaultdict(list)
    for label, count in zip(texts.to_pylist(), column.counts.tolist(), strict=True):
        if label and label not in (column.labels or ()):
            counts[label] += count
    if column.labels is not None:
        for label in column.labels if counts else ():
            spellings[fold(label)].append(label)
        return {old: new[0] for old in counts if len(new := spellings[fold(old)]) == 1}
    for label, _ in counts.most_common() if len(counts) <= _MOST_RESPELT else ():
        # Case may carry meaning in short codes (Aa, AA), and where it is irregular (hid, hId).
        regular = label in (label.lower(), label.upper(), label.title(), label.capitalize())
        if regular and (len(fold(label)) > 2 or fold(label) == "no"):
            spellings[fold(label)].append(label)
    return {old: usual for usual, *others in spellings.values() for old in others}


def _without(texts: pa.Array, marks: Collection[str]) -> pa.Array:
    marked = pc.is_in(texts, pa.array(marks, pa.string()))
    return pc.if_else(marked, None, texts) if marked.true_count else texts
