"""Finding columns by name or by position, with errors that say which are wanting."""

from __future__ import annotations

import difflib
import numbers
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._wording import format_list
from .doubts import warn
from .levels import as_level
from .tables import Table


def locate_columns(names: tuple[str, ...] | None, width: int, table: Table) -> list[int] | None:
    """Where each of a model's columns stands in `table`; None if they stand in order."""
    given = table.names
    if (names is None) != (given is None):
        numbered = tuple(map(str, range(width)))  # pandas' own names, perhaps reordered
        if table.shape[1] == width and set(names or given or ()) == set(numbered):
            names, given = names or numbered, given or numbered
    if names is None or given is None:
        if table.shape[1] != width:
            raise ValueError(
                f"X has {table.shape[1]} features, but bagwood is expecting {width} features "
                "as input. Pass the columns that the model was fitted on."
            )
        return None
    if given == names:
        return None
    position = positions_of(given)
    if absent := [name for name in names if name not in position]:
        others = sorted(position.keys() - set(names))
        raise ValueError(
            f"X lacks {_listed(absent)}, which the model was fitted on."
            + _suggestion(absent[0], others)
        )
    wanted = set(names)
    check_distinct([name for name in given if name in wanted])
    return [position[name] for name in names]


def warn_of_lost_names(fitted: tuple[str, ...] | None, given: tuple[str, ...] | None) -> None:
    """Warn that only one of two tables has names. The first words are scikit-learn's."""
    if all(map(str.isdigit, fitted or given or ())):  # pandas' own numbers are not names.
        return
    warn(
        "X does not have valid feature names, but the model was fitted with feature names. "
        "Columns are taken by position: pass a data frame to have them matched by name."
        if fitted
        else "X has feature names, but the model was fitted without feature names. "
        "Columns are taken by position."
    )


def column_name(names: Sequence[str] | None, j: int) -> str:
    """A column as a message names it: in quotes, or by its position."""
    return repr(names[j] if names else j)


def positions_of(values: Iterable[Any]) -> dict[Any, int]:
    """Where each value stands."""
    return {value: position for position, value in enumerate(values)}


def check_distinct(names: Sequence[str]) -> None:
    """Refuse names that repeat."""
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X holds {_listed(repeated)} more than once. Rename or drop the copies.")


def pick_columns(chosen: Any, table: Table) -> set[int]:
    """The columns that `categorical_features` picks: by name, by position or by a mask."""
    return resolve_columns(chosen, table.names, table.shape[1])


def resolve_columns(chosen: Any, names: tuple[str, ...] | None, width: int) -> set[int]:
    """`pick_columns`, for a table of which only the names and the width are at hand."""
    if chosen is None or isinstance(chosen, str):  # "auto", or how scikit-learn spells it.
        return set()
    items = [as_level(item) for item in chosen]
    if items and all(isinstance(item, bool | np.bool_) for item in chosen):
        if len(items) != width:
            raise ValueError(
                f"categorical_features is a mask of {len(items)} values, but X has {width} columns."
            )
        return {j for j, item in enumerate(items) if item}
    position = positions_of(names or ())
    for item in items:
        if isinstance(item, numbers.Integral) and -width <= int(item) < width:
            position[item] = int(item) % width
        elif item not in position:
            raise ValueError(
                f"categorical_features holds {item!r}, which is neither the name nor the position "
                f"of one of X's {width} columns." + _suggestion(str(item), names or ())
            )
    return {position[item] for item in items}


def _listed(names: Sequence[str]) -> str:
    return f"the column{'s' * (len(names) > 1)} {format_list([*map(repr, names)], 5)}"


def _suggestion(name: str, candidates: Sequence[str]) -> str:
    close = difflib.get_close_matches(name, candidates, 1)
    return f" Is {close[0]!r} meant?" if close else ""
