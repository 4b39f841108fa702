"""Dask collections of inputs, targets and weights, as one list of partitions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import pandas as pd
from dask import delayed

from ..data import is_dask
from ..members.tables import take
from .original_types import with_original_types
from .workers import Cluster, ThisMachine


class Rows(NamedTuple):
    """Some rows of the user's data, in the user's types."""

    X: Any
    y: Any
    weights: Any = None

    def take(self, rows: Any) -> "Rows":
        """A copy of some of them."""
        return Rows(*(None if each is None else take(each, rows) for each in self))

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """Several as one."""
        return cls(*(None if each[0] is None else _join(each) for each in zip(*parts, strict=True)))


def by_rows(collection: Any) -> Any:
    """The collection, with whole rows in each partition."""
    if isinstance(collection, da.Array) and collection.ndim == 2 and collection.numblocks[1] > 1:
        return collection.rechunk({1: -1})
    return collection


def check_table(X: Any) -> None:
    """Refuse a collection that has no rows and columns."""
    if getattr(X, "ndim", None) != 2:
        raise ValueError(
            "X must be a Dask DataFrame, or a Dask Array of rows and columns. If it is one "
            "column, pass X.to_frame() or X[:, None]."
        )


def line_up(workers: Cluster | ThisMachine, X: Any, y: Any, weights: Any) -> list[Any]:
    """A delayed `Rows` for each partition of X. The others are cut to match, where need be."""
    check_table(X)
    if y is None or np.isscalar(y):
        raise ValueError(f"y must hold a value per row, as a column of the table does, not {y!r}.")
    X = with_original_types(by_rows(X))
    columns = [_split(X)]
    for name, values in ("y", y), ("sample_weight", weights):
        if values is None or np.isscalar(values):  # Equal weights are as good as none.
            continue
        if is_dask(values) and _cut_alike(X, values := with_original_types(by_rows(values))):
            columns.append(_split(values))
        else:
            columns.append(_cut(workers, name, values, _lengths(workers, X)))
    return [delayed(Rows)(*parts) for parts in zip(*columns, strict=True)]


def _split(collection: Any) -> list[Any]:
    # Optimised one by one, X and y would be read twice, and merged into different partitions.
    parts = collection.to_delayed(optimize_graph=False)
    return list(parts.flat if isinstance(parts, np.ndarray) else parts)


def _known_lengths(collection: Any) -> tuple[int, ...] | None:
    known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return collection.chunks[0] if known else None


def _cut_alike(X: Any, other: Any) -> bool:
    """Whether partitions seem to match. Unknown lengths are compared when the rows are read."""
    ours, theirs = _known_lengths(X), _known_lengths(other)
    return bool(ours == theirs and X.npartitions == other.npartitions)


def _lengths(workers: Cluster | ThisMachine, collection: Any) -> tuple[int, ...]:
    counts = [delayed(len)(part) for part in _split(collection)]
    return _known_lengths(collection) or tuple(workers.compute(counts))


def _cut(
    workers: Cluster | ThisMachine, name: str, values: Any, lengths: tuple[int, ...]
) -> list[Any]:
    """Values in memory, or in other partitions, as delayed parts of these lengths."""
    if is_dask(values):
        parts, sizes = _split(values), _lengths(workers, values)
    else:
        whole = values if isinstance(values, pd.Series | pd.DataFrame) else np.asarray(values)
        parts, sizes = [whole], (len(whole),)
    if sum(sizes) != sum(lengths):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {sum(lengths):,} rows against "
            f"{sum(sizes):,}. Pass one value for each row of X."
        )
    starts, ends, cut = np.cumsum([0, *sizes]), np.cumsum(lengths), []
    pick = delayed(take) if is_dask(values) else take
    for start, end in zip(ends - lengths, ends, strict=True):
        first = min(int(np.searchsorted(starts, start, "right")), len(parts)) - 1
        sources = range(first, max(first + 1, int(np.searchsorted(starts, end))))
        spans = [slice(max(0, int(start - starts[i])), int(end - starts[i])) for i in sources]
        pieces = [pick(parts[i], span) for i, span in zip(sources, spans, strict=True)]
        cut.append(delayed(_join)(pieces))
    return cut


def _join(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    from dask.dataframe.dispatch import concat  # Unlike pandas', it unites categories.

    return concat(list(parts), ignore_order=True)
