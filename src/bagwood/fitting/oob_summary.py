"""What a model keeps of its out-of-bag results that says nothing of single rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from ..bagging import OutOfBag
from ..data import Schema
from ..tasks import TrainingData
from ..tasks.scores import Scores
from .leaks import find_leaks
from .repeats import MANY_REPEATS, repeat_by_chance


@dataclass(frozen=True, eq=False)
class OutOfBagSummary:
    """The out-of-bag results that say nothing of single rows, and reasons to doubt them.

    Attributes
    ----------
    score : float
    scores : Scores
    curve : array
    leaks : tuple of int
        The inputs that give the target away.
    repeats_by_chance : bool
        Whether rows with the same inputs are known to be no copies of one case.
    n_weightless : int
        The rows of weight 0, which no score counts.
    """

    score: float
    scores: Scores
    curve: NDArray[Any]
    leaks: tuple[int, ...] = ()
    repeats_by_chance: bool = False
    n_weightless: int = 0

    @classmethod
    def of(cls, data: TrainingData, oob: OutOfBag, score: float, scores: Scores) -> OutOfBagSummary:
        """From the training data, its out-of-bag results, and the scores of those."""
        targets, classes = data.target, data.task.classes
        leaks, by_chance = set(), False
        if (matrix := _encoded(data.X)) is not None:
            is_category = np.array([kind == "category" for kind in data.schema.kinds])
            for y in targets.T:
                leaks.update(find_leaks(matrix, y, is_category, bool(classes)))
            by_chance = data.duplicate_share >= MANY_REPEATS and repeat_by_chance(matrix, targets)
        n_weightless = 0 if data.weights is None else int(np.count_nonzero(data.weights == 0))
        return cls(score, scores, oob.curve, tuple(sorted(leaks)), by_chance, n_weightless)


def _encoded(X: Any) -> NDArray[Any] | None:
    """The encoded inputs. An outside learner's come as given, and may have no such form."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in (np.float32, np.float64):
        return X
    if issparse(X):
        return None
    try:
        return Schema.learn_and_encode(X)[1]
    except (ValueError, TypeError, MemoryError):
        return None
