"""What a model file holds, for someone who is about to use it or to pass it on."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..._results import Result, Table, Verbatim
from ..._wording import format_list
from ...blending import Additive, Blend
from ...fitting import Fitted
from ...trees import Forest
from .storing import open_file

_INPUTS_SHOWN = 50


@dataclass(frozen=True, repr=False, eq=False)
class ModelFile(Result):
    """The contents of a model file.

    Attributes
    ----------
    model : str
        The estimator, with the parameters that differ from the defaults.
    format_version, written_by, bytes, trees, nodes, rows, task, target, oob_error
    classes : list
        The labels of each output; empty for regression.
    inputs : list of dict
        Each input's ``name``, ``type`` and ``levels``.
    holds : list of str
        Everything in the file that comes from the training data.
    """

    model: str
    format_version: int
    written_by: str
    bytes: int
    trees: int
    nodes: int
    rows: int
    target: str | None
    classes: list[list[Any]]
    oob_error: float | None
    inputs: list[dict[str, Any]]
    holds: list[str]
    task: str

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values."""
        return asdict(self)

    def to_frame(self) -> pd.DataFrame:
        """One row for each input."""
        return pd.DataFrame(self.inputs)

    def blocks(self) -> list[str | Table]:
        """The model, its inputs, and what it tells of its training data."""
        facts = [
            ["format version", f"{self.format_version} (bagwood {self.written_by})"],
            *([name, f"{getattr(self, name):,}"] for name in ("bytes", "trees", "nodes")),
            ["training rows", f"{self.rows:,}"],
        ]
        if self.oob_error is not None:
            measure = "1 - concordance" if self.task == "survival" else "MSE"
            amount = f"{self.oob_error:,.4g} ({measure})"
            error = f"{self.oob_error:.2%}" if self.classes else amount
            facts.append(["out-of-bag error", error])
        outcome = "; ".join(map(format_list, self.classes)) or "numbers"
        outcome = "the time to an event" if self.task == "survival" else outcome
        inputs = [
            f"{each['name']}: {each['type']}"
            + f" ({format_list(each['levels'])})" * bool(each["levels"])
            for each in self.inputs
        ]
        listed = format_list(inputs, _INPUTS_SHOWN, "\n  ")
        aim = f"Predicts {self.target or 'y'} ({outcome}) from"
        aim = "Has no target, and reads" if self.task == "no target" else aim
        warning = "The file is not anonymous. It holds no input table, but it does hold:"
        return [
            Verbatim(self.model),
            Table([], facts),
            Verbatim(f"{aim}:\n  {listed}"),
            Verbatim("\n".join([warning, *(f"  - {item}" for item in self.holds)])),
        ]


def describe(path: str | os.PathLike[str]) -> ModelFile:
    """Check a model file, and list what it holds."""
    stored, version, release = open_file(path)
    model = stored.estimator
    state: Fitted = model.fitted_
    schema = state.schema
    forests = [each for each in _models(state) if isinstance(each, Forest)]
    inputs = [
        {"name": name, "type": kind, "levels": list(schema.levels.get(j, ()))}
        for j, (name, kind) in enumerate(zip(schema.labels, schema.kinds, strict=True))
    ]
    return ModelFile(
        model=repr(model),
        format_version=version,
        written_by=release,
        bytes=Path(path).expanduser().stat().st_size,
        trees=sum(map(len, forests)),
        nodes=sum(forest.n_nodes for forest in forests),
        rows=state.training.fingerprint.n_rows,
        target=state.training.target_name,
        classes=[labels.tolist() for labels in state.task.classes],
        oob_error=state.oob_summary.scores.error if state.oob_summary else None,
        inputs=inputs,
        holds=_holdings(model, state),
        task=state.task.name,
    )


def _states(state: Fitted) -> list[Fitted]:
    """The state, and those of the learners that it bags."""
    learners = state.members.learners
    return [state, *(inner for each in learners for inner in _states(each.estimator.fitted_))]


def _models(state: Fitted) -> list[Forest | Additive | None]:
    """The forests and additive models of a state and its learners."""
    found: list[Forest | Additive | None] = []
    for members in (each.members for each in _states(state)):
        found += (
            [p.model for p in members.parts] if isinstance(members, Blend) else [members.forest]
        )
    return found


def _holdings(model: Any, state: Fitted) -> list[str]:
    states, draws = _states(state), state.resampling  # Bagged learners have a schema each.
    per_row = draws and any(
        a is not None for a in (draws.weights, draws.group_of_row, draws.strata)
    )
    leaves = "class shares" if state.task.classes else "prediction (for one row, its very target)"
    present = {
        "the names of the columns": state.schema.names,
        "the levels of every category, and their counts": any(
            each.schema.levels for each in states
        ),
        "the class labels": state.task.classes,
        "thresholds, which lie between values of the inputs": True,
        "a few exact values of very long numbers": any(each.schema.rescalings for each in states),
        "each leaf's size" + f" and {leaves}" * state.task.has_target: True,
        "values of the inputs and pairs of levels that occur, with their effects": any(
            isinstance(each, Additive) for each in _models(state)
        ),
        "the least, mean and greatest target": any(
            isinstance(each.members, Blend) and not each.task.classes for each in states
        ),
        "checksums of the training data": True,
        "the numbers of the rows with wild targets": state.training.adjustments.outliers,
        "out-of-bag scores over all rows": state.oob_summary,
        "cross-validated errors of pruning": state.members.pruning_path,
        "sorted out-of-bag errors, for intervals": state.calibration,
        "every training target, and its leaves (quantiles=True)": any(
            each.leaf_targets for each in states
        ),
        "every training row's time, event, weight and leaves": state.task.name == "survival",
        "each row's stratum, as given to the sampler": getattr(state.sampler, "strata", None)
        is not None,
        "each row's out-of-bag prediction (per_row=True)": state.oob_rows,
        "each row's weight, group or class, as far as draws need them (per_row=True)": per_row,
        f"metadata: {getattr(model, 'metadata_', None)}": hasattr(model, "metadata_"),
    }
    return [item for item, held in present.items() if held]
