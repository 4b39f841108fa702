"""A continuous SciPy distribution in standard units, and the density of a sum of its draws."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, stats

from ..arguments import Floats
from .piecewise import Piecewise, approximate, convolve

TAILS = np.array([1e-15, 1e-12, 1e-9, 1e-6, 1e-3, 0.05, 0.25])


class Standardised:
    """The distribution of (X - origin) / scale, whose interquartile range is 1.

    Integrals then need no tolerances that depend on the user's units. It takes SciPy's frozen
    distributions and its newer random variables alike.
    """

    def __init__(self, dist: Any) -> None:
        dist = stats.norm if dist is None else dist
        classic = hasattr(dist, "ppf")
        if not hasattr(dist, "pdf") or _is_discrete_or_unfinished(dist):
            raise TypeError(
                "dist must be one continuous SciPy distribution with its parameters, "
                f"such as scipy.stats.t(3): got {dist!r}"
            )
        self._dist = dist
        ppf, isf = (dist.ppf, dist.isf) if classic else (dist.icdf, dist.iccdf)
        self._sf = dist.sf if classic else dist.ccdf
        lowest, highest = map(float, dist.support())
        self.bounded = math.isfinite(lowest), math.isfinite(highest)
        self.scale = float(isf(0.25) - ppf(0.25))
        if not self.scale > 0:
            raise ValueError("dist has invalid parameters: SciPy gives NaN for its quartiles")
        # A density's pole is nearly always at an end, and floats are finest around 0.
        self.origin = next(filter(math.isfinite, [lowest, highest, float(ppf(0.5))]))
        points = np.concatenate([ppf(TAILS), [ppf(0.5)], isf(TAILS[::-1])])
        self.quantiles = self.standardise(np.clip(points, lowest, highest))
        self.median = float(self.quantiles[len(TAILS)])
        ends = self.standardise(np.array([lowest, highest]))
        edges = np.append(self.quantiles, ends)
        edges = edges[np.isfinite(edges)]
        self.edges = np.union1d(edges, _doubling_edges(self.median, 1.0, edges.min(), edges.max()))

    def standardise(self, x: Floats) -> Floats:
        """Points in standard units."""
        return np.asarray((x - self.origin) / self.scale)

    def pdf(self, z: Floats | float) -> Floats:
        """The density."""
        return np.asarray(self._dist.pdf(self.origin + self.scale * z) * self.scale)

    def cdf(self, z: Floats) -> Floats:
        """The mass on the left."""
        return np.asarray(self._dist.cdf(self.origin + self.scale * z))

    def sf(self, z: Floats) -> Floats:
        """The mass on the right, with its own digits."""
        return np.asarray(self._sf(self.origin + self.scale * z))

    def mean_and_variance(self) -> tuple[float, float]:
        """In standard units. A variance that does not exist is infinite."""
        variance = self._dist.var() if hasattr(self._dist, "var") else self._dist.variance()
        mean = float(self._dist.mean() - self.origin) / self.scale
        return mean, math.inf if math.isnan(variance) else float(variance) / self.scale**2

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Random draws."""
        if hasattr(self._dist, "rvs"):
            return self.standardise(self._dist.rvs(size=size, random_state=rng))
        return self.standardise(self._dist.sample(size, rng=rng))


def _is_discrete_or_unfinished(dist: Any) -> bool:
    if isinstance(dist, type) or getattr(dist, "numargs", False):
        return True
    median = dist.median()
    return bool(np.ndim(median) or (hasattr(dist, "pmf") and dist.pmf(median) > 0))


class SumDistribution(NamedTuple):
    """The distribution of a sum of draws."""

    pdf: Piecewise
    cdf: Piecewise

    @classmethod
    def of(cls, pdf: Piecewise) -> "SumDistribution":
        """Normalise a density, since any lost mass would double with each convolution."""
        pdf = Piecewise(pdf.edges, pdf.series / pdf.antiderivative().beyond)
        return cls(pdf, pdf.antiderivative())

    def quantile(self, level: float) -> float:
        """The point with this mass on its left."""
        edges = self.cdf.edges
        piece = int(np.argmax(self.cdf(edges) > level))
        ends = edges[max(piece - 2, 0)], edges[piece]
        return float(
            optimize.brentq(lambda s: self.cdf(s) - level, *ends, xtol=1e-300, maxiter=999)
        )

    def plus(self, other: "SumDistribution") -> "SumDistribution":
        """The distribution of the sum of both."""
        f, g = self.pdf, other.pdf
        low, high = f.edges[0] + g.edges[0], f.edges[-1] + g.edges[-1]
        centre = self.quantile(0.5) + other.quantile(0.5)
        spread = max(
            distribution.quantile(0.75) - distribution.quantile(0.25)
            for distribution in (self, other)
        )
        edges = np.append(_doubling_edges(centre, spread, low, high), [low, high])
        return SumDistribution.of(approximate(np.vectorize(lambda s: convolve(f, g, s)), edges))

    def of_copies(self, k: int) -> "SumDistribution":
        """The distribution of the sum of k independent copies."""
        if k == 1:
            return self
        half = self.of_copies(k // 2)
        return half.plus(half).plus(self) if k % 2 else half.plus(half)


def _doubling_edges(centre: float, spread: float, low: float, high: float) -> Floats:
    """Edges at doubling distances from a centre, strictly between two bounds."""
    steps = spread * 2.0 ** np.arange(math.log2(high - low) - math.log2(spread))
    edges: Floats = centre + np.concatenate([-steps, [0], steps])
    return edges[(edges > low) & (edges < high)]
