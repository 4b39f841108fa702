"""The oddest rows of a table, and the inputs that make each odd."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._results import Result, Table, Verbatim
from .._wording import format_number
from ..bagging import Threads, count_threads
from ..data import Schema
from ..estimators.isolation import IsolationForest
from ..estimators.parameters import is_count
from ..fitting import Fitted
from ..members.isolation import free_text_inputs
from ..trees.explaining.shapley import shapley_values
from ..trees.isolating import IsolationLearner

_LARGEST_BAG = 2**14
_CHANCES = 5  # The times that a bag would draw an extreme row, if it drew with replacement.
_TREES_FOR_ONE_INPUT = 24
_MOST_REASONS = 3
_OF_THE_FIRST = 0.3  # The least that a further reason must add, as a share of the first.
_LONGEST_LABEL = 40


class Reason(NamedTuple):
    """An input that makes a row odd. A gap's `value` is None."""

    input: str
    value: Any
    usual: str  # What the other rows hold, in words.
    share: float  # Of all that the row's inputs take off its path length.

    def __str__(self) -> str:
        found = "is missing" if self.value is None else f"= {_shown(self.value)}"
        return f"{' '.join(self.input.split())} {found} ({self.usual})"


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(Result):
    """What `outliers` found.

    Attributes
    ----------
    oddness : array
        For every row, from 0 to 1: 2 to the power of minus its path length over the average one.
    rows : array of int
        The positions of the oddest rows, from the oddest on.
    reasons : list of list of Reason
        For each of those, up to three ``(input, value, usual, share)``, from the weightiest on.
    unused : list of str
        The inputs that were left out as identifiers or free text.
    """

    oddness: NDArray[np.float64]
    rows: NDArray[np.intp]
    reasons: list[list[Reason]]
    unused: list[str]

    def to_frame(self) -> pd.DataFrame:
        """One line for each reason of each listed row."""
        lines = [
            (row, self.oddness[row], *reason)
            for row, reasons in zip(self.rows, self.reasons, strict=True)
            for reason in reasons
        ]
        return pd.DataFrame(lines, columns=["position", "oddness", *Reason._fields])

    def blocks(self) -> Sequence[str | Table]:  # noqa: D102
        return self.labelled({"position": list(map(str, self.rows))})

    def labelled(self, labels: dict[str, list[str]]) -> list[str]:
        """The paragraphs to show, with these columns to tell which the listed rows are."""
        title = (
            f"The {len(self.rows):,} oddest of {len(self.oddness):,} rows. Oddness runs from 0 to "
            f"1, and half of the rows are under {np.median(self.oddness):.2f}."
        )
        columns = [*labels.values(), [f"{each:.2f}" for each in self.oddness[self.rows]]]
        head, *leads = (
            Table([*labels, "oddness"], [*zip(*columns, strict=True)]).to_text().split("\n")
        )
        lines = [f"{head}  because"]
        for lead, reasons in zip(leads, self.reasons, strict=True):
            for i, reason in enumerate([*map(str, reasons)] or ["nothing stands out"]):
                lines.append(f"{'' if i else lead:{len(head)}}  {reason}")
        return [title, Verbatim("\n".join(lines))]


def outliers(
    X: Any,
    top: int = 10,
    *,
    n_estimators: int = 300,
    categorical_features: Any = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Outliers:
    """List the oddest rows of a table, with the inputs that make each odd.

    A row's path length is the mean of two: that in an `IsolationForest` on all inputs, and the
    shortest in forests on one input each, without which one wild value would be lost among many
    inputs. The reasons are the inputs that shorten it most. Trees see all rows or, in a large
    table, 16,384 that include each column's extremes.

    Parameters
    ----------
    X : table
    top : int, default 10
        How many rows to list.
    n_estimators, categorical_features, n_jobs, random_state
        As for `IsolationForest`.

    Returns
    -------
    Outliers

    Examples
    --------
    >>> import bagwood as bw
    >>> X = [[7 + i % 5, i % 3] for i in range(99)] + [[70, 1]]
    >>> found = bw.outliers(X, top=1)
    >>> found.rows, str(found.reasons[0][0])
    (array([99]), 'x0 = 70 (90% are 7 to 11)')
    """
    if not is_count(top) or top < 1:
        raise ValueError(f"top must be a whole number from 1 up, not {top!r}.")
    forest = IsolationForest(
        n_estimators=n_estimators,
        categorical_features=categorical_features,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    data = forest.prepare(X, None)
    if not isinstance(data.X, np.ndarray):  # A forest for each of its inputs would take hours.
        raise TypeError("X is large and sparse. Score it with bw.IsolationForest.")
    if data.n_rows > _LARGEST_BAG:
        data = replace(data, weights=_favouring_extremes(data.X, data.schema))
    state = forest.set_params(max_samples=min(data.n_rows, _LARGEST_BAG)).fit_prepared(data).fitted_
    threads, unused = Threads(count_threads(n_jobs)), free_text_inputs(data.schema)
    together = state.forest.predict(data.X, n_jobs)[:, 0]
    alone, oddest_input = _shortest_by_one_input(state, data.X, unused, threads)
    oddness = np.exp2(-(together + alone) / 2)

    rows = np.argsort(-oddness, kind="stable")[:top]
    listed = np.ascontiguousarray(data.X[rows])
    shortening = -shapley_values(state.forest, listed, False, threads)[0][..., 0]
    shortening[np.arange(len(rows)), oddest_input[rows]] += 1 - alone[rows]
    columns = cache(lambda j: _Column(data.schema, j, data.X[:, j]))
    reasons = [
        [columns(j).reason(values[j], share) for j, share in _weightiest(by_input)]
        for values, by_input in zip(listed, shortening, strict=True)
    ]
    return Outliers(oddness, rows, reasons, [data.schema.labels[j] for j in unused])


def _shortest_by_one_input(
    state: Fitted, X: NDArray[Any], unused: list[int], threads: Threads
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Each row's shortest path, up to the average of 1, in forests on one input; and that input."""
    assert state.resampling is not None
    m, draws = state.training.m, state.resampling.draws(range(_TREES_FOR_ONE_INPUT))

    def path_lengths(j: int) -> NDArray[np.float64]:
        column = np.ascontiguousarray(X[:, [j]])
        trees = IsolationLearner(column, state.schema.n_levels[[j]], slice(None), m, 1).fit(draws)
        return trees.predict(column)[:, 0]

    inputs = [j for j in range(X.shape[1]) if j not in unused]
    shortest, which = np.ones(len(X)), np.zeros(len(X), np.intp)
    for j, lengths in zip(inputs, threads.map(path_lengths, inputs), strict=True):
        which[lengths < shortest] = j
        np.minimum(shortest, lengths, out=shortest)
    return shortest, which


def _favouring_extremes(X: NDArray[Any], schema: Schema) -> NDArray[np.float64]:
    """Weights that put the lowest and the highest row of each column in nearly every bag."""
    weights = np.ones(len(X))
    for j in np.flatnonzero(schema.n_levels == 0):
        if not np.isnan(values := X[:, j]).all():
            weights[[np.nanargmin(values), np.nanargmax(values)]] = _CHANCES * len(X) / _LARGEST_BAG
    return weights


def _weightiest(shortening: NDArray[np.float64]) -> list[tuple[int, float]]:
    """The inputs worth naming, each with its share."""
    first = np.argsort(-shortening, kind="stable")[:_MOST_REASONS].tolist()
    least, total = max(_OF_THE_FIRST * shortening[first[0]], 0), shortening.clip(min=0).sum()
    return [(j, float(shortening[j] / total)) for j in first if shortening[j] > least]


class _Column:
    """One encoded input, to compare a value with."""

    def __init__(self, schema: Schema, j: int, values: NDArray[Any]) -> None:
        self.schema, self.j, self.values = schema, j, values
        self.filled = np.sort(values[~np.isnan(values)])

    def reason(self, encoded: float, share: float) -> Reason:
        name, kind, filled = self.schema.labels[self.j], self.schema.kinds[self.j], self.filled
        if np.isnan(encoded):
            return Reason(name, None, self._in_rows(len(self.values) - len(filled)), share)
        low, high = filled[np.round(np.array([0.05, 0.95]) * (len(filled) - 1)).astype(int)]
        if kind in ("category", "boolean"):
            usual = self._in_rows(
                filled.searchsorted(encoded, "right") - filled.searchsorted(encoded)
            )
        elif low == high:
            usual = f"over 90% are {_shown(self._decode(low))}"
        else:
            usual = f"90% are {_shown(self._decode(low))} to {_shown(self._decode(high))}"
        if 2 * len(filled) < len(self.values):
            usual += f"; filled {self._in_rows(len(filled))}"
        return Reason(name, self._decode(encoded), usual, share)

    def _in_rows(self, count: Any) -> str:
        return f"in {count:,} row{'' if count == 1 else 's'}"

    def _decode(self, encoded: float) -> Any:
        (value,), kind = self.schema.decode(self.j, [encoded]), self.schema.kinds[self.j]
        kinds: dict[str, Any] = {"datetime": pd.Timestamp, "duration": pd.Timedelta}
        kinds |= {"number": float, "boolean": bool}
        return kinds[kind](value) if kind in kinds else value


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return repr(value if len(value) <= _LONGEST_LABEL else value[: _LONGEST_LABEL - 3] + "...")
    if isinstance(value, float):
        return format_number(value, 7)
    return str(value).removesuffix(" 00:00:00")
