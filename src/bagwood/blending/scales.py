"""The scale on which a blend adds its parts, and the loss there.

Arrays have rows along their first axis and scores along their second. Any others are passed on.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FLOOR = 0.02  # Added to a forest's shares, so that a class without votes is not ruled out.
_LARGEST_LOGIT = 60  # Its exponential fits float32.


class Scale(ABC):
    """How scores relate to a task's outputs."""

    loss_name: ClassVar[str]

    @abstractmethod
    def goal(self, target: Array) -> Array:
        """The target as `expected` would give it for a perfect score."""

    @abstractmethod
    def scores(self, outputs: Array) -> Array:
        """The scores of a forest's outputs."""

    @abstractmethod
    def outputs(self, scores: Array) -> Array:
        """The numbers or probabilities that these scores predict."""

    @abstractmethod
    def constant(self, goal: Array, weights: Array) -> Array:
        """The best scores that are the same for all rows."""

    @abstractmethod
    def expected(self, scores: Array) -> Array:
        """The goal that these scores expect. Less the goal, it is the gradient of the loss."""

    @abstractmethod
    def losses(self, scores: Array, goal: Array) -> Array:
        """Each row's loss: half its squared error, or its log loss."""

    @abstractmethod
    def curvature(self, expected: Array) -> Array:
        """The diagonal of each row's Hessian."""

    def shared_curvature(self, expected: Array) -> Array:
        """One curvature for each row, for a tree that steps all its scores at once."""
        return np.ones(len(expected))

    @abstractmethod
    def hessian_times(self, expected: Array, step: Array) -> Array:
        """Each row's Hessian times a step in its scores."""

    @abstractmethod
    def summed_hessian(self, expected: Array, weights: Array) -> Array:
        """The weighted sum of the rows' Hessians."""

    def dispersion(self, loss: float) -> float:
        """What a mean loss must be divided by to be a log-likelihood."""
        return 1.0

    def in_units(self, loss: float) -> float:
        """A mean loss as users read it: the RMSE, or the log loss."""
        return loss


@dataclass(frozen=True, eq=False)
class Standardised(Scale):
    """Numbers, less their mean and over their standard deviation.

    Like a forest's, the outputs stay within the range of the training targets.
    """

    loss_name: ClassVar[str] = "RMSE"

    centre: Array
    unit: float
    low: Array
    high: Array

    @classmethod
    def of(cls, target: Array, weights: Array) -> Standardised:
        """For these targets. All columns share one unit, as they do in a forest's loss."""
        seen, centre = target[weights > 0], np.average(target, 0, weights)
        low, high = seen.min(axis=0), seen.max(axis=0)
        width = float((high - low).max()) or 1.0  # Divided out, so that squares stay in range.
        variance = np.average(((seen - centre) / width) ** 2, 0, weights[weights > 0]).mean()
        return cls(centre, width * float(np.sqrt(variance)) or 1.0, low, high)

    def goal(self, target: Array) -> Array:
        return self.scores(target.clip(self.low, self.high))

    def scores(self, outputs: Array) -> Array:
        return np.asarray((outputs - self.centre) / self.unit)

    def outputs(self, scores: Array) -> Array:
        return np.asarray(
            np.minimum(np.maximum(self.centre + self.unit * scores, self.low), self.high)
        )

    def constant(self, goal: Array, weights: Array) -> Array:
        return np.zeros(goal.shape[1])

    def expected(self, scores: Array) -> Array:
        return scores

    def losses(self, scores: Array, goal: Array) -> Array:
        return np.asarray(np.square(scores - goal).sum(axis=1) / 2)

    def curvature(self, expected: Array) -> Array:
        return np.ones_like(expected)

    def hessian_times(self, expected: Array, step: Array) -> Array:
        return step

    def summed_hessian(self, expected: Array, weights: Array) -> Array:
        return np.asarray(weights.sum() * np.eye(expected.shape[1]))

    def dispersion(self, loss: float) -> float:
        return max(2 * loss / len(self.centre), 1e-6)

    def in_units(self, loss: float) -> float:
        return self.unit * float(np.sqrt(2 * loss / len(self.centre)))


@dataclass(frozen=True)
class Logits(Scale):
    """A score for each class, whose softmax is the probabilities.

    Two classes have one score, the log-odds of the second, which halves the work.
    """

    loss_name: ClassVar[str] = "log loss"

    n_classes: int

    def goal(self, target: Array) -> Array:
        return np.asarray(target == np.arange(self.n_classes == 2, self.n_classes), np.float64)

    def scores(self, outputs: Array) -> Array:
        return self._of_shares(outputs + FLOOR)

    def outputs(self, scores: Array) -> Array:
        return _softmax(self._for_each_class(scores))

    def constant(self, goal: Array, weights: Array) -> Array:
        totals = np.einsum("i,ij->j", weights, goal)
        totals = np.append(weights.sum() - totals, totals) if self.n_classes == 2 else totals
        return np.asarray(self._of_shares(totals[None] + 0.5)[0])

    def expected(self, scores: Array) -> Array:
        if self.n_classes == 2:
            return np.asarray(1 / (1 + np.exp(np.minimum(-scores, _LARGEST_LOGIT))))
        return _softmax(scores)

    def losses(self, scores: Array, goal: Array) -> Array:
        each = self._for_each_class(scores)
        top = each.max(axis=1)
        total = top + np.log(np.exp(each - top[:, None]).sum(axis=1))
        return np.asarray(total - np.einsum("ij,ij->i", scores, goal))

    def curvature(self, expected: Array) -> Array:
        return np.asarray(expected * (1 - expected))

    def shared_curvature(self, expected: Array) -> Array:
        return np.asarray(self.curvature(expected).sum(axis=1) / min(expected.shape[1], 2))

    def hessian_times(self, expected: Array, step: Array) -> Array:
        weighed = expected * step
        return np.asarray(weighed - expected * weighed.sum(axis=1, keepdims=True))

    def summed_hessian(self, expected: Array, weights: Array) -> Array:
        weighed = weights * expected
        return np.asarray(np.diag(weighed.sum(axis=0)) - np.einsum("ij,ik->jk", weighed, expected))

    def _of_shares(self, shares: Array) -> Array:
        logs = np.log(shares)
        if self.n_classes == 2:
            return np.asarray(logs[:, 1:] - logs[:, :1])
        return np.asarray(logs - logs.mean(axis=1, keepdims=True))

    def _for_each_class(self, scores: Array) -> Array:
        return np.concatenate([0 * scores, scores], axis=1) if self.n_classes == 2 else scores


def _softmax(scores: Array) -> Array:
    # The floor spares the slow arithmetic of numbers that are nearly 0.
    shares = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -_LARGEST_LOGIT))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
