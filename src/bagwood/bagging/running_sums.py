"""Rows' sums of their out-of-bag predictions, and the error after each member.

A member changes the total loss by a term for each row that it left out. Those terms are added
exactly, so neither the order of the rows nor their division among threads changes a bit.
For that a term is first rounded, to about 2**-90 of the targets' squared range, times n**2.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._compiled.jit import inline, kernel
from .._compiled.spans import Span, spans
from .aggregators import Floats
from .draws import RowLists
from .truth import Truth

_HEADROOM = 2**6  # For predictions beyond the targets' range. Further out, sums merely round.
_LARGEST_EXPONENT = 1000


class Bounds(NamedTuple):
    """Powers of two above any sum of the rows' weighted losses, and of their weights."""

    loss: float
    weight: float
    rest: float  # Times either, a bound on the sum of what rounding to its precision leaves.


class Sums(NamedTuple):
    """What is known of some rows. Arrays that a task does not need are empty."""

    y: Span  # Rows by targets.
    labels: Span
    weights: Span  # Empty if all are equal.
    outputs: Span  # Rows by outputs.
    counts: Span
    losses: Span  # Weighted.
    leaders: Span  # Each row's likeliest class so far.
    squares: Span  # Each row's summed squared deviations of the first target.
    n_outputs: int
    bounds: Bounds


def error_bounds(truth: Truth) -> Bounds:
    """The bounds for all rows."""
    n_rows = len(truth.y)
    with np.errstate(over="ignore"):
        weight = n_rows if truth.weights is None else truth.weights.sum()
        loss = weight if truth.n_classes else weight * np.ptp(truth.y, axis=0).max() ** 2
        totals = np.clip([_HEADROOM * loss, weight], 0, 2.0**_LARGEST_EXPONENT)
    loss, weight = (2.0 ** (math.frexp(total)[1] + 2) for total in totals)
    return Bounds(loss, weight, 2.0 ** (n_rows.bit_length() - 50))


def start_sums(truth: Truth, rows: Any, bounds: Bounds) -> Sums:
    """These rows before the first member."""
    y, classes = truth.y[rows], bool(truth.n_classes)
    weights = [] if truth.weights is None else truth.weights[rows]
    return Sums(
        y=np.require([] if classes else y, np.float64, ["C", "W"]).ravel(),
        labels=np.require(y if classes else [], np.int32, ["C", "W"]),
        weights=np.require(weights, np.float64, ["C", "W"]),
        outputs=np.zeros((len(y), truth.n_outputs)),
        counts=np.zeros(len(y), np.int32),
        losses=np.zeros(len(y)),
        leaders=np.zeros(len(y) * classes, np.int32),
        squares=np.zeros(len(y) * (not classes)),
        n_outputs=int(truth.n_outputs),
        bounds=bounds,
    )


@kernel
def add_members(
    state: Sums, held_out: RowLists, classes: Span, values: Floats, changes: Floats
) -> None:
    """Take in the fields of members' ``Outputs``.

    ``changes`` gets what each adds to the loss and to the weight of the rows seen, in two parts.
    """
    sums, (rows, starts), lines = spans(state), spans(held_out), spans(values)
    for member in range(len(starts) - 1):
        loss = loss_rest = weight = weight_rest = 0.0
        for i in range(starts[member], starts[member + 1]):
            row, certain = rows[i], spans(classes)[i] if len(classes) else -1
            own_weight = sums.weights[row] if len(sums.weights) else 1.0
            if not sums.counts[row]:
                part, rest = _split(own_weight, sums.bounds.weight, sums.bounds.rest)
                weight, weight_rest = weight + part, weight_rest + rest
            sums.counts[row] += 1
            if certain >= 0:
                own_loss = own_weight * _add_class(sums, row, certain)
            else:
                own_loss = own_weight * _add_values(sums, row, lines)
                lines = lines[sums.n_outputs :]
            change = own_loss - sums.losses[row]
            if change != 0:
                part, rest = _split(change, sums.bounds.loss, sums.bounds.rest)
                sums.losses[row], loss, loss_rest = own_loss, loss + part, loss_rest + rest
        out = spans(changes)[4 * member :]
        out[0], out[1], out[2], out[3] = loss, loss_rest, weight, weight_rest


@inline
def _split(term: float, bound: float, rest: float) -> tuple[float, float]:
    """A term in two parts, each rounded so coarsely that sums of such parts are exact."""
    coarse = (term + bound) - bound
    return coarse, (term - coarse + bound * rest) - bound * rest


@inline
def _add_class(sums: Sums, row: int, label: int) -> Any:
    """Add a certain class; the row's new loss."""
    votes, leader = sums.outputs[row * sums.n_outputs :], sums.leaders[row]
    to_beat, own = votes[leader], votes[label] + 1
    overtakes = (own > to_beat) | (own == to_beat) & (label < leader)
    leader += overtakes * (label - leader)
    votes[label], sums.leaders[row] = own, leader
    return np.float64(leader != sums.labels[row])


@inline
def _add_values(sums: Sums, row: int, values: Span) -> Any:
    """Add a line of outputs, which is counted already; the row's new loss."""
    totals, count = sums.outputs[row * sums.n_outputs :], np.float64(sums.counts[row])
    if len(sums.labels):
        leader, most = 0, -math.inf
        for output in range(sums.n_outputs):
            total = totals[output] = totals[output] + values[output]
            leader, most = leader + (total > most) * (output - leader), max(most, total)
        sums.leaders[row] = leader
        return np.float64(leader != sums.labels[row])
    totals[0] += values[0]
    mean, y = totals[0] / count, sums.y[row * sums.n_outputs :]
    # Welford's update does not cancel far from 0.
    sums.squares[row] += (values[0] - mean) ** 2 * (count / max(count - 1, 1.0))
    loss = (mean - y[0]) ** 2
    if sums.n_outputs == 1:
        return loss
    for output in range(1, sums.n_outputs):
        totals[output] += values[output]
        loss += (totals[output] / count - y[output]) ** 2
    return loss / sums.n_outputs
