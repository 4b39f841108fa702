"""What a model keeps of its out-of-bag results that says nothing of single rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import OutOfBag
from ..tasks import TrainingData
from ..tasks.scores import Scores
from .repeats import MANY_REPEATS, repeat_by_chance


@dataclass(frozen=True, eq=False)
class OutOfBagSummary:
    """The out-of-bag results that say nothing of single rows, and reasons to doubt them.

    Attributes
    ----------
    score : float
    scores : Scores
    curve : array
    repeats_by_chance : bool
        Whether rows with the same inputs are known to be no copies of one case.
    n_weightless : int
        The rows of weight 0, which no score counts.
    """

    score: float
    scores: Scores
    curve: NDArray[Any]
    repeats_by_chance: bool
    n_weightless: int

    @classmethod
    def of(cls, data: TrainingData, oob: OutOfBag, score: float, scores: Scores) -> OutOfBagSummary:
        """From the training data, its out-of-bag results, and the scores of those."""
        matrix = data.matrix if data.duplicate_share >= MANY_REPEATS else None
        by_chance = matrix is not None and repeat_by_chance(matrix, data.target)
        n_weightless = 0 if data.weights is None else int(np.count_nonzero(data.weights == 0))
        return cls(score, scores, oob.curve, by_chance, n_weightless)
