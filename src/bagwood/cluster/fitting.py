"""m-out-of-n bagging on a Dask collection: survey it, sample it, and fit members to the samples."""

import itertools
import math
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from dask import delayed
from numpy.typing import NDArray
from sklearn.base import clone

from ..bagging import Draws, Learner, Resampling, Threads, Truth, count_threads, samplers
from ..bagging.ensemble import finish_tally, gather_evidence, with_progress
from ..bagging.out_of_bag import start_tally
from ..estimators.fitted import Training
from ..estimators.parameters import as_seed
from ..estimators.tree_models import check_memory
from .parcels import Parcel
from .partitions import Rows, line_up
from .sampling import JUDGED, Sampling
from .survey import Survey, mark
from .workers import Cluster, ThisMachine, current_workers

_ROWS_PER_TASK = 2**20  # Drawn or judged, over all of a task's members: it bounds the result.


def fit_partitions(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, **fit_params: Any
) -> Any:
    """The work of an ensemble's ``fit`` when X is a Dask DataFrame or Array."""
    model._check_parameters()
    started, sampler = time.perf_counter(), model._sampler()
    _refuse_what_needs_all_rows(model, groups, fit_params)
    seed, workers = as_seed(model.random_state), current_workers(model.n_jobs)
    partitions, template = line_up(workers, X, y, sample_weight), clone(model)
    survey = Survey.of(template, partitions, workers)
    sampler_decides = isinstance(sampler, samplers.Everything | samplers.Balanced)
    sampling = Sampling.plan(
        survey, model.max_samples, sampler_decides, workers.bytes_per_thread, seed
    )
    job = _Job(template, survey, sampling)
    passes = _Passes(job, partitions, workers)

    # The client gets the judged rows, to add up their predictions in the members' order.
    judged_rows, sample = passes.begin()
    data = survey.read(model, judged_rows)
    aggregator, judge = model._aggregator(data), model._learner(data, 1)
    tally = None
    if model._wants_out_of_bag(sample.leaves_rows_out):
        truth = Truth(data.y, data.n_classes, data.weights)
        tally = start_tally(truth, aggregator, model.n_estimators)

    def parts() -> Iterator[Any]:
        for batch, evidence in passes.fit(type(tally)):
            if tally is not None:
                tally.add(*evidence)
            yield batch

    members = judge.join(parts())
    oob = finish_tally(tally, judge, members, Threads(count_threads(model.n_jobs)))
    facts = replace(
        sample.training,
        fingerprint=survey.fingerprint,
        repeatable=False,
        n_partitions=len(partitions),
    )
    return model._finish(model._state(data, members, sampler, aggregator, facts, oob), started)


def _refuse_what_needs_all_rows(model: Any, groups: Any, fit_params: dict[str, Any]) -> None:
    sampler = model._sampler()
    needs = {
        "groups": groups is not None,
        "A warm start": model._continued() is not None,
        "quantiles=True": getattr(model, "quantiles", False),
        "A block sampler": isinstance(sampler, samplers.Block),
        "A sampler with its own strata": getattr(sampler, "strata", None) is not None,
        f"The fit parameter {next(iter(fit_params), '')!r}": fit_params,
    }
    for name in (name for name, needed in needs.items() if needed):
        raise ValueError(
            f"{name} cannot be used with a Dask collection, whose rows are sampled one by one. "
            "Leave it out, or pass data in memory, which bw.distributed also fits on a cluster."
        )


@dataclass(frozen=True, eq=False)
class _Facts:
    """What the client needs to know of the draws from a sample."""

    training: Training
    leaves_rows_out: bool


@dataclass(frozen=True, eq=False)
class _Sample:
    """A sample that is ready for members to be fitted to.

    Its rows at ``shared[0]`` are those at ``shared[1]`` of the sample that judges.
    """

    learner: Learner[Any]
    resampling: Resampling
    facts: _Facts
    shared: Sequence[NDArray[np.intp]]


@dataclass(frozen=True, eq=False)
class _Job:
    """The steps that run on the workers, and what they all need to know."""

    model: Any
    survey: Survey
    sampling: Sampling

    def cut(self, rows: Rows, partition: int, samples: Sequence[int]) -> list[Rows]:
        """Each sample's piece of one partition."""
        if mark(self.model, rows) != self.survey.marks[partition]:
            raise ValueError(
                f"Partition {partition} changed its rows or their order between two readings, as "
                "after a shuffle or a merge. Call .persist() on the data, or write it to Parquet."
            )
        return [rows.take(self.sampling.rows(sample, partition)) for sample in samples]

    def join(self, *pieces: Rows) -> Parcel[Rows]:
        """One sample's rows."""
        return Parcel(Rows.join(pieces))

    def prepare(self, number: int, rows: Parcel[Rows]) -> Parcel[_Sample]:
        """Encode and rank a sample, and bind the sampler to it."""
        model, sampling = self.model, self.sampling
        data = self.survey.read(model, rows.open())
        resampling, training = data.resample(
            model._sampler(), sampling.m, sampling.seed, model._class_weight()
        )
        facts = _Facts(training, resampling.leaves_rows_out or not sampling.is_whole)
        ours, judged = sampling.row_numbers(number), sampling.row_numbers(JUDGED)
        _, *shared = np.intersect1d(ours, judged, assume_unique=True, return_indices=True)
        return Parcel(_Sample(model._learner(data, 1), resampling, facts, shared))

    def describe(self, sample: Parcel[_Sample]) -> Parcel[_Facts]:
        """The facts alone, since a sample is too large for the client."""
        return Parcel(sample.open().facts)

    def appoint(self, rows: Parcel[Rows]) -> Parcel[Learner[Any]]:
        """A learner that holds the judged rows, to predict them."""
        return Parcel(self.model._learner(self.survey.read(self.model, rows.open()), 1))

    def fit(
        self, sent: Parcel[_Sample], judge: Parcel[Learner[Any]], members: range, tally: type
    ) -> Parcel[list[tuple[Any, tuple[Any, ...]]]]:
        """Batches of members, each with its evidence on the judged rows that it did not draw."""
        sample, results = sent.open(), []
        learner, (ours, judged) = sample.learner, sample.shared
        for batch in _divide(members, learner.batch_size):
            draws = sample.resampling.draws(batch)
            fitted = learner.fit(draws)
            barred = np.zeros((len(batch), self.sampling.judged_size), np.bool_)
            barred[:, judged] = ~draws.out_of_bag[:, ours]
            on_judged: Draws = replace(draws, n_rows=barred.shape[1], barred=barred)
            results.append((fitted, gather_evidence(tally, judge.open(), fitted, on_judged)))
        return Parcel(results)


class _Passes:
    """The passes over the data. Each cuts as many samples as fill a third of the workers' room."""

    def __init__(
        self, job: _Job, partitions: Sequence[Any], workers: Cluster | ThisMachine
    ) -> None:
        self.job, self.partitions, self.workers = job, partitions, workers
        self.sent = delayed(Parcel(job), traverse=False)
        self.batches = job.sampling.batches(job.model.n_estimators)
        room = workers.n_workers * workers.bytes_per_thread / 3
        at_once = max(1, int(room / (job.sampling.size * job.survey.bytes_per_row)))
        self.passes = _divide(range(min(self.batches), max(self.batches) + 1), at_once)

    def begin(self) -> tuple[Rows, _Facts]:
        """Make the first pass. Returns the judged rows, and the facts of the first sample."""
        first, *others = self.passes[0]
        judged, rows, *later = self._cut([JUDGED, first, *others])
        judge, sample = self._step("appoint", judged), self._step("prepare", first, rows)
        judged, self.judge, sample, *later = self.workers.persist([judged, judge, sample, *later])
        self.samples = [sample, *self._prepare(others, later)]
        found = self.workers.compute([judged, self._step("describe", sample)])
        judged_rows, facts = (parcel.open() for parcel in found)
        return judged_rows, facts

    def fit(self, tally: type) -> Iterator[tuple[Any, tuple[Any, ...]]]:
        """All batches of members in order, each with its evidence."""
        sampling, n_members = self.job.sampling, self.job.model.n_estimators
        size = _ROWS_PER_TASK // max(sampling.m or sampling.size, sampling.judged_size)
        size = max(1, min(size, math.ceil(n_members / (4 * self.workers.n_workers))))
        shares = {number: _divide(members, size) for number, members in self.batches.items()}

        def results() -> Iterator[Any]:
            for numbers in self.passes:
                samples = self.samples or self._prepare(numbers, self._cut(numbers))
                tasks = [
                    self._step("fit", sample, self.judge, members, tally)
                    for number, sample in zip(numbers, samples, strict=True)
                    for members in shares[number]
                ]
                self.samples = []
                yield from self.workers.compute(tasks)

        everything = list(itertools.chain.from_iterable(shares.values()))
        unit = "trees" if self.job.survey.members is None else "members"
        for i, parcel in enumerate(with_progress(results(), everything, unit)):
            if i == 0:  # The model ends up on this machine.
                first = parcel.open()[0][0]
                check_memory(n_members, sys.getsizeof(Parcel(first)) // len(first))
            yield from parcel.open()

    def _cut(self, numbers: Sequence[int]) -> list[Any]:
        """The rows of these samples, from one reading of each partition that has any."""
        cuts = [
            self._step("cut", self.partitions[k], k, list(numbers))
            for k in np.flatnonzero(self.job.sampling.lengths).tolist()
        ]
        return [self._step("join", *(pieces[i] for pieces in cuts)) for i in range(len(numbers))]

    def _prepare(self, numbers: Sequence[int], rows: Sequence[Any]) -> list[Any]:
        return [self._step("prepare", *pair) for pair in zip(numbers, rows, strict=True)]

    def _step(self, name: str, *arguments: Any) -> Any:
        return delayed(_run_step, name=f"bagwood_{name}")(self.sent, name, *arguments)


def _run_step(job: Parcel[_Job], name: str, *arguments: Any) -> Any:
    # Arrow keeps the memory of partitions long gone, and Dask counts it against the worker.
    pa.default_memory_pool().release_unused()
    return getattr(job.open(), name)(*arguments)


def _divide(whole: range, size: int) -> list[range]:
    return [whole[i : i + size] for i in range(0, len(whole), size)]
