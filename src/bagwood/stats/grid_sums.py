"""The median of the means of all m-tuples, by Fourier transforms on nested grids.

One grid cannot span an outlier and resolve the bulk. So the tuples are sorted into layers by
their farthest value from the median, and each layer gets a grid to suit that distance. Like a
floating-point sum, a tuple is then rounded only in proportion to its own largest term.
"""

import bisect
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from .._compiled.jit import kernel
from .arguments import Floats

_CELLS = 2**18  # for a layer that holds every tuple; one of less weight needs fewer
_FEWEST_CELLS = 2**12
_GROWTH = 8  # of the radius, from one layer to the next
_LOG_ODDS = 32  # a sum falls off its grid with a chance of exp(-32)
_NOISE = 1e-12  # a probability this near to 1/2 counts as 1/2


def approximate_median_of_tuple_means(sample: Floats, m: int) -> float:
    """The bragged mean of a sorted sample that is not constant."""
    n = len(sample)
    centre = float(sample[n // 2]) / 4  # quarters keep every grid finite
    deviations = sample * 0.25 - centre
    spans = list(_nested_spans(deviations))
    at_centre = ((spans[0].stop - spans[0].start) / n) ** m
    layers = [
        _layer(deviations, inner, outer, m)
        for inner, outer in itertools.pairwise(spans)
        if ((outer.stop - outer.start) / n) ** m > _NOISE / 100
    ]

    def cdf(t: float) -> float:
        return float(at_centre * (t >= 0) + sum(layer(t) for layer in layers))

    low, high = _first_to_reach(cdf, 0.5 - _NOISE), _first_to_reach(cdf, 0.5 + _NOISE)
    return float(4 * (centre + (low + high) / 2))


def _nested_spans(deviations: Floats) -> Iterator[slice]:
    """Ever wider runs of the sorted deviations: first the zeros, last all."""
    n, radius = len(deviations), 0.0
    while True:
        start = int(deviations.searchsorted(-radius))
        stop = int(deviations.searchsorted(radius, "right"))
        yield slice(start, stop)
        # The first layer takes in the bulk; each later one at least the nearest value left.
        left, right = (start // 2, (stop + n) // 2) if radius == 0 else (start - 1, stop)
        anchors = [left] * (start > 0) + [right] * (stop < n)
        if not anchors:
            return
        radius = _GROWTH * min(abs(float(deviations[i])) for i in anchors)


def _layer(deviations: Floats, inner: slice, outer: slice, m: int) -> Callable[[float], float]:
    """The chance that a tuple lies in `outer`, not wholly in `inner`, and has mean up to t."""
    values = deviations[outer]
    radius = float(max(-values[0], values[-1]))
    outer_share = (len(values) / len(deviations)) ** m
    share = outer_share - ((inner.stop - inner.start) / len(deviations)) ** m
    wanted = max(_CELLS * math.sqrt(share), _FEWEST_CELLS, 256 * math.sqrt(m))
    cells = 2 ** math.ceil(math.log2(wanted))

    # In units of the radius. Bernstein's inequality bounds where the sums lie, so that the grid
    # widens only as √m; the margin is for the rounding to cells.
    mean, variance = _mean_and_variance(values, radius)
    reach = math.sqrt(2 * _LOG_ODDS * m * variance) + 4 / 3 * _LOG_ODDS
    low = max(m * (values[0] / radius), m * mean - reach)
    high = min(m * (values[-1] / radius), m * mean + reach)
    step = (high - low) / (cells * 15 / 16)
    first_cell = math.floor(low / step) - cells // 32

    histogram = np.zeros(cells)
    _bin_linearly(deviations[inner], radius, step, histogram)
    within = np.fft.rfft(histogram / len(values))
    _bin_linearly(deviations[outer.start : inner.start], radius, step, histogram)
    _bin_linearly(deviations[inner.stop : outer.stop], radius, step, histogram)
    masses = np.fft.irfft(np.fft.rfft(histogram / len(values)) ** m - within**m)
    cumulative = np.roll(masses, -first_cell).cumsum()
    cumulative *= share / cumulative[-1]
    cell_ends = (np.arange(cells) + (first_cell + 0.5)) * (step / m)
    return lambda t: float(np.interp(t / radius, cell_ends, cumulative, left=0))


@kernel
def _mean_and_variance(values: Floats, scale: float) -> tuple[float, float]:
    total = squares = 0.0
    for value in values:
        total += value / scale
        squares += (value / scale) ** 2
    mean = total / len(values)
    return mean, max(squares / len(values) - mean**2, 0.0)


@kernel
def _bin_linearly(values: Floats, scale: float, step: float, histogram: Floats) -> None:
    """Share each value between its two cells of a circular grid, keeping its mean."""
    wrap, inverse_step = len(histogram) - 1, 1 / step
    for value in values:
        position = value / scale * inverse_step
        cell = math.floor(position)
        histogram[cell & wrap] += 1 - (position - cell)
        histogram[(cell + 1) & wrap] += position - cell


def _first_to_reach(cdf: Callable[[float], float], level: float) -> float:
    """Bisect on the bits of a float, which finds a root of any magnitude in 63 steps."""

    def as_float(bits: int) -> float:
        return float(np.int64(bits).view(np.float64))

    magnitudes = range(np.float64(np.inf).view(np.int64))
    if cdf(0.0) < level:
        return as_float(bisect.bisect(magnitudes, False, key=lambda b: cdf(as_float(b)) >= level))
    return -as_float(bisect.bisect(magnitudes, False, key=lambda b: cdf(-as_float(b)) < level) - 1)
