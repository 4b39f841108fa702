"""Numbering a block's nodes as if they had grown depth first.

Then a walk's last steps share cache lines, and model files need not store the numbers.
"""

from ...._compiled.jit import int64, subroutine
from ..workspace import N_NODES, Output
from .room import BundleRoom


@subroutine
def number_depth_first(room: BundleRoom, tree: Output, first: int) -> None:
    """Reorder the nodes from ``first`` on. They descend from one, whose children stay in front.

    A leaf counts as its own child, so that no branch depends on which nodes are leaves.
    """
    nodes, n_nodes = tree.nodes[first:], tree.ends[N_NODES] - first
    draft, pairs = room.draft, room.pairs
    for at in range(n_nodes - 2, -1, -2):  # Each pair's item is first how many nodes it heads,
        draft[at], draft[at + 1], pairs[at >> 1] = nodes[at], nodes[at + 1], 0
        below = pairs[(at + nodes[at].skip) >> 1] + pairs[(at + 1 + nodes[at + 1].skip) >> 1]
        pairs[at >> 1] = below + 2
    pairs[0] = 0
    for at in range(0, n_nodes, 2):  # and, once its parent has read that, its new place.
        place, pairs[at >> 1] = int64(pairs[at >> 1]), 0
        free = place + 2
        for side in range(2):
            node = draft[at + side]
            children, is_split = (at + side + node.skip) >> 1, node.skip != 0
            size, pairs[children] = pairs[children], free * is_split
            node.skip = (free - place - side) * is_split
            nodes[place + side], free = node, free + size
