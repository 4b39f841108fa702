"""The split criteria: one table of them, and each one's formulas.

Every criterion is a sum over a node's classes or targets, and the formulas give one term of it.
A *gain* is the node's impurity less the weighted mean of its children's.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import inline
from .._compiled.lanes import Lanes, maximum, where
from .._compiled.logarithms import log, log_ratio_parts

# Kernels know a criterion by its formula. Gini impurity is the squared error of class indicators.
# No sums give absolute error: see growing/absolute.py. Its formula here only breaks ties, by the
# squared excess of ranks on the left, which favours even splits. The last two share their code,
# because the Poisson deviance of class indicators is entropy.
SQUARES, ENTROPY, ABSOLUTE, POISSON, INDICATOR_ENTROPY = range(5)

_BITS_PER_NAT = 1 / math.log(2)
_TINY = 1e-37  # Stands in for 0 under a logarithm.
LEAST_SHARE = 1e-3  # As in R's tree: a class that a leaf never saw has a finite deviance.


class Loss(NamedTuple):
    """What a regression tree is pruned on and judged by."""

    name: str
    per_impurity: float  # The mean loss in a node, over its impurity.
    of_rows: Callable[[NDArray[Any], NDArray[Any]], Any]  # From targets and predictions.


class Criterion(NamedTuple):
    """A measure of impurity."""

    name: str  # As it is stored.
    formula: int
    loss: Loss | None = None  # None if it is for classes.
    for_counts: bool = False  # Whether targets must be from 0 up, with a positive sum.
    public: bool = True  # Whether users may name it.


def _poisson_deviance(y: NDArray[Any], mean: NDArray[Any]) -> Any:
    from scipy.special import kl_div

    return 2 * kl_div(y, np.maximum(mean, 1e-300))  # Finite, even if a fold held only zeros.


def _indicator_deviance(y: NDArray[Any], share: NDArray[Any]) -> Any:
    return -2 * y * np.log(np.maximum(share, LEAST_SHARE))


_GINI = Criterion("gini", SQUARES)
_ENTROPY = Criterion("entropy", ENTROPY)
_SQUARED_ERROR = Criterion(
    "squared_error", SQUARES, Loss("squared_error", 1, lambda y, mean: (y - mean) ** 2)
)
_POISSON = Criterion("poisson", POISSON, Loss("deviance", 2, _poisson_deviance), for_counts=True)
_ABSOLUTE_ERROR = Criterion(
    "absolute_error", ABSOLUTE, Loss("absolute_error", 1, lambda y, median: abs(y - median))
)
_INDICATOR_ENTROPY = Criterion(  # For several outputs of classes, which are learned as numbers.
    "indicator_entropy",
    INDICATOR_ENTROPY,
    Loss("deviance", 2 / _BITS_PER_NAT, _indicator_deviance),
    public=False,
)

#: By every name that is stored, or that a user may give.
CRITERIA = {
    "gini": _GINI,
    "entropy": _ENTROPY,
    "log_loss": _ENTROPY,
    "squared_error": _SQUARED_ERROR,
    "friedman_mse": _SQUARED_ERROR,  # It ranks cuts exactly as squared error does.
    "absolute_error": _ABSOLUTE_ERROR,
    "poisson": _POISSON,
    "indicator_entropy": _INDICATOR_ENTROPY,
}


def criterion_names(*, for_classes: bool, only_public: bool = True) -> list[str]:
    """The criteria that suit classes, or else numbers."""
    suited = (name for name, each in CRITERIA.items() if (each.loss is None) == for_classes)
    return [name for name in suited if CRITERIA[name].public or not only_public]


@inline
def deviance_unit(formula: int) -> float:
    """An impurity over half the Poisson deviance: entropy is in bits."""
    return _BITS_PER_NAT if formula == INDICATOR_ENTROPY else 1.0


@inline
def class_impurity(formula: int, share: float) -> float:
    """One class's term of a node's impurity."""
    if formula == ENTROPY:
        return -share * math.log(share) * _BITS_PER_NAT if share > 0 else 0.0
    return share * (1 - share)


@inline
def target_gain(formula: int, left_mean: float, right_mean: float, right: float) -> float:
    """One target's term of a split's gain, given the share of weight that goes right."""
    if formula >= POISSON:
        mean, gain = left_mean + right * (right_mean - left_mean), 0.0
        for side_mean, share in (left_mean, 1 - right), (right_mean, right):
            ratio = side_mean / mean
            gain += share * mean * (ratio * math.log(ratio) - (ratio - 1) if ratio > 0 else 1.0)
        return max(gain, 0.0) * deviance_unit(formula)
    return right * (1 - right) * (right_mean - left_mean) ** 2


@inline
def gain_term(
    formula: int, left_sum: Lanes, whole_sum: float, centre: float, left: Lanes, right: Lanes
) -> Lanes:
    """One class's or target's term of the gain at sixteen cuts.

    ``left`` and ``right`` are the shares of the node's weight on either side of a cut. For a class,
    ``whole_sum`` is its share of that weight, and ``left_sum`` the part of it that goes left.
    For a target they are sums of weighted deviations from the node's mean, so ``whole_sum`` is 0.
    ``centre`` is that mean in the deviations' unit, if summing up the node has set it.
    """
    if formula >= POISSON:
        return half_deviance(left_sum, left * centre) + half_deviance(0 - left_sum, right * centre)
    if formula == ENTROPY:
        right_sum = whole_sum - left_sum
        return _relative_entropy(left_sum, left * whole_sum) + _relative_entropy(
            right_sum, right * whole_sum
        )
    excess = left_sum - left * whole_sum  # Unlike a difference of squares, this does not cancel.
    return excess * excess


@inline
def gain_from_terms(formula: int, terms: Lanes, left: Lanes, right: Lanes) -> Lanes:
    """The fall in impurity, from the sum of the terms."""
    if formula == SQUARES:
        return terms / (left * right)
    return terms * (_BITS_PER_NAT if formula == ENTROPY else 1.0)


@inline
def _relative_entropy(share: Lanes, expected: Lanes) -> Lanes:
    return where(share > 0, share * log(share / expected), 0)


@inline
def half_deviance(excess: Lanes, expected: Lanes) -> Lanes:
    """Half the Poisson deviance of ``expected + excess``, accurate even for a tiny excess."""
    observed = maximum(expected + excess, _TINY)
    twos, s, rest = log_ratio_parts(observed, maximum(expected, _TINY), excess)
    # Near the expected value the two are equal, but only the first keeps its digits.
    return observed * rest + where(twos == 0, excess * s, observed * (twos + 2 * s) - excess)
