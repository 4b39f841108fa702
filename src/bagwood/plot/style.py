"""The look that all plots share, and putting users' text on them as plain text."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.transforms import ScaledTranslation

# After Okabe and Ito's palette, whose colours stay apart for colour-blind readers.
BLUE, ORANGE, GREEN = "#1f77b0", "#d9730d", "#009e73"
COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", "#b8a300", "#7b5ea7", "#8c564b")
INK, GREY, FAINT = "#22303c", "#6b7785", "#e6e9ed"

_UNITS = {1e3: "k", 1e6: "M", 1e9: "bn"}
_NOTE_POINTS = 8.5
_LEGEND_INCHES_BELOW = 0.48  # Clear of the ticks and the label.
_LEGEND_STYLE: dict[str, Any] = {"fontsize": "small", "frameon": False, "borderaxespad": 0}
_LEGEND_STYLE |= {"columnspacing": 1, "handlelength": 1.4, "handletextpad": 0.4}


def colour(index: int) -> str:
    """The colour of a class or a curve."""
    return COLOURS[index % len(COLOURS)]


def shorten(label: Any, width: int = 28) -> str:
    """A label on one line, cut in the middle if it is long: names often differ at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    tail = width // 3
    return text if len(text) <= width else f"{text[: width - tail - 1]}…{text[-tail:]}"


def short_names(labels: Iterable[Any], width: int = 28) -> list[str]:
    """Labels cut as by `shorten`. Any that would then look alike lose the start that they share.

    Examples
    --------
    >>> short_names(["Price of the oak at the yard", "Price of the ash at the yard", "Age"], 18)
    ['…oak at the yard', '…ash at the yard', 'Age']
    """
    texts = [str(label) for label in labels]
    names = [shorten(text, width) for text in texts]
    alike = defaultdict(list)
    for i, name in enumerate(names):
        alike[name].append(i)
    for group in alike.values():
        shared = commonprefix([texts[i] for i in group])  # noqa: RUF071 (letters are meant)
        start = len(re.sub(r"[^\W_]{1,4}$", "", shared))  # Back to the start of a word, if near.
        if len(group) > 1 and start > 1 and any(len(texts[i]) > width for i in group):
            ends = short_names((f"…{texts[i][start:]}" for i in group), width)
            for i, end in zip(group, ends, strict=True):
                names[i] = end
    return names


def format_share(share: float) -> str:
    """A share to a tenth of a percent, or finer where that would round it to none or all.

    Examples
    --------
    >>> format_share(0.5), format_share(0.99996), format_share(0.0004)
    ('50.0%', '99.996%', '0.04%')
    """
    distance = min(abs(share), abs(1 - share))
    decimals = math.ceil(-math.log10(100 * distance)) if 1e-9 < distance < 0.001 else 1
    return f"{share:.{decimals}%}"


def prepare_axes(
    ax: Axes | None,
    size: tuple[float, float] = (6.4, 4.0),
    grid: Literal["x", "y"] | None = "y",
) -> Axes:
    """The Axes given, or those of a new figure, with a light frame and grid."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, length=3)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(axis=grid, color=FAINT)
    return ax


def caption(ax: Axes, title: str, x: str = "", y: str = "", notes: Iterable[str] = ()) -> Axes:
    """Set the title and the axis labels. Dollar signs in them are not read as formulas.

    Notes go under the title, a line each. They say what a mark means, or what is left out.
    """
    lines = [note for note in notes if note]
    style: dict[str, Any] = {"fontweight": "bold", "fontsize": "medium"}
    ax.set_title(title, parse_math=False, pad=6 + _NOTE_POINTS * 1.35 * len(lines), **style)
    if lines:
        above = ax.transAxes + ScaledTranslation(0, 4 / 72, ax.figure.dpi_scale_trans)
        style = {"ha": "center", "va": "bottom", "color": GREY, "fontsize": _NOTE_POINTS}
        ax.text(0.5, 1, "\n".join(lines), transform=above, parse_math=False, **style)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    return ax


def part_shown(n_shown: int, n_all: int, what: str) -> str:
    """A note such as "10 of 111 levels: the commonest", or none if nothing is left out."""
    return f"{n_shown:,} of {n_all:,} {what}" if n_shown < n_all else ""


def name_ticks(axis: Axis, labels: Iterable[Any], width: int = 28, **style: Any) -> None:
    """Put a label at 0, 1, 2 and so on."""
    names = short_names(labels, width)
    axis.set_ticks(range(len(names)), names, parse_math=False, **style)
    axis.set_tick_params(length=0)


def format_ticks(axis: Axis, *, percent: bool = False) -> None:
    """Write ticks as 5%, or as 250k, with no factor or offset at the end of the axis."""

    def label(value: float, _position: float) -> str:
        span = float(np.ptp(axis.get_view_interval()))
        if abs(value) < 1e-9 * span:  # A tick at zero can be off by a rounding error.
            return "0%" if percent else "0"
        if percent:
            return f"{100 * value:.6g}%"
        for unit, suffix in _UNITS.items():
            if span > max(1e5, unit / 10) and unit <= abs(value) < 1000 * unit:
                return f"{value / unit:.6g}{suffix}"
        return f"{value:,.12g}"

    axis.set_major_formatter(label)


def legend(ax: Axes, handles: Sequence[Any], labels: Iterable[Any]) -> None:
    """Add a legend under the plot, where it covers no data. Its labels stay plain text."""
    figure, names = ax.get_figure(root=True), [shorten(label, 60) for label in labels]
    assert figure is not None
    gap = _LEGEND_INCHES_BELOW if ax.axison else 0
    below = ax.transAxes + ScaledTranslation(0, -gap, figure.dpi_scale_trans)
    letters = 16 * ax.bbox.width / figure.dpi
    n_columns = max(int(letters // (max(map(len, names)) + 5)), 1)
    style = _LEGEND_STYLE | {"ncols": n_columns, "bbox_transform": below}
    box = ax.legend(handles, names, loc="upper center", bbox_to_anchor=(0.5, 0), **style)
    for text in box.get_texts():
        text.set_parse_math(False)
    if figure.get_layout_engine() is None:  # Then nothing else makes room for it.
        left, bottom, width, height = ax.get_position(original=True).bounds
        room = min((legend_inches(ax) + 0.1) / figure.get_figheight(), height / 2)
        ax.set_position((left, bottom + room, width, height - room))
        ax.set_in_layout(True)


def legend_inches(ax: Axes) -> float:
    """The height of the legend, if there is one."""
    box = ax.get_legend()
    return float(box.get_window_extent().height / ax.figure.dpi) if box else 0.0
