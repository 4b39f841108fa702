"""Plots of bagged statistics, among them the four figures of Berrendero (2007)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ..stats import BaggedStatistic, robustness
from ..stats.robustness.breakdown import Estimator
from ..stats.units import NoIntervalError
from .style import BLUE, INK, ORANGE, caption, format_ticks, legend, prepare_axes, shorten

_PAPER_SIZES = {"bagged_median": (10, 20, 30, 50, 100), "bragged_mean": (2, 3, 4, 5)}


def bootstrap(
    result: BaggedStatistic, level: float = 0.95, *, element: int = 0, ax: Axes | None = None
) -> Axes:
    """The distribution of a statistic over resamples, with the estimate and its interval.

    Parameters
    ----------
    result : BaggedStatistic
        From `bagwood.bag` or `bagwood.brag`.
    level : float
        That of the confidence interval, which is left out if the estimate has none.
    element : int
        Which element of a vector statistic to show.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> ax = bw.plot.bootstrap(bw.bag([3, 1, 4, 1, 5, 9, 2, 6], "mean", random_state=0))
    """
    estimate, whole = np.ravel(result.estimate)[element], np.ravel(result.statistic)[element]
    replicates = result.replicates.reshape(len(result.replicates), -1)[:, element]
    ax = prepare_axes(ax)
    ax.hist(replicates[np.isfinite(replicates)], bins=40, color=BLUE, rwidth=0.9, zorder=2)
    marks: dict[str, Any] = {
        "estimate": ax.axvline(estimate, color=ORANGE, linewidth=2),
        "whole sample": ax.axvline(whole, color=INK, linestyle="--", linewidth=1),
    }
    with suppress(NoIntervalError):
        low, high = (np.ravel(end)[element] for end in result.interval(level))
        band = ax.axvspan(low, high, color=ORANGE, alpha=0.2, linewidth=0)
        marks[f"{100 * level:g}% interval"] = band
    legend(ax, list(marks.values()), marks)
    format_ticks(ax.xaxis)
    title = f"{len(replicates):,} resamples of size {result.m:,}"
    return caption(ax, title, shorten(result.labels[element], 60), "Resamples")


def weights(
    n: int = 51, m: int | Sequence[int] = (1, 11, 21, 41, 61, 101), *, ax: Axes | None = None
) -> Axes:
    """The weight that the bagged median gives each rank: the paper's Figure 1.

    Parameters
    ----------
    n : int
        The sample size.
    m : int or list of int
        The resample sizes, one curve for each.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> ax = bw.plot.weights(n=21, m=[3, 21])
    """
    ax = _curves(ax, np.arange(1, n + 1), m, lambda size: robustness.median_weights(n, size))
    return caption(ax, f"Weights of the bagged median, n = {n:,}", "Rank in the sample", "Weight")


def breakdown(
    estimator: Estimator = "bagged_median",
    m: float | Sequence[float] | None = None,
    *,
    n: int = 50,
    n_resamples: int = 1000,
    ax: Axes | None = None,
) -> Axes:
    """The chance that outliers ruin an estimate: the paper's Figures 2 and 3.

    Parameters
    ----------
    estimator : {"bagged_median", "bragged_mean"}
    m : int or list of int, optional
        The resample sizes; by default 10 to 100, or 2 to 5 for the bragged mean.
    n, n_resamples : int
        The sample size, and the number of resamples.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> ax = bw.plot.breakdown("bragged_mean")
    """
    shares = np.arange(0, n // 2 + 1, 1 + n // 2000) / n
    ax = _curves(
        ax,
        shares,
        _PAPER_SIZES.get(estimator, 1) if m is None else m,
        lambda size: robustness.breakdown_probability(estimator, shares, size, n_resamples),
    )
    format_ticks(ax.xaxis, percent=True)
    format_ticks(ax.yaxis, percent=True)
    title = f"Breakdown of the {estimator.replace('_', ' ')}, n = {n:,}"
    return caption(ax, title, "Share of outliers", f"Chance of ruin in {n_resamples:,} resamples")


def influence(
    estimator: Estimator = "bragged_mean",
    m: int | Sequence[int] = (2, 3, 4, 5),
    *,
    dist: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """How far one value pulls an estimate: the paper's Figure 4.

    Parameters
    ----------
    estimator : {"bragged_mean", "bagged_median"}
    m : int or list of int
        The resample sizes.
    dist : SciPy distribution, optional
        That of the data; standard normal by default.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> ax = bw.plot.influence(m=[2, 10])
    """
    low, middle, high = (-0.75, 0, 0.75) if dist is None else _quartiles(dist)
    x = middle + (high - low) * np.linspace(-4, 4, 201)
    ax = _curves(ax, x, m, lambda size: robustness.influence(estimator, x, size, dist))
    title = f"Influence on the {estimator.replace('_', ' ')}"
    return caption(ax, title, "Value added to the data", "Pull on the estimate")


def _quartiles(dist: Any) -> Any:
    # SciPy's newer distributions renamed ppf.
    return (dist.icdf if hasattr(dist, "icdf") else dist.ppf)(np.array([0.25, 0.5, 0.75]))


def _curves(ax: Axes | None, x: NDArray[Any], m: Any, curve: Callable[[Any], Any]) -> Axes:
    """One curve for each resample size, darker as m grows."""
    sizes = list(m) if np.ndim(m) else [m]
    curves = [curve(size) for size in sizes]
    ax = prepare_axes(ax)
    shades = colormaps["viridis"](np.linspace(0.05, 0.85, len(sizes)))[::-1]
    lines = [ax.plot(x, y, color=shade)[0] for y, shade in zip(curves, shades, strict=True)]
    legend(ax, lines, (f"m = {size:g}" for size in sizes))
    return ax
