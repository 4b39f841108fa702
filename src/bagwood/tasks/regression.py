"""Predicting numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from .._messages import message
from ..bagging import Aggregator, Numbers, aggregators
from ..data import read_numbers
from ..data.survival import warn_of_censored_times
from .scores import Scores, regression_scores
from .task import Floats, Task


@dataclass(frozen=True)
class Regression(Task):
    """One column of numbers, or several."""

    name = "regression"

    n_columns: int

    @classmethod
    def read(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        target = read_numbers(y, n_rows).values
        warn_of_censored_times(y, target)
        return cls(target.shape[1]), target

    @property
    def n_outputs(self) -> int:
        return self.n_columns

    def truth(self, target: NDArray[Any], weights: Floats | None) -> Numbers:
        return Numbers(target, self.n_outputs, weights)

    def decode(self, outputs: Floats) -> NDArray[Any]:
        return outputs[..., 0] if self.n_columns == 1 else outputs

    by_column = decode

    def score(self, target: NDArray[Any], outputs: Floats, weights: Floats | None) -> Scores:
        return regression_scores(target, outputs, weights)

    def adapt(self, aggregator: Aggregator) -> Aggregator:
        if isinstance(aggregator, aggregators.Vote):
            raise ValueError(
                message("{aggregate='vote'} is for classes. For numbers, use {aggregate='median'}.")
            )
        return aggregator
