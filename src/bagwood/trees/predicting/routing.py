"""The routing rule: which way a row goes at a split."""

import math
from typing import Any

import numpy as np

from ..._compiled.jit import inline
from ..._compiled.matrix import Matrix, cell
from ..._compiled.prefetching import prefetch
from ..layout import RawTrees, source_of
from ..transforms import (
    COMBINED,
    FEATURE,
    KIND,
    SIZE,
    START,
    TERM_SIZE,
    TRANSFORM_SIZE,
    apply_transform,
)


@inline
def feature_of(trees: RawTrees, tree: int, at: int) -> Any:
    """The one feature that ``trees.nodes[at]`` reads; 0 in a leaf. Not for combinations."""
    source = max(source_of(trees.nodes[at]), 0)
    if source < trees.n_features:
        return source
    transform = trees.pool_starts[tree] + TRANSFORM_SIZE * (source - trees.n_features)
    return np.int64(trees.pool[transform + FEATURE])


@inline
def split_value(trees: RawTrees, tree: int, node: Any, matrix: Matrix, row: int) -> Any:
    """The number that a node compares with its threshold."""
    source = max(source_of(node), 0)
    if source < trees.n_features:
        return cell(matrix, row, source)
    pool = trees.pool[trees.pool_starts[tree] :]
    return apply_transform(pool, source - trees.n_features, matrix, row)


@inline
def next_node(trees: RawTrees, tree: int, at: int, matrix: Matrix, row: int) -> Any:
    """The routing rule: the child of ``trees.nodes[at]`` that a row goes to. A leaf stays put.

    Both tuples must hold spans.
    """
    node = trees.nodes[at]
    return child_for(node, at, split_value(trees, tree, node, matrix, row))


@inline
def prefetch_transform(trees: RawTrees, tree: int, at: int, items: int) -> None:
    """Ask for the fields of a node's transform or, once those are at hand, for its items."""
    pool = trees.pool[trees.pool_starts[tree] :]
    fields = TRANSFORM_SIZE * (source_of(trees.nodes[at]) - trees.n_features)
    if fields >= 0 and not items:
        prefetch(pool, fields)
    elif fields >= 0 and pool[fields + KIND] == COMBINED:
        prefetch(pool, int(pool[fields + START]))
        prefetch(pool, int(pool[fields + START] + TERM_SIZE * pool[fields + SIZE]) - 1)


@inline
def child_for(node: Any, at: int, value: float) -> Any:
    """Where the node at this place sends a row that gives it this number."""
    right = (value > node.value) | math.isnan(value) & (node.input & 1 == 0)
    return at + np.int64(node.skip) + np.int64(right & (node.skip != 0))
