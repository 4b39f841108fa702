"""The first pass over the partitions, which fixes the inputs' types and levels and the classes."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from dask import delayed
from dask.sizeof import sizeof
from numpy.typing import NDArray

from ..data import Fingerprint, Schema, check_weights, warn_of_false_categories
from ..estimators.training import TrainingData
from .parcels import Parcel
from .partitions import Rows
from .workers import Cluster, ThisMachine

_PROBED_ROWS = 32


class _Findings(NamedTuple):
    """What one partition holds."""

    schema: Schema
    filled: NDArray[np.bool_]
    classes: tuple[NDArray[Any], ...]
    n_outputs: int
    fingerprint: Fingerprint
    mark: int
    n_bytes: int


@dataclass(frozen=True, eq=False)
class Survey:
    """What all partitions hold. It stands in for the earlier fit by which a model encodes rows.

    Attributes
    ----------
    schema, classes, n_outputs, members
        As in a fitted state; `members` only tells trees (None) from outside learners (a list).
    fingerprint : Fingerprint
    lengths : array of int
        The rows of each partition.
    marks : list of int
        For each, a `mark` that it must show again whenever it is read.
    bytes_per_row : float
        In the user's types.
    """

    schema: Schema
    classes: tuple[NDArray[Any], ...]
    n_outputs: int
    members: list[Any] | None
    fingerprint: Fingerprint
    lengths: NDArray[np.int64]
    marks: list[int]
    bytes_per_row: float

    @classmethod
    def of(cls, model: Any, partitions: Sequence[Any], workers: Cluster | ThisMachine) -> "Survey":
        """Read every partition once, and check it as ``fit`` checks a table."""
        sent = delayed(Parcel(model), traverse=False)
        tasks = [delayed(_inspect)(sent, rows, k) for k, rows in enumerate(partitions)]
        each: list[_Findings | None] = [parcel.open() for parcel in workers.compute(tasks)]
        found = [part for part in each if part is not None]
        if not found:
            raise ValueError("X has no rows. Check the filter or selection that made it.")
        own_trees, schema = model._grows_forest(), found[0].schema
        if own_trees:
            schema = Schema.merge([f.schema for f in found], [f.filled for f in found])
            warn_of_false_categories(schema, model._categorical())
        lengths = np.array([part.fingerprint.n_rows if part else 0 for part in each], np.int64)
        n_rows = int(lengths.sum())
        _, inputs, targets = np.array([part.fingerprint for part in found], "<i8").T
        return cls(
            schema,
            tuple(map(_unite, zip(*(part.classes for part in found), strict=True))),
            found[0].n_outputs,
            None if own_trees else [],
            Fingerprint(n_rows, zlib.crc32(inputs.tobytes()), zlib.crc32(targets.tobytes())),
            lengths,
            [part.mark if part else 0 for part in each],
            sum(part.n_bytes for part in found) / n_rows,
        )

    def read(self, model: Any, rows: Rows) -> TrainingData:
        """Rows from any partitions, encoded alike."""
        return model._read(*rows, None, self)  # type: ignore[no-any-return]


def mark(model: Any, rows: Rows) -> int:
    """A cheap checksum that changes when a partition's rows change their number or order."""
    n_rows: int = rows.X.shape[0]
    probe = rows.take(np.linspace(0, n_rows - 1, min(n_rows, _PROBED_ROWS)).astype(np.intp))
    found = model._read(probe.X, probe.y, None, None, None).fingerprint
    return zlib.crc32(np.array([n_rows, *found], "<i8").tobytes())


def _inspect(sent: Parcel[Any], rows: Rows, number: int) -> Parcel[_Findings | None]:
    lengths = sorted({each.shape[0] for each in rows if each is not None})
    if len(lengths) > 1:
        raise ValueError(
            f"X, y and any weights are cut differently: partition {number} has {lengths[0]:,} "
            f"rows in one and {lengths[-1]:,} in another. Take them all from one DataFrame."
        )
    if lengths == [0]:
        return Parcel(None)
    model = sent.open()
    try:
        data = model._read(rows.X, rows.y, None, None, None)
        if rows.weights is not None and np.any(np.asarray(rows.weights) != 0):
            check_weights(rows.weights, data.n_rows)  # All of one partition's may be zero.
    except (ValueError, TypeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In partition {number}: {error}") from None
    filled = ~np.isnan(np.fmax.reduce(data.X)) if model._grows_forest() else np.empty(0, bool)
    classes, n_outputs = data.target.classes, data.target.values.shape[1]
    n_bytes = sum(map(sizeof, rows))
    return Parcel(
        _Findings(
            data.schema, filled, classes, n_outputs, data.fingerprint, mark(model, rows), n_bytes
        )
    )


def _unite(classes: Sequence[NDArray[Any]]) -> NDArray[Any]:
    if len({isinstance(labels[0], str) for labels in classes}) > 1:
        raise ValueError("y holds text in some partitions and numbers in others. Convert it.")
    return np.unique(np.concatenate(classes))
