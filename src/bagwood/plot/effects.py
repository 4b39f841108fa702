"""How a model's predictions follow one input."""

from __future__ import annotations

from typing import Any

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.inspection import partial_dependence

from ..data import Schema, read_any
from ..estimators.fitted import fitted_state
from ..estimators.learners import as_indexable, take
from .data import commonest, find_column, level_names, positions
from .style import canvas, caption, colour, format_ticks, legend_below, name_ticks, plain

_ROWS_FOR_GRID, _ROWS_AVERAGED = 5000, 400
_GRID_POINTS = 24
_MOST_CURVES = 5


def effect(model: Any, X: Any, column: str | int, *, ax: Axes | None = None) -> Axes:
    """The mean prediction as one input is varied and the others stay: its partial dependence.

    The figures are scikit-learn's, on a sample of the rows. Unlike its own display, this takes
    text, dates, whole numbers and gaps as they are.

    Parameters
    ----------
    model : fitted bagwood estimator
        Of many classes or targets, the five that move most are shown.
    X : array-like or data frame
        The rows to average over.
    column : str or int
        The input's name or position.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ax = bw.plot.effect(bw.RandomForestRegressor(50).fit(X, y), X, "bmi")
    """
    state = fitted_state(model)
    j, sample = find_column(state.schema, column), _sample(X, state.schema)
    categorical = state.schema.kinds[j] in ("category", "boolean")
    own = take(sample, columns=np.array([j]))
    # A bagged outside learner keeps no levels, so they are read from these rows.
    schema, encoded = Schema.learn_and_encode(own, [state.schema.kinds[j] == "category"])
    values = encoded[:, 0]
    grid, rows = _grid(values, categorical)
    name = plain(state.schema.labels[j])
    ax = caption(canvas(ax, grid="x" if categorical else "y"), name)
    if not len(grid):
        ax.text(0.5, 0.5, "no values", ha="center", transform=ax.transAxes)
        return ax
    curves = partial_dependence(
        model,
        take(sample, slice(_ROWS_AVERAGED)),
        [j],
        categorical_features=[j],  # Take the grid as it is: it holds only values of the column.
        custom_values={j: np.asarray(take(own, rows), object)[:, 0]},
        method="brute",
    )["average"]
    outputs = state.classes[0][-len(curves) :] if state.classes else range(len(curves))
    shown = np.sort(np.argsort(-np.ptp(curves, axis=1), kind="stable")[:_MOST_CURVES])
    measure = "Mean prediction"
    if state.classes:
        measure = (
            f"Chance of {plain(outputs[0], 18)}" if len(curves) == 1 else "Chance of the class"
        )
    if categorical:
        lines = [
            ax.plot(curves[k], range(len(grid)), "o", color=colour(i))[0]
            for i, k in enumerate(shown)
        ]
        name_ticks(ax.yaxis, level_names(schema, 0, grid), 18)
        ax.set_ylim(len(grid) - 0.5, -0.5)
        ax.locator_params(axis="x", nbins=4)
        ax.grid(axis="y", linestyle=":")
        caption(ax, name, x=measure)
    else:
        at, unit = positions(ax, schema, 0, grid)
        lines = [ax.plot(at, curves[k], ".-", color=colour(i))[0] for i, k in enumerate(shown)]
        caption(ax, name, unit, measure)
    format_ticks(ax.xaxis if categorical else ax.yaxis, shares=bool(state.classes))
    if len(curves) > 1:
        names = [plain(outputs[k], 22) if state.classes else f"target {k}" for k in shown]
        legend_below(ax, lines, names)
    return ax


def _sample(X: Any, schema: Schema) -> Any:
    """Some rows in random order, with the model's columns, as an array or a pandas frame."""
    X = as_indexable(X)
    X = take(X, np.random.default_rng(0).permutation(X.shape[0])[:_ROWS_FOR_GRID])
    if issparse(X):
        X = X[:_ROWS_AVERAGED].toarray()
    sources = schema.locate(read_any(X))
    X = X if sources is None else take(X, columns=np.array(sources))
    return X if isinstance(X, np.ndarray) else nw.from_native(X, eager_only=True).to_pandas()


def _grid(values: NDArray[Any], categorical: bool) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The commonest levels or evenly spaced quantiles, and for each a row that holds it."""
    present = values[np.isfinite(values)]
    if categorical or not len(present):
        grid = commonest(present).astype(np.float64)
    elif len(grid := np.unique(present)) > _GRID_POINTS:
        grid = np.unique(
            np.quantile(present, np.linspace(0.02, 0.98, _GRID_POINTS), method="lower")
        )
    return grid, np.array([np.argmax(values == value) for value in grid], np.intp)
