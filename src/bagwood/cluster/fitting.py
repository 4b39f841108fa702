"""m-out-of-n bagging on a Dask collection: survey it, sample it, and fit members to the samples."""

import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from dask import delayed
from numpy.typing import NDArray

from .._messages import message
from ..bagging import AtLeast, Draws, Learner, Resampling, Threads, count_threads, samplers
from ..bagging.ensemble import finish_tally, gather_evidence, with_progress
from ..bagging.out_of_bag import start_tally
from ..bagging.resampling import resample_size
from ..blending.recipe import BlendRecipe
from ..fitting import Fitted, Recipe, TrainingFacts, as_seed
from ..fitting.draws import plan_draws, robust_share
from ..fitting.fit import make_state, wants_out_of_bag
from ..members.trees import check_memory
from .parcels import Parcel
from .partitions import Rows, line_up
from .sampling import JUDGED, Sampling
from .survey import Survey, checksum
from .workers import Cluster, ThisMachine, current_workers

_ROWS_PER_TASK = 2**20  # Drawn or judged, over all of a task's members: it bounds the result.


def fit_partitions(
    recipe: Recipe, X: Any, y: Any, sample_weight: Any, groups: Any, earlier: Fitted | None
) -> Fitted:
    """What ``fitting.fit`` does, when X is a Dask DataFrame or Array."""
    _refuse_what_needs_all_rows(recipe, groups, earlier)
    workers = current_workers(recipe.n_jobs)
    partitions = line_up(workers, X, y, sample_weight)
    survey = Survey.of(recipe, partitions, workers)
    aggregator = survey.task.adapt(recipe.aggregator)
    sampling = _plan_samples(recipe, survey, workers.bytes_per_thread)
    passes = _Passes(
        _Job(replace(recipe, max_samples=sampling.m), survey, sampling), partitions, workers
    )

    # The client gets the judged rows, to add up their predictions in the members' order.
    judged_rows, sample = passes.begin()
    data = survey.read(recipe, judged_rows)
    judge, tally = recipe.members.learner(data), None
    if wants_out_of_bag(recipe, sample.leaves_rows_out):
        tally = start_tally(data.truth, aggregator)

    def parts() -> Iterator[Any]:
        for batch, evidence in passes.fit(type(tally)):
            if tally is not None:
                tally.add(*evidence)
            yield batch

    joined = judge.join(parts())
    oob = finish_tally(tally, judge, joined, Threads(count_threads(recipe.n_jobs)))
    facts = replace(
        sample.training,
        fingerprint=survey.fingerprint,
        adjustments=replace(sample.training.adjustments, outliers=()),  # Those of one sample.
        repeatable=False,
        n_partitions=len(partitions),
    )
    members = recipe.members.members(joined, data.task)
    return make_state(recipe, data, members, aggregator, facts, oob)


def _plan_samples(recipe: Recipe, survey: Survey, room: float) -> Sampling:
    sampler_decides = isinstance(recipe.sampler, samplers.Everything | samplers.Balanced)
    seed, n_rows = as_seed(recipe.random_state), survey.fingerprint.n_rows
    sampling = Sampling.plan(survey, recipe.max_samples, sampler_decides, room, seed)
    if recipe.robust and sampling.m and (share := robust_share(recipe, n_rows)):
        return replace(sampling, m=min(sampling.m, resample_size(share, n_rows)))
    return sampling


def _refuse_what_needs_all_rows(recipe: Recipe, groups: Any, earlier: Fitted | None) -> None:
    if isinstance(recipe.members, BlendRecipe):
        raise ValueError(
            "A blended forest needs its table in memory, where it weighs its parts on all rows. "
            "Pass X.compute() and y.compute(), or a sample of the rows; or fit a random forest, "
            "which takes a Dask collection."
        )
    if isinstance(recipe.n_members, AtLeast):
        raise ValueError(
            message(
                "{n_estimators='auto'} needs the table in memory, since a Dask collection's "
                "samples are shared out among the members beforehand. Give a number."
            )
        )
    fit_params = getattr(recipe.members, "fit_params", {})
    needs = {
        "groups": groups is not None,
        "A warm start": earlier is not None,
        "quantiles=True": recipe.quantiles,
        "A block sampler": isinstance(recipe.sampler, samplers.Block),
        "A sampler with its own strata": getattr(recipe.sampler, "strata", None) is not None,
        f"The fit parameter {next(iter(fit_params), '')!r}": fit_params,
    }
    if name := next((name for name, needed in needs.items() if needed), None):
        raise ValueError(
            f"{name} cannot be used with a Dask collection, whose rows are sampled one by one. "
            "Leave it out, or pass data in memory, which bw.distributed also fits on a cluster."
        )


@dataclass(frozen=True, eq=False)
class _SampleFacts:
    """What the client needs to know of the draws from a sample."""

    training: TrainingFacts
    leaves_rows_out: bool


@dataclass(frozen=True, eq=False)
class _Sample:
    """A sample that is ready for members to be fitted to.

    Its rows at ``shared[0]`` are those at ``shared[1]`` of the sample that judges.
    """

    learner: Learner[Any]
    resampling: Resampling
    facts: _SampleFacts
    shared: Sequence[NDArray[np.intp]]


@dataclass(frozen=True, eq=False)
class _Job:
    """The steps that run on the workers, and what they all need to know."""

    recipe: Recipe
    survey: Survey
    sampling: Sampling

    def cut(self, rows: Rows, partition: int, samples: Sequence[int]) -> list[Rows]:
        """Each sample's piece of one partition."""
        if checksum(self.recipe, rows) != self.survey.checksums[partition]:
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
        data, sampling = self.survey.read(self.recipe, rows.open()), self.sampling
        resampling, training = plan_draws(self.recipe, data, sampling.seed)
        facts = _SampleFacts(training, resampling.leaves_rows_out or not sampling.is_whole)
        ours, judged = sampling.row_numbers(number), sampling.row_numbers(JUDGED)
        _, *shared = np.intersect1d(ours, judged, assume_unique=True, return_indices=True)
        return Parcel(_Sample(self.recipe.members.learner(data), resampling, facts, shared))

    def describe(self, sample: Parcel[_Sample]) -> Parcel[_SampleFacts]:
        """The facts alone, since a sample is too large for the client."""
        return Parcel(sample.open().facts)

    def prepare_judge(self, rows: Parcel[Rows]) -> Parcel[Learner[Any]]:
        """A learner that holds the judged rows, to predict them."""
        return Parcel(self.recipe.members.learner(self.survey.read(self.recipe, rows.open())))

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
        self.batches = job.sampling.batches(job.recipe.n_members)
        room = workers.n_workers * workers.bytes_per_thread / 3
        at_once = max(1, int(room / (job.sampling.size * job.survey.bytes_per_row)))
        self.passes = _divide(range(min(self.batches), max(self.batches) + 1), at_once)

    def begin(self) -> tuple[Rows, _SampleFacts]:
        """Make the first pass. Returns the judged rows, and the facts of the first sample."""
        first, *others = self.passes[0]
        judged, rows, *later = self._cut([JUDGED, first, *others])
        judge, sample = self._step("prepare_judge", judged), self._step("prepare", first, rows)
        judged, self.judge, sample, *later = self.workers.persist([judged, judge, sample, *later])
        self.samples = [sample, *self._prepare(others, later)]
        found = self.workers.compute([judged, self._step("describe", sample)])
        judged_rows, facts = (parcel.open() for parcel in found)
        return judged_rows, facts

    def fit(self, tally: type) -> Iterator[tuple[Any, tuple[Any, ...]]]:
        """All batches of members in order, each with its evidence."""
        sampling, n_members = self.job.sampling, self.job.recipe.n_members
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
        unit = self.job.recipe.members.kind.unit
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
