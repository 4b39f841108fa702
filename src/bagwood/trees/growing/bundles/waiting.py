"""Small nodes that wait for a bundle, in a stack for each number of rows."""

import numpy as np

from ...._compiled.jit import inline
from ...._compiled.lanes import LANES, fill, lane_numbers, load, store
from ...._compiled.scattered import gather
from .room import ENTRY_DEPTH, ENTRY_NODE, ENTRY_SIZE, ENTRY_START, SMALL_ROWS, BundleRoom, Taken


@inline
def wait(room: BundleRoom, node: int, start: int, n_rows: int, depth: int) -> None:
    """Leave a node of several rows for later."""
    entry = room.waiting[(n_rows * room.stack_size + room.n_waiting[n_rows]) * ENTRY_SIZE :]
    entry[ENTRY_NODE], entry[ENTRY_START], entry[ENTRY_DEPTH] = node, start, depth
    room.n_waiting[n_rows] += 1


@inline
def forget_waiting(room: BundleRoom) -> None:
    """Drop the nodes of a tree that was given up."""
    for n_rows in range(SMALL_ROWS + 1):
        room.n_waiting[n_rows] = 0


@inline
def most_rows(room: BundleRoom, n_rows: int) -> int:
    """Of any node that waits, given that none has more than ``n_rows``; 0 if none waits."""
    while n_rows and not room.n_waiting[n_rows]:
        n_rows -= 1
    return n_rows


@inline
def take_largest(room: BundleRoom, n_rows: int) -> Taken:
    """Up to sixteen nodes, of ``n_rows`` and then of fewer."""
    entries, sizes, n_nodes, last = room.taken, room.taken[2 * LANES :], 0, 0
    while n_nodes < LANES and n_rows:
        n_taken = min(room.n_waiting[n_rows], LANES - n_nodes)
        room.n_waiting[n_rows] -= n_taken
        first = n_rows * room.stack_size + room.n_waiting[n_rows]
        store(entries, n_nodes, lane_numbers() + first)
        store(sizes, n_nodes, fill(n_rows, np.int32))
        n_nodes, n_rows, last = n_nodes + n_taken, n_rows - 1, first if n_taken else last
    store(entries, n_nodes, fill(last, np.int32))  # So that idle lanes read rows that exist.
    store(sizes, n_nodes, fill(0, np.int32))
    return Taken(
        gather(room.waiting[ENTRY_NODE:], entries, 0, ENTRY_SIZE),
        gather(room.waiting[ENTRY_START:], entries, 0, ENTRY_SIZE),
        gather(room.waiting[ENTRY_DEPTH:], entries, 0, ENTRY_SIZE),
        load(sizes, 0),
    )
