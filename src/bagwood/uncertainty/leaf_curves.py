"""Kaplan-Meier and Nelson-Aalen curves over the training rows that share leaves with a row.

Each tree spreads an equal mass over the row's neighbours, in proportion to their weights. The mass
is added up by *turn*: twice the number of a neighbour's time, plus 1 if that is censored.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.bits import bit_length
from .._compiled.jit import inline, int64, kernel
from .._compiled.lanes import LANES, fill, load, store
from .._compiled.random import random_bits
from .._compiled.spans import Span, spans
from ..trees.explaining.leaf_index import Neighbours

Floats = NDArray[np.float64]

RISK, MEDIAN, CURVE = range(3)  # The columns of a result. The curve takes all from there on.
_HALF = 0.5 + 1e-10  # Rounding must not keep a curve above a half that it meets.
_LEAST_MASS = 1e-300


class Lives(NamedTuple):
    """What is known of the indexed rows."""

    turns: Span
    weights: Span  # Empty if all are equal.
    times: Span  # The distinct ones, ascending,
    later_events: Span  # and the share of the events that are at each or later.


class Exclusion(NamedTuple):
    """Which neighbours do not count for a training row, so that it is judged out of bag.

    Those are the rows in its fold, or within the margin of its position. Of a large leaf, only a
    sample counts.
    """

    own: Span = np.empty(0, np.int64)  # Each row's place among the indexed ones; empty if new.
    folds: Span = np.empty(0, np.int8)
    positions: Span = np.empty(0, np.int64)
    margin: int = 0
    most_of_leaf: int = 2**31


class _Scratch(NamedTuple):
    mass: Span  # By turn.
    bits: Span  # One for each turn that has mass,
    top_bits: Span  # and one for each word of those that is not 0.
    turns: Span  # Those that have mass, latest first,
    hazards: Span  # and the hazard at each.
    counted: Span  # The rows of one leaf.
    queued_rows: Span  # Mass that is still to be added.
    queued_mass: Span


def read_curves(
    neighbours: Neighbours,
    lives: Lives,
    times: Floats,
    exclusion: Exclusion = Exclusion(),  # noqa: B008
    hazard: bool = False,
    found: Floats | None = None,
) -> Floats:
    """Each row's risk, median, and survival or cumulative hazard at the ascending times.

    The risk is the chance of an event no later than a training event drawn at random. A row
    without neighbours gets NaN.
    """
    n_turns, queue = 2 * len(lives.times), LANES * neighbours.n_trees
    scratch = _Scratch(
        mass=np.zeros(n_turns),
        bits=np.zeros(n_turns // 64 + 1, np.int64),
        top_bits=np.zeros(n_turns // 64**2 + 1, np.int64),
        turns=np.empty(n_turns, np.int64),
        hazards=np.empty(n_turns),
        counted=np.empty(len(lives.turns) + LANES, np.int32),
        queued_rows=np.empty(queue, np.int32),
        queued_mass=np.empty(queue),
    )
    if found is None:
        found = np.empty((len(neighbours.starts) // neighbours.n_trees, CURVE + len(times)))
    _read_curves(neighbours, lives, np.array(times), hazard, exclusion, scratch, found)
    return found


@kernel
def _read_curves(
    neighbours: Neighbours,
    lives: Lives,
    times: Span,
    hazard: bool,
    exclusion: Exclusion,
    scratch: _Scratch,
    found: Any,
) -> None:
    work = spans(scratch)
    for row in range(len(found)):
        if _spread_mass(spans(neighbours), row, spans(lives), spans(exclusion), work):
            _follow(spans(lives), spans(times), hazard, work, _hazards(work), spans(found[row]))
        else:
            for i in range(found.shape[1]):
                found[row, i] = np.nan


@inline
def _spread_mass(
    neighbours: Neighbours, row: int, lives: Lives, exclusion: Exclusion, work: _Scratch
) -> bool:
    """Share a mass of 1 among a row's neighbours in each tree. Returns whether it has any."""
    has_any, n_queued = False, 0
    for tree in range(neighbours.n_trees):
        at = row * neighbours.n_trees + tree
        rows = neighbours.rows[neighbours.starts[at] :]
        size = neighbours.stops[at] - neighbours.starts[at]
        if len(exclusion.own):
            rows, size = work.counted, _select(rows, size, exclusion, row, tree, work.counted)
        has_any |= size > 0
        if len(lives.weights):
            weight = 0.0
            for i in range(size):
                weight += lives.weights[rows[i]]
            for i in range(size):
                _add_mass(work, lives.turns[rows[i]], lives.weights[rows[i]] / weight)
        elif size <= LANES <= len(rows):
            # Copying too many, to be overwritten, spares a loop whose length is unpredictable.
            store(work.queued_rows, n_queued, load(rows, 0))
            store(work.queued_mass, n_queued, fill(1 / size, work.queued_mass))
            n_queued += size
        else:
            for i in range(size):
                _add_mass(work, lives.turns[rows[i]], 1 / size)
    for i in range(n_queued):
        _add_mass(work, lives.turns[work.queued_rows[i]], work.queued_mass[i])
    return has_any


@inline
def _add_mass(work: _Scratch, turn: int, mass: float) -> None:
    work.mass[turn] += mass
    work.bits[turn >> 6] |= 1 << (turn & 63)
    work.top_bits[turn >> 12] |= 1 << (turn >> 6 & 63)


@inline
def _select(rows: Span, size: int, exclusion: Exclusion, row: int, tree: int, counted: Span) -> int:
    """List the rows of a leaf that count, and return how many. A leaf lists its rows shuffled."""
    own, at, n_counted = exclusion.own[row], 0, 0
    if size > exclusion.most_of_leaf:
        at = int64(random_bits(np.uint64(own), tree) >> np.uint64(1)) % size
    for _ in range(min(size, exclusion.most_of_leaf)):
        counted[n_counted] = other = rows[at]  # Kept by moving on: no branch.
        apart = abs(exclusion.positions[other] - exclusion.positions[own]) > exclusion.margin
        n_counted += apart & (exclusion.folds[other] != exclusion.folds[own])
        at = at + 1 if at + 1 < size else 0
    return n_counted


@inline
def _hazards(work: _Scratch) -> int:
    """List the turns of events with their hazards, and clear the mass. Returns how many."""
    n_steps, at_risk = 0, 0.0
    for top in range(len(work.top_bits) - 1, -1, -1):
        words, work.top_bits[top] = work.top_bits[top], 0
        while words:
            word, words = _pop_highest(words, top)
            bits, work.bits[word] = work.bits[word], 0
            while bits:
                turn, bits = _pop_highest(bits, word)
                mass, work.mass[turn] = work.mass[turn], 0
                at_risk += mass
                work.turns[n_steps] = turn  # Kept by moving on: no branch.
                work.hazards[n_steps] = mass / max(at_risk, _LEAST_MASS)
                n_steps += ~turn & 1
    return n_steps


@inline
def _pop_highest(bits: int, word: int) -> tuple[int, int]:
    """The number of a word's highest bit among all words' bits, and the word without it."""
    bit = bit_length(bits) - 1
    return 64 * word + bit, bits ^ 1 << bit


@inline
def _follow(lives: Lives, times: Span, hazard: bool, work: _Scratch, n: int, found: Span) -> None:
    """Take the steps from the earliest on, and write a row's result."""
    survival, cumulative, risk, median, n_read = 1.0, 0.0, 0.0, np.inf, 0
    for step in range(n - 1, -1, -1):
        number = work.turns[step] >> 1
        while n_read < len(times) and times[n_read] < lives.times[number]:
            found[CURVE + n_read] = cumulative if hazard else survival
            n_read += 1
        risk += survival * work.hazards[step] * lives.later_events[number]
        survival, cumulative = survival * (1 - work.hazards[step]), cumulative + work.hazards[step]
        median = min(median, lives.times[number] if survival <= _HALF else np.inf)
    for i in range(n_read, len(times)):
        found[CURVE + i] = cumulative if hazard else survival
    found[RISK], found[MEDIAN] = risk, median
