"""Functions held as Chebyshev series on adaptive pieces, to near machine precision.

A uniform grid would miss the kinks, poles and heavy tails that densities have.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, legendre

from ..._compiled.jit import kernel
from ..arguments import Floats

_TERMS = 16
_NODES, _WEIGHTS = legendre.leggauss(_TERMS)
_VALUES_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _TERMS - 1)).T
_TOLERANCE = 1e-14  # on the area under one piece
_MOST_PIECES = 600  # a function with noise in its last digits would be split for ever


class Piecewise(NamedTuple):
    """One series for each pair of neighbouring edges, and constants beyond the outer edges."""

    edges: Floats
    series: Floats
    beyond: float = 0.0  # on the right; it is 0 on the left

    def __call__(self, x: Floats | float) -> Floats:
        """The function's values."""
        values = np.array(x, dtype=np.float64, order="C")
        _evaluate(self.edges, self.series, self.beyond, values.reshape(-1))
        return values

    def antiderivative(self) -> "Piecewise":
        """The integral from the left."""
        series = chebyshev.chebint(self.series, lbnd=-1, axis=1) * np.diff(self.edges)[:, None] / 2
        areas = series.sum(axis=1).cumsum()
        series[1:, 0] += areas[:-1]
        return Piecewise(self.edges, np.ascontiguousarray(series), float(areas[-1]))


def approximate(function: Callable[[Floats], Floats], edges: Floats) -> Piecewise:
    """Interpolate a function, halving the pieces between these edges until it is resolved."""
    edges = np.unique(edges)
    starts, ends = edges[:-1], edges[1:]
    done: list[tuple[float, Floats]] = []
    while len(starts):
        widths = ends - starts
        values = function(starts[:, None] + widths[:, None] * (_NODES + 1) / 2)
        series = np.where(np.isfinite(values), values, 0) @ _VALUES_TO_SERIES
        split = np.abs(series[:, -2:]).sum(axis=1) * widths > _TOLERANCE
        split &= widths > 1e-13 * np.abs(starts)
        split &= len(done) + len(starts) < _MOST_PIECES
        done += zip(starts[~split], series[~split], strict=True)
        middles = (starts + widths / 2)[split]
        starts, ends = np.append(starts[split], middles), np.append(middles, ends[split])
    left_edges, rows = zip(*sorted(done, key=lambda piece: piece[0]), strict=True)
    return Piecewise(np.append(left_edges, edges[-1]), np.array(rows))


def integrate(function: Callable[[Floats], Floats], edges: Floats) -> float:
    """The integral of a function that is smooth between the sorted edges."""
    halves = np.diff(edges) / 2
    return float(function(edges[:-1, None] + halves[:, None] * (_NODES + 1)) @ _WEIGHTS @ halves)


def convolve(f: Piecewise, g: Piecewise, s: float) -> float:
    """The integral of f(x) g(s - x)."""
    return _near_half(f, g, s) * 2 if f is g else _near_half(f, g, s) + _near_half(g, f, s)


def _near_half(f: Piecewise, g: Piecewise, s: float) -> float:
    # Only where x is nearer to 0 than s - x is, since a small x cannot be recovered from s - x.
    low, high = max(f.edges[0], s - g.edges[-1]), min(f.edges[-1], s - g.edges[0])
    low, high = (low, min(high, s / 2)) if s >= 0 else (max(low, s / 2), high)
    if low >= high:
        return 0.0
    edges = np.concatenate([f.edges, s - g.edges])
    edges = np.sort(np.append(edges[(edges > low) & (edges < high)], [low, high]))
    return integrate(lambda x: f(x) * g(s - x), edges)


@kernel
def _evaluate(edges: Floats, series: Floats, beyond: float, values: Floats) -> None:
    """Replace each point by the function's value there. Neighbours mostly share a piece."""
    piece = 0
    for i, x in enumerate(values):
        if x < edges[0] or x > edges[-1]:
            values[i] = 0.0 if x < edges[0] else beyond
            continue
        while x > edges[piece + 1]:
            piece += 1
        while x < edges[piece]:
            piece -= 1
        t = 2 * (x - edges[piece]) / (edges[piece + 1] - edges[piece]) - 1
        later = last = 0.0
        for k in range(series.shape[1] - 1, 0, -1):  # Clenshaw's recurrence
            later, last = last, (series[piece, k] - later) + 2 * t * last
        values[i] = series[piece, 0] - later + t * last
