"""The design matrix of an additive model, for sixteen fits at once.

A *term* is a set of coefficients with one prior variance. A numeric input has a straight line and
a smooth bend. Levels, pairs of levels and a number's gaps have an effect each.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._compiled.jit import kernel
from .._compiled.lanes import LANES, load, store
from .._compiled.matrix import Matrix, as_matrix
from .._compiled.spans import Span, spans
from .additive import NUMERIC, Additive, Knots, locate
from .scales import Array

LINE, BEND, LEVELS, PAIRS = range(4)  # The kinds of term.

_ROUGHNESS = 0.05  # How much of a bend is a random walk, which lets it turn sharply.


class _Term(NamedTuple):
    kind: int
    basis: Any  # The knots' values for each coefficient, as a sparse matrix.
    masses: Array  # The weighted sum of squares of each coefficient's column.


class Design:
    """Maps coefficients to the rows' scores, and the rows' gradients back.

    Both are float32 arrays by scores by `LANES`. The last coefficient is the intercept. The rows'
    arrays lie score after score in memory, where NumPy sums over scores fastest.

    Attributes
    ----------
    kinds : array of int
        Of each term but the intercept.
    term_of : array of int
        Each coefficient's term.
    masses : array
        The diagonal of the weighted Gram matrix. Within a term that is all of it.
    """

    def __init__(self, X: Array, knots: Knots, weights: Array) -> None:
        self._knots, shape = knots, (len(X), len(knots.inputs))
        self._places, self._shares = np.empty(shape, np.int32), np.empty(shape, np.float32)
        self._knot_weights, overlaps = sums = np.zeros((2, len(knots.positions) + 1))
        _locate_rows(as_matrix(X), knots, weights, self._places, self._shares, sums)
        terms, blocks = [], []
        for (first, second), (start, stop) in zip(
            knots.inputs, pairwise(knots.starts), strict=True
        ):
            at_knots, known = self._knot_weights[start:stop], slice(start, stop - 1)
            if second == NUMERIC:
                found = list(_numeric_terms(knots.positions[known], at_knots, overlaps[known][:-1]))
                basis = np.hstack([np.empty((stop - start, 0)), *(term.basis for term in found)])
            else:
                basis = sparse.eye_array(stop - start)
                found = [_Term(LEVELS if first == second else PAIRS, basis, at_knots)]
            terms += found
            blocks.append(sparse.coo_array(basis))
        # One spare knot at the end lets every knot be read together with the next.
        blocks.append(sparse.coo_array((1, 1)))
        self._basis = sparse.block_diag(blocks, "csr", np.float32)
        self._transposed = self._basis.T.tocsr()
        self.kinds = np.array([term.kind for term in terms], np.intp)
        self.term_of = np.arange(len(terms) + 1).repeat([*(len(t.masses) for t in terms), 1])
        self.masses = np.concatenate([*(term.masses for term in terms), [weights.sum()]])

    @property
    def n_knots(self) -> int:
        """With a spare one."""
        return int(self._basis.shape[0])

    def values(self, coefficients: Array) -> Array:
        """The functions at their knots."""
        return np.asarray(self._basis @ coefficients.reshape(len(coefficients), -1))

    def forward(self, values: Array, intercept: Array, rows: slice) -> Array:
        """These rows' scores."""
        places = self._places[rows]
        scores = np.empty((len(intercept), len(places), LANES), np.float32)
        _interpolate(places, self._shares[rows], values, intercept, scores)
        return scores.swapaxes(0, 1)

    def backward(self, gradients: Array, rows: slice) -> Array:
        """The gradients of the `values`, given those of these rows' scores."""
        at_knots = np.zeros((self.n_knots, gradients[0].size), np.float32)
        by_score = np.ascontiguousarray(gradients.swapaxes(0, 1))
        _distribute(self._places[rows], self._shares[rows], by_score, at_knots)
        return at_knots

    def gradient(self, at_knots: Array) -> Array:
        """The coefficients' gradients, given those of the `values`."""
        found = (self._transposed @ at_knots).reshape(len(self.masses), -1, LANES)
        found[-1] = at_knots[: self._knots.starts[1]].sum(axis=0).reshape(-1, LANES)
        return np.asarray(found)

    def model(self, coefficients: Array) -> Additive:
        """The model that has these coefficients by scores."""
        values, starts = self.values(coefficients)[:-1].astype(np.float64), self._knots.starts
        means = (
            np.add.reduceat(values * self._knot_weights[:-1, None], starts[:-1]) / self.masses[-1]
        )
        values -= means.repeat(np.diff(starts), axis=0)
        return Additive(self._knots, values, coefficients[-1] + means.sum(axis=0))


def _numeric_terms(knots: Array, weights: Array, overlaps: Array) -> Iterator[_Term]:
    """A number's terms, each with a variance of 1 over the rows. The last weight is of gaps."""
    weights, of_gaps, total = weights[:-1], weights[-1], weights[:-1].sum()
    if of_gaps:
        yield _Term(LEVELS, np.eye(len(knots) + 1)[:, -1:], np.array([of_gaps]))
    if len(knots) < 2:
        return
    gram = np.diag(weights - np.append(overlaps, 0) - np.append(0, overlaps))
    gram += np.diag(overlaps, 1) + np.diag(overlaps, -1)
    line = knots / np.abs(knots).max()
    line -= weights @ line / total
    line /= np.sqrt(line @ gram @ line / total) or 1
    yield _Term(LINE, np.append(line, 0)[:, None], np.array([total]))
    if len(knots) < 3:
        return
    # A Matérn process on the knots' ranks, so that skew does not matter, less its line and mean.
    ranks = ((weights.cumsum() - weights / 2) / total + np.linspace(0, 1, len(knots))) / 2
    distances = 2 * abs(ranks[:, None] - ranks)
    covariance = np.exp(-distances) * (1 + distances) + _ROUGHNESS * np.minimum.outer(ranks, ranks)
    bends = np.linalg.cholesky(covariance + 1e-8 * np.eye(len(knots)))
    bends -= (weights @ bends + np.outer(line, line @ gram @ bends)) / total
    masses, rotation = np.linalg.eigh(bends.T @ gram @ bends)
    if (masses := masses[2:].clip(0)).any():
        basis = np.vstack([bends @ rotation[:, 2:], np.zeros(len(masses))])
        yield _Term(BEND, basis * np.sqrt(total / masses.sum()), masses * total / masses.sum())


@kernel
def _locate_rows(
    matrix: Matrix, knots: Knots, weights: Span, places: Any, shares: Any, sums: Any
) -> None:
    """Place every cell. Sum each knot's weight, and the overlap of its column with the next."""
    table, where = spans(matrix), spans(knots)
    for row in range(len(places)):
        for j in range(places.shape[1]):
            at, share = locate(where, j, table, row)
            places[row, j], shares[row, j] = at, share
            sums[0, at] += weights[row] * (1 - share)
            sums[0, at + 1] += weights[row] * share
            sums[1, at] += weights[row] * share * (1 - share)


@kernel
def _interpolate(places: Any, shares: Any, values: Any, intercept: Any, scores: Any) -> None:
    at_knots, out, width, one = spans(values), spans(scores), values.shape[1], np.float32(1)
    for row in range(len(places)):
        for k in range(0, width, LANES):
            total = load(spans(intercept), k)
            for j in range(places.shape[1]):
                at, share = places[row, j] * width + k, shares[row, j]
                total += load(at_knots, at) * (one - share) + load(at_knots, at + width) * share
            store(out, k * len(places) + row * LANES, total)


@kernel
def _distribute(places: Any, shares: Any, gradients: Any, sums: Any) -> None:
    at_knots, width, one = spans(sums), sums.shape[1], np.float32(1)
    for row in range(len(places)):
        for k in range(0, width, LANES):
            gradient = load(spans(gradients), k * len(places) + row * LANES)
            for j in range(places.shape[1]):
                at, share = places[row, j] * width + k, shares[row, j]
                store(at_knots, at, load(at_knots, at) + gradient * (one - share))
                store(at_knots, at + width, load(at_knots, at + width) + gradient * share)
