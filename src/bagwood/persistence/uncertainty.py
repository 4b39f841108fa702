"""What intervals and quantiles need, as plain data and back."""

from __future__ import annotations

import sys

import numpy as np

from .._records import Record, Stored, narrowed
from ..bagging.resampling import MAX_ROWS
from ..trees import Forest
from ..trees.explaining.leaf_index import LeafIndex
from ..uncertainty.calibration import Calibration, TargetCalibration
from ..uncertainty.error_model import ErrorModel
from ..uncertainty.quantile_correction import Correction
from ..uncertainty.quantiles import LeafTargets


def store_calibration(calibration: Calibration) -> Stored:
    """As plain data."""
    targets = [
        {"scores": target.scores, "coverages": target.coverages}
        | vars(target.model)
        | {"floor": np.array([target.model.floor])}
        for target in calibration.targets
    ]
    return {"n_rows": calibration.n_rows, "targets": targets}


def read_calibration(stored: Record, n_targets: int) -> Calibration:
    """The inverse of `store_calibration`."""
    n_rows, targets = stored.whole("n_rows"), stored.typed("targets", list)
    stored.check(len(targets) == (n_targets if n_rows else 0), "targets", "has the wrong size")
    records = [Record(fields, f"{stored.place}.targets") for fields in targets]
    return Calibration(n_rows, [*map(_read_target, records)])


def _read_target(stored: Record) -> TargetCalibration:
    scores, centres = stored.floats("scores", (None,)), stored.floats("centres", (None,))
    stored.check(len(centres), "centres", "is empty")
    model = ErrorModel(
        centres,
        stored.floats("shifts", centres.shape),
        stored.floats("stretches", (2, len(centres))),
        stored.floats("floor", (1,)).item(),
        stored.floats("limits", (2,)),
    )
    return TargetCalibration(model, scores, stored.floats("coverages", scores.shape))


def store_leaf_targets(kept: LeafTargets, forest: Forest) -> Stored:
    """As plain data."""
    return {
        "targets": kept.targets,
        "weights": kept.weights if len(kept.weights) else None,
        **store_leaf_index(kept.index, forest),
        **vars(kept.correction),
    }


def read_leaf_targets(stored: Record, forest: Forest) -> LeafTargets:
    """The inverse of `store_leaf_targets`."""
    targets = stored.floats("targets", (None,))
    n_rows = len(targets)
    weights = stored.optional("weights", stored.bounded, (n_rows,), 5e-324, sys.float_info.max, "f")
    return LeafTargets(
        targets,
        np.asarray([] if weights is None else weights, np.float64),
        read_leaf_index(stored, forest, n_rows),
        _read_correction(stored),
    )


def store_leaf_index(index: LeafIndex, forest: Forest) -> Stored:
    """As fields of a record."""
    rows, sizes = index.by_leaf(forest)
    return {"rows": narrowed(rows), "leaf_sizes": narrowed(sizes)}


def read_leaf_index(stored: Record, forest: Forest, n_rows: int) -> LeafIndex:
    """The inverse of `store_leaf_index`."""
    rows = stored.bounded("rows", (len(forest), n_rows), 0, min(n_rows, MAX_ROWS) - 1)
    leaf_starts = np.append(0, np.cumsum(np.diff(forest.node_starts) // 2 + 1))
    sizes = stored.bounded("leaf_sizes", (int(leaf_starts[-1]),), 1, n_rows)
    totals = np.add.reduceat(sizes, leaf_starts[:-1], dtype=np.int64)
    stored.check((totals == n_rows).all(), "leaf_sizes", "does not add up")
    return LeafIndex.from_leaves(forest, rows, sizes)


def _read_correction(stored: Record) -> Correction:
    levels = stored.bounded("levels", (None,), 0, 1, "f")
    coverages = stored.bounded("coverages", levels.shape, 0, 1, "f")
    for name, values in ("levels", levels), ("coverages", coverages):
        stored.check(len(values) and (np.diff(values) > 0).all(), name, "does not ascend")
    return Correction(stored.whole("pool_size", 1, MAX_ROWS), levels, coverages)


def upgrade_calibration(fields: Stored) -> Stored:
    """Version 1's intervals have no shift, no limits, and the same stretch on both sides."""
    stored = Record(fields, "calibration")
    floor = stored.floats("floor", (None,))
    scores, coverages, centres, stretches = (
        stored.floats(name, (None, len(floor)))
        for name in ("scores", "coverages", "centres", "stretches")
    )
    targets = [
        {
            "scores": scores[:, target],
            "coverages": coverages[:, target],
            "centres": centres[:, target],
            "shifts": np.zeros(len(centres)),
            "stretches": np.stack([stretches[:, target]] * 2),
            "floor": floor[[target]],
            "limits": np.array([-np.inf, np.inf]),
        }
        for target in range(len(floor) if stored.whole("n_rows") else 0)
    ]
    return {"n_rows": stored["n_rows"], "targets": targets}


def upgrade_leaf_targets(fields: Stored) -> Stored:
    """Version 1's quantiles pool no leaves, and are read at the very levels asked for."""
    return Record(fields, "leaf_targets").fields | vars(Correction())
