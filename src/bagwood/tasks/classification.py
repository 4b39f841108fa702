"""Predicting classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Aggregator, Labels, Numbers, Truth, aggregators
from ..data import read_classes
from .scores import Scores, class_scores, label_scores
from .task import Floats, Task


@dataclass(frozen=True, eq=False)
class Classification(Task):
    """One column of classes. The target holds their positions among the sorted labels."""

    name = "classification"

    classes: tuple[NDArray[Any], ...]

    @staticmethod
    def of(classes: tuple[NDArray[Any], ...]) -> Classification:
        """The task for these labels of one column or of several."""
        return Classification(classes) if len(classes) == 1 else MultiClassification(classes)

    @classmethod
    def read(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        target, classes = read_classes(y, n_rows)
        return cls.of(classes), target

    def read_more(self, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        found, target = super().read_more(y, n_rows)
        classes = []
        for k, (given, known) in enumerate(zip(found.classes, self.classes, strict=True)):
            position = {label: i for i, label in enumerate(known.tolist())}
            positions = [position.setdefault(label, len(position)) for label in given.tolist()]
            target[:, k] = np.array(positions)[target[:, k]]
            classes.append(known if len(position) == len(known) else np.fromiter(position, object))
        return self.of(tuple(classes)), target

    @property
    def n_columns(self) -> int:  # type: ignore[override]
        return len(self.classes)

    @property
    def n_outputs(self) -> int:
        return sum(map(len, self.classes))

    def truth(self, target: NDArray[Any], weights: Floats | None) -> Truth:
        return Labels(target[:, 0], self.n_outputs, weights)

    def decode(self, outputs: Floats) -> NDArray[Any]:
        return self.classes[0].take(outputs.argmax(1))  # type: ignore[no-any-return]

    def as_given(self, target: NDArray[Any]) -> NDArray[Any]:
        columns = [labels[codes] for labels, codes in zip(self.classes, target.T, strict=True)]
        alike = len({labels.dtype.kind for labels in self.classes}) == 1
        return super().as_given(np.stack(columns, axis=1, dtype=None if alike else object))

    def by_column(self, outputs: Floats) -> Any:
        return outputs

    def score(self, target: NDArray[Any], outputs: Floats, weights: Floats | None) -> Scores:
        return class_scores(target[:, 0], outputs, weights)

    def adapt(self, aggregator: Aggregator) -> Aggregator:
        sums_to_one = type(aggregator) in (aggregators.Mean, aggregators.Vote)
        return aggregator if sums_to_one else aggregators.Normalised(aggregator)

    def strata(self, target: NDArray[Any]) -> NDArray[Any]:
        return target[:, 0]


class MultiClassification(Classification):
    """Several columns of classes, which members learn as one indicator for each class.

    Squared error on the indicators is the Gini index, and their means are the probabilities.
    """

    def truth(self, target: NDArray[Any], weights: Floats | None) -> Truth:
        indicators = [target[:, [k]] == np.arange(len(each)) for k, each in enumerate(self.classes)]
        return Numbers(np.hstack(indicators, dtype=np.float64), self.n_outputs, weights)

    def decode(self, outputs: Floats) -> NDArray[Any]:
        return self.as_given(self._likeliest(outputs))

    def by_column(self, outputs: Floats) -> list[Floats]:
        return np.split(outputs, np.cumsum([len(each) for each in self.classes[:-1]]), axis=-1)

    def score(self, target: NDArray[Any], outputs: Floats, weights: Floats | None) -> Scores:
        predicted = np.where(np.isnan(outputs[:, :1]), np.nan, self._likeliest(outputs))
        return label_scores(target, predicted, weights)

    def adapt(self, aggregator: Aggregator) -> Aggregator:
        if type(aggregator) is not aggregators.Mean:
            raise ValueError("With several outputs of classes, only aggregate='mean' is supported.")
        return aggregator

    def strata(self, target: NDArray[Any]) -> NDArray[Any]:
        return np.unique(self.truth(target, None).y, axis=0, return_inverse=True)[1]

    def _likeliest(self, outputs: Floats) -> NDArray[np.intp]:
        return np.column_stack([each.argmax(axis=1) for each in self.by_column(outputs)])
