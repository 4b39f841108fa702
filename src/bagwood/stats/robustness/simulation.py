"""The robustness of any bagged statistic, found by trying it on spoilt data."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Floats, as_count, as_floats, as_proportions, unwrap_scalar
from ..monte_carlo import bag

_FAR = 1e60  # in units of the data's own size; its fourth power is still finite


def simulate_breakdown(
    data: ArrayLike,
    statistic: str | Callable[..., Any],
    epsilon: ArrayLike,
    *,
    n_repeats: int = 200,
    random_state: Any = 0,
    **options: Any,
) -> Any:
    """The breakdown probability profile of any bagged statistic, by simulation.

    The largest values are replaced by huge ones, all different. A run has broken down if its
    estimate follows them. A scale that collapses to zero is not counted.

    Parameters
    ----------
    data : array_like
        One clean sample.
    statistic, **options
        As in :func:`bagwood.bag`: ``m``, ``n_resamples``, ``aggregate`` and so on.
    epsilon : float or array_like
        The shares of outliers, which are rounded to whole rows.
    n_repeats : int
        The runs at each share. The standard error is at most 0.5 / √n_repeats.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    float or ndarray
        The share of runs that broke down, at each epsilon.

    Examples
    --------
    >>> from bagwood import robustness
    >>> robustness.simulate_breakdown(range(50), "mad", [0.2, 0.6], aggregate="median", n_repeats=9)
    array([0., 1.])
    """
    sample, shares = _one_sample(data), as_proportions(epsilon, "epsilon")
    seeds = np.random.default_rng(random_state).integers(
        2**63, size=as_count(n_repeats, "n_repeats")
    )
    size, largest_first = np.abs(sample).max() or 1.0, np.argsort(sample)[::-1]

    def chance(share: float) -> float:
        spoilt, count = sample.copy(), round(share * len(sample))
        spoilt[largest_first[:count]] = size * _FAR * np.linspace(2, 1, count)

        def survives(seed: int) -> bool:
            clean = bag(sample, statistic, random_state=seed, **options).estimate
            moved = bag(spoilt, statistic, random_state=seed, **options).estimate
            return bool(np.all(np.abs(moved) <= _FAR**0.25 * (np.abs(clean) + size)))

        return 1 - float(np.mean([survives(seed) for seed in seeds]))

    return unwrap_scalar(np.reshape([chance(share) for share in shares.flat], shares.shape))


def sensitivity_curve(
    data: ArrayLike,
    statistic: str | Callable[..., Any],
    x: ArrayLike,
    *,
    n_resamples: int = 10_000,
    random_state: Any = 0,
    **options: Any,
) -> Any:
    """How far one more value at x moves a bagged statistic, times the new sample size.

    Every x meets the same resamples, so simulation shifts the curve but does not roughen it. The
    shift is about 1.4 (n + 1) times the ``mc_error`` of :func:`bagwood.bag`.

    Parameters
    ----------
    data : array_like
        One sample.
    statistic, n_resamples, random_state, **options
        As in :func:`bagwood.bag`: ``m``, ``aggregate`` and so on.
    x : float or array_like
        Where the value is added.

    Returns
    -------
    float or ndarray
        The curve at each x.

    Examples
    --------
    >>> from bagwood import robustness
    >>> far, farther = robustness.sensitivity_curve(range(20), "median", [1e3, 1e9], m=41)
    >>> bool(far == farther)
    True
    """
    sample, points = _one_sample(data), as_floats(x, "x")
    seed = np.random.default_rng(random_state).integers(2**63)

    def estimate(values: Floats) -> Any:
        return bag(
            values, statistic, n_resamples=n_resamples, random_state=seed, **options
        ).estimate

    before = estimate(sample)
    after = [estimate(np.append(sample, point)) for point in points.flat]
    return unwrap_scalar(
        (len(sample) + 1) * (np.reshape(after, points.shape + np.shape(before)) - before)
    )


def _one_sample(data: ArrayLike) -> Floats:
    sample = as_floats(data, "data")
    if sample.ndim != 1 or sample.size == 0:
        raise ValueError(f"data must be one column with some values, but has shape {sample.shape}")
    return sample
