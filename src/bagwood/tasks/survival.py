"""Predicting the time to an event, from times that may be censored."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Aggregator, Numbers
from ..data.survival import as_survival, check_events, read_survival
from .life_table import LifeTable
from .scores import Scores
from .survival_scores import survival_scores
from .task import Floats, Task

_SCORED_TIMES = 16


@dataclass(frozen=True, eq=False)
class Survival(Task):
    """The target holds each row's time, and 1 if that is an event's or 0 if it is censored.

    Trees learn log-rank scores, but those are not the outputs, which come from the trees' leaves
    taken together: a row's risk, and then its chance of surviving each of the `scored_times`.

    Attributes
    ----------
    scored_times : array
        Where the Brier score is taken: evenly spaced over the middle 80% of the training events.
    n_spans : int
        The spans of time that each have a log-rank score.
    """

    name = "survival"
    n_columns = 2
    aggregates = False

    scored_times: Floats
    n_spans: int = 3

    @classmethod
    def read(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        target = read_survival(y, n_rows)
        check_events(target[:, 1])
        first, last = np.quantile(target[target[:, 1] > 0, 0], [0.1, 0.9])
        return cls(np.unique(np.linspace(first, last, _SCORED_TIMES))), target

    def read_more(self, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        return self, read_survival(y, n_rows)

    @property
    def n_outputs(self) -> int:
        return 1 + len(self.scored_times)

    @property
    def n_learnt(self) -> int:
        return self.n_spans

    def truth(self, target: NDArray[Any], weights: Floats | None) -> Numbers:
        if weights is not None:
            check_events(target[:, 1] * weights, " among the rows of positive weight")
        return Numbers(log_rank_scores(target, weights, self.n_spans), self.n_spans, weights)

    def decode(self, outputs: Floats) -> NDArray[Any]:
        return np.ascontiguousarray(outputs[:, 0])

    by_column = decode

    def as_given(self, target: NDArray[Any]) -> NDArray[Any]:
        return as_survival(target)

    def score(self, target: NDArray[Any], outputs: Floats, weights: Floats | None) -> Scores:
        return survival_scores(target, outputs, weights, self.scored_times)

    def adapt(self, aggregator: Aggregator) -> Aggregator:
        return aggregator

    def strata(self, target: NDArray[Any]) -> NDArray[Any]:
        return target[:, 1].astype(np.intp)


def log_rank_scores(target: Floats, weights: Floats | None, n_spans: int) -> Floats:
    """Each row's events less those that the pooled hazard expects of it: rows by spans of time.

    Summed over one side of a cut, they are the log-rank test's observed less expected events. Over
    all time, hazards that cross would cancel; so time is cut into spans with equally many events.
    """
    table = LifeTable.of(target, weights)
    hazard, steps, ends = table.hazard.cumsum(), table.step_of_row[:, None], table.spans(n_spans)
    so_far = target[:, 1:] * (steps <= ends) - hazard[np.minimum(steps, ends)]
    return np.asarray(np.diff(so_far, axis=1, prepend=0))
