"""The first pass over the partitions, which fixes the inputs' types and levels and the classes."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from dask import delayed
from dask.sizeof import sizeof
from numpy.typing import NDArray

from .._messages import message, message_of
from ..data import Fingerprint, Schema, check_weights, warn_of_false_categories
from ..data.sparse import has_values
from ..fitting import Recipe, read_training
from ..tasks import Classification, Task, TrainingData
from .parcels import Parcel
from .partitions import Rows
from .workers import Cluster, ThisMachine

_PROBED_ROWS = 32


class _Contents(NamedTuple):
    """What one partition holds."""

    schema: Schema
    filled: NDArray[np.bool_] | None  # Which encoded columns hold any value.
    task: Task
    fingerprint: Fingerprint
    checksum: int
    n_bytes: int


@dataclass(frozen=True, eq=False)
class Survey:
    """What all partitions hold, and so how the rows of any are encoded.

    Attributes
    ----------
    schema : Schema
    task : Task
    fingerprint : Fingerprint
    lengths : array of int
        The rows of each partition.
    checksums : list of int
        For each, a `checksum` that it must show again whenever it is read.
    bytes_per_row : float
        In the user's types.
    """

    schema: Schema
    task: Task
    fingerprint: Fingerprint
    lengths: NDArray[np.int64]
    checksums: list[int]
    bytes_per_row: float

    @classmethod
    def of(
        cls, recipe: Recipe, partitions: Sequence[Any], workers: Cluster | ThisMachine
    ) -> "Survey":
        """Read every partition once, and check it as ``fit`` checks a table."""
        sent = delayed(Parcel(recipe), traverse=False)
        tasks = [delayed(_inspect)(sent, rows, k) for k, rows in enumerate(partitions)]
        each: list[_Contents | None] = [parcel.open() for parcel in workers.compute(tasks)]
        found = [part for part in each if part is not None]
        if not found:
            raise ValueError(
                message("{X} has no rows. Check the filter or selection that made it.")
            )
        schema, task = found[0].schema, found[0].task
        if filled := [part.filled for part in found if part.filled is not None]:
            schema = Schema.merge([part.schema for part in found], filled)
            warn_of_false_categories(schema, recipe.categorical_features)
        if isinstance(task, Classification):
            classes = zip(*(part.task.classes for part in found), strict=True)
            task = Classification.of(tuple(map(_unite, classes)))
        lengths = np.array([part.fingerprint.n_rows if part else 0 for part in each], np.int64)
        n_rows = int(lengths.sum())
        _, inputs, targets = np.array([part.fingerprint for part in found], "<i8").T
        return cls(
            schema,
            task,
            Fingerprint(n_rows, zlib.crc32(inputs.tobytes()), zlib.crc32(targets.tobytes())),
            lengths,
            [part.checksum if part else 0 for part in each],
            sum(part.n_bytes for part in found) / n_rows,
        )

    def read(self, recipe: Recipe, rows: Rows) -> TrainingData:
        """Rows from any partitions, encoded alike."""
        return read_training(recipe, *rows, schema=self.schema, task=self.task)


def checksum(recipe: Recipe, rows: Rows) -> int:
    """A cheap one, which changes when a partition's rows change their number or order."""
    n_rows: int = rows.X.shape[0]
    probe = rows.take(np.linspace(0, n_rows - 1, min(n_rows, _PROBED_ROWS)).astype(np.intp))
    found = read_training(recipe, probe.X, probe.y).fingerprint
    return zlib.crc32(np.array([n_rows, *found], "<i8").tobytes())


def _inspect(sent: Parcel[Recipe], rows: Rows, number: int) -> Parcel[_Contents | None]:
    lengths = sorted({each.shape[0] for each in rows if each is not None})
    if len(lengths) > 1:
        raise ValueError(
            f"X, y and any weights are cut differently: partition {number} has {lengths[0]:,} "
            f"rows in one and {lengths[-1]:,} in another. Take them all from one DataFrame."
        )
    if lengths == [0]:
        return Parcel(None)
    recipe = sent.open()
    try:
        data = read_training(recipe, rows.X, rows.y)
        if rows.weights is not None and np.any(np.asarray(rows.weights) != 0):
            check_weights(rows.weights, data.n_rows)  # All of one partition's may be zero.
    except (ValueError, TypeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(message("In partition {}: {}", number, message_of(error))) from None
    filled = has_values(data.X) if data.encoded else None
    n_bytes, mark = sum(map(sizeof, rows)), checksum(recipe, rows)
    return Parcel(_Contents(data.schema, filled, data.task, data.fingerprint, mark, n_bytes))


def _unite(classes: Sequence[NDArray[Any]]) -> NDArray[Any]:
    if len({isinstance(labels[0], str) for labels in classes}) > 1:
        raise ValueError("y holds text in some partitions and numbers in others. Convert it.")
    return np.unique(np.concatenate(classes))
