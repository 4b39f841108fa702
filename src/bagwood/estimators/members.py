"""Running an outside learner's members: on which workers they are fitted, and how they predict."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import narwhals.dependencies as libraries
import numpy as np

from ..bagging import (
    Executor,
    OutOfBag,
    Processes,
    Threads,
    aggregators,
    count_threads,
    fit_ensemble,
)
from ..bagging.executors import plugged_in
from ..data import Schema, read_any
from .base import Floats
from .ensemble import Plan
from .fitted import Fitted
from .learners import Member, OutsideLearner, as_indexable, take, take_parameters
from .settings import Configured
from .single_trees import DecisionTree

_SECONDS_WORTH_PROCESSES = 4.0  # Starting them takes about a second, mostly for imports.
_SECONDS_WORTH_THREADS = 3e-3  # Members that predict faster only contend for the GIL.
_CELLS_PER_BLOCK = 2**23  # Members by rows by outputs held at once.
_FEW_COLUMNS = 32  # Up to here, NumPy's loops along a row are too short to run at speed.


def fit_members(
    learner: OutsideLearner, plan: Plan, n_jobs: int | None
) -> tuple[list[Member], OutOfBag | None]:
    """Carry out a plan on threads or in processes, whichever suits the learner."""
    n_workers, done = count_threads(n_jobs), len(plan.fitted or ())
    executor: Executor = Threads(1)
    if n_workers > 1 and _suits_threads(learner.estimator, n_jobs):
        executor = Threads(n_workers)
    elif n_workers > 1 and (n_jobs is not None or plugged_in.get()):
        executor = Processes(n_workers)
    elif n_workers > 1 and done < plan.n_members:
        # Nobody asked for processes, so the next member's time decides whether they pay.
        started = time.perf_counter()
        first = learner.fit(plan.resampling.draws(range(done, done + 1)))
        done += 1
        seconds = (time.perf_counter() - started) * (plan.n_members - done)
        plan = replace(plan, fitted=[*(plan.fitted or ()), *first])
        if seconds > _SECONDS_WORTH_PROCESSES:
            executor = Processes(n_workers)
    return fit_ensemble(learner, executor=executor, **vars(plan))


def _suits_threads(estimator: Any, n_jobs: int | None) -> bool:
    """scikit-learn's trees release the GIL for most of a fit, which does by default."""
    theirs = type(estimator).__module__.startswith("sklearn.tree")
    return isinstance(estimator, DecisionTree) or (theirs and n_jobs is None)


def aligned(schema: Schema, X: Any) -> Any:
    """X with the training table's columns, in their order."""
    X = as_indexable(X)
    sources = schema.locate(read_any(take(X, slice(1))))
    if sources is not None:
        return take(X, columns=np.array(sources))
    if schema.names is None and libraries.is_pandas_dataframe(X):
        return X.set_axis(range(X.shape[1]), axis=1)  # A member may know its inputs by number.
    return X


def ask_outputs(state: Fitted) -> Callable[[Member, Any, Any], Floats]:
    """What asks a member for its targets, or for the shares of all the ensemble's classes."""
    n_classes = len(state.classes[0]) if state.classes else 0
    return lambda member, X, params: member.outputs(X, n_classes, params)


def over_members(
    state: Fitted, X: Any, ask: Callable[..., Floats], params: dict[str, Any], n_jobs: int | None
) -> Floats:
    """Aggregate ``ask(member, rows, params)`` over the members, a block of rows at a time."""
    members, X = state.members, aligned(state.schema, X)
    n_rows, width = X.shape[0], len(state.classes[0]) if state.classes else state.n_outputs
    size = max(256, _CELLS_PER_BLOCK // (len(members) * width))
    blocks = []
    for start in range(0, max(n_rows, 1), size):
        rows = slice(start, start + size)
        block = X if n_rows <= size else take(X, rows)
        if isinstance(block, np.ndarray) and block.shape[1] <= _FEW_COLUMNS:
            block = np.asfortranarray(block)
        task = partial(ask, X=block, params=take_parameters(params, rows, n_rows))
        started = time.perf_counter()
        first = task(members[0])
        if time.perf_counter() - started > _SECONDS_WORTH_THREADS:
            others = Threads(count_threads(n_jobs)).map(Configured(task), members[1:])
        else:
            others = map(task, members[1:])
        if type(state.aggregator) is aggregators.Mean:  # The same bits, without holding them all.
            blocks.append(sum(others, first) / len(members))
        else:
            blocks.append(state.aggregator([first, *others]))
    return np.concatenate(blocks)
