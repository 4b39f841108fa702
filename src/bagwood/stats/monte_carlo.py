"""Bagging and bragging any statistic, by random resamples from the engine."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..bagging import (
    Resampling,
    as_aggregator,
    as_sampler,
    count_threads,
)
from .arguments import Floats, as_count, unwrap_scalar
from .bagged import BaggedStatistic
from .callables import CallableStatistic
from .named import NamedStatistic
from .replicates import replicate

_FEWEST_WIDE_ROWS = 10  # a shorter list is taken for a table only if it is no wider than long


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
    vectorized: bool = False,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> BaggedStatistic:
    """Compute a statistic on random resamples, and average the results.

    Parameters
    ----------
    data : array_like, series or data frame
        Its rows are resampled.
    statistic : str or callable
        A function of a resample that returns a number or an array. A series or frame reaches it
        with a fresh index. Or a name, which runs compiled on each column: "mean", "median",
        "quantile" (with ``q``), "var" and "std" (``ddof=0``), "mad" (the median absolute
        deviation, unscaled) or "trimmed_mean" (``share=0.2`` is cut from each end).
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
    vectorized : bool
        Whether your function takes many resamples at once, as the lines of a matrix, with
        ``axis=-1``. That is quicker. NumPy's and SciPy's own functions get them without asking.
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
    compute: NamedStatistic | CallableStatistic
    if callable(statistic):
        weighted = resampling.draws(range(1)).weights is not None
        compute = CallableStatistic(
            data, statistic, options, weighted=weighted, vectorized=vectorized
        )
        name = getattr(statistic, "__name__", "statistic").replace("<lambda>", "statistic")
        threads = count_threads(1 if n_jobs is None else n_jobs)
    else:
        compute, name = NamedStatistic(data, statistic, options), statistic
        threads = count_threads(n_jobs)
    replicates = replicate(compute, threads, resampling, n_resamples)
    _warn_of_nan(replicates)
    whole = compute.on_whole_sample
    labels = _label(whole, name, compute.labels)
    return BaggedStatistic(
        name, unwrap_scalar(whole), replicates, labels, aggregator, resampling, compute, threads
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


def _as_rows(data: Any) -> Any:
    """Frames and series stay as they are, and all else becomes an array."""
    if isinstance(data, list | tuple) and _holds_samples(data):
        raise TypeError(
            f"data is a {type(data).__name__} of samples, and each would be taken for one row. "
            "Pass one sample as it is: bag(x, ...). Pass paired samples as columns: "
            "bag(np.column_stack([x, y]), ...). Stack independent samples in one table with a "
            "column of labels, and add sampler=bw.samplers.Stratified(labels). If these really "
            "are rows, pass np.array(data)."
        )
    rows = data if hasattr(data, "shape") else np.asarray(data)
    if not rows.shape:
        raise TypeError(f"data must be a list, array, series or data frame: got {data!r:.60}")
    if 0 in rows.shape:
        raise ValueError("data is empty: a statistic needs at least one value")
    return rows


def _holds_samples(data: list[Any] | tuple[Any, ...]) -> bool:
    """Whether the items are samples, as SciPy takes them, rather than the rows of a table."""
    if not data or not np.ndim(data[0]):
        return False
    lengths = {len(item) if hasattr(item, "__len__") else 0 for item in data}
    few_and_long = len(data) < min(*lengths, _FEWEST_WIDE_ROWS)
    return isinstance(data, tuple) or len(lengths) > 1 or few_and_long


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
