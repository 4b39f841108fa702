"""Sending rows down all trees, and adding up the leaves that they reach."""

from typing import Any

import numpy as np

from ..._compiled.bits import bit_length, lowest_bit
from ..._compiled.jit import inline, kernel
from ..._compiled.matrix import Matrix
from ..._compiled.prefetching import prefetch
from ..._compiled.spans import Span, spans
from ..._compiled.words import WORD
from ..layout import RawTrees
from .columns import Tile, copy_orders, copy_rows
from .parties import lead_parties
from .walks import SLOTS, begin_at_roots, finish_walks, walks_in

# What `traverse` does with the leaves that it reaches.
LEAVES = 0  # Note them: trees by rows.
MEMBERS = 1  # Note their predictions: trees by rows by outputs.
MEAN = 2  # Average their predictions: rows by outputs.
VOTE = 3  # Average their votes.
CHOSEN = 4  # List their ``value`` fields, for the rows that each tree is to meet.

FEWEST_FOR_PARTIES = 32
_LARGE_POOL = 2**16


@inline
def leaf_outputs(trees: RawTrees, tree: int, value: float) -> Span:
    """The outputs of a leaf that keeps them in the pool."""
    return trees.pool[trees.pool_starts[tree] + int(value) - trees.n_classes :]


@inline
def add_leaf(trees: RawTrees, tree: int, leaf: int, votes: bool, sums: Span) -> None:
    """Add the prediction, or the vote, of ``trees.nodes[leaf]`` to ``sums[:n_outputs]``."""
    _add_value(trees, tree, trees.nodes[leaf].value, votes, sums)


@inline
def _add_value(trees: RawTrees, tree: int, value: float, votes: bool, sums: Span) -> None:
    if trees.n_outputs == 1 and not trees.n_classes:
        sums[0] += value
    elif value < trees.n_classes:
        sums[int(value)] += 1
    else:
        _add_outputs(trees, tree, value, votes, sums)


@inline
def _add_outputs(trees: RawTrees, tree: int, value: float, votes: bool, sums: Span) -> None:
    outputs, likeliest = leaf_outputs(trees, tree, value), 0
    if votes:
        for i in range(trees.n_outputs):
            likeliest = i if outputs[i] > outputs[likeliest] else likeliest
        sums[likeliest] += 1
    else:
        for i in range(trees.n_outputs):
            sums[i] += outputs[i]


@kernel
def traverse(
    trees: RawTrees,
    matrix: Matrix,
    rows: Span,
    choice: Span,
    mode: int,
    tile_size: int,
    height: int,
    scratch: Any,
    output: Any,
) -> None:
    """Send rows down all trees. ``output`` starts as zeros, and has them in the same order.

    Rows pass in tiles, which are copied into columns of this ``height`` if it is not 0. Each row
    meets the trees in order, so its sums do not depend on the rows around it.

    ``choice`` is empty but for ``CHOSEN``. Then it holds where each tree's list is to start in the
    output, which is used up, and after that ``LeftOut.words``.
    """
    forest, table, out, walks = spans(trees), spans(matrix), spans(output), walks_in(scratch)
    n_trees, tree_step = len(trees.node_starts) - 1, len(rows) * (mode <= MEMBERS)
    for first in range(0, len(rows), tile_size):
        own, n_rows = spans(rows)[first:], min(tile_size, len(rows) - first)
        gaps = copy_rows(table, trees.n_features, own, n_rows, walks.cells, height)
        tile = Tile(table, own, n_rows, bit_length(n_rows - 1), walks.cells, height, 1 - gaps)
        chosen = spans(choice)[(1 + first // WORD) * n_trees :]
        # Few rows meet several trees at once, unless the columns hold one tree's orders.
        together = 1 if height and trees.n_orders > 0 else SLOTS >> tile.shift
        for tree in range(0, n_trees, together):
            members = range(tree, min(tree + together, n_trees))
            copy_orders(forest, tree, tile)
            if mode == CHOSEN or (height and n_rows >= FEWEST_FOR_PARTIES):
                n_walks = lead_parties(forest, members, tile, chosen, walks)
            else:
                n_walks = begin_at_roots(forest, members, n_rows, tile.shift, walks)
            # From the roots, the first round is as long as a balanced tree of this size is deep.
            n_steps = bit_length(forest.node_starts[tree + 1] - forest.node_starts[tree]) - 1
            n_steps = 2 if height and n_rows >= FEWEST_FOR_PARTIES else n_steps
            finish_walks(forest, tree, tile, walks, n_walks, n_steps)
            if mode == CHOSEN:
                _list_values(forest, members, tile, walks.leaves, chosen, spans(choice), out)
            else:
                leaves, shift = walks.leaves, tile.shift
                if mode != LEAVES and trees.n_outputs > 1 and len(trees.pool) > _LARGE_POOL:
                    _fetch_outputs(forest, members, leaves, n_rows, shift)
                write_results(forest, members, leaves, n_rows, shift, mode, first, tree_step, out)
    if MEAN <= mode <= VOTE:
        for i in range(len(out)):
            out[i] /= n_trees


@inline
def write_results(
    trees: RawTrees,
    members: range,
    leaves: Span,
    n_rows: int,
    shift: int,
    mode: int,
    first_line: int,
    tree_step: int,
    out: Span,
) -> None:
    """Do what the mode says with the leaves in some trees' slots."""
    slots, last = range(((members.stop - members.start - 1) << shift) + n_rows), (1 << shift) - 1
    # The two usual cases are spelt out, since the compiler would make every choice in the loop.
    if mode == MEAN and trees.n_outputs == 1 and not trees.n_classes:
        for slot in slots:
            if slot & last < n_rows:
                out[first_line + (slot & last)] += trees.nodes[leaves[slot]].value
        return
    if mode >= MEAN and trees.n_classes > 0:
        sums, n_classes = out[first_line * trees.n_classes :], trees.n_classes
        for slot in slots:
            if slot & last < n_rows:
                value, own = trees.nodes[leaves[slot]].value, sums[(slot & last) * n_classes :]
                if value < n_classes:
                    own[int(value)] += 1
                else:
                    _add_outputs(trees, members.start + (slot >> shift), value, mode == VOTE, own)
        return
    for slot in slots:
        tree, row = members.start + (slot >> shift), slot & last
        line = first_line + tree * tree_step + row
        if row >= n_rows:
            continue
        if mode == LEAVES:
            out[line] = leaves[slot] - trees.node_starts[tree]
        else:
            add_leaf(trees, tree, leaves[slot], mode == VOTE, out[line * trees.n_outputs :])


@inline
def _fetch_outputs(trees: RawTrees, members: range, leaves: Span, n_rows: int, shift: int) -> None:
    """Ask for the outputs that leaves keep in large pools, so that their loads overlap."""
    for tree in members:
        pool, size = trees.pool[trees.pool_starts[tree] :], trees.pool_starts[tree + 1]
        size -= trees.pool_starts[tree]
        for row in range(n_rows if size > 64 * trees.n_outputs else 0):
            value = trees.nodes[leaves[((tree - members.start) << shift) + row]].value
            start = max(int(value) - trees.n_classes, 0)
            prefetch(pool, start)
            prefetch(pool, start + trees.n_outputs - 1)


@inline
def _list_values(
    trees: RawTrees, members: range, tile: Tile, leaves: Span, chosen: Span, ends: Span, out: Span
) -> None:
    for tree in members:
        own, end = leaves[(tree - members.start) << tile.shift :], ends[tree]
        for first in range(0, tile.n_rows, WORD):
            word = chosen[first // WORD * (len(trees.node_starts) - 1) + tree]
            while word:
                out[end] = trees.nodes[own[first + lowest_bit(word)]].value
                word, end = word & (word - 1), end + 1
        ends[tree] = end


@kernel
def read_leaves(trees: RawTrees, fields: Span, starts: Span, classes: Span, values: Any) -> None:
    """Fill the engine's ``Outputs`` from leaves' ``value`` fields."""
    forest, out, n_lines = spans(trees), spans(values), 0
    for tree in range(len(starts) - 1):
        for i in range(spans(starts)[tree], spans(starts)[tree + 1]):
            value = spans(fields)[i]
            pure = forest.n_classes > 0 and value < forest.n_classes
            if forest.n_classes:
                spans(classes)[i] = np.int32(value) if pure else -1
            if not pure:
                _add_value(forest, tree, value, False, out[n_lines * forest.n_outputs :])
                n_lines += 1
