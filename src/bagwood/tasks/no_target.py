"""Learning from the inputs alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Aggregator, Numbers
from .scores import Scores
from .task import Floats, Task


@dataclass(frozen=True)
class NoTarget(Task):
    """Any y is ignored, and the target has no columns. Members give one number for a row."""

    name = "no target"
    has_target = False
    n_columns = 1  # Of what members give, as in scikit-learn.

    @classmethod
    def read(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        return cls(), np.empty((n_rows, 0))

    @property
    def n_outputs(self) -> int:
        return 1

    def truth(self, target: NDArray[Any], weights: Floats | None) -> Numbers:
        """Uniform noise, so that a grower finds no node pure, and no cut better than another."""
        return Numbers(np.random.default_rng(0).random((len(target), 1)), 1, weights)

    def decode(self, outputs: Floats) -> NDArray[Any]:
        return outputs[..., 0]

    by_column = decode

    def score(self, target: NDArray[Any], outputs: Floats, weights: Floats | None) -> Scores:
        raise ValueError("A model without a target has nothing to be scored against.")

    def adapt(self, aggregator: Aggregator) -> Aggregator:
        return aggregator
