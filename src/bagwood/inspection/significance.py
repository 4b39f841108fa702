"""Whether an input's rise in the forest's loss stands out from what noise would give."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from ..data.sparse import filled_columns
from ..members.tables import take
from ..tasks.task import Floats

LEVEL = 0.05

# Shuffling a correlated input makes rows unlike any that the members saw, which raises the loss
# even if the input is noise. So its rise must pass this share of `ForestRise.extrapolation`, times
# its squared correlation. The share was set by simulation: see benchmarks/promises.
_EXTRAPOLATION_SHARE = 0.1
_ROWS_CORRELATED = 256
_COLUMNS_AT_ONCE = 128


class ForestRise(NamedTuple):
    """For each group of inputs, what shuffling it does to the forest's loss."""

    mean: Floats
    std_error: Floats
    extrapolation: Floats  # One member's mean squared change, as far as it reaches the forest.
    degrees_of_freedom: float


def p_values(rise: ForestRise, X: Any, group_of_feature: NDArray[np.intp]) -> Floats:
    """One-sided t tests of each group's rise."""

    def against(margin: Floats | float) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            p = stdtr(rise.degrees_of_freedom, (margin - rise.mean) / rise.std_error)
        return np.asarray(np.nan_to_num(p, nan=1))  # No member reads it, or there is one unit.

    # In a wide table correlations are dear, and the groups that fail anyway need none.
    rows = np.linspace(0, X.shape[0] - 1, min(X.shape[0], _ROWS_CORRELATED), dtype=int)
    filled, sample = filled_columns(take(X, rows))
    groups = group_of_feature[filled]
    passing = np.flatnonzero((against(0) < LEVEL)[groups])
    correlation, scores = np.zeros(len(rise.mean)), _standardised(sample)
    for columns in np.split(passing, range(_COLUMNS_AT_ONCE, len(passing), _COLUMNS_AT_ONCE)):
        outside = groups[columns, None] != groups
        largest = (abs(scores[:, columns].T @ scores) * outside).max(axis=1, initial=0)
        np.maximum.at(correlation, groups[columns], largest)
    return against(_EXTRAPOLATION_SHARE * correlation**2 * rise.extrapolation)


def passes_holm(p: Floats) -> NDArray[np.bool_]:
    """Holm's test: the chance that any input passes by luck is at most `LEVEL`.

    An input that no member reads has a p-value of 1. It was not tried, and so does not count.
    """
    order = np.argsort(p, kind="stable")[: np.count_nonzero(p < 1)]
    passes = np.zeros(len(p), np.bool_)
    passes[order] = np.logical_and.accumulate(p[order] * np.arange(len(order), 0, -1) < LEVEL)
    return passes


def _standardised(values: NDArray[Any]) -> NDArray[np.float32]:
    """The rows in columns of mean 0 and length 1. Extremes are pulled in, and gaps are lowest."""
    if values.dtype.kind not in "biuf":  # An outside learner's table, with text or dates.
        import pandas as pd

        values = np.column_stack([pd.factorize(c, sort=True)[0] for c in values.T])
    values = values.astype(np.float64)
    ordered, n_known = np.sort(values, axis=0), np.count_nonzero(values == values, axis=0)
    low, high = np.take_along_axis(ordered, np.array([n_known // 50, n_known * 49 // 50]), axis=0)
    with np.errstate(all="ignore"):
        values -= low
        values /= high - low
        scores = np.fmax(values, 0, dtype=np.float32).clip(max=1)
    scores -= scores.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", scores, scores))
    scores /= np.where(lengths > 0, lengths, 1)
    return np.asarray(scores)
