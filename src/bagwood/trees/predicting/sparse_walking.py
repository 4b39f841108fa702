"""Taking the rows of a sparse table to their leaves.

Trees on sparse data are long chains, along which nearly every row has a 0 and goes the same way.
So up to 64 rows walk as a *party*, a bit for each, and take such a step together. Only a row that
may have an entry for the split's feature is asked by the routing rule, and may leave the party.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._compiled.bits import lowest_bit
from ..._compiled.jit import inline, kernel, subroutine
from ..._compiled.matrix import SparseMatrix
from ..._compiled.spans import Span, spans
from ...bagging import RowLists
from ..layout import RawTrees, source_of
from .routing import child_for, next_node
from .traversal import MEAN, MEMBERS, write_results

PARTY = 64
_MOST_MARKS = 2**16
_MARKS_PER_ENTRY = 16


class Parties(NamedTuple):
    """Room for up to ``PARTY`` rows to walk."""

    rows: Span
    leaves: Span
    waiting: Span  # Pairs of a party that split off, and its node.
    marks: Span  # The rows with an entry for a feature. Many features share a place: a power of 2.


def parties_for(X: Any) -> Parties:
    """Room for one thread to walk this table's rows."""
    n_marks = min(X.shape[1], _MARKS_PER_ENTRY * len(X.data), _MOST_MARKS)
    sizes = PARTY, PARTY, 2 * PARTY, 1 << (n_marks - 1).bit_length()
    return Parties(*(np.zeros(size, np.int64) for size in sizes))


@kernel
def traverse_sparse(
    trees: RawTrees,
    matrix: SparseMatrix,
    start: int,
    stop: int,
    mode: int,
    scratch: Parties,
    output: Any,
) -> None:
    """``traverse`` for a sparse table."""
    forest, table, out, work = spans(trees), spans(matrix), spans(output), spans(scratch)
    n_trees, tree_step = len(trees.node_starts) - 1, output.shape[-2] * (mode <= MEMBERS)
    for first in range(start, stop, PARTY):
        n_rows = min(PARTY, stop - first)
        for i in range(n_rows):
            work.rows[i] = first + i
        _mark(table, work, n_rows, True)
        for tree in range(n_trees):
            _walk(forest, tree, table, work, n_rows)
            members = range(tree, tree + 1)
            write_results(forest, members, work.leaves, n_rows, 6, mode, first, tree_step, out)
        _mark(table, work, n_rows, False)
    if mode >= MEAN:
        for i in range(start * trees.n_outputs, stop * trees.n_outputs):
            out[i] /= n_trees


@kernel
def route_sparse_lists(
    trees: RawTrees, matrix: SparseMatrix, lists: RowLists, scratch: Parties, leaves: Span
) -> None:
    """``route_lists`` for a sparse table."""
    forest, table, work, starts = spans(trees), spans(matrix), spans(scratch), lists.starts
    for tree in range(len(starts) - 1):
        for first in range(starts[tree], starts[tree + 1], PARTY):
            n_rows = min(PARTY, starts[tree + 1] - first)
            for i in range(n_rows):
                work.rows[i] = spans(lists.rows)[first + i]
            _mark(table, work, n_rows, True)
            _walk(forest, tree, table, work, n_rows)
            _mark(table, work, n_rows, False)
            for i in range(n_rows):
                spans(leaves)[first + i] = work.leaves[i]


@inline
def _mark(matrix: SparseMatrix, work: Parties, n_rows: int, on: bool) -> None:
    """Note which of the rows have an entry for each feature, or wipe that out again."""
    for i in range(n_rows):
        for at in range(matrix.starts[work.rows[i]], matrix.starts[work.rows[i] + 1]):
            place = matrix.columns[at] & (len(work.marks) - 1)
            work.marks[place] = work.marks[place] | 1 << i if on else 0


@subroutine
def _walk(trees: RawTrees, tree: int, matrix: Any, work: Parties, n_rows: int) -> None:
    """Fill ``work.leaves`` for the marked rows."""
    work.waiting[0], work.waiting[1] = ~(-2 << (n_rows - 1)), trees.node_starts[tree]
    n_waiting = 1
    while n_waiting:
        n_waiting -= 1
        party, at = work.waiting[2 * n_waiting], work.waiting[2 * n_waiting + 1]
        while trees.nodes[at].skip:
            node, leaving = trees.nodes[at], 0
            source, child = source_of(node), child_for(node, at, 0.0)
            marked = work.marks[source & (len(work.marks) - 1)]
            asked = party & marked if source < trees.n_features else party
            while asked:
                i = lowest_bit(asked)
                leaving |= (next_node(trees, tree, at, matrix, work.rows[i]) != child) << i
                asked &= asked - 1
            if leaving:
                other = 2 * (at + node.skip) + 1 - child
                work.waiting[2 * n_waiting], work.waiting[2 * n_waiting + 1] = (
                    party ^ leaving,
                    child,
                )
                n_waiting += party != leaving
                party, child = leaving, other
            at = child
        while party:
            work.leaves[lowest_bit(party)] = at
            party &= party - 1
