"""Which rows a forest treats alike: those that share its leaves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._results import Result, Table
from ..bagging import Threads, count_threads
from ..fitting import fitted_state
from ..trees.explaining.neighbours import nearest
from .pipelines import last_step

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 10
_NEIGHBORS_SHOWN = 5


@dataclass(frozen=True, repr=False, eq=False)
class Proximity(Result):
    """What `proximity` found.

    Attributes
    ----------
    indices : array of int
        Rows by neighbours: positions in ``X_train``, nearest first and, in a tie, earliest first.
    values : array
        Beside each, the share of the trees in which the two rows reach the same leaf.
    n_train : int
        The number of rows of ``X_train``.
    """

    indices: NDArray[np.int64]
    values: NDArray[np.float64]
    n_train: int

    def to_sparse(self) -> Any:
        """The proximities as a SciPy CSR array of rows by training rows."""
        from scipy.sparse import csr_array

        rows, ranks = self.values.nonzero()
        cells = self.values[rows, ranks], (rows, self.indices[rows, ranks])
        return csr_array(cells, shape=(len(self.values), self.n_train))

    def to_frame(self) -> pd.DataFrame:
        """One line for each row and neighbour: ``row``, ``rank``, ``neighbor``, ``proximity``."""
        import pandas as pd

        rows, ranks = np.indices(self.indices.shape)
        columns: dict[str, Any] = {"row": rows, "rank": ranks + 1, "neighbor": self.indices}
        columns["proximity"] = self.values
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})

    def blocks(self) -> Sequence[str | Table]:  # noqa: D102
        n_rows, k = self.indices.shape
        ranks = range(min(k, _NEIGHBORS_SHOWN))
        lines = [
            [str(row), *(f"{self.indices[row, i]} ({self.values[row, i]:.2f})" for i in ranks)]
            for row in range(min(n_rows, _ROWS_SHOWN))
        ]
        return [
            f"The {k:,} nearest of {self.n_train:,} training rows for each of {n_rows:,} rows, "
            "with their proximity: the share of trees in which both reach the same leaf.",
            Table(["row", *(f"#{i + 1}" for i in ranks)], lines),
        ]


def proximity(
    model: Any, X_train: Any, X: Any = None, *, n_neighbors: int = 10, n_jobs: int | None = None
) -> Proximity:
    """Each row's nearest training rows, by the share of trees in which they share a leaf.

    Parameters
    ----------
    model : fitted forest, bagged trees or single tree
        Or a Pipeline that ends in one.
    X_train : table
        The rows to search: usually those that the model was fitted on.
    X : table, optional
        The rows to find neighbours for. By default each row of `X_train`, among the others.
    n_neighbors : int, default 10
        How many to find; all, if there are fewer.
    n_jobs : int, optional
        The number of threads; by default the model's. It never changes a result.

    Returns
    -------
    Proximity

    Examples
    --------
    >>> import bagwood as bw
    >>> X = [[1], [2], [10], [11], [20], [21]]
    >>> forest = bw.RandomForestRegressor(random_state=0).fit(X, [1, 2, 10, 11, 20, 21])
    >>> bw.proximity(forest, X, [[10.2]], n_neighbors=2).indices
    array([[2, 3]])
    """
    X = last_step(model, X)[1]
    model, X_train = last_step(model, X_train)
    state = fitted_state(model)
    if (forest := state.members.forest) is None:
        raise ValueError(
            "Proximity counts shared leaves, so it needs bagwood's own trees, each grown on all "
            "the inputs and counted alike. Use a random forest or extra trees."
        )
    if not isinstance(n_neighbors, Integral) or n_neighbors < 1:
        raise ValueError(f"n_neighbors must be a whole number from 1, not {n_neighbors!r}.")
    train = state.schema.encode(X_train)
    own = X is None
    if (n_rows := train.shape[0]) <= own:
        raise ValueError(f"X_train has {n_rows} row(s), which leaves no neighbours to find.")
    matrix = None if own else state.schema.encode(X)
    threads = Threads(count_threads(getattr(model, "n_jobs", None) if n_jobs is None else n_jobs))
    k = min(int(n_neighbors), n_rows - own)
    indices, counts = nearest(forest, train, matrix, k, threads)
    return Proximity(indices, counts / len(forest), n_rows)
