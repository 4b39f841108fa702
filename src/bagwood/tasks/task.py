"""What every task provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..bagging import Aggregator, Truth
from .scores import Scores

Floats = NDArray[np.float64]


class Task(ABC):
    """What a model predicts, and all that follows from it.

    The *target* is y as numbers, with a column for each of y's. Members predict *outputs*: for
    each row, the probability of every class or the value of every column.

    Attributes
    ----------
    name : str
        Such as "classification" or "regression".
    aggregates : bool
        Whether the outputs are the members' own predictions, aggregated.
    has_target : bool
        Whether there is a y to predict, and to be judged by.
    n_columns : int
        The columns of y.
    classes : tuple of arrays
        The sorted labels of each column, if they hold classes.
    """

    name: ClassVar[str]
    aggregates: ClassVar[bool] = True
    has_target: ClassVar[bool] = True
    n_columns: int
    classes: tuple[NDArray[Any], ...] = ()

    @classmethod
    @abstractmethod
    def read(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        """The task that y poses, and its target."""

    def read_more(self, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        """The same for more rows of this task. Classes that are new follow those it knows."""
        task, target = self.read(y, n_rows)
        if task.n_columns != self.n_columns:
            raise ValueError(
                f"y has {task.n_columns} column(s), but the model was fitted on {self.n_columns}."
            )
        return task, target

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """The numbers that a model predicts for one row."""

    @property
    def n_learnt(self) -> int:
        """The numbers that a member predicts for one row: as many, if the task `aggregates`."""
        return self.n_outputs

    @abstractmethod
    def truth(self, target: NDArray[Any], weights: Floats | None) -> Truth:
        """What members learn, and the loss by which they are judged."""

    @abstractmethod
    def decode(self, outputs: Floats) -> NDArray[Any]:
        """What ``predict`` returns for these outputs."""

    def as_given(self, target: NDArray[Any]) -> NDArray[Any]:
        """A target in the form of y, for a user's metric."""
        return target[:, 0] if self.n_columns == 1 else target

    @abstractmethod
    def by_column(self, outputs: Floats) -> Any:
        """Outputs, which lie along the last axis, in the form that scikit-learn gives them."""

    @abstractmethod
    def score(self, target: NDArray[Any], outputs: Floats, weights: Floats | None) -> Scores:
        """How good the outputs are, over the rows that have any."""

    @abstractmethod
    def adapt(self, aggregator: Aggregator) -> Aggregator:
        """The aggregator made fit for these outputs, or a refusal."""

    def strata(self, target: NDArray[Any]) -> NDArray[Any] | None:
        """Each row's stratum, for a sampler that has none of its own."""
        return None
