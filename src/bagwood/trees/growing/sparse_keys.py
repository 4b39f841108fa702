"""Reading a sparse feature's keys, in time that follows its entries and not the node's rows.

The rows without an entry all have the key of 0, so no cut parts them. That has two uses.

- One side of every cut has only rows with entries. If even a perfect fit of those rows would not
  beat the best split so far, the feature needs no search. Most rare words end there.
- The others can be searched as one row for each class. The search then sees a *condensed* node,
  and totals the same channels as it would for the whole.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._compiled.jit import inline, subroutine
from ..._compiled.lanes import LANES, fill, store
from ..._compiled.spans import Span
from ..criteria import ENTROPY
from ..preparing.training_set import RankedData
from .keys import range_of, read_keys_apart
from .sparse_index import Index, Indexes, allocate_indexes, feature_in, index_for
from .workspace import ONES, Node, Output, Params, Scratch

_LAST_STAMP = 2**31 - 1


class SparseScratch(NamedTuple):
    """What one thread needs beside its ``Scratch`` for a sparse table."""

    indexes: Indexes
    stamps: Span  # By row. For one of the node's, the base plus its *place* in the node, from 1.
    stamp_range: Span  # That base, and the highest stamp so far.
    shares: Span  # By place, the row's share of the weight and then its loss. At 0, none.
    places: Span  # For each of a feature's entries in the node: its row's place,
    found: Span  # and where it is in the index.
    channels: Span  # The whole node's, while ``Scratch.channels`` are condensed.
    spare: int  # Where ``Scratch.values`` has room for a condensed node's.


def with_sparse_room(work: Scratch, data: RankedData) -> Scratch:
    """The working space, extended for a sparse table."""
    size, dtype = work.capacity, work.values.dtype
    sparse = SparseScratch(
        indexes=allocate_indexes(data.ranks),
        stamps=np.zeros(size, np.int32),
        stamp_range=np.zeros(2, np.int64),
        shares=np.zeros(2 * size, dtype),
        places=np.zeros(size, np.int32),
        found=np.zeros(size, np.int32),
        channels=np.zeros_like(work.channels),
        spare=len(work.values),
    )
    values = np.append(work.values, np.zeros((1 + data.n_targets) * size, dtype))
    return work._replace(values=values, features=work.features[:0].copy(), sparse=sparse)


@subroutine
def enter_node(
    data: RankedData, params: Params, node: Node, work: Scratch, entry: Any
) -> tuple[Index, int]:
    """Make ready to read a node's features. Returns what ``index_for`` does."""
    sparse, rows = work.sparse, work.rows[node.start :]
    if sparse.stamp_range[1] > _LAST_STAMP - node.n_rows:
        sparse.stamp_range[1] = 0
        for row in range(len(sparse.stamps)):
            sparse.stamps[row] = 0
    base = sparse.stamp_range[0] = sparse.stamp_range[1]
    sparse.stamp_range[1] += node.n_rows
    for i in range(node.n_rows):
        sparse.stamps[rows[i]] = base + 1 + i
    for i in range(node.n_channels + 1):
        sparse.channels[i] = work.channels[i]
    if _adds_up(params):
        _share_out(params, node, work, sparse.shares[2:])
    return index_for(data.ranks, sparse.indexes, rows, entry, not params.max_leaves)


@inline
def _adds_up(params: Params) -> bool:
    """Whether the search reads no more of a node than its channels' totals."""
    return params.formula <= ENTROPY


@inline
def _share_out(params: Params, node: Node, work: Scratch, shares: Span) -> None:
    """Note each row's share of the weight, and the most that a perfect fit of it can gain."""
    weights, per_weight, squares = work.values[node.start :], 1 / node.weight, 1 - node.impurity
    if node.first_scored:
        for i in range(node.n_rows):
            shares[2 * i], shares[2 * i + 1] = weights[i] * per_weight, 0
    for k in range(node.first_scored, node.n_channels):
        channel = work.channels[k]
        if node.first_scored:
            moments = work.values[channel.values :]
            for i in range(node.n_rows):
                shares[2 * i + 1] += moments[i] / weights[i] * moments[i] * per_weight
        else:
            loss = 1 - 2 * channel.mean + squares
            if params.formula == ENTROPY:  # The 1 is for what the other rows can gain.
                loss = (1 - math.log(channel.mean)) / math.log(2)
            for i in range(channel.start, channel.stop):
                share = weights[i] * per_weight
                shares[2 * i], shares[2 * i + 1] = share, share * loss


@inline
def read_entries(
    data: RankedData,
    params: Params,
    node: Node,
    work: Scratch,
    tree: Output,
    index: Index,
    column: int,
    seed: int,
    to_beat: float,
    keys: Span,
) -> tuple[int, int, int]:
    """Fill ``keys``, perhaps condensed: the lowest, the highest, and how many rows to search.

    There are no rows to search if no cut can gain more than ``to_beat``.
    """
    n_found, weight, loss = _find_entries(work.sparse, index, column)
    n_zeros = node.n_rows - n_found
    if not n_found:
        return 1, 1, 0  # Constant.
    hopeless = _adds_up(params) and loss < to_beat * (1 - weight)
    if n_zeros and (hopeless or n_found < params.min_rows_in_leaf):
        return 1, 2, 0  # Not constant, so it uses up a draw.
    brief = _adds_up(params) and n_zeros > node.n_channels + params.min_rows_in_leaf
    return _read_found(data, params, node, work, tree, index, column, seed, n_found, brief, keys)


@inline
def read_whole(
    data: RankedData,
    params: Params,
    node: Node,
    work: Scratch,
    tree: Output,
    index: Index,
    column: int,
    seed: int,
    keys: Span,
) -> None:
    """Fill ``keys`` for all the node's rows."""
    n_found = _find_entries(work.sparse, index, column)[0]
    _read_found(data, params, node, work, tree, index, column, seed, n_found, False, keys)


@inline
def restore_channels(node: Node, work: Scratch) -> None:
    """Undo any condensing."""
    for i in range(node.n_channels + 1):
        work.channels[i] = work.sparse.channels[i]


@inline
def _find_entries(sparse: SparseScratch, index: Index, column: int) -> tuple[int, float, float]:
    """List the column's entries in the node: how many, and their rows' summed shares."""
    entries, base = index.entries, sparse.stamp_range[0]
    n_found, weight, loss = 0, 0.0, 0.0
    for at in range(entries.starts[column], entries.starts[column + 1]):
        place = max(sparse.stamps[entries.indices[at]] - base, 0)
        sparse.places[n_found], sparse.found[n_found] = place - 1, at
        n_found += place > 0
        weight += sparse.shares[2 * place]
        loss += sparse.shares[2 * place + 1]
    return n_found, weight, loss


@subroutine
def _read_found(
    data: RankedData,
    params: Params,
    node: Node,
    work: Scratch,
    tree: Output,
    index: Index,
    column: int,
    seed: int,
    n_found: int,
    condensed: bool,
    keys: Span,
) -> tuple[int, int, int]:
    table, sparse, ranks, n_rows = data.ranks, work.sparse, index.entries.ranks, node.n_rows
    feature, zero = feature_in(table, index, column), table.zero_ranks[index.columns[column]]
    if table.has_categories and table.columns[feature].n_levels:
        restore_channels(node, work)
        lowest, highest = read_keys_apart(data, params, node, work, tree, feature, seed, keys)
        return lowest, highest, n_rows
    if condensed:
        n_rows = _condense(params, node, work, ranks, zero, n_found, keys)
    else:
        restore_channels(node, work)
        for at in range(0, n_rows, LANES):
            store(keys, at, fill(zero, keys))
        for i in range(n_found):
            keys[sparse.places[i]] = ranks[sparse.found[i]]
    lowest, highest = range_of(keys, n_rows)
    return lowest, highest, n_rows


@inline
def _condense(
    params: Params, node: Node, work: Scratch, ranks: Span, zero: int, n_found: int, keys: Span
) -> int:
    """Point the channels at the rows with entries, and one more for the rest; how many rows.

    Rows without weight follow, so that a limit on a leaf's rows lets the zeros pass, as it would.
    """
    sparse, n_rows = work.sparse, 0
    done = first = 0
    for k in range(node.n_channels):
        whole, channel = sparse.channels[k], work.channels[k]
        if node.first_scored:  # Each channel has all rows.
            n_rows = done = 0
            first = k * work.capacity
        channel.start, channel.values = n_rows, sparse.spare + first
        values, brief = work.values[whole.values :], work.values[channel.values :]
        rest = node.weight * (k == 0 if node.first_scored else whole.mean)
        while done < n_found and sparse.places[done] < whole.stop:
            keys[n_rows], brief[n_rows] = ranks[sparse.found[done]], values[sparse.places[done]]
            rest -= brief[n_rows]
            n_rows, done = n_rows + 1, done + 1
        keys[n_rows], brief[n_rows] = zero, max(rest, 0) if k < node.n_weight_channels else rest
        channel.stop = n_rows = n_rows + 1
    for i in range(n_rows, n_found + params.min_rows_in_leaf):
        keys[i], n_rows = zero, i + 1
    ones = work.channels[node.n_channels]
    ones.stop, ones.values = n_rows, ONES * work.capacity
    return n_rows
