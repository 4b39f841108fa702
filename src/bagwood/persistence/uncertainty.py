"""What intervals and quantiles need, as plain data and back."""

from __future__ import annotations

import numpy as np

from .._records import Record, Stored, narrowed
from ..bagging.resampling import MAX_ROWS
from ..trees import Forest
from ..trees.explaining.neighbours import Residents
from ..uncertainty.calibration import Calibration
from ..uncertainty.quantiles import LeafTargets

_LARGEST = float(np.finfo(np.float64).max)


def store_calibration(calibration: Calibration) -> Stored:
    """As plain data."""
    names = "scores", "coverages", "floor", "centres", "stretches", "n_rows"
    return {name: getattr(calibration, name) for name in names}


def read_calibration(stored: Record, n_targets: int) -> Calibration:
    """The inverse of `store_calibration`."""
    scores = stored.floats("scores", (None, n_targets))
    coverages = stored.floats("coverages", scores.shape)
    floor = stored.floats("floor", (n_targets,))
    centres = stored.floats("centres", (None, n_targets))
    stretches = stored.floats("stretches", centres.shape)
    return Calibration(scores, coverages, floor, centres, stretches, stored.whole("n_rows"))


def store_leaf_targets(kept: LeafTargets, forest: Forest) -> Stored:
    """As plain data."""
    ends, roots = kept.residents.ends, forest.node_starts[:-1]
    sizes = np.diff(ends, prepend=np.int32(0))
    sizes[roots] = ends[roots]
    return {
        "targets": kept.targets,
        "weights": kept.weights if len(kept.weights) else None,
        "rows": narrowed(kept.residents.rows),
        "leaf_sizes": narrowed(sizes[forest.nodes["skip"] == 0]),
    }


def read_leaf_targets(stored: Record, forest: Forest) -> LeafTargets:
    """The inverse of `store_leaf_targets`."""
    targets = stored.floats("targets", (None,))
    n_rows, is_leaf, roots = len(targets), forest.nodes["skip"] == 0, forest.node_starts[:-1]
    weights = stored.optional("weights", stored.bounded, (n_rows,), 5e-324, _LARGEST, "f")
    rows = stored.bounded("rows", (len(forest), n_rows), 0, min(n_rows, MAX_ROWS) - 1)
    sizes = np.zeros(len(is_leaf), np.int64)
    sizes[is_leaf] = stored.bounded("leaf_sizes", (int(is_leaf.sum()),), 1, n_rows)
    stored.check((np.add.reduceat(sizes, roots) == n_rows).all(), "leaf_sizes", "does not add up")
    crowding = float(np.square(sizes, dtype=np.float64).sum()) / n_rows
    sizes[roots[1:]] -= n_rows  # Each tree's line starts afresh.
    residents = Residents(rows.astype(np.int32), sizes.cumsum().astype(np.int32), crowding)
    return LeafTargets(
        targets, np.asarray([] if weights is None else weights, np.float64), residents
    )


def upgrade_calibration(fields: Stored) -> Stored:
    """A calibration of format version 1, as version 2 stores it."""
    return fields


def upgrade_leaf_targets(fields: Stored) -> Stored:
    """Leaf targets of format version 1, as version 2 stores it."""
    return fields
