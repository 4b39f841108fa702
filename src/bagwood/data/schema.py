"""What a model remembers of its inputs, and how it encodes any later table the same way."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import narwhals.dependencies as libraries
import numpy as np
from numpy.typing import NDArray

from .._messages import PythonOnly, message
from .categories import Category, Unseen, encode_training
from .columns import Kind, LabelColumn
from .dicts import cells_of, holds_dicts, parse_plain
from .doubts import warn
from .kinds import PLURALS, as_fitted_kind, encode_numbers, numbers_or_labels
from .levels import Level, as_level, sort_levels
from .matrices import FLOATS, as_floats, stack_columns
from .names import check_distinct, column_name, locate_columns, pick_columns, warn_of_lost_names
from .reading import read_column, read_labels
from .rescaling import Rescaling
from .tables import Table, from_array, from_small_pandas, from_small_polars, read_any

_FEW_CELLS = 512  # Up to here, a frame is read fastest as one array of objects.


@dataclass(frozen=True, eq=False)
class Schema:
    """The names and kinds of a table's columns, and the levels of its categories.

    `encode` gives what trees take: a contiguous float32 or float64 matrix with NaN for missing
    values. A category becomes the position of its level, or NaN for an unseen one. Booleans become
    0 and 1; dates, seconds since 1970 in UTC (as which dates without a zone are taken). A large
    sparse table becomes a ``csr_array``, so count rows by ``shape``.

    Attributes
    ----------
    names : tuple of str, or None
        None if the table had no names; columns are then matched by position.
    kinds : tuple of {"number", "boolean", "category", "datetime", "duration"}
    levels : mapping from column position to tuple
        Each category's levels, in the order of `sort_levels` unless it is `ordered`.
    rescalings : mapping from column position to Rescaling
        For the rare columns whose values float64 would merge. The name is the stored field's.
    ordered : frozenset of column positions
        The categories whose levels have an order of their own, which splits keep to.
    level_counts : mapping from column position to tuple of int
        The training rows of each level, which tell how many unseen levels to expect. Models of
        format version 1 have none.
    shown_names : tuple of str, or None
        What to call columns that have no `names`, such as a pipeline's outputs. It is not stored.

    Examples
    --------
    >>> schema = Schema.learn([[1.5, "oak"], [2.0, "ash"]])
    >>> schema.kinds, schema.levels
    (('number', 'category'), {1: ('ash', 'oak')})
    >>> schema.encode([[None, "oak"], [3, "elm"]]).tolist()
    [[nan, 1.0], [3.0, nan]]
    """

    names: tuple[str, ...] | None
    kinds: tuple[Kind, ...]
    levels: Mapping[int, tuple[Level, ...]] = field(default_factory=dict)
    rescalings: Mapping[int, Rescaling] = field(default_factory=dict)
    ordered: frozenset[int] = frozenset()
    level_counts: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    shown_names: tuple[str, ...] | None = None

    @classmethod
    def learn(cls, X: Any, categorical_features: Any = "auto") -> Schema:
        """The schema of X. Text and category columns are always categories; more may be named."""
        return cls.learn_and_encode(X, categorical_features)[0]

    @classmethod
    def learn_and_encode(cls, X: Any, categorical_features: Any = "auto") -> tuple[Schema, Any]:
        """The schema of X, and X encoded by it, reading each column only once."""
        table = read_any(X)
        _check_trainable(table)
        chosen = pick_columns(categorical_features, table)
        if table.block is not None and not chosen:
            kind: Kind = "boolean" if table.block.dtype == bool else "number"
            return cls(table.names, (kind,) * table.shape[1]), as_floats(table.block)
        kinds: list[Kind] = []
        levels: dict[int, tuple[Level, ...]] = {}
        rescalings: dict[int, Rescaling] = {}
        ordered: set[int] = set()
        counts: dict[int, tuple[int, ...]] = {}

        def learn_column(j: int) -> NDArray[Any]:
            column = numbers_or_labels(read_column(table.column(j)), j in chosen)
            if isinstance(column, LabelColumn):
                kinds.append("category")
                if column.order and j not in chosen:
                    ordered.add(j)
                    levels[j] = tuple(dict.fromkeys(map(as_level, column.order)))
                else:
                    levels[j] = sort_levels(column.values)
                codes, counts[j] = encode_training(column, levels[j])
                return codes
            kinds.append(column.kind)
            if rescaling := Rescaling.learn(column):
                rescalings[j] = rescaling
            return encode_numbers(column, rescaling)

        matrix = stack_columns(learn_column, table.shape, table.names, table.is_sparse)
        return cls(
            table.names, tuple(kinds), levels, rescalings, frozenset(ordered), counts
        ), matrix

    @classmethod
    def merge(cls, parts: Sequence[Schema], filled: Sequence[NDArray[np.bool_]]) -> Schema:
        """The schema of a table, from those of its parts.

        ``filled[i][j]`` says whether part i has a value in column j. If it has none, its type
        there is only a guess, and is ignored.
        """
        first = parts[0]
        if any(part.labels != first.labels for part in parts):
            raise ValueError("The parts of X differ in their columns. Give all of them the same.")
        kinds: list[Kind] = []
        levels, rescalings, ordered, counts = {}, {}, set(), {}
        for j, has_values in enumerate(np.transpose(filled).tolist()):
            informed = list(itertools.compress(parts, has_values)) or [first]
            found = {part.kinds[j] for part in informed}
            if len(types := sorted({PLURALS.get(kind, "text") for kind in found})) > 1:
                raise ValueError(
                    f"Column {first.labels[j]!r} of X holds {types[0]} in some parts and "
                    f"{types[1]} in others. Convert it to one type."
                )
            kinds.append(found.pop() if len(found) == 1 else "number")
            orders = {part.levels[j] if j in part.ordered else () for part in informed}
            if len(orders) == 1 and (order := orders.pop()):
                ordered.add(j)
                levels[j] = order
            elif kinds[j] == "category":
                levels[j] = sort_levels(set().union(*(part.levels[j] for part in informed)))
            elif own := [part.rescalings[j] for part in informed if j in part.rescalings]:
                rescalings[j] = Rescaling.merge(own)
            if j in levels:
                total = Counter[Level]()
                for part in informed:
                    total.update(dict(zip(part.levels[j], part.level_counts[j], strict=True)))
                counts[j] = tuple(total[level] for level in levels[j])
        return cls(first.names, tuple(kinds), levels, rescalings, frozenset(ordered), counts)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The names to show: `names` or `shown_names`, or else x0, x1, ..."""
        return self.names or self.shown_names or tuple(f"x{j}" for j in range(len(self.kinds)))

    @cached_property
    def n_levels(self) -> NDArray[np.int32]:
        """The number of levels that trees may group freely; 0 for a column with an order."""
        counts = np.zeros(len(self.kinds), np.int32)
        counts[list(self.levels)] = [len(each) for each in self.levels.values()]
        counts[list(self.ordered)] = 0
        return counts

    def encode(self, X: Any) -> Any:
        """X as a matrix for the trees. Columns are matched by name, and others are ignored.

        Issues an `InputWarning` for levels that drift, and for names that only one table has.
        """
        if type(X) is np.ndarray and X.shape[1:] == self._float_row_shape and X.dtype in FLOATS:
            flags = X.flags
            if flags.forc and flags.aligned:
                if self.names:
                    warn_of_lost_names(self.names, None)
                return X
        if holds_dicts(X) or (self.names and isinstance(X, list) and not X):
            X = self.read_dicts(X)
        elif libraries.is_pandas_dataframe(X) and X.size <= _FEW_CELLS:
            X = from_small_pandas(X, bool(self._float_row_shape))
        elif libraries.is_polars_dataframe(X) and X.height * X.width <= _FEW_CELLS:
            X = from_small_polars(X, bool(self._float_row_shape))
        table = read_any(X)
        sources = self.locate(table)
        if (self.names is None) != (table.names is None):
            warn_of_lost_names(self.names, table.names)
        if table.block is not None and self._float_row_shape:
            return as_floats(table.block if sources is None else table.block[:, sources])
        matrix, unseen = self._encode_columns(table, sources)
        for j, found in unseen.items():
            if example := self._categories[j].drift(found):
                template = (
                    "Column {}{} holds levels that the model was not fitted on, such as {}. They "
                    "count as missing. Spell them as in the training table, or fit again with them."
                )
                warn(message(template, column_name(self.names, j), PythonOnly(" of X"), example))
        return matrix

    def read_dicts(self, rows: Sequence[Mapping[Any, Any]]) -> Table:
        """Rows that are dicts, as a table of these columns. A key that a row lacks is a gap."""
        cells = cells_of(rows, self.names)
        if self._float_row_shape:
            block = parse_plain(cells.ravel(), "number").reshape(cells.shape)
            return from_array(block, self.names)

        def column(j: int) -> NDArray[Any]:
            return cells[:, j] if j in self.rescalings else parse_plain(cells[:, j], self.kinds[j])

        return Table((len(rows), len(self.kinds)), self.names, column)

    def refuse_new_levels(self, X: Any) -> None:
        """Stop a warm start on levels that it could not learn, as all trees share one schema."""
        if not self.levels:
            return
        table = self.read_dicts(X) if holds_dicts(X) else read_any(X)
        for j, found in self._encode_columns(table, self.locate(table))[1].items():
            if example := self._categories[j].worth_learning(found):
                raise ValueError(
                    f"Column {column_name(self.names, j)} of X holds new levels, such "
                    f"as {example}, which a warm start cannot learn. Fit a new model (with "
                    "warm_start=False), or set them to missing."
                )

    def locate(self, table: Table) -> list[int] | None:
        """Where each of the schema's columns stands in `table`; None if they stand in order."""
        return locate_columns(self.names, len(self.kinds), table)

    def decode(self, j: int, encoded: Any) -> NDArray[Any]:
        """Encoded values or thresholds of column j in the user's terms, for display."""
        values = np.asarray(encoded, np.float64)
        kind = self.kinds[j]
        if kind == "category":
            levels = np.array([*self.levels[j], None], object)
            return np.asarray(levels[np.where(np.isnan(values), -1, values).astype(np.intp)])
        rescaling = self.rescalings.get(j)
        origin, offsets = (
            (rescaling.origin, rescaling.offsets(values)) if rescaling else (0.0, values)
        )
        if kind in ("number", "boolean"):
            return np.asarray(origin + offsets)
        unit, per_second = ("ns", 10**9) if rescaling and abs(origin) < 4e9 else ("us", 10**6)
        ticks = np.where(np.isfinite(offsets), np.round(offsets * per_second), np.nan)
        start = np.array(int(origin), "M8[s]" if kind == "datetime" else "m8[s]")
        return np.asarray(start + ticks.astype(f"m8[{unit}]"))

    def to_json(self) -> dict[str, Any]:
        """The schema as lists, numbers and text."""
        return {
            "names": None if self.names is None else list(self.names),
            "kinds": list(self.kinds),
            "levels": [[j, list(levels)] for j, levels in self.levels.items()],
            "rulers": [
                [j, r.origin, r.step, r.crowded.tolist()] for j, r in self.rescalings.items()
            ],
            "ordered": sorted(self.ordered),
            "level_counts": [[j, list(counts)] for j, counts in self.level_counts.items()],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Schema:
        """The inverse of `to_json`."""
        return cls(
            None if stored["names"] is None else tuple(stored["names"]),
            tuple(stored["kinds"]),
            {j: tuple(levels) for j, levels in stored["levels"]},
            {
                j: Rescaling(origin, step, np.array(crowded, np.float64).reshape(-1, 2))
                for j, origin, step, crowded in stored["rulers"]
            },
            frozenset(stored.get("ordered", ())),
            {j: tuple(counts) for j, counts in stored.get("level_counts", ())},
        )

    @cached_property
    def _float_row_shape(self) -> tuple[int] | None:
        """The shape of a row, if rows of floats need no encoding."""
        plain = not self.rescalings and set(self.kinds) <= {"number", "boolean"}
        return (len(self.kinds),) if plain else None

    @cached_property
    def _categories(self) -> dict[int, Category]:
        return {j: Category(each, self.level_counts.get(j)) for j, each in self.levels.items()}

    def _encode_columns(
        self, table: Table, sources: list[int] | None
    ) -> tuple[NDArray[Any], dict[int, Unseen]]:
        """The encoded table, and the unseen levels of each column that has any."""
        unseen: dict[int, Unseen] = {}

        def encode_column(j: int) -> NDArray[Any]:
            values = table.column(sources[j] if sources else j)
            if self.kinds[j] != "category":
                column = as_fitted_kind(read_column(values), self.kinds[j])
                return encode_numbers(column, self.rescalings.get(j))
            category = self._categories[j]
            codes, found = category.encode(read_labels(values, category.is_text))
            if found:
                unseen[j] = found
            return codes

        shape = table.shape[0], len(self.kinds)
        return stack_columns(encode_column, shape, self.names, table.is_sparse), unseen


def _check_trainable(table: Table) -> None:
    for count, noun in zip(table.shape, ("sample", "feature"), strict=True):
        if count == 0:
            raise ValueError(
                f"X has 0 {noun}(s) (shape={table.shape}) while a minimum of 1 is required. "
                "Check the filter or selection that made it."
            )
    check_distinct(table.names or ())
