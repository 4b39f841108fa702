"""How good a classifier's probabilities are: ROC, precision-recall and calibration curves."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve

from .._wording import format_list
from ..fitting import fitted_state, reread_training, reread_weights
from ..inspection.held_out import predict_test_rows
from ..inspection.pipelines import last_step
from ..tasks.scores import rarest_class, scored_rows
from .classes import class_name, positive_classes
from .style import (
    COLOURS,
    GREY,
    caption,
    colour,
    format_share,
    format_ticks,
    legend,
    part_shown,
    prepare_axes,
    short_names,
)

Floats = NDArray[np.float64]

_BINS, _FEWEST_IN_BIN = 10, 10
_Z = 1.96
_REFERENCE: dict[str, Any] = {"linestyle": ":", "linewidth": 1.2}


class _OneClass(NamedTuple):
    """One class against the rest."""

    name: str
    is_positive: NDArray[np.bool_]
    probability: Floats
    weights: Floats


def roc(
    model: Any,
    X: Any,
    y: Any,
    *,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of a class that is found, against the share of other rows flagged by mistake.

    Parameters
    ----------
    model : fitted bagwood classifier
    X, y : array-like or data frame
        Test rows; or the training rows in the same order, which are then judged out of bag.
    positive : label, optional
        The class to find. Of two, by default the rarer, as in `bagwood.summary`. Of more, by
        default each of the eight commonest is drawn against the rest.
    sample_weight : array-like, optional
        The rows' weights.
    groups : array-like, optional
        As given to ``fit``, if a loaded model asks for them.
    ax : Axes, optional

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> ax = bw.plot.roc(bw.RandomForestClassifier(50).fit(X, y), X, y, positive=0)
    """
    classes, notes = _classes_to_draw(model, X, y, positive, sample_weight, groups)
    ax, lines, names = _square(ax), [], []
    for i, (name, is_positive, probability, weights) in enumerate(classes):
        false_rate, true_rate, _ = roc_curve(is_positive, probability, sample_weight=weights)
        lines += ax.plot(false_rate, true_rate, color=colour(i))
        names.append(f"{name}: AUC {auc(false_rate, true_rate):.4f}")
    lines += ax.plot([0, 1], [0, 1], color=GREY, **_REFERENCE)
    legend(ax, lines, [*names, "chance"])
    return caption(ax, "ROC curve", "False positive rate", "Recall (true positive rate)", notes)


def precision_recall(
    model: Any,
    X: Any,
    y: Any,
    *,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of flagged rows that are of a class, against the share of it that is found.

    Chance is the class's share of the rows, so this shows what a rare class costs to find.
    AP is the average precision: the area under the steps.

    Parameters
    ----------
    model, X, y, positive, sample_weight, groups, ax
        As for `roc`.

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> ax = bw.plot.precision_recall(bw.RandomForestClassifier(50).fit(X, y), X, y)
    """
    classes, notes = _classes_to_draw(model, X, y, positive, sample_weight, groups)
    ax, lines, names = _square(ax), [], []
    for i, (name, is_positive, probability, weights) in enumerate(classes):
        precision, recall, _ = precision_recall_curve(
            is_positive, probability, sample_weight=weights
        )
        precision[-1] = precision[-2]  # scikit-learn ends on a 100% that no threshold reaches.
        lines += ax.plot(recall, precision, color=colour(i), drawstyle="steps-post")
        area = average_precision_score(is_positive, probability, sample_weight=weights)
        names.append(f"{name}: AP {area:.4f}")
        share = np.average(is_positive, weights=weights)
        chance = ax.axhline(share, color=colour(i), **_REFERENCE)
    meaning = f"chance: {format_share(share)}" if len(lines) == 1 else "chance"
    legend(ax, [*lines, chance], [*names, meaning])
    return caption(ax, "Precision and recall", "Recall", "Precision", notes)


def calibration(
    model: Any,
    X: Any,
    y: Any,
    *,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """How often a class occurs among the rows that were given about the same probability of it.

    There are ten equal bins from 0 to 1, or to the highest probability if that is under a half.
    One with fewer than ten rows joins its neighbour. Each has Wilson's 95% interval, which takes
    the rows to be independent.

    Parameters
    ----------
    model, X, y, positive, sample_weight, groups, ax
        As for `roc`.

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> ax = bw.plot.calibration(bw.RandomForestClassifier(50).fit(X, y), X, y)
    """
    classes, notes = _classes_to_draw(model, X, y, positive, sample_weight, groups)
    ax, lines = _square(ax), []
    for i, each in enumerate(classes):
        predicted, observed, n_rows = _bin_means(each)
        lines += ax.plot(predicted, observed, "o-", color=colour(i), markersize=4, linewidth=1)
        ax.vlines(predicted, *_wilson_interval(observed, n_rows), color=colour(i), alpha=0.35)
    lines += ax.plot([0, 1], [0, 1], color=GREY, **_REFERENCE)
    legend(ax, lines, [*(each.name for each in classes), "calibrated"])
    notes.append("Upright lines: 95% intervals")
    return caption(ax, "Calibration", "Predicted probability", "Observed share", notes)


def _classes_to_draw(
    model: Any, X: Any, y: Any, positive: Any, sample_weight: Any, groups: Any
) -> tuple[list[_OneClass], list[str]]:
    """The classes to draw, and notes that say which rows and classes they are."""
    model, X = last_step(model, X, y)
    state, wanted = fitted_state(model), positive_classes(model, positive)
    labels = state.task.classes[0]
    source, target, probabilities, weights = held_out_rows(model, X, y, sample_weight, groups)
    codes, probabilities, weights = scored_rows(target[:, 0], probabilities, weights)
    weights = np.ones(len(codes)) if weights is None else weights / weights.max()
    source += f": {len(codes):,}{', weighted' if np.ptp(weights) else ''}"
    counts = np.bincount(codes, minlength=len(labels))[: len(labels)]
    if positive is None and len(labels) == 2 and state.oob_summary is None and counts.any():
        wanted = [rarest_class(counts)]
    present = [k for k in wanted if 0 < counts[k] < len(codes)]
    if not present:
        raise ValueError(
            "A curve needs rows of the class and rows of another, and y lacks one or the other "
            f"for {format_list([*map(repr, labels[wanted].tolist())], 4)}."
        )
    shown = sorted(sorted(present, key=lambda k: -counts[k])[: len(COLOURS)])
    names = short_names(labels, 24)
    if len(wanted) == 1:
        names[wanted[0]] = class_name(state, wanted[0])
    classes = [_OneClass(names[k], codes == k, probabilities[:, k], weights) for k in shown]
    cut = part_shown(len(shown), len(wanted), "classes: the commonest")
    return classes, [source, cut, "Each class against the rest" * (len(wanted) > 1)]


def held_out_rows(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[str, NDArray[Any], Floats, Floats | None]:
    """What kind of rows these are, their target, honest outputs, and weights."""
    state = fitted_state(model)
    if not state.recognises(X):
        _, target, outputs, weights = predict_test_rows(model, X, y, sample_weight)
        return "Test rows", target, outputs, weights
    if state.oob_rows is None:
        raise ValueError(
            "These are the training rows, and the model holds no out-of-bag predictions for "
            "them. Pass test rows; or fit with bootstrap=True, and save with per_row=True."
        )
    data, resampling = reread_training(model, X, y, sample_weight, groups)
    weights = reread_weights(model, data, resampling)
    return "Out-of-bag rows", data.target, state.oob_rows.predictions, weights


def _square(ax: Axes | None) -> Axes:
    ax = prepare_axes(ax, (5.2, 5.6))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), box_aspect=1)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks([0, 0.25, 0.5, 0.75, 1])
        format_ticks(axis, percent=True)
    return ax


def _bin_means(one_class: _OneClass) -> tuple[Floats, Floats, Floats]:
    """Each filled bin's mean probability, share of positives, and effective number of rows.

    scikit-learn's ``calibration_curve`` takes no weights and gives no counts.
    """
    _, is_positive, probability, weights = one_class
    top = 1 if probability.max() >= 0.5 else probability.max()
    bins = np.searchsorted(np.linspace(0, top, _BINS + 1)[1:-1], probability)
    bins = _merge_small(np.bincount(bins))[bins]
    terms = 1, probability, is_positive, weights
    sums = np.array([np.bincount(bins, weights * term) for term in terms])
    total, predicted, observed, squares = sums[:, sums[3] > 0]
    return predicted / total, observed / total, total**2 / squares


def _merge_small(counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each bin's new number. A bin of a row or two would draw a spike that is only noise."""
    merged, start = np.zeros(len(counts), np.intp), 0
    for end in range(1, len(counts)):
        if min(counts[start:end].sum(), counts[end:].sum()) >= _FEWEST_IN_BIN:
            merged[end:], start = end, end
    return merged


def _wilson_interval(share: Floats, n_rows: Floats) -> tuple[Floats, Floats]:
    pull = _Z**2 / n_rows
    half = np.sqrt(pull * (share * (1 - share) + pull / 4))
    return (share + pull / 2 - half) / (1 + pull), (share + pull / 2 + half) / (1 + pull)
