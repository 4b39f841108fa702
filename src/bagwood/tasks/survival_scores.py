"""How good risks and survival curves are: Harrell's concordance and the integrated Brier score."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._compiled.jit import inline, kernel
from .._compiled.spans import Span, spans
from .life_table import LifeTable
from .scores import Floats, Scores, scored_rows


def survival_scores(
    target: Floats, outputs: Floats, weights: Floats | None, times: Floats
) -> Scores:
    """Score each row's risk, and its survival at these times (NaN in rows that have none)."""
    target, outputs, weights = scored_rows(target, outputs, weights)
    if not len(target):
        return Scores(0, np.nan, concordance=np.nan)
    weights = np.ones(len(target)) if weights is None else weights / weights.max()
    table = LifeTable.of(target, weights)
    concordance = _concordance(table, target[:, 1] > 0, outputs[:, 0], weights)
    # Nobody is known to outlive the last time, so a later one cannot be scored.
    times = times[times < table.times[-1]]
    brier = baseline = None
    if len(times):
        brier = _mean_over(
            times, _brier_scores(table, target[:, 1], outputs[:, 1:], weights, times)
        )
        pooled = table.survival(times)
        baseline = _mean_over(times, pooled * (1 - pooled))  # What it comes to for this curve.
    return Scores(
        len(target),
        1 - concordance,
        concordance=concordance,
        integrated_brier_score=brier,
        baseline_brier_score=baseline,
    )


def _brier_scores(
    table: LifeTable, event: Floats, survival: Floats, weights: Floats, times: Floats
) -> Floats:
    """Graf's estimate: a row whose fate is known also stands for those censored before then."""
    uncensored, scores = table.uncensored(), []
    of_events = weights * event / uncensored[table.step_of_row]
    for n_past, chance in zip(
        np.searchsorted(table.times, times, "right"), survival.T, strict=False
    ):
        alive = table.step_of_row >= n_past
        errors = np.where(alive, weights / uncensored[n_past], of_events) * (alive - chance) ** 2
        scores.append(errors.sum())
    return np.asarray(np.array(scores) / weights.sum())


def _mean_over(times: Floats, scores: Floats) -> float:
    return float(np.trapezoid(scores, times) / np.ptp(times) if len(times) > 1 else scores[0])


def _concordance(table: LifeTable, event: Any, risk: Floats, weights: Floats) -> float:
    """Of the pairs in which one row's event is known to come first, the share where it is riskier.

    Equal risks count half, and a pair weighs the product of its rows' weights.
    """
    turns = 2 * table.step_of_row + ~event  # A row that is censored outlives an event at its time.
    order = np.argsort(-turns)
    risks, ranks = np.unique(risk[order], return_inverse=True)
    agreeing, pairs = _weigh_pairs(turns[order], ranks, weights[order], np.zeros(len(risks) + 1))
    return agreeing / pairs if pairs else np.nan


@kernel
def _weigh_pairs(turns: Span, ranks: Span, weights: Span, fenwick: Span) -> tuple[float, float]:
    """Rows come latest first, and a Fenwick tree adds up the later ones' weights by rank."""
    tree, agreeing, pairs, later, n_later = spans(fenwick), 0.0, 0.0, 0.0, 0
    for row in range(len(turns)):
        while turns[n_later] > turns[row]:
            at = ranks[n_later] + 1
            while at < len(tree):
                tree[at] += weights[n_later]
                at += at & -at
            later, n_later = later + weights[n_later], n_later + 1
        if turns[row] % 2 == 0:
            agreeing += weights[row] * (_below(tree, ranks[row]) + _below(tree, ranks[row] + 1)) / 2
            pairs += weights[row] * later
    return agreeing, pairs


@inline
def _below(tree: Span, rank: int) -> float:
    total = 0.0
    while rank:
        total, rank = total + tree[rank], rank & rank - 1
    return total
