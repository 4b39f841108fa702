"""Plots of a fitted model: its error as it grows, and as it is pruned."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from ..blending import Blend
from ..estimators.single_trees import DecisionTree
from ..fitting import fitted_state
from ..inspection.losses import SQUARED_LOSS
from ..inspection.pipelines import last_step
from .style import BLUE, GREY, ORANGE, caption, format_ticks, legend, prepare_axes


def oob_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The out-of-bag error as members are added. Where it is flat, there are enough.

    Parameters
    ----------
    model : fitted forest or bagged learner
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_wine
    >>> ax = bw.plot.oob_curve(bw.RandomForestClassifier().fit(*load_wine(return_X_y=True)))
    """
    model = last_step(model)[0]
    state = fitted_state(model)
    if isinstance(state.members, Blend):
        raise ValueError(
            "A blended forest has no curve of error by members, as its parts grow apart. Its "
            "parts_ has each one's out-of-bag loss."
        )
    if state.oob_summary is None:
        raise ValueError(
            "This model has no out-of-bag results. Fit a forest or a bagged learner with a "
            "sampler that leaves rows out, such as bootstrap=True."
        )
    curve, ax = state.oob_summary.curve, prepare_axes(ax)
    marker = "." if len(curve) < 30 else ""
    ax.plot(np.arange(1, len(curve) + 1), curve, color=BLUE, marker=marker)
    final = ax.axhline(curve[-1], color=GREY, linestyle=":", linewidth=1)
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    is_rate = len(state.task.classes) == 1
    format_ticks(ax.yaxis, percent=is_rate)
    legend(ax, [final], [f"with all {len(curve):,} {state.members.unit}"])
    loss = "error rate" if is_rate else SQUARED_LOSS[state.task.name]
    error = loss[0].upper() + loss[1:]
    return caption(ax, "Out-of-bag error", f"Number of {state.members.unit}", error)


def pruning(model: Any, *, ax: Axes | None = None) -> Axes:
    """A single tree's training and cross-validated error at each size that pruning offers.

    Parameters
    ----------
    model : fitted DecisionTreeClassifier or DecisionTreeRegressor
        With ``prune="cv"`` the plot also shows the cross-validated error and the size kept.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_wine
    >>> tree = bw.DecisionTreeClassifier(prune="cv").fit(*load_wine(return_X_y=True))
    >>> ax = bw.plot.pruning(tree)
    """
    model = single_tree(model)
    path, ax = model.pruning_path_, prepare_axes(ax)
    total, marker = model.tree_.weighted_n_node_samples[0], "." if len(path.leaves) < 60 else ""
    lines = ax.plot(path.leaves, path.training_error / total, marker=marker, color=GREY)
    names = ["training"]
    if path.cv_error is not None:
        kept = path.leaves[path.chosen]
        lines += ax.plot(path.leaves, path.cv_error / total, marker=marker, color=BLUE)
        lines.append(ax.axvline(kept, color=ORANGE, linestyle="--"))
        names += ["cross-validated", f"leaves kept: {kept:,}"]
    if path.leaves[0] > 40:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.xaxis.set_minor_formatter(NullFormatter())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_ylim(bottom=0)
    format_ticks(ax.xaxis)
    format_ticks(ax.yaxis, percent=path.loss == "misclassification")
    legend(ax, lines, names)
    loss = "Error rate" if path.loss == "misclassification" else f"Mean {path.loss}"
    return caption(ax, "Pruning", "Number of leaves", loss.replace("_", " "))


def single_tree(model: Any) -> Any:
    """The fitted tree that a model is, or that a Pipeline ends in. Any other is refused."""
    model = last_step(model)[0]
    fitted_state(model)
    if not isinstance(model, DecisionTree):
        raise TypeError(
            "This plot shows a single tree. Fit a DecisionTreeClassifier or DecisionTreeRegressor, "
            "or pass one of a forest's estimators_."
        )
    return model
