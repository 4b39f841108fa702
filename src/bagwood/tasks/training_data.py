"""The data of one fit, read and checked once."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Truth
from ..data import Fingerprint, Schema
from ..data.sparse import is_sparse
from .task import Task


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What ``fit`` was given, encoded. Fits with different settings can share one.

    Attributes
    ----------
    schema : Schema
    X : array
    encoded : bool
        Whether X is a matrix made by the schema. An outside learner gets the table as it came.
    task : Task
    target : array
        Rows by the columns of y, as the task encodes them.
    weights : array or None
        `sample_weight`, without any class weights.
    groups : array of int or None
    fingerprint : Fingerprint
        What recognises these inputs and targets.
    duplicate_share : float
        The share of rows whose inputs repeat an earlier row's.
    target_name : str or None
    cache : dict
        What one fit works out from the inputs and the next can use again, such as their ranks.
    """

    schema: Schema
    X: Any
    encoded: bool
    task: Task
    target: NDArray[Any]
    weights: NDArray[np.float64] | None
    groups: NDArray[np.intp] | None
    fingerprint: Fingerprint
    duplicate_share: float
    target_name: str | None
    cache: dict[str, Any] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.fingerprint.n_rows

    @cached_property
    def truth(self) -> Truth:
        """What members learn, and are judged by."""
        return self.task.truth(self.target, self.weights)

    @cached_property
    def matrix(self) -> Any:
        """The inputs as floats. An outside learner's come as given, and may have none: None."""
        X = self.X
        if self.encoded or (
            type(X) is np.ndarray and X.ndim == 2 and X.dtype in (np.float32, np.float64)
        ):
            return X
        try:
            return None if is_sparse(X) else Schema.learn_and_encode(X)[1]
        except (ValueError, TypeError, MemoryError):
            return None
