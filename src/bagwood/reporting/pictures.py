"""Plots as images that a page can hold."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from ..plot.style import INK, legend_inches

_STYLE = {
    "svg.fonttype": "none",  # The browser sets the text, so that any script shows.
    "svg.hashsalt": "bagwood",
    "font.size": 10.5,
    "text.color": INK,
    "axes.labelcolor": INK,
}
# Narrow enough for the text to stay legible on a phone.
WIDTH = 4.6


class Picture(NamedTuple):
    """An image as a data URL, and the text that stands for it."""

    source: str
    description: str


def picture(
    plot: Callable[..., Any],
    *arguments: Any,
    size: tuple[float, float] = (WIDTH, 3.1),
    **options: Any,
) -> Picture:
    """Draw a plot without pyplot, so that no window or notebook shows it."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure, svg = Figure(size, layout="constrained"), io.BytesIO()
        ax = plot(*arguments, ax=figure.subplots(), **options)
        figure.set_figheight(size[1] + legend_inches(ax))
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return Picture(source, f"Chart: {ax.get_title()}")
