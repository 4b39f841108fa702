"""The part of a summary that says what kind of ensemble a model is."""

from __future__ import annotations

from typing import Any

from ..bagging import samplers
from ..estimators.auto_forests import AutoForestModel
from ..estimators.forests import ForestModel
from ..fitting import Fitted
from ..members.base import count_features


def describe_ensemble(model: Any, state: Fitted) -> tuple[str, dict[str, Any]]:
    """The kind of ensemble, and its settings: the sampling only where it is not the usual."""
    count, facts = len(state.members), state.training
    settings: dict[str, Any] = {"trees": count, "inputs_per_split": state.max_features}
    if isinstance(model, AutoForestModel):
        kind, settings = "Blended forest", {"trees": count}
    elif state.members.forest is None:
        learner = "tree" if model.estimator is None else type(model.estimator).__name__
        kind = f"Bagged {learner}"
        settings = {"members": count, "inputs_per_member": state.max_features}
    elif not isinstance(model, ForestModel):
        kind = "Bagged trees"
        if model.estimator is not None:
            settings["inputs_per_split"] = count_features(
                model.estimator.max_features, state.max_features
            )
    elif model.splitter == "random":
        kind = "Extra trees"
    else:
        kind = "Random forest" if state.max_features < len(state.schema.kinds) else "Bagged trees"
    if facts.n_groups:
        settings["groups"] = facts.n_groups
    if facts.n_partitions:
        settings["partitions"] = facts.n_partitions
    if facts.n_partitions or facts.m != (facts.n_groups or facts.fingerprint.n_rows):
        settings["resample_size"] = int(facts.m)
    if type(state.sampler) not in (samplers.Bootstrap, samplers.Everything):
        settings["sampler"] = _name(state.sampler)
    if (aggregate := _name(getattr(state.aggregator, "inner", state.aggregator))) != "mean":
        settings["aggregate"] = aggregate
    return kind, settings


def _name(part: object) -> str:
    return type(part).__name__.strip("_").lower()
