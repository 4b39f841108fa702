"""Bagging and bragging any statistic, by random resamples from the engine."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..bagging import (
    Draws,
    Resampling,
    Threads,
    as_aggregator,
    as_sampler,
    count_threads,
    run_members,
    samplers,
)
from .arguments import Floats, as_count, check_choice
from .bagged import BaggedStatistic, plain
from .callables import CallableStatistic
from .named import OPTIONS, NamedStatistic

Task = Callable[[Draws], Floats]

_ROWS_PER_BATCH = 2**19  # few enough to stay in the cache, enough to hide the cost of a call


def bag(
    data: Any,
    statistic: str | Callable[..., Any],
    *,
    m: int | None = None,
    n_resamples: int = 1000,
    aggregate: Any = "mean",
    sampler: Any = None,
    groups: ArrayLike | None = None,
    statistic_kwargs: Mapping[str, Any] | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> BaggedStatistic:
    """Compute a statistic on random resamples, and average the results.

    Parameters
    ----------
    data : array_like, series or data frame
        Its rows are resampled.
    statistic : str or callable
        A function of a resample that returns a number or an array. If it has a parameter
        ``axis``, it is given many resamples of a column at once. Or a name, which runs compiled
        on each column: "mean", "median", "quantile" (with ``q``), "var" and "std" (``ddof=0``),
        "mad" (the median absolute deviation, unscaled) or "trimmed_mean" (``share=0.2`` is cut
        from each end).
    m : int, optional
        The resample size. By default the sample size n, or 63.2% of it without replacement.
    n_resamples : int
        How many are drawn. Only a few are in memory at a time.
    aggregate : str, Aggregator or callable
        "mean", "median", "trimmed", or one of :mod:`bagwood.aggregators`.
    sampler : str, Sampler or callable, optional
        "bootstrap" (the default), "subsample", "bayesian", or one of :mod:`bagwood.samplers`.
    groups : array_like, optional
        A label for each row. Whole groups are drawn, and m and n count groups.
    statistic_kwargs : dict, optional
        Further arguments of the statistic.
    random_state : int, Generator or None
        The seed. The result does not depend on ``n_jobs``.
    n_jobs : int, optional
        Threads. By default all cores for a name, and one for a function, since that may not be
        safe to run on several.

    Returns
    -------
    BaggedStatistic
        With ``estimate``, ``statistic``, ``bias``, ``replicates``, ``replicate_std``,
        ``mc_error`` and ``interval()``.

    Examples
    --------
    >>> import bagwood as bw
    >>> result = bw.bag([1, 2, 4, 8], "median", n_resamples=100_000, random_state=0)
    >>> round(result.estimate, 1), result.statistic
    (3.5, 3.0)
    """
    data, options = _as_rows(data), statistic_kwargs or {}
    n_resamples, aggregator = as_count(n_resamples, "n_resamples"), as_aggregator(aggregate)
    resampling = Resampling(
        as_sampler("bootstrap" if sampler is None else sampler),
        len(data),
        None if m is None else as_count(m, "m"),
        seed=int(np.random.default_rng(random_state).integers(2**63)),
        groups=groups,
    )
    task: Task
    if callable(statistic):
        weighted = resampling.draws(range(1)).weights is not None
        task = function = CallableStatistic(data, statistic, options, weighted)
        name = getattr(statistic, "__name__", "statistic").replace("<lambda>", "statistic")
        whole, labels = function.on_whole_sample, function.labels
        jackknife_task: Task = partial(function, noun="jackknife sample")
        threads = count_threads(1 if n_jobs is None else n_jobs)
    else:
        check_choice(statistic, "statistic, unless it is a function,", OPTIONS)
        task = jackknife_task = NamedStatistic(data, statistic, options)
        whole = task(Resampling(samplers.Everything(), len(data), seed=0).draws(range(1)))[0]
        name, labels = statistic, getattr(data, "columns", options.get("q"))
        threads = count_threads(n_jobs)
    replicates = _replicate(task, threads, resampling, n_resamples)
    _warn_of_nan(replicates)
    jackknife = partial(_replicate, jackknife_task, threads)
    labels = _label(whole, name, labels)
    return BaggedStatistic(
        name, plain(whole), replicates, labels, aggregator, resampling, jackknife
    )


def brag(data: Any, statistic: str | Callable[..., Any], **options: Any) -> BaggedStatistic:
    """Compute a statistic on random resamples, and take the median of the results.

    Parameters
    ----------
    data, statistic, **options
        As in :func:`bag`, except ``aggregate``.

    Returns
    -------
    BaggedStatistic

    Examples
    --------
    >>> import bagwood as bw
    >>> bw.brag([1, 2, 3, 4, 5, 6, 1e9], "mean", m=2, n_resamples=9999, random_state=0).estimate
    4.0
    """
    if "aggregate" in options:
        raise TypeError("brag always takes the median: use bag to choose the aggregate")
    return bag(data, statistic, aggregate="median", **options)


class _CallersThread:
    """An executor for small jobs, which end before a thread could start, and for users' code."""

    n_workers = 1

    def map(self, task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        return map(task, items)


def _replicate(task: Task, threads: int, resampling: Resampling, count: int) -> Floats:
    rows_each = max(resampling.m * resampling.n_rows // resampling.population.size, 1)
    batch_size = max(_ROWS_PER_BATCH // rows_each, 1)
    executor = Threads(threads) if threads > 1 and count > batch_size else _CallersThread()
    batches = run_members(
        task, resampling, range(count), batch_size=batch_size, executor=executor, unit="resamples"
    )
    return np.concatenate(list(batches))


def _as_rows(data: Any) -> Any:
    """Frames and series stay as they are, and all else becomes an array."""
    if isinstance(data, tuple) and any(map(np.ndim, data)):
        raise TypeError(
            "data is a tuple of samples: pass one sample, or paired samples as the columns of a "
            "table, such as np.column_stack(data)"
        )
    rows = data if hasattr(data, "shape") else np.asarray(data)
    if not rows.shape:
        raise TypeError(f"data must be a list, array, series or data frame: got {data!r:.60}")
    if 0 in rows.shape:
        raise ValueError("data is empty: a statistic needs at least one value")
    return rows


def _label(statistic: Floats, name: str, labels: Any) -> list[str]:
    if np.ndim(labels) == 1 and len(labels) == statistic.size:
        return [str(label) for label in labels]
    return [f"{name}{list(at) or ''}" for at in np.ndindex(statistic.shape)]


def _warn_of_nan(replicates: Floats) -> None:
    if np.isnan(replicates).any():
        spoilt = np.unique(np.nonzero(np.isnan(replicates))[0])
        warnings.warn(
            f"The statistic is NaN on {len(spoilt):,} of {len(replicates):,} resamples, first on "
            f"resample {spoilt[0]}, and so is the estimate. Drop missing values, or raise m.",
            RuntimeWarning,
            stacklevel=3,
        )
