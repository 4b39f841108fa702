"""Deciding whether a column of text holds numbers, dates, booleans or labels."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from . import missing
from .column import Column, Distinct
from .dates import look_like_dates, parse_dates
from .labels import known_spellings, usual_spellings
from .numbers import EITHER_MARK, are_codes, parse_numbers, parse_plain
from .options import Kind, Options, TableError

_NO_NUMBER = pa.scalar(None, pa.float64())
_FALSE_TRUE = ["false", "true", "0", "1", "no", "yes", "n", "y", "f", "t"]
_NOUNS = {"number": "a number", "date": "a date", "boolean": "true or false"}


class AmbiguousError(TableError):
    """A column can be read in two ways. Another column of the table may yet settle which."""


class Converter:
    """Converts the columns of one table, and learns its decimal mark and date order on the way.

    `separator` is the one between the cells, or None where the source is not a text file.
    """

    def __init__(self, options: Options, separator: str | None, notes: list[str]) -> None:
        self._options, self._separator, self._notes = options, separator, notes
        self.decimal, self.date_order = options.decimal, options.date_order
        self._assuming = False
        self._settled: dict[tuple[str, str], str] = {}
        self.marks_seen: Counter[str] = Counter()
        self.suspected_marks: dict[int, list[str]] = {}

    def convert(self, column: Column) -> pa.ChunkedArray:
        """The values of a column. One that is wholly missing, and of no given kind, is null."""
        if column.kind in (None, "number") and (numbers := self._plain(column)) is not None:
            return self._without_numeric_marks(numbers, column)

        distinct = Distinct(column)
        marks = missing.marks(self._options, among_figures=True)
        texts = _without(distinct.texts, marks)
        if column.kind is None and texts.null_count == len(texts):
            return pa.chunked_array([pa.nulls(len(column.cells))])
        parsers = {"boolean": self._booleans, "number": self._numbers, "date": self._dates}
        for kind, parse in parsers.items():
            values = parse(distinct, texts) if column.kind in (None, kind) else None
            if values is not None and self._holds(kind, distinct, texts, values):
                self._count_marks(distinct, texts)
                return self._without_numeric_marks(distinct.spread(values), column)
        return distinct.spread(self._labels(distinct))

    def start_assuming(self) -> None:
        """From now on, take the conventions that this table has not shown from an earlier one."""
        self._assuming = True
        self.date_order = self.date_order or self._options.precedent.get("date_order")

    def _plain(self, column: Column) -> pa.ChunkedArray | None:
        """The numbers, if they leave no doubt and need no tidying."""
        numbers = parse_plain(column.cells)
        if numbers is None or not pa.types.is_floating(numbers.type):
            return numbers
        if self._options.decimal == ",":
            return None
        if self.decimal != ".":
            first = column.cells[:100].drop_null().to_pylist()
            if not any("." in text and not EITHER_MARK.fullmatch(text) for text in first):
                return None
            self.decimal = self.decimal or "."
        return pc.if_else(pc.is_nan(numbers), _NO_NUMBER, numbers)

    def _booleans(self, distinct: Distinct, texts: pa.Array) -> pa.Array:
        # Yes and 1 are a label and a number, except where a boolean is expected.
        words = _FALSE_TRUE if distinct.column.kind else _FALSE_TRUE[:2]
        return pc.equal(pc.bit_wise_and(pc.index_in(pc.utf8_lower(texts), pa.array(words)), 1), 1)

    def _numbers(self, distinct: Distinct, texts: pa.Array) -> pa.Array | None:
        if distinct.column.kind is None and are_codes(texts):
            return None
        if self._options.decimal:
            return parse_numbers(texts, self._options.decimal)
        readings = {mark: parse_numbers(texts, mark) for mark in ".,"}
        default = self._likely_decimal(texts)
        mark, proven = self._choose(readings, default, distinct, texts, "decimal")
        if proven or (mark == default == "," and not readings["."].equals(readings[","])):
            self.decimal = self.decimal or mark
        return readings[mark]

    def _likely_decimal(self, texts: pa.Array) -> str | None:
        """The mark by which to read 1.234 or 1,234, where their own column does not show it."""
        has_comma = pc.any(pc.match_substring(texts, ",")).as_py()
        if not has_comma and self._separator is None:  # a stored number
            return "."
        if not has_comma and self._separator == self.decimal == ",":
            # Between commas, "1,2" may as well be a list, and says little about 1.234.
            return self._options.precedent.get("decimal")
        if self.decimal or not self._assuming:
            return self.decimal
        if not has_comma and self._separator == ",":
            return "."
        usual = None if has_comma or self._separator == ";" else "."
        return self._options.precedent.get("decimal", usual)

    def _dates(self, distinct: Distinct, texts: pa.Array) -> pa.Array | None:
        if distinct.column.kind is None and not look_like_dates(texts):
            return None
        if self._options.date_order:
            return parse_dates(texts, self._options.date_order)
        readings = {order: parse_dates(texts, order) for order in ("dmy", "mdy")}
        dotted = pc.all(pc.match_substring_regex(texts, r"^\d\d?\.")).as_py()
        default = self.date_order or ("dmy" if dotted else None)
        order, proven = self._choose(readings, default, distinct, texts, "date_order")
        self.date_order = self.date_order or (order if proven else None)
        return readings[order]

    def _choose(
        self,
        readings: dict[str, pa.Array],
        default: str | None,
        distinct: Distinct,
        texts: pa.Array,
        option: str,
    ) -> tuple[str, bool]:
        """The one of two conventions that reads more cells, and whether this column proves it."""
        (first, one), (second, other) = readings.items()
        if settled := self._settled.get((distinct.column.name, option)):  # by an earlier block
            return settled, False
        read = distinct.rows(one.is_valid()), distinct.rows(other.is_valid())
        if 2 * max(read) < distinct.rows(texts.is_valid()):
            return first, False
        if read[0] != read[1]:
            proven = first if read[0] > read[1] else second
            return self._settled.setdefault((distinct.column.name, option), proven), True
        differ = pc.fill_null(pc.not_equal(one, other), False) if not one.equals(other) else None
        if differ is None or not differ.true_count:
            return first, False
        if default:  # later blocks must agree
            return self._settled.setdefault((distinct.column.name, option), default), False
        spell = self._options.spell
        raise AmbiguousError(
            f"{distinct.locate(differ)} could be {one.filter(differ)[0]} or"
            f" {other.filter(differ)[0]}. Say which with {spell(option, first)} or"
            f" {spell(option, second)}.".replace(" 00:00:00", "")
        )

    def _holds(self, kind: str, distinct: Distinct, texts: pa.Array, values: pa.Array) -> bool:
        """Whether the column is of this kind. If it is but for stray cells, name the first."""
        stray = pc.and_(texts.is_valid(), values.is_null())
        if not stray.true_count:
            return True
        strays, read = distinct.rows(stray), distinct.rows(values.is_valid())
        # One or two words among many different figures are no set of labels, however frequent.
        few_words = stray.true_count <= 2 and len(values) - values.null_count > 20
        required = distinct.column.kind is not None
        # Measurements that are mostly below a limit, as in <0.5, still have the most values.
        mostly = strays <= read or len(values) - values.null_count > max(stray.true_count, 20)
        if not required and (kind == "boolean" or not mostly):
            return False

        name, spell = distinct.column.name, self._options.spell
        cause = f"{distinct.locate(stray)} is not {_NOUNS[kind]}"
        cause += f", one of {strays:,} such cells" if strays > 1 else ""
        if required or few_words or 10 * strays <= read or (strays <= 2 and strays < read):
            as_missing = spell("missing", [texts.filter(stray)[0].as_py()])
            as_text = f", or read the column as labels with {spell('types', {name: 'text'})}"
            raise TableError(
                f"{cause}. Correct it, or treat it as missing with {as_missing}"
                f"{'' if required else as_text}."
            )
        warnings.warn(f"{cause}, so the whole column is read as labels.", stacklevel=2)
        return False

    def _labels(self, distinct: Distinct) -> pa.Array:
        column = distinct.column
        marks = missing.marks(self._options, among_figures=False)
        if column.labels is not None:
            marks = marks.difference(column.labels).union(self._options.missing)
        elif "NA" not in self._options.missing and _are_letter_pairs(
            _without(distinct.texts, marks)
        ):
            marks.discard("NA")  # Namibia, or North America
        texts = _without(distinct.texts, marks)
        self._count_marks(distinct, texts)

        counts: Counter[str] = Counter()
        # Not Arrow's utf8_normalize, which up to version 25 only takes accents apart.
        labels = [text and unicodedata.normalize("NFC", text) for text in texts.to_pylist()]
        for label, count in zip(labels, distinct.counts.tolist(), strict=True):
            if label is not None:
                counts[label] += count
        if column.labels is not None:
            respelt = known_spellings(counts, column.labels)
        else:
            respelt = usual_spellings(counts) if column.kind is None else {}
        if not respelt:
            return pa.array(labels, pa.string())
        pairs = ", ".join(f"{old!r} as {new!r}" for old, new in list(respelt.items())[:5])
        apart = self._options.spell("types", {column.name: "text"})
        remedy = f" Keep them apart with {apart}." if column.kind is None else ""
        self._notes.append(f"In {column.name!r}, read {pairs}.{remedy}")
        return pa.array([respelt.get(label, label) for label in labels], pa.string())

    def _count_marks(self, distinct: Distinct, texts: pa.Array) -> None:
        marked = texts.is_null()
        counts = distinct.counts[marked.to_numpy(zero_copy_only=False)].tolist()
        for mark, count in zip(distinct.texts.filter(marked).to_pylist(), counts, strict=True):
            if mark:
                self.marks_seen[mark] += count

    def _without_numeric_marks(self, values: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
        if kind_of(values.type) != "number":
            return values
        for mark in missing.numeric_marks(self._options):
            marked = pc.equal(values.cast(pa.float64(), safe=False), mark)
            self.marks_seen += Counter({f"{mark:g}": pc.sum(marked).as_py() or 0})
            values = pc.if_else(marked, None, values)
        suspect = missing.suspected_mark(values) if column.kind is None else None
        if suspect and str(suspect) not in self._options.not_missing:
            self.suspected_marks.setdefault(suspect, []).append(column.name)
        return values


def kind_of(dtype: pa.DataType) -> Kind:
    """The kind of values that an Arrow type holds."""
    if pa.types.is_integer(dtype) or pa.types.is_floating(dtype):
        return "number"
    if pa.types.is_boolean(dtype):
        return "boolean"
    return "date" if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype) else "text"


def _without(texts: pa.Array, marks: Collection[str]) -> pa.Array:
    return pc.if_else(pc.is_in(texts, pa.array(marks, pa.string())), None, texts)


def _are_letter_pairs(texts: pa.Array) -> bool:
    pairs = pc.match_substring_regex(texts, "^[A-Z]{2}$")
    return bool(pairs.true_count > 2 and not pairs.false_count)
