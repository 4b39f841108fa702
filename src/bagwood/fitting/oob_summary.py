"""What a model keeps of its out-of-bag results that says nothing of single rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ..bagging import OutOfBag
from ..tasks.scores import Scores


@dataclass(frozen=True, eq=False)
class OutOfBagSummary:
    """The out-of-bag results that say nothing of single rows."""

    score: float
    scores: Scores
    curve: NDArray[Any]

    @classmethod
    def of(cls, data: Any, oob: OutOfBag, score: float, scores: Scores) -> OutOfBagSummary:
        """From the training data, its out-of-bag results, and the scores of those."""
        return cls(score, scores, oob.curve)
