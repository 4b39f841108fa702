"""The one loop over members, and fitting an ensemble with it."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from .aggregators import Aggregator, Mean
from .block_pass import BlockLearner, BlockPass
from .draws import Draws, RowLists
from .enough import AtLeast, StoppingRule
from .executors import Executor, Threads, count_threads, plugged_in
from .out_of_bag import MaskedPass, OutOfBag, Outputs, RunningTally, start_tally
from .resampling import Resampling
from .truth import Truth

T = TypeVar("T")
Batch = TypeVar("Batch")
Tally = RunningTally | BlockPass | MaskedPass

_PROGRESS_DELAY = 2.0  # Seconds before a bar appears.
_CELLS_PER_BLOCK = 2**19  # Members by rows by outputs that a thread aggregates at once.


def run_members(
    task: Callable[[Draws], T],
    resampling: Resampling,
    members: range,
    *,
    batch_size: int,
    executor: Executor,
    unit: str = "members",
) -> Iterator[T]:
    """The task's results on batches of draws, in the members' order.

    An executor that is plugged in takes the place of the one given, so the task must be
    picklable. Its result for a member must not depend on the batch that the member is in.
    """
    executor = plugged_in.get() or executor
    # Each worker gets equally many batches, so that all end together; four, unless that makes
    # them so small that calls would cost more than they balance.
    full_rounds = len(members) / (batch_size * executor.n_workers)
    n_rounds = math.ceil(max(full_rounds, min(4, 8 * full_rounds)))
    n_batches = max(1, min(n_rounds * executor.n_workers, len(members)))
    ends = [len(members) * i // n_batches for i in range(n_batches + 1)]
    batches = [members[start:stop] for start, stop in pairwise(ends) if start < stop]
    return run_batches(task, resampling, batches, executor, unit)


def run_batches(
    task: Callable[[Draws], T],
    resampling: Resampling,
    batches: Sequence[range],
    executor: Executor,
    unit: str = "members",
) -> Iterator[T]:
    """`run_members` in given batches, for a task whose result depends on them, as a sum does."""
    results = (plugged_in.get() or executor).map(_OnDraws(task, resampling), batches)
    return with_progress(results, batches, unit)


def with_progress(results: Iterator[T], batches: Sequence[range], unit: str) -> Iterator[T]:
    """The results of these batches of members, with a bar if someone is watching a long wait."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not watched:
        yield from results
        return
    from tqdm import tqdm

    done = batches[0].start if batches else 0  # In an earlier stage, or before a warm start.
    total = done + sum(map(len, batches))
    with tqdm(
        initial=done, total=total, unit=f" {unit}", delay=_PROGRESS_DELAY, leave=False
    ) as bar:
        for result, batch in zip(results, batches, strict=True):
            bar.update(len(batch))
            yield result


def map_row_blocks(
    task: Callable[[slice], NDArray[Any]],
    shape: tuple[int, int, int],
    n_jobs: int | None,
    cells: int = _CELLS_PER_BLOCK,
) -> NDArray[Any]:
    """A task's results on blocks of rows, joined.

    All members' predictions have this shape: members by rows by outputs. A block's part of them
    is small enough to hold.
    """
    n_members, n_rows, n_outputs = shape
    size = max(64, cells // (n_members * n_outputs))
    threads = Threads(count_threads(n_jobs) if n_rows > size else 1)
    return np.concatenate(threads.map_blocks(task, max(n_rows, 1), size))


@dataclass(frozen=True)
class _OnDraws(Generic[T]):
    """Draws are made where the task runs: only a range of members travels with each call."""

    task: Callable[[Draws], T]
    resampling: Resampling

    def __call__(self, members: range) -> T:
        return self.task(self.resampling.draws(members))


@dataclass(frozen=True)
class Batches(Iterator[Batch]):
    """Batches as they come, for a learner that would like to make room for all members first."""

    parts: Iterator[Batch]
    n_members: int  # At least.

    def __next__(self) -> Batch:
        return next(self.parts)


class Learner(Protocol[Batch]):
    """Fits members to resamples of the training data, which it holds.

    ``Batch`` is any collection of fitted members that has a length and can be sliced.
    """

    @property
    def batch_size(self) -> int:
        """The most members worth fitting in one call."""

    def fit(self, draws: Draws) -> Batch:
        """One member for each draw."""

    def join(self, parts: Iterator[Batch]) -> Batch:
        """Consecutive batches as one collection."""

    def predict_held_out(self, members: Batch, held_out: RowLists) -> Outputs:
        """Each member's predictions for its own list of training rows."""

    def predict_training(self, members: Batch, rows: slice) -> NDArray[np.float64]:
        """All members' predictions for a block of training rows: members by rows by outputs."""


def fit_ensemble(
    learner: Learner[Batch],
    resampling: Resampling,
    n_members: int,
    *,
    executor: Executor,
    truth: Truth | None = None,
    aggregator: Aggregator = Mean(),  # noqa: B008
    fitted: Any = None,
    unit: str = "members",
    check_room: Callable[[int], None] = lambda n_new: None,
) -> tuple[Batch, OutOfBag | None]:
    """Fit members up to ``n_members``, after those already ``fitted``, if any.

    Given the ``truth``, all members, old and new, are also judged on the rows they left out.
    A count that is `AtLeast` needs it. ``check_room`` is told how many members are about to be
    fitted, and may refuse them.
    """
    tally: Tally | None = None if truth is None else start_tally(truth, aggregator)
    n_fitted = 0 if fitted is None else len(fitted)
    rule = None
    if isinstance(n_members, AtLeast):
        if not isinstance(tally, RunningTally | MaskedPass):
            raise ValueError("The number of members can be chosen only if they are judged.")
        rule = StoppingRule(tally, ignored=resampling.outliers)
        stages = rule.stages(n_members)
    else:
        stages = iter([range(n_members)])
        # Members are judged as they come only if a rule waits for it, or other machines can.
        local = plugged_in.get() is None
        if local and isinstance(tally, RunningTally) and isinstance(learner, BlockLearner):
            tally = BlockPass(tally, learner)

    def run(members: range, existing: Any) -> Iterator[Batch]:
        task = _FitBatch(learner, existing, type(tally))
        batches = run_members(
            task, resampling, members, batch_size=learner.batch_size, executor=executor, unit=unit
        )
        for batch, evidence in batches:
            if tally is not None:
                tally.add(*evidence)
            if rule is not None:
                rule.watch(partial(learner.predict_training, batch))
            yield batch

    def parts() -> Iterator[Batch]:
        for stage in stages:
            if old := range(stage.start, min(stage.stop, n_fitted)):
                yield from [fitted] if tally is None else run(old, fitted)
            if new := range(max(stage.start, n_fitted), stage.stop):
                check_room(len(new))
                yield from run(new, None)
        if spare := range(stage.stop, n_fitted):  # A warm start may have more than enough.
            yield from run(spare, fitted)

    ensemble = learner.join(Batches(parts(), n_members))
    return ensemble, finish_tally(tally, learner, ensemble, Threads(executor.n_workers))


def gather_evidence(
    tally: type, learner: Learner[Batch], batch: Batch, draws: Draws
) -> tuple[Any, ...]:
    """The arguments of this kind of tally's ``add``, for a batch judged on the learner's rows."""
    if tally is RunningTally:
        return draws.held_out, learner.predict_held_out(batch, draws.held_out)
    if tally in {BlockPass, MaskedPass}:
        return (np.packbits(draws.out_of_bag, axis=1),)
    return ()


def finish_tally(
    tally: Tally | None,
    learner: Learner[Batch],
    ensemble: Batch,
    executor: Executor,
) -> OutOfBag | None:
    """The out-of-bag results, once a tally has taken in every member."""
    if isinstance(tally, BlockPass):
        return tally.finish(ensemble, executor.n_workers)
    if isinstance(tally, MaskedPass):
        predict = partial(learner.predict_training, ensemble)
        return tally.finish(predict, plugged_in.get() or executor)
    return None if tally is None else tally.finish()


@dataclass(frozen=True)
class _FitBatch(Generic[Batch]):
    """Fits a batch, and gathers what the out-of-bag tally needs while the draws are at hand."""

    learner: Learner[Batch]
    existing: Any
    tally: type

    def __call__(self, draws: Draws) -> tuple[Batch, tuple[Any, ...]]:
        if self.existing is None:
            batch = self.learner.fit(draws)
        else:
            batch = self.existing[draws.members.start : draws.members.stop]
        return batch, gather_evidence(self.tally, self.learner, batch, draws)
