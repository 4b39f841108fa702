"""How a blend shows its parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._results import Result, Table
from .blend import Blend
from .scales import Array

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Parts(Result):
    """The parts that a blended forest tried: its ``parts_``.

    Attributes
    ----------
    names : tuple of str
    oob_loss : array
        Each part's own, with the trees that it had when it was weighed.
    weight : array
        What its scores are multiplied by. A part of weight 0 was dropped.
    n_trees : array of int
        Those that the model keeps.
    loss : {"RMSE", "log loss"}

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_diabetes
    >>> model = bw.AutoForestRegressor(random_state=0).fit(*load_diabetes(return_X_y=True))
    >>> model.parts_.to_frame().weight.idxmax()
    'additive model'
    """

    names: tuple[str, ...]
    oob_loss: Array
    weight: Array
    n_trees: Array
    loss: str

    @classmethod
    def of(cls, blend: Blend) -> Parts:
        """Those of this blend."""
        figures = ((part.loss, part.weight, part.n_trees) for part in blend.parts)
        losses, weights, n_trees = map(np.array, zip(*figures, strict=True))
        names = tuple(part.name for part in blend.parts)
        return cls(names, losses, weights, n_trees, blend.scale.loss_name)

    def to_frame(self) -> pd.DataFrame:
        """A row for each part, with ``oob_loss``, ``weight`` and ``n_trees``."""
        import pandas as pd

        columns = {"oob_loss": self.oob_loss, "weight": self.weight, "n_trees": self.n_trees}
        return pd.DataFrame(columns, pd.Index(self.names, name="part"))

    def blocks(self) -> Sequence[str | Table]:  # noqa: D102
        each = zip(self.names, self.oob_loss, self.weight, self.n_trees, strict=True)
        lines = [
            (name, f"{loss:,.5g}", f"{weight:.2f}" if weight else "dropped", f"{n:,}" if n else "-")
            for name, loss, weight, n in each
        ]
        return [Table(["Part", f"out-of-bag {self.loss}", "weight", "trees"], lines)]
