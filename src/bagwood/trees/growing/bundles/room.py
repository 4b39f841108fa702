"""What bundles work with.

A *line* is sixteen items, one for each node. A *sheet* has a line for each of the nodes' rows.
"""

from typing import Any, NamedTuple

import numpy as np

from ...._compiled.lanes import LANES, Lanes, aligned_zeros
from ...._compiled.spans import Span
from ...layout import NODE
from ...preparing.training_set import RankedData
from ..whole_rows import count_words

SMALL_ROWS = 30  # The most of a node in a bundle, whose search is quadratic. 24 to 36 are as fast.
BLOCK_ROWS = 2**13  # A subtree that has enough small nodes for the lanes, and stays in the cache.
MOST_FEATURES = 2**10  # A feature's number must fit in the low bits of its turn.
SHEET = (SMALL_ROWS + 1) * LANES  # With a line to spare, since cuts are taken in twos.
ENTRY_NODE, ENTRY_START, ENTRY_DEPTH, ENTRY_SIZE = range(4)  # Of a node that waits.


class BundleRoom(NamedTuple):
    """One thread's working space for bundles."""

    waiting: Span  # For each number of rows, a stack of entries
    stack_size: int  # with room for so many,
    n_waiting: Span  # and how many it holds.
    taken: Span  # Which entries are in hand, and their numbers of rows: each a line and a spare.
    rows: Span  # These four are sheets. A node's last row is repeated, without weight.
    row_starts: Span  # Among the ranks that lie row by row,
    cells: Span  # and there, of the feature on trial.
    targets: Span
    keys: Span  # Three sheets: of the feature on trial, with its missing moved, and of the best.
    values: Span  # A sheet of weights, and then those of other channels.
    left: Span  # For each channel, a sheet of its sums left of each row's key.
    shares: Span  # For each channel, a line of its totals over the weight.
    offsets: Span  # By feature: where its rank is in a row,
    masks: Span  # its bits there,
    transforms: Span  # and its order of levels, or -1. Empty if no feature has one.
    words: Span  # A sheet for each word of a row's ranks,
    differences: Span  # and a line of the bits in it that vary.
    turns: Span  # A line for each feature: when it is to be tried.
    draft: Span  # A block's nodes, while they are numbered anew,
    pairs: Span  # and a number for each pair of them.


class Taken(NamedTuple):
    """Nodes that have waited. A lane without a node has no rows."""

    node: Lanes
    start: Lanes  # Where their rows are in Scratch.rows.
    depth: Lanes
    n_rows: Lanes


class Bundle(NamedTuple):
    """The nodes in hand. As in ``Node``, but for lanes."""

    nodes: Taken
    end: int  # Of the lines that are used in a sheet.
    weight: Lanes
    first_scored: int
    n_channels: int
    mean: Lanes  # These three only for a target.
    reach: Lanes  # Its farthest from the first row's, which is the unit of its moments,
    centre: Lanes  # and its mean in that unit.


def fits_bundles(table: Any, max_features: int) -> bool:
    """Whether a dense table is narrow enough: to see which features vary, bundles read them all."""
    narrow = len(table.columns) <= MOST_FEATURES and table.row_width <= 64 + 16 * max_features
    return narrow and len(table.source_rows) <= 2**29  # Places among the rows are int32 here.


def allocate_bundles(data: RankedData, dtype: Any) -> BundleRoom:
    """One thread's room, for a search in this float type."""
    block_rows, columns = min(len(data.ranks.source_rows), BLOCK_ROWS), data.ranks.columns
    stack_size, n_channels = block_rows // 2 + 1, min(len(data.class_ends), SMALL_ROWS) + 4
    transforms = np.where(columns["n_levels"], columns["transform"], -1)
    return BundleRoom(
        waiting=np.empty((SMALL_ROWS + 1) * stack_size * ENTRY_SIZE, np.int32),
        stack_size=stack_size,
        n_waiting=np.zeros(SMALL_ROWS + 1, np.int64),
        taken=np.zeros(4 * LANES, np.int32),
        rows=aligned_zeros(SHEET, np.int32),
        row_starts=aligned_zeros(SHEET, np.int64),
        cells=aligned_zeros(SHEET, np.int64),
        targets=aligned_zeros(SHEET, np.float64),
        keys=aligned_zeros(3 * SHEET, np.int32),
        values=aligned_zeros(n_channels * SHEET, dtype),
        left=aligned_zeros(n_channels * SHEET, dtype),
        shares=aligned_zeros(n_channels * LANES, dtype),
        offsets=(columns["by_row"] - columns["by_row"][0]).astype(np.int32),
        masks=columns["mask"].copy(),
        transforms=transforms if transforms.max() >= 0 else transforms[:0],
        words=aligned_zeros(count_words(data.ranks) * SHEET, np.int32),
        differences=aligned_zeros(count_words(data.ranks) * LANES, np.int32),
        turns=aligned_zeros(data.n_features * LANES, np.int32),
        draft=np.empty(2 * block_rows, NODE),
        pairs=np.empty(block_rows, np.int32),
    )
