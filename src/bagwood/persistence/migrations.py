"""Bringing the stored state of an earlier format version up to date."""

from __future__ import annotations

from collections.abc import Callable

from .._records import Stored
from .scores import SURVIVAL_FIGURES, upgrade_summary
from .uncertainty import upgrade_calibration, upgrade_leaf_targets

VERSION = 3


def migrate(state: Stored, version: int) -> Stored:
    """A state that was stored in this version, as the current one would store it."""
    for step in [_from_version_1, _from_version_2][version - 1 :]:
        state = step(state)
    return state


def _from_version_1(state: Stored) -> Stored:
    # Its draws must repeat, so they get none of the adjustments.
    unadjusted = {"least_out_of_bag": 0.0, "stratify_rows": False, "outliers": None}
    upgrades: dict[str, Callable[[Stored], Stored]] = {
        "training": lambda fields: fields | unadjusted,
        "oob_summary": upgrade_summary,
        "calibration": upgrade_calibration,
        "leaf_targets": upgrade_leaf_targets,
    }
    upgraded = {name: upgrade(state[name]) for name, upgrade in upgrades.items() if state.get(name)}
    return state | upgraded | {"leaks": []}


def _from_version_2(state: Stored) -> Stored:
    if summary := state.get("oob_summary"):
        state = state | {"oob_summary": summary | dict.fromkeys(SURVIVAL_FIGURES)}
    training = state["training"]  # Weights or groups may have left fewer units than rows.
    n_units = None if training["weights_checksum"] else training["n_rows"]
    absent = dict.fromkeys(["offset", "survival", "blend"])
    return state | absent | {"training": training | {"n_units": n_units}}
