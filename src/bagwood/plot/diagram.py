"""A single tree, drawn from left to right so that every condition has room."""

from __future__ import annotations

import heapq
import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from ..estimators.nodes import Record, as_records, branches, outcome, show_value
from ..fitting import fitted_state
from .models import single_tree
from .style import BLUE, COLOURS, GREY, INK, caption, colour, legend, prepare_axes, shorten

MAX_LEAVES, MAX_DEPTH = 16, 6
_LETTERS = 18  # In a line of a box.
_FONT_SIZE = 8.5
_COLUMN_INCHES, _ROW_INCHES = 1.35, 0.46
_OUTCOME_COLUMNS = 1.5
_KEY_WIDTH, _KEY_HEIGHT = 4.5, 0.75  # In inches.


class _Colouring(NamedTuple):
    by_node: dict[int, Any]
    key: dict[str, Any]
    meaning: str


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
    model = single_tree(model)
    records = as_records(model.trees_to_frame())
    opened = _heaviest_splits(records, max_leaves, max_depth)
    n_ends = len(opened) + 1
    depth = max((records[node]["depth"] + 1 for node in opened), default=0)
    needed = natural_size(n_ends, depth)
    ax = prepare_axes(ax, needed, grid=None)
    room = np.divide(ax.bbox.size, needed).min() / ax.figure.dpi
    style: dict[str, Any] = {"va": "center", "color": INK, "parse_math": False}
    style["fontsize"] = _FONT_SIZE * min(1.35 * room, 1)
    shown = [0, *(records[node][side] for node in opened for side in ("left", "right"))]
    colouring = _class_colours if fitted_state(model).task.classes else _value_colours
    fills, key, meaning = colouring(model, shown)
    free_rows = iter(range(n_ends))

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
            result = f"{'→' if node['left'] < 0 else '…'} {shorten(prediction, 20)} ({support}"
            ax.text(x + 0.52, row, result, fontweight="bold", **style)
        box = {"boxstyle": "round,pad=0.3", "facecolor": fills[node["node"]], "edgecolor": "none"}
        ax.text(x, row, text, ha="center", linespacing=1, bbox=box, **style)
        return row

    draw(records[0], f"{records[0]['rows']:,} rows")
    ax.set(xlim=(-0.5, depth + 0.5 + _OUTCOME_COLUMNS), ylim=(n_ends - 0.5, -0.5))
    ax.set_axis_off()
    n_leaves = model.get_n_leaves()
    legend(ax, [Patch(color=fill) for fill in key.values()], key)
    signs = ["→ a leaf's prediction"] * any(records[node]["left"] < 0 for node in shown)
    signs += ["… splits further; its prediction so far"] * (n_ends < n_leaves)
    part = "The top of a" if n_ends < n_leaves else "A"
    title = f"{part} tree with {n_leaves:,} {'leaf' if n_leaves == 1 else 'leaves'}"
    return caption(ax, title, notes=[meaning, "     ".join(signs)])


def natural_size(n_leaves: int, depth: int) -> tuple[float, float]:
    """The inches that a diagram needs for its text to be full size."""
    width = max(_COLUMN_INCHES * (depth + 1 + _OUTCOME_COLUMNS), _KEY_WIDTH)
    return width, _ROW_INCHES * n_leaves + 0.6 + _KEY_HEIGHT


def _wrapped(condition: str, name: str) -> str:
    """The input's name, and under it one or two lines that say what is asked of it."""
    test = condition.removeprefix(name).strip()
    lines = textwrap.wrap(shorten(test, 10 * _LETTERS), _LETTERS, max_lines=2, placeholder=" …")
    return "\n".join([shorten(name, _LETTERS), *lines])


def _heaviest_splits(records: list[Record], max_leaves: int, max_depth: int) -> set[int]:
    """The nodes to draw as splits: from the root down, always the heaviest that is left."""
    opened: set[int] = set()
    waiting = [(0.0, 0)]
    while waiting and len(opened) + 1 < max_leaves:
        node = records[heapq.heappop(waiting)[1]]
        if node["left"] >= 0 and node["depth"] < max_depth:
            opened.add(node["node"])
            for child in (node["left"], node["right"]):
                heapq.heappush(waiting, (-records[child]["weight"], child))
    return opened


def _class_colours(model: Any, shown: list[int]) -> _Colouring:
    """A hue for each class, deeper where it is purer. Of several outputs, the first is shown."""
    shares, several = model.tree_.value[shown, 0], model.n_outputs_ > 1
    labels, likeliest = model.classes_[0] if several else model.classes_, shares.argmax(axis=1)
    present = np.unique(likeliest).tolist()
    # A class keeps the colour that other plots give it, unless that would give two the same.
    slots = present if len(labels) <= len(COLOURS) else range(len(COLOURS))
    hues = {k: colour(slot) for k, slot in zip(present, slots, strict=False)}
    fills = {
        node: _tint(hues.get(k, GREY), share**3)
        for node, k, share in zip(shown, likeliest.tolist(), shares.max(axis=1), strict=True)
    }
    key = {str(labels[k]): _tint(hue, 1) for k, hue in hues.items()}
    key |= {"other classes": _tint(GREY, 1)} if len(present) > len(hues) else {}
    meaning = f"Colour: the likeliest class{' of output 0' * several}, paler if less pure"
    return _Colouring(fills, key, meaning)


def _value_colours(model: Any, shown: list[int]) -> _Colouring:
    """Deeper for a higher value, by its rank among those shown. Of several targets, the first."""
    values, ranks = np.unique(model.tree_.value[shown, 0, 0], return_inverse=True)
    tints = [_tint(BLUE, depth) for depth in np.linspace(0, 1, len(values))]
    key = {show_value(float(values[i])): tints[i] for i in (0, len(values) // 2, -1)}
    fills = {node: tints[rank] for node, rank in zip(shown, ranks, strict=True)}
    meaning = f"Colour: the predicted value{' of target 0' * (model.n_outputs_ > 1)}"
    return _Colouring(fills, key, meaning)


def _tint(hue: str, depth: float) -> Any:
    return 1 - (0.1 + 0.4 * depth) * (1 - np.array(to_rgb(hue)))
