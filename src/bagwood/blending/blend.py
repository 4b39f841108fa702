"""A fitted blend: its parts, their weights, and how they predict together."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

import numpy as np

from ..bagging import Aggregator
from ..data import Schema
from ..members import Trees
from ..members.base import Inputs
from ..trees import Forest
from .additive import Additive
from .scales import Array, Scale

ADDITIVE, BOOSTED = "additive model", "boosted trees"


def not_one_by_one(*_: Any, **__: Any) -> NoReturn:
    """In place of a method that takes members to be alike."""
    raise TypeError("A blend's trees differ in kind and weight, so cannot be taken one by one.")


@dataclass(frozen=True, eq=False)
class Part:
    """One part of a blend.

    Attributes
    ----------
    name : str
        `ADDITIVE`, `BOOSTED`, or that of a forest in the recipe.
    loss : float
        Its own out-of-bag RMSE or log loss.
    weight : float
    model : Additive, Forest or None
        None if the part earned no weight, and was dropped.
    stretch : float
        What turns the mean of boosted trees into the mean of their chains' sums.
    """

    name: str
    loss: float = np.nan
    weight: float = 0.0
    model: Additive | Forest | None = None
    stretch: float = 1.0

    @property
    def is_bagged(self) -> bool:
        """Whether it is a forest that predicts outputs. The other parts predict scores."""
        return self.name not in (ADDITIVE, BOOSTED)

    @property
    def forest(self) -> Forest:
        """Its model, if that is trees."""
        assert isinstance(self.model, Forest)
        return self.model

    @property
    def n_trees(self) -> int:
        """Of its model."""
        return len(self.model) if isinstance(self.model, Forest) else 0

    def weighted(self, scale: Scale, found: Array) -> Array:
        """What it adds to the blend's scores when its model predicts this."""
        return self.weight * self.stretch * (scale.scores(found) if self.is_bagged else found)


@dataclass(frozen=True, eq=False)
class Blend:
    """A model's members if it is blended. Its scores are the offset plus its weighted parts'."""

    unit: ClassVar[str] = "trees"
    encodes: ClassVar[bool] = True
    forest: ClassVar[None] = None
    learners: ClassVar[tuple[()]] = ()
    pruning_path: ClassVar[None] = None
    __getitem__ = features_read = predict_lists = predict_each = not_one_by_one

    scale: Scale
    offset: Array
    parts: tuple[Part, ...]

    @staticmethod
    def read(X: Any, schema: Schema | None, categorical: Any = "auto") -> Inputs:
        """A training table, as trees read it."""
        return Trees.read(X, schema, categorical)

    @staticmethod
    def encode(X: Any, schema: Schema) -> Any:
        """A table as trees take it."""
        return Trees.encode(X, schema)

    def __len__(self) -> int:
        return sum(part.n_trees for part in self.parts)

    @property
    def leading_forest(self) -> Part | None:
        """The bagged forest of most weight, if any was kept."""
        bagged = (part for part in self.parts if part.is_bagged and part.weight)
        return max(bagged, key=lambda part: part.weight, default=None)

    def predict(
        self, table: Any, aggregator: Aggregator, n_jobs: int | None, **params: Any
    ) -> Array:
        """Rows by outputs."""
        return self.scale.outputs(self.scores(table, n_jobs))

    def scores(self, X: Array, n_jobs: int | None) -> Array:
        """Rows by scores."""
        total = np.empty((X.shape[0], len(self.offset)))
        total[:] = self.offset
        for part in self.parts:
            if isinstance(part.model, Forest):
                total += part.weighted(self.scale, part.model.predict(X, n_jobs))
            elif part.model is not None:
                total += part.weighted(self.scale, part.model.predict(X))
        return total
