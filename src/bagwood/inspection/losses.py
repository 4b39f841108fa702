"""The squared loss by which importance and tuning judge a model's out-of-bag predictions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Labels, OutOfBag, Truth, samplers
from ..data.sparse import as_dense
from ..fitting import fitted_state
from ..tasks import TrainingData
from ..tasks.class_weights import weigh_classes
from ..tasks.task import Floats

SQUARED_LOSS = {
    "classification": "Brier score",
    "regression": "mean squared error",
    "survival": "squared error of log-rank scores",
}
_CELLS_PER_BLOCK = 2**17
_WINSORIZED_SHARE = 0.1  # At each end.


@dataclass(frozen=True, eq=False)
class SquaredLoss:
    """Squared errors, averaged over the outputs, and over the rows under `weights`."""

    name: str
    truth: Truth
    weights: Floats
    bounds: Floats  # Each output's lowest and highest value, to which others are clipped.

    @property
    def per_output(self) -> float:
        """The factor of each output's squared error."""
        return 1 / self.truth.n_outputs

    @property
    def n_free_outputs(self) -> int:
        """The outputs whose errors do not follow from the others'."""
        return self.truth.n_outputs

    def targets(self, rows: NDArray[Any]) -> Floats:
        """The perfect outputs for these rows."""
        return np.asarray(self.truth.y[rows].clip(*self.bounds))

    def blocks(self, oob: OutOfBag) -> Iterator[tuple[Floats, Floats, Floats]]:
        """The weights, predictions and targets of the rows that count, a few at a time."""
        scored = np.flatnonzero(self.weights * oob.counts)
        height = max(1, _CELLS_PER_BLOCK // self.truth.n_outputs)
        for rows in np.split(scored, range(height, len(scored), height)):
            yield self.weights[rows], as_dense(oob.predictions[rows]), self.targets(rows)

    def mean(self, oob: OutOfBag, power: int = 2) -> float:
        """The out-of-bag loss, or NaN if no row counts. A `power` of 1 takes absolute errors."""
        total = sum(w @ (abs(p - y) ** power).sum(axis=1) for w, p, y in self.blocks(oob))
        return float(self.per_output * total / (self.weights @ (oob.counts > 0) or np.nan))

    def winsorized(self) -> SquaredLoss:
        """The loss for a robust model, whose wild targets would swamp a squared error."""
        low, high = np.quantile(self.truth.y, [_WINSORIZED_SHARE, 1 - _WINSORIZED_SHARE], axis=0)
        bounds = np.where(low < high, [low, high], self.bounds)
        return replace(self, name="winsorized " * bool(any(low < high)) + self.name, bounds=bounds)


class BrierScore(SquaredLoss):
    """Squared errors of probabilities, summed over the classes. Of two, only one is counted."""

    @property
    def per_output(self) -> float:  # noqa: D102
        return 1 / 2 if self.truth.n_outputs == 2 else 1

    @property
    def n_free_outputs(self) -> int:  # noqa: D102
        return max(self.truth.n_outputs - 1, 1)

    def targets(self, rows: NDArray[Any]) -> Floats:  # noqa: D102
        return np.asarray(self.truth.y[rows, None] == np.arange(self.truth.n_outputs), float)

    def winsorized(self) -> SquaredLoss:  # noqa: D102
        return self  # No probability is wild.


def squared_loss(model: Any, data: TrainingData, sample_weight: Floats) -> SquaredLoss:
    """The loss that a fitted model was asked to minimise: it weighs the classes as the model does.

    Class weights and the balanced sampler shift the probabilities on purpose. An unweighted loss
    would count that as error, and reward whatever undoes it.
    """
    sampler, class_weight = fitted_state(model).sampler, getattr(model, "class_weight", None)
    draws_evenly = isinstance(sampler, samplers.Balanced) and sampler.strata is None
    if draws_evenly or any(isinstance(each, str) for each in class_weights_of(model)):
        class_weight = "balanced"
    weights = weigh_classes(class_weight, data.task, data.target, sample_weight)
    assert weights is not None
    weights = weights / weights.max()
    plain = np.allclose(weights, sample_weight / sample_weight.max())
    name = "class-weighted " * (not plain) + SQUARED_LOSS[data.task.name]
    truth = replace(data.truth, weights=sample_weight)
    unbounded = np.repeat([[-np.inf], [np.inf]], truth.n_outputs, axis=1)
    kind = BrierScore if isinstance(truth, Labels) else SquaredLoss
    return kind(name, truth, weights, unbounded)


def class_weights_of(model: Any) -> list[Any]:
    """Each ``class_weight`` that is set on a model, or on the learner that it bags."""
    given = model.get_params().items()
    return [value for name, value in given if name.endswith("class_weight") and value]
