"""The fitted state as versioned plain data, which model files and pickles both hold.

Every field is named here, and not taken from a class, because stored models outlive classes.
To change what is stored, raise ``VERSION``, and keep reading all earlier ones.
docs/model-format.md describes the fields.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._records import Record, Stored, narrowed, store_number
from ..bagging import Adjustments, Aggregator, OutOfBag, Resampling, Sampler
from ..bagging.resampling import MAX_ROWS
from ..blending import Blend
from ..data import Fingerprint, Schema
from ..fitting import Fitted, TrainingFacts
from ..members import Members, SurvivalTrees, Trees
from ..members.pruning import PruningPath
from ..tasks import Classification, NoTarget, Regression, Task
from ..trees import CRITERIA
from ..trees.storing.packing import pack, unpack
from .blend import read_blend, store_blend
from .migrations import VERSION, migrate
from .plain import from_plain, to_plain
from .scores import read_summary, store_summary
from .survival import read_survival_task, read_survival_trees, store_survival
from .uncertainty import (
    read_calibration,
    read_leaf_targets,
    store_calibration,
    store_leaf_targets,
)

_KINDS = ("number", "boolean", "category", "datetime", "duration")
_LOSSES = ("misclassification", "deviance", *(c.loss.name for c in CRITERIA.values() if c.loss))


def for_pickle(state: Fitted) -> Stored:
    """All of a state. Outside learners, samplers and aggregators are left for pickle to store."""
    return {"version": VERSION, "state": store_state(state, lambda each: each, False, True)}


def from_pickle(stored: Stored) -> Fitted:
    """The inverse of `for_pickle`."""
    record = Record(stored, "pickle")
    if (version := record.whole("version", 1)) > VERSION:
        raise newer_version(version, "This model")
    return record.part("state", read_state, version, lambda each: each)


def newer_version(version: int, subject: str) -> ValueError:
    """The refusal of what a later release stored."""
    return ValueError(
        f"{subject} was stored by a newer bagwood, in format version {version}; this one reads "
        f"up to version {VERSION}. Upgrade bagwood to open it."
    )


def store_state(
    state: Fitted, store_learner: Callable[[Any], Any], portable: bool, per_row: bool
) -> Stored:
    """A state as plain data. `portable` refuses outside code; `per_row` keeps what rows have."""

    def optional(value: Any, store: Callable[..., Stored], *args: Any) -> Stored | None:
        return None if value is None else store(value, *args)

    members, forest = state.members, state.members.forest
    return {
        "schema": state.schema.to_json(),
        "classes": to_plain(list(state.task.classes), portable),
        "n_outputs": int(state.task.n_columns) if state.task.has_target else 0,
        "max_features": int(state.max_features),
        "sampler": to_plain(state.sampler, portable),
        "aggregator": to_plain(state.aggregator, portable),
        "training": _store_training(state.training),
        "leaks": list(state.leaks),
        "offset": state.offset,
        "learners": [_store_member(each, store_learner) for each in members.learners] or None,
        "trees": optional(forest, pack),
        "blend": store_blend(members) if isinstance(members, Blend) else None,
        "oob_summary": optional(state.oob_summary, store_summary),
        "pruning_path": optional(members.pruning_path, _store_path),
        "calibration": optional(state.calibration, store_calibration),
        "leaf_targets": optional(state.leaf_targets, store_leaf_targets, forest),
        "survival": store_survival(members) if isinstance(members, SurvivalTrees) else None,
        "oob_rows": optional(state.oob_rows if per_row else None, _store_oob_rows),
        "draws": optional(state.resampling if per_row else None, _store_draws),
    }


def read_state(stored: Record, version: int, read_learner: Callable[[Any], Any]) -> Fitted:
    """The inverse of `store_state`. It raises unless the parts agree with each other."""
    stored = Record(migrate(stored.fields, version), stored.place)
    blended = stored["blend"] is not None
    schema = stored.part("schema", _read_schema, blended or stored["trees"] is not None)
    training = stored.part("training", _read_training)
    n_features, n_rows = len(schema.kinds), training.fingerprint.n_rows
    task = stored.optional_part("survival", read_survival_task) or _read_task(stored)
    n_classes = task.n_outputs if len(task.classes) == 1 else 0
    sampler, aggregator = from_plain(stored["sampler"]), from_plain(stored["aggregator"])
    stored.check(isinstance(sampler, Sampler), "sampler", "is no sampler")
    stored.check(isinstance(aggregator, Aggregator), "aggregator", "is no aggregator")
    forest = stored.optional_part("trees", unpack, schema.n_levels, n_classes, task.n_learnt)
    if forest is not None and task.has_target:  # Only an isolation tree has empty leaves.
        stored.check(forest.notes.rows.all(), "trees.leaf_rows", "has a leaf without rows")
    members: Members
    if blended:
        members = stored.part("blend", read_blend, schema.n_levels, task)
    elif stored["survival"] is not None:
        stored.check(forest, "trees", "is missing")
        members = stored.part("survival", read_survival_trees, forest, task)
    elif forest is not None:
        members = Trees(forest, stored.optional_part("pruning_path", _read_path))
    else:
        members = _read_learners(stored, task, n_features, read_learner)
    n_judged = 1 if blended else len(members)  # A blend is judged out of bag as a whole.
    leaks = tuple(stored.typed("leaks", list))
    stored.check(all(type(j) is int for j in leaks), "leaks", "holds what is no input")
    return Fitted(
        schema=schema,
        task=task,
        members=members,
        max_features=stored.whole("max_features", 1),
        sampler=sampler,
        aggregator=aggregator,
        training=training,
        oob_summary=stored.optional_part("oob_summary", read_summary, n_judged, n_classes),
        oob_rows=stored.optional_part("oob_rows", _read_oob_rows, n_rows, n_judged, task.n_outputs),
        resampling=stored.optional_part("draws", _read_draws, sampler, training),
        calibration=stored.optional_part("calibration", read_calibration, task.n_columns),
        leaf_targets=stored.optional_part("leaf_targets", read_leaf_targets, forest),
        leaks=leaks,
        offset=stored.optional("offset", stored.number),
    )


def _read_task(stored: Record) -> Task:
    classes = tuple(from_plain(stored.typed("classes", list)))
    n_columns = stored.whole("n_outputs", len(classes), len(classes) or MAX_ROWS)
    listed = all(isinstance(each, np.ndarray) and each.ndim == 1 and len(each) for each in classes)
    stored.check(listed, "classes", "holds no lists of labels")
    if not n_columns:
        return NoTarget()
    return Classification.of(classes) if classes else Regression(n_columns)


def _read_schema(stored: Record, encodes: bool) -> Schema:
    """Learners get the table as it came, so only a schema that `encodes` for trees has levels."""
    schema = Schema.from_json(stored.fields)
    names, kinds, width = schema.names, schema.kinds, len(schema.kinds)
    stored.check(kinds and set(kinds) <= set(_KINDS), "kinds", "holds an unknown kind")
    named = names is None or (len(names) == width and all(isinstance(n, str) for n in names))
    stored.check(named, "names", "does not name each input")
    categories = {j for j, kind in enumerate(kinds) if kind == "category" and encodes}
    stored.check(schema.levels.keys() == categories, "levels", "does not match the kinds")
    types = {kind for levels in schema.levels.values() for kind in set(map(type, levels))}
    stored.check(types <= {str, int, float}, "levels", "holds what is no level")
    listed = schema.ordered <= categories and all(type(j) is int for j in schema.ordered)
    stored.check(listed, "ordered", "holds what is no category")
    for j, counts in schema.level_counts.items():
        whole = all(type(n) is int and 0 <= n < 2**63 for n in counts)
        matches = whole and j in categories and len(counts) == len(schema.levels[j])
        stored.check(matches, "level_counts", "does not match the levels")
    stored.check(schema.rescalings.keys() <= set(range(width)), "rulers", "is out of range")
    types = {type(number) for rescaling in schema.rescalings.values() for number in rescaling[:2]}
    stored.check(types <= {float}, "rulers", "holds what is no number")
    return schema


def _store_training(facts: TrainingFacts) -> Stored:
    outliers = facts.adjustments.outliers
    return {
        "n_rows": int(facts.fingerprint.n_rows),
        "inputs_checksum": int(facts.fingerprint.inputs),
        "targets_checksum": int(facts.fingerprint.targets),
        "weights_checksum": int(facts.draws_checksum),
        "duplicate_share": store_number(facts.duplicate_share),
        "target_name": None if facts.target_name is None else str(facts.target_name),
        "n_groups": None if facts.n_groups is None else int(facts.n_groups),
        "seed": int(facts.seed),
        "m": int(facts.m),
        "least_out_of_bag": store_number(facts.adjustments.least_out_of_bag),
        "stratify_rows": bool(facts.adjustments.stratify_rows),
        "outliers": narrowed(np.array(outliers)) if outliers else None,
        "repeatable": bool(facts.repeatable),
        "n_partitions": facts.n_partitions,
        "n_units": None if facts.n_units is None else int(facts.n_units),
    }


def _read_training(stored: Record) -> TrainingFacts:
    checksums = stored.whole("inputs_checksum"), stored.whole("targets_checksum")
    n_rows = stored.whole("n_rows", 1)
    outliers = stored.optional("outliers", stored.bounded, (None,), 0, n_rows - 1)
    adjustments = Adjustments(
        stored.number("least_out_of_bag"),
        stored.typed("stratify_rows", bool),
        () if outliers is None else tuple(outliers.tolist()),
    )
    stored.check(0 <= adjustments.least_out_of_bag < 1, "least_out_of_bag", "is out of range")
    return TrainingFacts(
        fingerprint=Fingerprint(n_rows, *checksums),
        duplicate_share=stored.number("duplicate_share"),
        target_name=stored.optional("target_name", stored.typed, str),
        n_groups=stored.optional("n_groups", stored.whole),
        seed=stored.whole("seed"),
        m=stored.whole("m", 1),
        draws_checksum=stored.whole("weights_checksum"),
        adjustments=adjustments,
        repeatable=stored.typed("repeatable", bool),
        n_partitions=stored.optional("n_partitions", stored.whole),
        n_units=stored.optional("n_units", stored.whole, 1, n_rows),
    )


def _store_member(member: Any, store_learner: Callable[[Any], Any]) -> Stored:
    return {"model": store_learner(member.estimator), "features": member.features}


def _read_learners(
    stored: Record, task: Task, n_features: int, read_learner: Callable[[Any], Any]
) -> Members:
    from ..members.learners import Learners
    from ..members.outside_learner import Member

    members = []
    for each in (Record(fields, "learner") for fields in stored.typed("learners", list)):
        features = each.optional("features", each.bounded, (None,), 0, n_features - 1)
        members.append(Member(read_learner(each["model"]), features))
    stored.check(members, "learners", "is empty")
    return Learners(members, task)


def _store_path(path: PruningPath) -> Stored:
    names = ("loss", "leaves", "penalty", "training_error", "cv_error")
    return {name: getattr(path, name) for name in names}


def _read_path(stored: Record) -> PruningPath:
    leaves = stored.bounded("leaves", (None,), 1, MAX_ROWS)
    stored.check(len(leaves), "leaves", "is empty")
    return PruningPath(
        stored.choice("loss", _LOSSES),
        leaves,
        stored.floats("penalty", leaves.shape),
        stored.floats("training_error", leaves.shape),
        stored.optional("cv_error", stored.floats, leaves.shape),
    )


def _store_oob_rows(oob: OutOfBag) -> Stored:
    return {name: getattr(oob, name) for name in ("predictions", "counts", "curve", "spread")}


def _read_oob_rows(stored: Record, n_rows: int, n_members: int, width: int) -> OutOfBag:
    return OutOfBag(
        stored.floats("predictions", (n_rows, width)),
        stored.bounded("counts", (n_rows,), 0, n_members).astype(np.int32, copy=False),
        stored.floats("curve", (n_members,)),
        stored.optional("spread", stored.floats, (n_rows,)),
    )


def _store_draws(draws: Resampling) -> Stored:
    return {"weights": draws.weights, "groups": draws.group_of_row, "strata": draws.strata}


def _read_draws(stored: Record, sampler: Sampler, facts: TrainingFacts) -> Resampling:
    n_rows = facts.fingerprint.n_rows
    weights = stored.optional("weights", stored.bounded, (n_rows,), 0, sys.float_info.max, "f")
    stored.check(weights is None or weights.any(), "weights", "is all zero")
    return Resampling(
        sampler,
        n_rows,
        facts.m,
        seed=facts.seed,
        adjustments=facts.adjustments,
        weights=None if weights is None else weights.astype(np.float64, copy=False),
        strata=stored.optional("strata", stored.array, "iu", (n_rows,)),
        groups=stored.optional("groups", stored.array, "iu", (n_rows,)),
    )
