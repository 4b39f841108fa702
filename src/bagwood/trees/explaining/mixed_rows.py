"""Summing what trees predict for *mixed* rows, which take one group of inputs from a donor.

The method is that of ``detours``, a row at a time. That is slower, but it can follow combinations
of inputs, and it keeps every row's changes for a caller that does not merely average them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, int64, kernel, subroutine
from ..._compiled.matrix import Matrix, as_matrix, cell
from ..._compiled.spans import Span, spans
from ..forest import Forest, Table
from ..layout import RawTrees
from ..predicting.routing import child_for, feature_of, next_node
from ..predicting.traversal import add_leaf
from ..transforms import TERM_FEATURE, TERM_SIZE, term_value
from .terms import terms_of


class Pairs(NamedTuple):
    """Rows with their donors, in lists. Each list is for an equal run of consecutive trees."""

    rows: Span
    donors: Span
    starts: Span
    stops: Span


class _Cells(NamedTuple):
    """A cell is one row with one group from its donor."""

    first_row: int
    group_of_feature: Span
    numbers: Span  # Rows by groups: a cell's place in ``listed``, plus 1; or 0 if it has none.
    listed: Span
    latest_walk: Span  # For each group, the last walk in which it left the row's own path.
    own: Span  # The outputs of that path's leaf.


class MixedRows:
    """A block's mixed rows. In a wide table few reach another leaf, so only those are listed."""

    def __init__(self, rows: slice, group_of_feature: NDArray[np.intp], list_all: bool) -> None:
        self.first_row, self.group_of_feature = rows.start, group_of_feature
        self.n_groups = int(group_of_feature.max()) + 1
        size = (rows.stop - rows.start) * self.n_groups
        self._numbers, self._listed = np.zeros((2, size), np.int32)
        self.n_listed = size * list_all
        self._listed[: self.n_listed] = np.arange(self.n_listed)
        self._numbers[: self.n_listed] = self._listed[: self.n_listed] + 1

    def listed(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The row and the group of each so far. Later ones are added at the end."""
        places, groups = np.divmod(self._listed[: self.n_listed], self.n_groups)
        return self.first_row + places, groups

    def changes(self, forest: Forest, X: Table, pairs: Pairs) -> NDArray[np.float64]:
        """Listed rows by outputs: the sum of the changes in the trees' predictions."""
        sums = np.zeros((len(self._listed), forest.n_outputs))  # It costs only where it is used.
        scratch = np.zeros(self.n_groups, np.int64), np.zeros(forest.n_outputs)
        cells = _Cells(self.first_row, self.group_of_feature, self._numbers, self._listed, *scratch)
        self.n_listed = _sum_changes(forest.trees, as_matrix(X), pairs, cells, self.n_listed, sums)
        return sums[: self.n_listed]


class _Walk(NamedTuple):
    trees: RawTrees
    tree: int
    matrix: Matrix
    row: int
    donor: int
    number: int


@kernel
def _sum_changes(
    forest: RawTrees, table: Matrix, pairs: Pairs, cells: _Cells, n_listed: int, sums: Span
) -> int:
    """Returns how many cells are listed by now."""
    trees, lists, n_trees, n_walks = spans(forest), spans(pairs), len(forest.node_starts) - 1, 0
    for tree in range(n_trees):
        own_list = tree * len(lists.starts) // n_trees
        for i in range(lists.starts[own_list], lists.stops[own_list]):
            n_walks += 1
            row, donor = int64(lists.rows[i]), int64(lists.donors[i])
            walk = _Walk(trees, tree, spans(table), row, donor, n_walks)
            n_listed = _add_detours(walk, spans(cells), n_listed, spans(sums))
    return n_listed


@inline
def _add_detours(walk: _Walk, cells: _Cells, n_listed: int, sums: Span) -> int:
    """Follow a row's own path, and each group from where it first turns the other way."""
    trees, tree, groups = walk.trees, walk.tree, cells.group_of_feature
    at, has_own = trees.node_starts[tree], False
    while trees.nodes[at].skip:
        child = next_node(trees, tree, at, walk.matrix, walk.row)
        terms, n_terms = terms_of(trees, tree, at)
        for t in range(max(n_terms, 1)):
            feature = feature_of(trees, tree, at)
            group = groups[int(terms[TERM_SIZE * t + TERM_FEATURE]) if n_terms else feature]
            if cells.latest_walk[group] == walk.number:
                continue
            other = _mixed_step(walk, groups, group, at)
            if other == child:
                continue
            cells.latest_walk[group] = walk.number
            if not has_own:
                has_own = True
                for k in range(trees.n_outputs):
                    cells.own[k] = 0.0
                add_leaf(trees, tree, _leaf_below(walk, groups, -1, child), False, cells.own)
            place = (walk.row - cells.first_row) * len(cells.latest_walk) + group
            if not cells.numbers[place]:
                cells.listed[n_listed], cells.numbers[place] = place, n_listed + 1
                n_listed += 1
            change = sums[(cells.numbers[place] - 1) * trees.n_outputs :]
            add_leaf(trees, tree, _leaf_below(walk, groups, group, other), False, change)
            for k in range(trees.n_outputs):
                change[k] -= cells.own[k]
        at = child
    return n_listed


@subroutine
def _leaf_below(walk: _Walk, groups: Span, group: int, at: int) -> Any:
    while walk.trees.nodes[at].skip:
        at = _mixed_step(walk, groups, group, at)
    return at


@inline
def _mixed_step(walk: _Walk, groups: Span, group: int, at: int) -> Any:
    """The routing rule, for the row that takes this group from the donor."""
    terms, n_terms = terms_of(walk.trees, walk.tree, at)
    if not n_terms:
        row = walk.donor if groups[feature_of(walk.trees, walk.tree, at)] == group else walk.row
        return next_node(walk.trees, walk.tree, at, walk.matrix, row)
    combination = 0.0
    for t in range(n_terms):
        term = terms[TERM_SIZE * t :]
        feature = int(term[TERM_FEATURE])
        row = walk.donor if groups[feature] == group else walk.row
        combination += term_value(term, cell(walk.matrix, row, feature))
    return child_for(walk.trees.nodes[at], at, combination)
