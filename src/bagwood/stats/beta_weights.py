"""The weights that a bagged order statistic gives to the sorted sample.

The k-th smallest of m uniform draws follows Beta(k, m - k + 1). The weight of the i-th smallest
value is the probability that this distribution gives to the interval from (i - 1)/n to i/n.
"""

import functools
import math
from typing import Literal

import numpy as np
from scipy.special import betainc

from .arguments import Floats, as_count, check_choice

WeightMethod = Literal["exact", "kernel"]
BetaShape = tuple[float, float]  # of a beta distribution

_UNDERFLOW = 745  # exp(-745) is the smallest float
_LARGEST_CACHED = 10_000
_GAUSS_RULE = np.polynomial.legendre.leggauss(5)


def median_shape(m: int) -> BetaShape:
    """The distribution for a median. An even m averages two, which comes to the same as m - 1."""
    half = (as_count(m, "m") + 1) // 2
    return half, half


def order_statistic_shape(k: int, m: int) -> BetaShape:
    """The distribution of the k-th smallest of m."""
    k, m = as_count(k, "k"), as_count(m, "m")
    if k > m:
        raise ValueError(f"k must lie between 1 and the resample size m = {m}: got {k}")
    return k, m - k + 1


def quantile_shape(q: float, m: int) -> BetaShape:
    """The distribution at k = q(m + 1), which need not be whole."""
    size = as_count(m, "m") + 1
    return q * size, (1 - q) * size


def weight_window(n: int, shape: BetaShape, method: WeightMethod) -> tuple[int, Floats]:
    """The first rank that has any weight, and the weights from there to the last such rank."""
    check_choice(method, "method", ("exact", "kernel"))
    a, b = shape
    if a == 0 or b == 0:
        return (0 if a == 0 else n - 1), np.ones(1)
    if method == "kernel":
        return 0, _kernel_weights(n, a, b)
    return (_cached_window if n <= _LARGEST_CACHED else _beta_window)(n, a, b)


def _beta_window(n: int, a: float, b: float) -> tuple[int, Floats]:
    # Beyond this reach, a bound of Bernstein's kind leaves less mass than a float can hold.
    centre, size = a / (a + b), a + b
    reach = math.sqrt(2 * _UNDERFLOW * centre * (1 - centre) / (size + 1))
    reach += 4 / 3 * _UNDERFLOW * abs(1 - 2 * centre) / (size + 2)
    first = max(math.floor(n * (centre - reach)), 0)
    last = min(math.ceil(n * (centre + reach)), n)
    # The density is smooth if it changes by less than a factor e from each rank to the next.
    smooth = all(0 < i < n and abs((a - 1) / i - (b - 1) / (n - i)) < 1 for i in (first, last))
    return first, (_integrate_density if smooth else _subtract_tails)(n, a, b, first, last)


def _integrate_density(n: int, a: float, b: float, first: int, last: int) -> Floats:
    """As exact as the incomplete beta function, which is slow for large a and b."""
    below, above = n * a / (a + b), n * b / (a + b)
    offsets, masses = np.arange(first, last) - below, np.zeros(last - first)
    for node, weight in zip(*_GAUSS_RULE, strict=True):
        t = offsets + (node + 1) / 2
        masses += weight * np.exp((a - 1) * np.log1p(t / below) + (b - 1) * np.log1p(t / -above))
    return masses / float(masses.sum())


def _subtract_tails(n: int, a: float, b: float, first: int, last: int) -> Floats:
    middle = min(int(n * (a / (a + b))), n - 1)
    # Each tail is measured from its own end: 1 - (1 - tiny) would lose a weight that matters
    # beside a huge outlier.
    below = betainc(a, b, np.arange(first, middle + 1) / n)
    mirrored = a == b and len(below) >= last - middle and first == n - last
    if mirrored:
        above = below[: last - middle][::-1]
    else:
        above = betainc(b, a, np.arange(n - middle - 1, n - last - 1, -1) / n)
    rest = 1 - below[-1] - above[0]
    return np.concatenate([below[1:] - below[:-1], [rest], above[:-1] - above[1:]])


# Columns and groups of one size share their weights.
_cached_window = functools.lru_cache(maxsize=128)(_beta_window)


def _kernel_weights(n: int, a: float, b: float) -> Floats:
    # Centred on the cells and normalised, without which a shift of the data is not followed.
    centre = a / (a + b)
    squares = ((np.arange(n) + 0.5) / n - centre) ** 2
    weights: Floats = np.exp((squares.min() - squares) * (a + b) / (2 * centre * (1 - centre)))
    return weights / float(weights.sum())
