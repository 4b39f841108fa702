"""A single tree, drawn from left to right so that every condition has room."""

from __future__ import annotations

import heapq
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from ..estimators.nodes import Record, branches, outcome
from .models import check_single_tree
from .style import BLUE, GREY, INK, canvas, caption, colour, plain

MAX_LEAVES, MAX_DEPTH = 16, 6
_LETTERS = 18  # In a line of a box.
_FONT_SIZE = 8.5
_COLUMN_INCHES, _ROW_INCHES = 1.35, 0.46
_OUTCOME_COLUMNS = 1.5


def tree(
    model: Any, *, max_leaves: int = MAX_LEAVES, max_depth: int = MAX_DEPTH, ax: Axes | None = None
) -> Axes:
    """A tree's conditions and predictions. Colour shows the class, or the size of the value.

    Parameters
    ----------
    model : fitted DecisionTreeClassifier or DecisionTreeRegressor
        Or one of a forest's ``estimators_``.
    max_leaves, max_depth : int
        Of a larger tree, the splits that most rows pass are shown; "…" marks a cut branch.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> ax = bw.plot.tree(bw.DecisionTreeClassifier(max_leaf_nodes=4).fit(X, y))
    """
    check_single_tree(model)
    records = model.trees_to_frame().to_dict("records")
    opened = _heaviest_splits(records, max_leaves, max_depth)
    n_ends = len(opened) + 1
    depth = max((records[node]["depth"] + 1 for node in opened), default=0)
    needed = natural_size(n_ends, depth)
    ax = canvas(ax, needed, grid=None)
    room = np.divide(ax.bbox.size, needed).min() / ax.figure.dpi
    style: dict[str, Any] = {"va": "center", "color": INK, "parse_math": False}
    style["fontsize"] = _FONT_SIZE * min(1.35 * room, 1)
    fills, free_rows = _fills(model, records), iter(range(n_ends))

    def draw(node: Record, text: str) -> float:
        """Draw a node and all that follows it; returns its row."""
        x, row = node["depth"], 0.0
        if node["node"] in opened:
            top, bottom = (
                draw(child, _wrapped(condition, node["feature"]))
                for child, condition in branches(node, records, model.schema_)
            )
            row = (top + bottom) / 2
            for end in (top, bottom):
                ax.plot([x, x + 0.5, x + 0.5, x + 1], [row, row, end, end], color=GREY, lw=0.8)
        else:
            row = next(free_rows)
            prediction, support = outcome(node).rsplit(" (", 1)
            result = f"{'→' if node['left'] < 0 else '…'} {plain(prediction, 20)} ({support}"
            ax.text(x + 0.52, row, result, fontweight="bold", **style)
        box = {"boxstyle": "round,pad=0.3", "facecolor": fills[node["node"]], "edgecolor": "none"}
        ax.text(x, row, text, ha="center", linespacing=1, bbox=box, **style)
        return row

    draw(records[0], f"{records[0]['rows']:,} rows")
    ax.set(xlim=(-0.5, depth + 0.5 + _OUTCOME_COLUMNS), ylim=(n_ends - 0.5, -0.5))
    ax.set_axis_off()
    n_leaves = model.get_n_leaves()
    part = "The top of a" if n_ends < n_leaves else "A"
    return caption(ax, f"{part} tree with {n_leaves:,} {'leaf' if n_leaves == 1 else 'leaves'}")


def natural_size(n_leaves: int, depth: int) -> tuple[float, float]:
    """The inches that a diagram needs for its text to be full size."""
    return _COLUMN_INCHES * (depth + 1 + _OUTCOME_COLUMNS), _ROW_INCHES * n_leaves + 0.6


def _wrapped(condition: str, name: str) -> str:
    """The input's name, and under it one or two lines that say what is asked of it."""
    test = condition.removeprefix(name).strip()
    lines = textwrap.wrap(plain(test, 10 * _LETTERS), _LETTERS, max_lines=2, placeholder=" …")
    return "\n".join([plain(name, _LETTERS), *lines])


def _heaviest_splits(records: list[Record], max_leaves: int, max_depth: int) -> set[int]:
    opened: set[int] = set()
    waiting = [(0.0, 0)]
    while waiting and len(opened) + 1 < max_leaves:
        node = records[heapq.heappop(waiting)[1]]
        if node["left"] >= 0 and node["depth"] < max_depth:
            opened.add(node["node"])
            for child in (node["left"], node["right"]):
                heapq.heappush(waiting, (-records[child]["weight"], child))
    return opened


def _fills(model: Any, records: list[Record]) -> Any:
    """Each node's colour: its class's, deeper if it is purer; or deeper for a higher value."""
    values = model.tree_.value[:, 0]
    if model.fitted_.classes:
        hues = np.array([to_rgb(colour(k)) for k in range(values.shape[1])])[values.argmax(axis=1)]
        depth = values.max(axis=1) ** 3
    else:
        hues = np.array(to_rgb(BLUE))
        by_value = np.argsort(values[:, 0], kind="stable")
        weights = np.array([node["weight"] * (node["left"] < 0) for node in records])[by_value]
        depth = np.empty(len(values))
        depth[by_value] = weights.cumsum() / weights.sum()
    return 1 - (0.1 + 0.4 * depth[:, None]) * (1 - hues)
