"""Fitted trees in the user's terms: as a table of nodes, and as rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._wording import format_list
from ..data import Schema
from ..fitting import Fitted
from ..trees import Nodes, condition

if TYPE_CHECKING:
    import pandas as pd

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Record = dict[str, Any]  # A row of `to_frame`.

_LEVELS_SHOWN = 12
_LEVELS_IN_A_TUPLE = 256


class Levels(Sequence[Any]):
    """The levels on one side of a split: a tuple that is made only when it is read.

    Every split of a forest's tree divides all levels, so tuples would take splits times levels.
    """

    def __init__(self, labels: NDArray[Any], codes: Integers) -> None:
        self._labels, self._codes = labels, codes

    @cached_property
    def _tuple(self) -> tuple[Any, ...]:
        return tuple(self._labels[np.sort(self._codes)])

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, at: Any) -> Any:
        return self._tuple[at]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._tuple)

    def __contains__(self, level: object) -> bool:
        return level in self._tuple

    def __eq__(self, other: object) -> bool:
        return self._tuple == other

    def __hash__(self) -> int:
        return hash(self._tuple)

    def __repr__(self) -> str:
        return repr(self._tuple)


def to_frame(state: Fitted) -> pd.DataFrame:
    """The table that ``trees_to_frame`` describes."""
    import pandas as pd

    nodes, schema = Nodes(state.forest), state.schema
    statistics, roots = nodes.statistics, nodes.roots[nodes.tree]
    names = np.array([*schema.labels, None], object)[nodes.feature]
    cuts = numeric_thresholds(nodes, schema)
    threshold, sides = cuts.copy(), _level_sides(nodes, schema)
    for at in np.unique(nodes.terms.splits).tolist():
        names[at], threshold[at] = _describe_combination(nodes, at, schema)
    for j, kind in enumerate(schema.kinds):
        if j in schema.rescalings or kind in ("datetime", "duration"):
            at = np.flatnonzero((nodes.feature == j) & np.isfinite(cuts))
            threshold = threshold.astype(object, copy=False)
            threshold[at] = pd.Index(schema.decode(j, cuts[at])).astype(object)
    left, right = (np.where(nodes.is_leaf, -1, side - roots) for side in (nodes.left, nodes.right))
    predicted = state.task.decode(statistics.value)
    columns = {
        "tree": nodes.tree,
        "node": np.arange(len(nodes)) - roots,
        "depth": statistics.depth,
        "left": left,
        "right": right,
        "feature": names,
        "threshold": threshold,
        "levels_left": sides[0],
        "levels_right": sides[1],
        "missing_left": pd.arrays.BooleanArray(nodes.missing_left, nodes.is_leaf),
        "rows": statistics.rows,
        "weight": statistics.weight,
        "impurity": node_impurity(state, nodes),
        "prediction": predicted if predicted.ndim == 1 else list(map(tuple, predicted.tolist())),
    }
    labels = _value_names(state)
    values = pd.DataFrame(statistics.value[:, : len(labels)], columns=labels, copy=False)
    return pd.concat([pd.DataFrame(columns, copy=False), values], axis=1)


def as_records(frame: pd.DataFrame) -> list[Record]:
    """The rows of `to_frame`. Of the classes' shares they keep the greatest, as ``purity``."""
    values = frame.iloc[:, frame.columns.get_loc("prediction") + 1 :]
    records = frame.drop(columns=values.columns)
    if f"value_{frame['prediction'].iloc[0]}" in values:
        records["purity"] = values.to_numpy().max(axis=1)
    return list(records.to_dict("records"))


def as_rules(frame: pd.DataFrame, schema: Schema) -> str:
    """One tree's `to_frame` as indented conditions, which end in the leaves' predictions."""
    records, lines = as_records(frame), []
    waiting = [(records[0], "" if len(records) > 1 else "all rows")]
    while waiting:
        node, text = waiting.pop()
        if node["left"] < 0:
            text += f": {outcome(node)}"
        else:
            waiting += reversed(branches(node, records, schema))
        if text:
            lines.append("    " * (node["depth"] - 1) + text)
    return "\n".join(lines)


def outcome(node: Record) -> str:
    """What a node predicts, and from how many rows."""
    rows = f"{node['rows']:,} row{'s' * (node['rows'] != 1)}"
    share = node.get("purity")
    purity = "" if share is None else f"{share:.1%} of "
    return f"{show_value(node['prediction'])} ({purity}{rows})"


def branches(node: Record, records: list[Record], schema: Schema) -> list[tuple[Record, str]]:
    """A split's two children, each with the condition that leads to it."""
    pair, name = (records[node["left"]], records[node["right"]]), node["feature"]
    boolean = name in schema.labels and schema.kinds[schema.labels.index(name)] == "boolean"
    tests = _conditions(node, boolean)
    gaps = 0 if node["missing_left"] else 1
    if tests is None:
        tests = [f"{name} is present"] * 2
        tests[gaps] = f"{name} is missing"
    elif pair[gaps]["weight"] < pair[1 - gaps]["weight"]:
        tests[gaps] += " or missing"
    return list(zip(pair, tests, strict=True))


def _conditions(node: Record, boolean: bool) -> list[str] | None:
    """What sends a row left, and right; None if the split only sets missing values apart."""
    name, threshold = node["feature"], node["threshold"]
    if node["levels_left"] is not None:
        sides = node["levels_left"], node["levels_right"]
        return (
            [f"{name} in {{{format_list(side, _LEVELS_SHOWN)}}}" for side in sides]
            if all(sides)
            else None
        )
    if threshold == np.inf:
        return None
    if boolean:
        return [f"{name} is False", f"{name} is True"]
    return [f"{name} {sign} {show_value(threshold)}" for sign in ("<=", ">")]


def show_value(value: Any) -> str:
    """A prediction or a threshold, as rules print it."""
    if isinstance(value, tuple):
        return f"({', '.join(map(show_value, value))})"
    if isinstance(value, float):  # Six digits, but never rounded before the decimal point.
        return f"{value:.1f}".removesuffix(".0") if 1e5 <= abs(value) < 1e16 else f"{value:.6g}"
    return str(value).removesuffix(" 00:00:00")


def node_impurity(state: Fitted, nodes: Nodes) -> Floats:
    """Each node's impurity; for several outputs of classes, Gini's index averaged over those."""
    impurity, n_outputs = nodes.statistics.impurity, len(state.task.classes)
    return impurity * (nodes.forest.n_outputs / n_outputs) if n_outputs > 1 else impurity


def numeric_thresholds(nodes: Nodes, schema: Schema) -> Floats:
    """NaN in a leaf, and where a split reads a category or a combination."""
    return np.where(np.isin(nodes.feature, list(schema.levels)), np.nan, nodes.threshold)


def _describe_combination(nodes: Nodes, at: int, schema: Schema) -> tuple[str, float]:
    """Its name and threshold."""
    asked = condition(nodes.forest, at)
    assert asked.coefficients is not None
    assert asked.centres is not None
    terms = zip(asked.coefficients, asked.features, strict=True)
    name = " ".join(f"{weight:+.4g} {schema.labels[j]}" for weight, j in terms)
    return name, asked.threshold + float(asked.coefficients @ asked.centres)


def _level_sides(nodes: Nodes, schema: Schema) -> NDArray[Any]:
    """Sides by nodes: the levels that go left and right, or None."""
    sides, bounds = np.full((2, len(nodes)), None, object), nodes.bound
    labels = {j: np.fromiter(levels, object) for j, levels in schema.levels.items()}

    def divide(splits: Integers, feature: int, codes: Integers, places: NDArray[Any]) -> None:
        by_place, made = places.argsort(), {}
        codes, cuts = codes[by_place], places[by_place].searchsorted(bounds[splits], "right")
        for at, cut in zip(splits.tolist(), cuts.tolist(), strict=True):
            if cut not in made:
                pair = Levels(labels[feature], codes[:cut]), Levels(labels[feature], codes[cut:])
                made[cut] = [tuple(s) if len(s) <= _LEVELS_IN_A_TUPLE else s for s in pair]
            sides[0, at], sides[1, at] = made[cut]

    for order in nodes.orders():
        divide(order.splits, order.feature, order.levels, order.places)
    direct = np.flatnonzero(~np.isnan(nodes.threshold))  # Up to two levels need no order.
    for j in np.intersect1d(nodes.feature[direct], list(labels)).astype(int):
        codes = np.arange(len(labels[j]))
        divide(direct[nodes.feature[direct] == j], j, codes, codes)
    return sides


def _value_names(state: Fitted) -> list[str]:
    if len(state.task.classes) == 1:
        return [f"value_{label}" for label in state.task.classes[0]]
    if state.task.classes:
        return [f"value_{k}_{label}" for k, each in enumerate(state.task.classes) for label in each]
    return [f"value_{k}" for k in range(state.task.n_columns) if state.task.n_columns > 1]
