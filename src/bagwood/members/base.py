"""What every kind of member provides."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from ..bagging import Aggregator, Learner, OutOfBag, Outputs, Resampling, RowLists, Truth
from ..data import Schema
from ..tasks import Task, TrainingData
from ..trees import Forest
from .pruning import PruningPath

if TYPE_CHECKING:
    from .outside_learner import Member

Floats = NDArray[np.float64]
Inputs = tuple[Schema, Any, NDArray[np.uint64]]  # The schema, the encoded table, each row's hash.


class Members(Protocol):
    """The fitted members of a model. They predict for a table that ``encode`` has made."""

    unit: ClassVar[str]  # What to call them when they are counted.
    encodes: ClassVar[bool]  # Whether they take the schema's matrix, or the table as it came.

    @property
    def forest(self) -> Forest | None:
        """The trees, if the members are bagwood's own. Some explanations need them."""

    @property
    def learners(self) -> Sequence[Member]:
        """The members, if they were fitted one by one. Trees that form a forest list none."""

    @property
    def pruning_path(self) -> PruningPath | None:
        """How cross-validation chose the size of a single tree, if it did."""

    def __len__(self) -> int: ...

    def __getitem__(self, members: slice) -> Members: ...

    @staticmethod
    def read(X: Any, schema: Schema | None, categorical: Any = "auto") -> Inputs:
        """A training table, read by a schema or else by a new one."""

    @staticmethod
    def encode(X: Any, schema: Schema) -> Any:
        """A table as the members take it."""

    def predict(
        self, table: Any, aggregator: Aggregator, n_jobs: int | None, **params: Any
    ) -> Floats:
        """The members' aggregated predictions: rows by outputs."""

    def features_read(self, n_features: int) -> list[NDArray[np.intp]]:
        """The positions of the inputs that each member was given."""

    def predict_lists(self, table: Any, lists: RowLists) -> Outputs:
        """Each member's predictions for its own list of rows."""

    def predict_each(self, table: Any, rows: slice, n_jobs: int | None = 1) -> Floats:
        """Each member's predictions for a block of rows: members by rows by outputs."""


@dataclass(frozen=True)
class Plan:
    """What one fit is to do. There are out-of-bag results if it has the `truth`."""

    resampling: Resampling
    n_members: int
    aggregator: Aggregator
    truth: Truth | None
    earlier: Any  # The members that a warm start keeps, or None.
    n_jobs: int | None


class MemberRecipe(Protocol):
    """How members are fitted."""

    kind: ClassVar[type[Members]]

    def fit(self, data: TrainingData, plan: Plan) -> tuple[Members, OutOfBag | None]:
        """Carry out a plan on this machine, or on the executor that is plugged in."""

    def learner(self, data: TrainingData, n_threads: int = 1) -> Learner[Any]:
        """What the engine fits batches of members with."""

    def members(self, joined: Any, task: Task) -> Members:
        """The members, given the learner's joined batches."""


def count_features(max_features: Any, n_features: int) -> int:
    """How many of the inputs `max_features` stands for."""
    if max_features is None:
        return n_features
    if isinstance(max_features, Integral):
        return min(int(max_features), n_features)  # A selector may have left fewer.
    named = {"sqrt": math.isqrt(n_features), "log2": n_features.bit_length() - 1}
    named["third"] = n_features // 3
    count = named[max_features] if isinstance(max_features, str) else max_features * n_features
    return max(1, int(count))
