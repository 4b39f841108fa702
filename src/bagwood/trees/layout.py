"""How trees lie in memory.

A node takes 16 bytes, and names its children by distance, so trees can be cut and joined freely.

=========  ================================================  ================================
field      in a split                                        in a leaf
=========  ================================================  ================================
``skip``   how many nodes on the left child is; right next   0
``input``  2 * (source + 1), plus 1 if missing values go     0
           left. A source is a feature's number or, from
           ``n_features`` on, a transform's
``value``  the threshold: values up to it go left            see below
=========  ================================================  ================================

With one target, a leaf's value is its prediction. Otherwise a value below ``n_classes`` is the
class of a pure leaf, and any other is ``n_classes`` plus where its outputs start in the pool.

Each tree has a *pool* of floats for whatever has no fixed size: such outputs, and its transforms.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import inline
from .._compiled.spans import Span

NODE = np.dtype([("value", np.float64), ("input", np.uint32), ("skip", np.uint32)], align=True)


class RawTrees(NamedTuple):
    """Trees end to end: all that prediction reads."""

    nodes: Span
    node_starts: Span  # Where each tree's root is, and then the end.
    pool: Span
    pool_starts: Span
    n_features: int
    n_classes: int  # 0 for regression.
    n_outputs: int
    n_orders: int  # The transforms that every tree begins with; -1 if splits have their own too.


def some_trees(trees: RawTrees, members: range) -> RawTrees:
    """Consecutive trees, whose nodes keep their places."""
    starts = slice(members.start, members.stop + 1)
    node_starts, pool_starts = trees.node_starts[starts], trees.pool_starts[starts]
    return trees._replace(node_starts=node_starts, pool_starts=pool_starts)


@inline
def source_of(node: Any) -> Any:
    """The feature or transform that a split reads; -1 in a leaf."""
    return np.int64(node.input >> 1) - 1


@inline
def input_of(source: int, missing_left: bool) -> int:
    """The ``input`` field of a split."""
    return 2 * (source + 1) + missing_left


def strided_runs(starts: NDArray[Any], counts: NDArray[Any], step: int = 1) -> NDArray[np.int64]:
    """From each start, so many positions a step apart; all end to end. For reading pools."""
    offsets = starts - step * (counts.cumsum() - counts)
    return np.asarray(offsets.repeat(counts) + step * np.arange(counts.sum()))
