"""How a model's predictions follow one input."""

from __future__ import annotations

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, issparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import partial_dependence

from ..data import Schema, check_weights, no_input_warnings, read_any
from ..data.sparse import as_dense
from ..fitting import Fitted, supervised_state
from ..inspection.pipelines import last_step
from ..members.tables import as_indexable, take
from .classes import class_name, positive_classes
from .columns import find_column, has_levels, level_names, levels_to_show, positions
from .style import (
    COLOURS,
    GREY,
    caption,
    colour,
    format_share,
    format_ticks,
    legend,
    name_ticks,
    part_shown,
    prepare_axes,
    short_names,
)

_ROWS_FOR_GRID, _ROWS_AVERAGED = 5000, 400
_GRID_POINTS = 24
_TAIL = 0.02  # So few rows lie further out that a curve there would be noise.
_MOST_CURVES = 5


class _Curve(NamedTuple):
    name: str
    colour: str
    values: NDArray[Any]


class _AsRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A model that predicts a number, such as a risk, as ``partial_dependence`` accepts it."""

    def __init__(self, model: Any) -> None:
        self.fitted_, self.fit, self.predict = True, model.fit, model.predict


def effect(
    model: Any,
    X: Any,
    column: str | int,
    *,
    positive: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean prediction as one input is varied and the others stay: its partial dependence.

    The figures are scikit-learn's, on a sample of the rows. Unlike its own display, this takes
    text, dates, whole numbers and gaps as they are. A rug shows where the rows lie, and a level is
    followed by its share of them.

    Parameters
    ----------
    model : fitted bagwood estimator
        Of many classes or targets, the five that move most are shown.
    X : array-like or data frame
        The rows to average over.
    column : str or int
        The input's name or position.
    positive : label, optional
        The one class whose probability is shown. Of two, by default as in `bagwood.summary`.
    sample_weight : array-like, optional
        The rows' weights in the average.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ax = bw.plot.effect(bw.RandomForestRegressor(50).fit(X, y), X, "bmi")
    """
    model, X = last_step(model, X)
    state = supervised_state(model)
    j = find_column(state.schema, column)
    sample, weights = _sample(X, state.schema, sample_weight)
    is_numeric = positive is None and not state.task.classes
    classes = None if is_numeric else positive_classes(model, positive)
    alone = take(sample, columns=np.array([j]))
    alone = as_dense(alone) if issparse(alone) else alone
    # A bagged outside learner keeps no levels, so they are read from these rows.
    as_category = state.schema.kinds[j] == "category" and j not in state.schema.ordered
    schema, encoded = Schema.learn_and_encode(alone, [as_category])
    values, name = encoded[:, 0], short_names(state.schema.labels, 36)[j]
    present = values[np.isfinite(values)]
    categorical = has_levels(schema, 0)
    ax = prepare_axes(ax, grid="x" if categorical else "y")
    if not len(present):
        return caption(ax, name, notes=["It has no values"])
    grid = levels_to_show(schema, 0, present) if categorical else _grid(present)
    rows_of_grid = np.array([np.argmax(values == value) for value in grid])
    with no_input_warnings():  # A level that fills a whole column would look like drift.
        means = (_sparse_dependence if issparse(sample) else _dependence)(
            _AsRegressor(model) if is_numeric else model,
            take(sample, slice(_ROWS_AVERAGED)),
            j,
            np.asarray(take(alone, rows_of_grid), object)[:, 0],
            None if weights is None else weights[:_ROWS_AVERAGED],
        )
    curves, measure, cut = _curves_to_show(state, means, classes)
    if categorical:
        rows = range(len(grid))
        lines = [ax.plot(each.values, rows, "o", color=each.colour)[0] for each in curves]
        shares = [np.average(values == code, weights=weights) for code in grid]
        levels = zip(short_names(level_names(schema, 0, grid), 18), shares, strict=True)
        name_ticks(ax.yaxis, (f"{level} ({format_share(p)})" for level, p in levels), 30)
        ax.set_ylim(len(grid) - 0.5, -0.5)
        ax.locator_params(axis="x", nbins=4)
        ax.grid(axis="y", linestyle=":")
        n_levels = max(len(state.schema.levels.get(j, ())), len(np.unique(present)))
        fewer = part_shown(len(grid), n_levels, "levels: the commonest")
        caption(ax, name, measure, notes=[cut, fewer, "In brackets: share of the rows"])
    else:
        at, unit = positions(ax, schema, 0, grid)
        lines = [ax.plot(at, each.values, ".-", color=each.colour)[0] for each in curves]
        caption(ax, name, unit, measure, [cut, _rug(ax, schema, present, grid)])
    format_ticks(ax.xaxis if categorical else ax.yaxis, percent=bool(state.task.classes))
    if len(curves) > 1:
        legend(ax, lines, [each.name for each in curves])
    return ax


def _dependence(model: Any, X: Any, j: int, grid: NDArray[Any], weights: Any) -> Any:
    """Outputs by grid points: the mean prediction when every row has that value in column j."""
    return partial_dependence(
        model,
        X,
        [j],
        sample_weight=weights,
        categorical_features=[j],  # Take the grid as it is: it holds only values of the column.
        custom_values={j: grid},
        method="brute",
    )["average"]


def _sparse_dependence(model: Any, X: Any, j: int, grid: NDArray[Any], weights: Any) -> Any:
    """The same for a sparse matrix, which scikit-learn would make dense."""
    predict, means = getattr(model, "predict_proba", model.predict), []
    for value in grid:
        column = csr_array(np.full((X.shape[0], 1), value, X.dtype))
        predictions = predict(hstack([X[:, :j], column, X[:, j + 1 :]], "csr"))
        means.append(np.average(predictions.reshape(X.shape[0], -1), 0, weights))
    return np.transpose(means)[int(len(getattr(model, "classes_", ())) == 2) :]


def _curves_to_show(
    state: Fitted, curves: NDArray[Any], classes: list[int] | None
) -> tuple[list[_Curve], str, str]:
    """The curves that move most, what they measure, and a note on the rest."""
    if classes is None:
        names, measure = [f"target {k}" for k in range(len(curves))], "Mean prediction"
        measure = "Mean risk" if state.task.name == "survival" else measure
    else:
        labels = state.task.classes[0]
        # Of two classes, scikit-learn gives only the second's curve.
        curves = (np.vstack([1 - curves, curves]) if len(labels) == 2 else curves)[classes]
        names = short_names(labels[classes], 22)
        which = class_name(state, classes[0]) if len(classes) == 1 else "each class"
        measure = f"Probability of {which}"
    shown = np.sort(np.argsort(-np.ptp(curves, axis=1), kind="stable")[:_MOST_CURVES])
    # While there are enough colours, a class keeps its own from one input to the next.
    hues = shown if len(curves) <= len(COLOURS) else range(len(shown))
    kind = "targets" if classes is None else "classes"
    cut = part_shown(len(shown), len(curves), f"{kind}: those that move most")
    kept = [_Curve(names[k], colour(hue), curves[k]) for k, hue in zip(shown, hues, strict=True)]
    return kept, measure, cut


def _rug(ax: Axes, schema: Schema, values: NDArray[Any], grid: NDArray[Any]) -> str:
    """Mark where some rows lie within the grid, and return the note that explains the marks."""
    inside = values[(grid[0] <= values) & (values <= grid[-1])]
    at, _ = positions(ax, schema, 0, inside[:_ROWS_AVERAGED])
    ax.margins(y=0.1)
    style: dict[str, Any] = {"color": GREY, "alpha": 0.3, "markersize": 14, "scaley": False}
    ax.plot(at, np.zeros(len(at)), "|", transform=ax.get_xaxis_transform(), **style)
    part = f"the middle {len(inside) / len(values):.0%} of " if len(inside) < len(values) else ""
    return f"Rug: where {part}the rows lie"


def _sample(X: Any, schema: Schema, sample_weight: Any) -> tuple[Any, NDArray[Any] | None]:
    """Some rows in random order, as a matrix or a pandas frame, and their weights."""
    X = as_indexable(X)
    weights = check_weights(sample_weight, X.shape[0])
    rows = np.random.default_rng(0).permutation(X.shape[0])
    rows = rows if weights is None else rows[weights[rows] > 0]
    rows = rows[:_ROWS_FOR_GRID]
    X = take(X, rows)
    sources = schema.locate(read_any(X))
    X = X if sources is None else take(X, columns=np.array(sources))
    if not (isinstance(X, np.ndarray) or issparse(X)):
        X = nw.from_native(X, eager_only=True).to_pandas()
    return X, None if weights is None else weights[rows]


def _grid(values: NDArray[Any]) -> NDArray[Any]:
    """All the distinct values or, if they are many, evenly spaced quantiles."""
    if len(distinct := np.unique(values)) <= _GRID_POINTS:
        return distinct
    levels = np.linspace(_TAIL, 1 - _TAIL, _GRID_POINTS)
    return np.unique(np.quantile(values, levels, method="lower"))
