"""Out-of-bag scores as plain data, and back."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._records import Record, Stored, store_number
from ..fitting.oob_summary import OutOfBagSummary
from ..tasks.scores import Scores
from .plain import from_plain, to_plain

SURVIVAL_FIGURES = ("concordance", "integrated_brier_score", "baseline_brier_score")
_FIGURES = ("log_loss", "auc", "variance_explained", "mae", *SURVIVAL_FIGURES)


def store_summary(summary: OutOfBagSummary) -> Stored:
    """As plain data."""
    scores = summary.scores
    return {
        "score": to_plain(np.asarray(summary.score).tolist()),  # A user's metric may give several.
        "curve": summary.curve,
        "repeats_by_chance": bool(summary.repeats_by_chance),
        "n_weightless": summary.n_weightless,
        "n_rows": int(scores.n_rows),
        "error": store_number(scores.error),
        "confusion": scores.confusion,
        "class_rows": scores.class_rows,
        "average_precisions": scores.average_precisions,
    } | {name: store_number(getattr(scores, name)) for name in _FIGURES}


def read_summary(stored: Record, n_members: int, n_classes: int) -> OutOfBagSummary:
    """The inverse of `store_summary`."""
    shape = (n_classes, n_classes)
    confusion = stored.optional("confusion", stored.bounded, shape, 0, np.inf, "iuf")
    class_rows = stored.optional("class_rows", stored.bounded, (n_classes,), 0, np.inf)
    totals = [each.sum() for each in (class_rows, confusion) if each is not None]
    stored.check(all(0 < total < np.inf for total in totals), "confusion", "counts no rows")
    figures: dict[str, Any] = {name: stored.optional(name, stored.number) for name in _FIGURES}
    scores = Scores(
        stored.whole("n_rows"),
        stored.number("error"),
        confusion,
        class_rows=class_rows,
        average_precisions=stored.optional("average_precisions", stored.floats, (n_classes,)),
        **figures,
    )
    score: Any = np.asarray(from_plain(stored["score"]), np.float64)
    curve = stored.floats("curve", (n_members,))
    return OutOfBagSummary(
        score if score.ndim else float(score),
        replace(scores, positive=scores.rarest()),
        curve,
        stored.typed("repeats_by_chance", bool),
        stored.whole("n_weightless"),
    )


def upgrade_summary(fields: Stored) -> Stored:
    """A summary of format version 1, as version 2 stores it."""
    return fields | {
        "class_rows": None,
        "average_precisions": None,
        "repeats_by_chance": False,
        "n_weightless": 0,
    }
