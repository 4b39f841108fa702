"""What a survival forest keeps beside its trees, as plain data and back."""

from __future__ import annotations

import sys

import numpy as np

from .._records import Record, Stored
from ..members import SurvivalTrees
from ..tasks import Survival
from ..trees import Forest
from ..uncertainty.survival_curves import LeafTimes
from .uncertainty import read_leaf_index, store_leaf_index

_LARGEST = sys.float_info.max


def store_survival(trees: SurvivalTrees) -> Stored:
    """As plain data."""
    kept = trees.leaf_times
    return {
        "n_spans": trees.task.n_spans,
        "scored_times": trees.task.scored_times,
        "times": np.ascontiguousarray(kept.target[:, 0]),
        "events": np.packbits(kept.target[:, 1] > 0),
        "weights": kept.weights,
        **store_leaf_index(kept.index, trees.forest),
    }


def read_survival_task(stored: Record) -> Survival:
    """The task that `store_survival` stored."""
    times = stored.bounded("scored_times", (None,), 0, _LARGEST, "f").astype(np.float64)
    stored.check(len(times) and (np.diff(times) > 0).all(), "scored_times", "does not ascend")
    return Survival(times, stored.whole("n_spans", 1, 2**10))


def read_survival_trees(stored: Record, forest: Forest, task: Survival) -> SurvivalTrees:
    """The inverse of `store_survival`."""
    times = stored.bounded("times", (None,), 0, _LARGEST, "f")
    events = stored.bits("events", len(times))
    stored.check(events.any(), "events", "holds none")
    weights = stored.optional("weights", stored.bounded, times.shape, 5e-324, _LARGEST, "f")
    kept = LeafTimes(
        np.column_stack([times, events]).astype(np.float64),
        None if weights is None else weights.astype(np.float64),
        read_leaf_index(stored, forest, len(times)),
    )
    return SurvivalTrees(forest, task=task, leaf_times=kept)
