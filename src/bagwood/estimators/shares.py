"""Keeping aggregated probabilities a distribution."""

from dataclasses import dataclass

import numpy as np

from ..bagging import Aggregator, aggregators
from .base import Floats


@dataclass(frozen=True)
class Shares(Aggregator):
    """Another aggregator of probabilities, scaled so that they sum to 1 again.

    Where it leaves every class at 0, as a median of divided votes can, the mean stands in.
    """

    inner: Aggregator

    def combine(self, values: Floats) -> Floats:  # noqa: D102
        shares = self.inner(values)
        empty = ~shares.any(axis=-1)
        shares[empty] = aggregators.Mean()(values[:, empty])
        return np.asarray(shares / shares.sum(axis=-1, keepdims=True))
