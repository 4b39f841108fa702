"""What members try to predict, and the loss of a prediction."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Truth(ABC):
    """Base of `Labels` and `Numbers`.

    Attributes
    ----------
    y : array
    n_outputs : int
        The numbers in one prediction.
    weights : array or None
        The rows' weights in the error.
    """

    y: NDArray[Any]
    n_outputs: int
    weights: Floats | None = None

    @property
    @abstractmethod
    def n_classes(self) -> int:
        """For kernels, which take no objects: the number of classes, and 0 for numbers."""

    @abstractmethod
    def loss(self, predictions: Floats, rows: Any) -> NDArray[Any]:
        """The loss of each of these rows, given their predictions: rows by outputs."""

    def error_terms(self, predictions: Floats, rows: slice) -> tuple[float, float]:
        """The weighted loss and the weight of those of these rows that have a prediction."""
        seen = ~np.isnan(predictions[:, 0])
        weights = np.ones(seen.sum()) if self.weights is None else self.weights[rows][seen]
        return float((self.loss(predictions, rows)[seen] * weights).sum()), float(weights.sum())


class Labels(Truth):
    """A class number from 0 for each row. The loss is 1 if another class is the likeliest."""

    @property
    def n_classes(self) -> int:
        return self.n_outputs

    def loss(self, predictions: Floats, rows: Any) -> NDArray[Any]:
        return np.asarray(predictions.argmax(axis=1) != self.y[rows])


class Numbers(Truth):
    """Rows by outputs. The loss is the squared error, averaged over the outputs."""

    n_classes = 0

    def loss(self, predictions: Floats, rows: Any) -> NDArray[Any]:
        return np.asarray(((predictions - self.y[rows]) ** 2).mean(axis=1))
